"""From an agent's name to the agent."""

from __future__ import annotations

import re

from tui_loop.agents.base import Agent
from tui_loop.agents.claude import Claude
from tui_loop.agents.codex import Codex
from tui_loop.agents.custom import Custom
from tui_loop.config.model import AgentSettings, Config
from tui_loop.errors import BadInput
from tui_loop.text import did_you_mean

_BUILT_IN: dict[str, type[Claude | Codex]] = {"claude": Claude, "codex": Codex}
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
_KNOWN_MODELS = {
    "claude": r"(opus|sonnet|haiku|fable|opusplan|default|claude-[\w.-]+)(\[\w+\])?",
    "codex": r"(gpt-|o\d|codex-)[\w.-]*",
}


def agent_named(name: str, config: Config) -> Agent:
    settings = config.agents.get(name) or _PRESETS.get(name)
    maker = _BUILT_IN.get((settings and settings.drop_in) or name)
    if maker:
        return maker(name, settings.command if settings else [name], config)
    if settings:
        return Custom(name, settings, config, _KEYS.get(name, ()))
    known = sorted({*_BUILT_IN, *_PRESETS, *config.agents})
    raise BadInput(
        f"There is no agent '{name}'.{did_you_mean(name, known)} Choose one of "
        f"{', '.join(known)}, or describe yours under [agents.{name}]."
    )


def is_known_model(agent: Agent, model: str) -> bool:
    pattern = _KNOWN_MODELS.get(agent.family or "") if agent.native else None
    return pattern is None or "/" in model or re.fullmatch(pattern, model) is not None
