"""The steps and gates that most jobs are made of."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tui_loop.agents.base import Usage
from tui_loop.engine.job.guarding import guards
from tui_loop.engine.job.job import Attempt, Failure, Step
from tui_loop.engine.job.rewrapping import put_markers_back
from tui_loop.engine.turn.request import Choice, Reply, Request
from tui_loop.engine.turn.turn import turn
from tui_loop.engine.workspace.journal import Resumable
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.observe import gui
from tui_loop.text import trim

FEEDBACK_KEPT = 8000
_TOO_BRIEF_FOR_AN_EDIT = 0.2  # seconds: less than the commit itself may take


def request_for(attempt: Attempt, prompt: str, **options: Any) -> Request:
    """A request in this attempt's name. `options` are further fields of Request."""
    job = attempt.job
    request = Request(
        prompt=prompt,
        choice=attempt.choice,
        place=job.space.place,
        item=job.item,
        label=job.label,
        title=job.title,
        attempt=attempt.number,
    )
    return replace(request, **options)


def session(prompt: Callable[[Attempt], str], **options: Any) -> Step:
    """A step that gives the prompt to a fresh session."""

    async def step(attempt: Attempt) -> Failure | None:
        run, journal = attempt.job.run, attempt.job.space.journal

        def on_limit(choice: Choice, session: str | None) -> None:
            totals = run.session_totals.get(session or "", Usage())
            journal.note(phase="limited", resumable=Resumable(choice.cli, session, totals))

        request = request_for(attempt, prompt(attempt), on_limit=on_limit, **options)
        reply = None
        if attempt.resume:
            again = run.prompts.render("resume", request=request.prompt)
            reply = await turn(run, replace(request, prompt=again, resume=attempt.resume))
            attempt.resume = None
        if reply is None or (reply.fault and reply.fault.kind == "lost"):
            reply = await turn(run, request)
        return take(attempt, reply)

    return step


def take(attempt: Attempt, reply: Reply) -> Failure | None:
    """Count a reply toward the attempt. Gives its failure, if the session failed."""
    attempt.reply = reply
    attempt.usage += reply.usage
    if reply.fault is None:
        return None
    reason, _, more = reply.fault.message.partition("\n")
    last_words = reply.message if reply.message not in reply.fault.message else ""
    return Failure(reason.rstrip("."), trim(f"{more}\n{last_words}".strip(), FEEDBACK_KEPT))


async def setup(attempt: Attempt) -> Failure | None:
    job = attempt.job
    if not job.run.config.setup:
        return None
    failure = await job.space.checks.set_up(job.item, attempt.changes.paths)
    if job.subject is not None:  # a lock file that it wrote belongs with the work
        attempt.changes = await job.space.tree.changes(await job.space.tree.status())
    return failure


def _signatures(attempt: Attempt) -> dict[str, str]:
    return {path: attempt.job.space.tree.signature(path) for path in attempt.changes.paths}


def _checks(*, targeted: bool) -> Step:
    async def gate(attempt: Attempt) -> Failure | None:
        job, checks = attempt.job, attempt.job.space.checks
        attempt.checked = bool(checks.commands)
        before, began = _signatures(attempt), time.monotonic()
        failure = await checks.run_all(job.item, attempt.changes if targeted else None)
        if failure or job.subject is None or time.monotonic() - began < _TOO_BRIEF_FOR_AN_EDIT:
            return failure
        tree = job.space.tree
        await tree.note_leftovers(attempt.changes)
        attempt.changes = await tree.changes(tree.latest)
        if _signatures(attempt) == before:
            return None
        job.run.notice("Files changed while the checks ran; checking again.", item=job.item)
        return await checks.run_all(job.item, attempt.changes if targeted else None)

    return gate


TARGETED_GATES: tuple[Step, ...] = (put_markers_back, guards, setup, _checks(targeted=True))
FULL_GATES: tuple[Step, ...] = (put_markers_back, guards, setup, _checks(targeted=False))


def feedback_text(attempt: Attempt) -> str:
    """The part of a prompt that tells of the last failure, and passes on the person's messages."""
    run, failure = attempt.job.run, attempt.feedback
    told = ""
    if failure:
        output = f"````\n{trim(failure.detail, FEEDBACK_KEPT)}\n````" if failure.detail else ""
        told = "\n\n".join(filter(None, (f"{failure.reason}.", output, failure.advice)))
    return run.prompts.render("feedback", failure=told, messages="\n\n".join(run.take_messages()))


def orders_text(space: Workspace, extra: str = "") -> str:
    """The standing orders that end every worker's prompt."""
    plan = (
        os.path.relpath(space.plan_guard.file.path, space.project)
        if space.plan_guard
        else "PLAN.md"
    )
    checks = "\n".join(f"  - `{line}`" for line in space.checks.commands)
    if gui.is_gui(space.project, space.plan_guard.plan.description if space.plan_guard else ""):
        extra = space.run.prompts.render("gui", appshot=gui.appshot_command()) + extra
    orders = space.run.prompts.render("orders", checks=checks, plan=plan, extra=extra)
    return f"{orders.rstrip()}\n\n{report_text(space)}"


def report_text(space: Workspace) -> str:
    """Return the part of a prompt that names the scratch folder and asks for the report."""
    scratch = space.run.scratch.of(space.place.root)
    return space.run.prompts.render("report", scratch=scratch.folder, report=scratch.report)
