import os
import signal
import time
from pathlib import Path

import psutil
import pytest

from tests.support import buggy, snapshots
from tests.support.in_process import run_here
from tests.support.pilot import text_of
from tests.support.project import exit_code
from tests.support.records import add_run
from tests.support.roles import Roles, branch_of, commits_of, finish, instruct, writes
from tests.support.verdicts import cast, say
from tui_loop.agents.choice import Choice
from tui_loop.config.screen import Screen
from tui_loop.errors import BadInput, SetupFault
from tui_loop.modes.supervise import answers, timeline
from tui_loop.modes.supervise.task import CycleCheck, CycleRecord, RoleSession, SupervisedTask, Turn
from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Usage
from tui_loop.ui import history
from tui_loop.ui.history_report import report
from tui_loop.ui.markdown import ON_SCREEN
from tui_loop.ui.tui.history import HistoryApp
from tui_loop.ui.tui.task_dialog import Form, TaskApp

LIVE = {"code": None, "ended": None, "pid": os.getpid(), "born": psutil.Process().create_time()}


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


def resume(project, *flags, code=0):
    """The first run listed, from another folder."""
    name = project.run("history", "--json").json()["runs"][0]["id"]
    project.run_apart("history", "resume", name, *flags, code=code, cwd=project.outside)


@pytest.fixture
def runs(project, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(project.home / ".local/state"))
    monkeypatch.setenv("TZ", "UTC")
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(project.root)
    time.tzset()
    task = {"mode": "supervise", "series": "a1", "code": 4, "usage": Usage(9000, cost=0.5)}
    task |= {"resume": ["supervise", "--resume", "a1"], "branch": "tui-loop/a1"}
    add_run(project, "a1", "Add a [bold] done command", **task)
    add_run(project, "a2", "PLAN.md", code=1)
    add_run(project, "a3", "PLAN.md", usage=Usage(cost=3.2), resume=["--json", "--jobs", "2"])
    add_run(project, "a4", "Add a [bold] done command", message="Paused: a loop.", **task)
    add_run(project, "a5", "Bug audit", mode="audit", description="in the till")
    add_run(project, "b1", "Crash on save", place="notes", mode="investigate", **LIVE)
    (add_run(project, "b2", "", place="notes") / "run.json").write_bytes(b"\xff{")
    os.utime(project.outside / "notes/.git/tui-loop/runs/b2", (1_700_000_000,) * 2)
    yield lambda name: history.find(history.read(), name)
    monkeypatch.undo()
    time.tzset()


def listed(search="", **options):
    return [row.id for row in history.shown(history.read(), search, **options)]


def test_runs_are_grouped_with_those_that_need_the_person_first(project, runs):
    project.write(project.home / ".local/state/tui-loop/projects/torn", "{")
    assert listed() == ["a1", "a5", "a3", "a2", "b1", "b2"]
    assert runs("a4").usage.cost == 1 and not runs("a2").needs_you
    assert [runs(name).status for name in ("b1", "b2")] == ["running", "unreadable"]
    add_run(project, "b3", "Ship", place="notes", asking="May I?", **LIVE)
    add_run(project, "b4", "Dead", place="notes", **LIVE | {"born": 1})
    assert listed()[:3] == ["b3", "b4", "b1"]
    assert [runs(name).status for name in ("b3", "b4")] == ["waiting", "killed"]


def test_marks_last_and_a_search_looks_in_the_archive(project, runs):
    history.pin(runs("a2"), True)
    history.rename(runs("a1"), "Größe")
    history.pin(runs("a1"), True)
    history.archive(runs("a1"), True)
    assert listed()[:4] == ["b1", "b2", "a2", "a5"] and "a1" not in listed()
    assert listed("GRÖSSE") == ["a1"] and not runs("a1").pinned and listed("till shop") == ["a5"]
    add_run(project, "a6", "Add", mode="supervise", series="a1", code=4)
    assert listed()[0] == "a1" and runs("a6").title == "Größe"


def test_what_cannot_be_done_is_refused(project, runs):
    for act in (history.delete, history.resume_arguments):
        with pytest.raises(SetupFault, match="still running"):
            act(runs("b1"))
    with pytest.raises(BadInput, match="cannot be resumed"):
        history.resume_arguments(runs("b2"))
    with pytest.raises(BadInput, match="Several runs"):
        runs("a")
    assert "Did you mean 'export'" in project.run("history", "exprot", "a1", code=2).err
    assert "damaged" in report(runs("b2"))


@pytest.mark.parametrize(
    ("mode", "started_with", "given", "resumed_with"),
    [
        ("plan", "--json --jobs 2", "", "--jobs=2"),
        ("plan", "--no-push --max-cost 1", "--max-cost 5", "--no-push --max-cost=5.0"),
        (
            "audit",
            "audit --model a --file b.md",
            "--cli c --quiet",
            "--file=b.md --cli=c --quiet audit",
        ),
        ("supervise", "supervise --cli a --max-time 1h", "", "--max-time=1h supervise"),
    ],
)
def test_a_resumed_run_keeps_its_options_and_takes_new_ones(
    project, mode, started_with, given, resumed_with
):
    add_run(project, "r", "Run", mode=mode, resume=started_with.split())
    shown = project.run("history", "resume", "r", "--dry-run", *given.split()).out
    assert shown.endswith(f"&& tui-loop {resumed_with}\n")


@pytest.mark.slow
def test_a_plan_is_resumed_with_a_higher_limit(project):
    project.write("docs/todo.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n")
    project.agent()
    project.commit()
    project.run("--file", "docs/todo.md", "--max-tasks", "1", code=4)
    resume(project, "--max-tasks", "9")
    assert project.sessions == ["1/1", "2/1", "3/1"]


def test_an_audit_is_resumed(project):
    cast(project, find=say(bugs=[]))
    buggy.set_up(project)
    project.run("audit", "--max-time", "0.001", code=4)
    assert not project.sessions
    resume(project, "--max-time", "1h")
    assert project.sessions


def test_an_investigation_is_resumed_with_its_model_and_its_limit(project):
    project.agent('echo "$1" | tee -a NOTES.md >> "$OUT/models"')
    buggy.set_up(project)
    flags = ("--repro", buggy.COMMAND, "--model", "big", "--max-tasks", "1")
    project.run("investigate", *flags, "--", "-1 crashes", code=4)
    resume(project, code=4)
    assert project.sessions == ["1/1", "2/1"]
    assert (project.outside / "models").read_text() == "big\nbig\n"


def test_ctrl_c_leaves_the_screen_and_restores_the_terminal(project):
    child = project.at_terminal("history")
    child.expect("No run")
    child.sendintr()
    assert exit_code(child) == 128 + signal.SIGINT
    assert "\x1b[?1049l" in child.before and "Traceback" not in child.before


def test_the_report_gives_cost_by_task_and_by_model(project, runs):
    def turn(item, model, cost):
        return ev.SessionEnded(item, "worker", "claude", model, 1, Usage(100, cost=cost))

    jobs = [ev.JobStarted("x", "1", "A | B", ()), ev.JobStarted("y", "2", "C", ())]
    turns = [turn("x", "sonnet", 1), turn("x", "opus", 2), turn("y", "sonnet", 4)]
    failed = ev.JobEnded("y", "2", "C", "failed", 1, 1, None, "It broke " * 20, "")
    add_run(project, "c1", "Costly", events=[*jobs, *turns, failed])
    assert max(len(line) for line in report(runs("c1")).split("\n") if "|" in line) < 76
    text = " ".join(report(runs("c1")).split())
    for line in (
        r"1 A \| B | 2 | 200 | $3",
        "claude sonnet | 2 | 200 | $5",
        "Total | 3 | 300 | $7",
    ):
        assert f"| {line}.00 |" in text
    assert "- 2 failed: It broke" in text


def test_a_task_is_resumed_exported_and_deleted_from_anywhere(project):
    Roles(project, [instruct("Say hello"), finish()], [writes("a.txt")])
    project.run("supervise", "Greet", "--max-cost", "0.1", code=4)
    name = branch_of(project).removeprefix("tui-loop/")

    def run(*arguments):
        return project.run("history", *arguments, cwd=project.outside)

    assert f"! {name}  paused" in run().out
    resume(project, "--max-cost", "9")
    exported = run("export", name).out
    assert "## Cycle 1: Say hello (done)" in exported and "Did it." in exported
    project.run_apart("history", "delete", name, cwd=project.outside)
    assert not list((project.root / ".git/tui-loop/runs").iterdir())
    assert (project.home / ".local/share/Trash/files" / name / "task.json").exists()
    assert commits_of(project) == ["Cycle 1: Say hello"]


async def test_the_history_screen(runs, snapshot):
    history.pin(runs("a3"), True)
    app = HistoryApp(Screen(theme="dark"))
    async with app.run_test(size=snapshots.SMALL) as pilot:
        await pilot.pause()
        snapshots.compare(snapshot, "history", snapshots.svg_of(app))
        await pilot.press("/", *"till", "enter", "e", "n", "Z", "enter")
        await pilot.pause()
        assert runs("a5").title == "Z"
        assert Path("tui-loop-a5.md").read_text().startswith("# Bug audit")
        await pilot.press("escape", "g", "m", "?", "enter")
        await pilot.pause()
    assert app.return_value[1] == ["supervise", "--resume", "a1", "--message=?"]


async def test_the_history_screen_says_why_a_key_was_refused(runs):
    app = HistoryApp(Screen(), "till")
    async with app.run_test(size=snapshots.SMALL) as pilot:
        await pilot.press("m")
        await pilot.pause()
        assert "Only a supervised task takes a message" in text_of(app)


async def test_the_task_dialog(runs, snapshot):
    opus, sonnet = Choice("claude", "opus"), Choice("claude", "sonnet")
    app = TaskApp(Screen(theme="dark"), Path("/src/shop"), Form("", opus, sonnet, "review"))
    async with app.run_test(size=snapshots.SMALL) as pilot:
        await pilot.pause()
        snapshots.compare(snapshot, "new-task", snapshots.svg_of(app))
        await pilot.press("ctrl+s", "G", "o", "tab", "tab", "x", "tab", "down", "ctrl+s")
    assert app.return_value == Form("Go", opus, Choice("claude", "x"), "plan-first")
    app = TaskApp(Screen(theme="dark"), Path("/src/shop"), Form("", opus, sonnet, "review"))
    async with app.run_test() as pilot:
        await pilot.press("ctrl+c")
    assert (app.return_value, app.return_code) == (None, 128 + signal.SIGINT)


async def test_the_timeline(project, snapshot):
    def cycle(number, text, status, **fields):
        said = answers.ExecutorReport(
            "ok", "Done, and all tests pass.", [], answers.Tests(True, 14), []
        )
        turns = [
            Turn("planner", "opus", 9, Usage(8200, cost=0.06)),
            Turn("executor", "sonnet", 71, Usage(41000, cost=0.19)),
        ]
        given = {"text": text, "approval": "Approved (screen).", "report": said, "turns": turns}
        given |= {
            "checks": [CycleCheck("pytest -q", "full", status)],
            "files": {"todo.py": "+18 -2"},
        }
        return CycleRecord(f"step-{number}", number, "cycle", **given | fields)

    role_sessions = [RoleSession(role, Choice("claude")) for role in ("planner", "executor")]
    task = SupervisedTask("1", "Add a done command", "/src/shop", "review", *role_sessions)
    why = {"failure": "The check `pytest -q` exited with code 1", "output": "1 failed, 13 passed"}
    task.entries = [
        cycle(1, "Store a done flag", "passed", state="done", commit="4be71c0"),
        cycle(2, "Add the command", "failed", state="failed", **why),
        cycle(3, "Refuse an unknown id", "passed", state="done", commit="9d02fe3"),
        CycleRecord("step-4", 4),
    ]
    events = [
        snapshots.at(0, snapshots.started("supervise", task.title)),
        ev.OnBranch("tui-loop/1"),
        ev.Board(timeline.board(task)),
    ]
    await snapshots.matches(snapshot, "timeline", project, events, (120, 44), ["g", "down", "down"])


def test_the_report_is_escaped_in_a_file_and_not_on_the_screen(project, runs):
    add_run(project, "20260301-000000-abcd", "make <b>", message=r"[!] in C:\new")
    row = history.find(history.read(), "abcd")
    assert "make &lt;b>" in report(row) and r"\[!\]" in report(row)
    shown = report(row, ON_SCREEN)
    assert "make <b>" in shown and r"[!] in C:\new" in shown
