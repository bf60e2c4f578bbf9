"""Runs in the background, and their clients."""

import json
import socket
from contextlib import suppress

from tests.support.project import HONEST, is_alive, wait_for
from tui_loop.protocol import wire

# Each session says that it is there, and works once the test lets it.
HELD = f"""
echo "thinking of $TUI_LOOP_TASK"
until [ -e "$OUT/go" ]; do sleep 0.05; done
{HONEST}
"""


def hold(project):
    project.plan("- [ ] First\n- [ ] Second\n")
    project.agent(HELD)
    project.commit()
    return project


def release(project):
    (project.outside / "go").touch()


def run_infos(project):
    paths = sorted(project.root.glob(".git/tui-loop/runs/*/run.json"))
    return [json.loads(path.read_text()) for path in paths]


def ending(project):
    """Wait until the latest run's process is gone, and return its exit code."""
    info = wait_for(lambda: (last := run_infos(project)[-1])["ended"] and last)
    wait_for(lambda: not is_alive(info["pid"]))
    return info["code"]


def asked(project, count=1):
    """Wait for the run's `count`th question, and return it."""
    return wait_for(lambda: project.events("asked")[count - 1 :])[0]["question"]


class RawClient:
    """A client of the project's latest run that reads only when it is told to."""

    def __init__(self, project, version=wire.VERSION):
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.settimeout(60)
        self.socket.connect(wait_for(lambda: run_infos(project)[-1]["socket"]))
        self._lines = self.socket.makefile("rb")
        self.first = self.message()
        with suppress(OSError):
            self.socket.sendall(wire.as_line(wire.Follow(version, "command", 0)))

    def message(self):
        """Return the next message that is no event, or None once the run has hung up."""
        with suppress(ConnectionError):
            return next(filter(None, map(wire.message_in, self._lines)), None)

    def send(self, control):
        self.socket.sendall(wire.as_line(wire.ControlRequest(1, control)))
        return self.message().reply

    def close(self):
        self._lines.close()
        self.socket.close()
