"""The real CLIs can write their scratch folder and their report, unasked and in their sandboxes."""

import re

import pytest

from tests.support.bubblewrap import skip_without_claudes_sandbox
from tests.support.project import wait_for

WRITE_REPORT = (
    """cat > "$TUI_LOOP_REPORT" <<'END'\n{"status": "done", "doubts": ["It is a guess."]}\nEND"""
)
USE_SCRATCH = 'echo kept > "$TUI_LOOP_SCRATCH/note" && cat "$TUI_LOOP_SCRATCH/note" > done.txt'


@pytest.mark.parametrize(
    ("cli", "sandbox"), [("claude", False), ("claude", True), ("codex", False)]
)
def test_the_shell_can_write_there(project, model, cli, sandbox):
    if sandbox:
        skip_without_claudes_sandbox()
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


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_the_file_tool_can_write_the_report_that_the_prompt_names(project, model, cli):
    project.plan("- [ ] Charge the card\n")
    go = project.outside / "go"
    wait = f"until [ -e {go} ]; do sleep 0.1; done"
    project.configure(cli=cli, permissions={"allow": [f"Bash({wait})"]})
    project.commit()
    steps = [{"shell": wait}]
    model.script({"match": "Charge the card", "steps": steps})
    process = project.start()
    path = wait_for(lambda: re.search(r"object to (/\S+report\.json)", str(model.requests)))[1]
    steps.append({"write": path, "content": '{"status": "blocked", "reason": "No card."}\n'})
    go.touch()
    result = project.finish(process)
    assert result.code == 1 and "Blocked: No card" in result.out
    assert project.read("PLAN.md") == "- [!] Charge the card\n"
    assert len(project.events("session_started")) == 1
