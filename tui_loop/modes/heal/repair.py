"""A run that repairs crashes: diagnose, add tasks, work only those, relaunch, and end."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tui_loop.crash import captured
from tui_loop.crash.model import Crash
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.tasks.runner import Runner
from tui_loop.engine.tasks.suite import build, full_suite
from tui_loop.engine.workspace.preparation import check_agents, own_checkout
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.files import read_text, write_atomic
from tui_loop.modes.heal.diagnosis import diagnose
from tui_loop.modes.heal.offer import counted, give_up, offer
from tui_loop.modes.heal.relaunch import Relaunch, command_for, relaunch
from tui_loop.modes.heal.tasks import tasks_for, title_for
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan
from tui_loop.text import listing, one_line

_UNDIAGNOSED = "No session gave a diagnosis, so nothing was changed. The next run asks again."

Edit = Callable[[Callable[[PlanFile], object]], object]


async def repair(runner: Runner) -> str | None:
    """The run's last word; None if nothing is to be repaired, and the plan should run."""
    space, run, plan_guard = runner.space, runner.run, runner.plan_guard
    crashes = await offer(run, plan_guard.current())
    if not crashes:
        return None
    await check_agents(run)
    await _add_tasks(space, crashes, plan_guard.plan, plan_guard.edit)
    if not (agreed := [crash for crash in crashes if crash.repairing]):
        raise Stop(_UNDIAGNOSED)
    await runner.reread()
    await space.checkpoint("tui-loop: plan the repair of captured crashes")
    await runner.work(only_bugs=True)  # if a task fails, the next run counts it from the plan
    await full_suite(space)
    await build(space)
    await _confirm(runner, agreed)
    return _last_word(runner, crashes)


async def without_a_plan(run: Run, file: PlanFile, run_plan: Mode) -> str:
    """Offer the crashes of a project that has no tasks. Their tasks then make its plan."""
    if not (crashes := await offer(run, None)):
        raise Paused(f"Nothing was run: {file.path.name} is missing or has no tasks.")
    await check_agents(run)

    def edit(change: Callable[[PlanFile], object]) -> None:
        if not read_text(file.path).strip():
            write_atomic(file.path, f"# {run.project.name}\n".encode(errors="replace"))
        change(file)

    await _add_tasks(await own_checkout(run), crashes, None, edit)
    if not any(crash.repairing for crash in crashes):
        raise Stop(_UNDIAGNOSED)
    return await run_plan(run)


async def _add_tasks(space: Workspace, crashes: list[Crash], plan: Plan | None, edit: Edit) -> None:
    for crash in (each for each in crashes if not each.repairing):
        if not any(task.state == "open" for task in tasks_for(plan, crash)):
            if (body := await diagnose(space, crash)) is None:
                continue
            edit(partial(PlanFile.add_bugs, bugs=[(title_for(crash), body)]))
        crash.repairing = True
        captured.mark(space.project, crash.id, repairing=True, fix_attempts=crash.fix_attempts)


async def _confirm(runner: Runner, crashes: list[Crash]) -> None:
    space, run, plan_guard = runner.space, runner.run, runner.plan_guard
    launches: dict[str, Relaunch] = {}
    repaired: list[tuple[Crash, str | None]] = []
    for crash in crashes:
        tasks = tasks_for(plan_guard.current(), crash)
        if tasks and tasks[-1].state == "done":  # or else the person skipped it
            repaired.append((crash, line := command_for(run, crash)))
            if line and line not in launches:
                launches[line] = await relaunch(space, crash, line)
    # One crash's command may bring out another, whose own command then passes.
    again = {each.id: line for line, launch in launches.items() for each in launch.seen}
    for crash, line in repaired:
        problem: str | None
        if crash.id in again:
            problem = f"it happened again with `{one_line(again[crash.id], 200)}`"
        elif line and not launches[line].could_not_tell:
            problem = launches[line].other_trouble(crashes)
            how = f"did not recur with `{one_line(line, 200)}`, which {launches[line].watched.why}"
        else:
            problem, how = await _ask_the_person(run, crash, line), "is gone, the person says"
        if problem is None:
            captured.forget(space.project, [crash.id])
            # An earlier repair that failed is no longer work that is left to do.
            earlier = [t for t in tasks_for(plan_guard.current(), crash) if t.state == "failed"]
            plan_guard.file.set_state(earlier, "done")
            run.notice(f"Crash {crash.id} {how}.", summary=True)
            continue
        crash.fix_attempts += 1
        captured.mark(space.project, crash.id, repairing=False, fix_attempts=crash.fix_attempts)
        run.notice(f"Crash {crash.id} is not fixed: {problem}.", "warning", summary=True)
        if crash.unresolvable:
            give_up(run, crash)
    if (await space.tree.status()).tracked_changes == [space.tree.plan]:
        await space.commit_plan("", "tui-loop: update the plan")


async def _ask_the_person(run: Run, crash: Crash, line: str | None) -> str | None:
    why = f"`{line}` did not start, or waits for input" if line else "No command replays it"
    why += ', so tui-loop cannot tell. To give it one, set run = "..." in tui-loop.toml.'
    answer = await run.questions.ask(
        "confirm",
        f"The repair is committed. Start the app yourself: is crash {crash.id} gone?",
        default=None,
        detail=crash.summary,
        why=why,
    )
    return None if answer.option == "yes" else "the person says so"


def _last_word(runner: Runner, offered: list[Crash]) -> str:
    left, plan = captured.load(runner.space.project), runner.plan_guard.current()
    ids = {crash.id for crash in offered}
    if unfixed := [crash for crash in left if crash.id in ids]:
        hopeless = all(crash.unresolvable for crash in unfixed)
        cure = "Try 'tui-loop investigate'." if hopeless else "Run again for another repair."
        raise Stop(f"Not fixed: {len(unfixed)} of {counted(offered)}. {cure}")
    if failed := [task.label for task in plan.bugs if task.state == "failed" and not task.skipped]:
        raise Stop(
            f"Fixed {counted(offered)}, but tasks under Bugs are marked [!]: {listing(failed)}.\n"
            "Change [!] to [ ] to try again."
        )
    if waiting := [crash for crash in left if not crash.unresolvable]:
        return f"Fixed {counted(offered)}. Run again for the {counted(waiting)} left."
    more = " Run again for the rest of the plan." if next(select.pending(plan), None) else ""
    return f"Fixed {counted(offered)}.{more}"
