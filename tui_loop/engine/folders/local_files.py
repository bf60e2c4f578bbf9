"""A private folder's files that git does not track: the person's, and what `setup` makes.

A record of each file's signature tells what has changed on either side, so that a refresh or an
undo copies only that. If a file that `setup` made is changed, `setup` must run again. That run
keeps a spare copy of the file, since a check that builds the project rewrites it every time.
"""

from __future__ import annotations

import os
import shutil
import sqlite3
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from tui_loop.engine.folders import signatures
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.folders.signatures import FOLDER, Signatures
from tui_loop.files import open_file
from tui_loop.limits import MB
from tui_loop.records import store
from tui_loop.toolchains.registry import CACHES_BESIDE

SHARED = "shared"  # the signature of an original that gets a link in place of a copy
_MOST_PASSES = 3  # over files that change while they are copied, as a live database does
_THREADS = 2  # more would only wait for Python's lock
_BATCH = 100  # files
# It is told how many files are copied, and of how many. It returns False to stop the copying.
Progress = Callable[[int, int], bool]
_MOST_SPARES = 1000  # files
_SPARE_ROOM = 64 * MB  # for all of them
_DATABASE_LOGS = ("-wal", "-journal")  # after the database's name


class StoredLocalFiles(store.Stored):
    source: str = ""
    folder: str = ""
    moves: dict[str, str] = {}  # how the paths in the copies were rewritten
    originals: Signatures = {}  # as they were when they were copied
    expected: Signatures = {}  # what the folder should hold, after `setup`
    made: set[str] = set()  # the paths that `setup` wrote or removed
    set_up_for: list[str] = []  # names for the manifests that `setup` has run for
    spoiled: set[str] = set()  # the paths that were changed after `setup` had made them
    spares: Signatures = {}  # of the spare copies of those


class LocalFiles:
    """The methods block, so call them in a thread."""

    def __init__(self, source: Path, folder: Path, record: Path, relocation: Relocation) -> None:
        self._source = source
        self._folder = folder
        self._relocation = relocation
        self._path = record
        self._spares = record.with_suffix(".spares")
        stored = store.load_if_whole(record, StoredLocalFiles)
        if stored is None or (stored.source, stored.folder) != (str(source), str(folder)):
            stored = StoredLocalFiles(str(source), str(folder))
        self._record = stored
        self.unreadable: list[str] = []

    def is_copy(self, path: str) -> bool:
        """Return whether the file came from the person's checkout, changed since or not."""
        return path in self._record.originals and path in self._record.expected

    def is_as_expected(self, path: str) -> bool:
        """Return whether the file is as it was copied, or as `setup` made it."""
        if path.endswith("/"):
            return path in self._record.expected
        with suppress(OSError):
            now = signatures.of_copy(os.lstat(self._folder / path))
            return self._record.expected.get(path) == now
        return False

    def is_set_up_for(self, manifests: str) -> bool:
        return manifests in self._record.set_up_for

    def refresh(
        self,
        originals: Signatures,
        present: Collection[str],
        *,
        kept: Collection[str] = (),
        undo_setup: bool = False,
        on_progress: Progress,
    ) -> int:
        """Make the folder's untracked files equal to the originals. Return how many were copied.

        `present` has the folder's untracked and ignored paths. Changes at or under those that are
        also in `kept` stay, unless the original has changed.
        """
        record = self._record
        found = self.scan(present)
        outdated = _differing(originals, record.originals)
        outdated |= originals.keys() - record.expected.keys() - record.made
        if not self._relocation.moves.items() <= record.moves.items():
            outdated |= originals.keys()
            record.moves = self._relocation.moves
        changed = _differing(found, record.expected)
        if kept and changed:
            folders = tuple(each for each in kept if each.endswith("/"))
            changed = {p for p in changed if p not in kept and not p.startswith(folders)}
        due = outdated | changed
        due |= _with_logs(due, found, originals)
        if not (due or undo_setup):
            return 0
        if undo_setup or not outdated.isdisjoint(record.made):
            is_set_up = False
        else:
            is_set_up = self._put_back(due & record.made, found)
        if is_set_up:
            due -= record.made
        else:
            due |= record.made
            record.made, record.set_up_for = set(), []
        self._remove([path for path in due if path in found])
        for path in due:
            record.expected.pop(path, None)
        record.originals = dict(originals)
        wanted = sorted(path for path in due if path in originals)
        self._copy_until_steady(wanted, on_progress)
        self._save()
        return len(wanted)

    def _put_back(self, paths: set[str], found: Signatures) -> bool:
        """Make these paths as `setup` left them, from the spare copies. Return whether that worked.

        `found` is the folder's latest scan, and is kept up to date.
        """
        record = self._record
        if len(record.spoiled | paths) <= _MOST_SPARES:
            record.spoiled = record.spoiled | paths
        wanted = sorted(paths & record.expected.keys())
        if not all(path.endswith("/") or self._has_spare(path) for path in wanted):
            return False
        self._remove([path for path in paths if path in found])
        usable = {"": True}
        for path in wanted:
            if not self._make_folder(path.rpartition("/")[0], usable):
                return False
            if path.endswith("/"):
                found[path] = FOLDER
                continue
            copy = self._folder / path
            if os.path.lexists(copy):  # git tracks it now, or a folder has its place
                return False
            shutil.copy2(self._spares / path, copy, follow_symlinks=False)
            found[path] = record.expected[path] = signatures.of_copy(copy.lstat())
        return True

    def _has_spare(self, path: str) -> bool:
        with suppress(OSError):
            return self._record.spares.get(path) == signatures.of_copy(
                os.lstat(self._spares / path)
            )
        return False

    def _keep_spares(self) -> None:
        """Copy those of the files that `setup` has just made which were spoiled before."""
        record, room = self._record, _SPARE_ROOM
        shutil.rmtree(self._spares, ignore_errors=True)
        record.spares = {}
        for path in sorted(record.spoiled & record.made & record.expected.keys()):
            if path.endswith("/"):
                continue
            file, spare = self._folder / path, self._spares / path
            with suppress(OSError):  # `setup` can make it again
                room -= file.lstat().st_size
                if room < 0:
                    return
                spare.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file, spare, follow_symlinks=False)
                record.spares[path] = signatures.of_copy(spare.lstat())

    def scan(self, present: Collection[str]) -> Signatures:
        return signatures.scan(self._folder, present, signatures.of_copy)

    def has_changed(self, folders: list[str]) -> bool:
        """Return whether any file in these folders is not as expected."""
        expected = self._record.expected
        return any(expected.get(path) != sign for path, sign in self.scan(folders).items())

    def written_in_clones(self) -> dict[str, list[str]]:
        """Return the new and changed files of each copied repository, by their paths in it."""
        record, written = self._record, {}
        for marker in (path for path in record.originals if path.endswith(("/.git/", "/.git"))):
            clone = marker.rpartition(".git")[0]
            found = self.scan([clone])
            changed = (path for path, sign in found.items() if record.expected.get(path) != sign)
            files = (path.removeprefix(clone) for path in changed if not path.endswith("/"))
            if inner := [path for path in files if ".git" not in path.split("/")]:
                written[clone] = inner
        return written

    def note_setup(self, before: Signatures, after: Signatures, manifests: list[str]) -> None:
        """Take what differs between two scans for what `setup` made of these manifests."""
        record = self._record
        for path in _differing(before, after):
            record.made.add(path)
            if path in after:
                record.expected[path] = after[path]
            else:
                record.expected.pop(path, None)
        self._keep_spares()
        record.set_up_for = manifests
        self._save()

    def _save(self) -> None:
        store.save(self._path, self._record, sync=False)

    def _remove(self, paths: list[str]) -> None:
        for path in sorted(paths, reverse=True):  # a folder comes after what it holds
            file = f"{self._folder}/{path}"
            if path.endswith("/"):
                for _, cache in CACHES_BESIDE:
                    shutil.rmtree(file + cache, ignore_errors=True)
                with suppress(OSError):
                    os.rmdir(file)
                continue
            try:
                os.unlink(file)
            except FileNotFoundError:
                pass
            except PermissionError:  # Go, for one, makes its folders read-only
                os.chmod(os.path.dirname(file), 0o700)
                os.unlink(file)

    def _copy_until_steady(self, paths: list[str], on_progress: Progress) -> None:
        """Copy the files, and again those that were written meanwhile.

        So a database and its write-ahead log are copied as they were at one moment.
        """
        originals = self._record.originals
        for number in range(_MOST_PASSES):
            self._copy(paths, on_progress)
            copied = (p for p in paths if p in self._record.expected)
            files = [p for p in copied if originals[p] not in (FOLDER, SHARED)]
            now = {path: self._signature_of_original(path) for path in files}
            paths = [path for path in files if now[path] != originals[path]]
            if not paths or number == _MOST_PASSES - 1:
                self._copy_databases(paths)
                return
            self._remove(paths)
            for path in paths:
                originals[path] = now[path]
                del self._record.expected[path]

    def _copy_databases(self, paths: list[str]) -> None:
        """Of files that do not keep still, copy those that are databases through SQLite."""
        expected = self._record.expected
        for path in {each.removesuffix(log) for each in paths for log in _DATABASE_LOGS}:
            copy = self._folder / path
            if path in expected and _copy_database(self._source / path, copy):
                expected[path] = signatures.of_copy(copy.lstat())
                for log in _DATABASE_LOGS:
                    expected.pop(path + log, None)

    def _signature_of_original(self, path: str) -> str:
        try:
            return signatures.of_original(os.lstat(f"{self._source}/{path}"))
        except OSError:
            return ""

    def _copy(self, paths: list[str], on_progress: Progress) -> None:
        usable: dict[str, bool] = {"": True}
        files = []
        for path in paths:
            if not self._make_folder(path.rpartition("/")[0], usable):
                continue
            if path.endswith("/"):
                self._record.expected[path] = FOLDER
            else:
                files.append(path)
        # Most of the time goes to the system making each file, which it can do on several cores.
        batches = [files[start : start + _BATCH] for start in range(0, len(files), _BATCH)]
        threads = ThreadPoolExecutor(_THREADS)
        try:
            for number, _ in enumerate(threads.map(self._copy_files, batches), 1):
                if not on_progress(min(number * _BATCH, len(files)), len(files)):
                    return
        finally:
            threads.shutdown(cancel_futures=True)

    def _copy_files(self, paths: list[str]) -> None:
        record = self._record
        for path in paths:
            copy = f"{self._folder}/{path}"
            try:
                if record.originals[path] == SHARED:
                    os.symlink(self._source / path, copy)
                else:
                    self._relocation.copy(f"{self._source}/{path}", copy)
            except (FileNotFoundError, FileExistsError):  # it is gone, or git tracks it here
                continue
            except PermissionError:
                self.unreadable.append(path)
                continue
            record.expected[path] = signatures.of_copy(os.lstat(copy))

    def _make_folder(self, path: str, usable: dict[str, bool]) -> bool:
        """Make the folder. Return False if a tracked file or link stands in its place."""
        if path not in usable:
            folder = f"{self._folder}/{path}"
            usable[path] = self._make_folder(path.rpartition("/")[0], usable)
            if usable[path] and os.path.lexists(folder):
                usable[path] = os.path.isdir(folder) and not os.path.islink(folder)
            elif usable[path]:
                os.mkdir(folder)
        return usable[path]


def _differing(one: Signatures, other: Signatures) -> set[str]:
    if one == other:
        return set()
    return {path for path in one.keys() | other.keys() if one.get(path) != other.get(path)}


def _with_logs(due: set[str], found: Signatures, originals: Signatures) -> set[str]:
    """Return each database that is due, or whose log is, with its logs. They fit only together."""
    together: set[str] = set()
    for log in (path for path in (*found, *originals) if path.endswith(_DATABASE_LOGS)):
        pair = {log, log.rpartition("-")[0]}
        if not pair.isdisjoint(due):
            together |= pair
    return together


def _copy_database(source: Path, copy: Path) -> bool:
    """Replace `copy` with the database as it is at one moment. Return False for any other file."""
    with suppress(OSError, sqlite3.Error):
        with open_file(source) as file:
            if file.read(16) != b"SQLite format 3\0":
                return False
        for ending in ("", *_DATABASE_LOGS):
            Path(f"{copy}{ending}").unlink(missing_ok=True)
        with (
            closing(sqlite3.connect(f"{source.as_uri()}?mode=ro", uri=True)) as original,
            closing(sqlite3.connect(copy)) as new,
        ):
            # Reading first gives up on a database that stays locked. A backup would wait for ever.
            original.execute("BEGIN")
            original.execute("SELECT count(*) FROM sqlite_master")
            original.backup(new)
        os.chmod(copy, source.stat().st_mode)
        return True
    return False
