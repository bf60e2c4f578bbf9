"""The steps that most jobs are made of, and the parts of their prompts."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tui_loop.agents.choice import Choice
from tui_loop.engine.job.job import Attempt, Failure, Step
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.turn import turn
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.observe import gui
from tui_loop.prompts.notes import rule_books
from tui_loop.protocol.activity import Usage
from tui_loop.records.journal import Resumable
from tui_loop.text import fenced, listing, one_line, trim

DESCRIPTION_KEPT = 60_000  # characters of the plan's description
FEEDBACK_KEPT = 8000
_FINISH = (
    "Do what is left, and report the status `done` when nothing is. If it cannot be done, report "
    "`blocked` with the reason."
)


def request_for(attempt: Attempt, prompt: str, **options: Any) -> Request:
    """Return a request for this attempt's session. `options` are further fields of Request."""
    job = attempt.job
    request = Request(
        prompt=prompt,
        choice=attempt.choice,
        place=job.space.place(),
        item=job.item,
        label=job.label,
        title=job.title,
        attempt=attempt.number,
    )
    return replace(request, **options)


def session(prompt: Callable[[Attempt], str], **options: Any) -> Step:
    """Return a step that gives the prompt to a fresh session."""

    async def step(attempt: Attempt) -> Failure | None:
        run, work = attempt.job.run, attempt.job.space.work
        if attempt.is_taken_up:
            return None

        def on_limit(choice: Choice, session: str | None) -> None:
            totals = run.session_totals.get(session or "", Usage())
            if work:
                work.note_limit(Resumable(choice.cli, session, totals))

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
    """Count a reply toward the attempt. Return its failure, unless the session did the work."""
    attempt.earlier_doubts, attempt.reply = attempt.doubts, reply
    attempt.usage += reply.usage
    report = reply.report
    attempt.job.note_doubts(attempt.number, report.doubts)
    why = report.reason or one_line(reply.message[-1000:], 1000) or "no reason was given"
    if report.status == "blocked":
        return Failure(f"Blocked: {why.rstrip('.')}", final=True, blocked=True)
    if reply.fault is None and report.is_unfinished:
        reason = f"Not done: the session reported '{report.status}': {why.rstrip('.')}"
        return Failure(reason, advice=_FINISH)
    if reply.fault is None:
        return None
    reason, _, more = reply.fault.message.partition("\n")
    final_message = reply.message if reply.message not in reply.fault.message else ""
    return Failure(reason.rstrip("."), trim(f"{more}\n{final_message}".strip(), FEEDBACK_KEPT))


async def may_change_nothing(_: Attempt) -> None:
    """Pass an attempt that changed nothing.

    It is a `Job.if_unchanged` for jobs that may only look.
    """


def feedback_text(attempt: Attempt) -> str:
    """Return the part of a prompt that has the last failure and the person's messages."""
    run, failure = attempt.job.run, attempt.feedback
    told = ""
    if failure:
        output = fenced(trim(failure.detail, FEEDBACK_KEPT)) if failure.detail else ""
        said = textwrap.indent(failure.conclusion, "> ", lambda _: True)
        said = said and f"That session's own conclusion, which may be wrong:\n\n{said}"
        told = "\n\n".join(filter(None, (f"{failure.reason}.", output, said, failure.advice)))
    messages = run.take_messages()
    attempt.job.persons_notes += messages
    return run.prompts.render("feedback", failure=told, messages="\n\n".join(messages))


def orders_text(space: Workspace, extra: str = "") -> str:
    """Return the standing orders that end every worker's prompt."""
    plan = os.path.relpath(space.place().plan or space.project / "PLAN.md", space.project)
    checks = "\n".join(f"  - `{line}`" for line in space.place().checks)
    if gui.is_gui(space.project, space.plan_guard.plan.description if space.plan_guard else ""):
        extra = space.run.prompts.render("gui", appshot=gui.appshot_command()) + extra
    config, rules = space.run.config, rule_books(space.project)
    orders = space.run.prompts.render(
        "orders",
        checks=checks,
        accepted=one_line(listing(space.checks.memory.accepted_failures, 20), 3000),
        plan=plan,
        extra=extra,
        denials=_denials_text(space.run),
        rules=" and ".join(rules),
        manifest=config.manifest and not rules,
        notes=config.notes,
        proof=config.require_proof,
    )
    return f"{orders.rstrip()}\n\n{report_text(space)}"


def _denials_text(run: Run) -> str:
    """Return the orders that say what the gate and the sandbox will not let a session do."""
    gated, sandboxed = run.agent(run.config.cli).can.gate, run.config.confines_agents
    strict = gated and not sandboxed
    return run.prompts.render("denials", gated=gated, strict=strict, sandboxed=sandboxed).rstrip()


def report_text(space: Workspace) -> str:
    """Return the part of a prompt that names the scratch folder and asks for the report."""
    scratch = space.run.scratch.of(space.place().root)
    return space.run.prompts.render("report", scratch=scratch.folder, report=scratch.report)
