"""The sweep ends what a command started, however it detached, and nothing else."""

import asyncio
import shlex
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

from tests.support import macos
from tests.support.project import COMMAND, HONEST, start, wait_for
from tui_loop.process import descendants
from tui_loop.process.pipes import on_pipes
from tui_loop.process.run import run, shell
from tui_loop.process.terminal import on_terminal

# Each runs a server in place of the shell. The server writes its pid to $1 once it has no mark.
_WRITE = 'open(F, ">", shift); print F "$$\\n"; close F; sleep 300'
_TITLE = '$0 = "server" . " " x 100000'
_DETACH = "use POSIX; setsid; fork and exit"
SERVERS = {
    "cleared": f"exec env -i perl -e '{_WRITE}' \"$1\"",
    "titled": f"exec perl -e '{_TITLE}; {_WRITE}' \"$1\"",
    "cleared daemon": f"exec env -i perl -e '{_DETACH}; {_WRITE}' \"$1\"",
    "titled daemon": f"exec perl -e '{_DETACH}; {_TITLE}; {_WRITE}' \"$1\"",
}
every_server = pytest.mark.parametrize("kind", SERVERS)


def can_be_found(kind):
    """macOS cannot tell whose a daemon without a mark is."""
    return macos.ADOPTS_ORPHANS or "daemon" not in kind


class Servers:
    def __init__(self, folder):
        self._folder = folder
        self.seen = {}

    def file(self, name):
        return self._folder / f"{name}.pid"

    def line(self, kind, name):
        """Return a shell line that leaves a server as an orphan, and waits until it is up."""
        file = str(self.file(name))
        server = shlex.join(["sh", "-c", SERVERS[kind], "-", file])
        return f"({server} >/dev/null 2>&1 &); until [ -s {file} ]; do sleep 0.02; done"

    def is_up(self, name):
        file = self.file(name)
        if name not in self.seen:
            wait_for(lambda: file.exists() and file.read_text())
            self.seen[name] = descendants.identify([int(file.read_text())])
        return any(map(descendants.alive, self.seen[name]))

    def close(self):
        for file in self._folder.glob("*.pid"):
            if file.read_text() and self.is_up(file.stem):
                descendants.send(self.seen[file.stem], 9)


@pytest.fixture
def servers(tmp_path):
    made = Servers(tmp_path)
    yield made
    made.close()


def until_exists(path):
    return f"until [ -e {path} ]; do sleep 0.02; done"


@every_server
async def test_a_server_lives_until_its_own_command_ends(kind, servers, tmp_path):
    line = f"{servers.line(kind, 'lane')}; {until_exists('go')}"
    lane = asyncio.ensure_future(shell(line, cwd=tmp_path, timeout=60))
    assert await asyncio.to_thread(servers.is_up, "lane")

    assert (await shell(servers.line("cleared", "other"), cwd=tmp_path, timeout=60)).ok
    assert servers.is_up("lane") and not servers.is_up("other")

    (tmp_path / "go").touch()
    assert (await lane).ok
    if can_be_found(kind):
        assert not servers.is_up("lane")


@pytest.mark.skipif(not macos.ADOPTS_ORPHANS, reason="macOS cannot tell whose such a daemon is")
async def test_the_daemons_of_both_kinds_of_session_are_ended(servers, tmp_path):
    (prompt := tmp_path / "prompt").touch()
    where = {"cwd": tmp_path, "env": descendants.inherited()}
    argv = ["sh", "-c", f"trap '' HUP; {servers.line('titled daemon', 'terminal')}"]
    async with on_terminal(argv, **where, stdin=prompt, on_output=print) as child:
        assert await child.wait(60) and servers.is_up("terminal")
    async with on_pipes(["sh", "-c", servers.line("titled daemon", "pipes")], **where) as piped:
        assert await piped.child.wait(60) and servers.is_up("pipes")
    assert not servers.is_up("terminal") and not servers.is_up("pipes")


async def test_a_daemon_that_git_left_survives_the_next_command(servers, tmp_path):
    argv = ["sh", "-c", servers.line("titled daemon", "master")]
    assert (await run(argv, cwd=tmp_path, timeout=60, gentle=True)).ok
    assert (await shell("true", cwd=tmp_path, timeout=60)).ok
    assert servers.is_up("master")


def test_a_zombie_is_not_among_the_processes_of_its_command():
    with descendants.starting("command") as mark:
        process = subprocess.Popen(["true"])
    with process:
        wait_for(lambda: psutil.Process(process.pid).status() == psutil.STATUS_ZOMBIE)
        assert not descendants.ProcessTable().from_command(mark)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has this limit")
def test_under_a_hard_limit_on_locks_a_command_runs_and_its_orphan_is_ended(project, servers):
    start(project, "- [ ] one", checks=[servers.line("cleared", "check")])
    limited = ["bash", "-c", 'ulimit -x 100 && exec "$@"', "-", *COMMAND]
    subprocess.run(limited, cwd=project.root, env=project.env, stdin=subprocess.DEVNULL, check=True)
    assert not servers.is_up("check")


@pytest.mark.slow
@pytest.mark.parametrize("system", [{}, macos.LIKE_MACOS], ids=["native", "like macOS"])
@pytest.mark.parametrize("is_killed", [False, True], ids=["ended", "killed"])
def test_the_services_of_a_wrapper_script_survive_the_run(project, servers, system, is_killed):
    """One is our child from the start. While the agent works, it leaves two orphans."""
    working, go = project.outside / "working", project.outside / "go"
    own = "titled daemon" if macos.ADOPTS_ORPHANS and not system else "titled"
    agent = f"trap '' HUP; {servers.line(own, 'agent')}; touch {working}; {until_exists(go)}"
    start(project, "- [ ] one", f"{agent}; {HONEST}")
    later = [until_exists(working), servers.line("cleared", "orphan")]
    later += [servers.line("titled daemon", "daemon"), "exec sleep 300"]
    wrapper = '"$1" -c "$2" "$3" & echo $! > "$4"; shift 4; exec "$@"'
    detach = "import os, sys; os.setsid(); os.execlp('sh', 'sh', '-c', sys.argv[1])"
    service = [sys.executable, detach, "; ".join(later), servers.file("service")]
    process = subprocess.Popen(
        ["sh", "-c", wrapper, "-", *service, *COMMAND],
        cwd=project.root,
        env=project.env | system,
        stdin=subprocess.DEVNULL,
    )
    try:
        assert all(map(servers.is_up, ["service", "agent", "orphan", "daemon"]))
        children = psutil.Process(process.pid).children()
        [watchdog] = [each for each in children if is_watchdog(each)]
        if is_killed:
            process.kill()
        else:
            go.touch()
        assert process.wait(120) == (-9 if is_killed else 0)
        wait_for(lambda: not descendants.alive(watchdog))
    finally:
        process.kill()
        process.wait()
    assert not servers.is_up("agent")
    assert all(map(servers.is_up, ["service", "orphan", "daemon"]))


def is_watchdog(process):
    with suppress(psutil.Error):
        return "tui_loop.process.watchdog" in process.cmdline()
    return False


DIES_IN_A_START = """
import os, subprocess, sys
from tui_loop.process import descendants, watchdog

with watchdog.watched(), descendants.starting("session") as mark:
    sleep = [sys.executable, "-c", "import time; time.sleep(300)"]  # macOS shows Python's mark
    child = subprocess.Popen(sleep, env=os.environ | {descendants.MARK: mark})
    os.closerange(3, 100)  # a killed process closes its files a moment before it is gone
    os._exit(-child.wait())
"""


def test_the_watchdog_takes_no_run_for_the_command_that_it_was_starting():
    ended = subprocess.run([sys.executable, "-c", DIES_IN_A_START], timeout=60)
    assert ended.returncode == signal.SIGTERM  # the child got that signal, and the run got none
