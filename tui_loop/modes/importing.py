"""`import`: add another tool's tasks to the plan, after showing the edit."""

from __future__ import annotations

from dataclasses import replace

from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.proposal import Proposal, append
from tui_loop.errors import BadInput
from tui_loop.files import decode
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing.boxes import Writer
from tui_loop.plan.importing.model import ForeignList
from tui_loop.plan.starter import remove_placeholders
from tui_loop.text import plural


async def run_import(
    run: Run, file: PlanFile, found: ForeignList, source: str, *, yes: bool, dry_run: bool
) -> str:
    """Add the tasks to the plan, and return the closing sentence.

    `source` names the list, so that a second import of it adds only what is new.
    """
    name = file.path.name
    left_out: list[str] = []

    def add(copy: PlanFile) -> None:
        remove_placeholders(copy)
        writer = Writer(found, source, decode(copy.data))
        left_out[:] = writer.left_out
        for sentence in left_out:
            run.notice(sentence, "warning", summary=True, once=True)
        if writer.tasks:
            append(copy, writer.lines())

    while True:
        proposal = replace(Proposal.of(file, add), was=Proposal.of(file, remove_placeholders).plan)
        new = proposal.plan.tasks[len(proposal.was.tasks) :]
        if not new:
            return found.if_empty or f"{name} already has every task of {source}."
        if faults := proposal.plan.faults[len(proposal.was.faults) :]:
            raise BadInput(f"The order in {source} is impossible: {faults[0].message}.")
        tasks = [task for task in new if not task.criterion_of and not task.parent]
        done = sum(task.state == "done" for task in tasks)
        counts = plural(len(tasks), "task") + (f" ({done:,} already done)" if done else "")
        proposal.announce(run)
        if dry_run:
            return f"A dry run: {name} is as it was. Import would add {counts}."
        question, why = f"Add {counts} to {name}?", "\n".join(left_out)
        if not yes and not await proposal.confirmed(run, "import", question, why):
            return f"{name} is as it was."
        if proposal.write(run):
            return f"Added {counts} to {name}. 'tui-loop --dry-run' shows what a run would do."
