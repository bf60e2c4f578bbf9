import json
import re

from tests.support.project import exit_code, wait_for
from tests.support.roles import HANDOFF, branch_of, commits_of, decision, report

CHECK = "! grep -rn BROKEN --include=*.txt ."


def planner(regex, status, **fields):
    return {"model": "opus", "regex": regex, "steps": [{"json": decision(status, **fields)}]}


def executor(match, path, content, model="sonnet", **fields):
    steps = [{"write": path, "content": content}, {"json": report(**fields)}]
    return {"model": model, "match": match, "steps": steps}


def prompts(model, name):
    asked = (r for r in model.requests if name in r["body"]["model"] and r["prompt"])
    return list(dict.fromkeys(request["prompt"] for request in asked))


def test_three_cycles_with_an_edit_a_false_report_a_kill_and_a_handoff(project, model):
    gate = project.outside / "stall"
    stall = f"test ! -e bye.txt -o ! -e {gate} || {{ touch {gate}ed; sleep 600; }}"
    project.configure(checks=[stall, CHECK])
    project.commit()
    gate.touch()
    model.script(
        planner("Cycle 3 has ended", "done", final_report="Both greetings are there."),
        planner("is refused", "continue", next_instruction="Draw up a clean farewell",
                request_executor_rollover=True),
        planner("Cycle 2 has ended", "done", final_report="It says that the tests pass."),
        planner("Cycle 1 has ended", "continue", next_instruction="Say goodbye"),
        planner("Cycles used: 0", "continue", next_instruction="Say hello"),
        {"model": "sonnet", "match": "Write a handoff",
         "steps": [{"json": report(handoff=HANDOFF)}]},
        executor("Say hello in Welsh", "hello.txt", "helo\n"),
        executor("Say goodbye", "bye.txt", "BROKEN\n", summary="All tests pass."),
        {"model": "sonnet", "match": "clean farewell", "steps": [
            {"tool": "Read", "input": {"file_path": "bye.txt"}},
            {"write": "bye.txt", "content": "hwyl\n"},
            {"json": report()},
        ]},
    )  # fmt: skip

    child = project.at_terminal("supervise", "Greet, as the zebra contract says", "--no-tui")
    child.expect(r"Planner: claude opus, medium effort; version \d.*account: api_key")
    child.expect(r"\[e\] Edit")
    child.sendline("e")
    child.expect("The instruction")
    child.sendline("Say hello in Welsh")
    child.expect(r"(?s)Say goodbye.*\[y\] Approve")
    child.sendline("y")
    wait_for((project.outside / "stalled").exists)
    child.kill(9)
    exit_code(child)
    gate.unlink()
    before = len(model.requests)

    result = project.run("supervise", "--resume", "--approval", "auto")

    assert commits_of(project) == [
        "Cycle 1: Say hello in Welsh",
        "Cycle 3: Draw up a clean farewell",
    ]
    assert project.git("show", f"{branch_of(project)}:bye.txt") == "hwyl"
    assert project.subjects == ["start"] and not project.dirty
    assert "Both greetings are there." in result.out

    review = model.requests[before]
    assert "All tests pass." in review["prompt"] and "bye.txt:1:BROKEN" in review["prompt"]
    assert "Say hello" in json.dumps(review["body"]["messages"][:3]), "the same session"
    assert not {"Write", "Edit", "Bash"} & {tool["name"] for tool in review["body"]["tools"]}

    working = [r["body"] for r in model.requests if "sonnet" in r["body"]["model"]]
    assert len({json.dumps(body["tools"]) for body in working}) == 1
    assert all("zebra contract" in json.dumps(body["system"]) for body in working)
    fresh = json.dumps(working[-1]["messages"])
    assert "the heron is drawn" in fresh and "Say goodbye" not in fresh

    costs = [e["usage"]["cost"] for e in project.events("session_ended") if e["role"] == "planner"]
    assert len(costs) == 3 and 0 < max(costs) < 1.1 * min(costs), "each turn's own cost"
    (run,) = project.run("history", "--json").json()["runs"]
    assert (run["status"], len(run["folders"])) == ("done", 2)


def test_a_full_planner_hands_off_and_a_loop_pauses(project, model):
    project.configure(supervise={"approval": "auto", "planner": {"context": 1000}})
    project.commit()
    model.script(
        planner("Write a handoff", "continue", handoff=HANDOFF),
        planner("Decide what", "continue", next_instruction="Say hello"),
        executor("Say hello", "hello.txt", "hello\n"),
    )
    result = project.run("supervise", "Greet", code=4)
    assert "the same instruction again" in result.out
    assert commits_of(project) == ["Cycle 1: Say hello"]
    assert "the heron is drawn" in prompts(model, "opus")[-1]


def test_a_denied_call_is_told_and_a_lost_session_restarts(project, model):
    project.commit()
    marker = project.outside / "marker"
    model.script(
        planner("Cycle 1 has ended", "needs_user", question="May it?"),
        planner("It may not", "done", final_report="Left alone."),
        planner("Cycles used: 0", "continue", next_instruction="Mark it"),
        {"match": "Mark it", "steps": [{"shell": f"touch {marker}"}, {"json": report("failed")}]},
    )
    project.run("supervise", "Greet", "--approval", "auto", code=4)
    assert not marker.exists()
    assert re.search(r"denied calls\n- Bash: touch", prompts(model, "opus")[-1])
    for transcript in project.home.glob(".claude/projects/*/*.jsonl"):
        transcript.unlink()
    result = project.run("supervise", "--resume", "--message", "It may not")
    assert "session is lost" in result.out and "Cycle 1: Mark it" in prompts(model, "opus")[-1]


def test_claude_plans_while_codex_executes(project, model):
    project.configure(checks=[CHECK])
    project.commit()
    nulls = {"evidence": None, "question": None, "handoff": None}
    model.script(
        planner("Cycle 2 has ended", "done", final_report="Greeted."),
        planner("Cycle 1 has ended", "continue", next_instruction="Wave goodbye"),
        planner("Cycles used: 0", "continue", next_instruction="Say hello"),
        executor("Say hello", "hello.txt", "hello\n", "gpt", **nulls),
        executor("Wave goodbye", "bye.txt", "bye\n", "gpt", **nulls),
    )
    roles = ("--executor-cli", "codex", "--executor-model", "gpt-5")
    project.run("supervise", "Greet the zebra", *roles, "--approval", "auto", "--finish", "merge")

    assert project.subjects[1:] == ["Cycle 1: Say hello", "Cycle 2: Wave goodbye"]
    last = [r["body"] for r in model.requests if "gpt" in r["body"]["model"]][-1]
    assert "Greet the zebra" in str(last["input"]) and "Say hello" in str(last["input"])
    schema = last["text"]["format"]["schema"]
    assert set(schema["required"]) == set(schema["properties"])
    turns = [e["usage"] for e in project.events("session_ended") if e["role"] == "executor"]
    assert turns[0] == turns[1] and turns[0]["output"] > 0
