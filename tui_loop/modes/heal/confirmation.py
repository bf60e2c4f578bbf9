"""Deciding whether a repair has held. Only what failed before the repair can confirm it."""

from __future__ import annotations

from tui_loop.crash import captured
from tui_loop.crash.model import Crash
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.runner import TaskRunner
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.heal.offer import give_up
from tui_loop.modes.heal.relaunch import Relaunch, command_for, relaunch
from tui_loop.modes.heal.tasks import is_repaired, tasks_for
from tui_loop.protocol.events import Event, JobEnded, Option
from tui_loop.text import one_line

_OPTIONS = (
    Option("yes", "Yes", "y"),
    Option("no", "No", "n"),
    Option("later", "I have not tried it yet", "l"),
)


async def launch_before_repair(space: Workspace, crashes: list[Crash]) -> None:
    """Start the app as it is, and note for each crash whether its command brings it out."""
    launches: dict[str, Relaunch] = {}
    for crash in crashes:
        line = command_for(space.run, crash)
        if not line or crash.shown_by == line:
            continue
        if line not in launches:
            launches[line] = await relaunch(space, crash, line, crashes, is_repaired=False)
        crash.shown_by = line if launches[line].shows(crash) else ""
        captured.mark(space.run.checkout.project, crash.id, shown_by=crash.shown_by)
        if not crash.shown_by:
            space.run.notice(
                f"`{one_line(line, 200)}` does not bring out crash {crash.id}, so only a "
                "regression test, or you, can confirm its repair.",
                "warning",
            )


def note_regression_tests(run: Run, crashes: list[Crash]) -> None:
    """From now on, note each repair whose commit has a test that fails without it."""

    def note_event(event: Event) -> None:
        if isinstance(event, JobEnded) and event.evidence == "proven":
            for crash in (c for c in crashes if event.title.startswith(f"Fix crash {c.id}")):
                crash.has_failing_test = True
                captured.mark(run.checkout.project, crash.id, has_failing_test=True)

    run.subscribe(note_event)


async def confirm(runner: TaskRunner, crashes: list[Crash]) -> list[Crash]:
    """Clear or count each repair, and return the crashes of which nobody can tell yet."""
    space, run = runner.space, runner.run
    repaired = [crash for crash in crashes if is_repaired(runner.plan_guard.current(), crash)]
    launches: dict[str, Relaunch] = {}
    for crash in repaired:
        # The report is only data: its line counts if it is the one that we would run anyway.
        line = command_for(run, crash)
        if line and line == crash.shown_by and line not in launches:
            launches[line] = await relaunch(space, crash, line, crashes, is_repaired=True)
    unconfirmed = []
    for crash in repaired:
        launch = launches.get(crash.shown_by)
        # One crash's command may bring out another, whose own command then passes.
        if again := next((line for line, each in launches.items() if each.shows(crash)), None):
            _count_failure(run, crash, f"it happened again with `{one_line(again, 200)}`")
        elif launch and not launch.could_not_tell:
            if trouble := launch.other_trouble(crashes):
                _count_failure(run, crash, trouble)
            else:
                how = f"`{one_line(crash.shown_by, 200)}`, which {launch.watched.why}"
                _clear(runner, crash, f"did not recur with {how}")
        # An app that ran before the repair and does not start now is not excused by a test.
        elif crash.has_failing_test and (launch is None or launch.wanted_input):
            _clear(runner, crash, "has a test that fails without the repair, and passes with it")
        elif (answer := await _ask_the_person(space, crash)) == "yes":
            _clear(runner, crash, "is gone, the person says")
        elif answer == "no":
            _count_failure(run, crash, "the person says so")
        else:
            unconfirmed.append(crash)
    await runner.space.commit_plan()
    return unconfirmed


def _clear(runner: TaskRunner, crash: Crash, how: str) -> None:
    captured.forget(runner.run.checkout.project, [crash.id])
    # An earlier repair that failed is no longer work that is left to do.
    earlier = [t for t in tasks_for(runner.plan_guard.current(), crash) if t.state == "failed"]
    runner.plan_guard.file.set_state(earlier, "done")
    runner.run.notice(f"Crash {crash.id} {how}.", summary=True)


def _count_failure(run: Run, crash: Crash, problem: str) -> None:
    crash.fix_attempts += 1
    captured.mark(run.checkout.project, crash.id, repairing=False, fix_attempts=crash.fix_attempts)
    run.notice(f"Crash {crash.id} is not fixed: {problem}.", "warning", summary=True)
    if crash.unresolvable:
        give_up(run, crash)


async def _ask_the_person(space: Workspace, crash: Crash) -> str:
    run = space.run
    line = command_for(run, crash)
    if line is None and crash.stdin and not crash.input_file:
        why = 'Its piped input was not kept (to give some, set run = "... < FILE" in tui-loop.toml)'
    elif line is None:
        why = 'No command replays it (to give one, set run = "..." in tui-loop.toml)'
    elif line == crash.shown_by:
        why = f"`{line}` did not start, or waits for input"
    else:
        why = f"`{line}` was not seen to crash before the repair"
    if not crash.has_failing_test:
        why += ", and no test was seen to fail without the repair"
    why += ". So tui-loop cannot tell."
    if elsewhere := await space.target.where_to_look():
        why += f" {elsewhere}."
    answer = await run.questions.ask(
        "confirm",
        f"The repair is committed. Start the app yourself: is crash {crash.id} gone?",
        _OPTIONS,
        default="later",
        wait=run.config.timeouts.approval,
        detail=crash.summary,
        why=why,
    )
    return answer.option
