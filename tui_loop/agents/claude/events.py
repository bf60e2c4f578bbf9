"""Claude Code's event stream. Errors are told by its structured fields, never by its prose."""

from __future__ import annotations

import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from tui_loop.agents.account import Account
from tui_loop.agents.base import Fault, Json
from tui_loop.agents.limits import reset_time
from tui_loop.agents.refusals import refused
from tui_loop.agents.stream import StreamDecoder, output_summary
from tui_loop.protocol.activity import Activity, Usage, Window
from tui_loop.text import clean, one_line, plural

CANARY = "tui-loop-gate-loaded"

_SIGN_IN = (
    "Run 'claude' and sign in with /login. To pay by API key instead, set ANTHROPIC_API_KEY and "
    'billing = "api".'
)
_HINTS = {
    "billing_error": "Add credit to the account, or change the billing setting.",
    "model_not_found": "Name another with --model.",
}
# For a failed result that has no error field, as from a wrapper. That text is the CLI's own.
_WORDINGS = {
    "rate_limit": r"You.ve (hit|reached) your [\w -]*limit|You.re out of [\w -]*usage"
    r"|Claude (AI )?usage limit reached|[^\n]{0,80} [·∙] resets ",
    "authentication_failed": r"Not logged in|Invalid API key|Failed to authenticate",
    "billing_error": r"Credit balance is too low",
    "model_not_found": r"There.s an issue with the selected model",
    "server_error": r"API Error: (5\d\d|Repeated 529|Connection)",
}
_OVERAGE_IS_OPEN = ("allowed", "allowed_warning")
_WINDOWS = {"five_hour": "5h", "seven_day": "7d"}


class ClaudeDecoder(StreamDecoder):
    def __init__(self, cwd: Path, account: Account | None = None, *, wrapped: bool = False) -> None:
        super().__init__(cwd, account, wrapped=wrapped)
        self._model_answered = False
        self._gate_loaded = False
        self._error = ""
        self._limited = False
        self._resets_at: float | None = None
        self._tools: dict[str, str] = {}
        self._request = ""

    def handle(self, event: Json) -> Iterable[Activity]:
        kind = event["type"]
        if kind == "system":
            return self._system(event)
        if kind == "rate_limit_event":
            self._rate_limit(event["rate_limit_info"])
            return ()
        self.progress += 1
        self.retrying = None
        if kind == "result":
            self._result(event)
        elif kind in ("assistant", "user"):
            self.finished = False
            depth = int(bool(event.get("parent_tool_use_id")))
            return (self._assistant if kind == "assistant" else self._user)(event, depth)
        return ()

    def _system(self, event: Json) -> Iterator[Activity]:
        kind = event.get("subtype")
        if kind == "hook_response":
            self._gate_loaded |= CANARY in str(event.get("stderr"))
        elif kind == "init":
            self.started = True
            self.session = event.get("session_id")
            if not self.wrapped and not self._gate_loaded:
                self.abort = Fault(
                    "setup",
                    "it did not load the permission gate, so the session was stopped. Look for "
                    "managed settings that turn hooks off, or a wrapper that passes --bare.",
                )
        elif kind == "api_retry":
            error, status = event.get("error"), event.get("error_status") or "no connection"
            self.retrying = f"{error} ({status})" if error != "unknown" else str(status)
            # It would go on for three minutes; one repeat leaves room to refresh a token.
            if error == "authentication_failed" and event["attempt"] > 1:
                said = f"the service refused its login ({status})."
                self.abort = self.refused_login(said, _SIGN_IN)
            yield Activity("note", one_line(f"A request to the model failed: {self.retrying}"))
        elif kind == "model_fallback":
            yield Activity("note", one_line(f"Switched to {event.get('fallback_model')}"))
        elif str(kind).startswith("task_"):
            self.progress += 1

    def _rate_limit(self, info: Json) -> None:
        # On paid overage the allowance is "rejected" and the session continues anyway.
        on_overage = info.get("isUsingOverage") or info.get("overageStatus") in _OVERAGE_IS_OPEN
        self._limited = info.get("status") == "rejected" and not on_overage
        self._resets_at = _number(info.get("resetsAt")) if self._limited else None
        self.windows = [
            Window(_WINDOWS.get(name, name), float(used), _number(window.get("resetsAt")))
            for name, window in (info.get("unifiedWindows") or {}).items()
            if (used := window.get("utilization")) is not None
        ] or self.windows

    def _assistant(self, event: Json, depth: int) -> Iterator[Activity]:
        message = event["message"]
        if event.get("error"):
            if not depth:
                self._error = str(event["error"])
        elif usage := message.get("usage"):
            used, self._model_answered = _usage(usage), True
            if not depth:
                self._error, self.context = "", used.input + used.cached
            if message.get("id") != self._request:  # so that a killed session has a count too
                self._request, self.usage = message.get("id"), self.usage + used
        for block in message["content"]:
            if block["type"] == "text":
                yield from self.say(block["text"], depth)
            elif block["type"] == "tool_use":
                tool = self._tools[block.get("id", "")] = one_line(block["name"])
                yield Activity("tool", self.describe(tool, block["input"]), tool, depth=depth)

    def _user(self, event: Json, depth: int) -> Iterator[Activity]:
        content = event["message"]["content"]
        for block in content if isinstance(content, list) else ():
            if block["type"] != "tool_result":
                continue
            output = block.get("content") or ""
            if isinstance(output, list):
                output = "\n".join(part.get("text", "") for part in output)
            tool, failed = (
                self._tools.pop(block.get("tool_use_id"), ""),
                bool(block.get("is_error")),
            )
            if failed or tool not in ("Read", "Write", "Edit", "StructuredOutput"):
                text = output_summary(output, failed)
            else:
                text = plural(output.count("\n") + 1, "line") if tool == "Read" else "done"
            yield Activity("result", text, tool, failed, depth)

    def _result(self, event: Json) -> None:
        self.finished = True
        self.session = event.get("session_id") or self.session
        text = str(event.get("result") or "\n".join(map(str, event.get("errors") or ())))
        self.message = text or self.message
        self.has_last_word |= bool(text.strip())
        self.structured = event.get("structured_output")
        reason = event.get("terminal_reason") or "completed"
        failed = event.get("is_error") or reason != "completed"
        self.ending = self._classify(event, reason, clean(text)) if failed else None
        self.totals = Usage(cost=_number(event.get("total_cost_usd")))
        self.usage = _usage(event.get("usage") or {}) + self.totals

    def _classify(self, event: Json, reason: str, text: str) -> Fault:
        if event.get("subtype") == "error_max_budget_usd":
            return Fault("budget", "Stopped at --max-cost.")
        status = event.get("api_error_status")
        if not self._error and event.get("is_error"):
            named = (error for error, wording in _WORDINGS.items() if re.match(wording, text))
            self._error = next(named, "")
        if (
            not status
            and event.get("is_error")
            and (found := re.match(r"API Error: (\d{3})", text))
        ):
            status = int(found[1])
        if self._error in _HINTS:
            return Fault("setup", f"{text}\n{_HINTS[self._error]}")
        if self._error == "authentication_failed" or status == 401:
            return self.refused_login(text, _SIGN_IN)
        is_outage = self._error == "server_error" or status == 408 or (status or 0) >= 500
        if self._error == "rate_limit" or status == 429 or (self._limited and not is_outage):
            return Fault("limit", text, self._resets_at or reset_time(text, time.time()))
        if is_outage:
            return Fault("transient", text)
        if (status or 0) >= 400 and reason in ("api_error", "completed"):
            return refused(text, status, self._model_answered)
        if not self.started and not self.wrapped:
            return self.refusal("\n".join([text, *self.stderr]))
        message = f"The session ended early ({reason}). {text}".strip()
        if "structured_output" in f"{reason} {event.get('subtype')}":
            return Fault("failed", message, cause="answer_shape")
        if reason == "prompt_too_long":
            return Fault("failed", message, cause="context_full")
        return Fault("failed", message)

    def refusal(self, said: str) -> Fault:
        if "No conversation found" in said:
            return Fault("lost", said)
        return super().refusal(said)


def _usage(usage: Json) -> Usage:
    def count(key: str) -> int:
        return int(usage.get(key) or 0)

    fresh = count("input_tokens") + count("cache_creation_input_tokens")
    return Usage(fresh, count("cache_read_input_tokens"), count("output_tokens"))


def _number(value: Any) -> float | None:
    return float(value) if isinstance(value, int | float) else None
