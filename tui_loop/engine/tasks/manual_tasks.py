"""Tasks that no agent does: `[USER]` and `[AUTO:...]`."""

from __future__ import annotations

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome, Step
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.tasks import briefing, observation_store
from tui_loop.engine.tasks.action_gate import ActionDenied, ActionGate
from tui_loop.engine.tasks.action_runner import Observer
from tui_loop.engine.tasks.authorship import is_from_a_session
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.observe.actions import Action
from tui_loop.observe.probe import Observation
from tui_loop.plan import acceptance, actions, select
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Task
from tui_loop.text import one_line, trim

_PASSED_ON = 4000


async def observe(
    space: Workspace, observer: Observer, plan_guard: PlanGuard, task: Task, name: str
) -> Outcome:
    """Do a `[USER]` or `[AUTO]` task, and return how it ended."""
    run, automatic = space.run, task.tag("AUTO") is not None
    results: list[Observation] = []

    async def look(attempt: Attempt) -> Failure | None:
        if automatic:
            await space.keep_current()
            seen = await _act(observer, attempt, task)
        else:
            seen = await observer.ask(attempt, task.title, briefing.for_the_person(task))
        results.append(seen)
        return None if seen.ok else Failure(seen.headline, seen.detail, final=True)

    outcome = await converge(
        Job(space=space, item=name, label=task.label, title=task.title, steps=[look], kind="user")
    )
    seen = results[-1] if results else Observation(False, "")
    if said := trim(str(seen), _PASSED_ON).replace("\n", "\n  | "):
        entry = f"{task.label} {one_line(task.title)}. Observed: {said}"
        observation_store.remember(space, plan_guard, task, entry)
    upcoming = next(
        (each for each in select.pending(plan_guard.plan) if each.key != task.key), None
    )
    goes_on_observing = bool(upcoming and select.observed(upcoming))
    if not goes_on_observing:
        await observer.probe.end_apps()  # they would hold the ports and files that checks need
    if outcome.passed:
        plan_guard.tick([name])
    # A commit resets a folder that is on the branch, and the next observation may need its files.
    if outcome.passed and not (goes_on_observing and space.folder.is_on_a_branch):
        subject = subject_for(run.config, task.label, task.title)
        # A program's output may hold secrets and a path names the person, and commits are pushed.
        body = (seen.headline or seen.detail).replace(f"{run.record.folder}/", "")
        body = space.without_its_path(body)
        await space.commit_plan(name, f"{subject}\n\n{body}\n\nTask: {task.label}")
    return outcome


async def _act(observer: Observer, attempt: Attempt, task: Task) -> Observation:
    try:
        action = actions.action_of(task)
    except ValueError as error:  # it was written after the run began
        return Observation(False, str(error))
    gated = await is_from_a_session(attempt.job.space, task)
    try:
        return await observer.act(attempt, action, gated=gated)
    except ActionDenied as refused:
        return Observation(False, str(refused))


def acceptance_check(task: Task) -> Step:
    """Return a validator that runs the command of the task's `[accept: command-exit: ...]`."""
    command, gate = acceptance.command_of(task) or "", ActionGate()

    async def validate(attempt: Attempt) -> Failure | None:
        space = attempt.job.space
        if attempt.parts:
            return None  # the command is for the whole task
        if await is_from_a_session(space, task):
            try:
                await gate.require_approval(attempt, Action("run_cli", command))
            except ActionDenied as refused:
                return Failure(f"The task's acceptance command was refused. {refused}", final=True)
        failure = await attempt.folder.checks.run_line(
            attempt.job.item, command, scope="validation"
        )
        attempt.validated_by = "" if failure else command
        return failure

    return validate
