"""Which files git ignores or tracks. These block, for callers that are in a thread."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence

from tui_loop.repo.git import Git, nul_separated, project_environment, split_at_nul


def _git(root: str, *args: str, stdin: bytes = b"") -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", *args]
    done = subprocess.run(
        command, cwd=root, env=project_environment(), input=stdin, capture_output=True
    )
    return split_at_nul(done.stdout)


def ignored(root: str, paths: Sequence[str]) -> list[str]:
    """Return those of the paths that git ignores, and so has no copy of."""
    return _git(root, "check-ignore", "-z", "--stdin", stdin=nul_separated(paths)) if paths else []


def exclude(git: Git, patterns: Sequence[str]) -> None:
    """Make git ignore these patterns in this clone, with no change to a tracked file."""
    if patterns:
        path = git.common / "info/exclude"
        path.parent.mkdir(exist_ok=True)
        with path.open("a") as file:
            file.write("\n" + "\n".join(patterns) + "\n")


def holds_tracked_files(root: str, folder: str) -> bool:
    return bool(_git(root, "--literal-pathspecs", "ls-files", "-z", "--", folder))
