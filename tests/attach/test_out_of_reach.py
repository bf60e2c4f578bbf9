"""A run that cannot be reached, or cannot be found by its id, is not left unexplained."""

import shutil
import subprocess

import psutil
import pytest

from tests.support.attaching import ending, release, run_infos
from tests.support.bubblewrap import skip_without_bubblewrap
from tests.support.project import COMMAND, MEASURED, exit_code, start, wait_for
from tests.support.records import add_run
from tui_loop.protocol.address import socket_folder


def test_a_live_run_without_a_socket_says_how_else_to_reach_it(project):
    stand_in = subprocess.Popen(["sleep", "300"])
    project.on_close += [stand_in.kill, stand_in.wait]
    born = psutil.Process(stand_in.pid).create_time()
    live = {"code": None, "ended": None, "pid": stand_in.pid, "born": born}
    project.outside.chmod(0o700)
    add_run(project, "a1", "PLAN.md", **live)
    add_run(project, "a2", "PLAN.md", socket=str(project.outside / "removed"), **live)
    assert f"'kill {stand_in.pid}' stops it" in project.run("stop", "a1", code=3).err
    assert "cannot be reached: No such file" in project.run("stop", "a2", code=3).err
    assert stand_in.poll() is None


@pytest.mark.slow
def test_a_run_is_reached_despite_a_lost_history_and_a_broken_config(held):
    held.run("--detach")
    wait_for(lambda: held.sessions)
    second = held.at_terminal()
    second.expect("Attach to it")
    second.sendline("n")
    assert exit_code(second) == 3 and held.sessions == ["1/1"]

    shutil.rmtree(held.home / ".local/state/tui-loop/projects")
    name, config = run_infos(held)[0]["id"], held.read("tui-loop.toml")
    held.write("tui-loop.toml", "model = ")
    child = held.at_terminal("attach", name)
    child.expect("is not valid TOML")
    child.expect("thinking of First")
    child.close(force=True)
    held.write("tui-loop.toml", config)
    release(held)
    assert ending(held) == 0


@pytest.mark.slow
def test_only_a_detached_run_needs_its_socket(project):
    skip_without_bubblewrap()
    start(project, "- [ ] One\n")
    socket_folder().mkdir(mode=0o700, exist_ok=True)
    # Only these two runs see, in place of the sockets' folder, one that others can enter.
    view = ["--dev-bind", "/", "/", "--perms", "0755", "--tmpfs", str(socket_folder())]

    def run(*flags):
        argv = ["bwrap", *view, *MEASURED, *COMMAND, *flags]
        done = subprocess.run(
            argv, cwd=project.root, env=project.env, input="", capture_output=True, text=True
        )
        said = done.stdout + done.stderr
        assert "Nothing can attach to this run" in said and "only you can enter" in said, said
        return done.returncode

    assert run("--detach") == 3 and not project.sessions
    assert run() == 0 and project.read("PLAN.md") == "- [x] One\n"
