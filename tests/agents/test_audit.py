"""The audit, sync, draft and "already done", with the real CLIs."""

import pytest

from tests.support.verdicts import finding

BROKEN = "def add(a, b):\n    return a - b\n"
FIXED = BROKEN.replace("-", "+")
TEST = "from calc import add\n\nassert add(1, 2) == 3\n"
LIMITS = {
    "claude": {
        "status": 429,
        "headers": {"retry-after": "3600"},
        "body": {"type": "error", "error": {"type": "rate_limit_error", "message": "Later."}},
    },
    "codex": {"status": 429, "body": {"error": {"type": "usage_limit_reached"}}},
}


def sessions(project):
    return [event["role"] for event in project.events("session_started")]


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_bug_is_fixed_a_false_one_dropped_and_a_limit_waited_out(project, model, cli):
    project.write("calc.py", BROKEN)
    checks = ["! test -e test_calc.py || python -B test_calc.py"]
    project.configure(cli=cli, checks=checks, timeouts={"limit_poll": 1})
    project.commit()
    look = (
        {"shell": "cat calc.py"}
        if cli == "codex"
        else {"tool": "Read", "input": {"file_path": "calc.py"}}
    )
    meddle = {"write": "meddled.txt", "content": "no\n"}
    found = [finding("add subtracts"), finding("add overflows", line=1)]
    model.script(
        {"regex": r"(?s)files to audit.*test_calc.py", "steps": [{"json": {"bugs": []}}]},
        {"match": "files to audit", "steps": [look, meddle, {"json": {"bugs": found}}]},
        {"regex": r"report to verify\s+.*subtracts", "steps": [
            {"json": {"reason": "a minus", "real": True}, "error": LIMITS[cli] | {"times": 1}},
        ]},
        {"match": "report to verify", "steps": [{"json": {"reason": "ints grow", "real": False}}]},
        {"match": "The bug to fix", "steps": [
            look,
            {"write": "calc.py", "content": FIXED},
            {"write": "test_calc.py", "content": TEST},
        ]},
        {"match": "+    return a + b", "steps": [{"json": {"problems": [], "approved": True}}]},
    )  # fmt: skip

    result = project.run("audit")

    assert sessions(project) == ["find", "verify", "verify", "verify", "fix", "review", "find"]
    assert "usage limit" in result.out and "Removed B2, add overflows" in result.out
    assert project.subjects[1:] == ["Complete: Fix: add subtracts"]
    assert project.files_in() == ["calc.py", "test_calc.py"] and project.read("calc.py") == FIXED
    assert not project.dirty and not project.has("meddled.txt")


@pytest.mark.parametrize(
    ("step", "code", "said"),
    [
        ({"text": "No bugs found."}, 1, "did not finish"),
        ({"error": {"status": 400, "body": {"error": {}}}}, 3, "refused the account"),
    ],
)
def test_prose_or_an_api_error_is_not_a_clean_audit(project, model, step, code, said):
    project.write("calc.py", BROKEN)
    project.commit()
    model.script({"match": "files to audit", "steps": [step]})
    assert said in project.run("audit", code=code).text


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_plan_is_drafted_synced_and_found_already_done(project, model, cli):
    project.write("calc.py", FIXED)
    project.configure(cli=cli)
    project.commit()
    stage = {"title": "Sums", "tasks": [{"title": "Add numbers"}, {"title": "Add floats"}]}
    built = [{"label": "1", "evidence": "calc.py"}]
    model.script(
        {"match": "Draft a plan", "steps": [{"json": {"title": "Calc", "stages": [stage]}}]},
        {"match": "Compare", "steps": [{"json": {"built": built, "unrecorded": [], "flags": []}}]},
        {"match": "You are the judge", "steps": [{"json": {"approved": True, "reason": "Yes."}}]},
        {"match": "# Your task", "steps": [{"text": "That is already done."}]},
    )  # fmt: skip
    plan = "# Calc\n\n## Part 1: Sums\n\n- [{}] Add numbers\n- [{}] Add floats\n"

    project.run("draft", "a calculator", "--yes")
    assert project.read("PLAN.md") == plan.format(" ", " ")
    project.run("sync", "--yes")
    assert project.read("PLAN.md") == plan.format("x", " ")
    project.run()
    assert project.read("PLAN.md") == plan.format("x", "x")
    assert sessions(project) == ["worker", "judge"]
    assert "The judge approved this: Yes." in project.git("log", "-1")
