"""A project's team: a bare remote, a teammate's clone, and a stand-in `gh`."""

import json
import sys
from pathlib import Path

from tests.support import gh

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
    def __init__(self, project):
        self.project = project
        self.remote = project.outside / "remote.git"
        self._state = project.outside / "github.json"
        project.git("init", "-q", "--bare", str(self.remote))
        project.git("remote", "add", "origin", str(self.remote))
        project.git("push", "-q", "-u", "origin", "main")
        script = TEAMMATE.format(outside=project.outside, remote=self.remote)
        self.teammate = project.write(project.outside / "teammate", script, executable=True)
        lists = ("calls", "pulls", "issues", "jobs", "threads", "failing")
        empty = {name: [] for name in lists} | {"logs": {}, "remote": str(self.remote)}
        self._state.write_text(json.dumps(empty))
        project.tool("gh", f'exec {sys.executable} -I -S {Path(gh.__file__)} {self._state} "$@"')

    def protect_main(self):
        self.project.write(self.remote / "hooks/update", PROTECT_MAIN, executable=True)

    def git(self, *args):
        """Run git in the remote."""
        return self.project.git("--git-dir", str(self.remote), *args)

    def subjects(self, branch="main"):
        return self.git("log", "--reverse", "--topo-order", "--format=%s", branch).splitlines()

    def __getitem__(self, name):
        return json.loads(self._state.read_text())[name]

    def __setitem__(self, name, value):
        self._state.write_text(json.dumps(json.loads(self._state.read_text()) | {name: value}))

    @property
    def commands(self):
        return [" ".join(words[:2]) for words in self["calls"]]


def issue(number, title, body="", labels=()):
    url = f"{gh.ADDRESS}/issues/{number}"
    fields = {"number": number, "title": title, "body": body, "url": url, "comments": []}
    return fields | {"labels": labels}


def thread(name, path, text, *, resolved=False):
    comment = {"author": {"login": "reviewer"}, "body": text, "url": gh.ADDRESS, "diffHunk": "+x"}
    fields = {"id": name, "isResolved": resolved, "isOutdated": False, "path": path, "line": 1}
    return fields | {"comments": {"nodes": [comment]}}


def job(name, number, conclusion="FAILURE"):
    url = f"{gh.ADDRESS}/actions/runs/7/job/{number}"
    return {"name": name, "workflowName": "CI", "conclusion": conclusion, "detailsUrl": url}


def checkout_state(project):
    """All that a run on a branch must leave alone."""
    files = {path: project.read(path) for path in project.git("ls-files", "-co").splitlines()}
    return project.git("status", "--porcelain=v2", "--branch"), project.git("reflog"), files


def branches_in_worktrees(project):
    """The branches that the checkout and the worktrees are on. The private copies are on none."""
    lines = project.git("worktree", "list", "--porcelain").splitlines()
    return [line.removeprefix("branch refs/heads/") for line in lines if line.startswith("branch ")]
