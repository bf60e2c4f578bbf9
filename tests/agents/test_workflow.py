import pytest

from tests.support.workflows import llm, phase, run_folder, visits, write_example, write_workflow


def test_the_example_converges_on_its_second_iteration_with_another_model(project, model):
    write_example(
        project, workflow={"engine": "claude", "model": "sonnet"}, implement={"model": "haiku"}
    )
    project.commit()
    model.script(
        {"match": "wanted 42, got 41", "model": "haiku", "steps": [
            {"tool": "Read", "input": {"file_path": "answer.txt"}},
            {"write": "answer.txt", "content": "42\n"},
        ]},
        {"match": "advice: The answer is missing.", "model": "haiku", "steps": [
            {"write": "answer.txt", "content": "41\n"}, {"text": "All tests pass."},
        ]},
        {"match": "report: no answer", "model": "sonnet", "steps": [
            {"text": "The answer is missing."},
        ]},
        {"match": "Read the change over", "model": "sonnet", "steps": [
            {"shell": "sh test.sh && test -s answer.txt"}, {"text": "It is sound."},
        ]},
    )  # fmt: skip

    project.run("workflow", "run", "fix", "no answer")

    assert visits(project) == ["analyze converged 1", "implement converged 2", "review converged 1"]
    assert (run_folder(project) / "review/output.md").read_text() == "It is sound."
    assert all(event["allowed"] for event in project.events("decided"))
    assert project.subjects == ["start"] and project.dirty == ["?? answer.txt"]


@pytest.mark.parametrize("cli", ["claude", "codex", "opencode", "copilot"])
def test_an_agent_commits_on_a_new_branch_with_nobody_to_ask(project, model, cli):
    write_workflow(project, phase("ship", llm("s", "Ship it.")), agent={"engine": cli})
    project.commit()
    project.write("a.txt", "a\n")
    line = "git switch -c topic && git add a.txt && git commit -m 'Add a'"
    model.script({"match": "Ship it", "steps": [{"shell": line}]})
    project.run("workflow", "run", "flow")
    assert project.git("log", "--format=%s", "topic") == "Add a\nstart"
    assert project.git("branch", "--show-current") == "main"


def test_a_push_is_asked_about_and_its_denial_is_in_the_summary(project, model):
    write_workflow(project, phase("ship", llm("s", "Ship it.")))
    project.commit()
    model.script({"match": "Ship it", "steps": [{"shell": "git push"}]})
    summary = project.run("workflow", "run", "flow").out.partition("Summary")[2]
    assert "did without: Bash: git push" in summary


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_folder_that_is_no_repository_stays_none(project, model, cli):
    write_workflow(project, phase("a", llm("s", "Write it."), validation="test -f a.txt"))
    model.script({"match": "Write it", "steps": [{"write": "a.txt", "content": "a\n"}]})
    project.run("workflow", "run", "flow", "--cli", cli)
    assert project.has("a.txt") and not project.has(".git")
