"""The ACP backend, with a stand-in agent. tests/agents/test_acp.py has the real ones."""

import json
import sys
from pathlib import Path

import pytest

from tests.support.macos import DETACHED
from tests.support.project import exit_code, is_alive, wait_for
from tui_loop.agents.acp.calls import ToolCall
from tui_loop.agents.acp.errors import classify
from tui_loop.agents.registry import agent_named
from tui_loop.config.model import AgentSettings, Config

AGENT = Path(__file__).parents[1] / "support/acp_agent.py"
WORK = {"write": "a.txt"}


def start(project, *steps, **settings):
    script = project.write(project.outside / "steps.json", json.dumps(steps))
    mine = {"command": [sys.executable, "-IS", str(AGENT), str(script)], "protocol": "acp"}
    project.plan("- [ ] one")
    project.configure(cli="mine", agents={"mine": mine}, max_retries=1, **settings)
    project.commit()


def heard(project):
    return (project.outside / "steps.json.heard").read_text()


@pytest.mark.slow
def test_calls_pass_the_gate_and_a_note_reaches_the_agent(project):
    cost = {"sessionUpdate": "usage_update", "cost": {"amount": 0.25, "currency": "USD"}}
    steps = [{"run": "git tag v1"}, {"run": "git tag v2"}, WORK, {"update": cost}]
    start(project, *steps, {"say": "All done here."}, model="small")
    child = project.at_terminal("--no-tui")
    child.expect("Deny with a note")
    assert "git tag v1" in child.before and "does not ask the gate about" in child.before
    child.sendline("d")
    child.expect("instead")
    child.sendline("Call it v2")
    child.expect("Deny with a note")
    child.sendline("y")
    assert exit_code(child) == 0
    assert project.git("tag") == "v2" and project.files_in() == ["PLAN.md", "a.txt"]
    assert "Call it v2" in heard(project) and '"value": "small"' in heard(project)
    shown = [event["activity"]["text"] for event in project.events("output")]
    assert {"git tag v1", "a.txt +1", "All done here."} <= set(shown)
    assert "Tidy up" not in str(project.events())
    assert project.events("session_ended")[0]["usage"] == {"input": 180, "output": 20, "cost": 0.25}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "code", "said"),
    [
        ([{"run": "touch b.txt", "ask": False}], 3, "ran a command without asking"),
        ([{"write": ".claude.json", "obey": False}], 3, "changed a file although that was denied"),
        ([{"say": "Error: HTTP 401 from the provider"}], 3, "Sign in"),
        ([{"stop": "max_tokens"}], 1, "ended early (max_tokens)"),
        ([{"exit": 0}], 1, "without reporting a result"),
        ([{"flood": 70_000_000}], 1, "over 64 MB"),
    ],
)
def test_a_session_that_went_wrong_lands_nothing(project, steps, code, said):
    start(project, WORK, *steps)
    assert said in project.run(code=code).text
    assert not project.has("a.txt") and not project.dirty[code == 1 :]
    assert project.read("PLAN.md") == ("- [ ] one" if code == 3 else "- [!] one")


@pytest.mark.slow
def test_an_interrupt_cancels_the_turn_and_leaves_no_process(project):
    pid = project.outside / "pid"
    stray = f"{DETACHED} & echo $! > {pid}"
    start(project, {"run": stray}, {"hang": True}, permissions={"allow": [f"Bash({stray})"]})
    process = project.start()
    number = wait_for(lambda: pid.exists() and pid.read_text())
    process.terminate()
    assert project.finish(process).code == 143 and not is_alive(number)
    [log] = project.root.glob(".git/tui-loop/runs/**/*one*.log")
    assert "session/cancel" in log.read_text()


@pytest.mark.slow
def test_a_silent_agent_meets_the_idle_time_out(project):
    start(project, {"hang": True}, timeouts={"idle": 0.5})
    assert "idle time-out" in project.run(code=1).text


@pytest.mark.slow
def test_a_program_that_is_no_acp_agent_is_a_set_up_fault(project):
    start(project)
    project.tool("plain", "echo unknown option --acp >&2; exit 2")
    project.configure(agents={"mine": {"command": ["plain", "--acp"], "protocol": "acp"}})
    assert "unknown option --acp" in project.run(code=3).err


def test_a_missing_agent_names_those_that_are_installed(project):
    project.plan("- [ ] one")
    project.configure()
    project.commit()
    project.tool("opencode", "echo 1.19.5")
    (project.home / "bin/claude").unlink(missing_ok=True)
    project.configure(agents={"claude": {"command": ["no-such-claude"]}})
    assert "--cli opencode" in project.run(code=3).err
    assert "--cli opencode" in project.run("doctor", code=3).out
    assert "opencode 1.19.5 is there" in project.run("doctor", "--cli", "opencode").out


@pytest.mark.parametrize(
    ("message", "code", "retried", "kind"),
    [
        ("Authentication required", -32000, False, "setup"),
        ("invalid x-api-key", -32603, False, "setup"),
        ("Organisation gesperrt", -32603, False, "setup"),
        ("Your credit balance is too low", -32603, False, "setup"),
        ("Error: retried 5 times. Last error: 429 later", None, False, "limit"),
        ("Over your quota, check your plan and billing details.", 429, False, "limit"),
        ("insufficient_quota. Please retry in 35s.", 429, False, "limit"),
        ("insufficient_quota: check your plan and billing details.", 429, False, "setup"),
        ("Slow down", 429, False, "limit"),
        ("Rate limit reached. Add a payment method under billing.", -32603, True, "limit"),
        ("Error: 503 later", None, False, "transient"),
        ("OpenCode service failure", -32603, False, "transient"),
        ("no words that we know", -32603, True, "transient"),
        ("prompt is too long: 401000 tokens", -32603, False, "failed"),
    ],
)
def test_errors_are_told_apart(message, code, retried, kind):
    assert classify(message, code, sign_in="", model_answered=False, retried=retried).kind == kind


PATCH = "*** Begin Patch\n*** Update File: a\n*** Move to: /etc/b\n  *** Delete File: c \n"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"kind": "execute", "title": "ls"}, [("Unknown", None)]),
        ({"kind": "other", "title": "Read", "rawInput": {"path": "a"}}, [("Unknown", None)]),
        ({"kind": "read", "rawInput": {}}, [("Unknown", None)]),
        ({"kind": "delete", "locations": [{"path": "/etc"}]}, [("Unknown", None)]),
        ({"kind": "read", "rawInput": {"filePath": ".env"}}, [("Read", "/p/.env")]),
        (
            {"kind": "read", "rawInput": {"pattern": "x", "paths": ["a", "/b"]}},
            [("Grep", "/p/a"), ("Grep", "/b")],
        ),
        (
            {"kind": "edit", "rawInput": PATCH},
            [("MultiEdit", "/p/a"), ("MultiEdit", "/etc/b"), ("MultiEdit", "/p/c")],
        ),
        (
            {
                "kind": "edit",
                "rawInput": {"path": "a", "content": ""},
                "locations": [{"path": "/b"}],
            },
            [("Write", "/b"), ("Write", "/p/a")],
        ),
    ],
)
def test_every_path_of_a_call_reaches_the_gate(fields, expected):
    call = ToolCall()
    call.update(fields)
    found = call.gate_calls(Path("/p"))
    assert [(c.tool, None if c.tool == "Unknown" else c.path) for c in found] == expected


def test_a_command_is_judged_in_the_folder_that_an_earlier_update_named():
    call = ToolCall()
    call.update({"kind": "execute", "rawInput": {"command": "ls", "workdir": "/etc"}})
    call.update({"kind": "other", "rawInput": {"command": ["rm", "a b"]}})
    [found] = call.gate_calls(Path("/p"))
    assert (found.text("command"), found.cwd) == ("rm 'a b'", Path("/etc"))


@pytest.mark.parametrize(
    ("command", "stops"), [("ls -l | grep 'a|b'", False), ("ls > a", True), ("ls && rm a", True)]
)
def test_gemini_may_only_read_unasked(tmp_path, command, stops):
    decoder = agent_named("gemini", Config()).decoder(tmp_path)
    note = {"type": "content", "content": {"type": "text", "text": "[in sub] (the model's words)"}}
    call = {"toolCallId": "1", "kind": "execute", "title": command, "status": "completed"}
    update = {"sessionUpdate": "tool_call", "content": [note], **call}
    events = [
        {"sent": {"id": 0, "method": "session/prompt"}},
        {"method": "session/update", "params": {"update": update}},
    ]
    shown = [each for event in events for each in decoder.feed(json.dumps(event).encode())]
    assert (shown[0].tool, shown[0].text, bool(decoder.abort)) == ("Bash", command, stops)


@pytest.mark.parametrize(
    ("command", "stops"),
    [
        ("cd docs && cd ..", False),
        ("export PATH=\"$PWD/bin:$PATH\"; unset A\nB='x y'", False),
        ("[ -d 'my docs' ] || cd $HOME", False),
        ("cd docs > a", True),
        ("cd docs && rm a", True),
        ("cd $(rm a)", True),
        ("A=1 rm a", True),
        ('A="$(rm a)"', True),
        ('A=\\" rm a \\"', True),
        ("cdrecord a", True),
    ],
)
def test_opencode_may_only_move_about_and_set_variables_unasked(tmp_path, command, stops):
    decoder = agent_named("opencode", Config()).decoder(tmp_path)
    call = {"toolCallId": "1", "kind": "execute", "status": "completed"}
    update = {"sessionUpdate": "tool_call", "rawInput": {"command": command}, **call}
    for event in (
        {"sent": {"id": 0, "method": "session/prompt"}},
        {"method": "session/update", "params": {"update": update}},
    ):
        list(decoder.feed(json.dumps(event).encode()))
    assert bool(decoder.abort) == stops


def test_opencode_gets_its_providers_keys_and_no_other(project, monkeypatch):
    config = '\ufeff// mine\r\n{"provider": {"t": {"options": {"apiKey": "{env:TEAM_KEY}"}}}}'
    project.write(project.home / ".config/opencode/opencode.jsonc", config.encode())
    wanted = ["TEAM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"]
    others = ["GITHUB_TOKEN", "ANTHROPIC_BASE_URL", "OPENCODE_PERMISSION"]
    monkeypatch.setattr("os.environ", project.env | dict.fromkeys(wanted + others, "given"))
    env = agent_named("opencode", Config(), project.root).environment()
    assert {name for name, value in env.items() if value == "given"} == set(wanted)


def test_a_plain_agent_that_has_a_presets_name_stays_plain():
    config = Config(agents={"opencode": AgentSettings(command=["opencode", "run"])})
    assert not agent_named("opencode", config).can.gate
