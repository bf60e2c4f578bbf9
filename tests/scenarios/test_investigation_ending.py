"""An investigation that is killed while its steps become one commit."""

import pytest

from tests.support.modes import Investigate, outside
from tests.support.project import wait_for


@pytest.mark.parametrize("hook", ["pre-commit", "post-commit"])
def test_a_kill_while_the_one_commit_is_made_loses_neither_fix_nor_notes(project, hook):
    trial = Investigate(project, "echo whole > work.txt; echo learned > NOTES.md")
    mark = outside(project, "squashing")
    is_a_step = "test -e NOTES.md"  # the one commit has no notes
    project.hook(hook, f"{is_a_step} || test -e {mark} || {{ : >{mark}; sleep 99; }}")
    process = project.start(*trial.command(), "--finish", "merge")
    wait_for((project.outside / "squashing").exists)
    process.kill()
    process.wait()

    assert "The fix is merged" in project.run("investigate", "--resume").out
    assert project.files_in() == ["work.txt"] and len(project.subjects) == 2
    (notes,) = project.root.glob(".git/tui-loop/runs/*/investigation/NOTES.md")
    assert notes.read_text() == "learned\n" and len(trial.folders) == 1
