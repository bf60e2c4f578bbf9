import shlex
import sys

import pytest

from tests.support.project import is_alive
from tui_loop.config.observe import Observe
from tui_loop.observe.actions import Action
from tui_loop.observe.monitor import run_app, run_command

PYTHON = shlex.quote(sys.executable)
PATIENT = Observe(limit=60, silence=60, watch=60)


@pytest.fixture
def machine(project):
    """With a stand-in for macOS's sampler, which comes before the slower ones."""
    project.tool("sample", 'echo "main thread of $1"')
    return project.root, project.env


@pytest.mark.parametrize(
    ("line", "headline", "shown"),
    [
        ("echo fine", "OK: it exited with code 0", "fine"),
        ("echo oops >&2; exit 3", "CRASHED: it exited with code 3", "oops"),
        ("false | cat", "CRASHED: it exited with code 1", ""),
        ("exit 255", "CRASHED: it exited with code 255", ""),
        ("sh -c 'kill -KILL $$'; exit $?", "CRASHED: it died of SIGKILL", ""),
        (
            f"ulimit -c 0; {PYTHON} -Sc 'import os; os.kill(os.getpid(), 11)'",
            "CRASHED: it died of SIGSEGV",
            "line 1 in <module>",
        ),
    ],
)
async def test_how_a_command_ended(machine, line, headline, shown):
    watched = await run_command(line, *machine, PATIENT)
    assert watched.headline == headline and shown in watched.detail


async def test_a_silent_command_has_hung_and_is_sampled_and_ended(project, machine):
    watched = await run_command("echo $$; exec sleep 99", *machine, Observe(silence=0.5))
    assert watched.state == "hung" and "printed nothing" in watched.why
    assert f"main thread of {watched.output}" in watched.evidence
    assert not is_alive(watched.output)


async def test_a_command_that_talks_for_ever_has_hung_too_and_its_output_is_bounded(machine):
    line = "echo first; while seq 50000; do sleep 0.1; done"
    watched = await run_command(line, *machine, Observe(limit=0.6, silence=60))
    assert watched.state == "hung" and "still running" in watched.why
    assert watched.output.startswith("first") and len(watched.output) < 9000


async def test_only_the_crashed_processs_own_report_is_attached(project, machine):
    folder = project.home / "Library/Logs/DiagnosticReports"
    folder.mkdir(parents=True)
    line = (
        f"""cd {folder}; echo '"pid" : '$$', EXC_BAD_ACCESS' > App.ips; """
        """echo '"pid" : 1, other' > Other.ips; kill -KILL $$"""
    )
    watched = await run_command(line, *machine, PATIENT)
    assert "EXC_BAD_ACCESS" in watched.evidence and "other" not in watched.evidence


@pytest.mark.parametrize(
    ("line", "watch", "headline"),
    [
        ("sleep 99", 0.5, "OK: it is running"),
        ("sleep 99 &", 0.5, "OK: it is running"),
        ("true", 60, "OK: it exited with code 0"),
        ("sleep 0.2; exit 4", 60, "CRASHED: it exited with code 4"),
        ("sleep 1.5 &", 60, "CRASHED: it was started, and then vanished"),
        (f"{PYTHON} -Sc 'import time; time.sleep(9)' tui_loop_signal & sleep 0.5", 60, "OK: it ex"),
        ("kill -STOP $$", 1.5, "HUNG: it has been stopped"),
    ],
)
async def test_how_an_app_fares(machine, line, watch, headline):
    watched = await run_app(line, *machine, Observe(watch=watch))
    assert watched.headline.startswith(headline)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells what a thread waits for")
async def test_a_deadlocked_app_has_hung(machine):
    line = f"{PYTHON} -Sc 'import _thread; a = _thread.allocate_lock(); a.acquire(); a.acquire()'"
    watched = await run_app(line, *machine, Observe(watch=2, silence=0.8))
    assert watched.state == "hung" and "lock" in watched.why


@pytest.mark.parametrize(
    ("name", "argument", "target", "detail"),
    [
        ("run_cli", " `a | b` ", "a | b", ""),
        ("run_cli", "echo `a` `b`", "echo `a` `b`", ""),
        ("run_gui", "./app --x | My App | 2", "./app --x", "My App | 2"),
        ("run_gui", "`a | b` | `App`", "a | b", "App"),
        ("run_gui", "`./app | App`", "./app", "App"),
        ("click_button", "App|Save as", "App", "Save as"),
        ("navigate", "localhost:8000/a", "http://localhost:8000/a", ""),
        ("navigate", "<http://localhost/>", "http://localhost/", ""),
        ("page_text", "", "", ""),
    ],
)
def test_arguments(name, argument, target, detail):
    assert Action.parse(name, argument) == Action(name, target, detail)


@pytest.mark.parametrize(
    ("name", "argument", "hint"),
    [
        ("runcli", "x", "Did you mean 'run_cli'"),
        ("run_cli", " ", "COMMAND"),
        ("click_button", "App", "APP . LABEL"),
        ("navigate", "the home page", "one URL"),
    ],
)
def test_bad_arguments(name, argument, hint):
    with pytest.raises(ValueError, match=hint):
        Action.parse(name, argument)
