"""What a job did to the installed packages. No commit has them, and every worktree borrows them."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks.detect import is_manifest
from tui_loop.checks.edit import Edit
from tui_loop.files import read_text

_CODE = (".py", ".pth", ".js", ".cjs", ".mjs", ".json")
_MADE_WITH_THE_ENVIRONMENT = ("_virtualenv.", "easy-install.", "__editable__")
_SELDOM_DECLARED = {"pytest", "pip", "setuptools"}
_IMPORTED = re.compile(
    r"""(?:\bfrom|\bimport|\brequire)\s*\(?["']((?:@[\w.-]+/)?\w[\w.-]*)"""
    r"|^[ \t]*(?:from|import) (\w+)(?![^\n]*[\"'])",
    re.MULTILINE,
)


@dataclass(slots=True)
class PackageChanges:
    edited: list[Path] = field(default_factory=list)  # files that no installer wrote
    installed: dict[str, str] = field(default_factory=dict)  # a name to import, and its package


def changes_since(project: Path, time_ns: int) -> PackageChanges:
    """Return what has changed in the project's node_modules and virtual environment since then."""
    found = PackageChanges()
    for package in _node_packages(project / "node_modules"):
        _read_node_package(found, package, time_ns)
    for name in (".venv", "venv"):
        for site in (project / name).glob("lib/python*/site-packages"):
            _read_site_packages(found, site, time_ns)
    return found


def _node_packages(modules: Path) -> Iterator[Path]:
    """Yield each package. A link that leaves node_modules leads to the project's own code."""
    for path in (*modules.glob("[!.@]*"), *modules.glob("@*/*")):
        if not path.is_symlink() or "node_modules" in Path(os.path.realpath(path)).parts:
            yield path


def _read_node_package(found: PackageChanges, package: Path, time_ns: int) -> None:
    """Add the package's changes. An installer writes all of its files, and never only some."""
    files = dict(_code_files(str(package)))
    if files and all(info.st_ctime_ns >= time_ns for info in files.values()):
        name = f"{package.parent.name}/" * package.parent.name.startswith("@") + package.name
        found.installed[name] = name
    else:
        found.edited += (Path(file) for file, info in files.items() if info.st_mtime_ns >= time_ns)
    for inner in _node_packages(package / "node_modules") if not package.is_symlink() else ():
        _read_node_package(found, inner, time_ns)


def _read_site_packages(found: PackageChanges, site: Path, time_ns: int) -> None:
    """Add the environment's changes. An installer lists the files that it wrote in a RECORD."""
    files = dict(_code_files(str(site)))
    for record in site.glob("*.dist-info/RECORD"):
        with suppress(OSError, csv.Error):
            if (written := record.stat().st_ctime_ns) < time_ns:
                continue
            for name, *_ in filter(None, csv.reader(read_text(record).splitlines())):
                if (info := files.get(f"{site}/{name}")) and info.st_mtime_ns <= written:
                    del files[f"{site}/{name}"]
                    module = name.partition("/")[0].removesuffix(".py")
                    found.installed[module] = record.parent.name.partition("-")[0]
    new = (Path(file) for file, info in files.items() if info.st_mtime_ns >= time_ns)
    found.edited += (file for file in new if not file.name.startswith(_MADE_WITH_THE_ENVIRONMENT))


def _code_files(folder: str) -> Iterator[tuple[str, os.stat_result]]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if not entry.name.startswith((".", "__pycache__", "node_modules")):
                    yield from _code_files(entry.path)
            elif entry.name.endswith(_CODE):
                yield entry.path, entry.stat(follow_symlinks=False)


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
    return {script or python for script, python in _IMPORTED.findall(text or "")}


def _plain(text: str) -> str:
    """Return the text with each package name in one spelling."""
    return re.sub(r"[-.]", "_", text.lower())
