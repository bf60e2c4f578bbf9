"""Working through McLoop's BUGS.md of checkboxes, before the plan."""

from __future__ import annotations

from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.markers import ask_about_markers, remembered_markers, use_markers
from tui_loop.engine.tasks.unfinished import UnfinishedTasks
from tui_loop.errors import Paused, Stop
from tui_loop.modes.plan.main import check_plan, runner_for
from tui_loop.modes.plan.startup import name_what_is_skipped, offer_resume, say_safe_to_leave
from tui_loop.plan.file import PlanFile
from tui_loop.plan.queue import bug_list, has_work


def persons_bug_list(run: Run, plan: PlanFile) -> PlanFile | None:
    """Return the checkout's BUGS.md of boxes, also in a run on a branch of its own."""
    theirs = run.own_branch.persons_plan if run.own_branch else plan.path
    return bug_list(run.checkout.project, theirs, plan.settings)


async def bug_queue(run: Run, plan: PlanFile) -> PlanFile | None:
    """Return BUGS.md if it has a task to run. Ask what its unknown markers mean, or else warn."""
    if (bugs := persons_bug_list(run, plan)) is None:
        return None
    if run.questions.attended:
        await ask_about_markers(run, bugs)
    elif bugs.read().unknown_markers:
        use_markers(bugs, await remembered_markers(run.git))
    if has_work(bugs):
        return bugs
    for marker, line in bugs.read().unknown_markers.items():
        hint = "Say what it means under [plan] markers in tui-loop.toml."
        message = f"{bugs.path.name}, line {line}: the boxes marked [{marker}] are not run. {hint}"
        run.notice(message, "warning", summary=True)
    return None


async def run_bug_queue(run: Run, bugs: PlanFile, plan: PlanFile) -> Stop | None:
    """Run the open boxes. With --keep-going, return what is left undone, for the run's end."""
    run.notice(f"{bugs.path.name} has open boxes, so they run before {plan.path.name}.")
    if run.questions.attended:
        await check_plan(run, plan)  # now, while the person is still there
    runner = await runner_for(run, bugs)
    lists = [run.git.inside(plan.path), run.checkout.git.inside(bugs.path)]
    runner.spared = list(filter(None, lists))  # no session may tick them
    with runner.attending():
        await offer_resume(runner.space)
        name_what_is_skipped(run, await runner.reread(), bugs.path.name)
        await ready_to_commit(runner.space)
        say_safe_to_leave(run)
        await runner.work()
        await runner.space.commit_plan()
    runner.space.shared.pool.close()  # the plan's run takes the same folders
    queue = runner.plan_guard.plan
    failures, waits = runner.unfinished.for_last_message(queue, queue.tasks)
    if not runner.unfinished.has_failures and not waits:
        return None
    return (Stop if failures else Paused)("\n".join([f"In {bugs.path.name}:", *failures, *waits]))


def failed_bugs(run: Run, plan: PlanFile) -> Stop | None:
    """Return the error that ends a run while BUGS.md has a box marked [!], from any run."""
    if (bugs := persons_bug_list(run, plan)) is None:
        return None
    queue = bugs.read()
    failures, _ = UnfinishedTasks().for_last_message(queue, queue.tasks)
    return Stop("\n".join([f"In {bugs.path.name}:", *failures])) if failures else None
