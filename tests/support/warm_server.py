"""The server of warm.py. It reads an order from each line of stdin, and prints its exit code."""

import gc
import importlib
import json
import os
import signal
import sys

from tui_loop.cli.main import main
from tui_loop.process import descendants

IMPORTED = [
    *(f"tui_loop.cli.{name}" for name in ("run", "run_plan", "audit", "sync", "investigate")),
    *(f"tui_loop.cli.{name}" for name in ("supervise", "workflow_run", "branch", "report")),
    *("tui_loop.agents.acp.backend", "tui_loop.agents.acp.client", "tui_loop.cli.run_process"),
    *("tui_loop.cli.joined_plan", "tui_loop.gate.policy", "pygit2", "ctypes"),
]
LONGEST_RUN = 150  # seconds


def become(args, env, cwd, files):
    os.environ.clear()
    os.environ.update(env)
    os.chdir(cwd)
    for number, (path, mode) in enumerate([(os.devnull, "r"), *((file, "w") for file in files)]):
        with open(path, mode) as file:
            os.dup2(file.fileno(), number)
    descendants.OURS = os.urandom(6).hex()
    sys.argv[1:] = args
    signal.alarm(LONGEST_RUN)
    raise SystemExit(main())


if __name__ == "__main__":
    gc.disable()
    for name in IMPORTED:
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    while line := sys.stdin.readline():
        if not (pid := os.fork()):
            become(*json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), flush=True)
