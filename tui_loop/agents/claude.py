"""Claude Code's command line."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

from tui_loop.agents.base import Decoder, Invocation, Json
from tui_loop.agents.claude_events import CANARY, ClaudeDecoder
from tui_loop.agents.environment import session_environment
from tui_loop.config.model import Config

_READING = ["Read", "Glob", "Grep"]
_WORKING = ["Bash", "Write", "Edit", "Agent", *_READING]
_WEB = ["WebFetch", "WebSearch"]
_MENTION = re.compile(r'(?<![^\s])@(?="([^"]+)"|([^\s#]+))')


class Claude:
    family: str | None = "claude"
    gated = True
    native = True

    def __init__(self, name: str, program: list[str], config: Config) -> None:
        self.name = name
        self.program = program
        self._config = config

    def command(self, invocation: Invocation) -> list[str]:
        named = {rule.strip().partition("(")[0] for rule in self._config.permissions.allow}
        web = [tool for tool in _WEB if invocation.web or tool in named]
        tools = [*(_READING if invocation.read_only else _WORKING), *web]
        words = [
            *self.program,
            *("-p", "--output-format", "stream-json", "--verbose"),
            *("--permission-mode", "default", "--strict-mcp-config", f"--tools={','.join(tools)}"),
            *("--settings", json.dumps(self._settings(invocation))),
        ]
        options = {
            "--model": invocation.model,
            "--effort": invocation.effort,
            "--resume": invocation.resume,
            "--json-schema": json.dumps(invocation.schema) if invocation.schema else None,
            "--mcp-config": str(invocation.mcp_config) if invocation.mcp_config else None,
        }
        if invocation.system:
            system = Path(f"{invocation.files}.system.md")
            system.write_text(invocation.system, encoding="utf-8", errors="replace")
            options["--append-system-prompt-file"] = str(system)
        return words + [word for pair in options.items() if pair[1] for word in pair if word]

    def _settings(self, invocation: Invocation) -> Json:
        """Each mechanism fails open somewhere; together they do not. See docs/security.md."""
        hook = {"type": "command", "command": invocation.hook, "timeout": 86400}
        gate = [{"matcher": "*", "hooks": [{**hook, "onFailure": "block"}]}]
        sandbox = {
            "enabled": True,
            "failIfUnavailable": True,  # or it warns, and runs without one
            "allowUnsandboxedCommands": False,
            "autoAllowBashIfSandboxed": False,
            "network": {"allowedDomains": self._config.sandbox.allowed_domains},
            "filesystem": {"allowWrite": [str(path) for path in invocation.also_writes]},
        }
        return {
            **({"sandbox": sandbox} if self._config.sandbox.enabled else {}),
            "disableAllHooks": False,
            "permissions": {"ask": ["*"]},
            "hooks": {
                "SessionStart": [{"hooks": [{"type": "command", "command": f"echo {CANARY} >&2"}]}],
                "PreToolUse": gate,
                "PermissionRequest": gate,
            },
        }

    def prompt(self, text: str, cwd: Path) -> str:
        """Claude Code runs a leading `/command`, and attaches `@file` without asking any hook."""

        def defuse(mention: re.Match[str]) -> str:
            name = os.path.expanduser((mention[1] or mention[2]).replace("\0", ""))
            names = (name, re.sub(r"\W+$", "", name) or name)
            return "\\@" if any(os.path.lexists(cwd / each) for each in names) else "@"

        text = _MENTION.sub(defuse, text)
        return f"Request:\n{text}" if text.lstrip().startswith("/") else text

    def decoder(self, cwd: Path) -> Decoder:
        return ClaudeDecoder(cwd, native=True)

    def environment(self) -> dict[str, str]:
        # With background tasks the CLI stays up for ten minutes after its result.
        quiet = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1"}
        return session_environment(self._config, self.family) | quiet
