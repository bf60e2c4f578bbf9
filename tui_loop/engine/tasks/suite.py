"""The full suite, at the end of a stage and of the run, and the build."""

from __future__ import annotations

from tui_loop.checks.detect import detect
from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.job.repair import repair
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.text import last_lines


async def full_suite(space: Workspace, *, leave_old: bool = False) -> None:
    """Run every check whole, unless they have passed on these files, as after any task.

    A failure gets one repair job, and then ends the run.
    `leave_old` skips the starting checks' failures, for a run that will end by naming them.
    """
    await space.target.land_waiting(space.clean)
    tip, checks, failure = await space.target.tip(), space.clean.checks, None
    if not await checks.memory.passed_on(tip, checks.commands, space.target.plan_path):
        failure = await check_commit(space.clean, tip)
    if failure is None:
        return await space.target.announce(space.clean, None)
    if failure.only_old and leave_old:
        return None
    space.run.notice(f"The full suite fails: {failure.reason}.", "warning")
    if not await repair(space, failure, "repair", "Repair the full suite"):
        hint = ""
        if failure.only_old and not checks.memory.known.accepted:
            hint = " --accept-failures excuses failures that are that old."
        raise Stop(f"The full suite fails, and the repair did not fix it. {failure.reason}.{hint}")
    return None


async def build(space: Workspace) -> None:
    """Build in the checkout, where the person will run the result. A branch builds in its copy."""
    run, clean = space.run, space.clean
    await space.target.land_waiting(clean)
    found = detect(clean.project, run.config)
    if not run.own_branch:
        await space.shared.final_commands.run(found.build)
    elif found.build:
        tip = await space.target.tip()
        failure = await clean.hold(tip, tip)
        if failure := failure or await clean.checks.run_line("", found.build, scope="build"):
            raise Stop(f"{failure.reason}.\n{last_lines(failure.detail, 20)}".strip())
    if found.run:
        run.notice(f"To run it: {found.run}", summary=True)
