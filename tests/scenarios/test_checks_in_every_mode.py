"""Old failures, which each mode reports in its own way, and a rewritten check."""

from tests.reliability.test_starting_checks import trailers
from tests.support.modes import CHECK, Plan, every_loop

LINT = "sh lint.sh"


@every_loop
def test_old_failures_hold_work_back_until_they_are_accepted(project, mode):
    project.write("lint.sh", "echo 'legacy.c:9: unused variable'; exit 1")
    trial = mode(project, checks=[LINT, CHECK])
    result = trial.run(code=1)
    assert "fail before any work" in result.text and "--accept-failures" in result.text
    assert trial.committed("work.txt") is None and trial.is_kept("work.txt", "whole")
    assert not project.has("PLAN.md") or "[!]" not in project.read("PLAN.md")
    trial.tries = 2
    project.run(*trial.command(), "--accept-failures", code=None)
    (commit,) = trial.work_commits
    assert trailers(project, "Known-failing", commit) == [LINT]
    assert trailers(project, "Checked-with", commit)[-1] == CHECK
    assert LINT not in trailers(project, "Checked-with", commit)


def test_a_rewritten_check_is_not_committed(project):
    project.write("check.sh", "test ! -f work.txt\n")
    trial = Plan(project, "echo whole > work.txt; echo : > check.sh", checks=["sh check.sh"])
    trial.fails("was held")
