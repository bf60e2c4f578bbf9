"""Any other CLI: the prompt on stdin or as an argument; no gate, no login or version probe."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from tui_loop.agents.account import Account
from tui_loop.agents.backend import Backend, Capabilities
from tui_loop.agents.base import Decoder, Invocation
from tui_loop.agents.claude.account import claude_account
from tui_loop.agents.claude.events import ClaudeDecoder
from tui_loop.agents.codex.account import codex_account
from tui_loop.agents.codex.events import CodexDecoder
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.environment import session_environment
from tui_loop.agents.own_files import with_own_files
from tui_loop.agents.terminal import talk_on_terminal
from tui_loop.config.model import AgentSettings, Config
from tui_loop.files import read_file
from tui_loop.gate.server import Decide
from tui_loop.process.sandbox import confined

_LONGEST_ARGUMENT = 120_000  # bytes; Linux starts no process with one above 128 KiB


class Custom(Backend):
    def __init__(
        self,
        name: str,
        settings: AgentSettings,
        config: Config,
        project: Path,
        keys: Sequence[str] = (),
    ) -> None:
        """Set up the backend. `keys` are the variables that the CLI signs in with."""
        super().__init__(name, settings.command, config, project)
        self.can = Capabilities(cost=settings.output == "claude")
        self._output = settings.output
        self._keys = keys

    async def talk(self, request: Invocation, decide: Decide, conversation: Conversation) -> None:
        argv = filled_in(self.program_for(request.cwd), request)
        if request.confinement:
            names = (self.name, self._output, os.path.basename(self.program[0]))
            confinement = with_own_files(request.confinement, names, argv, request)
            argv = confined(argv, confinement, request.cwd, request.env)
        await talk_on_terminal(argv, request.env, request, conversation)

    def decoder(self, cwd: Path) -> Decoder:
        if self._output == "text":
            return Decoder()
        kind = ClaudeDecoder if self._output == "claude" else CodexDecoder
        return kind(cwd, self.account(), wrapped=True)

    def account(self) -> Account:
        if self._output == "claude":
            return claude_account(self.config, self.project)
        if self._output == "codex":
            return codex_account(self.config)
        return Account(session_environment(self.config, self._keys))

    async def version(self) -> None:
        """Return None without asking. An unknown program may take `--version` for a prompt."""


def filled_in(command: Sequence[str], request: Invocation) -> list[str]:
    """Return the command with `{model}`, `{effort}` and `{prompt}` filled in.

    With no model or effort, that argument is left out, and so is the option before it.
    """
    values = {"{model}": request.model, "{effort}": request.effort}
    words: list[str] = []
    for word in command:
        name = next((name for name in values if name in word), None)
        if word == "{prompt}":
            words.append(_as_argument(request.prompt_file))
        elif name is None:
            words.append(word)
        elif value := values[name]:
            words.append(word.replace(name, value))
        elif word == name and len(words) > 1 and words[-1].startswith("-"):
            words.pop()
    return words


def _as_argument(prompt: Path) -> str:
    data = read_file(prompt).replace(b"\0", b"")
    if len(data) > _LONGEST_ARGUMENT:
        return f"Your request is too long to give here. Read all of {prompt}, and do as it says."
    # The CLI would take `--help` for an option, and a lone `update` for one of its commands.
    is_safe = len(data.split(maxsplit=1)) > 1 and not data.startswith(b"-")
    return os.fsdecode(data if is_safe else b"Request:\n" + data)
