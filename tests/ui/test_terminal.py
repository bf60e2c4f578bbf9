"""The command on a real pty."""

import os
import signal
import subprocess
import termios

import pexpect
import pytest

from tests.support.project import COMMAND, HONEST, exit_code, is_alive, wait_for

LEAVES_THE_SCREEN = "\x1b\\[\\?1049l"
WAITS = f"""
echo $$ > "$OUT/pid"; echo half > a.txt; echo thinking
until [ -e "$OUT/go" ]; do sleep 0.05; done
{HONEST}
"""


@pytest.fixture
def waiting(project):
    project.plan("- [ ] First\n")
    project.agent(WAITS)
    project.commit()
    return project


@pytest.mark.slow
def test_a_run_with_an_edit_from_start_to_summary(waiting):
    # The editor saves what it read, once the engine has ticked and committed behind it.
    waiting.tool(
        "my-editor",
        f"""
        echo "$TUI_LOOP_MARK" > {waiting.outside}/mark
        echo '- [ ] [USER] Second' >> "$2"
        buffer=$(cat "$2")
        touch {waiting.outside}/go
        until git cat-file -e HEAD:a.txt 2>/dev/null; do sleep 0.05; done
        echo "$buffer" > "$2"
        """,
    )
    waiting.env["EDITOR"] = "my-editor --wait"
    child = waiting.at_terminal()
    child.expect("thinking")
    child.send("e")
    child.expect(LEAVES_THE_SCREEN)
    child.expect("\x07\x1b]2;needs you")  # the bell, then the title
    child.expect("Later")
    while child.expect(["Look around", pexpect.TIMEOUT], timeout=1.5):
        child.send("y")  # one that comes too soon is not taken
    child.send("q")
    child.expect(LEAVES_THE_SCREEN)
    child.expect("Summary.*First.*All tasks are done")
    assert termios.tcgetattr(child.child_fd)[3] & termios.ICANON
    assert exit_code(child) == 0
    assert waiting.git("show", "HEAD:PLAN.md") == "- [x] First\n- [x] [USER] Second"
    assert waiting.sessions == ["1/1"]
    assert (waiting.outside / "mark").read_text() == "spared\n"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGTSTP, signal.SIGTERM])
def test_a_signal_restores_the_terminal(waiting, number):
    child = waiting.at_terminal()
    child.expect("thinking")
    child.kill(number)
    child.expect(LEAVES_THE_SCREEN)
    child.expect(f"Interrupted by {number.name}")
    assert exit_code(child) == 128 + number
    assert waiting.kept


@pytest.mark.slow
def test_a_closed_terminal_ends_the_run_and_keeps_the_work(waiting):
    child = waiting.at_terminal()
    child.expect("thinking")
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), child.child_fd)  # closes the pty, and leaves pexpect a file
    wait_for(lambda: not child.isalive())
    assert child.exitstatus == 129
    assert waiting.kept and not is_alive((waiting.outside / "pid").read_text())


@pytest.mark.slow
def test_a_terminal_that_stops_reading_does_not_stop_the_run(waiting):
    waiting.agent(f"for n in $(seq 60); do seq ${{n}}000 ${{n}}050; sleep 0.06; done; {HONEST}")
    child = waiting.at_terminal(size=(60, 200))
    wait_for(lambda: waiting.events("run_ended"))
    child.expect("Look around")
    child.send("q")
    assert exit_code(child) == 0


def test_a_folder_with_no_plan_is_welcomed(project):
    child = project.at_terminal()
    child.expect("There is no PLAN.md")
    child.send("i")
    child.expect("Wrote")
    assert exit_code(child) == 0
    assert project.has("PLAN.md") and project.has("tui-loop.toml")


@pytest.mark.slow
def test_a_screen_ends_when_its_terminal_closes_without_a_signal(project):
    project.plan("- [ ] One\n")
    project.agent()
    project.commit()
    ours, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(
        COMMAND, cwd=project.root, env=project.env, start_new_session=True, **streams
    ) as screen:
        os.close(theirs)
        try:
            shown = b""
            while b"All tasks are done" not in shown:
                shown += os.read(ours, 65536)
            os.close(ours)
            assert screen.wait(60) == 0
        finally:
            screen.kill()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("editor", "said"),
    [("my 'editor", "There is no editor"), ("my-editor", "The editor would not start")],
)
def test_an_editor_that_cannot_start_and_a_key_that_is_not_utf8(waiting, editor, said):
    waiting.write(waiting.home / "bin/my-editor", "#!/no/such/shell\n", executable=True)
    waiting.env["EDITOR"] = editor
    child = waiting.at_terminal()
    child.expect("thinking")
    os.write(child.child_fd, b"\xff")
    while child.expect([said, pexpect.TIMEOUT], timeout=1):
        child.send("e")  # one that is read together with the bad byte is dropped
    (waiting.outside / "go").touch()
    wait_for(lambda: waiting.read("PLAN.md") == "- [x] First\n")


@pytest.mark.slow
def test_a_terminal_that_is_not_the_controlling_one_is_asked_until_it_goes(project):
    """As under `setsid`. No signal tells the run that such a terminal has closed."""
    project.plan("- [ ] [USER] Look around\n")
    project.agent()
    project.commit()
    ours, theirs = os.openpty()
    process = project.start("--no-tui", stdin=theirs, start_new_session=True)
    os.close(theirs)
    wait_for(lambda: project.events("asked"))
    os.close(ours)
    assert project.finish(process).code == 4
    assert project.read("PLAN.md") == "- [ ] [USER] Look around\n"
