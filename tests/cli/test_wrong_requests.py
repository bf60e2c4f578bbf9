"""A request that cannot be met is told why, and starts nothing."""

import json
import os
import shlex

import pytest

from tests.support.in_process import run_here
from tests.support.project import exit_code, start
from tests.support.records import add_run
from tests.support.team import Team
from tests.support.workflows import command, manifest, phase, run_folder, write_workflow
from tui_loop import limits
from tui_loop.config.model import Config
from tui_loop.plan.importing.formats import discover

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


@pytest.fixture
def here(project, capfd):
    """The project, for refusals that need no process of their own."""
    return run_here(project, capfd)


def refuses_each(project, reasons, code=2):
    for line, reason in reasons.items():
        assert reason in project.run(*shlex.split(line), code=code).err, line


def test_flags_and_names_that_do_not_fit(here):
    plan = "- [ ] Add a cart\n- [ ] Add a till\n- [-] Print\n"
    for name in ("a/main.py", "b/main.py", "../outside/app.py", "Cart.swift"):
        here.write(name, "x = 1\n")
    start(here, plan)
    here.configure(plan={"markers": {"-": "skip"}})
    here.commit("skip")
    reasons = {
        "answer y": "No run is alive here",
        "backlog --label a,b": "one label, with no comma",
        "backlog --label a --max-open 0": "a whole number above zero, and not '0'",
        "--pr --follow --watch": "--follow starts when the whole plan is done. Leave --watch out",
        "--issue 3 --watch": "a plan and a branch of its own. Leave --watch out",
        "--task Add": "Several tasks start with 'Add'",
        "--task 3": "Task 3 is skipped",
        "import isues": "Name a task list, or 'issues' or 'pr'",
        "import a": "is a folder, a pipe or a device",
        "investigate slow --resume 12": "Give it or an id, not both",
        "logs --follow --raw": "Leave one out",
        "logs --follow": "there is nothing to follow",
        "stop nothing": "There is no run",
        "supervise Greet --max-cycles 0": "at least 1",
        "wrap": "could start in any of a/main.py, b/main.py",
        "wrap ../outside/app.py": "is outside the project",
        "wrap Cart.swift": "has no @main type",
    }
    refuses_each(here, reasons)
    assert not here.sessions and not here.dirty and here.subjects == ["start", "skip"]
    here.configure(in_place=True)
    refuses_each(here, {"supervise Greet": "Take 'in_place' out of your settings"})


def test_commands_that_need_a_repository_make_none(here):
    here.plan("- [x] One\n")
    reasons = {
        "undo 1": "is in no git repository",
        "investigate --resume": "no investigation to resume",
        "report --file ../nowhere/PLAN.md": "Check the path given to --file",
        "workflow run fix Greet --file ../nowhere/PLAN.md": "Check the path given to --file",
    }
    refuses_each(here, reasons)
    refuses_each(here, {"import issues": "Run this in your clone"}, code=3)
    assert os.listdir(here.root) == ["PLAN.md"]


def test_settings_that_cannot_be_used(here):
    here.plan("- [ ] One\n")
    refuses_each(here, {"--dry-run --judge \udcff": "is not valid text. Type it again"})
    for text, reason in {
        "#" * 3_000_000: "is over 2 MB, the limit for a file of settings",
        '[agents.a]\ncommand = ["a"]\nprotocol = "acp"\noutput = "claude"': "Take those out",
    }.items():
        here.write("tui-loop.toml", text)
        refuses_each(here, {"--dry-run": reason})
    listed = here.run("history")  # it shows the runs of other projects too
    assert "Take those out" in listed.err and "No run is on record yet" in listed.out


def test_damaged_task_lists_add_nothing(here):
    start(here, "- [ ] One\n")
    here.write(".beads/issues.jsonl", '{"id": "", "title": "A", "issue_type": "task"}\n')
    tasks = {"master": {"tasks": [{"id": 1, "title": "A"}]}}
    here.write(".taskmaster/tasks/tasks.json", json.dumps(tasks))
    here.write(".taskmaster/state.json", '{"currentTag": ')
    reasons = {
        "import --yes .beads/issues.jsonl": "has no id",
        "import --yes .taskmaster/tasks/tasks.json": "state.json",
    }
    refuses_each(here, reasons)
    assert here.read("PLAN.md") == "- [ ] One\n"
    os.truncate(here.write("PRD.md", ""), limits.IMPORT.size + 1)
    here.write("TODO.md", "- [ ] Two\n")
    assert list(discover(here.root, Config().plan)) == [here.root / "TODO.md"]


def test_damaged_plans_and_manifests(here):
    start(here, "- [ ] One\n")
    here.write("pyproject.toml", "[project")
    here.write("main.py", "print(1)\n")
    assert "main.py" in here.run("wrap", "--dry-run").out
    here.plan(b"- [ ] Caf\xe9\n")
    assert "PLAN.md, line 1: the byte 0xE9" in here.run_apart("doctor", code=3).out


def test_doctor_names_a_list_of_bugs_that_a_run_would_refuse(project):
    start(project, "- [ ] One\n")
    os.truncate(project.write("BUGS.md", ""), limits.PLAN.size + 1)
    assert "BUGS.md is over 16 MB" in project.run("doctor", code=3).out


def test_the_history_overwrites_and_loses_nothing(here):
    folder = add_run(here, "a1", "PLAN.md")
    add_run(here, "a2", "PLAN.md", cwd=str(here.outside / "gone"))
    (add_run(here, "a3", "PLAN.md") / "run.json").write_text("{")
    here.write("notes.md", "mine")
    reasons = {
        "history export a1 notes.md": "exists already. Name another file",
        f"history rename a1 {'x' * 201}": "at most 200 characters",
        "history resume a1 Hurry": "Only a supervised task takes a message",
        "history resume a2": "is gone",
    }
    refuses_each(here, reasons)
    assert here.read("notes.md") == "mine"
    assert "cannot be read. Name another run" in here.run_apart("attach", "a3", code=3).err
    here.write(here.home / ".local/share", "a file where the trash would be")
    assert "so it was kept" in here.run_apart("history", "delete", "a1", code=3).err
    assert (folder / "run.json").exists()


@pytest.mark.slow
def test_workflows_that_cannot_start_or_go_on(here):
    here.agent()
    first = phase("a", command("x", "true"), then="b")
    write_workflow(here, first, phase("b", command("x", "true")))
    here.write(".macrocycle/workflows/torn.json", "{")
    assert "INVALID: see 'workflow show torn'" in here.run("workflow", "list").out
    here.run_apart("workflow", "run", "flow", "--until", "a")
    reasons = {
        "workflow run flow Greet --resume": "A resumed run keeps its input",
        "workflow run fix --resume": "'fix' has not run here. Leave out --resume",
        "workflow run fix --input-file nowhere": "nowhere cannot be read: No such file",
        "workflow resume --until a": "no route leads from 'b' to 'a'",
    }
    refuses_each(here, reasons)
    write_workflow(here, phase("a", command("x", "true")))
    refuses_each(here, {"workflow resume": "stopped at 'b', and that phase is gone. Put it back"})
    # The record of a run whose last phase the person skipped.
    ended = {"next_phase": None, "status": "failed", "failure_reason": "'b' was skipped."}
    here.write(run_folder(here) / "manifest.json", json.dumps(manifest(here) | ended))
    refuses_each(here, {"workflow resume": "nothing to resume. 'b' was skipped"}, code=1)


@pytest.mark.slow
def test_an_issue_or_a_pull_request_that_the_forge_lacks(project):
    start(project, "- [ ] One\n")
    Team(project)
    project.git("branch", "by-hand")
    refuses_each(project, {"--issue 7": "has no issue 7. Check the number"})
    reasons = {"import pr --branch by-hand": "by-hand has no pull request. Name another branch"}
    refuses_each(project, reasons, code=3)
    assert not project.sessions and not project.dirty


def test_a_reader_that_leaves_and_ctrl_c_end_a_command_quietly(project):
    project.plan("".join(f"- [ ] Task {number} {'x' * 200}\n" for number in range(500)))
    project.agent()
    process = project.start("--dry-run", "--json")
    process.stdout.close()
    assert process.wait() == 141 and process.stderr.read() == ""

    child = project.at_terminal("init", "--telegram")
    child.expect("Paste the token")
    child.sendintr()
    assert exit_code(child) == 130 and "Traceback" not in child.before
