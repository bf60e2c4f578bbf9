"""The server of warm.py. It forks a run for each order on its socket, and answers with the pid."""

import atexit
import fcntl
import gc
import importlib
import json
import os
import pkgutil
import socket
import sys
import termios

import tui_loop
from tui_loop.cli.main import main
from tui_loop.process import descendants

LIBRARIES = ("ctypes", "httpx", "pygit2", "yaml")  # which the package imports only at need
NOT_IMPORTED = ("tui_loop.__main__", "tui_loop.demo.")  # these are programs
# Coverage saves its data in `os._exit`, which is lost time in a process that only forks.
leave_unmeasured = importlib.import_module("posix")._exit


def take_the_place_of_a_new_process(argv, env, cwd, streams):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    if os.isatty(0):
        os.setsid()
        fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        sys.stdout.reconfigure(line_buffering=True)
    descendants.OURS = os.urandom(6).hex()
    sys.argv[:] = argv


def leave(code):
    """End without taking the modules apart, which would copy each page of the server's."""
    sys.stdout.flush()
    os._exit(code)


def run():
    atexit.register(lambda: leave(code))  # the first in is the last to run
    code = 1
    try:
        code = main()
    except SystemExit as asked:
        code = asked.code or 0


def serve(connection):
    """Return in each run's process, with True; and in the server's at the end, with False."""
    connection.send(b"ready")
    while True:
        order, streams, _, _ = socket.recv_fds(connection, 1_000_000, 3)
        if not order:
            return False
        reading, writing = os.pipe()
        if not (between := os.fork()):
            if os.fork():
                leave_unmeasured(0)
            connection.close()
            take_the_place_of_a_new_process(*json.loads(order), streams)
            os.write(writing, str(os.getpid()).encode())
            os.close(reading)
            os.close(writing)
            return True
        for descriptor in (writing, *streams):
            os.close(descriptor)
        os.waitpid(between, 0)
        connection.send(os.read(reading, 100) or b"The run could not start.")
        os.close(reading)


if __name__ == "__main__":
    gc.disable()
    modules = [each.name for each in pkgutil.walk_packages(tui_loop.__path__, "tui_loop.")]
    for name in (*LIBRARIES, *modules):
        if not name.startswith(NOT_IMPORTED):
            importlib.import_module(name)
    if measurer := sys.modules.get("coverage"):
        measurer.Coverage.current().save()  # or each run would save the lines of the imports again
    gc.freeze()
    gc.enable()
    if serve(socket.socket(fileno=int(sys.argv[1]))):
        run()
