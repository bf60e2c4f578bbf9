"""From an agent's name to its backend."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from tui_loop.agents.acp.presets import PRESETS, Preset
from tui_loop.agents.backend import Backend
from tui_loop.agents.claude.backend import Claude
from tui_loop.agents.codex.backend import Codex
from tui_loop.agents.custom import Custom
from tui_loop.config.model import AgentSettings, Config
from tui_loop.errors import BadInput, SetupFault
from tui_loop.text import did_you_mean

_BUILT_IN: dict[str, type[Backend]] = {"claude": Claude, "codex": Codex}
ALWAYS_LISTED = tuple(_BUILT_IN)  # doctor lists the other presets only where they are installed
_PRESETS = {
    # Cursor documents the prompt only as an argument. Without --trust it stops to ask about a
    # folder that it has not seen.
    "cursor": AgentSettings(
        command=[
            *("agent", "--print", "--force", "--trust", "--output-format", "text"),
            *("--model", "{model}", "{prompt}"),
        ]
    ),
}
_KEYS = {"cursor": ["CURSOR_API_KEY"]}


def known_agents(config: Config) -> list[str]:
    return list(dict.fromkeys([*_BUILT_IN, *PRESETS, *_PRESETS, *config.agents]))


def require_installed(agent: Backend) -> None:
    """Raise SetupFault if the agent's program is missing, naming the agents that are there."""
    try:
        agent.find_program()
    except SetupFault as missing:
        others = []
        for name in known_agents(agent.config):
            with suppress(SetupFault):
                agent_named(name, agent.config, agent.project).find_program()
                others.append(f"--cli {name}")
        choice = f" Or use one that is installed: {', '.join(others)}." if others else ""
        raise SetupFault(f"{missing}{choice}") from None


def agent_named(name: str, config: Config, project: Path = Path()) -> Backend:
    settings = config.agents.get(name) or _PRESETS.get(name)
    if settings.protocol == "acp" if settings else name in PRESETS:
        from tui_loop.agents.acp.backend import Acp

        command = settings.command if settings else ()
        return Acp(name, command, PRESETS.get(name, Preset()), config, project)
    maker = _BUILT_IN.get((settings and settings.drop_in) or name)
    if maker:
        return maker(name, settings.command if settings else [name], config, project)
    if settings:
        return Custom(name, settings, config, project, _KEYS.get(name, ()))
    known = sorted(known_agents(config))
    raise BadInput(
        f"There is no agent '{name}'.{did_you_mean(name, known)} Choose one of "
        f"{', '.join(known)}, or describe yours under [agents.{name}]."
    )
