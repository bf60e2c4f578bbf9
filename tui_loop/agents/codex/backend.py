"""Codex's command line."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import Any

from tui_loop.agents.account import OPENROUTER, Account, Login, billed_to
from tui_loop.agents.backend import Backend, Capabilities
from tui_loop.agents.base import Decoder, Invocation, Json
from tui_loop.agents.codex.account import codex_account
from tui_loop.agents.codex.events import CodexDecoder
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.environment import dropped_in, how_to_keep
from tui_loop.agents.own_files import with_own_files
from tui_loop.agents.terminal import talk_on_terminal
from tui_loop.gate.server import Decide
from tui_loop.process.caches import tool_caches
from tui_loop.process.sandbox import confined
from tui_loop.text import one_line
from tui_loop.toolchains.registry import SHARED_CACHES


class Codex(Backend):
    can = Capabilities(resume=True, schemas=True, read_only=True, sandbox=True)
    install = "npm install -g @openai/codex"
    known_models = r"(gpt-|o\d|codex-)[\w.-]*"

    async def talk(self, request: Invocation, decide: Decide, conversation: Conversation) -> None:
        argv = self._command(request)
        # Its own sandbox hides nothing. It works inside ours, but macOS cannot nest them.
        if request.confinement and sys.platform == "linux":
            confinement = with_own_files(request.confinement, ["codex"], argv, request)
            argv = confined(argv, confinement, request.cwd, request.env)
        await talk_on_terminal(argv, request.env, request, conversation)

    def _command(self, invocation: Invocation) -> list[str]:
        settings: Json = {
            "approval_policy": "never",
            "allow_login_shell": False,  # a login profile can reset PATH, and lose .venv/bin
            "project_doc_fallback_filenames": ["CLAUDE.md"],
            "shell_environment_policy.ignore_default_excludes": False,
            "sandbox_workspace_write.network_access": self.config.sandbox.codex_network,
            "model_reasoning_effort": "xhigh" if invocation.effort == "max" else invocation.effort,
            "web_search": "live" if invocation.web else "disabled",
        }
        if self.config.billing == "openrouter":
            provider = {"name": "OpenRouter", "base_url": f"{OPENROUTER}/v1"}
            provider["env_key"] = "OPENROUTER_API_KEY"
            settings["model_provider"] = "openrouter"
            settings |= {f"model_providers.openrouter.{key}": v for key, v in provider.items()}
        sandbox = "read-only" if invocation.read_only else "workspace-write"
        program = self.program_for(invocation.cwd)
        words = [*program, "exec", "--json", "--sandbox", sandbox, "--skip-git-repo-check"]
        caches = [] if invocation.read_only else tool_caches(SHARED_CACHES, invocation.env)
        for folder in (*invocation.also_writes, *caches):
            words += ["--add-dir", str(folder)]
        for key, value in settings.items():
            if value is not None:
                words += ["-c", f"{key}={json.dumps(value)}"]
        if invocation.model:
            words += ["--model", invocation.model]
        if invocation.schema:
            schema = Path(f"{invocation.files}.schema.json")
            schema.write_text(json.dumps(strict(invocation.schema)))
            words += ["--output-schema", str(schema)]
        return [*words, *(("resume", invocation.resume) if invocation.resume else ()), "-"]

    def decoder(self, cwd: Path) -> Decoder:
        return CodexDecoder(cwd, self.account())

    def account(self) -> Account:
        return codex_account(self.config)

    async def login(self) -> Login:
        """Return who is signed in, if Codex's own login is used.

        It ignores a key in the environment.
        """
        account = self.account()
        billed = billed_to(account, self.config, False)
        if account.key.isidentifier() and not account.env.get(account.key):
            withheld = dropped_in(account.key, account.env)
            hint = how_to_keep(withheld) if withheld else f"Set {account.key}."
            return Login(False, "", billed, hint)
        if account.key:
            return Login(True, f"the key in {account.key}", billed, "")
        if account.gateway and not account.sends_login:
            return Login(True, "no key is needed", billed, "")
        said = await self.ask("login", "status")
        # The end of its output can be part of a key.
        name = one_line(said.text.rpartition("\n")[2].partition(" - ")[0])
        hint = "Set CODEX_API_KEY." if self.config.billing == "api" else "Run 'codex login'."
        return Login(said.ok, name, billed_to(account, self.config, "API key" in name), hint)


def strict(schema: Any) -> Any:
    """Return the schema in OpenAI's strict form.

    There every property is required, so an optional one becomes nullable.
    """
    if isinstance(schema, list):
        return [strict(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    result = {k: strict(v) for k, v in schema.items() if k not in ("default", "properties")}
    if "properties" in schema:
        required = schema.get("required", ())
        result["properties"] = {
            name: strict(each) if name in required else {"anyOf": [strict(each), {"type": "null"}]}
            for name, each in schema["properties"].items()
        }
        result |= {"required": list(schema["properties"]), "additionalProperties": False}
    return result
