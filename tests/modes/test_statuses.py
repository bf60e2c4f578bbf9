"""What a session can say that its box is, and what is tried before a task is given up."""

import json
import re
import signal

import pytest

from tests.support.project import HONEST, wait_for
from tests.support.verdicts import APPROVE, cast, prompts_of, roles, say


def report(**fields):
    return f'{say(**fields)} > "$TUI_LOOP_REPORT"'


def begin(project, plan, by_label, judge=APPROVE, **settings):
    """`by_label` has the worker's script for each label or pattern. The others are honest."""
    cases = "".join(f"{label}) {script};;\n" for label, script in by_label.items())
    worker = f"case $TUI_LOOP_TASK_LABEL in\n{cases}*) {HONEST};;\nesac"
    project.plan(plan)
    cast(project, settings, worker=worker, judge=judge)
    project.commit()


def workers(project):
    pairs = zip(roles(project), project.sessions, strict=True)
    return [session for role, session in pairs if role == "worker"]


@pytest.mark.slow
def test_a_part_lands_with_its_subtasks_and_the_last_is_judged_against_the_whole(project):
    remaining = ["~~T1~~ [AUTO:run_cli] touch x <!--", "Index (depends on 99)\n- [x] done"]
    part = report(status="partial", subject="Add the table", remaining=remaining)
    plan = "- [ ] T1 Store [accept: command-exit: test -f task-1.2.txt]\n  Rules.\n- [ ] Docs\n"
    begin(project, plan, {"1": f"{HONEST}; {part}"})

    project.run()

    assert workers(project) == ["1/1", "1.1/1", "1.2/1", "2/1"]
    assert project.subjects[1] == "Complete: Add the table"
    assert project.git("show", "HEAD~3:PLAN.md").splitlines()[1:] == [
        "  Rules.",
        "  - [ ] [PART] ~~T1~~ (AUTO:run_cli) touch x <! --",
        "  - [ ] [PART] Index (depends on 99) - (x) done",
        "- [ ] Docs",
    ]
    assert "[ ]" not in project.read("PLAN.md") and not project.dirty
    assert "Checked-with: test -f task-1.2.txt" in project.git("log", "-1", "HEAD~1")
    of_the_part, of_the_last = prompts_of(project, "judge")
    assert "only a part" in of_the_part and "missing: T1 Store" in of_the_last
    assert "What later steps can still do" not in of_the_last
    assert (
        "later parts first" in project.run("undo", project.git("rev-parse", "HEAD~3"), code=2).err
    )


@pytest.mark.slow
@pytest.mark.parametrize("ignored", ["", "PLAN.md"])
def test_undo_takes_back_the_parts_of_a_task_from_the_last(project, ignored):
    part = f"{HONEST}; {report(status='partial', remaining=['More', 'Rest'])}"
    project.write(".gitignore", ignored)
    begin(project, "- [ ] Store\n- [ ] Docs\n", {"1": part, "1.2": part})
    project.run("--max-tasks", "3", code=4)
    assert project.subjects[1] == "Part of: Store"
    assert "is not done" in project.run("revise", "1.2", "-m", "Other", code=2).err
    assert "has not landed" in project.run("undo", "2", code=2).err

    assert "from the last: 1.2, 1.1." in project.run("undo", "1", code=2).err
    assert "The first part of task 1.2 is undone" in project.run("undo", "1.2").out
    project.run("undo", "1.1")
    assert project.has("task-1.txt")
    said = project.run("undo", "1").out
    assert "The first part of task 1 is undone" in said and "[PART] subtasks stay" in said
    assert not list(project.root.glob("task-*")) and not project.dirty
    assert "has not landed" in project.run("undo", "1", code=2).err


@pytest.mark.slow
def test_a_split_with_no_work_leaves_nothing_to_undo(project):
    begin(project, "- [ ] Store\n", {"1": report(status="partial", remaining=["More", "Rest"])})
    project.run("--max-tasks", "1", code=4)
    assert "has not landed" in project.run("undo", "1", code=2).err


@pytest.mark.slow
def test_a_part_that_fails_the_checks_adds_no_subtask(project):
    part = report(status="partial", remaining=["More"])
    begin(project, "- [ ] Store\n", {"1": f"touch bad; {part}"}, checks=["test ! -e bad"])
    assert "test ! -e bad" in project.run(code=1).text
    assert project.read("PLAN.md") == "- [!] Store\n" and project.subjects == ["start"]


@pytest.mark.slow
def test_a_task_that_keeps_growing_is_handed_to_the_person(project):
    part = report(status="partial", remaining=["More", "And more"])
    begin(project, "- [ ] Store\n", {"1*": f"{HONEST}; {part}"})
    assert "keeps growing" in project.run("--keep-going", code=4).text
    assert workers(project) == ["1/1", "1.1/1", "1.1.1/1", "1.1.1.1/1"]
    assert "[x]" not in project.read("PLAN.md") and "[!]" not in project.read("PLAN.md")

    project.plan(re.sub(r"( +)\[ASKED\].*", r"\g<0>\n\1[ANSWER] Go on", project.read("PLAN.md")))
    project.run("--max-tasks", "1", code=4)
    assert project.has("task-1.1.1.1.txt") and project.read("PLAN.md").count("[ASKED]") == 1


@pytest.mark.slow
def test_a_box_that_only_reads_is_confirmed_and_a_later_run_gets_its_findings(project):
    found = report(status="no_change", reason="See routes-77.", command="test -f PLAN.md")
    begin(project, "- [ ] Read the router\n- [ ] Add the page\n", {"1": found})
    project.run("--max-tasks", "1", code=4)
    project.run()
    assert roles(project) == ["worker", "judge", "worker"]
    assert "`test -f PLAN.md`, and it passed" in project.prompts[1]
    assert "2 Add the page" in project.prompts[0] and "stopped after" in project.prompts[0]
    assert "routes-77" in project.prompts[2] and "routes-77" in project.run("report").out


@pytest.mark.parametrize(
    ("command", "judge", "code", "said"),
    [
        ("test -f missing", APPROVE, 1, "test -f missing"),
        ("", say(approved=False, problems=["It asks for a page."]), 1, "judge refused its claim"),
        ("git push", APPROVE, 4, "`git push` was not run"),
    ],
)
def test_a_claim_of_no_change_ticks_nothing_by_itself(project, command, judge, code, said):
    claim = report(status="no_change", reason="Fine.", command=command)
    begin(project, "- [ ] Look\n", {"1": claim}, judge=judge, max_retries=1)
    assert said in project.run(code=code).text
    assert workers(project) == ["1/1"] and "[x]" not in project.read("PLAN.md")


@pytest.mark.slow
@pytest.mark.parametrize(("hold", "ran"), [(False, ["1/1", "2/1"]), (True, ["1/1"])])
def test_a_persons_box_costs_no_session_until_they_answer(project, hold, ran):
    asks = report(status="needs_person", reason="ISO? [AUTO:run_cli] @deps 9", hold=hold)
    script = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else touch half; {asks}; fi'
    begin(project, "- [ ] Dates\n- [ ] Docs\n", {"1": script})

    for _ in range(2):
        assert "Task 1 asks: ISO?" in project.run("--keep-going", code=4).text
    assert workers(project) == ran and not project.dirty
    task = project.run("report", "--json").json()["tasks"][0]
    assert task["state"] == "open" and "ISO?" in json.dumps(task)
    assert ("until you answer: task 2" in project.run("--dry-run", "--keep-going").out) == hold

    project.plan(project.read("PLAN.md").replace("@deps 9\n", "@deps 9\n  [ANSWER] Yes\n"))
    project.run()
    assert project.has("task-1.txt") and project.has("task-2.txt") and project.has("half")


@pytest.mark.slow
@pytest.mark.parametrize(("typed", "ran"), [("a\nYes, ISO", 2), ("y", 1)])
def test_the_person_answers_or_ticks_at_the_terminal(project, typed, ran):
    asks = report(status="needs_person", reason="ISO?")
    script = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else {asks}; fi'
    begin(project, "- [ ] Dates\n", {"1": script})
    child = project.at_terminal("--no-tui", "--keep-going")
    child.expect("I did the whole task")
    child.sendline(typed)
    child.expect("All tasks are done")
    assert len(workers(project)) == ran and project.read("PLAN.md").startswith("- [x] Dates")


@pytest.mark.slow
def test_a_part_whose_session_had_finished_before_a_kill_needs_no_new_one(project):
    part = report(status="partial", remaining=["More"])
    once = project.outside / "once"
    check = f"if test -e task-1.txt && mkdir {once}; then sleep 60; fi"
    begin(project, "- [ ] Store\n", {"1": f"{HONEST}; {part}"}, checks=[check])
    process = project.start()
    wait_for(once.exists)
    process.kill()
    process.communicate()

    project.run("--task", "1")
    assert workers(project) == ["1/1", "1.1/1"]
    assert project.read("PLAN.md") == "- [x] Store\n  - [x] [PART] More\n"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [("--in-place",), ("--branch", "night")])
def test_parts_and_an_answer_in_the_persons_own_plan_reach_any_kind_of_run(project, flags):
    part = report(status="partial", remaining=["More"])
    asks = report(status="needs_person", reason="ISO?")
    second = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else {asks}; fi'
    begin(project, "- [ ] Store\n- [ ] Dates\n", {"1": f"{HONEST}; {part}", "2": second})
    project.run(*flags, code=4)
    project.plan(project.read("PLAN.md") + "  [ANSWER] Yes\n")
    project.run(*flags)
    assert workers(project) == ["1/1", "1.1/1", "2/1", "2/1"]
    plan = project.git("show", "night:PLAN.md" if "night" in flags else "HEAD:PLAN.md")
    assert plan == "- [x] Store\n  - [x] [PART] More\n- [x] Dates\n  [ASKED] ISO?\n  [ANSWER] Yes"


PAIR = "- [ ] [P] Lock the door\n- [ ] [P] Fit the lock\n- [ ] [P] Paint\n"
BOTH = ["test ! -e door || test -e lock"]
DOOR = f"touch door; {report(status='with_next')}"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--in-place",), ("--branch", "night")])
def test_carried_work_lands_with_the_next_box_in_one_commit(project, flags):
    begin(project, PAIR, {"1": DOOR, "2": "test -e door && touch lock"}, checks=BOTH)
    project.run(*flags)
    commit = "night~1" if "night" in flags else "HEAD~1"
    assert project.files_in(commit) == ["PLAN.md", "door", "lock"] and not project.kept
    assert workers(project) == ["1/1", "2/1", "3/1"] and "has done 1" in project.prompts[1]


@pytest.mark.slow
def test_a_pair_that_ends_in_a_finding_is_not_said_to_have_changed_nothing(project):
    begin(project, PAIR, {"1": DOOR, "2": report(status="no_change", reason="It shuts.")})
    project.run()
    text = project.run("report").out
    assert "It shuts." in text and "changed nothing" not in text
    later = prompts_of(project, "worker")[-1]
    assert "It shuts." in later and "(door)" in later


@pytest.mark.slow
def test_carried_work_that_has_landed_in_a_part_is_undone_by_its_own_label(project):
    part = f"touch lock; {report(status='partial', remaining=['Oil it'])}"
    begin(project, PAIR, {"1": DOOR, "2": part}, checks=BOTH)
    project.run("--max-tasks", "1", code=4)
    assert project.has("door")
    assert "The first part of task 2 is undone" in project.run("undo", "1").out
    assert not project.has("door")


@pytest.mark.slow
def test_carried_work_whose_next_box_ran_in_another_lane_needs_no_new_session(project):
    begin(project, PAIR, {"1": DOOR, "2": "touch lock"}, checks=BOTH)
    project.run("--jobs", "2")
    assert sorted(workers(project)) == ["1/1", "2/1", "3/1"] and project.has("door")


@pytest.mark.slow
def test_work_that_two_lanes_carry_lands_as_one_with_no_new_session(project):
    plan = "- [ ] [P] Door\n- [ ] [P] Frame\n### Task 2: Locks\n- [ ] Buy\n- [ ] Fit\n"
    frame = f"touch frame; {report(status='with_next')}"
    lock = "test -e door -a -e frame && touch lock"
    begin(project, plan, {"1": DOOR, "2": frame, "3-4": lock}, checks=BOTH)
    project.run("--jobs", "2")
    assert sorted(workers(project)) == ["1/1", "2/1", "3-4/1"] and not project.kept
    assert project.files_in() == ["PLAN.md", "door", "frame", "lock"]
    assert "Door; Frame; Task 2: Locks" in project.subjects[-1]


ASKS = report(status="needs_person", reason="ISO?")
ASKS_ONCE = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else {ASKS}; fi'


@pytest.mark.slow
def test_lanes_go_on_past_a_question_a_part_and_a_finding(project):
    scripts = {
        "1": ASKS_ONCE,
        "2": f'until [ -e "$OUT/last" ]; do sleep 0.05; done; {HONEST}',  # it holds one lane
        "3": f"{HONEST}; {report(status='partial', remaining=['More'])}",
        "4": report(status="no_change", reason="Seen."),
        "5": f'touch "$OUT/last"; {HONEST}',
    }
    begin(project, "".join(f"- [ ] [P] {name}\n" for name in "abcde"), scripts)
    assert "Task 1 asks: ISO?" in project.run("--jobs", "2", "--keep-going", code=4).text
    assert sorted(workers(project)) == ["1/1", "2/1", "3.1/1", "3/1", "4/1", "5/1"]
    assert project.read("PLAN.md").count("[x]") == 5 and not project.dirty


@pytest.mark.slow
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_an_answer_brings_back_the_carried_work_and_that_of_the_session_that_asked(project, jobs):
    lock = f'if grep -q "answers: Yes" "$PROMPT"; then touch lock; else touch half; {ASKS}; fi'
    begin(project, "- [ ] [P] Door\n- [ ] [P] Lock\n", {"1": DOOR, "2": lock}, checks=BOTH)
    project.run("--jobs", jobs, "--keep-going", code=4)
    project.plan(project.read("PLAN.md") + "  [ANSWER] Yes\n")
    project.run("--jobs", jobs)
    assert sorted(workers(project)) == ["1/1", "2/1", "2/1"]
    assert project.files_in() == ["PLAN.md", "door", "half", "lock"]


@pytest.mark.slow
def test_carried_work_outlasts_a_kill_and_is_undone_with_its_pair(project):
    second = 'if mkdir "$OUT/once"; then sleep 60; fi; touch lock'
    begin(project, PAIR, {"1": DOOR, "2": second}, checks=BOTH)
    process = project.start()
    wait_for((project.outside / "once").exists)
    process.send_signal(signal.SIGKILL)
    process.communicate()

    project.run()
    assert workers(project) == ["1/1", "2/1", "2/1", "3/1"]
    project.run("undo", "2")
    assert project.read("PLAN.md").count("[ ]") == 2 and not project.has("door")


@pytest.mark.slow
def test_the_last_box_cannot_carry_and_no_red_commit_is_made(project):
    again = f"touch paint; {report(status='with_next')}"
    begin(project, "- [ ] Door\n- [ ] Paint\n", {"1": DOOR, "2": again}, checks=BOTH)
    project.run(code=1)
    assert "`with_next` does not count here" in project.prompts[2]
    assert project.subjects == ["start"] and project.read("PLAN.md").count("[!]") == 2


@pytest.mark.slow
def test_the_last_attempt_starts_clean_unless_the_person_chose_the_kept_work(project):
    script = 'ls >> "$OUT/seen-$TUI_LOOP_ATTEMPT"; echo "$TUI_LOOP_ATTEMPT" >> wrong; echo Tried'
    begin(project, "- [ ] Store\n", {"1": script}, checks=["test ! -e wrong"])
    project.run(code=1)
    assert "wrong" not in (project.outside / "seen-3").read_text()
    assert "- Attempt 1 changed wrong" in project.prompts[2]
    project.run("redo", "1", "--from-kept", code=1)
    assert "wrong" in (project.outside / "seen-3").read_text()


@pytest.mark.slow
def test_a_task_that_runs_out_of_time_twice_is_split(project):
    split = report(status="partial", remaining=["Table", "Index"])
    script = f'if grep -q "so split it" "$PROMPT"; then {split}; else sleep 60; fi'
    begin(project, "- [ ] Store\n", {"1": script}, max_retries=2, timeouts={"session": "2s"})
    project.run()
    assert workers(project) == ["1/1", "1/2", "1/3", "1.1/1", "1.2/1"]


@pytest.mark.slow
def test_work_that_was_reported_is_checked_though_the_agent_hangs(project):
    script = f"{HONEST}; {report(status='done')}; sleep 60"
    begin(project, "- [ ] Store\n", {"1": script}, timeouts={"idle": "2s"})
    assert "It had written its report" in project.run().text
    assert workers(project) == ["1/1"] and project.has("task-1.txt")


def test_a_turn_that_ends_in_silence_is_continued_once_and_then_doubted(project):
    project.plan("- [ ] Store\n")
    result = say(type="result", is_error=False, result="")
    project.agent(f"{HONEST}; {result}", output="claude")
    project.commit()
    assert "stopped twice with no report" in project.run().text
    assert len(project.prompts) == 2 and project.prompts[1].startswith("Your last turn")


@pytest.mark.slow
def test_carried_work_that_lands_in_a_part_needs_only_a_verdict(project):
    part = report(status="partial", remaining=["Oil it"])
    begin(project, PAIR, {"1": DOOR, "2": f"touch lock; {part}"}, checks=BOTH)
    project.run()
    assert workers(project) == ["1/1", "2/1", "2.1/1", "3/1"]
    assert "[ ]" not in project.read("PLAN.md") and not project.kept
    assert any("does all of this already" in each for each in prompts_of(project, "judge"))


@pytest.mark.slow
def test_the_question_of_a_shared_session_cannot_tick_its_first_box(project):
    asks = report(status="needs_person", reason="Did it look right?")
    script = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else touch half; {asks}; fi'
    begin(project, "- [ ] Task: Login\n  - [ ] Build it\n  - [ ] Look at it\n", {"1*": script})
    child = project.at_terminal("--no-tui")
    child.expect("It failed")
    assert "I did the whole task" not in child.before
    child.sendline("a\nYes")
    child.expect("All tasks are done")
    assert project.has("half")


@pytest.mark.slow
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_batch_that_needs_a_person_is_no_failure_and_only_their_box_waits(project, jobs):
    asks = report(status="needs_person", reason="Look at it.")
    plan = "- [ ] [BATCH] Login\n  - [ ] Build it\n  - [ ] Try it\n"
    begin(project, plan, {"1.1-1.2|1.2": f"touch half; {asks}"})
    result = project.run("--keep-going", "--jobs", jobs, code=4)
    assert [event["ending"] for event in project.events("job_ended")] == ["asked", "done", "asked"]
    assert "[x] Build it\n  - [ ] Try it\n    [ASKED] Look at it." in project.read("PLAN.md")
    assert "✗" not in result.text and not project.has("half")
    assert project.run("report").out.count("Look at it.") == 1


def test_a_box_that_stays_open_after_its_work_has_landed_becomes_the_persons(project):
    begin(project, "- [ ] Store\n  Done when:\n  - [!] Fast\n  - [ ] Safe\n- [ ] Docs\n", {})
    for _ in range(2):
        assert "Task 1 asks: Its work has landed" in project.run("--keep-going", code=1).text
    assert workers(project) == ["1/1", "2/1"] and not project.dirty


def test_an_observation_with_criteria_runs_once(project):
    begin(project, "- [ ] [AUTO:run_cli] echo hi\n  Done when:\n  - [ ] It says hi\n", {})
    project.run("--max-tasks=3")
    assert workers(project) == ["1.1/1"] and "[ ]" not in project.read("PLAN.md")


@pytest.mark.slow
def test_the_summary_names_a_part_as_next_and_no_criterion(project):
    part = report(status="partial", remaining=["Index"])
    begin(
        project, "- [ ] Store\n  Acceptance criteria:\n  - [ ] Fast\n", {"1": f"{HONEST}; {part}"}
    )
    assert "Next: 1.2 [PART] Index" in project.run("--max-tasks", "1", code=4).out


@pytest.mark.slow
def test_the_summary_does_not_call_the_draft_of_a_landed_task_uncommitted(project):
    script = f'if grep -q "answers: Yes" "$PROMPT"; then {HONEST}; else touch half; {ASKS}; fi'
    begin(project, "- [ ] Dates\n", {"1": script})
    child = project.at_terminal("--no-tui", "--keep-going")
    child.expect("I did the whole task")
    child.sendline("a\nYes")
    child.expect("All tasks are done")
    summary = child.before.partition("Summary")[2]
    assert "An earlier draft of 1 file" in summary and "not committed" not in summary


@pytest.mark.slow
def test_a_commit_with_carried_work_does_not_say_that_it_asks_for_no_change(project):
    reads = report(status="no_change", reason="It is there.")
    begin(project, "- [ ] Door\n- [ ] Look\n", {"1": DOOR, "2": reads})
    project.run()
    assert "The last task asks for no change" in project.git("log", "-1", "--format=%B")
