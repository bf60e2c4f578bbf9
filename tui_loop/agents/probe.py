"""Asking a CLI whether it is there, new enough and signed in."""

from __future__ import annotations

import json
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from tui_loop.agents.base import Agent
from tui_loop.errors import SetupFault
from tui_loop.process.run import Finished, run
from tui_loop.text import one_line

# The gate needs `onFailure` in hooks.
_OLDEST = {"claude": (2, 1, 295)}
_PACKAGES = {"claude": "@anthropic-ai/claude-code", "codex": "@openai/codex"}


@dataclass(frozen=True, slots=True)
class Login:
    signed_in: bool | None  # None when the CLI did not say
    account: str  # an address and organisation, or how it authenticates


def require_program(agent: Agent, cwd: Path) -> None:
    program = agent.program[0]
    if shutil.which(str(cwd / program) if "/" in program else program, path=_path(agent)):
        return
    package = _PACKAGES.get(agent.name)
    cure = f"'npm install -g {package}'" if package else f"or mend [agents.{agent.name}] command"
    raise SetupFault(
        f"The agent's program '{program}' was not found. Install it{' with' if package else ','} "
        f"{cure}."
    )


def _path(agent: Agent) -> str | None:
    return agent.environment().get("PATH")


async def _ask(agent: Agent, cwd: Path, *words: str) -> Finished:
    return await run([*agent.program, *words], cwd=cwd, env=agent.environment(), timeout=20)


async def version(agent: Agent, cwd: Path) -> str | None:
    """The CLI's version, where it tells one. One that is too old is a set-up fault."""
    if not agent.native:
        return None
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", (await _ask(agent, cwd, "--version")).text)
    oldest = _OLDEST.get(agent.family or "", ())
    if found and tuple(map(int, found.groups())) < oldest:
        raise SetupFault(
            f"{agent.name} {found[0]} is too old: the permission gate needs "
            f"{'.'.join(map(str, oldest))} or newer. Run '{agent.program[0]} update'."
        )
    return found[0] if found else None


async def login(agent: Agent, cwd: Path) -> Login:
    """This only advises: neither CLI tests its key, and Codex ignores one in the environment."""
    if not agent.native:
        return Login(None, "")
    if agent.family == "codex":
        if keys := {"CODEX_API_KEY", "OPENROUTER_API_KEY"} & agent.environment().keys():
            return Login(True, f"the key in {min(keys)}")
        said = await _ask(agent, cwd, "login", "status")
        # Its last words can be part of a key.
        return Login(said.ok, one_line(said.text.rpartition("\n")[2].partition(" - ")[0]))
    try:
        status = json.loads((await _ask(agent, cwd, "auth", "status")).out)
        who = [status.get(key) for key in ("email", "orgName")]
        how = [status.get(key) for key in ("authMethod", "apiKeySource")]
        account = ", ".join(str(part) for part in (who if who[0] else how) if part)
        return Login(bool(status["loggedIn"]), one_line(account))
    except (ValueError, KeyError, AttributeError):
        return Login(None, "")
