"""The agents, and the gate that holds them."""

from __future__ import annotations

import asyncio
import json
import shlex
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from tui_loop import limits
from tui_loop.agents.account import Login
from tui_loop.agents.backend import Backend
from tui_loop.agents.environment import how_to_keep
from tui_loop.agents.registry import ALWAYS_LISTED, agent_named, known_agents, require_installed
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.documents import parse_json
from tui_loop.engine.tasks.jobs import choice_for
from tui_loop.engine.turn.agents import require_cost
from tui_loop.errors import Stop
from tui_loop.files import read_text
from tui_loop.gate.call import Call, Decision
from tui_loop.gate.rulebook import Rulebook, claude_home
from tui_loop.gate.server import GateServer
from tui_loop.plan import select
from tui_loop.process.run import run
from tui_loop.text import plural

_MCLOOP_HOOKS = ("telegram-permission-hook", ".mcloop/hooks/", "mcloop/session-start-hook")


def _in_use(context: Context) -> list[str]:
    config = context.config
    names = [config.cli, config.fallback_cli, config.judge_cli]
    with suppress(Stop, OSError):  # the plan has a finding of its own
        names += (choice_for(config, task).cli for task in select.pending(context.plan().read()))
    return list(dict.fromkeys(filter(None, names)))


async def agents(context: Context) -> AsyncIterator[DoctorResult]:
    used = _in_use(context)
    names = dict.fromkeys([*used, *known_agents(context.config)])
    for findings in await asyncio.gather(*(_agent(context, n, n in used) for n in names)):
        for finding in findings:
            yield finding


async def _agent(context: Context, name: str, used: bool) -> list[DoctorResult]:
    """Examine one agent. What is wrong with one that this project does not use is no fault."""
    try:
        agent = agent_named(name, context.config, context.project)
        require_installed(agent)
        if used:
            require_cost(agent, context.config)
        finding = _standing(context, agent, *await asyncio.gather(agent.version(), agent.login()))
    except (Stop, OSError) as error:
        if not (used or name in ALWAYS_LISTED or name in context.config.agents):
            return []
        fault = DoctorResult.of(name, "fault", error)
        return [fault if used else DoctorResult(name, "off", f"not used here. {fault.text}")]
    if not used:
        return [DoctorResult(name, "off", f"not used here. {finding.text}")]
    findings, account = [finding], agent.account()
    if finding.state != "fault" and account.needs_consent(context.config):
        text = (
            f"Your login would go to the gateway at {account.gateway}. A run asks first, and stops "
            "if nobody is there."
        )
        findings.append(DoctorResult(name, "warning", text, account.consent_hint))
    if warning := agent.gate_warning():
        hint = "Use claude where the permission rules must hold."
        if not context.config.unattended:
            hint += " --unattended adds a sandbox."
        findings.append(DoctorResult(name, "warning", f"It {warning}", hint))
    needed = agent.sandbox_programs if sys.platform == "linux" else ()
    if missing := [program for program in needed if not shutil.which(program)]:
        text = f"The sandbox of {name} needs {' and '.join(missing)}."
        hint = "Install bubblewrap and socat, or turn [sandbox] off."
        findings.append(DoctorResult("gate", "fault", text, hint))
    return findings


def _standing(
    context: Context, agent: Backend, version: str | None, login: Login | None
) -> DoctorResult:
    name = agent.name
    if login is None:
        there = f"{agent.program[0]} {version}" if version else agent.program[0]
        return DoctorResult(name, "ok", f"{there} is there; its login is not tested")
    if version is None:
        text = "It does not tell its version, so it may be broken or too old."
        hint = f"Try '{shlex.join(agent.program)} --version', or reinstall it."
        if dropped := agent.dropped_by_launcher():
            hint = how_to_keep(dropped)
        return DoctorResult(
            name, "warning" if name in context.config.agents else "fault", text, hint
        )
    if login.signed_in is False:
        return DoctorResult(name, "fault", f"Version {version} is not signed in.", login.hint)
    if login.signed_in is None:
        text = f"Version {version} does not say who is signed in."
        return DoctorResult(name, "warning", text, login.hint)
    if context.config.billing == "api" and "your subscription" in login.billed:
        text = f'billing is "api", but no key is set, so {version} uses its login: {login.account}.'
        return DoctorResult(name, "warning", text, login.hint)
    return DoctorResult(name, "ok", f"{version}, signed in ({login.account}), {login.billed}")


async def gate(context: Context) -> AsyncIterator[DoctorResult]:
    config = context.config
    if await _hook_answers(context) == ["allow", "deny", "blocked"]:
        yield DoctorResult("gate", "ok", "the hook allows, denies, and shuts when the run is gone")
    else:
        text = "The permission hook does not work, so every tool call would be denied."
        yield DoctorResult(
            "gate", "fault", text, "Reinstall tui-loop, and check that TMPDIR is usable."
        )
    ours = context.project / ".claude"
    files = (
        claude_home(config) / "settings.json",
        ours / "settings.json",
        ours / "settings.local.json",
    )
    for path in dict.fromkeys(files):
        with suppress(OSError, ValueError, AttributeError):
            hooks = json.dumps(parse_json(read_text(path, limits.SETTINGS)).get("hooks"))
            if any(mark in hooks for mark in _MCLOOP_HOOKS):
                text = (
                    f"{path} still has a McLoop hook, which can ask twice and take the bot's taps."
                )
                yield DoctorResult("gate", "warning", text, 'Remove its entries under "hooks".')


async def rules(context: Context) -> AsyncIterator[DoctorResult]:
    book = Rulebook.load(context.config, context.project)
    if book.allow or book.deny:
        counts = f"{plural(len(book.allow), 'allow rule')}, {plural(len(book.deny), 'deny rule')}"
        yield DoctorResult("gate", "ok", counts)
    for warning in book.warnings:
        yield DoctorResult.of("gate", "warning", Stop(warning))


async def _hook_answers(context: Context) -> list[str]:
    """Send calls through the real hook and socket. Nothing is executed."""

    async def decide(call: Call) -> Decision:
        return Decision(call.tool == "Read", "a test")

    async def ask(hook: str, tool: str) -> str:
        call = {"hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": {}, "cwd": "/"}
        given = json.dumps(call).encode()
        done = await run(
            ["/bin/sh", "-c", hook], cwd=context.project, env={}, stdin=given, timeout=20
        )
        with suppress(ValueError, KeyError, TypeError):
            return str(json.loads(done.out)["hookSpecificOutput"]["permissionDecision"])
        return "blocked" if done.code == 2 else "no answer"

    with closing(GateServer()) as server:
        async with server.session(decide) as hook:
            answers = [await ask(hook, "Read"), await ask(hook, "Bash")]
    return [*answers, await ask(hook, "Read")]
