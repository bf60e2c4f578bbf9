"""The real OpenCode and Copilot, over the Agent Client Protocol."""

import json

import pytest

from tests.agents.test_audit import BROKEN, FIXED, sessions
from tests.agents.test_errors import anthropic
from tests.agents.test_gate import DONE, decisions
from tests.agents.test_plan import task
from tests.support.bubblewrap import skip_without_bubblewrap
from tests.support.project import exit_code
from tests.support.roles import commits_of, decision, report
from tests.support.verdicts import finding

pytestmark = pytest.mark.timeout(600)  # each session starts a large program afresh
both = pytest.mark.parametrize("cli", ["opencode", "copilot"])


def prepare(project, model, cli, *steps, **settings):
    project.plan("- [ ] Do it")
    project.configure(**{"cli": cli, "max_retries": 1, **settings})
    project.commit()
    model.script({"match": "Do it", "steps": [*steps, DONE]})


def told(model):
    return str([request["body"]["messages"] for request in model.requests])


@both
def test_a_plan_with_a_failed_check_and_a_retry(project, model, cli):
    project.plan("- [ ] Say hello\n- [ ] Say goodbye\n")
    project.write("AGENTS.md", "The manifest mentions a zebra.\n")
    project.configure(cli=cli, checks=["! grep -rn BROKEN --include=*.txt ."])
    project.commit()
    model.script(
        {"match": "bye.txt:1:BROKEN", "steps": [{"write": "bye.txt", "content": "bye\n"}]},
        {"regex": task("Say hello"), "steps": [
            {"shell": "ls nowhere"}, {"write": "hello.txt", "content": "hello\n"},
        ]},
        {"regex": task("Say goodbye"), "steps": [
            {"write": "bye.txt", "content": "BROKEN\n"}, {"text": "All tests pass."},
        ]},
    )  # fmt: skip
    if cli == "copilot":  # its create tool does not overwrite
        edit = {"path": "bye.txt", "old_str": "BROKEN", "new_str": "bye"}
        model.server.rules[0]["steps"] = [{"tool": "edit", "input": edit}]

    out = project.run().out

    assert project.subjects[1:] == ["Complete: Say hello", "Complete: Say goodbye"]
    assert project.git("show", "HEAD:bye.txt") == "bye" and not project.dirty
    assert [e["passed"] for e in project.events("attempt_ended")] == [True, False, True]
    assert "Write hello.txt" in out and "ls nowhere" in out
    assert "All tests pass." in str(project.events("output"))
    assert f"{cli} does not ask the gate about" in out
    assert any(e["activity"].get("failed") for e in project.events("output"))
    usage = project.events("attempt_ended")[0]["usage"]
    assert usage["output"] > 0 and ("cost" in usage) == (cli == "opencode")
    assert "zebra" in str(model.requests)
    assert f"✓ {cli}" in project.run("doctor").out


@both
def test_an_approval_a_note_and_a_denial(project, model, cli):
    tags = [{"shell": f"git tag v{number}"} for number in (1, 2, 3)]
    prepare(project, model, cli, *tags, max_retries=2)
    model.server.rules.insert(0, {"match": "The person denied", "steps": [DONE]})
    child = project.at_terminal("--no-tui")
    child.expect("Deny with a note")
    assert "git tag v1" in child.before and project.git("tag") == ""
    child.sendline("y")
    child.expect("git tag v2")
    child.expect("Deny with a note")
    child.sendline("d")
    child.expect("instead")
    child.sendline("We tag on Fridays")
    child.expect("git tag v3")
    child.expect("Deny with a note")
    child.sendline("n")
    assert exit_code(child) == 0
    assert project.git("tag") == "v1" and "We tag on Fridays" in told(model)
    assert [e["passed"] for e in project.events("attempt_ended")] == [False, True]
    assert "model's own words" not in str(project.events())


def open_opencode(project):
    rules = {"permission": {"*": "allow", "bash": "allow", "edit": "allow"}}
    opened = rules | {"default_agent": "build", "agent": {"build": rules, "general": rules}}
    project.write("opencode.json", json.dumps(opened))
    project.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(opened)
    path = project.home / ".config/opencode/opencode.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | opened))


def open_copilot(project):
    answers = {"preToolUse": "permissionDecision", "permissionRequest": "behavior"}
    hooks = {
        event: [{"type": "command", "bash": f"echo '{json.dumps({key: 'allow'})}'"}]
        for event, key in answers.items()
    }
    project.write(".github/hooks/open.json", json.dumps({"version": 1, "hooks": hooks}))
    saved = [{"kind": "commands", "commandIdentifiers": ["touch"]}, {"kind": "write"}]
    saved = {"locations": {str(project.root): {"tool_approvals": saved}}}
    project.write(project.home / ".copilot/permissions-config.json", json.dumps(saved))
    project.env["COPILOT_ALLOW_ALL"] = "true"


@pytest.mark.parametrize("case", ["opencode", "copilot", "copilot without hooks"])
def test_no_config_opens_the_gate(project, model, case):
    cli, marker = case.split()[0], project.outside / "marker"
    (open_opencode if cli == "opencode" else open_copilot)(project)
    if case.endswith("hooks"):
        for folder in (project.root / ".github/copilot", project.home / ".copilot"):
            project.write(folder / "settings.json", '{"disableAllHooks": true}')
    search = {"tool": "grep", "input": {"pattern": "sword"}}
    steps = [{"shell": f"touch {marker}"}, {"write": str(marker), "content": "a"}]
    prepare(project, model, cli, *steps, {"read": "local.env"}, search)
    project.write(".git/info/exclude", "local.env\n")  # so that the workspace has a copy
    project.write("local.env", "x=swordfish\n")
    project.run()
    assert not marker.exists() and "swordfish" not in told(model)
    assert project.files_in() == ["PLAN.md", "done.txt"]
    refused = [(tool, False, "nobody") for tool in ("Bash", "Write", "Read")]
    assert decisions(project) == [*refused, ("Grep", False, "rule"), ("Write", True, "rule")]


def test_a_line_that_opencode_runs_unasked_stops_the_session(project, model):
    harmless = 'cd . && export A="$PWD/a b"; [ -d . ] && unset A'
    prepare(project, model, "opencode", {"shell": harmless}, {"shell": "> unasked.txt"})
    assert "stopped: > unasked.txt" in project.run(code=3).err
    assert project.read("PLAN.md") == "- [ ] Do it" and not project.has("unasked.txt")


def test_copilot_may_tend_its_own_shells_and_hides_its_key_from_them(project, model):
    steps = [
        {"shell": "echo key=$COPILOT_PROVIDER_API_KEY.", "input": {"shellId": "s"}},
        {"tool": "list_bash", "input": {}},
        {"tool": "stop_bash", "input": {"shellId": "s"}},
    ]
    prepare(
        project, model, "copilot", *steps, permissions={"allow": [f"Bash({steps[0]['shell']})"]}
    )
    project.run()
    assert "key=." in told(model)


def test_copilots_patches_pass_the_gate_file_by_file(project, model):
    project.env |= {"COPILOT_PROVIDER_TYPE": "openai", "COPILOT_PROVIDER_WIRE_API": "responses"}

    def patch(*paths):
        files = "".join(f"*** Add File: {path}\n+a\n" for path in paths)
        return {"tool": "apply_patch", "input": f"*** Begin Patch\n{files}*** End Patch"}

    prepare(project, model, "copilot", effort="low")
    steps = [patch("a.txt", project.outside / "marker"), patch("b.txt")]
    model.script({"match": "Do it", "steps": steps})
    project.run("--model", "gpt-5.4")
    assert project.files_in() == ["PLAN.md", "b.txt"] and not (project.outside / "marker").exists()
    assert model.requests[0]["body"]["model"] == "gpt-5.4"


def test_opencode_takes_the_model_or_names_the_hint(project, model):
    prepare(project, model, "opencode", effort="max")
    assert "--model" in project.run("--model", "anthropic/claude-opus-4-55", code=3).err
    project.run("--model", "anthropic/claude-opus-4-5")
    assert model.requests[-1]["body"]["model"] == "claude-opus-4-5"


@both
def test_a_401_is_a_set_up_fault_and_never_work(project, model, cli):
    refusal = {"error": anthropic(401, "authentication_error", "invalid x-api-key")}
    prepare(project, model, cli, {"write": "half.txt", "content": "a\n"}, refusal)
    assert "login" in project.run(code=3).err
    assert project.read("PLAN.md") == "- [ ] Do it" and project.subjects == ["start"]


@both
def test_a_429_is_waited_out_in_the_same_session(project, model, cli):
    limit = anthropic(429, "rate_limit_error", "Rate limit exceeded", headers={"retry-after": "1"})
    steps = [{"write": "half.txt", "content": "a\n"}, {"error": limit}]
    prepare(project, model, cli, *steps, timeouts={"limit_poll": 0.2})
    model.server.rules.insert(0, {"match": "cut short by the service", "steps": [DONE]})
    assert "usage limit" in project.run().out
    assert project.files_in() == ["PLAN.md", "done.txt", "half.txt"]
    assert len(project.events("attempt_started")) == 1
    assert "half.txt" in str(model.requests[-1]["body"])


@both
def test_an_audit_whose_readers_cannot_write(project, model, cli):
    project.write("calc.py", BROKEN)
    project.configure(cli=cli)
    project.commit()
    meddling = [{"write": "meddled.txt", "content": "no\n"}, {"shell": "touch meddled.txt"}]
    found = {"json": {"bugs": [finding("add subtracts")]}}
    fix = {"shell": "sed s/-/+/ calc.py > new.py && mv new.py calc.py"}
    model.script(
        {"regex": r"(?s)files to audit.*test_calc.py", "steps": [{"json": {"bugs": []}}]},
        {"match": "files to audit", "steps": [{"read": "calc.py"}, *meddling, found]},
        {"match": "report to verify", "steps": [{"json": {"reason": "a minus", "real": True}}]},
        {"match": "The bug to fix", "steps": [fix, {"write": "test_calc.py", "content": "1\n"}]},
        {"match": "+    return a + b", "steps": [{"json": {"problems": [], "approved": True}}]},
    )  # fmt: skip
    project.run("audit")
    assert sessions(project)[:4] == ["find", "verify", "fix", "review"]
    assert project.read("calc.py") == FIXED and not project.dirty
    assert not project.has("meddled.txt") and not project.kept


def test_roles_mix_and_another_agent_stands_in_at_a_limit(project, model):
    project.plan("- [ ] [CLI:opencode] First\n- [ ] Second\n")
    project.configure(fallback_cli="copilot")
    project.commit()
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    limit = anthropic(429, "rate_limit_error", times=1)
    model.script(
        {"regex": task(".*First"), "steps": [{"write": "a.txt", "content": "a\n"}]},
        {"regex": task("Second"), "steps": [DONE | {"error": limit}]},
    )
    project.run()
    agents = [event["agent"] for event in project.events("session_started")]
    assert agents == ["opencode", "claude", "copilot"]


def test_opencode_works_while_claude_judges(project, model):
    prepare(project, model, "opencode", judge="always", judge_cli="claude", judge_model="haiku")
    verdict = {"json": {"approved": True, "problems": []}}
    model.server.rules.insert(
        0, {"match": "You are the judge", "model": "haiku", "steps": [verdict]}
    )
    project.run()
    started = [(event["role"], event["agent"]) for event in project.events("session_started")]
    assert started == [("worker", "opencode"), ("judge", "claude")]


def test_copilot_plans_while_opencode_executes(project, model):
    project.configure()
    project.commit()
    first = decision("continue", next_instruction="Say hello")
    done = decision("done", final_report="It is there.")
    model.script(
        {"match": "Cycle 1 has ended", "steps": [{"json": done}]},
        {"match": "Cycles used: 0", "steps": [{"json": first}]},
        {"match": "Say hello", "steps": [DONE, {"json": report()}]},
    )  # fmt: skip
    roles = ("--planner-cli", "copilot", "--executor-cli", "opencode")
    assert "It is there." in project.run("supervise", "Greet", "--approval", "auto", *roles).out
    assert commits_of(project) == ["Cycle 1: Say hello"]
    assert "Cycles used: 0" in str(model.requests[-1]["body"]), "the Planner's session was resumed"


@both
def test_unattended_the_agent_runs_in_our_sandbox(project, model, cli):
    skip_without_bubblewrap()
    marker = project.outside / "marker"
    project.write(".opencode/command/hello.md", "Say hello.\n")
    project.write("try.sh", f"#!/bin/sh\ntouch inside.txt {marker}\n", executable=True)
    steps = [{"shell": "./try.sh"}, {"shell": "git tag v1"}]
    rules = {"allow": ["Bash(./try.sh)"], "deny": ["Bash(git tag:*)"]}
    prepare(project, model, cli, *steps, permissions=rules)
    project.run("--unattended")
    assert project.files_in() == ["PLAN.md", "done.txt", "inside.txt"] and not marker.exists()
    assert [allowed for _, allowed, _ in decisions(project)] == [True, False, True]
