import pytest

from tests.support.project import exit_code


def task(title):
    """Matches the task's own heading, and not its mention in a later prompt's summary."""
    return rf"# Your task \(.*\)\n\n{title}"


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_plan_with_a_failed_check_and_a_retry(project, model, cli):
    project.plan("""
        Greeter.

        - [ ] Greetings
          - [ ] Say hello
          - [ ] Say goodbye
        - [ ] Sign it
    """)
    project.write("CLAUDE.md", "The manifest mentions a zebra.\n")
    project.configure(cli=cli, checks=["! grep -rn BROKEN --include=*.txt ."])
    project.commit()
    model.script(
        {"match": "bye.txt:1:BROKEN", "steps": [
            {"shell": "cat bye.txt"} if cli == "codex"
            else {"tool": "Read", "input": {"file_path": "bye.txt"}},
            {"write": "bye.txt", "content": "bye\n"},
        ]},
        {"regex": task("Say hello"), "steps": [{"write": "hello.txt", "content": "hello\n"}]},
        {"regex": task("Say goodbye"), "steps": [
            {"write": "bye.txt", "content": "BROKEN\n"}, {"text": "All tests pass."},
        ]},
        {"regex": task("Sign it"), "steps": [{"write": "sign.txt", "content": "me\n"}]},
    )  # fmt: skip

    result = project.run()

    assert project.subjects[1:] == [
        f"Complete: {t}" for t in ("Say hello", "Say goodbye", "Sign it")
    ]
    assert project.files_in("HEAD~") == ["PLAN.md", "bye.txt"]
    assert project.git("show", "HEAD~:bye.txt") == "bye"
    assert "[ ]" not in project.read("PLAN.md") and not project.dirty
    assert [e["passed"] for e in project.events("attempt_ended")] == [True, False, True, True]
    assert all(e["usage"]["output"] > 0 for e in project.events("attempt_ended"))
    assert "Write hello.txt" in result.out
    assert "zebra" in str(model.requests[0]["body"])
    assert not (project.home / ".claude/settings.json").exists()


def asks_to_touch(project, model):
    project.plan("- [ ] Mark it")
    project.commit()
    marker = project.outside / "marker"
    steps = [{"shell": f"touch {marker}"}, {"write": "done.txt", "content": "done\n"}]
    model.script(
        {"match": "The person denied", "steps": steps[1:]}, {"match": "Mark it", "steps": steps}
    )
    return marker


def test_claude_runs_a_command_once_it_is_approved(project, model):
    marker = asks_to_touch(project, model)
    child = project.at_terminal("--no-tui")
    child.expect("Approve")
    assert not marker.exists()
    child.sendline("y")
    assert exit_code(child) == 0
    assert marker.exists()
    assert len(project.events("asked")) == 1


def test_a_denial_ends_claudes_session_and_the_retry_is_told(project, model):
    marker = asks_to_touch(project, model)
    child = project.at_terminal("--no-tui")
    child.expect("Approve")
    child.sendline("n")
    assert exit_code(child) == 0
    assert not marker.exists()
    assert [e["passed"] for e in project.events("attempt_ended")] == [False, True]


def test_with_nobody_to_ask_claude_is_denied_and_carries_on(project, model):
    marker = asks_to_touch(project, model)
    project.run()
    assert not marker.exists()
    assert project.sessions == [] and len(project.events("attempt_ended")) == 1
    assert "nobody" in str(model.requests[1]["body"]["messages"][-2:])


def test_a_file_named_in_the_prompt_is_not_attached_behind_the_gates_back(project, model):
    project.plan("- [ ] Look at @.env please")
    project.commit()
    project.write(".env", "PASSWORD=swordfish\n")
    model.script({"match": "Look at", "steps": [{"write": "a.txt", "content": "a\n"}]})
    project.run()
    assert "swordfish" not in str(model.requests)
