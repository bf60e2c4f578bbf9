"""Which files an audit must read, in which parts, and the record of those that it has."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2s
from pathlib import Path

from tui_loop.config.base import Severity
from tui_loop.engine.run.own_branch import Checkout
from tui_loop.errors import BadInput
from tui_loop.files import open_file, read_text
from tui_loop.modes.audit.focus import SEVERITIES, Focus
from tui_loop.records import store
from tui_loop.repo import contents, log, refs
from tui_loop.repo import status as statuses
from tui_loop.repo.code_files import LARGEST, is_code
from tui_loop.repo.git import Git
from tui_loop.repo.screening import CommitFilter, without_litter

PART_FILES = 50
PART_BYTES = 300_000
MCLOOP_MARKER = ".mcloop-last-audit"

_RECENT_COMMITS = 500


class Marker(store.Stored):
    """The record of audited files, by blob id. A rebase or a squash makes nothing look new."""

    audited: dict[str, str] = {}  # by audits that succeeded
    read: dict[str, str] = {}  # by one that has not, whose findings are in...
    report: str = ""  # ...the BUGS.md with this digest
    least_severity: Severity = "low"  # findings below it were not kept
    used: str = ""  # the last commit of the plan whose result a session has used


@dataclass(frozen=True, slots=True)
class AuditScope:
    files: dict[str, str]  # all the code, by paths from the project's folder, with blob ids
    parts: list[list[str]]
    beyond: list[str]  # to be read, but past the last part
    too_large: list[str]

    @property
    def due(self) -> list[str]:
        return [path for part in (*self.parts, self.beyond) for path in part]


class Coverage:
    def __init__(
        self, checkout: Checkout, git: Git, plan: str | None, report: bytes, focus: Focus
    ) -> None:
        """`git` is the work tree that has the code. `plan` is the plan's path in it."""
        self._focus = focus
        self._checkout = checkout
        self._git = git
        self._plan = plan
        self._prefix = f"{os.path.relpath(checkout.project, checkout.git.root)}/".removeprefix("./")
        self._project = git.root / self._prefix
        name = blake2s(os.fsencode(self._prefix), digest_size=4).hexdigest()
        self._path = checkout.git.state_dir / f"audited-{name}.json"
        self.declined_path = checkout.git.state_dir / f"declined-{name}.json"
        self.marker = store.load_if_whole(self._path, Marker) or Marker()
        if SEVERITIES.index(focus.least_severity) < SEVERITIES.index(self.marker.least_severity):
            self.marker = Marker()
        if self.marker.report != _digest(report):  # findings may have been lost with it
            self.marker.read = {}
        self._from_mcloop: dict[str, str] | None = None
        self._afresh = False

    def start_afresh(self) -> None:
        self.marker, self._afresh = Marker(), True

    def save(self, report: bytes, *, succeeded: bool = False) -> None:
        marker = self.marker
        if marker.read:
            marker.least_severity = self._focus.least_severity
        if succeeded:
            marker.audited, marker.read = marker.audited | marker.read, {}
        marker.report = _digest(report)
        store.save(self._path, marker)

    async def survey(self, most_parts: int, *, with_uncommitted: bool) -> AuditScope:
        """Return what the audit must read in the work tree's commit."""
        status = await statuses.read(self._git)
        loose = await self._uncommitted(status) if with_uncommitted else []
        listed = await self._listing(status.head) if status.head else {}
        await self._overlay(listed, loose)
        listed = {path: listed[path] for path in await self._in_focus(list(listed), status.head)}
        files = {path: blob for path, (blob, _) in listed.items()}
        known = (self.marker.audited, self.marker.read, await self._audited_by_mcloop())
        due = [path for path in files if all(seen.get(path) != files[path] for seen in known)]
        for path in [path for path in due if _is_binary(self._project / path)]:
            del files[path]
        too_large = [path for path in due if path in files and listed[path][1] > LARGEST]
        due = [path for path in due if path in files and listed[path][1] <= LARGEST]
        recent = await self._recency(loose, status.head) if due else {}
        due.sort(key=lambda path: recent.get(self._prefix + path, len(recent)))
        parts = split({path: listed[path][1] for path in due})
        beyond = [path for part in parts[most_parts:] for path in part]
        return AuditScope(files, parts[:most_parts], beyond, too_large)

    async def _uncommitted(self, status: statuses.GitStatus) -> list[str]:
        screen = CommitFilter(self._git)
        new = [p for p in without_litter(status.untracked) if is_code(p) and self._is_ours(p)]
        return [*status.tracked_changes, *[p for p in new if not await screen.objection(p)]]

    async def _in_focus(self, paths: list[str], head: str) -> list[str]:
        focus = self._focus
        wanted = [path for path in paths if focus.has_path(path)]
        if paths and not wanted:
            raise BadInput(
                f"No code matches {', '.join(focus.patterns)}. Give --path or audit_paths from "
                f"{self._checkout.project}, written as in .gitignore."
            )
        if not focus.only_changed:
            return wanted
        changed = await log.changed_by_jobs(self._git) if head else set()
        return [path for path in wanted if self._prefix + path in changed]

    def _is_ours(self, path: str) -> bool:
        return path.startswith(self._prefix)

    async def _listing(self, tree: str) -> dict[str, tuple[str, int]]:
        listed = {}
        for file in await contents.files_in(self._git, tree):
            if file.size and not file.is_link and self._is_ours(file.path):
                listed[file.path.removeprefix(self._prefix)] = file.blob, file.size
        return {path: listed[path] for path in self._code(list(listed))}

    def _code(self, paths: list[str]) -> list[str]:
        code = filter(is_code, without_litter(paths))
        return [path for path in code if self._prefix + path != self._plan]

    async def _overlay(self, listed: dict[str, tuple[str, int]], loose: list[str]) -> None:
        """Add the uncommitted files to the listing.

        Nothing is written, since a dry run does this too.
        """
        sizes = {}
        for path in self._code([p.removeprefix(self._prefix) for p in loose if self._is_ours(p)]):
            listed.pop(path, None)
            file = self._project / path
            if file.is_file() and not file.is_symlink() and (size := file.stat().st_size):
                sizes[path] = size
        blobs = await contents.blob_ids(self._git, [self._prefix + path for path in sizes])
        listed |= {path: (blob, sizes[path]) for path, blob in zip(sizes, blobs, strict=True)}

    async def _audited_by_mcloop(self) -> dict[str, str]:
        """Return the blob id of each file in the commit that McLoop last audited."""
        if self._from_mcloop is None:
            commit, listed = read_text(self._checkout.project / MCLOOP_MARKER).strip(), {}
            named = not self._afresh and re.fullmatch(r"[0-9a-f]{7,64}", commit)
            if named and await refs.has_tree(self._git, commit):
                listed = await self._listing(commit)
            self._from_mcloop = {path: blob for path, (blob, _) in listed.items()}
        return self._from_mcloop

    async def _recency(self, loose: list[str], head: str) -> dict[str, int]:
        paths = [*loose, *(await log.recently_changed(self._git, _RECENT_COMMITS) if head else ())]
        return {path: rank for rank, path in enumerate(dict.fromkeys(paths))}


def split(sizes: Mapping[str, int]) -> list[list[str]]:
    parts: list[list[str]] = []
    room = 0
    for path, size in sizes.items():
        if not parts or size > room or len(parts[-1]) >= PART_FILES:
            parts.append([])
            room = PART_BYTES
        parts[-1].append(path)
        room -= size
    return parts


def _is_binary(path: Path) -> bool:
    try:
        with open_file(path) as file:
            start = file.read(8000)
    except OSError:  # outside a sparse checkout, say: no session could read it either
        return True
    return b"\0" in start and not start.startswith((b"\xff\xfe", b"\xfe\xff"))


def _digest(data: bytes) -> str:
    return blake2s(data, digest_size=12).hexdigest()
