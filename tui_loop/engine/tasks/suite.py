"""The full suite, at the end of a stage and of the run, and the build."""

from __future__ import annotations

from tui_loop.checks.detect import detect
from tui_loop.engine.job.repairing import repair
from tui_loop.engine.workspace.rounds import check_all
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.text import last_lines, listing


async def full_suite(space: Workspace, *, leave_old: bool = False) -> None:
    """Run every check whole. A failure gets one repair job, and then ends the run.

    `leave_old` passes over the starting checks' failures, for a run that will end by naming them.
    """
    failure = await space.checks.set_up("", []) or await check_all(space)
    if failure is None:
        return await space.announce_checked()
    if failure.only_old and leave_old:
        return None
    space.run.notice(f"The full suite fails: {failure.reason}.", "warning")
    if not await repair(space, failure, "repair", "Repair the full suite"):
        cure = ""
        if failure.only_old and not space.checks.memory.known.accepted:
            cure = " --accept-failures excuses failures that are that old."
        raise Stop(f"The full suite fails, and the repair did not mend it. {failure.reason}.{cure}")
    return None


async def build(space: Workspace) -> None:
    run, found = space.run, detect(space.project, space.run.config)
    if found.build:
        before = await _changed_files(space)
        failure = await space.checks.run_line("", found.build, scope="build")
        after = await _changed_files(space)
        if written := [path for path, sign in after.items() if before.get(path) != sign]:
            space.warn(
                f"The build changed tracked files: {listing(written)}. They are not committed; the "
                "next run would checkpoint them as your changes.",
                True,
            )
        if failure:
            raise Stop(f"{failure.reason}.\n{last_lines(failure.detail, 20)}".strip())
    if found.run:
        run.notice(f"To run it: {found.run}", summary=True)


async def _changed_files(space: Workspace) -> dict[str, str]:
    changed = (await space.tree.status()).tracked_changes
    return {path: space.tree.signature(path) for path in changed}
