"""What the socket refuses, and what a client cannot do to its run."""

import asyncio
import os
import socket

import pytest

from tests.support import macos
from tests.support.attaching import HELD, RawClient, ending, release
from tests.support.live import open_run, until
from tests.support.project import COMMAND, HONEST
from tui_loop.engine.run import server as serving
from tui_loop.errors import SetupFault
from tui_loop.protocol import events as ev
from tui_loop.protocol import wire
from tui_loop.protocol.activity import Activity
from tui_loop.protocol.address import require_private
from tui_loop.protocol.controls import Attend, EditPlan, Pause
from tui_loop.protocol.socket_client import SocketClient

STOP = f"cd {{out}}/../project; {COMMAND[0]} stop"
ORPHANED = (
    '({detach} env -i PATH="$PATH" sh -c '
    f"'sleep 0.1; {STOP}; echo exit $?' >> {{out}}/said 2>&1 &); "
    "until grep -qs exit {out}/said; do sleep 0.05; done"
)


@pytest.mark.slow
@pytest.mark.parametrize("where", ["session", "check"])
def test_a_process_of_the_run_is_refused_even_orphaned_and_with_no_environment(project, where):
    line = ORPHANED.format(out=project.outside, detach="setsid" * macos.ADOPTS_ORPHANS)
    project.plan("- [ ] One\n")
    if where == "session":
        project.agent(f"{line}\n{HONEST}")
    else:
        project.agent(checks=[f"[ -e {project.outside}/said ] || {{ {line}; }}"])
    project.commit()
    result = project.run()
    said = (project.outside / "said").read_text()
    assert "may not steer" in said and "exit 3" in said
    assert "tried to steer this run" in result.out


@pytest.mark.slow
def test_clients_that_misbehave_do_not_hold_the_run_up(held):
    held.agent(f"{HELD}\nseq 30000")  # far more than a socket holds
    held.run("--detach")
    deaf, old, garbled = RawClient(held), RawClient(held, "0.0.1"), RawClient(held)
    assert "tui-loop 0.0.1" in old.message().text and old.message() is None
    assert "no control" in garbled.send({"type": "explode"}).text
    garbled.socket.sendall(b"\xff not json\n")
    assert garbled.message() is None
    release(held)
    assert ending(held) == 0
    deaf.close()


def test_a_full_run_refuses_a_screen_and_still_stops(held):
    held.run("--detach")
    clients = [RawClient(held) for _ in range(wire.MOST_CLIENTS)]
    assert "32 clients already" in held.run("attach", "--no-tui", code=3).err
    held.run("stop")
    assert ending(held) == 4
    for client in clients:
        client.close()


def test_a_client_that_dies_in_its_editor_leaves_the_plan_protected(held):
    held.agent(f'{HELD}\nsed -i.old "s/\\[ \\] Second/[x] Second/" PLAN.md; rm PLAN.md.old')
    held.run("--detach")
    editing, other = RawClient(held), RawClient(held)
    assert editing.send(EditPlan(True))
    editing.close()
    assert other.send(Pause(False))  # by now the run has seen the first one go
    release(held)
    assert ending(held) == 0 and held.sessions == ["1/1", "2/1"]


def test_another_user_is_refused(project, monkeypatch):
    async def refusal():
        async with open_run(project) as run:
            server = serving.RunServer(run)
            await server.listen()
            ours = os.getuid()
            monkeypatch.setattr(os, "getuid", lambda: ours + 1)  # so we are the other user
            said = await asyncio.to_thread(RawClient, project)
            monkeypatch.undo()
            await server.close()
            return said.first

    assert "another user" in asyncio.run(refusal()).text


def test_a_folder_that_others_can_enter_is_not_used(tmp_path):
    (folder := tmp_path / "open").mkdir()
    folder.chmod(0o755)
    (link := tmp_path / "link").symlink_to(tmp_path)
    for path in (folder, link):
        with pytest.raises(SetupFault, match="only you"):
            require_private(path)


async def test_a_run_of_another_version_is_named():
    ours, theirs = socket.socketpair()
    with theirs:
        theirs.sendall(wire.as_line(wire.Hello("9.9", "/nowhere")))
        with pytest.raises(SetupFault, match=r"from tui-loop 9\.9"):
            await SocketClient("command").connect(ours)


async def test_a_late_client_gets_every_event_once_and_a_silent_one_stops_counting(
    project, monkeypatch
):
    async def talk(run):
        for number in range(3000):
            run.emit(ev.Output("1", Activity("say", f"line {number} {'x' * 200}")))
            await asyncio.sleep(0)
        await until(lambda: run.questions.attended or heard_back)
        return (await run.questions.ask("user", "There?", default="no")).by

    monkeypatch.setattr(serving, "SILENCE", 0.2)
    heard, heard_back = [], []
    async with open_run(project) as run:
        server, (ours, theirs) = serving.RunServer(run), socket.socketpair()
        client = SocketClient("screen")
        client.subscribe(heard.append)
        execution = asyncio.ensure_future(run.execute(talk))
        await until(lambda: run.view.started)
        await server.adopt(theirs)
        await client.connect(ours)
        client.follow()
        heard_back.append(await client.send(Attend()))
        assert (await execution).message == "nobody"
        await server.close()
        await client.gone.wait()
        client.close()
    assert [event.seq for event in heard] == list(range(1, len(project.events()) + 1))


def test_a_client_catches_up_with_the_state_and_the_recent_jobs(tmp_path):
    events = []
    for name in map(str, range(200)):
        events.append(ev.JobStarted(name, name, "Task", (name,)))
        events += [ev.Output(name, Activity("say", "x" * 500))] * 10
        events += [ev.JobEnded(name, name, "Task", "done", 1)] * (name != "5")
    (tmp_path / "events.jsonl").write_bytes(b"".join(map(wire.as_line, events)) + b'{"type":"ou')
    client, heard = SocketClient("screen", tmp_path), []
    client.subscribe(heard.append)
    client.catch_up()
    assert len(client.view.jobs) == 199 and list(client.view.running) == ["5"]
    assert heard[0].item == "5" and heard[-11:] == events[-11:] and len(heard) < len(events) / 2
