"""Files in the work tree that a commit will lack, and that the work may depend on."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path, PurePosixPath

from tui_loop.repo.history import History
from tui_loop.repo.screening import is_litter
from tui_loop.repo.tree import Changes, WorkTree

_MOST_LOOKED_AT = 5000  # files in one folder that git ignores
_READ_UP_TO = 1024 * 1024
# Tools write these as they run, and nothing reads them.
_REPORT = re.compile(
    r"(^|/)(coverage|htmlcov|\.nyc_output|\.cache|\.turbo|\.idea|\.investigation|\.tui-loop)/"
    r"|\.(log|tsbuildinfo)$|(^|/)(\.eslintcache|coverage\.\w+|nohup\.out|NOTES\.md|CLAUDE\.md)$"
)
# A worktree borrows these or makes its own, so a run there would show nothing.
_USUAL = re.compile(r"(^|/)(node_modules|\.venv|\.\w+_cache)/|__pycache__/(.*\.pyc)?$")
_IMPORT_LINE = re.compile(r"(?m)^.*\b(?:import\w*|require|from|use|mod|include|source)\b.*$")
# The tools load these because of where they are, with no mention of their name.
_LOADED_BY_PLACE = re.compile(r"(^|/)(conftest\.py|sitecustomize\.py)$|\.(go|java|kt|cs|swift)$")


class UncommittedFiles:
    def __init__(self, tree: WorkTree) -> None:
        self._tree = tree
        self._hidden: list[str] | None = None
        self.blamed: set[str] = set()  # work has passed only because of these before

    async def involved(self, changes: Changes) -> list[str]:
        """Return the files that the commit will lack, and that the job wrote or refers to."""
        tree, root = self._tree, self._tree.git.root
        now, in_commit = tree.latest, {*changes.added, tree.plan}
        untracked = [path for path in now.untracked if path not in in_commit]
        unseen = [*now.ignored, *await self._hidden_from_status()]
        lacking = [path for path in (*untracked, *unseen) if not is_litter(path)]
        litter = [
            path for path in (*untracked, *unseen) if is_litter(path) and not _USUAL.search(path)
        ]
        if not (lacking or litter or changes.held):
            return []
        written = (
            file
            for path in unseen
            if path != tree.plan and not is_litter(path) and not _REPORT.search(path)
            for file in islice(_written_since(root, path, tree.baseline.time_ns), 20)
        )
        text = await self._added_text(changes)
        imports = "\n".join(_IMPORT_LINE.findall(text))
        named = (
            path
            for path in lacking
            if path in self.blamed or _is_named(path, text, imports) or _is_loaded(path, changes)
        )
        spelled_out = (path for path in litter if path.rstrip("/") in text)
        return list(dict.fromkeys([*changes.held, *written, *named, *spelled_out]))

    async def _hidden_from_status(self) -> list[str]:
        """Return the present files that are marked assume-unchanged or skip-worktree."""
        git = self._tree.git
        if self._hidden is None or _changed(git.dir / "index", self._tree.baseline.time_ns):
            rows = await git.paths("ls-files", "-v", "-z")
            marked = (row[2:] for row in rows if row[0].islower() or row[0] == "S")
            self._hidden = [path for path in marked if os.path.lexists(git.root / path)]
        return self._hidden

    async def _added_text(self, changes: Changes) -> str:
        """Return the lines that the changes add, and the targets of their links."""
        tree, history = self._tree, History(self._tree.git)
        lines: list[bytes] = []
        for path in (*changes.added, *changes.modified):
            file = tree.git.root / path
            if file.is_symlink():
                lines.append(os.fsencode(os.readlink(file)))
            elif file.is_file() and not path.endswith((".gitignore", ".md")):
                is_new = path in changes.added
                before = b"" if is_new else await history.file(tree.baseline.head, path) or b""
                with file.open("rb") as stream:
                    lines += set(stream.read(_READ_UP_TO).splitlines()) - set(before.splitlines())
        return b"\n".join(lines).decode(errors="replace")


def _changed(path: Path, time_ns: int) -> bool:
    with suppress(OSError):
        return path.lstat().st_ctime_ns >= time_ns  # unlike mtime, this cannot be set back
    return False


def _written_since(root: Path, path: str, time_ns: int) -> Iterator[str]:
    """Yield the file, or the files in the folder, that changed since then. Caches are left out."""
    if not path.endswith("/"):
        yield from [path] * _changed(root / path, time_ns)
        return
    left = _MOST_LOOKED_AT
    for folder, inner, names in os.walk(root / path):
        if "CACHEDIR.TAG" in names or "pyvenv.cfg" in names or left < 0:
            inner.clear()
            continue
        inner[:] = [name for name in inner if not is_litter(f"{name}/")]
        left -= len(names)
        for file in (Path(folder, name) for name in names):
            name = str(file.relative_to(root))
            if not is_litter(name) and not _REPORT.search(name) and _changed(file, time_ns):
                yield name


def _is_named(path: str, text: str, imports: str) -> bool:
    """Return whether the text has the file's name, or imports it. The path may be a folder's."""
    name, stem = PurePosixPath(path).name, PurePosixPath(path).stem
    if stem in ("__init__", "index", "mod"):
        stem = PurePosixPath(path).parent.name or stem
    if stem in imports and re.search(rf"(?<![\w-]){re.escape(stem)}(?![\w-])", imports):
        return True
    if name not in text:
        return False
    # A name with no dot may be an ordinary word, so it counts only as part of a path or in quotes.
    ending = r"(?![\w-])" if "." in name else r"(?=[/\"'`]|$)"
    return re.search(rf"(?m)(?<![\w.-]){re.escape(name)}{ending}", text) is not None


def _is_loaded(path: str, changes: Changes) -> bool:
    if not _LOADED_BY_PLACE.search(path):
        return False
    folder, suffix = PurePosixPath(path).parent, PurePosixPath(path).suffix
    return any(
        each.endswith(suffix) and PurePosixPath(each).is_relative_to(folder)
        for each in changes.paths
    )
