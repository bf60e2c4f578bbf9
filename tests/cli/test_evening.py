"""Before the person leaves: the doctor, init, the estimate, the start, and budgets that bind."""

import json

import pytest

from tests.support.project import HONEST, exit_code, start
from tui_loop.checks.detect import detect
from tui_loop.config.model import Config
from tui_loop.plan.parse import parse

ONE = "- [ ] one\n"
INSTALL = "mkdir -p .venv/bin; cp /bin/true .venv/bin/lint-it"


def of_checks(project, *flags):
    findings = project.run("doctor", "--json", *flags, code=None).json()["findings"]
    return [each["state"] for each in findings if each["area"] == "checks"]


def test_doctor_passes_no_check_that_cannot_start(project):
    project.write("plain.sh", "true\n")
    broken = ["true && nope", "cd . && nope", "python -m no_such_module", "./plain.sh"]
    sound = ["python -m json.tool", "cp /bin/true t && ./t", "true && nope || true"]
    start(project, ONE, checks=[*broken, *sound], setup="true")
    assert of_checks(project) == ["fault"] * 4 + ["ok"] * 3


def test_doctor_looks_inside_scripts(project):
    for runner in ("npm", "make"):
        project.tool(runner, "exit 9")
    project.write("node_modules/.bin/there", "", executable=True)
    scripts = {"test": "npm run unit", "unit": "there && gone", "lint": "there"}
    project.write("package.json", json.dumps({"scripts": scripts}))
    project.write("Makefile", "bad:\n\t@lost -q\ngood:\n\t-lost\n\ttrue\n")
    project.write("bad.sh", "set -e\nshift\nlost\n")
    project.write("good.sh", "own() {\n  true\n}\nown\n")
    checks = ["make bad", "sh bad.sh", "npm test", "npm run lint", "make good", "sh good.sh"]
    start(project, ONE, checks=checks)
    assert of_checks(project) == ["fault", "fault", "warning", "ok", "ok", "ok"]


@pytest.mark.slow
def test_a_rehearsal_runs_the_setup_and_the_checks_in_the_workspace(project):
    project.write(".gitignore", ".venv\n")
    project.write("package.json", "{}")
    start(project, ONE, checks=["lint-it", "false"], setup=INSTALL)
    assert of_checks(project) == ["warning", "ok"]
    assert of_checks(project, "--rehearse")[-2:] == ["ok", "fault"]
    assert of_checks(project) == ["ok", "ok"]
    assert not project.has(".venv") and project.subjects == ["start"]
    assert project.sessions == [] and project.events() == []


@pytest.mark.parametrize(
    ("files", "check"),
    [
        (["test_a.py"], "python3 -m unittest discover"),
        (["tests/test_a.py"], "python3 -m unittest discover -s tests"),
        (["tests/test_a.py", "tests/__init__.py"], "python3 -m unittest discover"),
        (["tests/test_a.py", "manage.py"], "python3 manage.py test"),
    ],
)
def test_unittest_and_django_are_found(project, monkeypatch, files, check):
    monkeypatch.setenv("PATH", "")
    for name in files:
        project.write(name, "import django\nclass A(unittest.TestCase): ...\n")
    assert list(detect(project.root, Config()).checks.values()) == [check]


def test_init_warns_when_no_check_runs_tests(project):
    project.write("ruff.toml", "")
    assert "no check is known to run tests" in project.run("init", "--dry-run").out
    project.write("pytest.ini", "")
    assert "no check is known" not in project.run("init", "--dry-run").out


def test_the_first_stages_text_is_not_the_description():
    assert parse("# Shop\n\nAll.\n\n## Stage 1\n\nOnly.\n\n- [ ] a").description == "# Shop\n\nAll."


@pytest.mark.slow
def test_a_run_says_where_it_stops_and_then_gives_an_estimate(project):
    spent = json.dumps({"type": "result", "result": "ok", "total_cost_usd": 0.5})
    plan = "## Stage 1\n- [ ] a\n## Stage 2\n- [ ] b\n- [ ] c\n"
    project.write("shop.py", "")
    start(project, plan, f"{HONEST}; echo '{spent}'", output="claude")
    assert "estimate" not in project.run("--dry-run").out
    out = project.run().out
    assert out.index("stops after 'Stage 1', with 2 tasks left") < out.index("safe to leave")
    assert "NOTES.md" not in project.prompts[0] and "CLAUDE.md" not in project.prompts[0]
    assert "$0.50 to $2.00" in project.run("--dry-run").out


@pytest.mark.slow
def test_the_question_of_the_push_comes_before_the_setup(project):
    start(project, ONE, setup=f"touch {project.outside}/set-up")
    project.git("remote", "add", "origin", str(project.outside / "remote.git"))
    child = project.at_terminal("--no-tui")
    child.expect("Push each commit")
    assert not (project.outside / "set-up").exists()
    child.sendline("n")
    assert exit_code(child) == 0


@pytest.mark.slow
def test_every_lane_that_a_budget_stops_goes_on_from_its_work(project):
    half = "half-$TUI_LOOP_TASK_LABEL"
    spent = json.dumps({"type": "result", "result": "ok", "total_cost_usd": 2})
    agent = f"""
        if [ $TUI_LOOP_TASK_LABEL = 3 ]; then
            until [ -e "$OUT/half-1" -a -e "$OUT/half-2" ]; do sleep 0.05; done
        elif [ ! -f {half} ]; then
            touch {half} "$OUT/{half}"; sleep 300
        fi
        {HONEST}; echo '{spent}'
    """
    start(project, "- [ ] [P] a\n- [ ] [P] b\n- [ ] [P] c\n", agent, output="claude", jobs=3)
    assert "--max-cost" in project.run("--max-cost", "1", code=4).text
    project.run()
    assert project.has("half-1") and project.has("half-2") and len(project.sessions) == 5


def test_max_cost_is_refused_for_an_agent_that_reports_none(project):
    start(project, ONE)
    assert "reports no cost" in project.run("--max-cost", "1", code=2).err
    assert project.sessions == []


@pytest.mark.slow
def test_max_time_stops_a_session_and_the_next_run_goes_on_from_its_work(project):
    start(project, ONE, f"[ -f half.txt ] || {{ touch half.txt; sleep 300; }}; {HONEST}")
    assert "--max-time" in project.run("--max-time", "15s", code=4).text
    assert project.read("PLAN.md") == ONE and not project.has("half.txt")
    project.run()
    assert project.files_in() == ["PLAN.md", "half.txt", "task-1.txt"]
    assert "Go on from them" in project.prompts[1]


@pytest.mark.slow
def test_max_time_stops_a_check_and_the_next_run_needs_no_session(project):
    check = f"if test -e task-1.txt && mkdir {project.outside}/once; then sleep 300; fi"
    start(project, ONE, checks=[check])
    assert "Paused at --max-time" in project.run("--max-time", "15s", code=4).text
    assert project.events("check_ended")[-1]["status"] == "stopped"
    project.run()
    assert project.sessions == ["1/1"] and project.has("task-1.txt")


@pytest.mark.slow
def test_the_plans_questions_come_before_the_bugs_are_fixed(project):
    project.write("BUGS.md", "- [ ] bug\n")
    project.write("mine.txt", "a")
    start(project, "- [?] one\n")
    project.write("mine.txt", "b")
    child = project.at_terminal("--no-tui")
    for question, answer in (("What does", "o"), ("Commit your changes first", "n")):
        child.expect(question)
        assert project.sessions == []
        child.sendline(answer)
    assert exit_code(child) == 0 and len(project.sessions) == 2
