"""A screen on a real pty, in another process than its run."""

import os
import signal

import pexpect
import pytest

from tests.support.attaching import ending, hold, release, run_infos
from tests.support.project import exit_code, wait_for


@pytest.fixture
def held(project):
    return hold(project)


def test_q_leaves_the_run_going_and_the_same_command_offers_it_again(held):
    first = held.at_terminal()
    first.expect("thinking of First")
    first.send("q")
    first.expect("Leave it going")
    first.send("l")
    first.expect("tui-loop attach")
    assert exit_code(first) == 0

    second = held.at_terminal()
    second.expect_exact("Attach to it? [Y/n]")
    second.sendline("")
    second.expect("thinking of First")
    second.send("p")
    second.expect("then pause")
    second.send("p")
    release(held)
    second.expect("Look around")
    second.send("q")
    second.expect("All tasks are done")
    assert exit_code(second) == 0 and held.sessions == ["1/1", "2/1"] and len(run_infos(held)) == 1


@pytest.mark.parametrize(
    "arguments", [("--unattended",), ("--unattended", "--no-tui"), ("attach",)]
)
def test_the_run_goes_on_when_its_terminal_closes(held, arguments):
    if "attach" in arguments:
        held.run("--detach")
    child = held.at_terminal(*arguments)
    child.expect("First")
    wait_for(lambda: held.events("session_started"))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), child.child_fd)  # closes the pty, and leaves pexpect a file
    if "--no-tui" not in arguments:
        wait_for(lambda: not child.isalive())
    release(held)
    assert ending(held) == 0
    assert [each["label"] for each in held.events("session_started")] == ["1", "2"]


def test_a_killed_screen_leaves_its_run_and_history_attaches_with_one_key(held):
    first = held.at_terminal()
    first.expect("thinking of First")
    first.kill(signal.SIGKILL)
    first.expect(pexpect.EOF)
    history = held.at_terminal("history")
    history.expect("attach")
    history.send("\r")
    history.expect("thinking of First")
    history.send("q")
    history.expect("Stop the run")
    history.send("y")
    assert exit_code(history) == 4 and ending(held) == 4


def test_attaching_to_a_run_that_was_stopped_shows_how_it_ended(held):
    held.run("--detach")
    held.run("stop")
    child = held.at_terminal("attach")
    child.expect("Stopped on request.*Look around")
    child.send("q")
    assert exit_code(child) == 4
