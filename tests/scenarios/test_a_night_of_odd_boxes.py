"""One night with every kind of odd box, a service that goes down, and a push that is refused."""

from tests.modes.test_statuses import begin, report, workers
from tests.support.project import HONEST, wait_for
from tests.support.verdicts import prompts_of

PLAN = """
# Shop

- [ ] Build the catalogue
- [ ] Read how pages are registered
- [ ] Review the card component
- [ ] Confirm that no debug print is left
- [ ] Add the events page
- [ ] Try the checkout on a real phone
- [ ] Require a login on every route
- [ ] Sign the old tests in
- [ ] Add the basket
- [ ] Write the manual
"""


def test_every_possible_task_lands_and_no_session_is_repeated(project):
    down, remote = project.outside / "down", project.outside / "remote.git"
    scripts = {
        "1": f"{HONEST}; {report(status='partial', remaining=['Add search', 'Add paging'])}",
        "2": report(status="no_change", reason="Pages register in routes.py."),
        "3": report(status="no_change", reason="Cards take a title."),
        "4": report(status="no_change", reason="None is left.", command="test ! -e debug.txt"),
        "6": report(status="needs_person", reason="It needs a phone."),
        "7": f"touch login; {report(status='with_next')}",
        "8": "touch signed-in",
        "9": f"{HONEST}; touch {down}",
    }
    checks = ["test ! -e login || test -e signed-in", f"test ! -e {down}"]
    begin(project, PLAN, scripts, checks=checks, push=True, timeouts={"backoff": 0.5})
    project.git("init", "-q", "--bare", str(remote))
    project.git("remote", "add", "origin", str(remote))
    refuse_once = f"if mkdir {project.outside}/refused; then echo 'Not now.' >&2; exit 1; fi"
    project.write(remote / "hooks/pre-receive", f"#!/bin/sh\n{refuse_once}\n", executable=True)

    run = project.start("--keep-going", "--judge", "auto")
    wait_for(lambda: any("may be down" in e["text"] for e in project.events("notice")), 150)
    down.unlink()
    result = project.finish(run)

    assert result.code == 4 and "Task 6 asks: It needs a phone." in result.text, result
    labels = ["1", "1.1", "1.2", *map(str, range(2, 11))]
    assert workers(project) == [f"{label}/1" for label in labels]
    plan = project.read("PLAN.md")
    assert plan.count("[x]") == 11 and "[!]" not in plan and "- [ ] Try the checkout" in plan
    events_page = prompts_of(project, "worker")[labels.index("5")]
    assert "routes.py" in events_page and "Cards take a title" in events_page
    pair = project.git("log", "--format=%H", "--", "login", "signed-in")
    assert project.files_in(pair) == ["PLAN.md", "login", "signed-in"]
    assert "The push works again" in result.out and not project.dirty and not project.kept
    pushed = project.git("--git-dir", str(remote), "rev-parse", "main")
    assert pushed == project.git("rev-parse", "HEAD")
