"""A turn of the Planner or the Executor, in a session that lasts from cycle to cycle."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import msgspec
from msgspec import UNSET

from tui_loop.agents.base import Usage
from tui_loop.engine.turn.request import Choice, Reply, Request
from tui_loop.engine.turn.verdict import Verdict, verdict
from tui_loop.modes.supervise import accounts, timeline
from tui_loop.modes.supervise.answers import Decision, Report
from tui_loop.modes.supervise.desk import Desk
from tui_loop.modes.supervise.task import Seat
from tui_loop.text import one_line

T = TypeVar("T", Decision, Report)

# Where Claude Code would begin to compact a session by itself.
_CONTEXT, _LARGE_CONTEXT = 167_000, 967_000
_OVERFLOWED = re.compile("prompt_too_long|ran out of room")
_HANDOFF_TRIES = 2


async def ask(
    desk: Desk, seat: Seat, prompt: str, shape: type[T], objection: Callable[[T], str | None]
) -> Verdict[T]:
    """Ask this seat's session; a full one hands off first, and a lost one is replaced."""
    if seat.session and (seat.must_hand_off or _is_nearly_full(desk, seat)):
        await _hand_off(desk, seat, shape)
    seat.must_hand_off = False
    while True:
        resumed, tries = seat.session, desk.run.config.max_retries
        past = "" if resumed or seat.handoff else timeline.recap(desk.task)
        seed = desk.run.prompts.render("supervise-seed", handoff=seat.handoff, record=past)
        answer = await _turn(desk, seat, seed + prompt, shape, objection, tries)
        if not resumed or not _forget_if_lost(desk, seat, answer.reply):
            return answer


async def _turn(
    desk: Desk,
    seat: Seat,
    prompt: str,
    shape: type[T],
    objection: Callable[[T], str | None],
    tries: int,
) -> Verdict[T]:
    run, task, agent = desk.run, desk.task, desk.run.agent(seat.choice.cli)

    def keep(_: Choice, session: str | None) -> None:
        if session and agent.can.resume:
            seat.session, seat.handoff = session, ""
            seat.totals = run.session_totals.get(session, Usage())
        desk.save()

    if seat.session:
        run.session_totals[seat.session] = seat.totals
    settings = getattr(run.config.supervise, seat.role)
    request = Request(
        prompt=prompt,
        choice=seat.choice,
        place=desk.space.place,
        item=desk.entry.id,
        label=str(desk.entry.number),
        title=task.title,
        role=seat.role,
        read_only=seat is task.planner,
        system=run.prompts.render(seat.role, task=task.text, instructions=settings.instructions),
        resume=seat.session,
        may_switch=False,
        on_limit=keep,
        before_session=partial(accounts.require_pinned, run, task, seat.choice.cli),
    )
    try:
        answer = await verdict(run, request, shape, tries=tries, objection=objection)
    except BaseException:
        keep(seat.choice, seat.session)
        raise
    keep(seat.choice, answer.reply.session)
    # Codex does not tell its context, but each token in it was new exactly once.
    seat.context = answer.reply.context or seat.totals.input + seat.totals.output or seat.context
    return answer


def _is_nearly_full(desk: Desk, seat: Seat) -> bool:
    settings = desk.run.config.supervise
    usual = _LARGE_CONTEXT if "[1m]" in (seat.choice.model or "") else _CONTEXT
    room: int = getattr(settings, seat.role).context or usual
    return not seat.cannot_hand_off and seat.context * 100 > room * settings.handoff_percent


async def _hand_off(desk: Desk, seat: Seat, shape: type[T]) -> None:
    run, who, item = desk.run, seat.role.title(), desk.entry.id

    def objection(answer: T) -> str | None:
        return "it has no `handoff`" if answer.handoff is UNSET else None

    prompt = run.prompts.render("supervise-handoff")
    answer = await _turn(desk, seat, prompt, shape, objection, _HANDOFF_TRIES)
    if answer.value:
        written = json.dumps(
            msgspec.to_builtins(answer.value.handoff), indent=1, ensure_ascii=False
        )
        run.notice(f"The {who} wrote a handoff, and goes on in a fresh session.", item=item)
        vacate(seat)
        seat.handoff = written
    elif not _forget_if_lost(desk, seat, answer.reply):
        seat.cannot_hand_off = True
        why = one_line(answer.problem, 200)
        run.notice(f"The {who} keeps its session, with no handoff: {why}", "warning", item=item)
    seat.must_hand_off = False
    desk.save()


def _forget_if_lost(desk: Desk, seat: Seat, reply: Reply) -> bool:
    fault = reply.fault
    if not fault or (fault.kind != "lost" and not _OVERFLOWED.search(fault.message)):
        return False
    text = f"The {seat.role.title()}'s session is lost; a fresh one starts from the record."
    desk.run.notice(text, "warning", item=desk.entry.id)
    vacate(seat)
    desk.save()
    return True


def vacate(seat: Seat) -> None:
    seat.session, seat.totals, seat.context, seat.cannot_hand_off = None, Usage(), 0, False
