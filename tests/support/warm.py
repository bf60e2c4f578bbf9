"""Runs of tui-loop that do not pay for its imports each time, which are half of a short run.

A server imports the package once, and forks for each run. The run is still a process of its own,
and a child of the test's, with the project's environment and real pipes or a real terminal.
"""

import atexit
import ctypes
import functools
import json
import os
import socket
import subprocess
import sys
import termios
from pathlib import Path

import pexpect
from ptyprocess import PtyProcess

from tests.support import macos
from tests.support.project import COMMAND, Project

SERVER = Path(__file__).with_name("warm_server.py")
SERVER_VARIABLES = {"LANG": "C.UTF-8", **macos.VARIABLES}
READ_AT_START = ("LANG", "LC_", "PYTHON", "TEXTUAL", "TZ")  # how such variables' names begin
PR_SET_CHILD_SUBREAPER, PR_GET_CHILD_SUBREAPER = 36, 37
# The Makefile sets these to measure coverage. A run does not hand them on to its checks.
COVERAGE = {name: value for name, value in os.environ.items() if name.startswith("COVERAGE_")}


@functools.cache
def server():
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-P", SERVER, str(theirs.fileno())],
            env={"PATH": os.defpath, **SERVER_VARIABLES, **COVERAGE},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
        )
    assert ours.recv(100), process.communicate()[1].decode()
    atexit.register(process.communicate)
    atexit.register(ours.close)
    return ours


def fork(argv, env, cwd, streams):
    """Have the server start a run, and return its pid. Linux makes the orphan our child."""
    connection, prctl = server(), ctypes.CDLL(None).prctl
    order = json.dumps([argv, env, cwd], default=str).encode()
    adopted_before = ctypes.c_int()  # the package sets it once, if a test starts a command here
    prctl(PR_GET_CHILD_SUBREAPER, ctypes.byref(adopted_before), 0, 0, 0)
    prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        socket.send_fds(connection, [order], streams)
        return int(connection.recv(100))
    except BaseException:  # its answer must not be taken for the next run's
        server.cache_clear()
        raise
    finally:
        prctl(PR_SET_CHILD_SUBREAPER, adopted_before.value, 0, 0, 0)


class WarmPopen(subprocess.Popen):
    def _execute_child(self, argv, _program, _before, _close, _keep, cwd, env, *rest):
        pipes = rest[3:9]  # the reading and the writing end of stdin, stdout and stderr
        self.pid = fork(argv, env, cwd, [pipes[0], pipes[3], pipes[5]])
        self._child_created = True
        self._close_pipe_fds(*pipes)


class WarmSpawn(pexpect.spawn):
    def _spawnpty(self, argv, *, env, cwd, dimensions, **_):
        ours, theirs = os.openpty()
        termios.tcsetwinsize(theirs, dimensions)
        pid = fork(list(map(os.fsdecode, argv)), env, cwd, [theirs] * 3)
        os.close(theirs)
        return PtyProcess(pid, ours)


class WarmProject(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.env |= macos.VARIABLES

    def _can_fork(self):
        """Whether a fork would act as a new Python does. macOS's libraries are unsafe after one."""
        at_start = {name: self.env[name] for name in self.env if name.startswith(READ_AT_START)}
        return sys.platform == "linux" and at_start == SERVER_VARIABLES

    def _popen(self, args, **options):
        is_plain = options.keys() == {"cwd", "env", "stdin", "stdout", "stderr", "text"}
        if is_plain and self._can_fork():
            return WarmPopen([*COMMAND, *args], **options)
        return super()._popen(args, **options)

    def _spawn(self, args, **options):
        if self._can_fork():
            return WarmSpawn(COMMAND[0], list(args), **options)
        return super()._spawn(args, **options)
