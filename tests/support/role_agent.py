"""A stand-in for Claude Code that plays a Planner's and an Executor's turns, each in order.

    role_agent.py FOLDER [Claude Code's arguments]

FOLDER holds `<role>.json`, a list of turns, and `account`. A turn has an `answer`, and may have
`write` (paths and contents), `context` (tokens), `hang`, `lost` or `limit` (seconds). Each costs
a quarter of a dollar, reported as the session's running total. Calls are noted in `calls`.
"""

import json
import os
import sys
import time


def option(name):
    return sys.argv[sys.argv.index(name) + 1] if name in sys.argv else None


def emit(kind, **fields):
    print(json.dumps({"type": kind, **fields}), flush=True)


def read(path):
    with open(path) as file:
        return file.read()


def play(folder, role):
    calls = [json.loads(line) for line in read(f"{folder}/calls").splitlines()]
    turn = json.loads(read(f"{folder}/{role}.json"))[sum(c["role"] == role for c in calls)]
    session = option("--resume") or f"{role}-{len(calls)}"
    for path, content in turn.get("write", {}).items():
        with open(path, "w") as file:
            file.write(content)
    call = {name: option(f"--{name}") for name in ("resume", "model", "effort", "json-schema")}
    call |= {"role": role, "session": session, "prompt": sys.stdin.read(), "cwd": os.getcwd()}
    system = option("--append-system-prompt-file")
    call |= {"system": system and read(system), "argv": sys.argv}
    with open(f"{folder}/calls", "a") as file:
        print(json.dumps(call), file=file)
    if turn.get("lost"):
        sys.exit(f"No conversation found with session ID: {session}")
    emit("system", subtype="hook_response", stderr="tui-loop-gate-loaded")
    emit("system", subtype="init", session_id=session)
    usage = {"input_tokens": turn.get("context", 1000), "output_tokens": 50}
    emit("assistant", message={"id": "m", "usage": usage, "content": []})
    time.sleep(600 * turn.get("hang", False))
    if "limit" in turn:
        info = {"status": "rejected", "resetsAt": time.time() + turn["limit"]}
        emit("rate_limit_event", rate_limit_info=info)
    cost = 0.25 * (1 + sum(c["session"] == session for c in calls))
    result = {"usage": usage, "total_cost_usd": cost, "structured_output": turn.get("answer")}
    if "say" in turn:
        result["result"] = turn["say"]
    emit("result", is_error="limit" in turn, session_id=session, **result)


if __name__ == "__main__":
    play(sys.argv[1], os.environ["TUI_LOOP_ROLE"])
