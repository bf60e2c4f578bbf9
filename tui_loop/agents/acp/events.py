"""Reading an ACP exchange.

Its log has the agent's messages as they came, and entries of ours: `sent`, `stderr` and `note`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tui_loop.agents.acp.calls import CHANGING, UNKNOWN, ToolCall
from tui_loop.agents.acp.errors import classify
from tui_loop.agents.acp.presets import Preset
from tui_loop.agents.base import Fault, Json
from tui_loop.agents.stream import StreamDecoder, output_summary
from tui_loop.protocol.activity import Activity, Usage
from tui_loop.text import clean, one_line

_ERROR_IN_PROSE = re.compile(r"\s*\[?(API )?Error:")
_SHELL_TRAILER = re.compile(r"<shellId: [^<>]*>\s*$")  # Copilot's; the exit code has a field too


class AcpDecoder(StreamDecoder):
    def __init__(self, cwd: Path, preset: Preset) -> None:
        super().__init__(cwd)
        self.calls: dict[str, ToolCall] = {}  # those that have not ended
        self.allowed_by_hook: set[str] = set()
        self._folder = cwd
        self._preset = preset
        self._methods: dict[Any, str] = {}  # our open requests, by id
        self._prompted = False
        self._replaying = False  # a session that is loaded first repeats its past
        self._prose: list[str] = []
        self._error_in_prose = ""
        self._model_answered = False
        self._failed_requests = 0

    def handle(self, event: Json) -> Iterator[Activity]:
        if "stderr" in event:
            yield from self._stderr(clean(event["stderr"]).strip())
        elif "sent" in event:
            if "id" in (sent := event["sent"]) and "method" in sent:
                self._methods[sent["id"]] = sent["method"]
                self._prompted |= sent["method"] == "session/prompt"
                self._replaying = not self._prompted
        elif "note" in event:
            yield Activity("note", one_line(event["note"], 300))
        elif event.get("method") == "session/update" and not self._replaying:
            yield from self._update(event["params"]["update"])
        elif event.get("method") == "session/request_permission":
            yield from self.flush()
            yield from self._show(self.asked_about(event["params"]["toolCall"]))
        elif "method" not in event and self._methods.pop(event["id"]) == "session/prompt":
            yield from self._answer(event)

    def flush(self) -> Iterator[Activity]:
        """Yield the prose that has come in pieces."""
        text, self._prose = "".join(self._prose), []
        if text.strip() and self._preset.errors_in_prose and _ERROR_IN_PROSE.match(text):
            self._error_in_prose = clean(text).strip()
        elif text.strip():
            self._model_works()
        yield from self.say(text)

    def classify(self, error: Json) -> Fault:
        """Return the fault for a JSON-RPC error."""
        data = error.get("data")
        details = data.get("details") or data.get("message") if isinstance(data, dict) else data
        message = str(error.get("message")).removeprefix("Internal error: ")
        return classify(
            clean(f"{message} {details or ''}").strip()[:2000],
            error.get("code"),
            sign_in=self._preset.sign_in,
            model_answered=self._model_answered,
            prompted=self._prompted,
            retried=self._failed_requests > 1,
        )

    def asked_about(self, fields: Json) -> ToolCall:
        """Return the call that a permission request is about, with what the request adds."""
        asked = ToolCall()
        asked.update(fields)
        key = str(fields.get("toolCallId"))
        if key not in self.calls:  # some agents give the request an id of its own
            calls = asked.gate_calls(self._folder)
            same = (k for k, c in self.calls.items() if c.gate_calls(self._folder) == calls)
            key = next(same, key)
        return self._call(key, fields)

    def _call(self, key: str, fields: Json) -> ToolCall:
        if key not in self.calls:
            self.calls[key] = ToolCall(
                name=self._preset.tool_names.get(fields.get("title", ""), "")
            )
        self.calls[key].update(fields)
        if self._preset.title_is_command:
            self.calls[key].take_command_from_title(fields)
        return self.calls[key]

    def _stderr(self, line: str) -> Iterator[Activity]:
        self.stderr.append(line[:500])
        if self._preset.failed_request and (found := re.search(self._preset.failed_request, line)):
            self._failed_requests += 1
            self.retrying = one_line(found[1], 300)
            yield Activity("note", f"A request to the model failed: {self.retrying}")

    def _update(self, update: Json) -> Iterator[Activity]:
        kind = update["sessionUpdate"]
        if kind == "usage_update":
            self.context = int(update.get("used") or self.context)
            if (cost := update.get("cost")) and cost.get("currency") == "USD":
                self.totals = Usage(cost=float(cost["amount"]))
                used = self.usage
                self.usage = Usage(used.input, used.cached, used.output, self.totals.cost)
        elif kind == "agent_message_chunk":
            yield from self._chunk(update["content"].get("text", ""))
            self._count((update.get("_meta") or {}).get("usage") or {})  # Qwen Code's place for it
        elif kind in ("tool_call", "tool_call_update"):
            yield from self.flush()
            self._model_works()
            yield from self._tool(update)
        elif kind in ("agent_thought_chunk", "plan"):
            self._model_works()

    def _model_works(self) -> None:
        self.progress += 1
        self._model_answered, self._error_in_prose = True, ""
        self._failed_requests, self.retrying = 0, None

    def _chunk(self, text: str) -> Iterator[Activity]:
        if not text.startswith(self._preset.note_prefixes):
            self.progress += 1
            self._prose.append(text)
            return
        yield from self.flush()
        if text.startswith("Info: /"):
            return  # only the path of a file that it wrote
        if _ERROR_IN_PROSE.match(text):
            self._error_in_prose = clean(text).strip()
        elif "Retrying" in text:
            self.retrying = one_line(text, 300)
        yield Activity("note", one_line(text, 300))

    def _tool(self, update: Json) -> Iterator[Activity]:
        key = str(update["toolCallId"])
        call = self._call(key, update)
        call.status = update.get("status") or call.status
        call.kind = update.get("kind") or call.kind  # OpenCode makes an invalid call "other"
        ended = call.status in ("completed", "failed")
        output, code = _output(update), _exit_code(update.get("rawOutput"))
        is_running = call.status == "in_progress" and update["sessionUpdate"] != "tool_call"
        if call.status == "completed" or code is not None or (is_running and output):
            self._require_permission(call)
        yield from self._show(call, even_unknown=ended)
        if ended:
            del self.calls[key]
            failed = call.status == "failed" or bool(code)
            is_quiet = call.kind in ("read", "edit") and not failed
            yield Activity(
                "result", "done" if is_quiet else output_summary(output, failed), call.shown, failed
            )

    def _show(self, call: ToolCall, even_unknown: bool = False) -> Iterator[Activity]:
        if call.shown:
            return
        for each in call.gate_calls(self._folder):
            if each.tool != UNKNOWN:
                call.shown = "Edit" if each.tool == "MultiEdit" else each.tool
                yield Activity("tool", self.describe(each.tool, each.input), call.shown)
            elif even_unknown:
                call.shown = "Tool"
                yield Activity("tool", one_line(f"({call.kind}) {call.title}", 200), call.shown)

    def _require_permission(self, call: ToolCall) -> None:
        """Stop the session if this command or edit, which has run, was not allowed."""
        if call.kind not in CHANGING or self.abort:
            return
        if not call.denied and (call.allowed or call.first_input in self.allowed_by_hook):
            return
        harmless = self._preset.unasked_commands if call.kind == "execute" else ""
        if harmless and re.fullmatch(harmless, call.command.strip()):
            return
        first = call.gate_calls(self._folder)[0]
        what = call.command or self.describe(first.tool, first.input) or call.title
        how = "although that was denied" if call.denied else "without asking the permission gate"
        self.abort = Fault(
            "setup",
            f"it {'ran a command' if call.kind == 'execute' else 'changed a file'} {how}, so the "
            f"session was stopped: {one_line(what, 300)}\nLook in its own and the project's config "
            "for allow rules, hooks or a mode that skips questions, and take them out.",
        )

    def _answer(self, event: Json) -> Iterator[Activity]:
        yield from self.flush()
        result = event.get("result") or {}
        reason = result.get("stopReason")
        if "error" in event:
            self.ending = self.classify(event["error"])
        elif self._error_in_prose:
            self.ending = self.classify({"message": self._error_in_prose})
        elif reason != "end_turn":
            self.ending = Fault("failed", f"The session ended early ({one_line(str(reason))}).")
        else:
            self.ending = None
        self._count(result.get("usage") or {})

    def _count(self, usage: Json) -> None:
        if not usage:
            return
        fresh, cached, written, output = (
            int(usage.get(f"{key}Tokens") or 0)
            for key in ("input", "cachedRead", "cachedWrite", "output")
        )
        if usage.get("totalTokens") == fresh + output:  # its input count includes the cache
            fresh = max(fresh - cached - written, 0)
        before = Usage(cost=self.usage.cost) if self._preset.usage_is_total else self.usage
        self.usage = before + Usage(fresh + written, cached, output)

    def refusal(self, said: str) -> Fault:
        hint = "See that it is new enough, and that its command starts it as an ACP agent."
        return Fault("setup", f"it would not start:\n{said}\n{hint}".replace("\n\n", "\n"))

    def fault(self, code: int | None) -> Fault | None:
        if not self.finished and not self.started:
            return self.refusal("\n".join(self.stderr))
        return super().fault(code)


def _output(update: Json) -> str:
    parts = (each.get("content") or {} for each in update.get("content") or ())
    text = "\n".join(part["text"] for part in parts if part.get("type") == "text")
    if not text and isinstance(raw := update.get("rawOutput"), dict):
        text = str(raw.get("message") or raw.get("error") or raw.get("content") or "")
    return _SHELL_TRAILER.sub("", text)


def _exit_code(raw: Any) -> int | None:
    """Return a command's exit code, from wherever in the raw output the agent puts it."""
    if not isinstance(raw, dict):
        return None
    parts = (raw, raw.get("metadata"), *(raw.get("contents") or ()))
    keys = ("exit", "exitCode", "exit_code")
    codes = (part.get(key) for part in parts if isinstance(part, dict) for key in keys)
    return next((code for code in codes if isinstance(code, int)), None)
