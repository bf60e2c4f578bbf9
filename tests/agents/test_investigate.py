from tests.support import buggy
from tests.support.buggy import COMMAND, FIXED, THEIR_PLAN, findings
from tests.support.project import exit_code


def rule(title, *steps):
    return {"regex": rf"# Your task \(.*\)\n\n{title}", "steps": list(steps)}


def report(**fields):
    return {"write": ".investigation/findings.json", "content": findings(**fields)}


def edit(path, content):
    return {"tool": "Read", "input": {"file_path": path}}, {"write": path, "content": content}


def test_an_investigation_through_to_its_merge(project, model):
    project.configure(cli="claude", checks=["python -S app.py 5"])
    buggy.set_up(project)
    log = project.write(project.outside / "crash.log", "ZeroDivisionError: integer division\n")
    model.script(
        rule("Research", {"write": "NOTES.md", "content": "Zero is the suspect.\n"}),
        rule("Reproduce", report(reproduction=[{"action": "run_cli", "args": COMMAND}])),
        rule("Instrument", *edit("app.py", f"print('probe')\n{buggy.BUGGY}")),
        rule("Isolate", report(eliminated=["Parsing the argument works"])),
        rule("Inspect", report(cause="A count of zero is divided by")),
        rule("Fix", *edit("app.py", f"print('probe')\n{FIXED}")),
        rule("Clean up", *edit("app.py", FIXED)),
    )

    child = project.at_terminal("investigate", "crash on zero", "--log", str(log), "--no-tui")
    child.expect("Approve")
    assert COMMAND in child.before
    child.sendline("y")
    child.expect("Keep the branch")
    child.sendline("m")

    assert exit_code(child) == 0
    assert project.read("app.py") == FIXED and project.read("PLAN.md") == THEIR_PLAN
    assert not project.dirty and not list(project.root.parent.glob("project-investigate-*"))
    replays = [e["status"] for e in project.events("check_ended") if e["scope"] == "observe"]
    assert replays == ["failed", "passed"]
    first, last = model.requests[0]["body"], model.requests[-1]["body"]
    assert "WebSearch" in [tool["name"] for tool in first["tools"]]
    assert "ZeroDivisionError" in str(first) and "Parsing the argument works" in str(last)
