"""A detached run of the real Claude Code, watched from terminals in tmux."""

import shlex
import shutil
import subprocess
import tempfile

import pytest

from tests.agents.test_plan import task
from tests.support.attaching import asked, ending
from tests.support.project import COMMAND, is_alive, wait_for


class Tmux:
    """A tmux server of this test's own."""

    def __init__(self, project, folder):
        self._project, self._socket = project, f"{folder}/tmux"

    def __call__(self, *words, check=True):
        command = ["tmux", "-f", "/dev/null", "-S", self._socket, *words]
        options = {"cwd": self._project.root, "env": self._project.env, "text": True}
        return subprocess.run(command, capture_output=True, check=check, **options).stdout

    def open(self, name, line):
        self("new-session", "-d", "-s", name, "-x", "100", "-y", "30", line)

    def sees(self, name, words):
        wait_for(lambda: words in self("capture-pane", "-p", "-t", name))


@pytest.fixture
def tmux(project):
    assert shutil.which("tmux"), "install tmux, as .ci/run does"
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        server = Tmux(project, folder)
        yield server
        server("kill-server", check=False)


def test_an_approval_survives_the_loss_of_its_terminal(project, model, tmux):
    marker, tui_loop = project.outside / "marker", shlex.join(COMMAND)
    project.plan("- [ ] Begin it\n- [ ] Mark it\n")
    project.commit()
    marking = [{"shell": f"echo once >> {marker}"}, {"write": "b.txt", "content": "b\n"}]
    model.script(
        {"regex": task("Mark it"), "steps": marking},
        {"regex": task("Begin it"), "steps": [{"write": "a.txt", "content": "a\n"}]},
    )
    tmux.open("start", f"{tui_loop} --detach; echo exit $?; exec sleep 600")
    tmux.sees("start", "exit 0")
    tmux.sees("start", "tui-loop attach")

    tmux.open("first", f"exec {tui_loop} attach")
    tmux.sees("first", "echo once")
    screen = tmux("display-message", "-p", "-t", "first", "#{pane_pid}")
    tmux.open("second", "exec cat")  # or the server would end with its last session
    for name in ("start", "first"):
        tmux("kill-session", "-t", name)
    wait_for(lambda: not is_alive(screen))
    (waiting,) = project.run("status", "--json").json()["run"]["asking"]
    assert waiting["id"] == asked(project)["id"] and not marker.exists()

    tmux("respawn-pane", "-k", "-t", "second", f"exec {tui_loop} attach")
    tmux.sees("second", "echo once")
    # A key that comes too soon after a question appears is not taken.
    wait_for(lambda: tmux("send-keys", "-t", "second", "y") or project.events("answered"))
    tmux.sees("second", "All tasks are done")

    assert ending(project) == 0 and marker.read_text() == "once\n"
    assert [each["label"] for each in project.events("session_started")] == ["1", "2"]
    assert project.git("show", "HEAD:PLAN.md") == "- [x] Begin it\n- [x] Mark it"
