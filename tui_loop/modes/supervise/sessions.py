"""A turn of the Planner or the Executor, in a session that lasts from cycle to cycle."""

from __future__ import annotations

import json
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import UNSET

from tui_loop.agents.choice import Choice
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.verdict import Verdict, verdict
from tui_loop.modes.supervise import accounts, timeline
from tui_loop.modes.supervise.answers import ExecutorReport, PlannerDecision
from tui_loop.modes.supervise.context import SuperviseContext
from tui_loop.modes.supervise.task import RoleSession
from tui_loop.protocol.activity import Usage
from tui_loop.text import one_line

T = TypeVar("T", PlannerDecision, ExecutorReport)

# Where Claude Code would begin to compact a session by itself.
_CONTEXT, _LARGE_CONTEXT = 167_000, 967_000
_HANDOFF_TRIES = 2


async def ask(
    context: SuperviseContext,
    role_session: RoleSession,
    prompt: str,
    shape: type[T],
    objection: Callable[[T], str | None],
) -> Verdict[T]:
    """Ask the role's session.

    One whose context is full hands off first, and a lost one is replaced.
    """
    if role_session.session and (
        role_session.must_hand_off or _is_nearly_full(context, role_session)
    ):
        await _hand_off(context, role_session, shape)
    role_session.must_hand_off = False
    while True:
        resumed, tries = role_session.session, context.run.config.max_retries
        past = "" if resumed or role_session.handoff else timeline.recap(context.task)
        seed = context.run.prompts.render(
            "supervise-seed", handoff=role_session.handoff, record=past
        )
        answer = await _turn(context, role_session, seed + prompt, shape, objection, tries)
        if not resumed or not _forget_if_lost(context, role_session, answer.reply):
            return answer


async def _turn(
    context: SuperviseContext,
    role_session: RoleSession,
    prompt: str,
    shape: type[T],
    objection: Callable[[T], str | None],
    tries: int,
) -> Verdict[T]:
    run, task, agent = context.run, context.task, context.run.agent(role_session.choice.cli)

    def keep(_: Choice, session: str | None) -> None:
        if session and agent.can.resume:
            role_session.session, role_session.handoff = session, ""
            role_session.totals = run.budget.totals_of(session)
        context.save()

    if role_session.session:
        run.budget.note_totals(role_session.session, role_session.totals)
    settings = getattr(run.config.supervise, role_session.role)
    request = Request(
        prompt=prompt,
        choice=role_session.choice,
        place=context.space.place(),
        item=context.entry.id,
        label=str(context.entry.number),
        title=task.title,
        role=role_session.role,
        read_only=role_session is task.planner,
        system=run.prompts.render(
            role_session.role, task=task.text, instructions=settings.instructions
        ),
        resume=role_session.session,
        may_switch=False,
        on_limit=keep,
        before_session=partial(accounts.require_pinned, run, task, role_session.choice.cli),
    )
    try:
        answer = await verdict(run, request, shape, tries=tries, objection=objection)
    except BaseException:
        keep(role_session.choice, role_session.session)
        raise
    keep(role_session.choice, answer.reply.session)
    # Codex does not tell its context, but each token in it was new exactly once.
    role_session.context = (
        answer.reply.context
        or role_session.totals.input + role_session.totals.output
        or role_session.context
    )
    return answer


def _is_nearly_full(context: SuperviseContext, role_session: RoleSession) -> bool:
    settings = context.run.config.supervise
    usual = _LARGE_CONTEXT if "[1m]" in (role_session.choice.model or "") else _CONTEXT
    room: int = getattr(settings, role_session.role).context or usual
    return (
        not role_session.cannot_hand_off
        and role_session.context * 100 > room * settings.handoff_percent
    )


async def _hand_off(context: SuperviseContext, role_session: RoleSession, shape: type[T]) -> None:
    run, who, item = context.run, role_session.role.title(), context.entry.id

    def objection(answer: T) -> str | None:
        return "it has no `handoff`" if answer.handoff is UNSET else None

    prompt = run.prompts.render("supervise-handoff")
    answer = await _turn(context, role_session, prompt, shape, objection, _HANDOFF_TRIES)
    if answer.value:
        written = json.dumps(
            msgspec.to_builtins(answer.value.handoff), indent=1, ensure_ascii=False
        )
        run.notice(f"The {who} wrote a handoff, and goes on in a fresh session.", item=item)
        forget_session(role_session)
        role_session.handoff = written
    elif not _forget_if_lost(context, role_session, answer.reply):
        role_session.cannot_hand_off = True
        why = one_line(answer.problem, 200)
        run.notice(f"The {who} keeps its session, with no handoff: {why}", "warning", item=item)
    role_session.must_hand_off = False
    context.save()


def _forget_if_lost(context: SuperviseContext, role_session: RoleSession, reply: Reply) -> bool:
    fault = reply.fault
    if not fault or (fault.kind != "lost" and fault.cause != "context_full"):
        return False
    text = f"The {role_session.role.title()}'s session is lost; a fresh one starts from the record."
    context.run.notice(text, "warning", item=context.entry.id)
    forget_session(role_session)
    context.save()
    return True


def forget_session(role_session: RoleSession) -> None:
    (
        role_session.session,
        role_session.totals,
        role_session.context,
        role_session.cannot_hand_off,
    ) = None, Usage(), 0, False
