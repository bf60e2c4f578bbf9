"""The steps that most jobs are made of, and the parts of their prompts."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from tui_loop.agents.choice import Choice
from tui_loop.engine.job.job import Attempt, Failure, Step
from tui_loop.engine.job.note_files import keeps_file
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.report import BOX_STATUSES
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.turn import turn
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.observe import gui
from tui_loop.prompts.notes import MANIFEST, NOTES, rule_books
from tui_loop.records.journal import Resumable
from tui_loop.text import duration, fenced, listing, one_line, trim

DESCRIPTION_KEPT = 60_000  # characters of the plan's description
FEEDBACK_KEPT = 8000
_SILENT = "The agent stopped twice with no report and no last message, so it may not have finished."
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
        if attempt.is_restored:
            return None

        def on_limit(choice: Choice, session: str | None) -> None:
            totals = run.budget.totals_of(session)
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
        if _ended_in_silence(reply):
            reply = await _continued(attempt, request, reply)
        return take(attempt, reply)

    return step


def _ended_in_silence(reply: Reply) -> bool:
    return not (reply.fault or reply.has_last_word or reply.report.is_written)


async def _continued(attempt: Attempt, request: Request, silent: Reply) -> Reply:
    """Ask once more for a turn that stopped with no report and no message, and return the reply."""
    run = attempt.job.run
    run.notice("The agent stopped without a word; telling it to go on.", item=request.item)
    attempt.usage += silent.usage
    request = replace(request, prompt=run.prompts.render("continue", request=request.prompt))
    resume = silent.session if silent.choice == request.choice else None
    reply = await turn(run, replace(request, resume=resume))
    if reply.fault and reply.fault.kind == "lost":
        reply = await turn(run, request)
    if _ended_in_silence(reply):
        reply.report = replace(reply.report, doubts=(*reply.report.doubts, _SILENT))
    return reply


def take(attempt: Attempt, reply: Reply) -> Failure | None:
    """Count a reply toward the attempt. Return its failure, unless the session did the work."""
    attempt.earlier_doubts, attempt.reply = attempt.doubts, reply
    attempt.usage += reply.usage
    report = reply.report
    if reply.fault and reply.fault.timed_out and report.is_written:
        text = f"{reply.fault.message} It had written its report, so that counts."
        attempt.job.run.notice(text, "warning", item=attempt.job.item)
        reply.fault = None
    attempt.job.note_doubts(attempt.number, report.doubts)
    if report.status == "blocked":
        return Failure(f"Blocked: {reason_in(reply).rstrip('.')}", final=True, blocked=True)
    is_for_the_job = attempt.job.on_report and report.status in BOX_STATUSES
    if reply.fault is None and report.is_unfinished and not is_for_the_job:
        return not_done(reply)
    if reply.fault is None:
        return None
    reason, _, more = reply.fault.message.partition("\n")
    final_message = reply.message if reply.message not in reply.fault.message else ""
    return Failure(reason.rstrip("."), trim(f"{more}\n{final_message}".strip(), FEEDBACK_KEPT))


def reason_in(reply: Reply) -> str:
    """Return why the session gave its status: the report's reason, or else its last words."""
    return one_line(reply.report.reason or reply.message[-1000:], 1000) or "no reason was given"


def not_done(reply: Reply) -> Failure:
    why = reason_in(reply).rstrip(".")
    return Failure(f"Not done: the session reported '{reply.report.status}': {why}", advice=_FINISH)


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


def orders_text(space: Workspace, *, for_a_box: bool = False) -> str:
    """Return the standing orders that end every worker's prompt.

    `for_a_box` offers the statuses that only a plan's box can have.
    """
    plan = os.path.relpath(space.place().plan or space.project / "PLAN.md", space.project)
    checks = "\n".join(f"  - `{line}`" for line in space.place().checks)
    description = space.plan_guard.plan.description if space.plan_guard else ""
    extra = ""
    if gui.is_gui(space.project, description):
        extra = space.run.prompts.render("gui", appshot=gui.appshot_command())
    config, rules = space.run.config, rule_books(space.project)
    orders = space.run.prompts.render(
        "orders",
        checks=checks,
        accepted=one_line(listing(space.checks.memory.accepted_failures, 20), 3000),
        plan=plan,
        extra=extra,
        denials=_denials_text(space.run),
        rules=" and ".join(rules),
        manifest=keeps_file(space, MANIFEST, config.manifest) and not rules,
        notes=keeps_file(space, NOTES, config.notes),
        proof=config.require_proof,
    )
    return f"{orders.rstrip()}\n\n{report_text(space, for_a_box=for_a_box)}"


def _denials_text(run: Run) -> str:
    """Return the orders that say what the gate and the sandbox will not let a session do."""
    gated, sandboxed = run.agent(run.config.cli).can.gate, run.config.confines_agents
    strict = gated and not sandboxed
    confined = run.agent(run.config.cli).is_confined
    return run.prompts.render("denials", gated=gated, strict=strict, sandboxed=confined).rstrip()


def report_text(space: Workspace, *, for_a_box: bool = False) -> str:
    """Return the part of a prompt that names the scratch folder and asks for the report."""
    scratch = space.run.scratch.of(space.place().root)
    return space.run.prompts.render(
        "report",
        scratch=scratch.folder,
        report=scratch.report,
        time_limit=duration(space.run.config.timeouts.session),
        box=for_a_box,
    )
