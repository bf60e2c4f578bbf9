"""--detach, and the commands for scripts and plain terminals."""

import json
import os
import signal
import subprocess
import sys

import pytest

from tests.support.attaching import RawClient, asked, ending, release, run_infos
from tests.support.project import HONEST, wait_for
from tui_loop.protocol.controls import Attend, GiveAnswer


@pytest.mark.slow
def test_a_detached_run_is_followed_to_its_end_and_leaves_nothing_running(held):
    started = held.run("--detach")
    (info,) = run_infos(held)
    assert f"tui-loop attach {info['id']}" in started.out
    assert os.stat(os.path.dirname(info["socket"])).st_mode & 0o777 == 0o700
    assert "tui-loop attach" in held.run(code=3).err
    following = held.start("logs", "-f", "2")
    release(held)
    told = held.finish(following)
    assert "thinking of Second" in told.out and "of First" not in told.out and told.code == 0
    assert ending(held) == 0 and not os.path.exists(info["socket"])
    assert "All tasks are done" in held.run("attach", info["id"][-4:], "--quiet").out
    assert "No run is alive" in held.run("stop", code=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [({"cli": "nobody"}, 2, "nobody"), ({"checks": ["no-such-program"]}, 3, "no-such-program")],
)
def test_a_bad_start_is_told_at_the_terminal(held, settings, code, words):
    held.configure(**settings)
    result = held.run("--detach", code=code)
    assert words in result.err and "attach" not in result.out and not held.sessions


@pytest.mark.slow
def test_a_question_waits_is_shown_whole_and_the_first_answer_wins(project):
    command = f"git tag one # {'long ' * 80}end"
    steps = [{"shell": command}, {"write": "a.txt", "content": "a"}]
    project.plan("- [ ] Tag\n")
    project.scripted_claude([{"match": "Tag", "steps": steps}])
    project.commit()
    project.run("--detach")
    name = asked(project)["id"]
    (question,) = project.run("status", "--json").json()["run"]["asking"]
    assert (question["id"], question["detail"]) == (name, command) and "y" in question["options"]
    shown = project.run("status").out
    assert command in shown and "is waiting for you" in shown and name in shown

    project.write("tui-loop.toml", (config := project.read("tui-loop.toml")) + "broken [")
    assert "approve (y)" in project.run("answer", "maybe", code=2).err
    assert name in project.run("answer", "y", "--question", "other", code=2).err
    assert "takes no text" in project.run("answer", "y", "please", code=2).err
    project.write("tui-loop.toml", config)
    project.run("answer", "approve", "--question", name)
    project.run("answer", "deny", "--question", name, code=2)
    assert ending(project) == 0 and project.git("tag") == "one"
    assert [each["answer"]["by"] for each in project.events("answered")] == ["command"]


@pytest.mark.slow
def test_an_unattended_run_waits_for_a_client_that_is_attached(held):
    gate = f"until [ -e {held.outside}/go ]; do sleep 0.05; done"
    steps = [{"shell": gate}, {"shell": "git push"}]
    held.plan("- [ ] Tag\n")
    rules = {"allow": [f"Bash({gate})"]}
    held.scripted_claude([{"match": "Tag", "steps": steps}], cli="scripted", permissions=rules)
    held.configure(sandbox={"enabled": False})
    held.commit()
    held.run("--detach", "--unattended")
    client = RawClient(held)
    assert client.send(Attend())
    release(held)
    assert client.send(GiveAnswer(asked(held)["id"], "deny"))
    client.close()


@pytest.mark.slow
def test_a_failed_task_waits_as_a_question(project):
    project.plan("- [ ] One\n")
    project.agent(f'grep -q "be bolder" "$PROMPT" && {HONEST}', max_retries=1)
    project.commit()
    project.run("--detach")
    asked(project)
    assert "Waiting for you: Task 1 failed" in project.run("status").out
    project.run("answer", "retry")
    asked(project, 2)
    project.run("answer", "describe", "be", "bolder")
    assert ending(project) == 0 and "[RULEDOUT] be bolder" in project.read("PLAN.md")


@pytest.mark.slow
def test_stop_returns_once_the_checkout_is_free(held):
    headless = held.start()
    wait_for(lambda: held.sessions)
    assert held.run("stop", "--json").json()["code"] == 4
    release(held)
    held.run()
    assert held.finish(headless).code == 4


@pytest.mark.slow
def test_a_killed_run_is_shown_as_killed_and_its_socket_is_cleared_away(held):
    pid = held.run("--detach", "--json").json()["pid"]
    attached = held.start("attach")
    while "First" not in attached.stdout.readline():
        assert attached.poll() is None
    os.kill(pid, signal.SIGKILL)
    result = held.finish(attached)
    assert result.code == 137 and "was killed" in result.out
    release(held)
    held.run()
    wait_for(lambda: not os.path.exists(run_infos(held)[0]["socket"]))


def test_output_into_a_folder_that_we_may_not_enter_is_no_fault(tmp_path):
    """So it is after `sudo -u me tui-loop > /root/log`."""
    script = (
        "import os; from tui_loop.process.outputs import output_files\n"
        f"os.chmod({str(tmp_path)!r}, 0)\n"
        "os.getuid() or os.setuid(65534)\n"
        "print(len(output_files()))"
    )
    with (tmp_path / "log").open("w") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, stderr=log, env={})
    tmp_path.chmod(0o700)
    assert (tmp_path / "log").read_text() == "0\n"


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a folder away")
def test_root_is_not_told_to_remove_another_users_sockets(held):
    held.run("--detach")
    (record,) = held.root.glob(".git/tui-loop/runs/*/run.json")
    ours, theirs = record.read_text(), held.outside / "theirs"
    theirs.mkdir(0o700)
    os.chown(theirs, 65534, 65534)
    record.write_text(json.dumps(json.loads(ours) | {"socket": f"{theirs}/socket"}))
    said = held.run("stop", code=3).err
    record.write_text(ours)
    assert "another user" in said and "Remove" not in said
