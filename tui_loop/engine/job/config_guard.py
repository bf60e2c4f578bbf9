"""The stage that holds a change for the person when it configures tui-loop or an agent."""

from __future__ import annotations

import difflib
import os

from tui_loop.checks.edit import Edit
from tui_loop.config import agent_settings
from tui_loop.config.load import GUARDED_FILES, require_valid
from tui_loop.engine.job.edits import edits_of
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.errors import BadInput
from tui_loop.files import folded
from tui_loop.plan.syntax import ALLOW_CONFIG
from tui_loop.protocol.events import Option
from tui_loop.repo.status import covers
from tui_loop.text import head

_OPTIONS = (Option("approve", "Approve", "y"), Option("deny", "Deny", "n"))


async def guards(attempt: Attempt) -> Failure | None:
    job, run = attempt.job, attempt.job.run
    if not (paths := _changed_config(attempt)):
        return None
    try:
        require_valid(job.space.project, (job.space.git.root / path for path in paths))
    except BadInput as error:  # even `undo` reads the config, so nothing could take it back
        return Failure(f"tui-loop could not start with the changed config: {error}")
    if run.config.guard_tests == "off":
        return None
    if job.allows_config and await job.allows_config(job.space):
        return None
    told = "; ".join(f"the agent changed {path}, which configures the run" for path in paths)
    if run.config.guard_tests == "warn":
        run.notice(f"{job.label}: {told}.", "warning", item=job.item, summary=True, once=True)
        return None
    patch = "".join(map(_patch, await edits_of(attempt, paths)))
    failure = await hold_for_person(
        attempt, "Commit a change that configures the run?", told, patch
    )
    if failure and job.allows_config:
        hint = f"{job.label}: {told}. If you want that, tag the task [{ALLOW_CONFIG}]."
        run.notice(hint, "warning", item=job.item, summary=True, once=True)
    return failure


async def hold_for_person(attempt: Attempt, title: str, why: str, patch: str) -> Failure | None:
    """Ask the person to approve the change. With nobody there, it is denied."""
    job, run = attempt.job, attempt.job.run
    approved = f"Approved by the person: {why}."
    if approved in attempt.notes:
        return None
    answer = await run.questions.ask(
        "approval",
        title,
        _OPTIONS,
        default="deny",
        wait=run.config.timeouts.approval,
        detail=patch,
        syntax="diff",
        why=why,
        item=job.item,
        label=job.label,
    )
    if answer.option == "approve":
        attempt.notes.append(approved)
        attempt.approvals.append(approved)
        return None
    who = "nobody was there to approve it" if answer.unanswered else "the person denied it"
    return Failure(
        f"The change was held, and {who}: {why}",
        advice="Undo that, and do the task without it. If you cannot, report that you are blocked.",
    )


def _changed_config(attempt: Attempt) -> list[str]:
    space = attempt.job.space
    inside = os.path.relpath(space.project, space.git.root)
    names = (*GUARDED_FILES, *agent_settings.GUARDED)
    prefixes = [folded(f"{inside}/{name}".removeprefix("./")) for name in names]
    return [
        path
        for path in attempt.changes.paths
        if covers(prefixes, folded(path))  # on a Mac, any case of these names is read
    ]


def _patch(edit: Edit) -> str:
    before, after = ((text or "").splitlines() for text in (edit.before, edit.after))
    lines = difflib.unified_diff(before, after, f"a/{edit.path}", f"b/{edit.path}", lineterm="")
    return head("\n".join(lines), 100_000) + "\n"
