"""Tasks that no agent does: `[USER]` and `[AUTO:...]`."""

from __future__ import annotations

from tui_loop.engine.converge import converge
from tui_loop.engine.events import Option
from tui_loop.engine.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.workspace import Workspace
from tui_loop.modes.plan.jobs import subject_for
from tui_loop.plan.keeper import Keeper
from tui_loop.plan.model import Task
from tui_loop.text import one_line

_OPTIONS = (
    Option("done", "Done", "y"),
    Option("observed", "Done, with an observation", "o", "What did you observe?"),
    Option("failed", "It failed", "n", "What went wrong?"),
)


async def observe(space: Workspace, keeper: Keeper, task: Task, name: str) -> Outcome:
    """The job leaves git alone, so that what the person edits meanwhile stays theirs."""
    run = space.run

    async def ask(attempt: Attempt) -> Failure | None:
        answer = await run.questions.ask(
            "user",
            task.title,
            _OPTIONS,
            default=None,
            detail=task.body,
            syntax="markdown",
            why="This task is yours. What you observe goes to the tasks after it.",
            item=name,
            label=task.label,
        )
        attempt.notes.append(answer.text)
        if answer.option == "failed":
            return Failure("The person says that it failed", answer.text, final=True)
        return None

    outcome = await converge(
        Job(space=space, item=name, label=task.label, title=task.title, steps=[ask], kind="user")
    )
    seen = "\n".join(outcome.last.notes).strip() if outcome.last else ""
    if seen:
        space.earlier.append(
            f"{task.label} {one_line(task.title)}. Observed: {one_line(seen, 2000)}"
        )
    if outcome.passed:
        await space.checkpoint()
        keeper.tick([name])
        subject = one_line(subject_for(run.config, task.label, task.title), 200)
        await space.commit_plan(name, f"{subject}\n\n{seen}\n\nTask: {task.label}")
    return outcome
