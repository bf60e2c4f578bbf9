import pytest

from tests.support.verdicts import cast, prompts_of, roles, say

CLAIM = "echo 'This is already implemented.'"
YES = say(done=True, evidence="greet.py:1 greets")


def plan(project, worker, confirm, checks="true"):
    project.plan("- [ ] Greet")
    cast(project, {"checks": [checks], "max_retries": 5}, worker=worker, confirm=confirm)
    project.commit()


def test_a_confirmed_claim_is_ticked_and_the_commit_and_summary_say_so(project):
    plan(project, f"echo note > NOTES.md; {CLAIM}", YES)

    result = project.run()

    assert roles(project) == ["worker", "confirm"] and project.read("PLAN.md") == "- [x] Greet"
    assert "read-only session confirmed: greet.py:1 greets" in project.git("log", "-1")
    assert "1 was already done" in result.out.partition("Summary")[2]
    assert project.events("check_ended")[1]["scope"] == "full"


@pytest.mark.slow
def test_any_other_claim_fails_and_the_retry_is_told_why(project):
    confirm = f"""
        case $TUI_LOOP_ATTEMPT in
        1) {say(done=False, evidence="greet is a stub")};;
        2) echo 'Yes, it is done.';;
        *) echo hi > greet.py; {YES};;
        esac
    """
    plan(project, CLAIM, confirm, checks="test -f greet.py")

    result = project.run(code=1)

    assert project.subjects == ["start"] and not project.has("greet.py")
    assert "was already done" not in result.out
    reasons = ("greet is a stub", "could not be confirmed", "The check `test -f")
    for reason, prompt in zip(reasons, prompts_of(project, "worker")[1:], strict=True):
        assert reason in prompt


@pytest.mark.parametrize(
    "worker",
    [
        f'{say(status="already_done", reason="Véase greet.py.")} > "$TUI_LOOP_REPORT"',
        "echo 'Das steht schon in greet.py.'",
        "echo '実装済みです。'",
    ],
)
def test_a_claim_in_any_language_is_put_to_a_second_session(project, worker):
    plan(project, worker, YES)
    project.run()
    assert roles(project) == ["worker", "confirm"] and project.read("PLAN.md") == "- [x] Greet"


@pytest.mark.parametrize(
    ("worker", "asked"),
    [
        ("echo 'There are already two formats. Shall I use ISO?'", []),
        ("echo 'No changes are needed if ISO will do. Will it?'", []),
        (f'{say(status="unsure", reason="Shall I use ISO?")} > "$TUI_LOOP_REPORT"', []),
        ("echo 'There are already two formats. Tell me whether to use ISO.'", ["confirm"]),
    ],
)
def test_a_question_is_no_claim_and_reaches_the_report(project, worker, asked):
    confirm = say(done=False, evidence="It asks.", asks_person=True)
    project.plan("- [ ] Greet")
    cast(project, {"checks": ["true"], "max_retries": 1}, worker=worker, confirm=confirm)
    project.commit()

    project.run(code=1)

    assert roles(project) == ["worker", *asked]
    (doubt,) = project.run("report", "--json").json()["tasks"][0]["doubts"]
    assert doubt.startswith("The agent asked, and got no answer") and "ISO" in doubt
