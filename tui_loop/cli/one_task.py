"""`tui-loop --task LABEL`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from tui_loop.cli.context import Context
from tui_loop.cli.launch import launch
from tui_loop.cli.undo import tell_dry_run
from tui_loop.modes.plan.alone import run_task
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.naming import boxes_called, named, to_run_alone


def run_one_task(context: Context, move: Callable[[], Context] | None = None) -> int:
    """Run the task that --task names, and return the exit code.

    `move` returns the context to run it in. It is called once the label is known to be good.
    """
    file, label = context.plan(), context.args.only_task
    context.require_known_names(file.read())
    boxes = to_run_alone(boxes_called(file.read(), label))
    if context.args.dry_run:
        return tell_dry_run(context.args, f"Would run only {named(select.work_in(boxes))}.")
    if move:
        context = move()
        file = PlanFile(context.plan_path, context.config.plan)
    return launch(context, "plan", file.path.name, partial(run_task, file=file, label=label))
