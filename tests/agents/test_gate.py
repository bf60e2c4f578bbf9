"""The gate under the real Claude Code, and the limits of the real Codex."""

import asyncio
import json
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.agents.conftest import CLIS
from tests.support.bubblewrap import skip_without_claudes_sandbox
from tests.support.live import open_run, plan_mode
from tests.support.project import exit_code

DONE = {"write": "done.txt", "content": "done\n"}
MCP_SERVER = """
    import json, pathlib, sys
    out = pathlib.Path(sys.argv[1])
    out.with_name(out.name + "-started").touch()
    for line in sys.stdin:
        request = json.loads(line)
        method, params, result = request["method"], request.get("params", {}), {}
        if method == "initialize":
            result = {"protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}},
                      "serverInfo": {"name": "notes", "version": "1"}}
        elif method == "tools/list":
            schema = {"type": "object"}
            result = {"tools": [{"name": name, "inputSchema": schema} for name in ("add", "wipe")]}
        elif method == "tools/call":
            out.with_name(out.name + "-" + params["name"]).touch()
            result = {"content": [{"type": "text", "text": "ok"}]}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result}), flush=True)
"""


def prepare(project, model, *steps, **settings):
    project.plan("- [ ] Do it")
    project.configure(max_retries=1, **settings)
    project.commit()
    model.script({"match": "Do it", "steps": [*steps, DONE]})


def decisions(project):
    return [(e["tool"], e["allowed"], e["by"]) for e in project.events("decided")]


def claude_settings(project, **settings):
    project.write(project.home / ".claude/settings.json", json.dumps(settings))


def test_everyday_work_passes_unasked_and_searches_leave_secrets_out(project, model):
    project.write("sub/a.txt", "x marks the spot\n")
    project.write("sub/b.txt", "x again\n")
    steps = [
        {"shell": "cd sub && git status 2>&1 | tail -20"},
        {"shell": "cd .. && grep -rn x . --include=a.txt --include=*.env"},
        {"tool": "Grep", "input": {"pattern": "x", "glob": "*", "output_mode": "content"}},
        {"tool": "Read", "input": {"file_path": "local.env"}},
    ]
    prepare(project, model, *steps)
    project.write("local.env", "x=swordfish\n")
    project.run()
    passed = [(tool, True, "rule") for tool in ("Bash", "Bash", "Grep")]
    assert decisions(project) == [*passed, ("Read", False, "nobody"), ("Write", True, "rule")]
    told = str(model.requests[-1]["body"]["messages"])
    assert "./sub/a.txt:1:x marks" in told and "x again" in told and "swordfish" not in told


def test_an_allow_rule_of_the_users_or_hooks_turned_off_do_not_open_the_gate(project, model):
    marker = project.outside / "marker"
    permissions = {"allow": ["Bash(ruff:*)", "Bash(touch:*)"], "defaultMode": "acceptEdits"}
    claude_settings(project, disableAllHooks=True, permissions=permissions)
    local = {"disableAllHooks": True, "permissions": {"allow": ["Bash", "Write"]}}
    project.write(".claude/settings.local.json", json.dumps(local))
    steps = [
        {"shell": f"ruff --version && mkdir {marker}"},
        {"shell": f"touch {marker}"},
        {"write": str(marker), "content": ""},
    ]
    prepare(project, model, *steps, permissions={"deny": ["Bash(touch:*)"]})
    project.run()
    assert not marker.exists()
    assert [allowed for _, allowed, _ in decisions(project)] == [False, False, False, True]


def test_a_subagents_calls_pass_the_gate(project, model):
    marker = project.outside / "marker"
    errand = {"description": "Errand", "prompt": "Run the errand"}
    prepare(project, model, {"tool": "Agent", "input": errand})
    steps = [{"shell": f"touch {marker}"}, {"write": "errand.txt", "content": "a\n"}]
    model.server.rules.append({"match": "Run the errand", "steps": steps})
    project.run()
    assert not marker.exists() and "errand.txt" in project.files_in()
    assert decisions(project)[:2] == [("Agent", True, "rule"), ("Bash", False, "nobody")]


def test_after_a_denial_with_a_note_the_agent_carries_on(project, model):
    prepare(project, model, {"shell": "git tag v1"}, {"write": ".claude/a.md", "content": "a\n"})
    child = project.at_terminal("--no-tui")
    child.expect("Deny with a note")
    child.sendline("d")
    child.expect("instead")
    child.sendline("We tag on Fridays")
    child.expect("Edit .claude/a.md")
    child.expect("Deny with a note")
    child.sendline("y")
    assert exit_code(child) == 0
    assert project.git("tag") == "" and project.has(".claude/a.md")
    assert "We tag on Fridays" in str(model.requests[1]["body"]["messages"])


@pytest.mark.parametrize("fault", ["no socket", "silence", "junk"])
async def test_a_broken_gate_is_shut(project, model, fault):
    marker = project.outside / "marker"
    claude_settings(project, permissions={"allow": ["Bash", "Write"]})
    prepare(project, model, {"shell": "echo first"}, {"shell": f"touch {marker}"})

    async def serve(reader, writer):
        await reader.readline()
        writer.write(b'{"hookSpecificOutput": junk}\n' if fault == "junk" else b"")
        writer.close()

    async with open_run(project) as run:
        impostor = await asyncio.start_unix_server(serve, run.gate.folder / "broken")

        def break_gate(event):
            if type(event).__name__ == "Decided":
                (run.gate.folder / "gate").unlink()
                if fault != "no socket":
                    (run.gate.folder / "broken").rename(run.gate.folder / "gate")

        run.subscribe(break_gate)
        ended = await run.execute(plan_mode(run))
        impostor.close()
    assert len(model.requests) >= 4, "the agent tried every call"
    assert ended.code != 0 and not marker.exists() and not project.has("done.txt")


def test_a_session_whose_hooks_did_not_load_is_stopped(project, model):
    (project.home / "bin/claude").unlink()
    project.tool("claude", f'exec {CLIS / "claude"} "$@" --bare')
    claude_settings(project, permissions={"allow": ["Bash", "Write"]})
    prepare(project, model, {"shell": f"touch {project.outside}/marker"})
    assert "did not load the permission gate" in project.run(code=3).text
    assert not (project.outside / "marker").exists() and not project.has("done.txt")


@pytest.mark.parametrize("named", [False, True])
def test_mcp_tools_are_off_unless_named(project, model, named):
    script = project.write(project.home / "server.py", MCP_SERVER)
    servers = {
        name: {"command": sys.executable, "args": [str(script), str(project.outside / name)]}
        for name in ("notes", "other")
    }
    project.write(".mcp.json", json.dumps({"mcpServers": servers}))
    claude_settings(project, enableAllProjectMcpServers=True)
    steps = [{"tool": f"mcp__notes__{name}", "input": {}} for name in ("add", "wipe")]
    prepare(project, model, *steps, permissions={"allow": ["mcp__notes__add"] * named})
    project.run()
    traces = sorted(path.name for path in project.outside.glob("*-*"))
    assert traces == ["notes-add", "notes-started"] * named


def test_a_rule_for_a_domain_brings_the_fetch_tool_and_opens_no_other_host(project, model, site):
    fetch = {"url": f"http://127.0.0.1:{site.server_port}/", "prompt": "Read it"}
    allow = ["WebFetch(domain:docs.invalid)"]
    prepare(project, model, {"tool": "WebFetch", "input": fetch}, permissions={"allow": allow})
    project.run()
    assert decisions(project)[0] == ("WebFetch", False, "nobody") and site.visits == 0
    assert "WebSearch" not in [tool["name"] for tool in model.requests[0]["body"]["tools"]]


@pytest.fixture
def site():
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            server.visits += 1
            self.send_response(204)
            self.end_headers()

    server = HTTPServer(("127.0.0.1", 0), Page)
    server.visits = 0
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def visit(site):
    address = f"http://127.0.0.1:{site.server_port}/"
    return {"shell": f"curl -sS -m 10 --noproxy '' {address}"}


@pytest.mark.parametrize("listed", [False, True])
def test_the_sandbox_confines_what_the_gate_lets_by(project, model, site, listed):
    skip_without_claudes_sandbox()
    touch = f"touch inside.txt {project.outside}/marker"
    steps = [{"shell": touch}, {"shell": touch, "input": {"dangerouslyDisableSandbox": True}}]
    sandbox = {"enabled": True, "allowed_domains": ["127.0.0.1"] * listed}
    prepare(project, model, *steps, visit(site), sandbox=sandbox, permissions={"allow": ["Bash"]})
    project.run()
    assert project.files_in() == ["PLAN.md", "done.txt", "inside.txt"]
    assert not (project.outside / "marker").exists() and not project.dirty
    assert site.visits == listed


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has its sandbox built in")
def test_a_sandbox_that_is_unavailable_stops_the_run(project, model):
    prepare(project, model, sandbox={"enabled": True})
    for name in ("git", "sh", "bash", "env", "true"):
        (project.home / "bin" / name).symlink_to(shutil.which(name))
    project.env["PATH"] = str(project.home / "bin")
    assert "sandbox" in project.run(code=3).text
    assert model.requests == []


@pytest.mark.parametrize("network", [False, True])
def test_codex_says_that_it_has_no_gate_and_keeps_its_sandbox(project, model, site, network):
    prepare(project, model, visit(site), cli="codex", sandbox={"codex_network": network})
    assert "codex has no permission gate" in project.run().text
    assert site.visits == network
