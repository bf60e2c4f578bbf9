"""Each command's help, the advice after a slip, completions, and what doctor foresees."""

import subprocess

import pytest

from tests.support.in_process import run_here
from tests.support.records import add_run
from tui_loop.cli.main import main, parse


def said(capfd, *words):
    with pytest.raises(SystemExit):
        main(list(words))
    return "".join(capfd.readouterr())


def test_help_omits_the_flags_that_a_command_does_not_take(capfd):
    status, run = said(capfd, "status", "--help"), said(capfd, "workflow", "run", "--help")
    assert "--json" in status and "--max-cost" not in status and "limits" not in status
    assert "--max-cost" in run and "--jobs" not in run


@pytest.mark.parametrize(
    ("words", "refusal"),
    [
        ("investigate --jobs 3 it hangs", "--jobs does not apply to investigate"),
        ("--jobs=3 investigate", "--jobs does not apply to investigate"),
        ("--retry status", "--retry does not apply to status"),
        ("workflow --cli codex list", "--cli does not apply to workflow list"),
    ],
)
def test_a_flag_that_the_command_does_not_take_is_refused(capfd, words, refusal):
    assert f"{refusal}. It is a flag of: a run of the plan" in said(capfd, *words.split())


def test_a_flag_may_stand_before_the_commands_name():
    args = parse("--file status --model audit workflow -y run fix --no-push".split())
    assert (args.command, args.action, args.name) == ("workflow", "run", "fix")
    assert (args.file, args.yes) == ("status", True)
    assert args.settings == {"model": "audit", "push": False}


@pytest.mark.parametrize("command", ["history", "history pin 1", "report", "workflow"])
def test_a_setting_is_refused_where_no_run_would_get_it(project, capfd, command):
    add_run(project, "1", "Run")
    err = run_here(project, capfd).run(*command.split(), "--max-cost", "1", code=2).err
    assert "Flags that change a setting are for" in err


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("run", "Did you mean 'tui-loop'?"),
        ("night.md", "tui-loop --file night.md"),
        ("--report-only", "It is a flag of: audit."),
        ("--approval auto", "It is a flag of: supervise."),
        ("undo 1 -y", "It is a flag of: a run of the plan, draft"),
        ("-x", None),
        ("workflow resum", "Did you mean 'resume'?"),
        ("banana", None),
        ("--banana", None),
    ],
)
def test_advice_is_given_only_when_it_fits(capfd, words, advice):
    text = said(capfd, *words.split())
    assert advice in text if advice else "Did you mean" not in text


def test_doctor_refuses_a_home_folder_as_a_run_does(project, capfd):
    out = run_here(project, capfd).run("doctor", cwd=project.home, code=3).out
    assert "project's own folder" in out


def test_bash_completes_commands_and_their_flags(project, capfd):
    script = run_here(project, capfd).run("completions", "bash").out
    for words, expected in (("sup", "supervise"), ("audit --report", "--report-only")):
        ask = f"COMP_WORDS=(tui-loop {words}); COMP_CWORD={len(words.split())}; _shtab_tui_loop"
        line = f'{script}\n{ask}; echo "${{COMPREPLY[@]}}"'
        done = subprocess.run(["bash"], input=line, capture_output=True, text=True)
        assert done.stdout.split() == [expected], done.stderr


def test_doctor_takes_a_runs_flags_and_finds_what_the_run_would_refuse(project, capfd):
    project.agent(checks=["true", "npx jest --watchAll"])
    project.plan("- [ ] [AUTO:runcli] x\n- [?] y\n")
    project.write(".tui-loop/prompts/tsak.md", "")
    project.write("settings.py", "")
    project.commit()
    project.write("settings.py", "DEBUG = True\n")
    flags = ("--in-place", "--watch", "--retry", "--timeout", "5m", "--jobs", "2", "--json")
    found = run_here(project, capfd).run("doctor", *flags, code=3).json()["findings"]
    faults = " ".join(each["text"] for each in found if each["state"] == "fault")
    for cause in ("runcli", "[?]", "tsak.md", "watches for changes", "settings.py"):
        assert cause in faults


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--task 9", "no task '9'"),
        ("--task 1 --branch", "Task 1 is done"),
        ("--retry-task 3", "no task '3' is marked"),
        ("--branch main", "main is checked out"),
        ("--branch a..b", "no branch named"),
        ("--pr", "A pull request needs"),
        ("--retry-task 2 --branch", ""),
        ("--task 3", ""),
    ],
)
def test_doctor_knows_the_tasks_and_the_branch_that_flags_name(project, capfd, flags, cause):
    project.agent()
    project.plan("- [x] a\n- [!] b\n- [ ] c\n")
    project.commit()
    out = run_here(project, capfd).run("doctor", *flags.split(), code=3 if cause else 0).out
    assert cause in out and project.git("branch") == "* main"
