"""Starts a stand-in forge with an empty project and one issue, until it is interrupted."""

import shlex
import signal
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

from tests.support.forge.server import HOSTS, Server
from tests.support.forge.world import PROJECT, World

with tempfile.TemporaryDirectory() as name, suppress(KeyboardInterrupt):
    bare = Path(name, "project.git")
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", bare], check=True)
    world = World({PROJECT: bare})
    world.add_issue(1, "Add a greeting", "Write hello to greeting.txt.", ["agent"])
    print("# In the shell that runs gh, glab or tui-loop:")
    for variable, value in Server(world).variables_for_real_clis(Path(name)).items():
        print(f"export {variable}={shlex.quote(value)}")
    print("# In a repository, for one of the two:")
    for host in HOSTS.values():
        address = f"https://{host}/{PROJECT}.git"
        print(f"#   git remote add origin {address} && git config url.{bare}.insteadOf {address}")
    print("# Ctrl+C ends it.", flush=True)
    signal.pause()
