"""Any other CLI: the prompt on stdin or as an argument; no gate, no login or version probe."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from tui_loop.agents.base import Decoder, Invocation
from tui_loop.agents.claude_events import ClaudeDecoder
from tui_loop.agents.codex import CodexDecoder
from tui_loop.agents.environment import session_environment
from tui_loop.config.model import AgentSettings, Config

_LONGEST_ARGUMENT = 120_000  # bytes; Linux starts no process with one above 128 KiB


class Custom:
    gated = False
    native = False

    def __init__(
        self, name: str, settings: AgentSettings, config: Config, keys: Sequence[str] = ()
    ) -> None:
        """`keys` are the variables that it signs in with."""
        self.name = name
        self.program = settings.command
        self.family: str | None = None if settings.output == "text" else settings.output
        self._config = config
        self._keys = keys

    def command(self, invocation: Invocation) -> list[str]:
        """`{model}` in an argument is filled in; with no model it goes, and its option too.

        An argument that is `{prompt}` becomes the prompt.
        """
        words: list[str] = []
        for word in self.program:
            if word == "{prompt}":
                words.append(_as_argument(Path(f"{invocation.files}.prompt.md")))
            elif "{model}" not in word or invocation.model:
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
        keys = {name: os.environ[name] for name in self._keys if name in os.environ}
        return keys | session_environment(self._config, self.family)


def _as_argument(prompt: Path) -> str:
    data = prompt.read_bytes().replace(b"\0", b"")
    if len(data) > _LONGEST_ARGUMENT:
        return f"Your request is too long to give here. Read all of {prompt}, and do as it says."
    # The CLI would take `--help` for an option, and a lone `update` for one of its commands.
    is_safe = len(data.split(maxsplit=1)) > 1 and not data.startswith(b"-")
    return os.fsdecode(data if is_safe else b"Request:\n" + data)
