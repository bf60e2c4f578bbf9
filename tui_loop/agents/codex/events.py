"""Codex's event stream."""

from __future__ import annotations

import re
import shlex
import time
from collections.abc import Iterator

from tui_loop.agents.base import Fault, Json
from tui_loop.agents.limits import reset_time
from tui_loop.agents.refusals import refused
from tui_loop.agents.stream import StreamDecoder, output_summary
from tui_loop.protocol.activity import Activity, Usage
from tui_loop.text import clean, head, one_line

# `turn.failed` carries text and no code. These match that event alone, never the agent's prose.
_LIMIT = re.compile(r"hit your usage limit|usage.limit.reached|\b429\b|rate limit", re.I)
_TRANSIENT = re.compile(
    r"high demand|at capacity|overloaded|status:? (5\d\d|408)|stream disconnected|timed out"
    r"|error sending request|connection|network",
    re.IGNORECASE,
)
_SIGNED_OUT = re.compile(r"\b401\b|unauthorized|not logged in|(log|sign) in again", re.IGNORECASE)
_SIGN_IN = "Run 'codex login'. To pay by API key instead, set CODEX_API_KEY and billing = \"api\"."
_HINTS = (
    (r"quota exceeded|insufficient.quota|\b402\b", "Add credit, or change the billing setting."),
    (r"out of credits|spend cap|upgrade to", "Fix that in the account, and then run again."),
    (r"missing environment variable", "The provider in Codex's config.toml needs it. Export it."),
    (
        r"model_not_found|model\b.*\b(does not exist|not found|not supported)"
        r"|(unknown|invalid) model",
        "Name another with --model.",
    ),
)


class CodexDecoder(StreamDecoder):
    _model_answered = False

    def handle(self, event: Json) -> Iterator[Activity]:
        kind = event["type"]
        if kind == "thread.started":
            self.started, self.session = True, event["thread_id"]
        elif kind == "error":
            self.retrying = one_line(event["message"], 300)
            yield Activity("note", self.retrying)
        elif kind == "turn.failed":
            self.finished, self.ending = True, self._classify(clean(event["error"]["message"]))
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
        self.retrying, self._model_answered = None, True
        if kind == "command_execution" and stage == "started":
            yield Activity("tool", clean(head(_unwrapped(item["command"]), 600)), "Bash")
        elif stage != "completed":
            return
        elif kind == "command_execution":
            failed = failed or bool(item.get("exit_code"))
            output = item.get("aggregated_output") or ""
            yield Activity("result", output_summary(output, failed), "Bash", failed)
        elif kind == "agent_message":
            yield from self.say(item["text"])
        elif kind == "file_change":
            for change in item["changes"]:
                tool = {"add": "Write", "delete": "Delete"}.get(change["kind"], "Edit")
                yield Activity("tool", one_line(self.short_path(change["path"]), 200), tool, failed)
        elif kind in ("web_search", "mcp_tool_call"):
            tool = "WebSearch" if kind == "web_search" else one_line(item["tool"])
            yield Activity("tool", one_line(item.get("query", ""), 200), tool, failed)

    def _classify(self, message: str) -> Fault:
        until = reset_time(message, time.time())
        if _LIMIT.search(message) and (until or "quota" not in message.lower()):
            return Fault("limit", message, until)
        for pattern, hint in _HINTS:
            if re.search(pattern, message, re.IGNORECASE):
                return Fault("setup", f"{message}\n{hint}")
        if _SIGNED_OUT.search(message):
            return self.refused_login(message, _SIGN_IN)
        found = re.search(r"status:? (4(?!08)\d\d)", message)
        if not found and _TRANSIENT.search(message):
            return Fault("transient", message)
        return refused(message, int(found[1]) if found else None, self._model_answered)

    def refusal(self, said: str) -> Fault:
        if re.search(r"no rollout found|thread/resume|session .*not found", said, re.IGNORECASE):
            return Fault("lost", said)
        return super().refusal(said)


def _unwrapped(command: str) -> str:
    """Return the command inside the `bash -lc 'the command'` that Codex reports."""
    try:
        words = shlex.split(command) if len(command) < 10_000 else []
    except ValueError:
        return command
    return words[2] if len(words) == 3 and words[1] in ("-c", "-lc") else command
