#!/usr/bin/env python3
"""A scripted stand-in for a model API, so that the real agent CLIs run offline.

Serves the Anthropic Messages API (POST .../messages) and the OpenAI Responses
API (POST .../responses) on 127.0.0.1. A JSON script decides every reply:

    {"rules": [{"match": "greeting", "steps": [
        {"write": "hello.txt", "content": "hi\\n"},
        {"shell": "cat hello.txt"},
        {"text": "Done."}]}]}

A rule has "match" (substring) or "regex", and optionally "model" (substring of
the requested model). The newest user prompt that any rule matches picks the
rule; the number of tool results after that prompt picks the step. A step is one of:

    {"write": PATH, "content": TEXT}     Write tool / apply_patch
    {"read": PATH}                       Read tool (Messages API only)
    {"shell": COMMAND, "input": {...}}   Bash tool / exec_command ("input": extra arguments)
    {"tool": NAME, "input": {...}}       any other tool (a string input: Codex free-form tool)
    {"json": VALUE}                      structured final answer
    {"text": TEXT}                       final answer

and may carry "stall" (seconds of silence first), "headers" (sent with the
reply) and "error": {"status", "headers", "body", "times"}. An error repeats for
ever unless "times" is given; that counter is the server's only state.
"""

from __future__ import annotations

import argparse
import json
import re
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

Json = dict[str, Any]

# Context that the CLIs send in the user's name. Rules never match it.
INJECTED = ("<system-reminder>", "<environment_context>", "# AGENTS.md instructions")
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
# The tools to run, read and write, and the keys for a path and its content.
TOOL_NAMES = (
    ("Bash", "Read", "Write", "file_path", "content"),  # Claude Code
    ("bash", "read", "write", "filePath", "content"),  # OpenCode
    ("bash", "view", "create", "path", "file_text"),  # Copilot
)


@dataclass(frozen=True)
class Turn:
    """One user prompt, and how many tool results have followed it."""

    prompt: str
    results: int


def new_id(prefix: str) -> str:
    return f"{prefix}_{uuid.uuid4().hex[:24]}"


def turns(body: Json) -> Iterator[Turn]:
    """Yield the user prompts of a request in either dialect, newest first."""
    results = 0
    for item in reversed(body.get("messages") or body.get("input") or []):
        if item.get("type", "").endswith("_call_output"):
            results += 1
        if item.get("role") != "user":
            continue
        content = item["content"]
        for block in reversed([{"text": content}] if isinstance(content, str) else content):
            if block.get("type") == "tool_result":
                results += 1
            elif "text" in block and not block["text"].lstrip().startswith(INJECTED):
                yield Turn(block["text"], results)


def matches(rule: Json, prompt: str, model: str) -> bool:
    if rule.get("model", "") not in model:
        return False
    if "regex" in rule:
        return re.search(rule["regex"], prompt) is not None
    return rule.get("match", "") in prompt


def final_text(step: Json) -> str:
    return json.dumps(step["json"]) if "json" in step else str(step.get("text", "Done."))


def anthropic_message(step: Json, body: Json) -> Json:
    extra = step.get("input", {})
    call: tuple[str, Json] | None = None
    offered = {tool["name"] for tool in body.get("tools", [])}
    shell, read, write, path, content = next(
        (names for names in TOOL_NAMES if names[1] in offered), TOOL_NAMES[0]
    )
    if "write" in step:
        call = write, {path: step["write"], content: step["content"]}
    elif "read" in step:
        call = read, {path: step["read"]}
    elif "shell" in step:
        title = {"description": "The model's own words"} if shell == "bash" else {}
        call = shell, {"command": step["shell"], **title, **extra}
    elif "tool" in step:
        call = step["tool"], extra
    elif "json" in step and any(t["name"] == "StructuredOutput" for t in body.get("tools", [])):
        call = "StructuredOutput", step["json"]
    block: Json = {"type": "text", "text": final_text(step)}
    if call:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": call[0], "input": call[1]}
    return {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": [block],
        "stop_reason": "tool_use" if call else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
    }


def anthropic_events(message: Json) -> Iterator[Json]:
    block = message["content"][0]
    if block["type"] == "text":
        empty = {**block, "text": ""}
        delta = {"type": "text_delta", "text": block["text"]}
    else:
        empty = {**block, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
    yield {"type": "message_start", "message": {**message, "content": [], "stop_reason": None}}
    yield {"type": "content_block_start", "index": 0, "content_block": empty}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {
        "type": "message_delta",
        "delta": {"stop_reason": message["stop_reason"], "stop_sequence": None},
        "usage": {"output_tokens": OUTPUT_TOKENS},
    }
    yield {"type": "message_stop"}


def openai_item(step: Json) -> Json:
    def call(name: str, arguments: Json) -> Json:
        return {
            "type": "function_call",
            "id": new_id("fc"),
            "call_id": new_id("call"),
            "name": name,
            "arguments": json.dumps(arguments),
        }

    if "write" in step:
        # Codex recognises this command and applies the patch itself, for any model name.
        lines = "".join(f"+{line}\n" for line in step["content"].splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step['write']}\n{lines}*** End Patch"
        return call("exec_command", {"cmd": f"apply_patch <<'PATCH'\n{patch}\nPATCH"})
    if "shell" in step:
        return call("exec_command", {"cmd": step["shell"], **step.get("input", {})})
    if isinstance(step.get("input"), str):
        return {
            "type": "custom_tool_call",
            "call_id": new_id("call"),
            "name": step["tool"],
            "input": step["input"],
        }
    if "tool" in step:
        return call(step["tool"], step.get("input", {}))
    content = [{"type": "output_text", "text": final_text(step), "annotations": []}]
    return {"type": "message", "id": new_id("msg"), "role": "assistant", "content": content}


def openai_events(item: Json) -> Iterator[Json]:
    response = {"id": new_id("resp"), "object": "response"}
    usage = {
        "input_tokens": INPUT_TOKENS,
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": "response.completed", "response": {**response, "output": [item], "usage": usage}}


class ScriptedModel(ThreadingHTTPServer):
    """The server. Port 0 picks a free port; read it from ``url``."""

    def __init__(self, script: Json, port: int = 0, log: Path | None = None) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.rules: list[Json] = script["rules"]
        self.log = log
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._failures: Counter[int] = Counter()
        self._lock = threading.Lock()

    def choose(self, body: Json) -> tuple[Turn | None, Json]:
        if "You are a title generator" in str(body.get("system")):  # OpenCode's side request
            return None, {"text": "A title"}
        for turn in turns(body):
            for rule in self.rules:
                if matches(rule, turn.prompt, body.get("model", "")):
                    remaining = rule["steps"][turn.results :]
                    return turn, remaining[0] if remaining else {"text": "Done."}
        return None, {"text": "scripted model: no rule matched"}

    def should_fail(self, step: Json) -> bool:
        if "error" not in step:
            return False
        with self._lock:
            self._failures[id(step)] += 1
            return bool(self._failures[id(step)] <= step["error"].get("times", float("inf")))

    def record(self, entry: Json) -> None:
        if self.log:
            with self._lock, self.log.open("a", encoding="utf-8") as file:
                file.write(json.dumps({"time": time.time(), **entry}) + "\n")


class Handler(BaseHTTPRequestHandler):
    server: ScriptedModel

    def do_GET(self) -> None:
        self.record()
        self.send_json(404, {"error": {"type": "not_found_error", "message": self.path}})

    def do_HEAD(self) -> None:
        self.record()
        self.send(200, "text/plain", "", {})

    def do_POST(self) -> None:
        route = self.path.partition("?")[0].rpartition("/")[2]
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if route == "count_tokens":
            self.record()
            return self.send_json(200, {"input_tokens": INPUT_TOKENS})
        if route not in ("messages", "responses"):
            return self.do_GET()
        try:
            body = json.loads(raw)
        except ValueError:
            self.record()
            return self.send_json(400, {"error": {"message": "the body is not plain JSON"}})
        turn, step = self.server.choose(body)
        self.record(prompt=turn and turn.prompt, step=step, body=body)
        time.sleep(step.get("stall", 0))
        headers = step.get("headers", {})
        if self.server.should_fail(step):
            error = step["error"]
            self.send_json(error["status"], error.get("body", {}), error.get("headers"))
        elif route == "responses":
            self.send_events(openai_events(openai_item(step)), headers)
        elif body.get("stream"):
            self.send_events(anthropic_events(anthropic_message(step, body)), headers)
        else:
            self.send_json(200, anthropic_message(step, body), headers)
        return None

    def record(self, **fields: object) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        for name in ("authorization", "x-api-key"):
            if name in headers and "dummy" not in headers[name]:
                headers[name] = "<redacted>"  # a real key sent here by mistake stays out of the log
        self.server.record(
            {"method": self.command, "path": self.path, "headers": headers, **fields}
        )

    def send_json(self, status: int, value: Json, headers: Json | None = None) -> None:
        self.send(status, "application/json", json.dumps(value), headers or {})

    def send_events(self, events: Iterator[Json], headers: Json) -> None:
        text = "".join(f"event: {e['type']}\ndata: {json.dumps(e)}\n\n" for e in events)
        self.send(200, "text/event-stream", text, headers)

    def send(self, status: int, content_type: str, text: str, headers: Json) -> None:
        data = text.encode()
        try:
            self.send_response(status)
            fixed = {"Content-Type": content_type, "Content-Length": len(data)}
            for name, value in {**fixed, **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)
        except ConnectionError:
            pass  # the CLI gave up or was stopped during a stall

    def log_message(self, format: str, *args: object) -> None:
        """Stay quiet: the JSONL log has everything."""


def main() -> None:
    parser = argparse.ArgumentParser(description="Scripted model API for offline CLI runs.")
    parser.add_argument("script", type=Path, help="JSON file of rules")
    parser.add_argument("--port", type=int, default=0, help="default: any free port")
    parser.add_argument("--log", type=Path, help="append each request to this JSONL file")
    args = parser.parse_args()
    script = json.loads(args.script.read_text(encoding="utf-8"))
    with ScriptedModel(script, args.port, args.log) as server:
        print(server.url, flush=True)
        with suppress(KeyboardInterrupt):
            server.serve_forever()


if __name__ == "__main__":
    main()
