"""A run that repairs crashes: diagnose, add tasks, work only those, relaunch, and end."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tui_loop.crash import captured
from tui_loop.crash.model import Crash
from tui_loop.engine.job.read_only import read_only_workspace
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.tasks.runner import TaskRunner
from tui_loop.engine.tasks.suite import build, full_suite
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.files import read_text, write_atomic
from tui_loop.modes.heal.confirmation import confirm, launch_before_repair, note_regression_tests
from tui_loop.modes.heal.diagnosis import diagnose
from tui_loop.modes.heal.offer import counted, offer
from tui_loop.modes.heal.tasks import is_repaired, tasks_for, title_for
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan
from tui_loop.text import listing

_UNDIAGNOSED = "No session gave a diagnosis, so nothing was changed. The next run asks again."

PlanEditor = Callable[[Callable[[PlanFile], object]], object]


async def repair(runner: TaskRunner, crashes: list[Crash]) -> str | None:
    """Repair the crashes.

    Return the run's closing sentence, or None if the plan should run.
    """
    space, run, plan_guard = runner.space, runner.run, runner.plan_guard
    await check_agents(run)
    await _add_tasks(space, crashes, plan_guard.plan, plan_guard.edit)
    if not (agreed := [crash for crash in crashes if crash.repairing]):
        raise Stop(_UNDIAGNOSED)
    plan = await runner.reread()
    to_repair = [crash for crash in agreed if not is_repaired(plan, crash)]
    if to_repair or any(crash.shown_by or crash.has_failing_test for crash in agreed):
        await space.commit_plan("", "tui-loop: plan the repair of captured crashes")
        await launch_before_repair(space, to_repair)
        note_regression_tests(run, agreed)
        await runner.work(only_bugs=True)  # if a task fails, the next run counts it from the plan
        await full_suite(space)
        await build(space)
    unconfirmed = await confirm(runner, agreed)
    if unconfirmed == crashes and not to_repair and next(runner.pending(), None):
        run.notice(_not_confirmed(unconfirmed), "warning", summary=True)
        return None  # a question that was left open in an earlier run does not hold up the plan
    return _closing_message(runner, crashes, unconfirmed)


async def without_a_plan(run: Run, file: PlanFile, run_plan: Mode) -> str:
    """Offer the crashes of a project that has no tasks. Their tasks then make its plan."""
    if not (crashes := await offer(run, None)):
        raise Paused(f"Nothing was run: {file.path.name} is missing or has no tasks.")
    space = await read_only_workspace(run)

    def edit(change: Callable[[PlanFile], object]) -> None:
        if not read_text(file.path).strip():
            write_atomic(file.path, f"# {run.checkout.project.name}\n".encode(errors="replace"))
        change(file)

    await _add_tasks(space, crashes, None, edit)
    space.shared.pool.close()  # the plan's run takes the same folder
    if not any(crash.repairing for crash in crashes):
        raise Stop(_UNDIAGNOSED)
    return await run_plan(run)


async def _add_tasks(
    space: Workspace, crashes: list[Crash], plan: Plan | None, edit: PlanEditor
) -> None:
    for crash in (each for each in crashes if not each.repairing):
        if not any(task.state == "open" for task in tasks_for(plan, crash)):
            if (body := await diagnose(space, crash)) is None:
                continue
            edit(partial(PlanFile.add_bugs, bugs=[(title_for(crash), body)]))
        crash.repairing, crash.shown_by, crash.has_failing_test = True, "", False
        afresh = {"repairing": True, "shown_by": "", "has_failing_test": False}
        captured.mark(
            space.run.checkout.project, crash.id, fix_attempts=crash.fix_attempts, **afresh
        )


def _not_confirmed(crashes: list[Crash]) -> str:
    return (
        f"Not confirmed: the repair of {counted(crashes)} is committed, but no relaunch or test "
        f"shows that it works. The report is kept in {listing(sorted({c.file for c in crashes}))}."
        "\nStart the app yourself, then run tui-loop at a terminal to say how it went."
    )


def _closing_message(runner: TaskRunner, offered: list[Crash], unconfirmed: list[Crash]) -> str:
    left, plan = captured.load(runner.run.checkout.project), runner.plan_guard.current()
    ids = {crash.id for crash in offered} - {crash.id for crash in unconfirmed}
    if unfixed := [crash for crash in left if crash.id in ids]:
        hopeless = all(crash.unresolvable for crash in unfixed)
        hint = "Try 'tui-loop investigate'." if hopeless else "Run again for another repair."
        also = f"\n{_not_confirmed(unconfirmed)}" if unconfirmed else ""
        raise Stop(f"Not fixed: {len(unfixed)} of {counted(offered)}. {hint}{also}")
    if unconfirmed:
        raise Paused(_not_confirmed(unconfirmed))
    if failed := [task.label for task in plan.bugs if task.state == "failed" and not task.skipped]:
        raise Stop(
            f"Fixed {counted(offered)}, but tasks under Bugs are marked [!]: {listing(failed)}.\n"
            "Change [!] to [ ] to try again."
        )
    if waiting := [crash for crash in left if not crash.unresolvable]:
        return f"Fixed {counted(offered)}. Run again for the {counted(waiting)} left."
    more = " Run again for the rest of the plan." if next(select.pending(plan), None) else ""
    return f"Fixed {counted(offered)}.{more}"
