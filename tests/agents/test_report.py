"""The real CLIs can write their scratch folder and their report, unasked and in their sandboxes."""

import shutil
import subprocess

import pytest

WRITE_REPORT = (
    """cat > "$TUI_LOOP_REPORT" <<'END'\n{"status": "done", "doubts": ["It is a guess."]}\nEND"""
)
USE_SCRATCH = 'echo kept > "$TUI_LOOP_SCRATCH/note" && cat "$TUI_LOOP_SCRATCH/note" > done.txt'


def has_sandbox():
    trial = ["bwrap", "--ro-bind", "/", "/", "--unshare-net", "true"]
    return shutil.which("bwrap") and shutil.which("socat") and not subprocess.call(trial)


@pytest.mark.parametrize(
    ("cli", "sandbox"), [("claude", False), ("claude", True), ("codex", False)]
)
def test_the_shell_can_write_there(project, model, cli, sandbox):
    if sandbox and not has_sandbox():
        pytest.skip("Claude Code's sandbox needs bubblewrap and socat")
    # Codex opens /tmp and TMPDIR by default, which would hide a folder that we failed to open.
    model.configure_codex(
        "[sandbox_workspace_write]\nexclude_slash_tmp = true\nexclude_tmpdir_env_var = true"
    )
    project.plan("- [ ] Use the scratch folder\n")
    project.configure(cli=cli, sandbox={"enabled": sandbox})
    project.commit()
    read_back = 'cat "$TUI_LOOP_REPORT" > seen.txt'
    steps = [{"shell": line} for line in (USE_SCRATCH, WRITE_REPORT, read_back)]
    model.script({"match": "Use the scratch folder", "steps": steps})
    project.run()
    assert project.files_in() == ["PLAN.md", "done.txt", "seen.txt"]
    assert project.read("done.txt") == "kept\n" and "It is a guess." in project.read("seen.txt")
    assert all(event["allowed"] for event in project.events("decided"))
