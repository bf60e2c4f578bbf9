"""Small plans that no word list read rightly, with sessions that say what each box is."""

import re

import pytest

from tests.modes.test_statuses import begin, report, workers

READS = report(status="no_change", reason="Seen.")
THEIRS = report(status="needs_person", reason="By hand.")
STOPS = report(status="needs_person", reason="Say when.", hold=True)
CARRIES = report(status="with_next")

# The plan, the sessions that are not plain work, the marks at the end, and the commits of work.
PLANS = {
    "a closing checklist": (
        "### Task 1: Words\n- [ ] Add the list\n- [ ] Load it\n## Last look (after all tasks)\n"
        "- [ ] No word appears twice\n- [ ] The README is current\n",
        {"3|4": READS},
        "xxxx",
        1,
    ),
    "checkpoints": (
        "- [ ] Add it\n### Checkpoint A\n- [ ] The brief holds.\n## Ship\n- [ ] Tag `v0.3`.\n",
        {"2": READS, "3": THEIRS},
        "xx ",
        1,
    ),
    "a stop": (
        "- [ ] Add the endpoint\n- [ ] STOP. I regenerate the client.\n- [ ] Call it\n",
        {"2": STOPS},
        "x  ",
        1,
    ),
    "red until a later box": (
        "## Routes\n- [ ] Require a login\n## Tests\n- [ ] Add a fixture\n- [ ] Move the tests\n",
        {"1": f"touch login; {CARRIES}", "2": f"touch fixture; {CARRIES}", "3": "touch moved"},
        "xxx",
        1,
    ),
    "features with those words": (
        "- [ ] Commit: show the author\n- [ ] Re-run checks\n- [ ] Manual check-in for guests\n"
        "## Verification\n- [ ] Send a six-digit code by SMS\n",
        {},
        "xxxx",
        4,
    ),
}


@pytest.mark.parametrize(("plan", "scripts", "marks", "commits"), PLANS.values(), ids=PLANS)
def test_each_box_ends_as_its_author_meant(project, plan, scripts, marks, commits):
    begin(project, plan, scripts, checks=["test ! -e login || test -e moved"])

    project.run("--keep-going", code=4 if " " in marks else 0)

    assert "".join(re.findall(r"- \[(.)\]", project.read("PLAN.md"))) == marks
    assert all(session.endswith("/1") for session in workers(project))
    of_work = project.git("log", "--format=%h", "--", ":!PLAN.md", ":!tui-loop.toml")
    assert len(of_work.split()) == commits
