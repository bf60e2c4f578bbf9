"""The person's files that a session sees, and may not simply change: the plan and the settings."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from tui_loop.config import agent_settings
from tui_loop.config.load import GUARDED_FILES
from tui_loop.engine.folders.folder import Folder
from tui_loop.errors import BadInput
from tui_loop.files import has_content, read_file, write_atomic
from tui_loop.limits import OverLimit
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.repo import shelf
from tui_loop.secret_filter import new_in


class SessionPlan:
    """The plan as a session finds it: a copy in its folder, or else the plan itself.

    What a session ticks or deletes in it is undone. The tasks that it adds or rewords are kept.
    """

    def __init__(self, folder: Folder, plan: PlanGuard, path: Path, names: Sequence[str]) -> None:
        """`path` is where sessions find the plan, and `names` are those of the job's tasks."""
        self._run = folder.run
        self._plan = plan
        self._path = path
        self._names = names
        self.is_lent = path.resolve() == plan.file.path.resolve()  # sessions have no copy
        self._is_out = False
        self._given = b""

    def hand_out(self) -> None:
        """Give the next session the plan as it is now."""
        if self._is_out:
            return
        self._plan.current()
        self._is_out, self._given = True, self._plan.file.data
        if self.is_lent:
            self._plan.lend()
        else:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.unlink(missing_ok=True)  # it may be a link to the plan itself
            write_atomic(self._path, self._given, sync=False)

    def take_back(self) -> None:
        """Bring what the session may change into the real plan."""
        if not self._is_out:
            return None
        self._is_out, given = False, self._given
        if self.is_lent:
            return self._plan.take_back()
        if has_content(self._path, given):
            return None
        edited = self._reviewed(given)
        if edited == given:
            return None
        if new_in(edited, given):
            self._warn("A session wrote what looks like a secret into the plan; that is dropped.")
        elif not self._adopt(given, edited):
            self._warn("A session's edits to the plan clashed with others, and were dropped.")
        return None

    def _reviewed(self, given: bytes) -> bytes:
        file = PlanFile(self._path, self._plan.file.settings)
        copy = PlanGuard(file, self._warn, given)
        copy.lend()
        copy.follow(task for key in self._names if (task := copy.plan.by_key.get(key)))
        copy.take_back()
        return file.data

    def _adopt(self, given: bytes, edited: bytes) -> bool:
        try:
            return self._plan.adopt_edits(given, edited)
        except BadInput:  # the person is still writing theirs
            return False

    def _warn(self, text: str, summary: bool = True) -> None:
        self._run.notice(text, "warning", summary=summary)


class SessionSettings:
    """Puts back the settings that a session changes where no commit, and so no person, sees it."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._before = self._read()

    def _read(self) -> dict[Path, bytes]:
        return {file: read_file(file) for file in self._files()}

    def _files(self) -> Iterator[Path]:
        for name in (*GUARDED_FILES, *agent_settings.GUARDED):
            path = self._folder.project / name
            if name.endswith("/"):
                found = (file for file in path.rglob("*") if "node_modules" not in file.parts)
                yield from filter(Path.is_file, found)
            elif path.is_file():
                yield path

    def restore(self, but: Collection[str]) -> list[str]:
        """Put back each changed file, except those in `but`. Return a phrase for each."""
        told = []
        for file in sorted({*self._files(), *self._before}):
            path = os.path.relpath(file, self._folder.git.root)
            if path in but or (file in self._before and has_content(file, self._before[file])):
                continue
            places = self._folder.set_aside([path], shelf.new_name("settings", ""))
            if file in self._before:
                file.parent.mkdir(parents=True, exist_ok=True)
                write_atomic(file, self._before[file])
            told.append(f"{path} (that version is {places[path]})" if places else path)
        with suppress(OverLimit):  # such a file is too large to be committed, too
            self._before = self._read()
        return told
