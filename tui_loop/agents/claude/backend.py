"""Claude Code's command line."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from tui_loop.agents.account import Account, Login, billed_to
from tui_loop.agents.backend import Backend, Capabilities
from tui_loop.agents.base import Decoder, Invocation, Json
from tui_loop.agents.claude.account import claude_account
from tui_loop.agents.claude.events import CANARY, ClaudeDecoder
from tui_loop.agents.claude.sandbox import reach_near_indexes, sandbox_settings
from tui_loop.agents.claude.shell_prefix import PREFIX, prefix_variables, with_claudes_files
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.terminal import talk_on_terminal
from tui_loop.config.model import Config
from tui_loop.errors import SetupFault
from tui_loop.files import write_atomic
from tui_loop.gate.call import READS, TO_DO
from tui_loop.gate.rulebook import claude_home
from tui_loop.gate.server import Decide
from tui_loop.text import one_line

_OLDEST = (2, 1, 295)  # the gate needs `onFailure` in hooks
_WORKING = ["Bash", "Write", "Edit", "NotebookEdit", "Agent", "Skill", *TO_DO, *READS]
_WEB = ["WebFetch", "WebSearch"]
_MENTION = re.compile(r'(?<![^\s])@(?="([^"]+)"|([^\s#]+))')
_SWITCHES = {
    "CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1",  # or it stays up for ten minutes after its result
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # or it is told to write outside the project
}


class Claude(Backend):
    install = "npm install -g @anthropic-ai/claude-code"
    known_models = r"(opus|sonnet|haiku|fable|opusplan|default|claude-[\w.-]+)(\[\w+\])?"
    role_models = {"planner": "opus", "executor": "sonnet"}

    def __init__(self, name: str, program: Sequence[str], config: Config, project: Path) -> None:
        super().__init__(name, program, config, project)
        self.can = Capabilities(
            resume=True,
            schemas=True,
            instructions=True,
            read_only=True,
            gate=True,
            changes_calls=True,
            sandbox=config.sandbox.enabled,
            limits_hosts=config.limits_hosts,
            cost=True,
        )
        self.sandbox_programs = ("bwrap", "socat") if config.limits_hosts else ()

    async def talk(self, request: Invocation, decide: Decide, conversation: Conversation) -> None:
        async with request.hooks.session(decide) as hook:
            argv = self._command(request, hook)
            await talk_on_terminal(
                argv, request.env | _SWITCHES | reach_near_indexes(request), request, conversation
            )

    def _command(self, invocation: Invocation, hook: str) -> list[str]:
        named = {rule.strip().partition("(")[0] for rule in self.config.permissions.allow}
        web = [tool for tool in _WEB if invocation.web or tool in named]
        tools = [*(READS if invocation.read_only else _WORKING), *web]
        words = [
            *self.program_for(invocation.cwd),
            *("-p", "--output-format", "stream-json", "--verbose"),
            *("--permission-mode", "default", "--strict-mcp-config", f"--tools={','.join(tools)}"),
            *("--settings", json.dumps(self._settings(invocation, hook))),
        ]
        options = {
            "--model": invocation.model,
            "--effort": invocation.effort,
            "--resume": invocation.resume,
            "--max-budget-usd": f"{invocation.max_cost:.6f}" if invocation.max_cost else None,
            "--json-schema": json.dumps(invocation.schema) if invocation.schema else None,
            "--mcp-config": _mcp_config(invocation),
        }
        if invocation.system:
            system = Path(f"{invocation.files}.system.md")
            system.write_text(invocation.system, encoding="utf-8", errors="replace")
            options["--append-system-prompt-file"] = str(system)
        return words + [word for pair in options.items() if pair[1] for word in pair if word]

    def _settings(self, invocation: Invocation, command: str) -> Json:
        """Return the `--settings` that send every tool call to the gate.

        Each mechanism alone fails open in some case; together they do not.
        See docs/contributing/architecture.md.
        """
        hook = {"type": "command", "command": command, "timeout": 86400}
        gate = [{"matcher": "*", "hooks": [{**hook, "onFailure": "block"}]}]
        canary = f"echo {CANARY} >&2"
        return {
            **self._confining(invocation, [command, canary]),
            "disableAllHooks": False,
            "disableSkillShellExecution": True,  # a skill's own commands would pass no hook
            "permissions": {"ask": ["*"]},
            "hooks": {
                "SessionStart": [{"hooks": [{"type": "command", "command": canary}]}],
                "PreToolUse": gate,
                "PermissionRequest": gate,
            },
        }

    def _confining(self, invocation: Invocation, our_hooks: Sequence[str]) -> Json:
        """Return the settings that confine what it starts. No project's settings can undo them."""
        if invocation.confinement is None:
            return {}
        confinement = with_claudes_files(invocation.confinement, claude_home(self.config))
        variables = prefix_variables(invocation, confinement, our_hooks)
        # Only its own sandbox can limit hosts. Otherwise ours serves, as it does for the checks.
        if not self.can.limits_hosts:
            temporary = invocation.env["TMPDIR"]  # each command notes its working folder there
            return {"env": variables | {"CLAUDE_CODE_TMPDIR": temporary}}
        confinement = confinement.giving("read", variables[PREFIX])
        return {"env": variables, "sandbox": sandbox_settings(self.config, invocation, confinement)}

    def prompt(self, request: Invocation) -> str:
        """Return the prompt, with a leading `/` and each `@file` made harmless.

        Claude Code runs a leading `/command`, and attaches `@file` without asking any hook.
        """

        def defuse(mention: re.Match[str]) -> str:
            name = os.path.expanduser((mention[1] or mention[2]).replace("\0", ""))
            names = (name, re.sub(r"\W+$", "", name) or name)
            return "\\@" if any(os.path.lexists(request.cwd / each) for each in names) else "@"

        text = _MENTION.sub(defuse, request.prompt)
        return f"Request:\n{text}" if text.lstrip().startswith("/") else text

    def decoder(self, cwd: Path) -> Decoder:
        return ClaudeDecoder(cwd, self.account())

    def account(self) -> Account:
        return claude_account(self.config, self.project)

    async def version(self) -> str | None:
        version = await super().version()
        if version and tuple(map(int, version.split("."))) < _OLDEST:
            raise SetupFault(
                f"{self.name} {version} is too old: the permission gate needs "
                f"{'.'.join(map(str, _OLDEST))} or newer. Run '{self.program[0]} update'."
            )
        return version

    async def login(self) -> Login:
        account, is_metered = self.account(), self.config.billing == "api"
        hint = "Set ANTHROPIC_API_KEY." if is_metered else "Run 'claude auth login'."
        if account.sends_login:
            hint = account.give_key
        try:
            status = json.loads((await self.ask("auth", "status")).out)
            signed_in = bool(status["loggedIn"])
        except (ValueError, KeyError, TypeError):
            return Login(None, "", billed_to(account, self.config, False), hint)
        who = [status.get(key) for key in ("email", "orgName")]
        how = [status.get(key) for key in ("authMethod", "apiKeySource")]
        name = ", ".join(str(part) for part in (who if who[0] else how) if part)
        billed = billed_to(account, self.config, login_is_key=how[0] == "api_key" or bool(how[1]))
        if (provider := status.get("apiProvider") or "firstParty") != "firstParty":
            billed = f"billed by {one_line(str(provider))}"  # such as Bedrock or Vertex
        return Login(signed_in, one_line(name), billed, hint)


def _mcp_config(invocation: Invocation) -> str | None:
    """Write the MCP servers to a private file, since their settings may hold a token."""
    if not invocation.mcp_servers:
        return None
    path = invocation.hooks.folder / "mcp.json"
    data = json.dumps({"mcpServers": invocation.mcp_servers})
    write_atomic(path, data.encode(), mode=0o600, sync=False)
    return str(path)
