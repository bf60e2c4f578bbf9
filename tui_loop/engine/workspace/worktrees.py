"""A workspace in a worktree of its own. Supervised mode, investigations and lanes all use this."""

from __future__ import annotations

import asyncio
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from tui_loop.checks.detect import with_project_tools
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_text, write_atomic
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import CheckEnded, Event, SessionEnded
from tui_loop.repo import worktrees
from tui_loop.repo.git import Git

_READY = "worktree-ready"
_MAPPED = re.compile(r"'\w+': '(/[^']+)'")  # a package and its folder, in setuptools' finder


async def workspace_in(
    run: Run,
    path: Path,
    branch: str | None,
    *,
    start: str = "HEAD",
    copy: Sequence[str] = (),
    plan: Callable[[Git, Path], PlanFile | None] = lambda git, project: None,
) -> Workspace:
    """Make the worktree, or take up the one that is there, and bring in its files and tools.

    `plan` is given the worktree and the project's folder in it, once they exist.
    """
    git, _ = await worktrees.add(run.git, path, branch, start)
    project = git.root / run.project.relative_to(run.git.root)
    project.mkdir(parents=True, exist_ok=True)
    settings, ready = run.config.worktree, git.state_dir / _READY
    if not ready.exists():
        await asyncio.to_thread(worktrees.copy_in, run.project, project, [*settings.copy, *copy])
    space = Workspace(run, project, git, plan(git, project), _environment(run, git.root))
    run.subscribe(partial(_mend_links, run, git.root))
    if not ready.exists():
        line = settings.setup
        if line and (failure := await space.checks.judge("", line, scope="setup")):
            raise SetupFault(f"{failure.reason} in {project}.\n{failure.detail}".strip())
        git.state_dir.mkdir(parents=True, exist_ok=True)
        ready.touch()
    return space


def _environment(run: Run, root: Path) -> dict[str, str]:
    """Borrow the main checkout's tools, and yet import this worktree's code.

    An editable install points at the main checkout; PYTHONPATH is searched before it.
    """
    env, main = {"PATH": _path(run)}, run.git.root
    folders = [Path(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if any((run.project / name).exists() for name in ("pyproject.toml", "setup.py", "setup.cfg")):
        folders.append(run.project / "src" if (run.project / "src").is_dir() else run.project)
    for link in _editable_links(run):
        text = read_text(link)
        packages = (Path(path).parent for path in _MAPPED.findall(text))
        linked = map(Path, text.splitlines()) if link.suffix == ".pth" else packages
        folders += (each for each in linked if each.is_relative_to(main))
    moved = (
        root / each.relative_to(main) if each.is_relative_to(main) else each for each in folders
    )
    if folders:
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(map(str, moved)))
    return env


def _path(run: Run) -> str:
    return with_project_tools(run.project, os.environ.get("PATH", os.defpath))


def _editable_links(run: Run) -> Iterator[Path]:
    """The files by which the Python environments that we borrow point at source folders."""
    pythons = filter(None, (shutil.which(name, path=_path(run)) for name in ("python", "python3")))
    homes = [run.project / ".venv", run.project / "venv", os.environ.get("VIRTUAL_ENV")]
    homes += [Path.home() / ".local", *(Path(python).parent.parent for python in pythons)]
    for home in dict.fromkeys(Path(each) for each in homes if each):
        for pattern in ("*.pth", "__editable__*finder.py"):
            yield from sorted(home.glob(f"lib/python*/site-packages/{pattern}"))


def _mend_links(run: Run, root: Path, event: Event) -> None:
    """`pip install -e .` in the worktree points a borrowed environment at it. Point that back."""
    if isinstance(event, SessionEnded) or (
        isinstance(event, CheckEnded) and event.scope == "setup"
    ):
        ours = re.compile(re.escape(os.fsencode(root)) + rb"(?![^/'\"\r\n])")
        for link in _editable_links(run):
            with suppress(OSError):
                data, count = ours.subn(lambda _: os.fsencode(run.git.root), link.read_bytes())
                if count:
                    write_atomic(link, data)
