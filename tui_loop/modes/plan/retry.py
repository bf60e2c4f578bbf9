"""`--retry` and `--retry-task`: reopening failed tasks before a run."""

from __future__ import annotations

from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import is_named
from tui_loop.plan.model import Task
from tui_loop.text import listing


def failed_tasks(files: list[PlanFile], names: list[str] | None) -> dict[PlanFile, list[Task]]:
    """Return the tasks marked [!] that have these ids or labels, or all of them for None."""
    failed = {file: [t for t in file.read().tasks if t.state == "failed"] for file in files}
    for name in names or ():
        if not any(is_named(task, name) for tasks in failed.values() for task in tasks):
            raise BadInput(
                f"--retry-task: no task '{name}' is marked [!]. Give the id that starts its "
                "title, or the label that 'tui-loop --dry-run' shows."
            )
    return {
        file: [t for t in tasks if names is None or any(is_named(t, name) for name in names)]
        for file, tasks in failed.items()
    }


def reopen_failed(run: Run, files: list[PlanFile], names: list[str] | None) -> None:
    """Change [!] to [ ] on those tasks."""
    for file, chosen in failed_tasks(files, names).items():
        file.set_state(chosen, "open")
        if labels := listing([task.label for task in chosen]):
            run.notice(f"Reopened in {file.path.name}: {labels}.")
