"""A scripted stand-in for Claude Code. No model is called.

It takes Claude Code's arguments, asks the hooks in `--settings` before each tool call, really does
what they allow, and prints Claude Code's events.

    agent.py SCRIPT PAUSE [Claude Code's arguments]

SCRIPT is TOML or JSON: `rules`, each with `match` (text in the task's title or, failing that, in
the prompt), `steps`, and optionally `attempt` and `role`. The first rule that fits is played. A
step is `{text}`, `{write, content}`, `{shell}`, `{tool, input}` or `{json}`; a tool step may have
`denied`, what to say if it is not allowed.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path
from typing import Any

JsonObject = dict[str, Any]


def emit(kind: str, **fields: object) -> None:
    sys.stdout.write(json.dumps({"type": kind, **fields}) + "\n")
    sys.stdout.flush()


def option(name: str) -> str | None:
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def hook(event: str, **fields: object) -> subprocess.CompletedProcess[str]:
    command = json.loads(option("--settings") or "{}")["hooks"][event][0]["hooks"][0]["command"]
    given = json.dumps({"hook_event_name": event, "cwd": os.getcwd(), **fields})
    return subprocess.run(command, shell=True, input=given, capture_output=True, text=True)


def call_of(step: JsonObject) -> tuple[str, JsonObject]:
    if "write" in step:
        return "Write", {"file_path": os.path.abspath(step["write"]), "content": step["content"]}
    if "shell" in step:
        return "Bash", {"command": step["shell"]}
    return step["tool"], step.get("input", {})


def perform(tool: str, given: JsonObject) -> tuple[str, bool]:
    if tool == "Write":
        path = Path(given["file_path"])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(given["content"], encoding="utf-8")
    elif tool == "Read" and Path(given["file_path"]).is_file():
        return Path(given["file_path"]).read_text(encoding="utf-8"), False
    elif tool == "Bash":
        done = subprocess.run(given["command"], shell=True, capture_output=True, text=True)
        return done.stdout + done.stderr, done.returncode != 0
    return "", False


def use(step: JsonObject, pause: float) -> tuple[bool, bool]:
    """Make one tool call. Return whether it was allowed, and whether the session may go on."""
    tool, given = call_of(step)
    call = uuid.uuid4().hex
    block = {"type": "tool_use", "id": call, "name": tool, "input": given}
    emit("assistant", message={"content": [block]})
    asked = hook("PreToolUse", tool_name=tool, tool_input=given)
    answer = json.loads(asked.stdout) if asked.returncode == 0 else {}
    verdict = answer.get("hookSpecificOutput", {})
    allowed = verdict.get("permissionDecision") == "allow"
    reason = verdict.get("permissionDecisionReason", asked.stderr)
    output, failed = perform(tool, given) if allowed else (reason, True)
    time.sleep(pause / 2)
    result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    emit("user", message={"content": [result]})
    return allowed, answer.get("continue", True)


def steps_for(script: Path, prompt: str) -> list[JsonObject]:
    text = script.read_text(encoding="utf-8")
    if script.suffix == ".toml":
        import tomllib

        rules = tomllib.loads(text)["rules"]
    else:
        rules = json.loads(text)["rules"]
    now = {key: os.environ.get(f"TUI_LOOP_{key.upper()}") for key in ("attempt", "role")}
    rules = [rule for rule in rules if all(str(rule.get(k, v)) == str(v) for k, v in now.items())]
    fitting = (
        rule["steps"]
        for within in (os.environ.get("TUI_LOOP_TASK", ""), prompt)
        for rule in rules
        if rule.get("match", "") in within
    )
    return next(fitting, [{"text": "The script has nothing for this request."}])


def main() -> None:
    if "-p" not in sys.argv:  # a version or login probe
        emit("probe", loggedIn=True, authMethod="scripted")
        return
    pause, session = float(sys.argv[2]), option("--resume") or str(uuid.uuid4())
    emit("system", subtype="hook_response", stderr=hook("SessionStart").stderr)
    emit("system", subtype="init", session_id=session, model="scripted")
    result: JsonObject = {"result": "Done.", "terminal_reason": "completed"}
    for step in steps_for(Path(sys.argv[1]), sys.stdin.read()):
        time.sleep(pause)
        said = step.get("text")
        if "json" in step:
            result["structured_output"] = step["json"]
        elif said is None:
            allowed, goes_on = use(step, pause)
            if not goes_on:
                result["terminal_reason"] = "hook_stopped"
                break
            said = None if allowed else step.get("denied")
        if said:
            result["result"] = said
            emit("assistant", message={"content": [{"type": "text", "text": said}]})
    emit("result", is_error=False, session_id=session, **result)


if __name__ == "__main__":
    main()
