"""An ACP agent that answers badly gives a fault of the right kind, with its cause."""

import json
import sys

import pytest

from tui_loop.agents.base import Invocation
from tui_loop.agents.registry import agent_named
from tui_loop.config.model import AgentSettings, Config
from tui_loop.errors import SetupFault
from tui_loop.gate.call import Decision
from tui_loop.gate.server import GateServer

pytestmark = pytest.mark.slow  # the library takes a second to load

# It answers each method as its argument says. With "asks", it first sends that request.
AGENT = """
import json, sys

answers = json.loads(sys.argv[1])
for count, line in enumerate(sys.stdin):
    request = json.loads(line)
    answer = dict(answers.get(request["method"], {"result": {"sessionId": "s"}}))
    if asks := answer.pop("asks", None):
        text = json.dumps({"jsonrpc": "2.0", "id": "ask", **asks})
        print(text.replace("COUNT", str(count)), flush=True)
        print(sys.stdin.readline(), file=open("heard", "a"))
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
HELLO = {"result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}}
MODELS = {"id": "m", "category": "model", "options": [{"value": "small"}]}
OFFERS_MODELS = {"result": {"sessionId": "s", "configOptions": [MODELS]}}
ENDS_TURN = {"result": {"stopReason": "end_turn"}}


def error(message, code=-32603):
    return {"error": {"code": code, "message": message}}


async def deny(call):
    return Decision(False, "Not that.")


async def session(project, answers, name="mine", **fields):
    """Run one session to its end, and return its fault."""
    answers = {"initialize": HELLO, "session/prompt": ENDS_TURN} | answers
    command = [sys.executable, "-ISc", AGENT, json.dumps(answers)]
    config = Config(agents={name: AgentSettings(command=command, protocol="acp")})
    hooks = GateServer()
    project.on_close.append(hooks.close)
    usual = dict.fromkeys(["model", "effort", "schema", "system", "resume"]) | {"env": project.env}
    request = Invocation(
        prompt="Work.",
        cwd=project.root,
        read_only=False,
        web=False,
        files=project.outside / "session",
        hooks=hooks,
        mcp_servers={},
        also_writes=(),
        **usual | fields,
    )
    conversation = agent_named(name, config, project.root).open(request, deny)
    async for _ in conversation.events():
        pass
    await conversation.close()
    return conversation.state.fault(conversation.exit_code)


@pytest.mark.parametrize(
    ("answers", "fields", "kind", "said"),
    [
        ({"initialize": {"result": {"protocolVersion": 9}}}, {}, "setup", "version 9 of ACP"),
        ({"initialize": {"result": {}}}, {}, "setup", "does not follow the protocol"),
        ({"session/new": {"result": None}}, {}, "setup", "does not follow the protocol"),
        ({"session/new": error("Authentication required", -32000)}, {}, "setup", "Sign in"),
        ({"session/prompt": error("429 Too Many Requests")}, {}, "limit", "429"),
        ({}, {"model": "big"}, "setup", "no way to choose the model 'big'. Put {model}"),
        (
            {"session/new": OFFERS_MODELS, "session/set_config_option": error("No such model")},
            {"model": "smal"},
            "setup",
            "No such model. Did you mean 'small'? Name another with --model",
        ),
        ({"initialize": {"result": {"protocolVersion": 1}}}, {"resume": "s"}, "lost", "no way"),
        ({"session/load": error("It is gone")}, {"resume": "s"}, "lost", "It is gone"),
    ],
)
async def test_a_bad_answer(project, answers, fields, kind, said):
    fault = await session(project, answers, **fields)
    assert fault.kind == kind and said in fault.message, fault


async def test_a_request_that_we_do_not_offer_is_refused_and_not_done(project):
    write = {"method": "fs/write_text_file", "params": {"path": "a.txt", "content": "new"}}
    await session(project, {"session/prompt": ENDS_TURN | {"asks": write}})
    assert "Method not found" in project.read("heard") and not project.has("a.txt")


async def test_an_agent_that_is_denied_in_every_turn_is_given_up(project):
    call = {"toolCallId": "COUNT", "kind": "execute", "rawInput": {"command": "tool COUNT"}}
    options = [{"optionId": "no", "kind": "reject_once", "name": "No"}]
    params = {"sessionId": "s", "toolCall": call, "options": options}
    asks = {"method": "session/request_permission", "params": params}
    fault = await session(project, {"session/prompt": ENDS_TURN | {"asks": asks}})
    assert fault.kind == "failed" and "denied in 100 turns in a row" in fault.message


@pytest.mark.parametrize("config", ["{} // mine", "5"])
async def test_opencode_does_not_start_without_our_rules(project, config):
    with pytest.raises(SetupFault, match=r"OPENCODE_CONFIG_CONTENT is not a plain JSON object"):
        await session(project, {}, "opencode", env={"OPENCODE_CONFIG_CONTENT": config})
