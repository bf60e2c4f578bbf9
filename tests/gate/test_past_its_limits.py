"""What the gate cannot follow to its end is asked, and what a rule forbids stays denied."""

import os
import tempfile
from pathlib import Path

import pytest

from tui_loop.config.model import Config, Sandbox
from tui_loop.gate.call import Call
from tui_loop.gate.policy import Policy

TOO_MANY = "too many files"
UNFOLLOWED = {
    "chmod 777 src/a.py": "unusual mode",
    "env " * 10 + "ls": "commands within commands",
    "ls" + " && ls" * 101: "its length",
    "if ls; then ls; " + "elif ls; then ls; " * 22 + "fi": "its length",
    "echo $(cat <<EOF\nEOF)\nEOF\n)": "here-document",
    "lsof -Db": "the argument -Db",
    "pytest -p plugin": "the argument plugin",
    "pytest @options.txt": "the argument @options.txt",
    "find src -name '*.py' | xargs -I{} -n1 cat {}": "cancel each other",
    "git ls-files | xargs cat": "not known",  # the scene's .git is damaged, so git lists nothing
}


def test_a_line_that_cannot_be_followed_is_asked_with_the_reason(scene):
    for line, verdict in scene.verdicts(UNFOLLOWED).items():
        assert verdict.action == "ask" and UNFOLLOWED[line] in verdict.why, (line, verdict)


@pytest.fixture
def huge(scene):
    """A scene whose folder `build` has more files than the gate looks through."""
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None  # a disk takes four times as long
    with tempfile.TemporaryDirectory(dir=in_memory) as folder:
        made = type(scene)(Path(folder).resolve())
        for group in range(301):
            made.write(first := made.root / f"build/{group}", "")
            for number in range(999):
                os.link(first, f"{first}-{number}")
        yield made


@pytest.mark.slow
def test_a_folder_with_too_many_files_is_asked_and_lifts_no_denial(huge):
    for line in ("cp -r build copy", "rm -rf build", "grep -r x build"):
        verdict = huge.shell(line)
        assert verdict.action == "ask" and TOO_MANY in verdict.why, line
    assert TOO_MANY in huge.tool("Grep", {"pattern": "x", "path": "build"}).why
    assert TOO_MANY in huge.shell("cp -r build copy", allow=["Bash(cp -r build copy)"]).why

    rules = ["Bash(other:*)", "Read(sub/**)"]
    for line in ("cp -r build copy; other", "rm -rf build; cat sub/c.txt"):
        verdict = huge.shell(line, deny=rules)
        assert verdict.action == "deny" and "forbids it" in verdict.why, line
    outside = {"command": "grep -r x build", "dangerouslyDisableSandbox": True}
    policy = Policy(Config(sandbox=Sandbox(enabled=True)), huge.root, huge.root, None, ())
    assert policy.judge(Call("Bash", outside, huge.root)).action == "deny"
