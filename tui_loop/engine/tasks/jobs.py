"""From a task, or a batch of them, to a job and its prompt."""

from __future__ import annotations

import textwrap
from collections.abc import Callable

from tui_loop.config.model import Config
from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt, Job, ladder
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.tasks.already_done import already_done, tell_if_already_done
from tui_loop.engine.turn.request import Choice
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import select
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Plan, Task
from tui_loop.text import head, listing, one_line

DESCRIPTION_KEPT = 60_000
_SECTION_KEPT = 20_000
_BODY_KEPT = 100_000


def choice_for(config: Config, task: Task) -> Choice:
    cli = select.inherited(task, "CLI") or config.cli
    model = select.inherited(task, "MODEL") or (config.model if cli == config.cli else None)
    return Choice(cli, model, config.effort)


def job_for(
    space: Workspace,
    plan_guard: PlanGuard,
    tasks: list[Task],
    names: list[str],
    missing: Callable[[], str],
) -> Job:
    """Return the job for these tasks, which the plan guard follows under `names`.

    `missing` lists, for the prompt, the tasks that were not done.
    """
    config, first = space.run.config, tasks[0]
    label, title = select.label_of(tasks), first.title
    rungs, attempts = ladder(config, choice_for(config, first)), None
    if len(tasks) > 1:  # if a batch fails, its tasks get their own retries
        owner = next((each for each in first.ancestors() if "BATCH" in each.tags), None)
        title, rungs = owner.title if owner else first.section.title, rungs[:1]
        attempts = 1 if owner else None
    brief = _brief(tasks)

    def prompt(attempt: Attempt) -> str:
        # The task stays as it was asked; only what the person has ruled out since is added.
        now = plan_guard.find(names) or tasks
        return space.run.prompts.render(
            "task",
            description=head(plan.description, DESCRIPTION_KEPT),
            section=head(_section_prose(plan, first), _SECTION_KEPT),
            earlier="\n".join(f"- {entry}" for entry in space.earlier),
            missing=missing(),
            ancestors="\n".join(_written(each, "- ", each.depth) for each in first.ancestors()),
            label=label,
            task=head(brief, _BODY_KEPT),
            ruled_out="\n".join(f"- {approach}" for approach in _ruled_out([*tasks, *now])),
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space),
        )

    plan = plan_guard.plan
    return Job(
        space=space,
        item=names[0],
        items=names,
        label=label,
        title=title,
        brief=brief,
        steps=[steps.session(prompt)],
        last_validators=[tell_if_already_done],
        narrows_tests=True,
        subject=subject_for(config, label, title),
        ticks=names,
        ladder=rungs,
        attempts=attempts,
        if_unchanged=already_done,
        on_describe=lambda approach: plan_guard.rule_out(names[0], approach),
    )


def _written(task: Task, bullet: str = "", depth: int = 0) -> str:
    body = textwrap.indent(task.body, " " * len(bullet))
    return textwrap.indent(f"{bullet}{task.title}\n{body}".rstrip(), "  " * depth)


def _brief(tasks: list[Task]) -> str:
    if len(tasks) == 1:
        return _written(tasks[0])
    known = tasks[0].ancestors()
    lines = ["Do each of these, in this order:", ""]
    for number, task in enumerate(tasks, 1):
        lines += (_written(each, "Under: ") for each in task.ancestors() if each not in known)
        known += task.ancestors()
        lines.append(_written(task, f"{number}. "))
    return "\n".join(lines)


def _ruled_out(tasks: list[Task]) -> list[str]:
    owners = (each for task in tasks for each in (*task.ancestors(), task))
    return list(dict.fromkeys(approach for each in owners for approach in each.ruled_out))


def _section_prose(plan: Plan, task: Task) -> str:
    """The headings above the task with their prose, then the sections that only hold notes."""
    lineage = task.section.lineage()
    with_tasks = {each for s in plan.sections if s.has_tasks for each in s.lineage()}
    notes = [s for s in plan.sections if s not in with_tasks and s.line > plan.tasks[0].line]
    parts = []
    for section in (*lineage, *notes):
        prose = "\n".join(section.prose).strip()
        prose = "" if prose in plan.description else prose
        if prose or (section.level > 1 and section in lineage):
            parts.append(f"{section.title and '## '}{section.title}\n\n{prose}".strip())
    return "\n\n".join(parts)


def summary_of(job: Job, attempt: Attempt) -> str:
    """One entry of the rolling summary."""
    said = one_line(attempt.reply.message[-1500:], 300) if attempt.reply else ""
    files = one_line(listing(attempt.changes.paths, 8), 400)
    return f"{job.label} {one_line(job.title, 150)} ({files}){said and ': '}{said}"
