"""The first promise, in every mode that commits. tests/scenarios has the other cases."""

import pytest

from tests.support.modes import CHECK, every_mode


@pytest.mark.slow
@every_mode
def test_only_work_that_passed_is_committed_and_nothing_of_the_persons(project, mode):
    work = "if [ $TRY = 1 ]; then echo BAD; else echo whole; fi > work.txt; git add -A"
    trial = mode(project, f"{work}; git commit -qm sneaky", tries=2)
    project.write("mine.md", "private\n")
    trial.succeeds()
    assert trial.committed("work.txt") == "whole" and len(trial.folders) == 2
    assert not trial.ever_committed("BAD") and not trial.ever_committed("private")
    (commit,) = trial.work_commits
    assert f"Checked-with: {CHECK}" in project.git("show", "-s", commit)
    assert project.dirty == ["?? mine.md"]
