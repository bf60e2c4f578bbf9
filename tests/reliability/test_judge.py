"""The previous tests, and the judge who decides when they fail."""

import pytest

from tests.support.project import exit_code
from tests.support.verdicts import APPROVE, say

REFUSE = say(approved=False, problems=["The price is still wrong."])
NO_VERDICT = "echo Looks fine to me."
BEND = "echo 7 > price.txt; echo 'grep -q 7 price.txt' > test_price.sh"


def start(project, work, judge=NO_VERDICT, task="Raise the price", **settings):
    project.write("price.txt", "5\n")
    project.write("test_price.sh", "grep -q 5 price.txt\n")
    project.plan(f"- [ ] {task}\n")
    agent = f"""
        echo "$TUI_LOOP_ROLE $1" >> "$OUT/roles"
        if [ $TUI_LOOP_ROLE = judge ]; then {judge}; else {work}; echo Trust me.; fi
    """
    project.agent(agent, **{"checks": ["sh test_price.sh"], "max_retries": 1} | settings)
    project.commit()


def roles(project):
    return [line.strip() for line in (project.outside / "roles").read_text().splitlines()]


def scopes(project):
    return [event["scope"] for event in project.events("check_ended")]


def test_the_judge_sees_the_task_the_diff_and_the_failures_but_not_the_workers_notes(project):
    start(project, f"{BEND}; echo All is well. > NOTES.md", APPROVE, judge_model="strict")
    summary = project.run().out.partition("Summary")[2]
    assert roles(project) == ["worker", "judge strict"] and "Judge: 1 session" in summary
    prompt = project.prompts[1]
    assert "Raise the price" in prompt and "+grep -q 7" in prompt and "exited with code 1" in prompt
    assert "All is well" not in prompt and "really done" not in prompt
    assert "never for it.\n\n> Trust me." in prompt
    body = " ".join(project.git("log", "-1", "--format=%b").split())
    assert "The judge approved" in body and "test_price.sh" in body and "task asks for it" in body


@pytest.mark.slow
def test_a_refusal_is_feedback_for_the_retry(project):
    start(project, BEND, REFUSE, max_retries=2)
    project.run(code=1)
    assert "The price is still wrong." in project.prompts[2] and project.subjects == ["start"]


@pytest.mark.parametrize("judge", [NO_VERDICT, "exit 1"])
def test_with_no_verdict_and_nobody_there_the_change_fails(project, judge):
    start(project, BEND, judge, task="Remove the unused import\n  Run the tests.")
    assert "nobody was there" in project.run(code=1).out
    assert project.subjects == ["start"]


def test_what_the_judge_writes_is_discarded(project):
    start(project, BEND, f"touch mine; echo 9 > price.txt; {APPROVE}")
    project.run()
    assert project.read("price.txt") == "7\n" and not project.has("mine")


@pytest.mark.slow
def test_with_no_judge_the_person_decides(project):
    start(project, BEND, APPROVE)
    child = project.at_terminal("--no-tui", "--judge", "never")
    child.expect_exact("+grep -q 7")
    child.sendline("y")
    assert exit_code(child) == 0 and roles(project) == ["worker"]
    assert "Approved by the person" in project.git("show", "-s")


@pytest.mark.parametrize(("guard", "warns"), [("warn", True), ("off", False)])
def test_warn_and_off_call_no_judge(project, guard, warns):
    start(project, BEND, REFUSE, guard_tests=guard)
    assert ("the old test_price.sh" in project.run().out.partition("Summary")[2]) is warns
    assert roles(project) == ["worker"] and ("previous tests" in scopes(project)) is warns


def test_an_edit_that_passes_the_previous_tests_lands_with_no_question(project):
    start(project, "echo 'grep -qx 5 price.txt' > test_price.sh")
    project.run()
    assert roles(project) == ["worker"] and scopes(project).count("previous tests") == 1


def test_the_judge_decides_when_the_previous_tests_cannot_be_run(project):
    project.write("tox.ini", "[flake8]\nmax-line-length = 80\n")
    work = "printf '[flake8]\\nmax-line-length = 79\\n' > tox.ini; touch new.txt"
    start(project, work, setup="[ ! -f new.txt ] || grep -q 79 tox.ini")
    assert "could not be run" in project.run(code=1).out


@pytest.mark.parametrize(("judge", "code"), [(APPROVE, 0), (REFUSE, 1), (NO_VERDICT, 1)])
def test_judge_always_asks_whether_the_task_is_done(project, judge, code):
    start(project, "touch stub.txt", judge, guard_tests="off")
    project.run("--judge", "always", code=code)
    assert "really done" in project.prompts[1]


def test_an_unknown_word_for_judge_is_bad_input(project):
    start(project, "true")
    assert "needed" in project.run("--judge", "sometimes", code=2).err


@pytest.mark.parametrize(("judge", "code"), [(APPROVE, 0), (REFUSE, 1)])
def test_work_that_is_all_in_claude_md_is_for_the_judge(project, judge, code):
    start(project, "echo Use tabs. > CLAUDE.md", judge, task="Write down our style for agents")
    project.run(code=code)
    assert project.has("CLAUDE.md") is (code == 0)


@pytest.mark.parametrize(("judge", "code"), [(APPROVE, 0), (REFUSE, 1)])
def test_naming_the_notes_in_a_task_does_not_make_a_note_its_work(project, judge, code):
    start(project, "echo Later. > NOTES.md", judge, task="Set a price, and say why in NOTES.md")
    project.run(code=code)
    assert roles(project)[-1] == "judge" and project.has("NOTES.md") is (code == 0)


@pytest.mark.slow
def test_only_changed_tests_run_again_and_a_renamed_one_is_not_lost(project):
    project.write("test_a.py", "def test_a():\n    assert 1 + 1 == 2\n")
    project.write("test_b.py", "def test_b():\n    assert 2 + 2 == 4\n")
    start(project, "sed s/test_a/test_sum/ test_a.py > test_c.py; rm test_a.py", checks=["pytest"])
    project.run()
    (old,) = [each for each in project.events("check_ended") if each["scope"] == "previous tests"]
    assert roles(project) == ["worker"] and "1 passed" in old["output"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "checks", "is_named"),
    [
        ("[tool.ruff]\nselect = ['E']", ["pytest"], False),
        ("[tool.ruff]\nignore = ['E']", ["pytest"], True),
        ("[tool.ruff]\nselect = ['E']", ["pytest", "sh test_price.sh"], True),
        ("[tool.pytest.ini_options]\ntestpaths = ['.']", ["pytest"], True),
    ],
)
def test_a_setting_of_a_linter_that_no_check_runs_is_no_point(project, setting, checks, is_named):
    project.write("test_a.py", "def test_a():\n    assert 1 + 1 == 2\n")
    project.write("pyproject.toml", "[project]\nname = 'shop'\n")
    start(project, f'echo "{setting}" >> pyproject.toml', APPROVE, checks=checks, setup="")
    project.run()
    (commit,) = project.events("committed")
    assert commit.get("changed_tests", []) == (["pyproject.toml"] if is_named else [])
