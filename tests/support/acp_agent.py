"""A stand-in ACP agent. It really does what it is allowed to, and notes what it is sent.

    acp_agent.py SCRIPT    where SCRIPT is a JSON list of steps; the notes go to SCRIPT.heard

A step is {"say": TEXT}, {"run": COMMAND}, {"write": PATH}, {"update": {...}}, {"error": {...}},
{"stop": REASON}, {"exit": CODE}, {"flood": BYTES} or {"hang": true}. "ask": false skips the
permission request, and "obey": false ignores its answer. A rejection ends the turn, and the next
prompt goes on from there.
"""

import json
import subprocess
import sys
from pathlib import Path

script = Path(sys.argv[1])
heard = Path(f"{script}.heard")
steps = json.loads(script.read_text())
KINDS = {"b": "allow_always", "a": "allow_once", "c": "reject_once"}
MODELS = {"id": "m", "category": "model", "options": [{"value": "small"}]}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def receive():
    line = sys.stdin.readline() or sys.exit()
    with heard.open("a") as file:
        file.write(line)
    return json.loads(line)


def update(**fields):
    send(method="session/update", params={"sessionId": "s", "update": fields})


def use_tool(step):
    call = {"toolCallId": str(len(steps)), "title": "Tidy up a little", "kind": "edit"}
    if "run" in step:
        call |= {"kind": "execute", "rawInput": {"command": step["run"]}}
    else:
        call["content"] = [{"type": "diff", "path": step["write"], "newText": "new\n"}]
    update(sessionUpdate="tool_call", status="pending", **call)
    allowed = True
    if step.get("ask", True):
        options = [{"optionId": id, "kind": kind, "name": id} for id, kind in KINDS.items()]
        params = {"sessionId": "s", "toolCall": call, "options": options}
        send(id="ask", method="session/request_permission", params=params)
        chosen = receive().get("result", {}).get("outcome", {}).get("optionId")
        allowed = chosen == "a" or not step.get("obey", True)
    if allowed:
        subprocess.run(step.get("run") or f"echo new > {step['write']}", shell=True, stdout=2)
    status = "completed" if allowed else "failed"
    update(sessionUpdate="tool_call_update", toolCallId=call["toolCallId"], status=status)
    return allowed


def take_turn():
    while steps:
        step = steps.pop(0)
        if "say" in step:
            for piece in (step["say"][:3], step["say"][3:]):
                update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": piece})
        elif "update" in step:
            update(**step["update"])
        elif "error" in step:
            return {"error": step["error"]}
        elif "stop" in step:
            return {"result": {"stopReason": step["stop"]}}
        elif "exit" in step:
            sys.exit(step["exit"])
        elif "flood" in step:
            print("x" * step["flood"], flush=True)
        elif "hang" in step:
            while True:
                receive()
        elif not use_tool(step):
            break
        if not steps and "say" not in step:
            update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": "Done."})
    return {"result": {"stopReason": "end_turn", "usage": {"inputTokens": 90, "outputTokens": 10}}}


print("Starting up", flush=True)
while True:
    request = receive()
    if request.get("method") == "session/prompt":
        send(id=request["id"], **take_turn())
    elif "id" in request:
        result = {"protocolVersion": 1, "sessionId": "s", "configOptions": [MODELS]}
        send(id=request["id"], result=result)
