"""turn: one request to an agent, which waits out limits and outages until it has a reply."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace

from tui_loop.agents.base import Fault
from tui_loop.agents.choice import Choice
from tui_loop.agents.environment import dropped_in
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import confirm_gateway, tell_of_dropped
from tui_loop.engine.turn.report import read_report
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.session import Session
from tui_loop.errors import Paused, SetupFault
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import StateChanged
from tui_loop.text import duration, one_line

_MOST_OUTAGES = 12
_LONGEST_BACKOFF = 300
_AFTER_RESET = 2  # seconds, for clocks that differ a little


async def turn(run: Run, request: Request) -> Reply:
    """Send the request to an agent, and return its reply.

    A limit or an outage is waited out and the session resumed; neither reaches the caller.

    A fault that no retry can fix, such as being logged out, raises SetupFault.
    """
    if not request.has_scratch:
        return await _until_answered(run, request)
    scratch = run.scratch.of(request.place.root)
    scratch.make()
    try:
        reply = await _until_answered(run, request)
        reply.report = read_report(scratch.report)
        if reply.report.status == "blocked":
            given = {
                **run.agent(reply.choice.cli).environment(),
                **request.place.env,
                **request.env,
            }
            tell_of_dropped(run, request.item, dropped_in(reply.report.reason, given))
        return reply
    finally:
        scratch.remove()


async def _until_answered(run: Run, request: Request) -> Reply:
    cut_short: dict[Choice, str] = {}  # sessions to pick up again
    denied: list[str] = []
    usage, outages, limits = Usage(), 0, 0
    while True:
        if not request.in_background and (spent := run.budget.spent()):
            raise Paused(f"{spent} {run.resume_hint}")
        choice = await _available(run, request)
        await confirm_gateway(run, choice.cli)
        if request.before_session:
            await request.before_session()
        _show(run, request, StateChanged("working", request.item))
        reply = await Session(
            run, _adapted_request(run, request, choice, cut_short.get(choice))
        ).run()
        usage, denied = usage + reply.usage, [*denied, *reply.denied]
        fault = reply.fault
        if fault and fault.kind == "lost" and cut_short.pop(choice, None):
            continue
        if fault is None or fault.kind in ("failed", "lost"):
            return replace(reply, usage=usage, denied=denied)
        if fault.kind == "setup":
            raise SetupFault(f"{choice.cli} cannot work: {fault.message}")
        if reply.session and run.agent(choice.cli).can.resume:
            cut_short[choice] = reply.session
        if fault.kind in ("limit", "budget") and request.on_limit:
            request.on_limit(choice, cut_short.get(choice))
        if fault.kind == "budget":  # a lane's share may be spent while the run has more
            if not (reply.usage.cost or run.budget.spent()):
                raise Paused(f"Paused: {choice} stopped at its cost limit. {run.resume_hint}")
        elif fault.kind == "limit":
            limits += 1
            _note_limit(run, request, choice, fault, limits)
        else:
            outages += 1
            await _back_off(run, request, fault, outages)


def _adapted_request(run: Run, request: Request, choice: Choice, cut_short: str | None) -> Request:
    """Return the request with the prompt and resume id that this agent needs."""
    can = run.agent(choice.cli).can
    prompt = request.prompt
    resume = request.resume if choice == request.choice and can.resume else None
    if cut_short:
        resume = cut_short
        prompt = run.prompts.render("resume", request=prompt)
    elif request.system and not resume and not can.instructions:
        prompt = f"{request.system}\n\n{prompt}"
    web = request.web or run.config.allow_web_tools
    return replace(request, choice=choice, prompt=prompt, resume=resume, web=web)


def _account(run: Run, choice: Choice) -> str:
    return f"{choice} ({run.config.billing})"  # some limits are on one model only


async def _available(run: Run, request: Request) -> Choice:
    """Return the first choice of agent that is not at a limit. If all are, wait for one."""
    choices = [request.choice]
    other = run.config.fallback_cli
    if other and other != request.choice.cli and request.may_switch:
        choices.append(Choice(other))
    waited = False
    while True:
        ends = [run.limits.until(_account(run, choice)) for choice in choices]
        if None in ends:
            break
        until = min(filter(None, ends))
        if not waited:
            waited = True
            run.require_budget(until)
            _show(run, request, StateChanged("limited", request.item, until, str(request.choice)))
        # Short sleeps against the wall clock: a long one stands still while a laptop sleeps.
        await asyncio.sleep(min(until - time.time(), 1))
    choice = choices[ends.index(None)]
    if waited:
        run.notice(f"The wait is over; going on with {choice}.", item=request.item, topic="resumed")
    elif choice != request.choice:
        run.notice(f"{request.choice} is at its limit; using {choice}.", item=request.item)
    return choice


def _note_limit(run: Run, request: Request, choice: Choice, fault: Fault, count: int) -> None:
    now, poll = time.time(), run.config.timeouts.limit_poll
    if fault.until is None:
        until = now + poll
    elif fault.until > now:
        until = fault.until + _AFTER_RESET
    else:  # the stated time has passed, and the limit still holds
        until = now + min(poll, _AFTER_RESET * 2 ** min(count, 10))
    run.limits.set(_account(run, choice), until)
    needs_day = until - now > 12 * 3600
    clock = time.strftime("%a %H:%M" if needs_day else "%H:%M", time.localtime(until))
    run.notice(
        f"{choice} is at its usage limit; trying it again at {clock}, in {duration(until - now)}. "
        f"No attempt is spent. ({one_line(fault.message, 200)})",
        "warning",
        item=request.item,
        topic="limit",
    )


async def _back_off(run: Run, request: Request, fault: Fault, count: int) -> None:
    said = one_line(fault.message, 200)
    if count > _MOST_OUTAGES:
        raise Paused(f"The service failed {count} times in a row: {said}\n{run.resume_hint}")
    wait = min(run.config.timeouts.backoff * 2 ** (count - 1), _LONGEST_BACKOFF)
    run.require_budget(time.time() + wait)
    run.notice(f"{said}; trying again in {duration(wait)}.", "warning", item=request.item)
    _show(run, request, StateChanged("retrying", request.item, time.time() + wait, said))
    await asyncio.sleep(wait)


def _show(run: Run, request: Request, state: StateChanged) -> None:
    if not request.in_background:
        run.emit(state)
