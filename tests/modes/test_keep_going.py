"""`--keep-going`: what fails or waits does not hold up the rest."""

import asyncio

import pytest

from tests.support.live import open_run, plan_mode, until
from tests.support.project import HONEST, exit_code
from tui_loop.protocol.controls import StopRun

AGENT = f"""
case $TUI_LOOP_TASK in
*broken*) echo BAD > bad.txt ;;
*impossible*) echo '{{"status": "blocked", "reason": "There is no key."}}' > "$TUI_LOOP_REPORT" ;;
*) {HONEST} ;;
esac
"""
with_and_without_lanes = pytest.mark.parametrize("jobs", [1, 2])


def start(project, plan, **settings):
    project.plan(plan)
    settings = {"checks": ["! ls bad.txt"], "max_retries": 1, "keep_going": True} | settings
    project.agent(AGENT, **settings)
    project.commit()


def boxes(project):
    return "".join(line[3] for line in project.read("PLAN.md").splitlines() if line[:3] == "- [")


@pytest.mark.slow
@with_and_without_lanes
def test_only_what_declares_a_need_is_held_up(project, jobs):
    plan = """
        - [ ] [P] impossible
        - [ ] [P] two (depends on 1)
        - [ ] [P] three
        - [ ] [USER] look
        - [ ] [P] five (depends on 4)
        - [ ] [P] broken
        - [ ] [P] seven
        - [ ] eight
    """
    start(project, plan, jobs=jobs)
    result = project.run(code=1)
    assert boxes(project) == "! x  !xx" and not project.dirty
    assert not any("checkpoint" in subject for subject in project.subjects)
    assert sorted(project.sessions) == ["1/1", "3/1", "6/1", "7/1", "8/1"]
    missing = project.prompts[-1].partition("missing from the project")[2].partition("# Your")[0]
    for told in (
        "1 [P] impossible: Blocked: There is no key.",
        "4 [USER] look: It waits",
        "ls bad",
    ):
        assert told in missing
    summary = result.out.partition("Summary")[2]
    for told in ("There is no key", "2 tasks marked [!]", "a person: 4 ", "not done: 2 ", ", 5 "):
        assert told in summary


@pytest.mark.slow
@with_and_without_lanes
def test_three_failures_in_a_row_end_the_run(project, jobs):
    names = ["broken", "broken", "fine", *["broken", "impossible"] * 3, "fine"]
    tagged = (f"- [ ] {'[P] ' * (n > 2)}{name} {n}\n" for n, name in enumerate(names))
    start(project, "".join(tagged), jobs=jobs)
    assert "tasks failed in a row" in project.run(code=1).out
    # A lane that has started still finishes.
    assert boxes(project) in ["!!x!!!    ", "!!x!!!!   "][:jobs]


@pytest.mark.slow
def test_only_waiting_is_exit_4_and_stays_in_its_stage(project):
    start(project, "## Stage 1\n- [ ] [USER] look\n- [ ] two\n## Stage 2\n- [ ] three\n")
    for _ in range(2):
        assert "This needs a person: 1 [USER] look" in project.run(code=4).out
        assert boxes(project) == " x "
    out = project.run("--all-stages", code=4).out
    assert boxes(project) == " xx" and "Stage 1 is left with work not done" in out


def test_a_pause_does_not_hide_a_failure(project):
    start(project, "- [ ] broken\n- [ ] two\n- [ ] three\n", keep_going=False)
    out = project.run("--keep-going", "--max-tasks", "1", code=1).out
    assert boxes(project) == "!x " and "marked [!]" in out and "--max-tasks" in out


def test_an_action_that_needs_a_person_waits_too(project):
    start(project, "- [ ] [GATED] [AUTO:run_cli] `./unknown-tool`\n- [ ] two\n")
    project.run(code=4)
    assert boxes(project) == " x"


@pytest.mark.slow
@with_and_without_lanes
async def test_the_question_stays_open_and_its_answer_frees_what_waited(project, jobs):
    plan = "- [ ] [USER] look\n- [ ] two (depends on 1)\n- [ ] [P] broken\n- [ ] [P] four\n"
    start(project, plan, jobs=jobs)
    async with open_run(project) as run:
        run.questions.attend("test")
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until(lambda: "idle" in [e["state"] for e in project.events("state_changed")])
        assert boxes(project) == "  !x"
        (question,) = run.questions.open
        run.questions.answer(question.id, "observed", "It is teal.", by="test")
        assert (await running).code == 1
    assert boxes(project) == "xx!x" and "It is teal." in project.prompts[-1]
    assert len(project.events("asked")) == 1


async def test_ticking_a_waiting_task_withdraws_its_question(project):
    start(project, "- [ ] [USER] look\n")
    async with open_run(project) as run:
        run.questions.attend("test")
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until(lambda: run.questions.open)
        project.plan("- [x] [USER] look\n")
        assert (await running).code == 0
    assert [event["answer"]["by"] for event in project.events("answered")] == ["withdrawn"]


@pytest.mark.slow
def test_at_a_terminal_a_waiting_task_does_not_hide_a_later_question(project):
    project.plan("- [ ] [USER] look\n- [ ] two\n")
    project.agent(f"grep -q teal $PROMPT && {HONEST} || echo 'Which colour?'", keep_going=True)
    project.commit()
    child = project.at_terminal("--no-tui", "--no-push")
    for shown, typed in (("No answer", "Make it teal"), ("Done, with an observation", "y")):
        child.expect(shown)
        child.sendline(typed)
    assert exit_code(child) == 0 and boxes(project) == "xx"


async def test_stopping_a_run_that_waits_does_not_hide_a_failure(project):
    start(project, "- [ ] broken\n- [ ] [USER] look\n")
    async with open_run(project) as run:
        run.questions.attend("test")
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until(lambda: run.questions.open)
        run.controls.send(StopRun())
        ended = await running
    assert ended.code == 1 and "marked [!]" in ended.message


def test_old_failures_mark_nothing_and_the_last_message_names_the_hint(project):
    project.write("bad.txt", "from before the run")
    start(project, "- [ ] one\n- [ ] two\n- [ ] three\n- [ ] four\n")
    last = project.run(code=1).out.partition("failed in a row")[2]
    assert boxes(project) == "    " and project.sessions == ["1/1", "2/1", "3/1"]
    assert "--accept-failures" in last and "[!]" not in last
