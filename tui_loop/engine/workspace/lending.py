"""Lending the checkout's Python environment and Node packages to a worktree."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui_loop.checks.detect import with_project_tools
from tui_loop.engine.run.run import Run
from tui_loop.files import read_text, write_atomic
from tui_loop.protocol.events import CheckEnded, Event, SessionEnded
from tui_loop.toolchains.node import node_install

_MAPPED = re.compile(r"'\w+': '(/[^']+)'")  # a package and its folder, in setuptools' finder
_INSTALLS_PACKAGES = re.compile(r"\b(npm|pnpm|yarn|bun)\b")
_LENT = ".lent-by-tui-loop"  # in a node_modules that holds links to the checkout's


def workspace_install(run: Run, project: Path) -> str | None:
    """Return the command that gives a worktree a Node workspace's packages, which cannot be lent.

    There is none if a setting brings them, or if the person has not installed them either.
    """
    config, theirs = run.config, run.checkout.project
    brought = config.setup or config.worktree.setup or "node_modules" in str(config.worktree.copy)
    if brought or project == theirs or not (theirs / "node_modules").is_dir():
        return None
    return node_install(project) if _is_workspace(theirs) else None


def _is_workspace(project: Path) -> bool:
    listed = '"workspaces"' in read_text(project / "package.json")
    return listed or (project / "pnpm-workspace.yaml").exists()


def lend_node_modules(run: Run, project: Path) -> None:
    """Link each of the checkout's packages into this project folder, unless it has its own.

    With one link for each package, an install in the worktree replaces links and leaves the
    checkout alone. A workspace is not lent: its packages link back to the checkout's code.
    """
    ours, theirs = project / "node_modules", run.checkout.project / "node_modules"
    if not theirs.is_dir() or _is_workspace(run.checkout.project):
        return
    if _INSTALLS_PACKAGES.search(run.config.setup or ""):
        return
    if not os.path.lexists(ours) or (ours / _LENT).exists():
        _link_packages(theirs, ours)
        (ours / _LENT).touch()


def _link_packages(theirs: Path, ours: Path) -> None:
    ours.mkdir(exist_ok=True)
    for package in theirs.iterdir():
        link = ours / package.name
        if link.is_symlink() and link.readlink().is_absolute():  # the checkout may have moved
            link.unlink()
        if (package.name == ".bin" or package.name[0] == "@") and package.is_dir():
            _link_packages(package, link)
        elif package.name[0] != "." and not os.path.lexists(link):
            link.symlink_to(package)


def environment(run: Run, root: Path) -> dict[str, str]:
    """Return variables that find the main checkout's tools, but import this worktree's code.

    An editable install points at the main checkout; PYTHONPATH is searched before it.
    """
    env, main = {"PATH": _path(run)}, run.checkout.git.root
    folders = [Path(each) for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each]
    if any(
        (run.checkout.project / name).exists()
        for name in ("pyproject.toml", "setup.py", "setup.cfg")
    ):
        folders.append(
            run.checkout.project / "src"
            if (run.checkout.project / "src").is_dir()
            else run.checkout.project
        )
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
    path = with_project_tools(run.checkout.project, os.environ.get("PATH", os.defpath))
    return with_project_tools(run.project, path) if run.own_branch else path


def _editable_links(run: Run) -> Iterator[Path]:
    """Yield the files by which the Python environments that we borrow point at source folders."""
    pythons = filter(None, (shutil.which(name, path=_path(run)) for name in ("python", "python3")))
    homes = [
        run.checkout.project / ".venv",
        run.checkout.project / "venv",
        os.environ.get("VIRTUAL_ENV"),
    ]
    homes += [Path.home() / ".local", *(Path(python).parent.parent for python in pythons)]
    for home in dict.fromkeys(Path(each) for each in homes if each):
        for pattern in ("*.pth", "__editable__*finder.py"):
            yield from sorted(home.glob(f"lib/python*/site-packages/{pattern}"))


def mend_links(run: Run, root: Path, event: Event) -> None:
    """Point a borrowed environment back at the checkout, after `pip install -e .` in a worktree."""
    if isinstance(event, SessionEnded) or (
        isinstance(event, CheckEnded) and event.scope == "setup"
    ):
        ours = re.compile(re.escape(os.fsencode(root)) + rb"(?![^/'\"\r\n])")
        for link in _editable_links(run):
            with suppress(OSError):
                data, count = ours.subn(
                    lambda _: os.fsencode(run.checkout.git.root), link.read_bytes()
                )
                if count:
                    write_atomic(link, data)
