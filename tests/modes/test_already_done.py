import pytest

from tests.support.verdicts import cast, prompts_of, roles, say

CLAIM = "echo 'This is already implemented.'"
YES = say(approved=True, reason="greet.py:1 greets")


def plan(project, worker, judge, checks="true"):
    project.plan("- [ ] Greet")
    cast(project, {"checks": [checks], "max_retries": 5}, worker=worker, judge=judge)
    project.commit()


def test_a_confirmed_claim_is_ticked_and_the_commit_and_summary_say_so(project):
    plan(project, f"echo note > NOTES.md; {CLAIM}", YES)

    result = project.run()

    assert roles(project) == ["worker", "judge"] and project.read("PLAN.md") == "- [x] Greet"
    assert "The judge approved this: greet.py:1 greets" in project.git("log", "-1")
    assert "1 was already done" in result.out.partition("Summary")[2]
    assert [check["scope"] for check in project.events("check_ended")] == ["start", "full"]
    assert "They run after your verdict" in prompts_of(project, "judge")[0]


@pytest.mark.slow
def test_any_other_claim_fails_and_the_retry_is_told_why(project):
    judge = f"""
        case $TUI_LOOP_ATTEMPT in
        1) {say(approved=False, problems=["greet is a stub"])};;
        2) echo 'Yes, it is done.';;
        *) echo hi > greet.py; {YES};;
        esac
    """
    plan(project, CLAIM, judge, checks="test -f greet.py")

    result = project.run(code=1)

    assert project.subjects == ["start"] and not project.has("greet.py")
    assert "was already done" not in result.out
    reasons = ("greet is a stub", "nobody was there", "The check `test -f")
    for reason, prompt in zip(reasons, prompts_of(project, "worker")[1:4], strict=True):
        assert reason in prompt


@pytest.mark.parametrize(
    "worker",
    [
        f'{say(status="already_done", reason="Véase greet.py.")} > "$TUI_LOOP_REPORT"',
        "echo 'Das steht schon in greet.py.'",
        "echo '実装済みです。'",
    ],
)
def test_a_claim_in_any_language_is_put_to_the_judge(project, worker):
    plan(project, worker, YES)
    project.run()
    assert roles(project) == ["worker", "judge"] and project.read("PLAN.md") == "- [x] Greet"


@pytest.mark.parametrize(
    ("worker", "asked"),
    [
        ("echo 'There are already two formats. Shall I use ISO?'", []),
        ("echo 'No changes are needed if ISO will do. Will it?'", []),
        (f'{say(status="unsure", reason="Shall I use ISO?")} > "$TUI_LOOP_REPORT"', []),
        ("echo 'There are already two formats. Tell me whether to use ISO.'", ["judge"]),
    ],
)
def test_a_question_is_no_claim_and_reaches_the_report(project, worker, asked):
    judge = say(approved=False, asks_person=True)
    project.plan("- [ ] Greet")
    cast(project, {"checks": ["true"], "max_retries": 1}, worker=worker, judge=judge)
    project.commit()

    project.run(code=1)

    assert roles(project) == ["worker", *asked]
    (doubt,) = project.run("report", "--json").json()["tasks"][0]["doubts"]
    assert doubt.startswith("The agent asked, and got no answer") and "ISO" in doubt
