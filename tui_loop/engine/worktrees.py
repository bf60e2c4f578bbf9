"""A workspace in a worktree of its own. Supervised mode, investigations and lanes all use this."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence
from pathlib import Path

from tui_loop.checks.detect import with_project_tools
from tui_loop.engine.run import Run
from tui_loop.engine.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_text
from tui_loop.plan.file import PlanFile
from tui_loop.repo import worktrees
from tui_loop.repo.git import Git

_READY = "worktree-ready"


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
    env = {"PATH": with_project_tools(run.project, os.environ.get("PATH", os.defpath))}
    folders = [Path(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if any((run.project / name).exists() for name in ("pyproject.toml", "setup.py", "setup.cfg")):
        folders.append(run.project / "src" if (run.project / "src").is_dir() else run.project)
    venvs = [run.project / ".venv", run.project / "venv", os.environ.get("VIRTUAL_ENV")]
    for venv in filter(None, venvs):
        for file in Path(venv).glob("lib/python*/site-packages/*.pth"):
            linked = map(Path, read_text(file).splitlines())
            folders += (each for each in linked if each.is_relative_to(run.git.root))
    main = run.git.root
    moved = (
        root / each.relative_to(main) if each.is_relative_to(main) else each for each in folders
    )
    if folders:
        env["PYTHONPATH"] = os.pathsep.join(dict.fromkeys(map(str, moved)))
    return env
