"""The full suite, at the end of a stage and of the run, and the build."""

from __future__ import annotations

from tui_loop.checks.detect import detect
from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.tasks.jobs import DESCRIPTION_KEPT
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.protocol.events import Item, ItemsChanged, ItemState
from tui_loop.text import head, last_lines, listing

_TITLE = "Repair the full suite"


async def full_suite(space: Workspace) -> None:
    """Run every check whole. A failure gets one repair job, and then ends the run."""
    run = space.run
    failure = await space.checks.set_up("", []) or await space.checks.run_all("")
    if failure is None:
        return

    def prompt(attempt: Attempt) -> str:
        description = space.plan_guard.plan.description if space.plan_guard else ""
        return run.prompts.render(
            "repair",
            description=head(description, DESCRIPTION_KEPT),
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space),
        )

    def show(state: ItemState) -> None:
        run.emit(ItemsChanged((Item("repair", _TITLE, "repair", state),)))

    run.notice(f"The full suite fails: {failure.reason}.", "warning")
    run.require_budget()
    show("open")
    outcome = await converge(
        Job(
            space=space,
            item="repair",
            label="repair",
            title=_TITLE,
            kind="repair",
            steps=[steps.session(prompt, role="repair")],
            subject=subject_for(run.config, "repair", _TITLE),
            feedback=failure,
        )
    )
    show("done" if outcome.passed else "failed")
    if not outcome.passed:
        raise Stop(f"The full suite fails, and the repair did not mend it. {failure.reason}.")


async def _changed_files(space: Workspace) -> dict[str, str]:
    changed = (await space.tree.status()).tracked_changes
    return {path: space.tree.signature(path) for path in changed}


async def build(space: Workspace) -> None:
    run, found = space.run, detect(space.project, space.run.config)
    if found.build:
        before = await _changed_files(space)
        failure = await space.checks.judge("", found.build, scope="build")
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
