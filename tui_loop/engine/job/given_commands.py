"""Running a command line that a session has handed us."""

from __future__ import annotations

from dataclasses import dataclass

from tui_loop.agents.choice import Choice
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.turn.request import Request
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.gate.call import Call
from tui_loop.process.run import Finished
from tui_loop.text import one_line


@dataclass(frozen=True, slots=True)
class GivenCommand:
    """How such a line ended. With no `finished` it did not run, so it shows nothing."""

    finished: Finished | None = None
    failure: Failure | None = None  # if it ran and failed
    why_not_run: str = ""


async def run_given_command(
    space: Workspace,
    line: str,
    candidate: Candidate | None = None,
    *,
    item: str = "",
    label: str = "",
    folder: Folder | None = None,
) -> GivenCommand:
    """Put the line to the gate, and run it confined in a throw-away copy of the candidate.

    With no candidate, the copy is of the newest commit. `folder` is as for `Workspace.throwaway`.
    """
    run = space.run
    async with space.throwaway(candidate, folder, item) as copy:
        request = Request(
            prompt="",
            choice=Choice.configured(run.config),
            place=space.place(copy),
            item=item,
            label=label,
        )
        approvals = Approvals(run, request, changes_calls=False)
        decision = await approvals.decide(Call("Bash", {"command": line}, copy.project))
        if approvals.was_unanswered:
            return GivenCommand(why_not_run="it needs approval, and nobody was there to give it")
        if not decision.allowed:
            return GivenCommand(why_not_run=one_line(decision.reason, 300).rstrip("."))
        finished = await copy.checks.execute(item, line, scope="step", as_a_session=True)
    if finished.ok:
        return GivenCommand(finished)
    return GivenCommand(finished, copy.checks.failure(line, "step", finished))
