"""`tui-loop --task LABEL`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tui_loop.cli.context import Context
from tui_loop.cli.launch import PLAN_RUN, launch
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.cli.undo import tell_dry_run
from tui_loop.files import decode, read_text
from tui_loop.modes.plan.alone import run_task
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import boxes_called, named, to_run_alone
from tui_loop.plan.merge import merge_plans, with_new_tasks
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.parse import parse


def run_one_task(context: Context, move: Callable[[], Context] | None = None) -> int:
    """Run the task that --task names, and return the exit code.

    `move` returns the context to run it in. It is called once the label is known to be good.
    """
    file, label = context.plan(), context.args.only_task
    boxes = boxes_to_run(context)
    if context.args.dry_run:
        warn_if_untrusted(context)
        return tell_dry_run(context.args, f"Would run only {named(select.work_in(boxes))}.")
    if move:
        context = move()
        file = PlanFile(context.plan_path, context.config.plan)
    return launch(
        context, "plan", file.path.name, partial(run_task, file=file, label=label), PLAN_RUN
    )


def boxes_to_run(context: Context) -> list[Task]:
    """Return the boxes that --task names, or raise BadInput if they cannot run now."""
    plan = _with_the_persons_edits(context, context.plan())
    context.require_known_names(plan)
    return to_run_alone(boxes_called(plan, context.args.only_task))


def _with_the_persons_edits(context: Context, file: PlanFile) -> Plan:
    """Return the plan as the run will find it: a branch first merges the person's edits."""
    branch = context.own_branch
    taken = branch and branch.stored.plans.get(branch.plan)
    if not (branch and taken and (theirs := read_text(branch.persons_plan))):
        return file.read()
    versions = taken, theirs, decode(file.data)
    return parse(merge_plans(*versions) or with_new_tasks(*versions), file.settings)
