"""The job that fixes failing checks: before the first task, or after the last."""

from __future__ import annotations

from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.job.read_only import show
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.protocol.events import Item
from tui_loop.text import head


async def repair(space: Workspace, failure: Failure, name: str, title: str) -> bool:
    """Run the job, and return whether it passed. `name` is its label, and its prompt's name."""
    run = space.run

    def prompt(attempt: Attempt) -> str:
        description = space.plan_guard.plan.description if space.plan_guard else ""
        return run.prompts.render(
            name,
            description=head(description, steps.DESCRIPTION_KEPT),
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space),
        )

    run.require_budget()
    item = Item(name, title, name)
    show(run, item)
    outcome = await converge(
        Job(
            space=space,
            item=name,
            label=name,
            title=title,
            kind="repair",
            steps=[steps.session(prompt, role="repair")],
            subject=subject_for(run.config, name, title),
            feedback=failure,
            waived=["proof"],  # what fails may be a linter, which no test can prove
        )
    )
    show(run, item, "done" if outcome.passed else "failed")
    return outcome.passed
