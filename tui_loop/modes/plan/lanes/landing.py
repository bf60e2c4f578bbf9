"""Committing a lane's work in the person's checkout, where they may save a file at any moment."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import spelling
from tui_loop.repo import nested, shelf
from tui_loop.repo.history import History
from tui_loop.repo.rebasing import merged_blob
from tui_loop.repo.status import covers
from tui_loop.text import listing

SAVED_MEANWHILE = Failure("Files in your checkout changed while the work was landing")


class Landing:
    """One try at bringing the commit `work` into the checkout, as the checkout's job."""

    def __init__(self, main: Workspace, attempt: Attempt, work: str) -> None:
        self._main = main
        self._changes = attempt.changes
        self._work = work
        self._moved: dict[str, Path] = {}
        self._doubted = ""  # a ref with changes that came either from a hook or from the person
        self._doubted_paths: set[str] = set()
        self.written: set[str] = set()  # the files in the checkout that hold the lane's work
        job = attempt.job
        job = replace(job, space=main, deliver=None, validators=[self._is_intact, *job.validators])
        self.attempt = replace(attempt, job=job, changes=replace(attempt.changes, held={}))

    async def apply(self) -> bool:
        """Write the work into the checkout. Return False if the person has just saved over it."""
        base, paths = self._main.tree.baseline, self._changes.paths
        clones = (path for path in base.untracked if path[-1] == "/")
        if inside := [clone for clone in clones if any(covers([clone], path) for path in paths)]:
            raise nested.work_inside(inside)
        if hidden := [path for path in paths if path in base.hidden]:
            raise SetupFault(
                f"A task changes {listing(hidden)}, where you have local edits that git is told to "
                "skip. Move those edits out of the way, and run again."
            )
        self._make_way()
        self.written = set(paths)  # first, because an interrupt may come in the middle
        if not await shelf.apply_if_untouched(self._main.tree, self._work):
            self.written = set()
            return False
        return True

    async def _is_intact(self, attempt: Attempt) -> Failure | None:
        """Fail if the person has saved since `apply`. This runs only if a file has changed."""
        git, entry = self._main.git, self._main.journal.entry
        now = await shelf.snapshot(git, attempt.changes.paths)
        saved = [
            p for p in await shelf.differing(git, self._work, now) if p != self._main.tree.plan
        ]
        if git.has_hooks() and entry and entry.phase != "session":
            await self._after_hooks(now, saved)
            return None
        self.written -= set(saved)
        return SAVED_MEANWHILE if saved else None

    async def _after_hooks(self, now: str, changed: list[str]) -> None:
        """Take changes for a hook's work, unless they undo the task's.

        Then they are set aside and the commit is tried again: a hook does the same a second time.
        """
        git = self._main.git
        if self._doubted:
            self._doubted_paths -= set(changed)
        elif [
            path for path in changed if path in self.written and not await self._holds(now, path)
        ]:
            message = "tui-loop: saved while a lane's work was landing"
            commit = await shelf.commit_tree(git, now, self._work, message)
            self._doubted = await shelf.keep_commit(git, shelf.new_name("yours", "saved"), commit)
            self._doubted_paths = set(changed)
            await shelf.restore(git, self._work, changed)

    async def give_saves_back(self) -> None:
        """Put back what the person saved while a hook ran, merged with the work if that landed."""
        main, saved, stuck = self._main, self._doubted, []
        if not saved:
            return
        history, before = History(main.git), f"{self._work}^"
        now = await main.tree.status()
        for path in sorted(self._doubted_paths):
            old, new, theirs = [await history.file(c, path) for c in (before, now.head, saved)]
            versions = (f"{commit}:{path}" for commit in (saved, before, now.head))
            if path in now.tracked_changes or path in now.untracked:  # it was saved once more
                stuck.append(path)
            elif old == new and (old or theirs) is not None:
                await shelf.restore(main.git, saved, [path])
            elif None in (old, new, theirs) or not (both := await merged_blob(main.git, *versions)):
                stuck.append(path)
            else:
                (main.git.root / path).write_bytes(both)
        await main.tree.status()
        if stuck:
            text = f"What you saved to {listing(stuck)} while a task's work landed is on {saved}."
            main.warn(text, True)
        else:
            await shelf.drop(main.git, saved)

    async def _holds(self, now: str, path: str) -> bool:
        history = History(self._main.git)
        versions = [await history.file(each, path) for each in (f"{self._work}^", self._work, now)]
        return still_holds(*versions)

    async def take_out(self) -> None:
        """Remove the work from the checkout again, and leave all else as it is."""
        tree = self._main.tree
        changes = (await tree.changes(await tree.status())).only(self.written)
        await shelf.revert(tree, changes)
        self._main.end()

    def _make_way(self) -> None:
        """Move aside the person's untracked files whose names the lane, not seeing them, reused."""
        main, deleted = self._main, set(self._changes.deleted)
        for path in self._changes.added:
            if obstacle := _obstacle(main.git.root, path, deleted):
                self._moved[obstacle] = set_aside(main, obstacle)
                theirs = main.tree.baseline.untracked
                for gone in [p for p in theirs if f"{p}/".startswith(f"{obstacle}/")]:
                    del theirs[gone]

    def give_way_back(self) -> None:
        """Put back what was moved aside, or say where it is if its place is taken."""
        for path, aside in self._moved.items():
            target = self._main.git.root / path
            if os.path.lexists(target):
                text = f"Your {path} was in the way of a task's new file; it is now {aside}."
                self._main.run.notice(text, "warning", summary=True)
            else:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.move(aside, target)


def still_holds(before: bytes | None, work: bytes | None, now: bytes | None) -> bool:
    """Return whether a file that was rewritten still has the work's change. None is no file.

    A formatter keeps the words. A save from an editor that had the old file open does not.
    """
    if now == before or (work is None) != (now is None):
        return False
    old, new, found = (Counter(re.findall(rb"\w+", each or b"")) for each in (before, work, now))
    added, removed = new - old, old - new
    kept = (added & (found - old)).total() if added else (removed & (old - found)).total()
    return 2 * kept >= (added or removed).total()


def _obstacle(root: Path, path: str, deleted: set[str]) -> str | None:
    """Return what stands at this path or in place of one of its folders, and is not about to go."""
    for name in map(str, [*Path(path).parents[-2::-1], Path(path)]):
        found = root / name
        if not os.path.lexists(found) or spelling(root, name) in deleted:
            return None
        if found.is_symlink() or not found.is_dir():
            return name
    inside = (each for each in (root / path).rglob("*") if each.is_symlink() or not each.is_dir())
    return path if any(str(each.relative_to(root)) not in deleted for each in inside) else None


def set_aside(space: Workspace, path: str) -> Path:
    target = space.git.aside / shelf.new_name("lane", "").replace("/", "-") / path
    target.parent.mkdir(parents=True, exist_ok=True)
    return Path(shutil.move(space.git.root / path, target))
