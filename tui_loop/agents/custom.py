"""Any other CLI: the prompt on stdin, no gate, and no login or version probe."""

from __future__ import annotations

from pathlib import Path

from tui_loop.agents.base import Decoder, Invocation
from tui_loop.agents.claude_events import ClaudeDecoder
from tui_loop.agents.codex import CodexDecoder
from tui_loop.agents.environment import session_environment
from tui_loop.config.model import AgentSettings, Config


class Custom:
    gated = False
    native = False

    def __init__(self, name: str, settings: AgentSettings, config: Config) -> None:
        self.name = name
        self.program = settings.command
        self.family: str | None = None if settings.output == "text" else settings.output
        self._config = config

    def command(self, invocation: Invocation) -> list[str]:
        """`{model}` in an argument is filled in; with no model it goes, and its option too."""
        words: list[str] = []
        for word in self.program:
            if "{model}" not in word or invocation.model:
                words.append(word.replace("{model}", invocation.model or ""))
            elif word == "{model}" and len(words) > 1 and words[-1].startswith("-"):
                words.pop()
        return words

    def prompt(self, text: str, cwd: Path) -> str:
        return text

    def decoder(self, cwd: Path) -> Decoder:
        if self.family is None:
            return Decoder()
        return (ClaudeDecoder if self.family == "claude" else CodexDecoder)(cwd, native=False)

    def environment(self) -> dict[str, str]:
        return session_environment(self._config, self.family)
