"""Codex's command line and event stream."""

from __future__ import annotations

import json
import re
import shlex
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tui_loop.agents.base import Activity, Decoder, Fault, Invocation, Json, Usage
from tui_loop.agents.environment import OPENROUTER, session_environment
from tui_loop.agents.limits import reset_time
from tui_loop.agents.stream import StreamDecoder, gist
from tui_loop.config.model import Config
from tui_loop.text import clean, head, one_line

# `turn.failed` carries text and no code. These match that event alone, never the agent's prose.
_LIMIT = re.compile(r"hit your usage limit|usage.limit.reached|\b429\b|rate limit", re.I)
_TRANSIENT = re.compile(
    r"high demand|at capacity|overloaded|status:? (5\d\d|408)|stream disconnected|timed out"
    r"|error sending request|connection|network",
    re.IGNORECASE,
)
_CURES = (
    (r"quota exceeded|insufficient.quota|\b402\b", "Add credit, or change the billing setting."),
    (
        r"\b40[13]\b|unauthorized|not logged in|(log|sign) in again|missing environment variable",
        "Run 'codex login'. To pay by API key instead, set CODEX_API_KEY and billing = \"api\".",
    ),
    (
        r"model_not_found|model\b.*\b(does not exist|not found|not supported)"
        r"|(unknown|invalid) model",
        "Name another with --model.",
    ),
)


class Codex:
    family: str | None = "codex"
    gated = False
    native = True

    def __init__(self, name: str, program: list[str], config: Config) -> None:
        self.name = name
        self.program = program
        self._config = config

    def command(self, invocation: Invocation) -> list[str]:
        settings: Json = {
            "approval_policy": "never",
            "project_doc_fallback_filenames": ["CLAUDE.md"],
            "shell_environment_policy.ignore_default_excludes": False,
            "sandbox_workspace_write.network_access": self._config.sandbox.codex_network,
            "model_reasoning_effort": "xhigh" if invocation.effort == "max" else invocation.effort,
            "web_search": "live" if invocation.web else "disabled",
        }
        if self._config.billing == "openrouter":
            provider = {"name": "OpenRouter", "base_url": f"{OPENROUTER}/v1"}
            provider["env_key"] = "OPENROUTER_API_KEY"
            settings["model_provider"] = "openrouter"
            settings |= {f"model_providers.openrouter.{key}": v for key, v in provider.items()}
        sandbox = "read-only" if invocation.read_only else "workspace-write"
        words = [*self.program, "exec", "--json", "--sandbox", sandbox, "--skip-git-repo-check"]
        for folder in invocation.also_writes:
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

    def prompt(self, text: str, cwd: Path) -> str:
        return text

    def decoder(self, cwd: Path) -> Decoder:
        return CodexDecoder(cwd, native=True)

    def environment(self) -> dict[str, str]:
        return session_environment(self._config, self.family)


def strict(schema: Any) -> Any:
    """OpenAI's strict form: every property is required, so an optional one becomes nullable."""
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


class CodexDecoder(StreamDecoder):
    def handle(self, event: Json) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "thread.started":
            self.started, self.session = True, event["thread_id"]
        elif kind == "error":
            self.retrying = one_line(event["message"], 300)
            yield Activity("note", self.retrying)
        elif kind == "turn.failed":
            self.finished, self.ending = True, _classify(clean(event["error"]["message"]))
        elif kind == "turn.completed":
            self.finished, usage = True, event.get("usage") or {}
            cached = usage.get("cached_input_tokens", 0)
            fresh = usage.get("input_tokens", 0) - cached
            self.usage = self.totals = Usage(fresh, cached, usage.get("output_tokens", 0))
        elif kind.startswith("item."):
            yield from self._item(event["item"], kind.removeprefix("item."))

    def _item(self, item: Json, stage: str) -> Iterator[Activity]:
        kind, failed = item["type"], item.get("status") in ("failed", "declined")
        if kind == "error":
            yield Activity("note", one_line(item["message"], 300))
            return
        self.progress += 1
        self.retrying = None
        if kind == "command_execution" and stage == "started":
            yield Activity("tool", clean(head(_unwrapped(item["command"]), 600)), "Bash")
        elif stage != "completed":
            return
        elif kind == "command_execution":
            failed = failed or bool(item.get("exit_code"))
            output = item.get("aggregated_output") or ""
            yield Activity("result", gist(output, failed), "Bash", failed)
        elif kind == "agent_message":
            yield from self.say(item["text"])
        elif kind == "file_change":
            for change in item["changes"]:
                tool = {"add": "Write", "delete": "Delete"}.get(change["kind"], "Edit")
                yield Activity("tool", one_line(self.short_path(change["path"]), 200), tool, failed)
        elif kind in ("web_search", "mcp_tool_call"):
            tool = "WebSearch" if kind == "web_search" else one_line(item["tool"])
            yield Activity("tool", one_line(item.get("query", ""), 200), tool, failed)

    def refusal(self, said: str) -> Fault:
        if re.search(r"no rollout found|thread/resume|session .*not found", said, re.IGNORECASE):
            return Fault("lost", said)
        return super().refusal(said)


def _classify(message: str) -> Fault:
    if _LIMIT.search(message) and "quota" not in message.lower():
        return Fault("limit", message, reset_time(message, time.time()))
    for pattern, cure in _CURES:
        if re.search(pattern, message, re.IGNORECASE):
            return Fault("setup", f"{message}\n{cure}")
    return Fault("transient" if _TRANSIENT.search(message) else "failed", message)


def _unwrapped(command: str) -> str:
    """Codex reports `bash -lc 'the command'`."""
    try:
        words = shlex.split(command) if len(command) < 10_000 else []
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command
