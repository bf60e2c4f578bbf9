from tests.support.crashing import BROKEN, DIAGNOSIS, FIXED, MAIN, answer, use_app
from tui_loop.crash import captured
from tui_loop.modes.heal.auto_wrap import SUBJECT


def test_from_nothing_through_wrap_crash_diagnosis_fix_and_confirmation(project, model):
    project.plan("- [ ] Split a bill\n")
    project.configure(wrap=True, checks=["ruff check .", "ruff format --check main.py"])
    read = {"tool": "Read", "input": {"file_path": "bill.py"}}
    model.script(
        {"match": "# The crash report", "steps": [read, {"json": DIAGNOSIS}]},
        {"match": "Likely cause", "steps": [read, {"write": "bill.py", "content": FIXED}]},
        {"match": "Split a bill", "steps": [
            {"write": "main.py", "content": MAIN}, {"write": "bill.py", "content": BROKEN},
        ]},
    )  # fmt: skip
    project.run()
    assert project.subjects[1:] == ["Complete: Split a bill", SUBJECT]

    assert f"Run tui-loop in {project.root}" in use_app(project, "0").stderr
    project.plan(project.read("PLAN.md") + "- [ ] Add a tip\n")
    offer, rest = answer(project, "y")

    assert "ZeroDivisionError in bill.py:2" in offer and "Fixed 1 crash" in rest
    diagnosis = next(r["body"] for r in model.requests if "# The crash report" in str(r["body"]))
    assert "people = <str of length 1>" in str(diagnosis["messages"])
    assert not {"Write", "Edit"} & {tool["name"] for tool in diagnosis["tools"]}
    assert project.files_in() == ["PLAN.md", "bill.py"] and not project.dirty
    assert "- [ ] Add a tip" in project.read("PLAN.md")
    assert [e["status"] for e in project.events("check_ended") if e["scope"] == "relaunch"] == [
        "failed",
        "passed",
    ]
    assert use_app(project, "0").stdout == "60.0\n" and not captured.exists(project.root)
