"""A project's team: a bare remote, a teammate's clone, and the stand-in forge."""

import shlex
import subprocess
import sys
from pathlib import Path

from tests.support.forge import client
from tests.support.forge.server import HOSTS, Server
from tests.support.forge.world import FORK, PROJECT, TOKEN, World

PROGRAMS = {"github": "gh", "gitlab": "glab"}
PROTECT_MAIN = """\
#!/bin/sh
[ "$1" != refs/heads/main ] || { echo "GH006: Protected branch update failed" >&2; exit 1; }
"""
# Arguments: a branch, a file and its text.
TEAMMATE = """\
#!/bin/sh
set -e
unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
clone=$(mktemp -d {outside}/clone.XXXXXX)
git clone -q -b "$1" {remote} "$clone"
cd "$clone"
echo "$3" >> "$2"
git add -A
git commit -qm "chore: a teammate's $2"
git push -q
"""


class Team:
    def __init__(self, project, kind="github", real_cli=None):
        self.project = project
        self.kind = kind
        self.remote = project.outside / "remote.git"
        self.forge = World({})
        project.git("remote", "add", "origin", self.add_repository(PROJECT, self.remote))
        project.git("push", "-q", "-u", "origin", "main")
        script = TEAMMATE.format(outside=project.outside, remote=self.remote)
        self.teammate = project.write(project.outside / "teammate", script, executable=True)
        server = Server(self.forge)
        project.on_close.append(server.close)
        if real_cli:
            variables = server.variables_for_real_clis(project.outside)
            words = ["env", *(f"{name}={value}" for name, value in variables.items()), real_cli]
        else:
            words = [sys.executable, "-I", "-S", Path(client.__file__), server.server_port, TOKEN]
        project.tool(PROGRAMS[kind], f'exec {shlex.join(map(str, words))} "$@"')

    def add_repository(self, path, folder):
        """Make a repository on the forge, and return its address."""
        address = f"https://{HOSTS[self.kind]}/{path}.git"
        self.project.git("init", "-q", "--bare", str(folder))
        self.project.git("config", "--global", f"url.{folder}.insteadOf", address)
        self.forge.repositories[path] = folder
        return address

    def work_from_a_fork(self):
        self.project.git("remote", "rename", "origin", "upstream")
        address = self.add_repository(FORK, self.project.outside / "fork.git")
        self.project.git("remote", "add", "origin", address)
        self.project.git("push", "-q", "-u", "origin", "main")
        self.forge.writers.remove(self.forge.me)

    @property
    def pulls(self):
        """The newest first."""
        return self.forge.pulls

    def push_as_a_teammate(self, branch, path, text):
        subprocess.run([self.teammate, branch, path, text], env=self.project.env, check=True)

    def protect_main(self):
        self.project.write(self.remote / "hooks/update", PROTECT_MAIN, executable=True)

    def git(self, *args):
        """Run git in the remote."""
        return self.project.git("--git-dir", str(self.remote), *args)

    def subjects(self, branch="main"):
        return self.git("log", "--reverse", "--topo-order", "--format=%s", branch).splitlines()


def checkout_state(project):
    """All that a run on a branch must leave alone."""
    files = {path: project.read(path) for path in project.git("ls-files", "-co").splitlines()}
    return project.git("status", "--porcelain=v2", "--branch"), project.git("reflog"), files


def branches_in_worktrees(project):
    """The branches that the checkout and the worktrees are on. The private copies are on none."""
    lines = project.git("worktree", "list", "--porcelain").splitlines()
    return [line.removeprefix("branch refs/heads/") for line in lines if line.startswith("branch ")]
