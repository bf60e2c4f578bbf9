"""A project that is red before the first session, and tests that fail by accident."""

import pytest

from tests.support.project import exit_code
from tests.support.verdicts import say

# A runner that is quicker to start than pytest: each line of tests.txt is a name and a command.
RUNNER = """
    code=0; echo '<testsuite>' > junit.xml
    while read name command; do
        if eval "$command"; then fault=; else fault="<failure>$name broke</failure>"; code=1; fi
        echo "<testcase name='$name'>$fault</testcase>" >> junit.xml
    done < tests.txt
    echo '</testsuite>' >> junit.xml; echo ....F; exit $code
"""


def with_tests(project, tests, plan, agent, **settings):
    project.write("run.sh", RUNNER)
    project.write("tests.txt", tests)
    project.write(".gitignore", "junit.xml\n")
    project.plan(plan)
    project.agent(agent, **{"checks": ["sh run.sh"], "max_retries": 1} | settings)
    project.commit()


def trailers(project, key, commit="HEAD"):
    shown = project.git("log", "-1", f"--format=%(trailers:key={key},valueonly)", commit)
    return shown.splitlines()


@pytest.mark.slow
def test_a_green_tree_is_not_checked_again_at_the_start(project):
    project.plan("- [ ] One\n- [ ] Two\n- [ ] Three\n")
    project.agent(checks=['test "$CI" = true'])
    project.commit()

    def scopes():
        project.run("--max-tasks", "1", code=None)
        return [event["scope"] for event in project.events("check_started")]

    assert scopes() == ["start", "full"]
    project.git("commit", "-q", "--amend", "-m", "The same tree")
    assert scopes() == ["full"]
    project.write("new.txt", "new")
    project.commit()
    assert scopes()[0] == "start"


def test_what_a_formatter_rewrites_at_the_start_is_no_tasks_work(project):
    project.write("code.txt", "untidy\n")
    project.plan("- [ ] One\n")
    project.agent(":", checks=["! grep -q untidy code.txt || ! echo tidy > code.txt"])
    project.commit()
    result = project.run(code=1)
    assert "changed nothing" in result.text and "fail before any work" not in result.text
    assert project.subjects[1:] == ["tui-loop: checkpoint"] and project.files_in() == ["code.txt"]


def test_a_check_whose_findings_are_excused_leaves_the_commit_unchecked(project):
    project.plan("- [ ] One\n")
    project.agent(checks=["echo 'a.c:1: unused'; false"])
    project.commit()
    project.run("--accept-failures")
    assert trailers(project, "Unchecked") == ["true"] and not trailers(project, "Checked-with")


OLD = "test_old test -f fixed\ntest_good test ! -f broken\n"


def test_an_accepted_test_that_starts_passing_must_stay_passing(project):
    agent = "case $TUI_LOOP_TASK in One) touch one ;; Two) touch fixed ;; *) rm fixed ;; esac"
    with_tests(project, OLD, "- [ ] One\n- [ ] Two\n- [ ] Three\n", agent)
    project.run("--accept-failures", code=1)
    assert project.read("PLAN.md") == "- [x] One\n- [x] Two\n- [!] Three\n"
    assert trailers(project, "Known-failing", "HEAD~") == ["test_old"]
    assert trailers(project, "Checked-with", "HEAD~") == ["sh run.sh"]
    assert not trailers(project, "Known-failing")
    assert "test_old" in project.prompts[0] and "test_old" not in project.prompts[2]


@pytest.mark.parametrize(
    ("task", "work", "told"),
    [
        ("Work", "touch broken", "FAILED test_good\ntest_good broke"),
        ("Work", "sed -i.bak /good/d tests.txt", "MISSING test_good"),
        ("Work", "sed -i.bak /old/d tests.txt", "MISSING test_old"),
        ("Work", "echo 'test_crash exit 3' >> tests.txt", "exited with code 3"),
        ("Make test_old pass", "touch other", "FAILED test_old"),
    ],
)
def test_what_accepted_failures_do_not_excuse(project, task, work, told):
    with_tests(project, OLD, f"- [ ] {task}\n", work, max_retries=2, guard_tests="off")
    project.run("--accept-failures", code=1)
    assert project.subjects == ["start"] and "[!]" in project.read("PLAN.md")
    assert told in project.prompts[1] and "....F" not in project.prompts[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("verdict", "code"), [(say(approved=True, problems=[]), 0), ("echo No verdict.", 1)]
)
def test_only_the_judge_can_let_a_test_go_while_failures_are_accepted(project, verdict, code):
    agent = f"if [ $TUI_LOOP_ROLE = judge ]; then {verdict}; else sed -i.bak /good/d tests.txt; fi"
    with_tests(project, OLD, "- [ ] Work\n", agent)
    project.run("--accept-failures", code=code)
    assert "test_good" in project.prompts[1] and len(project.subjects) == 2 - code


@pytest.mark.parametrize(
    ("key", "code", "subjects"),
    [
        ("m", 0, ["Complete: Fix the failing checks", "Complete: One"]),
        ("a", 0, ["Complete: One"]),
        ("g", 1, []),
        ("s", 4, []),
    ],
)
def test_the_person_is_asked_what_to_do_about_a_red_start(project, key, code, subjects):
    agent = "if [ $TUI_LOOP_ROLE = repair ]; then touch fixed; else touch one; fi"
    with_tests(project, OLD, "- [ ] One\n", agent)
    child = project.at_terminal("--no-tui")
    child.expect("What now.*test_old broke.*Stop")
    child.sendline(key)
    assert exit_code(child) == code and project.subjects[1:] == subjects


FLAKY = """
    import os, pathlib
    def test_steady(): pass
    def test_shaky():
        mark = pathlib.Path(os.environ["HOME"], "failed-once")
        if os.path.exists("one") and not mark.exists():
            mark.touch()
            assert False
"""


@pytest.mark.slow
def test_a_flaky_test_costs_no_session_and_is_named(project):
    project.write("test_shop.py", FLAKY)
    project.plan("- [ ] One\n")
    project.agent(
        "touch one; echo 'def test_new(): assert os.sep' >> test_shop.py", checks=["pytest -q"]
    )
    project.commit()
    result = project.run()
    assert project.sessions == ["1/1"] and "Flaky: test_shop.py::test_shaky" in result.text
    assert trailers(project, "Flaky") == ["test_shop.py::test_shaky"]
    assert project.run("status").text.count("test_shop.py::test_shaky") == 1  # in the summary


def test_a_test_that_the_session_wrote_gets_no_second_chance(project):
    work = """echo 'test_new test -f "$HOME/ran" || ! touch "$HOME/ran"' >> tests.txt"""
    with_tests(project, "test_good true\n", "- [ ] One\n", work)
    project.refuses("`sh run.sh`")
    assert "rerun" not in [event["scope"] for event in project.events("check_started")]


@pytest.mark.slow
def test_a_repair_that_fails_starts_no_task(project):
    project.plan("- [ ] One\n")
    project.agent("echo tried > try.txt", checks=["test -f fixed"], max_retries=1)
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("What now.*Stop")
    child.sendline("m")
    assert exit_code(child) == 1 and "The checks could not be fixed" in child.before
    assert "--accept-failures" in child.before and len(project.sessions) == 1
    assert project.subjects == ["start"] and not project.dirty and project.kept
