"""Finding processes as on macOS: by session, with one scan for each round, and never a stranger."""

import subprocess
import time

import psutil
import pytest

from tests.support import macos
from tests.support.project import is_alive, wait_for
from tui_loop.process import descendants
from tui_loop.process.descendants import ProcessTable
from tui_loop.process.family import TRUSTED_FOR, Family


@pytest.fixture(autouse=True)
def without_proc(monkeypatch):
    monkeypatch.setattr(descendants, "lists_children", lambda: False)


@pytest.fixture
def session():
    """Start a script in a new session. Return its leader, and the processes that it prints."""
    started = []

    def start(script):
        leader = subprocess.Popen(
            ["sh", "-c", script], stdout=subprocess.PIPE, start_new_session=True, text=True
        )
        with leader.stdout:
            others = descendants.identify(map(int, leader.stdout.readline().split()))
        started.append((leader, others))
        return leader, others

    yield start
    for leader, others in started:
        descendants.send(others, 9)
        leader.kill()
        leader.wait()


def test_an_orphan_is_found_by_the_session_of_its_living_leader(session):
    leader, [orphan] = session("echo $(sleep 300 >/dev/null & echo $!); exec sleep 300")
    session("sleep 300 & echo $!; wait")
    family = Family()
    family.add([ours := psutil.Process(leader.pid)])
    assert orphan.ppid() != leader.pid and family.look(ProcessTable()) == {ours, orphan}


def test_an_orphan_is_found_just_after_its_leader_has_ended(session):
    leader, [orphan] = session("sleep 300 & echo $!")
    leader.wait()
    family = Family()
    family.add_session(leader.pid, time.monotonic() + 600)
    assert family.look(ProcessTable()) == {orphan}


def test_an_orphan_is_found_while_its_dead_leader_waits_to_be_reaped(session):
    leader, [orphan] = session("sleep 300 & echo $!")
    wait_for(lambda: not is_alive(leader.pid))
    family = Family()
    family.add_session(leader.pid, time.monotonic() + 600)
    assert family.look(ProcessTable()) == {orphan}


def test_a_known_member_keeps_a_session_ours_however_long_ago_we_looked(session):
    leader, orphans = session("sleep 300 & one=$!; sleep 300 & echo $one $!")
    leader.wait()
    family = Family()
    family.add_session(leader.pid, time.monotonic() - 2 * TRUSTED_FOR)
    family.add(orphans[:1])
    assert family.look(ProcessTable()) == set(orphans)


def test_a_stranger_who_got_the_id_of_our_session_is_left_alone(session):
    leader, _ = session("sleep 300 & echo $!; wait")
    family = Family()
    family.add_session(leader.pid, time.monotonic() + 600)
    assert not family.look(ProcessTable()) and not family.sessions


def test_a_daemon_in_a_session_that_we_lost_sight_of_is_left_alone(session):
    leader, _ = session("sleep 300 & echo $!")
    leader.wait()
    family = Family()
    family.add_session(leader.pid, time.monotonic() - 2 * TRUSTED_FOR)
    assert not family.look(ProcessTable())


def test_our_worker_in_a_strangers_session_does_not_bring_that_session(session):
    _, [worker, _] = session("sleep 300 & one=$!; sleep 300 & echo $one $!; wait")
    family = Family()
    family.add([worker])
    assert family.look(ProcessTable()) == family.look(ProcessTable()) == {worker}


def test_a_round_scans_the_processes_once_however_many_descendants_there_are(session, monkeypatch):
    leader, sleepers = session('sleep 300 & p="$p $!"; ' * 12 + "echo $p; wait")
    scans, pids = [], psutil.pids
    monkeypatch.setattr(psutil, "pids", lambda: scans.append(1) or pids())
    table, family = ProcessTable(), Family()
    family.add(
        [ours := psutil.Process(leader.pid), *table.from_command(descendants.new_mark("none"))]
    )
    assert family.look(table) == {ours, *sleepers} and len(sleepers) == 12
    assert len(scans) == 1


def test_an_environment_that_psutil_cannot_read_has_no_mark(monkeypatch):
    def fail(process):
        raise SystemError("proc_environ returned a result with an exception set")

    monkeypatch.setattr(psutil.Process, "environ", fail)
    marked = {descendants.MARK: descendants.OURS}
    with subprocess.Popen(["/bin/cat"], stdin=subprocess.PIPE, env=marked) as child:
        assert descendants.mark_of(psutil.Process(child.pid)) == ""


def test_the_watchdog_ends_a_system_program_that_started_just_before_the_kill(project):
    """No roll call sees the check, and its mark is hidden: only the run's own word names it."""
    pid = project.outside / "pid"
    check = f"sleep 300 & echo $! > {pid}; wait"
    program = f"""
        import asyncio, os, pathlib
        from tui_loop.process.run import shell
        from tui_loop.process.watchdog import watched

        async def main():
            started = asyncio.ensure_future(shell({check!r}, cwd=pathlib.Path(), timeout=None))
            while not (os.path.exists("{pid}") and os.path.getsize("{pid}")):
                await asyncio.sleep(0.001)
            os.kill(os.getpid(), 9)

        with watched():
            asyncio.run(main())
    """
    script = project.write(project.outside / "killed.py", program)
    assert subprocess.call(["python", script], env=project.env | macos.LIKE_MACOS) == -9
    sleeper = descendants.identify([int(pid.read_text())])
    try:
        wait_for(lambda: not any(map(descendants.alive, sleeper)))
    finally:
        descendants.send(sleeper, 9)


def test_the_stand_in_for_macos_selects_its_code(project):
    program = (
        "import os, subprocess, psutil; from tui_loop.process import descendants as d;"
        "cat = subprocess.Popen('cat', stdin=subprocess.PIPE, env={d.MARK: 'x'});"
        "print(d.adopts_orphans(), d.lists_children(), d.mark_of(psutil.Process(cat.pid)) == 'x')"
    )
    said = subprocess.check_output(["python", "-c", program], env=project.env | macos.LIKE_MACOS)
    assert said.split() == [b"False"] * 3
