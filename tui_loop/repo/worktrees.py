"""Linked worktrees, where work goes on without touching the person's checkout."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from hashlib import blake2s
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.files import read_text, state_home
from tui_loop.repo.git import Git, GitFault


def home_for(git: Git) -> Path:
    """Outside the project, where neither its checks nor its tools' ignore rules reach."""
    digest = blake2s(os.fsencode(git.dir), digest_size=4).hexdigest()
    return state_home().resolve() / "worktrees" / f"{git.root.name}-{digest}"


def lend_node_modules(git: Git, project: Path) -> bool:
    """Let the worktrees in `home_for` fall back on the checkout's packages. Says if they can.

    Node looks in every folder above. A workspace's packages link back into the checkout, so
    there the checks would test the wrong code.
    """
    link, modules = home_for(git) / "node_modules", project / "node_modules"
    link.unlink(missing_ok=True)
    is_workspace = '"workspaces"' in read_text(project / "package.json")
    if not modules.is_dir() or is_workspace or (project / "pnpm-workspace.yaml").exists():
        return False
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(modules)
    return True


async def listed(git: Git) -> list[Path]:
    lines = (await git.out("worktree", "list", "--porcelain")).splitlines()
    return [Path(line[9:]) for line in lines if line.startswith("worktree ")]


async def add(git: Git, path: Path, branch: str | None, start: str = "HEAD") -> tuple[Git, bool]:
    """The worktree at `path`, and whether it is new. With no branch its HEAD is detached."""
    known = path in await listed(git)
    if known and not (path / ".git").exists():  # its folder was deleted
        await remove(git, path)
        known = False
    if not known:
        if path.exists() and any(path.iterdir()):
            raise GitFault(f"{path} is in the way of a worktree. Move it and run again.")
        if branch is None:
            where = ["--detach", str(path), start]
        elif (await git.run("show-ref", "--verify", "-q", f"refs/heads/{branch}")).ok:
            where = [str(path), branch]
        else:
            where = ["--no-track", "-b", branch, str(path), start]
        path.parent.mkdir(parents=True, exist_ok=True)
        await git.raw("worktree", "add", "-q", *where)
    linked = await Git.find(path, git.timeout)
    if linked is None:
        raise GitFault(f"{path} is no longer a worktree. Remove it and run again.")
    linked.env = git.env
    return linked, not known


async def remove(git: Git, path: Path) -> None:
    """Delete the worktree with all that is in it. Its branch stays."""
    if not (await git.run("worktree", "remove", "--force", "--force", str(path))).ok:
        shutil.rmtree(path, ignore_errors=True)
        await git.run("worktree", "unlock", str(path))
        await git.run("worktree", "remove", "--force", "--force", str(path))


def copy_in(source: Path, target: Path, patterns: Iterable[str]) -> None:
    """Copy the untracked files that a project needs, such as `.env`. Nothing is replaced."""
    for pattern in patterns:
        if not pattern.strip("./") or pattern.startswith("/") or ".." in Path(pattern).parts:
            raise BadInput(f"[worktree] copy: '{pattern}' must name files inside the project.")
        for path in source.glob(pattern.rstrip("/")):
            if ".git" not in path.relative_to(source).parts:
                _copy(path, target / path.relative_to(source))


def _copy(path: Path, copy: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for child in path.iterdir():
            _copy(child, copy / child.name)
    elif not os.path.lexists(copy) and (path.is_symlink() or path.is_file()):
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(path, copy, follow_symlinks=False)
