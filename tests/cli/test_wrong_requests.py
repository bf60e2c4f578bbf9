"""A request that cannot be met is told why, and starts nothing."""

import shlex

import pytest

from tests.support.project import start

WRONG = {
    "--label bug": "--label is for --issue",
    "--task 1 --watch": "--task does not go with --watch",
    "--approve": "--approve is for the merge of a branch",
    "--file ../nowhere/PLAN.md": "nowhere",
    "appshot ' ' shot.png": "APP is empty",
    "appshot App shot.png --wait 4000": "--wait takes 0 to 3600 seconds",
    "attach": "No run is on record here",
    "audit --file ../nowhere/PLAN.md": "There is no folder",
    "audit --path '!'": "Write it as in .gitignore",
    "doctor --file ../nowhere/PLAN.md": "There is no folder",
    "draft binary.md": "must be text",
    "history delete": "Say which run",
    "history delete a b": "takes one id",
    "import nowhere.json": "There is no file",
    "import PLAN.md --label bug": "--label picks issues",
    "import issues --branch work": "--branch picks a pull request",
    "investigate slow --repro ' '": "--repro is empty",
    "investigate slow --log nowhere.log": "nowhere.log",
    "redo 1 --from-kept": "No work on task 1 is kept",
    "report --file ../nowhere/PLAN.md": "nowhere",
    "supervise Greet --yes --approval review": "--yes asks nothing",
    "supervise Greet --resume": "A resumed task keeps its text",
    "supervise Greet --message Hurry": "--message is for a task under way",
    "supervise --resume --message ' '": "--message is empty",
    "supervise binary.md": "it has a zero byte",
    "workflow resume": "No workflow has run here",
    "workflow run nothing Greet": "There is no workflow 'nothing'",
    "wrap nowhere.py": "There is no file nowhere.py",
    "wrap broken.py": "broken.py is not valid Python",
}


@pytest.mark.parametrize("line", WRONG)
def test_a_wrong_request_is_explained(project, line):
    project.write("binary.md", b"a\0b")
    project.write("broken.py", "print((\n")
    start(project, "- [ ] One\n")
    assert WRONG[line] in project.run(*shlex.split(line), code=2).err
    assert not project.sessions and not project.dirty and project.subjects == ["start"]


def test_logs_names_the_run_or_the_task_that_it_does_not_know(project):
    start(project, "- [ ] One\n")
    project.run()
    assert "No session is on record for '7'" in project.run("logs", "7", code=2).err
    assert "There is no run 'other'" in project.run("logs", "--run", "other", code=2).err


@pytest.mark.parametrize("line", ["--branch", "supervise Greet", "investigate slow"])
def test_a_mode_with_a_branch_needs_a_commit_to_start_from(project, line):
    project.plan("- [ ] One\n")
    project.agent()
    project.git("init", "-q")
    assert "has none" in project.run(*line.split(), code=3).err and not project.sessions
