"""Sync: bring the plan into line with the code. It ticks and appends, and never rewrites."""

from __future__ import annotations

import os
from functools import partial
from typing import Literal

from msgspec import Struct

from tui_loop.engine.job.job import Failure
from tui_loop.engine.job.read_only import consult, read_only_workspace, show
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.proposal import Proposal, append, plain
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan, Task
from tui_loop.protocol.events import Item
from tui_loop.repo import contents, log
from tui_loop.repo.screening import has_secret_name, without_litter
from tui_loop.text import head, listing, one_line, plural

HEADING = "Also built"
_ITEM = Item("sync", "Compare the plan with the code", "sync")
_PROBLEMS = {"missing": "is ticked, but has no code", "drifted": "has drifted from the code"}


class BuiltTask(Struct):
    label: str
    evidence: str


class Unrecorded(Struct):
    title: str
    evidence: str


class Flag(Struct):
    label: str
    problem: Literal["missing", "drifted"]
    note: str


class PlanComparison(Struct):
    built: list[BuiltTask]
    unrecorded: list[Unrecorded]
    flags: list[Flag]


async def run_sync(run: Run, file: PlanFile, *, yes: bool, dry_run: bool) -> str:
    show(run, _ITEM)
    space = await read_only_workspace(run, dry_run=dry_run)
    plan, name = file.read(), file.path.name
    tasks = {task.label: task for task in plan.tasks}
    prompt = await _prompt(space, file)
    answer = await consult(space, _ITEM, "sync", prompt, PlanComparison, partial(_objection, tasks))
    if isinstance(answer, Failure):
        show(run, _ITEM, "failed")
        raise Stop(f"The plan was not compared, and {name} is as it was. {answer.reason}.")
    show(run, _ITEM, "done")
    keys, flagged = _weigh(run, answer, plan)
    but = f" {plural(len(flagged), 'task')} flagged for you to look at." if flagged else ""
    while True:
        proposal = Proposal.of(file, partial(_apply, keys=keys, unrecorded=answer.unrecorded))
        if proposal.after == proposal.before:
            return f"Nothing to tick or add in {name}.{but}"
        edits = _count(proposal)
        proposal.announce(run)
        if dry_run:
            return f"A dry run: {name} is as it was. Sync would have {edits}.{but}"
        why = f"Flagged, and left as written: {listing(flagged, 3)}." if flagged else ""
        if not (
            yes or await proposal.confirmed(run, "sync", f"Make these changes to {name}?", why)
        ):
            return f"{name} is as it was.{but}"
        if proposal.write(run):
            return f"{name}: {edits}.{but}"


async def _prompt(space: Workspace, file: PlanFile) -> str:
    run, git, tasks = space.run, space.git, file.read().tasks
    here = os.path.relpath(space.project, git.root)
    is_copied = file.path.is_relative_to(run.git.root)
    paths = await contents.unignored_files(git, folder=here)
    rows = (f"{'  ' * t.depth}{t.label} [{t.marker}] {one_line(t.title, 300)}" for t in tasks)
    return run.prompts.render(
        "sync",
        plan=os.path.relpath(file.path, run.project) if is_copied else str(file.path),
        tasks=head("\n".join(rows), 200_000),
        history=head(await log.one_line_each(git, 200, here), 30_000),
        files=head("\n".join(p for p in without_litter(paths) if not has_secret_name(p)), 40_000),
    )


def _objection(tasks: dict[str, Task], answer: PlanComparison) -> str | None:
    labels = [each.label for each in answer.built] + [each.label for each in answer.flags]
    if unknown := [label for label in labels if label not in tasks]:
        return f"no task has the label {listing([one_line(label) for label in unknown])}"
    if not all(each.title.strip() for each in answer.unrecorded):
        return "an unrecorded item has no title"
    return None


def _weigh(run: Run, answer: PlanComparison, plan: Plan) -> tuple[set[str], list[str]]:
    """Show the evidence. Return the keys of the tasks to tick, and the names of those flagged."""
    tasks = {task.label: task for task in plan.tasks}
    flags = {tasks[each.label]: f"{_PROBLEMS[each.problem]}: {each.note}" for each in answer.flags}
    built = {tasks[b.label]: b.evidence for b in answer.built if tasks[b.label].state != "done"}
    keys = {task.key for task in built if not select.observed(task)}
    ticked = _to_tick(plan, keys)
    for task, evidence in built.items():
        if task in ticked:
            run.notice(f"Built: {_named(task)} ({one_line(evidence, 300)})", item=_ITEM.id)
        else:
            but = "no agent may tick it" if select.observed(task) else "has open tasks under it"
            flags[task] = f"looks built, but {but}: {evidence}"
    for extra in answer.unrecorded:
        text = f"Not in the plan: {one_line(extra.title)} ({one_line(extra.evidence, 300)})"
        run.notice(text, item=_ITEM.id)
    for task, flag in flags.items():
        text = f"Task {_named(task)} {one_line(flag, 500)}"
        run.notice(text, "warning", item=_ITEM.id, summary=True)
    return keys, list(map(_named, flags))


def _named(task: Task) -> str:
    return f"{task.label} '{one_line(task.title, 80)}'"


def _apply(file: PlanFile, keys: set[str], unrecorded: list[Unrecorded]) -> None:
    plan = file.read()
    file.set_state(_to_tick(plan, keys), "done")
    known = {task.title.casefold() for task in plan.tasks}
    titles = dict.fromkeys(plain(each.title)[:500] for each in unrecorded)
    lines = [f"- [x] {title}" for title in titles if title.casefold() not in known]
    if lines:
        append(file, lines if plan.sections[-1].title == HEADING else [f"## {HEADING}", "", *lines])


def _to_tick(plan: Plan, keys: set[str]) -> list[Task]:
    """Return the tasks to tick.

    A parent is ticked when all under it is, and never over an open child.
    """
    named = (task for task in plan.tasks if task.key in keys and task.state != "done")
    ticked = [t for t in named if all(c.state == "done" or c.skipped for c in t.descendants())]
    parents = (parent for task in ticked for parent in select.completed_parents(task, ticked))
    return list(dict.fromkeys([*ticked, *parents]))


def _count(proposal: Proposal) -> str:
    was, now = proposal.was.tasks, proposal.plan.tasks
    ticked = sum(old.state != new.state for old, new in zip(was, now, strict=False))
    return f"ticked {plural(ticked, 'task')} and added {len(now) - len(was):,}"
