"""A task is blamed for a failed check only if the failure repeats, and the last commit passes."""

import re

import pytest

from tests.reliability.test_starting_checks import trailers, with_tests
from tests.support.project import HONEST, start, wait_for

ONE = "- [ ] one\n"
QUICK = {"timeouts": {"backoff": 0.001}, "max_retries": 1}


def said(project, text):
    return any(text in notice["text"] for notice in project.events("notice"))


def test_a_flaky_script_costs_no_session_and_is_named(project):
    check = f"[ ! -f task-1.txt ] || ! mkdir {project.outside}/once"
    start(project, ONE, checks=[check], **QUICK)
    project.run()
    assert project.sessions == ["1/1"] and trailers(project, "Flaky") == [check]


def test_a_check_that_passes_only_on_what_its_first_run_left_is_not_flaky(project):
    check = "[ ! -f task-1.txt ] || [ -f made ] || { touch made; false; }"
    project.write(".gitignore", "made\n")
    start(project, ONE, checks=[check], **QUICK)
    project.run(code=1)
    assert "[!]" in project.read("PLAN.md") and said(project, "on the last commit, to compare")


def test_the_control_has_what_an_earlier_check_builds(project):
    project.write(".gitignore", "built\n")
    start(project, ONE, checks=["touch built", "[ -f built ] && [ ! -f task-1.txt ]"], **QUICK)
    project.run(code=1)
    assert "[!]" in project.read("PLAN.md") and not said(project, "no task is blamed")


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_service_that_stays_down_pauses_and_no_session_is_repeated(project, flags):
    down = project.outside / "down"
    agent = f"{HONEST}; echo No database > {down}"
    start(project, ONE, agent, checks=[f"! cat {down}"], **QUICK)
    result = project.run("--accept-failures", *flags, code=4)
    assert said(project, "Its output ends: No database")
    assert "fails on the last commit too" in result.text and project.read("PLAN.md") == ONE
    down.unlink()
    project.run(*flags)
    assert project.sessions == ["1/1"] and project.has("task-1.txt")


@pytest.mark.slow
def test_a_service_that_comes_back_is_waited_for(project):
    down = project.outside / "down"
    agent = f"{HONEST}; touch {down}"
    with_tests(project, f"test_db test ! -e {down}\n", ONE, agent, timeouts={"backoff": 0.2})
    run = project.start("--accept-failures")
    wait_for(lambda: said(project, "may be down"))
    down.unlink()
    result = project.finish(run)
    assert result.code == 0 and re.search(r"may be down.*test_db", result.text)
    assert project.sessions == ["1/1"] and trailers(project, "Known-failing") == []


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "code"), [((), 4), (("--accept-failures",), 0)])
def test_no_task_is_blamed_for_a_commit_that_the_person_made_meanwhile(project, flags, code):
    person = f"cd {project.root}; touch broken; git add broken; git commit -qm mine"
    with_tests(project, "test_a test ! -e broken\n", ONE, f"{HONEST}; {person}", **QUICK)
    assert "made during the run broke" in project.run(*flags, code=code).text
    assert project.sessions == ["1/1"] and "[!]" not in project.read("PLAN.md")
    assert project.has("task-1.txt") is (code == 0)


@pytest.mark.slow
def test_lanes_that_collide_take_turns(project):
    port, refused = project.outside / "port", project.outside / "refused"
    check = (
        f"ls task-* || exit 0; mkdir {port} || {{ touch {refused}; exit 1; }}; "
        f"until [ -e {refused} ]; do sleep 0.05; done; rmdir {port}"
    )
    start(project, "- [ ] [P] a\n- [ ] [P] b\n", checks=[check], jobs=2, **QUICK)
    assert "Checks take turns" in project.run().out
    assert sorted(project.sessions) == ["1/1", "2/1"]
