import asyncio
import json
from contextlib import asynccontextmanager
from functools import partial

import pytest

from tests.support import bot_api
from tests.support.in_process import run_here
from tests.support.live import open_run, until
from tests.support.project import wait_for
from tests.support.roles import (
    HANDOFF,
    Roles,
    branch_of,
    commits_of,
    decision,
    finish,
    instruct,
    report,
    writes,
)
from tui_loop.agents.choice import Choice
from tui_loop.modes.supervise import loops
from tui_loop.modes.supervise.main import SuperviseOptions, supervise
from tui_loop.modes.supervise.task import CycleRecord, RoleSession, SupervisedTask
from tui_loop.protocol.controls import AddMessage, SetApproval, Steer, StopRun


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


@pytest.fixture
def command(project):
    return partial(project.run, "supervise")


@asynccontextmanager
async def attended(project, approval="auto"):
    """A supervised run with a person at hand; `run.ended` is set after the block."""
    async with open_run(project, "supervise") as run:
        role_sessions = (RoleSession(role, Choice("claude")) for role in ("planner", "executor"))
        task = SupervisedTask("", "Greet", str(project.root), approval, *role_sessions)
        run.questions.attend("test")
        mode = partial(supervise, task=task, options=SuperviseOptions(lambda _: None))
        running = asyncio.ensure_future(run.execute(mode))
        try:
            yield run
            run.questions.leave("test")
        except BaseException:
            run.stop(1, "The test failed.")
            raise
        finally:
            await running


async def asked(run, kind):
    await until(lambda: run.ended or any(q.kind == kind for q in run.questions.open))
    assert not run.ended, run.ended
    return run.questions.open[0]


async def reply(run, kind, option, text=""):
    question = await asked(run, kind)
    assert run.questions.answer(question.id, option, text, by="test")
    return question


@pytest.mark.slow
def test_only_checked_cycles_are_committed_and_the_checkout_is_left_alone(project):
    project.write("mine.md", "before\n")
    roles = Roles(
        project,
        [instruct("Say hello"), instruct("Wave off"), finish(), instruct("Fix it"), finish()],
        [writes("hello.txt"), writes("bye.txt", "BROKEN\n"), writes("bye.txt")],
        worktree={"copy": ["copied.md"]},
    )
    project.write("mine.md", "my edit\n")
    project.write("copied.md", "")

    result = project.run("supervise", stdin="Greet everyone\n\nThe whole contract.")

    assert commits_of(project) == ["Cycle 1: Say hello", "Cycle 3: Fix it"]
    assert project.git("show", f"{branch_of(project)}:bye.txt") == "fine"
    assert project.subjects == ["start"] and project.dirty == [" M mine.md", "?? copied.md"]
    told = roles.prompts("planner")
    assert "3 passed" in told[2] and "NOT committed" in told[2] and "bye.txt:1:BROKEN" in told[2]
    assert "`bye.txt` +1 -0" in told[2] and "`bye.txt` +1 -1" in told[4]
    assert "`done` is refused" in told[3]
    for role, model in (("planner", "opus"), ("executor", "sonnet")):
        first, *later = roles.calls(role)
        assert (first["model"], first["effort"]) == (model, "medium")
        assert "The whole contract." in first["system"]
        assert {call["resume"] for call in later} == {first["session"]}
        assert {(c["json-schema"], c["system"]) for c in later} == {
            (first["json-schema"], first["system"])
        }
    assert "--tools=Read,Glob,Grep" in roles.calls("planner")[0]["argv"]
    assert {event["usage"]["cost"] for event in project.events("session_ended")} == {0.25}
    assert "Planner (claude opus): 5 turns, 5,250 tokens, $1.25" in result.out
    assert "version 2.1.358; account: first@localhost" in result.out
    assert "All is greeted." in result.out and "without mine.md.\n" in result.out


@pytest.mark.slow
def test_a_kill_repeats_no_finished_turn_and_commits_nothing_unchecked(project, command):
    stall = f"test ! -e {project.outside}/stall || {{ touch {project.outside}/in; sleep 600; }}"
    project.write("a.txt", "old\n")
    roles = Roles(
        project,
        [instruct("Say hello"), finish()],
        [writes("a.txt", "half\n", hang=True), writes("b.txt")],
        checks=[stall],
    )
    first = project.start("supervise", "Greet")
    wait_for(lambda: roles.calls("executor"))
    assert "is running" in command("--resume", code=3).err
    first.kill()
    first.wait()
    (project.outside / "stall").touch()
    second = project.start("supervise", "--resume")
    wait_for((project.outside / "in").exists)
    second.kill()
    second.wait()
    assert commits_of(project) == [""]
    (project.outside / "stall").unlink()

    command("--resume")

    assert [call["role"] for call in roles.calls()] == ["planner", *["executor"] * 2, "planner"]
    assert "cut short" in roles.prompts("executor")[1]
    assert commits_of(project) == ["Cycle 1: Say hello"]
    assert project.files_in(branch_of(project)) == ["a.txt", "b.txt"]
    assert [event["usage"]["cost"] for event in project.events("session_ended")] == [0.25]


@pytest.mark.slow
def test_a_kill_just_after_the_commit_does_not_commit_twice(project, command):
    roles = Roles(project, [instruct("Say hello"), finish()], [writes("a.txt")])
    mark = project.outside / "in"
    project.hook("post-commit", f"test -e {mark} || {{ touch {mark}; sleep 600; }}")
    first = project.start("supervise", "Greet")
    wait_for((project.outside / "in").exists)
    first.kill()
    first.wait()
    command("--resume")
    assert commits_of(project) == ["Cycle 1: Say hello"] and not project.kept
    assert "Committed as" in roles.prompts("planner")[1]


@pytest.mark.slow
def test_unfinished_work_cannot_take_a_detected_check_away(project, command):
    project.write("Makefile", "test:\n\t@test ! -e a.txt\n")
    project.tool("make", "test ! -e a.txt")
    turn = {"write": {"Makefile": "", "a.txt": ""}, "answer": report()}
    plans = [instruct("Greet"), instruct("Wave")]
    Roles(project, plans, [turn, writes("b.txt")], checks=None, guard_tests="off")
    command("Greet", "--max-tasks", "1", code=4)
    assert "The check `make test`" in command("--resume", "--max-tasks", "1", code=4).out
    assert commits_of(project) == [""]


@pytest.mark.slow
def test_a_script_can_approve_answer_follow_up_and_merge(project, command):
    question = {"answer": decision("needs_user", question="Which language?")}
    roles = Roles(
        project,
        [instruct("Say hello"), question, finish(), instruct("Sign it"), finish()],
        [writes("a.txt"), writes("b.txt")],
        approval="review",
    )
    project.write(project.outside / "task.md", "# Greet\n")
    paused = command(str(project.outside / "task.md"), code=4)
    assert "Say hello" in paused.out and not roles.calls("executor")
    assert "Which language?" in command("--resume", "--approve", code=4).out
    command("--resume", "--message", "Welsh", "--finish", "merge")
    assert roles.prompts("planner")[2].count("Welsh") == 1 and project.has("a.txt")
    assert roles.calls()[0]["cwd"] not in project.git("worktree", "list")

    task = branch_of(project)[-4:]
    command("--resume", task, "--message", "Sign too", "--approval", "auto")

    assert "reopened" in roles.prompts("planner")[3]
    assert commits_of(project) == ["Cycle 2: Sign it"]


def test_an_approval_does_not_pass_to_the_instruction_that_a_message_brings(project, command):
    roles = Roles(project, [instruct("Say hello"), instruct("Shout")], approval="review")
    command("Greet", code=4)
    assert "Shout" in command("--resume", "--approve", "--message", "Louder", code=4).out
    assert not roles.calls("executor")


@pytest.mark.slow
def test_loops_and_the_cap_pause_and_say_why(project, command):
    fixes = [instruct(f"Fix the greeting parser {word}") for word in ("again", "properly")]
    same = [instruct("Fix the greeting parser"), instruct("Fix  the greeting\nparser")]
    roles = Roles(
        project,
        [*same, *fixes, instruct("Document it")],
        [writes("a.txt", f"{n}\n") for n in range(3)],
    )
    first = command("Greet", "--max-cycles", "3", code=4)
    assert "the same instruction again" in first.out and len(roles.calls("executor")) == 1
    second = command("--resume", code=4)
    assert "cycles 1 to 3 changed the same files (a.txt)" in second.out
    assert "cap of 3 cycles" in command("--resume", code=4).out
    assert len(roles.calls("executor")) == 3


@pytest.mark.parametrize(
    ("last_text", "last_files", "is_loop"),
    [
        ("Fix the date parser now", {"a": ""}, True),
        ("Document every option", {"a": ""}, False),
        ("Fix the date parser now", {"a": "", "b": ""}, False),
        ("Fix the date parser now", {}, False),
    ],
)
def test_churn_needs_the_same_files_and_near_equal_words(last_text, last_files, is_loop):
    cycles = [CycleRecord("", n, text="Fix the date parser", files={"a": ""}) for n in (1, 2)]
    cycles.append(CycleRecord("", 3, text=last_text, files=last_files))
    assert bool(loops.churn(cycles)) == is_loop


@pytest.mark.slow
def test_a_time_out_a_budget_and_a_new_account_each_pause(project, command):
    roles = Roles(
        project,
        [instruct("Say hello"), instruct("Try less"), finish()],
        [{"hang": True}, writes("a.txt")],
        timeouts={"idle": 3},
    )
    assert "idle time-out" in command("Greet", code=4).out
    spent = command("--resume", "--max-cost", "0.2", code=4)
    assert "--max-cost" in spent.out and "supervise --resume 20" in spent.out
    roles.sign_in("second@localhost")
    assert "second@localhost" in command("--resume", code=4).out
    assert len(roles.calls()) == 3
    command("--resume", "--accept-account")


@pytest.mark.slow
async def test_a_limit_keeps_the_session_and_the_account_is_compared_after_it(project):
    roles = Roles(project, [instruct("Say hello"), finish()], [{"limit": 600}, writes("a.txt")])
    async with attended(project) as run:
        await until(lambda: any(e["state"] == "limited" for e in project.events("state_changed")))
        roles.sign_in("second@localhost")
        run.limits.clear()
    assert run.ended.code == 4 and "account" in run.ended.message
    roles.sign_in("first@localhost")
    project.run_apart("supervise", "--resume")
    cut_short, resumed = roles.calls("executor")
    assert resumed["resume"] == cut_short["session"]


@pytest.mark.slow
async def test_a_full_session_hands_off_and_a_lost_one_starts_from_the_record(project):
    roles = Roles(
        project,
        [instruct("Draw a heron"), {"lost": True}, instruct("Colour it in"), finish()],
        [writes("a.txt", context=150_000), {"answer": report(handoff=HANDOFF)}, writes("b.txt")],
    )
    async with attended(project) as run:
        pass
    assert run.ended.code == 0
    old, handing_off, fresh = roles.calls("executor")
    assert handing_off["resume"] == old["session"]
    assert handing_off["json-schema"] == old["json-schema"]
    assert fresh["resume"] is None and "the heron is drawn" in fresh["prompt"]
    restarted = roles.calls("planner")[2]
    assert restarted["resume"] is None and "Cycle 1: Draw a heron" in restarted["prompt"]


async def test_invalid_answers_are_asked_for_a_bounded_number_of_times(project):
    bad = [decision("continue"), decision("done", final_report="x", extra=1), None]
    roles = Roles(project, [{"answer": answer} for answer in bad])
    async with attended(project) as run:
        pass
    assert run.ended.code == 4 and "no usable answer" in run.ended.message
    assert "next_instruction" in roles.prompts("planner")[1] and len(roles.calls()) == 3
    required = json.loads(roles.calls()[0]["json-schema"])["required"]
    assert required == ["status", "reasoning_summary"]


@pytest.mark.slow
async def test_done_is_refused_over_uncommitted_work_until_the_task_pauses(project):
    Roles(
        project,
        [instruct("Say hello"), *[finish()] * 3],
        [writes("a.txt") | {"answer": report("failed")}],
    )
    async with attended(project) as run:
        pass
    assert run.ended.code == 4 and "still uncommitted: a.txt" in run.ended.message
    assert commits_of(project) == [""]


@pytest.mark.slow
async def test_the_person_rejects_edits_writes_and_changes_the_mode(project):
    texts = ["Shout", "Say hello", "Sing", "Hum"]
    roles = Roles(
        project, [*map(instruct, texts), finish(), finish("No more.")], [writes("a"), writes("b")]
    )
    async with attended(project, "review") as run:
        await reply(run, "instruction", "reject", "too loud")
        await reply(run, "instruction", "edit", "Say hello softly")
        await asked(run, "instruction")
        run.controls.send(AddMessage("no singing"))
        await until(lambda: [q for q in run.questions.open if q.detail == "Hum"])
        run.controls.send(SetApproval("auto"))
        offer = await reply(run, "merge", "follow-up", "Anything left?")
        await reply(run, "merge", "merge")
    assert run.ended.code == 0 and "+fine" in offer.detail
    assert project.subjects == ["start", "Cycle 1: Say hello softly", "Cycle 2: Hum"]
    told = roles.prompts("planner")
    assert "too loud" in told[1] and "softly" in told[2] and "no singing" in told[3]
    assert "Anything left?" in told[5]
    assert (
        "softly" in roles.prompts("executor")[0] and "singing" not in roles.prompts("executor")[1]
    )


@pytest.fixture
def bot(project):
    yield from bot_api.serving(project)


@pytest.mark.slow
def test_a_task_is_supervised_from_telegram(project, bot):
    Roles(project, [instruct("Say hello"), instruct("Wave"), finish()], [writes("a"), writes("b")])
    running = project.start("supervise", "Greet", "--approval", "review")
    bot.tap(bot.question("Say hello"), "Edit")
    editing = bot.said("The instruction")
    bot.write("Say hi", reply_to=editing)
    bot.question("Wave")
    bot.write("/mode auto")
    bot.tap(bot.question("What should become"), "Merge into main")
    assert project.finish(running).code == 0
    assert project.subjects[1:] == ["Cycle 1: Say hi", "Cycle 2: Wave"]


async def test_plan_first_refuses_work_until_a_plan_is_approved(project):
    plan = {"answer": decision("plan_ready", question="1. Greet")}
    roles = Roles(project, [instruct("Rush"), plan, instruct("Greet"), finish()], [writes("a")])
    async with attended(project, "plan-first") as run:
        assert (await reply(run, "plan", "approve")).detail == "1. Greet"
        await reply(run, "merge", "keep")
    assert "no plan is approved" in roles.prompts("planner")[1]
    assert commits_of(project) == ["Cycle 1: Greet"]


async def test_a_skipped_cycle_is_kept_on_a_ref(project):
    roles = Roles(project, [instruct("Greet"), finish()], [writes("a.txt", hang=True)])
    async with attended(project) as run:
        await until(lambda: roles.calls("executor"))
        assert run.controls.send(Steer("skip"))
    assert run.ended.code == 0 and "stopped cycle 1" in roles.prompts("planner")[1]
    assert project.files_in(project.kept[0]) == ["a.txt"] and commits_of(project) == [""]


async def test_the_planners_word_does_not_permit_weakening_a_test(project):
    project.write("test_a.py", "def test_a():\n    assert greet() == 1\n")
    Roles(
        project,
        [instruct("Delete the tests in test_a.py")],
        [writes("test_a.py", "")],
        judge="never",
    )
    async with attended(project) as run:
        await asked(run, "approval")
        run.controls.send(StopRun())
    assert commits_of(project) == [""] and "supervise --resume" in run.ended.message


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([" "], "There is no task"),
        (["tsak.md"], "There is no file tsak.md"),
        (["Greet", "--executor-cli", "codx"], "Did you mean 'codex'"),
        (["--resume"], "No supervised task"),
        (["Greet", "--in-place"], "--in-place does not apply to supervise"),
        (["Greet", "--jobs", "2"], "--jobs does not apply to supervise"),
        (["Greet", "--finish", "pr", "--no-push"], "--no-push forbids"),
    ],
)
def test_bad_input_starts_nothing(project, command, arguments, said):
    project.commit()
    assert said in command(*arguments, code=2).err
    assert not project.has(".git/tui-loop")


def test_a_dry_run_shows_the_roles(project, command):
    project.configure(supervise={"executor": {"cli": "codex", "effort": "high"}})
    project.commit()
    shown = command("Greet", "--dry-run", "--json").json()
    assert shown["planner"] == "claude opus, medium effort"
    assert shown["executor"] == "codex, high effort" and not project.has(".git/tui-loop")
