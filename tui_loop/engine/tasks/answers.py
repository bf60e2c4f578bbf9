"""Putting the question that a session left under a task to the person, and following the answer."""

from __future__ import annotations

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Task
from tui_loop.protocol.events import Answer, Option
from tui_loop.secret_filter import mask
from tui_loop.text import one_line

HOW_TO_ANSWER = (
    "To answer, run the same command at a terminal, or write '[ANSWER] your words' on a line under "
    "the task and its question in the plan. If you have done the whole task, tick it."
)
_OPTIONS = (
    Option("answer", "Answer, and let the agent go on", "a", "Your answer (it goes in the plan)"),
    Option("done", "I did the whole task: tick it", "y", must_be_chosen=True),
    Option("failed", "It failed", "n"),
)


def question_line(task: Task) -> str:
    return f"Task {task.label} asks: {one_line(task.questions[-1].text, 1000)}"


async def ask(run: Run, task: Task) -> Answer:
    """Ask the task's open question. Raises `Paused` if nobody is there."""
    title, options = task.title, list(_OPTIONS)
    if task.group:  # the question may be about any of its boxes, so it cannot tick this one
        title, options = task.group.title, [each for each in options if each.id != "done"]
    try:
        return await run.questions.ask(
            "agent",
            title,
            options,
            default=None,
            detail=task.questions[-1].text,
            why="Its session says that this needs you",
            item=task.key,
            label=task.label,
        )
    except Paused:
        lines = [f"This needs a person: {one_line(task.title, 300)}", question_line(task)]
        raise Paused("\n".join([*lines, HOW_TO_ANSWER])) from None


async def follow(space: Workspace, guard: PlanGuard, name: str, answer: Answer) -> Outcome | None:
    """Do as the person says. Return how the task ended, or None if it goes on."""
    found = guard.find([name])
    if not found or not found[0].open_question or found[0].state != "open":
        return None  # they have edited the plan meanwhile
    task, run = found[0], space.run
    if answer.option == "answer":
        text = answer.text or "Go on."
        if mask(text) != text:  # the plan is committed, so only the next session gets a secret
            run.messages.append(text)
        guard.edit(lambda file: file.answer(task, mask(text)))
        return None

    async def step(_: Attempt) -> Failure | None:
        if answer.option == "done":
            return None
        return Failure("The person says that it failed", final=True)

    outcome = await converge(
        Job(space=space, item=name, label=task.label, title=task.title, steps=[step], kind="user")
    )
    if outcome.passed:
        criteria = [box.key for box in task.descendants() if box.criterion_of]
        guard.set_marks(dict.fromkeys(criteria, "done"))
        guard.tick([name])
        subject = subject_for(run.config, task.label, task.title)
        await space.commit_plan(name, f"{subject}\n\nThe person did this.\n\nTask: {task.label}")
    return outcome
