"""Sessions that only read and give a verdict: as a job of their own, or inside an attempt."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, TypeVar

from msgspec.structs import replace as changed

from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.opinions import second_opinion
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.as_it_stands import open_as_it_stands
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import Item, ItemsChanged, ItemState

T = TypeVar("T")


async def read_only_workspace(
    run: Run, plan: PlanFile | None = None, *, dry_run: bool = False
) -> Workspace:
    """Return a workspace for a mode that commits nothing, and so needs no repository."""
    await check_agents(run)
    return await open_as_it_stands(run, plan, dry_run=dry_run)


def show(run: Run, item: Item, state: ItemState = "open", **fields: Any) -> None:
    run.emit(ItemsChanged((changed(item, state=state, **fields),)))


async def consult(
    space: Workspace,
    item: Item,
    role: str,
    prompt: str,
    shape: type[T],
    objection: Callable[[T], str | None] = lambda _: None,
) -> T | Failure:
    """Return a verdict as `second_opinion` does, in a job that the person can retry or skip."""

    async def ask(attempt: Attempt, told: list[str]) -> T | Failure:
        whole = "\n".join([prompt, *told]).strip()
        return await second_opinion(attempt, role, whole, shape, objection)

    return await answer_of_job(space, item, role, ask)


async def answer_of_job(
    space: Workspace,
    item: Item,
    kind: str,
    ask: Callable[[Attempt, list[str]], Awaitable[T | Failure]],
) -> T | Failure:
    """Run `ask` as a job that the person can retry or skip. It gets what they said so far."""
    answers: list[T] = []
    told: list[str] = []

    async def step(attempt: Attempt) -> Failure | None:
        told.append(steps.feedback_text(replace(attempt, feedback=None)))
        answer = await ask(attempt, told)
        if isinstance(answer, Failure):
            return answer
        answers.append(answer)
        return None

    job = Job(
        space=space,
        item=item.id,
        label=item.label,
        title=item.title,
        kind=kind,
        steps=[step],
        attempts=1,
        on_describe=lambda text: space.run.messages.append(text),
    )
    outcome = await converge(job)
    if outcome.passed:
        return answers[-1]
    return outcome.failure or Failure("It was stopped")
