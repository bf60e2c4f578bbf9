"""From a task, or a batch of them, to a job and its prompt."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tui_loop.agents.choice import Choice
from tui_loop.config.model import Config
from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt, Failure, Job, Step
from tui_loop.engine.job.judgment import Criterion
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.job.steps import DESCRIPTION_KEPT
from tui_loop.engine.tasks import briefing, observation_store
from tui_loop.engine.tasks.already_done import already_done, tell_if_already_done
from tui_loop.engine.tasks.authorship import person_allows_config
from tui_loop.engine.tasks.briefing import cut
from tui_loop.engine.tasks.manual_tasks import acceptance_check
from tui_loop.engine.tasks.statuses import BoxStatuses
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import acceptance, select
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.importing.issue_mark import issue_in
from tui_loop.plan.labels import named
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.syntax import TO_VERIFY
from tui_loop.plan.titles import plain_title
from tui_loop.text import join_nonempty, listing, one_line

_TASK_KEPT = 100_000


def choice_for(config: Config, task: Task) -> Choice:
    cli = select.inherited(task, "CLI") or config.cli
    default_model = config.model if cli == config.cli else None
    model = select.inherited(task, "MODEL") or default_model
    return Choice(cli, model, config.effort)


def job_for(
    space: Workspace,
    plan_guard: PlanGuard,
    tasks: list[Task],
    names: list[str],
    missing: Callable[[], str],
    statuses: BoxStatuses | None,
) -> Job:
    """Return the job for these tasks, which the plan guard follows under `names`.

    `missing` lists, for the prompt, the tasks that were not done.
    """
    config, plan = space.run.config, plan_guard.plan
    own = tasks
    if statuses:
        own = statuses.own(tasks) or tasks  # what carried work has not done
    first, label = own[0], select.label_of(sorted(tasks, key=lambda task: task.line))
    own_label, own_title = select.label_of(own), select.title_of(plan, own)
    is_carried = bool(statuses and statuses.carried)
    title = _joint_title(plan, tasks) if is_carried else own_title
    rungs, attempts = ladder(config, choice_for(config, first)), None
    if select.can_run_apart(tasks) and not is_carried:  # its tasks then get their own retries
        rungs = rungs[:1]
        if select.batch_parent(first):
            attempts = 1
    brief = briefing.brief(plan, own)
    completed = _completed_splits(tasks)

    def surroundings() -> dict[str, str]:
        """Return what the worker and the judge are both told, beside the task."""
        # The task stays as it was asked; only what the person has ruled out since is added.
        now = plan_guard.find(names) or tasks
        shown = plan.description[:DESCRIPTION_KEPT]
        ancestors = (briefing.written(each, "- ", each.depth) for each in first.ancestors())
        return {
            "description": cut(space, plan.description, DESCRIPTION_KEPT, "The plan's description"),
            "section": briefing.section_text(space, plan, own, shown),
            "ancestors": "\n".join(ancestors),
            "ruled_out": "\n".join(f"- {approach}" for approach in _ruled_out([*tasks, *now])),
        }

    def prompt(attempt: Attempt) -> str:
        now = plan_guard.find(names) or tasks
        earlier = [*observation_store.for_prompt(space, plan_guard, now[0]), *space.shared.earlier]
        text = cut(space, brief, _TASK_KEPT, f"The text of task {label}")
        if statuses:
            text += f"\n\n{statuses.for_prompt()}"
        return space.run.prompts.render(
            "task",
            **surroundings(),
            earlier="\n".join(f"- {entry}" for entry in earlier),
            missing=missing(),
            label=own_label,
            task=text.rstrip(),
            following=briefing.following(plan_guard.plan, now),
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space, for_a_box=statuses is not None),
        )

    session = steps.session(prompt, label=own_label, title=own_title)
    only_checks = select.needs_only_checks(tasks, space.checks.commands)
    if only_checks or (statuses and statuses.has_nothing_to_add):
        session = _unless_checks_pass(session)
        attempts = (attempts or config.max_retries) + 1  # the first has no session
    accepted = [
        acceptance_check(task) for task in (*tasks, *completed) if acceptance.command_of(task)
    ]
    return Job(
        space=space,
        item=names[0],
        items=names,
        label=label,
        title=title,
        brief=briefing.persons_words(plan, tasks),
        model_wrote_title=any(task.is_part for task in tasks),
        completes=completed[-1].title if completed else "",
        is_last_part=any(not each.is_part for each in completed),
        background=lambda: space.run.prompts.render("judge-background", **surroundings()).strip(),
        criteria=criteria_among(tasks, names),
        allows_config=partial(person_allows_config, tasks=tasks),
        steps=[session],
        validators=accepted,
        on_commit=_after_commit,
        on_report=statuses.act if statuses else None,
        on_begin=statuses.bring_earlier_work if statuses else None,
        may_start_afresh=statuses is not None,
        narrows_tests=True,
        subject=subject_for(config, label, title),
        ticks=names,
        closes=_issues_closed_by(plan_guard, tasks),
        ladder=rungs,
        attempts=attempts,
        if_unchanged=steps.may_change_nothing if only_checks else already_done,
        on_describe=lambda approach: plan_guard.rule_out(names[0], approach),
    )


async def _after_commit(attempt: Attempt) -> None:
    leave_unverified_to_person(attempt)
    tell_if_already_done(attempt)


def _joint_title(plan: Plan, tasks: list[Task]) -> str:
    """Return the titles of the sessions whose work lands in one commit."""
    left, titles = select.work_in(tasks), []
    while left:
        batch = select.with_batch(plan, left[0])
        boxes = [task for task in left if task in batch] or left[:1]
        titles.append(one_line(plain_title(select.title_of(plan, boxes)), 200))
        left = [task for task in left if task not in boxes]
    return "; ".join(titles)


def _completed_splits(tasks: list[Task]) -> list[Task]:
    """Return the split tasks whose last parts these are, innermost first."""
    parents = (parent for task in tasks for parent in select.completed_parents(task, tasks))
    return [each for each in dict.fromkeys(parents) if each.is_split]


def _issues_closed_by(plan_guard: PlanGuard, tasks: list[Task]) -> list[int]:
    parents = (parent for task in tasks for parent in select.completed_parents(task, tasks))
    lines = map(plan_guard.file.line_of, dict.fromkeys((*tasks, *parents)))
    return list(filter(None, map(issue_in, lines)))


def _ruled_out(tasks: list[Task]) -> list[str]:
    owners = (each for task in tasks for each in (*task.ancestors(), task))
    return list(dict.fromkeys(approach for each in owners for approach in each.ruled_out))


def _unless_checks_pass(session: Step) -> Step:
    """Return a step that starts the session only once the checks have failed by themselves."""

    async def step(attempt: Attempt) -> Failure | None:
        return await session(attempt) if attempt.feedback else None

    return step


def summary_of(job: Job, attempt: Attempt) -> str:
    """Return this job's entry for the rolling summary."""
    said = one_line(attempt.reply.message[-1500:], 300) if attempt.reply else ""
    files = one_line(listing(attempt.changes.paths, 8), 400) or "no file"
    title = f"A part of: {job.title}" if attempt.parts else job.title
    return join_nonempty(": ", f"{job.label} {one_line(title, 150)} ({files})", said)


def criteria_among(boxes: list[Task], names: list[str]) -> list[Criterion]:
    pairs = zip(names, boxes, strict=True)
    return [Criterion(name, briefing.written(box)) for name, box in pairs if box.criterion_of]


def leave_unverified_to_person(attempt: Attempt) -> None:
    """Tag the criteria that the task's commit has left open, so that they cost no session."""
    job, guard = attempt.job, attempt.job.space.plan_guard
    if guard is None:
        return
    boxes = [
        box
        for box in guard.find(attempt.unverified)
        if box.state == "open" and box.criterion_of and not any(box.criterion_of.unfinished_work())
    ]
    if untagged := [box for box in boxes if not box.awaits_verifying]:
        guard.edit(lambda file: file.tag(untagged, f"[{TO_VERIFY}]"))
    if boxes:
        text = f"Criteria of {job.label} stay open, for you to verify: {named(boxes)}."
        job.run.notice(text, "warning", item=job.item)
