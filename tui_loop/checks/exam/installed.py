"""What a job did to the installed packages. No commit has them, and every worktree borrows them."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop.checks.edit import Edit
from tui_loop.files import read_text
from tui_loop.toolchains.base import PackageChanges
from tui_loop.toolchains.registry import TOOLCHAINS, is_manifest

_SELDOM_DECLARED = {"pytest", "pip", "setuptools"}


def changes_since(project: Path, time_ns: int) -> PackageChanges:
    """Return what has changed since then in the packages that are installed in the project."""
    found = PackageChanges()
    for toolchain in TOOLCHAINS:
        toolchain.read_package_changes(found, project, time_ns)
    return found


def undeclared(changes: PackageChanges, project: Path, edits: list[Edit]) -> list[str]:
    """Return the new packages that the edits begin to import, and that no manifest names."""
    if not changes.installed:
        return []
    imported = {name for edit in edits for name in _imports(edit.after) - _imports(edit.before)}
    needed = {changes.installed[name] for name in imported.intersection(changes.installed)}
    folders = {folder for edit in edits for folder in (project / edit.path).parents}
    near = (file for each in folders if each.is_relative_to(project) for file in each.glob("*"))
    manifests = [
        *(file for file in near if is_manifest(file.name)),
        *project.glob("requirements/*"),
    ]
    text = _plain("\n".join(map(read_text, manifests)))
    needed -= _SELDOM_DECLARED
    return sorted(n for n in needed if not re.search(rf"(?<!\w){re.escape(_plain(n))}\b", text))


def _imports(text: str | None) -> set[str]:
    return {name for each in TOOLCHAINS for name in each.imported_packages(text or "")}


def _plain(text: str) -> str:
    """Return the text with each package name in one spelling."""
    return re.sub(r"[-.]", "_", text.lower())
