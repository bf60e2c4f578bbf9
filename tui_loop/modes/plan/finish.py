"""The end of a plan run: the full suite, the audit, the build, and the closing sentence."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from tui_loop import errors
from tui_loop.engine.tasks.runner import TaskRunner
from tui_loop.engine.tasks.suite import build, full_suite
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.files import signature
from tui_loop.modes.plan.hooks import BackgroundReview, FinalAudit
from tui_loop.plan import select
from tui_loop.plan.labels import dropped_note, why_dropped
from tui_loop.plan.model import Plan
from tui_loop.prompts.notes import NOTES
from tui_loop.protocol.controls import Control, StopRun


class Unfinished(Paused):
    """The run did all that it could, and some work is left for the next run."""


async def conclude(
    runner: TaskRunner, *, reviewer: BackgroundReview | None, audit: FinalAudit | None
) -> str:
    space, run = runner.space, runner.run
    await full_suite(space, leave_old=bool(runner.unfinished.left_open))
    await _catch_up(runner, reviewer)
    audited, all_read = "", True
    if audit and is_finished(runner.plan_guard.plan):
        audited, all_read = await audit(space)
        if await _catch_up(runner, reviewer):
            audited += " Tasks that were added during it are not audited."
    plan, stage = runner.plan_guard.plan, runner.stages.current
    upcoming = next(runner.pending(), None)
    scope = select.up_to(plan, stage if upcoming else None)
    await build(space)
    failures, waits = runner.unfinished.for_last_message(plan, scope)
    if failures or waits:
        raise (Stop if failures else Unfinished)("\n".join([*failures, *waits]))
    skipped = [task for task in scope if task.skipped and task.state != "done"]
    dropped = [task for task in skipped if task.is_dropped]
    skipped = [task for task in skipped if not task.is_dropped]
    but = f", but for {len(skipped):,} that your settings skip" if skipped else ""
    if dropped:
        but += f"{' and' if but else ', but for'} {len(dropped):,} {why_dropped(dropped)}"
    if stage and upcoming and upcoming.stage:
        run.notice(f"{stage.title} is finished.", topic="stage")
        return f"{stage.title} is done{but}. Run again for {upcoming.stage.title}."
    claim = "No task is left to run" if dropped else "All tasks are done"
    closing_message = f"{claim}{but}. {audited}".strip()
    if not all_read:
        raise Unfinished(closing_message)
    return closing_message


def is_finished(plan: Plan) -> bool:
    failed = (task for task in plan.tasks if task.state == "failed" and not task.skipped)
    return not any(select.pending(plan)) and not any(failed)


async def _catch_up(runner: TaskRunner, reviewer: BackgroundReview | None) -> bool:
    """Do the tasks that the person or the reviewer added meanwhile.

    Return whether there were any.
    """
    space, worked = runner.space, False
    while True:
        if reviewer:
            await reviewer.wait_for_reviews()
        if not await runner.next_task():
            break
        await runner.work()
        await full_suite(space, leave_old=bool(runner.unfinished.left_open))
        worked = True
    await runner.space.commit_plan()
    return worked


@contextmanager
def reminders(space: Workspace) -> Iterator[None]:
    """When the block ends, in any way, remind the person of dropped boxes and of the notes."""
    notes = space.run.project / NOTES
    before = signature(notes)
    try:
        yield
    finally:
        if space.plan_guard and (note := dropped_note(space.plan_guard.plan)):
            space.run.notice(note, "warning", summary=True)
        if now := signature(notes):
            news = f"Sessions added to {NOTES}" if now != before else f"{NOTES} has earlier notes"
            space.run.notice(f"{news}; it is worth a read.", summary=True)


@contextmanager
def failures_before_pauses(runner: TaskRunner) -> Iterator[None]:
    """Turn a pause, or the person's stop, into exit 1 if a task has failed earlier in the run."""

    def after_failures(message: str) -> str:
        plan = runner.plan_guard.plan
        failures, _ = runner.unfinished.for_last_message(plan, plan.tasks)
        return "\n".join([*failures, message])

    def stop_as_failed(control: Control) -> bool:
        if isinstance(control, StopRun) and runner.unfinished.has_failures:
            message = f"Stopped on request. {runner.run.resume_hint}"
            runner.run.stop(errors.FAILED, after_failures(message))
        return False  # the run's own handler still tells the person that it is stopping

    try:
        with runner.run.controls.handled_by(stop_as_failed):
            yield
    except Paused as paused:
        if not runner.unfinished.has_failures:
            raise
        raise Stop(after_failures(str(paused))) from None
