"""The agents, and the gate that holds them."""

from __future__ import annotations

import asyncio
import json
import shlex
import shutil
import sys
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from tui_loop.agents import probe
from tui_loop.agents.base import Agent
from tui_loop.agents.registry import agent_named
from tui_loop.cli.checkup.finding import Finding, State
from tui_loop.cli.context import Context
from tui_loop.errors import Stop
from tui_loop.files import read_text
from tui_loop.gate.call import Call, Decision
from tui_loop.gate.rulebook import Rulebook, claude_home
from tui_loop.gate.server import GateServer
from tui_loop.modes.plan.jobs import choice_for
from tui_loop.plan import select
from tui_loop.process.run import run
from tui_loop.text import plural

_BILLING = {
    "subscription": "billed to your subscription",
    "api": "billed to the API key",
    "openrouter": "billed through OpenRouter",
}
_SIGN_IN = {"claude": "claude auth login", "codex": "codex login"}
_KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY"}
_MCLOOP_HOOKS = ("telegram-permission-hook", ".mcloop/hooks/", "mcloop/session-start-hook")


def _in_use(context: Context) -> list[str]:
    config = context.config
    names = [config.cli, config.fallback_cli]
    with suppress(Stop, OSError):  # the plan has a finding of its own
        names += (choice_for(config, task).cli for task in select.pending(context.plan().read()))
    return list(dict.fromkeys(filter(None, names)))


async def agents(context: Context) -> AsyncIterator[Finding]:
    used = _in_use(context)
    names = dict.fromkeys([*used, "claude", "codex", *context.config.agents])
    for findings in await asyncio.gather(*(_agent(context, n, n in used) for n in names)):
        for finding in findings:
            yield finding


async def _agent(context: Context, name: str, used: bool) -> list[Finding]:
    """What is wrong with an agent that this project does not use is no fault."""
    try:
        agent = agent_named(name, context.config)
        probe.require_program(agent, context.project)
        version, login = await asyncio.gather(
            probe.version(agent, context.project), probe.login(agent, context.project)
        )
    except (Stop, OSError) as error:
        fault = Finding.of(name, "fault", error)
        return [fault if used else Finding(name, "off", f"not used here. {fault.text}")]
    finding = _standing(context, agent, version, login)
    if not used:
        return [Finding(name, "off", f"not used here. {finding.text}")]
    if agent.gated:
        return [finding]
    limit = "Its own sandbox is the only limit." if agent.native else "Nothing limits it."
    cure = "Use claude where the permission rules must hold, or run this agent in a container."
    return [finding, Finding(name, "warning", f"It has no permission gate. {limit}", cure)]


def _standing(context: Context, agent: Agent, version: str | None, login: probe.Login) -> Finding:
    name, billing, family = agent.name, context.config.billing, agent.family or ""
    if not agent.native:
        return Finding(name, "ok", f"{agent.program[0]} is there; its login is not tested")
    cure = f"Run '{_SIGN_IN[family]}'." if billing == "subscription" else f"Set {_KEYS[family]}."
    if login.signed_in is False and version:
        return Finding(name, "fault", f"Version {version} is not signed in.", cure)
    if version is None:
        text = "It does not tell its version, so it may be broken or too old."
        cure = f"Try '{shlex.join(agent.program)} --version', or reinstall it."
        return Finding(name, "warning" if name in context.config.agents else "fault", text, cure)
    if login.signed_in is None:
        return Finding(name, "warning", f"Version {version} does not say who is signed in.", cure)
    if billing == "api" and not {_KEYS[family], "ANTHROPIC_AUTH_TOKEN"} & set(agent.environment()):
        text = f'billing is "api", but no key is set, so {version} uses its login: {login.account}.'
        return Finding(name, "warning", text, cure)
    has_key = billing == "subscription" and "apikey" in "".join(
        filter(str.isalpha, login.account.lower())
    )
    billed = _BILLING["api" if has_key else billing]
    return Finding(name, "ok", f"{version}, signed in ({login.account}), {billed}")


async def gate(context: Context) -> AsyncIterator[Finding]:
    config = context.config
    if await _hook_answers(context) == ["allow", "deny", "blocked"]:
        yield Finding("gate", "ok", "the hook allows, denies, and shuts when the run is gone")
    else:
        text = "The permission hook does not work, so every tool call would be denied."
        yield Finding("gate", "fault", text, "Reinstall tui-loop, and check that TMPDIR is usable.")
    needed = ("bwrap", "socat") if config.sandbox.enabled and sys.platform == "linux" else ()
    if missing := [program for program in needed if not shutil.which(program)]:
        state: State = "fault" if "claude" in _in_use(context) else "warning"
        text = f"Claude Code's sandbox needs {' and '.join(missing)}."
        yield Finding("gate", state, text, "Install bubblewrap and socat, or turn [sandbox] off.")
    ours = context.project / ".claude"
    files = (
        claude_home(config) / "settings.json",
        ours / "settings.json",
        ours / "settings.local.json",
    )
    for path in dict.fromkeys(files):
        with suppress(OSError, ValueError, AttributeError, RecursionError):
            hooks = json.dumps(json.loads(read_text(path)).get("hooks"))
            if any(mark in hooks for mark in _MCLOOP_HOOKS):
                text = (
                    f"{path} still has a McLoop hook, which can ask twice and take the bot's taps."
                )
                yield Finding("gate", "warning", text, 'Remove its entries under "hooks".')


async def rules(context: Context) -> AsyncIterator[Finding]:
    book = Rulebook.load(context.config, context.project)
    if book.allow or book.deny:
        counts = f"{plural(len(book.allow), 'allow rule')}, {plural(len(book.deny), 'deny rule')}"
        yield Finding("gate", "ok", counts)
    for warning in book.warnings:
        yield Finding.of("gate", "warning", Stop(warning))


async def _hook_answers(context: Context) -> list[str]:
    """Put calls through the real hook and socket. Nothing is executed."""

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
