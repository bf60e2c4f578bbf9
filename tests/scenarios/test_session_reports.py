"""What a session's report does, in each loop that commits."""

from tests.support.modes import WORK, Plan, Supervise, every_loop, in_modes
from tests.support.verdicts import say


def reports(**fields):
    return f'{say(**fields)} > "$TUI_LOOP_REPORT"'


@every_loop
def test_blocked_costs_no_retry_commits_nothing_and_gives_its_reason(project, mode):
    offered = 'grep -qF "$TUI_LOOP_REPORT" "$PROMPT"'
    work = f"{WORK}; {offered} && {reports(status='blocked', reason='The [key] is missing.')}"
    tries = 1 if mode is Supervise else 3  # there the Planner hears the reason, and decides
    trial = mode(project, work, tries=tries, fallback_model="larger")
    summary = trial.fails("The [key] is missing").out.partition("Summary")[2]
    assert len(trial.folders) == 1 and "The [key] is missing" in summary
    assert trial.is_kept("work.txt", "whole")
    (ended,) = (event for event in project.events("job_ended") if event["blocked"])
    assert ended["ending"] == "failed" and "The [key] is missing" in ended["reason"]


@in_modes(Plan, Supervise)
def test_work_that_is_reported_as_partial_does_not_land_and_its_doubts_are_told(project, mode):
    partial = reports(status="partial", subject=7, doubts=["The rows are missing."])
    trial = mode(project, f"{WORK}; {partial}")
    summary = trial.fails("reported 'partial'").out.partition("Summary")[2]
    assert "the session reported 'partial'" in summary and "The rows are missing." in summary
    assert trial.is_kept("work.txt", "whole")


def test_a_retry_finishes_partial_work_and_the_earlier_doubt_is_still_told(project):
    first = f"echo half > half.txt; {reports(status='partial', doubts=['Is it UTC?'])}"
    trial = Plan(project, f"if [ $TRY = 1 ]; then {first}; else {WORK}; fi", tries=2)
    assert "Is it UTC? (attempt 1)" in trial.succeeds().out.partition("Summary")[2]
    assert "Do what is left" in project.prompts[1] and trial.committed("half.txt") == "half"
    assert "Is it UTC? (attempt 1)" in project.run("report").out


@every_loop
def test_doubts_reach_the_summary_the_commit_and_the_events(project, mode):
    trial = mode(project, f"{WORK}; {reports(doubts=['The rate is a guess.'])}")
    assert "The rate is a guess." in trial.succeeds().out.partition("Summary")[2]
    assert "The rate is a guess." in project.git("log", "-1", "--format=%b", *trial.work_commits)
    assert ["The rate is a guess."] in [event["doubts"] for event in project.events("job_ended")]


def test_a_retry_gets_the_conclusion_and_not_the_report_of_the_last_session(project):
    first = f"echo BAD > work.txt; echo 'I suspect the cache.'; {reports(doubts=['Is it warm?'])}"
    trial = Plan(project, f"if [ $TRY = 1 ]; then {first}; else {WORK}; fi", tries=2)
    trial.succeeds()
    assert "I suspect the cache." in project.prompts[1] and "Is it warm?" in project.prompts[1]
    assert "Is it warm?" not in project.git("log")


def test_an_executor_that_is_asked_again_for_its_answer_is_still_blocked(project):
    blocked = reports(status="blocked", reason="No key.")
    trial = Supervise(project, f"if [ $TRY = 1 ]; then {WORK}; {blocked}; exit; fi")
    project.configure(max_retries=2)
    project.commit()
    trial.fails("Blocked: No key")
    assert len(trial.folders) == 2
