"""`project.run()` without paying for tui-loop's imports each time, which is half of a short run.

A server imports the package once, and forks for each run. The run is still a process of its own,
with the project's environment. `start` and `at_terminal` stay cold.
"""

import atexit
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

from tests.support import macos
from tests.support.project import Project, Result

SERVER = Path(__file__).with_name("warm_server.py")


@functools.cache
def server():
    process = subprocess.Popen(
        [sys.executable, "-P", SERVER],
        env={"LANG": "C.UTF-8", "PATH": os.defpath, **macos.VARIABLES},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate)
    return process


class WarmProject(Project):
    def __init__(self, folder):
        super().__init__(folder)
        self.env |= macos.VARIABLES

    def run(self, *args, code=0, stdin=None, **options):
        # macOS's own libraries are not safe to use after a fork.
        if stdin is not None or options or sys.platform != "linux":
            return super().run(*args, code=code, stdin=stdin, **options)
        self.choose_sandbox(args)
        files = [self.root.parent / name for name in ("stdout", "stderr")]
        order = json.dumps([args, self.env, self.root, files], default=str)
        try:
            print(order, file=server().stdin, flush=True)
            ended = int(server().stdout.readline())
        except BaseException:  # its answer must not be taken for the next run's
            server.cache_clear()
            raise
        result = Result(ended, *(file.read_text() for file in files))
        broke = "Traceback" in result.err or "tui-loop has a bug" in result.text
        assert not broke, self._crash(result.err)
        assert code in (None, result.code), repr(result)
        return result
