"""A private copy of the checkout: a worktree with copies of the files that git ignores."""

from __future__ import annotations

import asyncio
import os
import shutil
import time
from collections.abc import Collection
from contextlib import suppress

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.folder import Folder, Snapshot
from tui_loop.engine.folders.install_command import holds_packages
from tui_loop.engine.folders.local_files import LocalFiles, Progress
from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.folders.project_checks import ProjectChecks
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.folders.signatures import Signatures
from tui_loop.engine.folders.tools import ToolCopy, moves_for
from tui_loop.errors import SetupFault
from tui_loop.process.child import uninterrupted
from tui_loop.repo import checkouts, nested, reflog, shelf, submodules, uncommitted, worktrees
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.status import DETACHED, GitStatus, covers
from tui_loop.text import listing
from tui_loop.toolchains.base import Outside
from tui_loop.toolchains.registry import CACHES_BESIDE

_PROGRESS_EVERY = 2.0  # seconds


class PrivateFolder(Folder):
    def __init__(
        self,
        shared: ProjectChecks,
        git: Git,
        originals: Originals,
        branch: str = DETACHED,
        *,
        own: Collection[str] = (),
    ) -> None:
        """`own` has the paths of a mode's own files, which no reset touches."""
        outside, moves = originals.outside, moves_for(originals, git.root)
        relocation = Relocation(moves)
        env = _variables(project_environment() | shared.run.config.env.set, outside, relocation)
        git = git.with_variables(env)  # for its hooks
        if branch != DETACHED:  # the person may commit there too, between two runs
            env |= reflog.OURS
        super().__init__(shared, git, branch, env)
        spelled = {
            spelling: moves[str(path)]
            for spelling, path in outside.spellings.items()
            if path in outside.folders
        }
        self.checks.relocate = Relocation(moves | spelled).in_text
        self._originals = originals
        self._own = own
        git.state_dir.mkdir(parents=True, exist_ok=True)
        (git.state_dir / worktrees.READY).touch()
        record = git.state_dir / "local-files.json"
        self._files = LocalFiles(originals.git.root, git.root, record, relocation)
        sources = {name: source for source, name in outside.folders.items()}
        self._tools = [ToolCopy(source, name, git, relocation) for name, source in sources.items()]
        if outside.folders or outside.variables:
            worktrees.make_private(worktrees.tools_of(git.root))

    async def reset(self, commit: str, tree: str | None = None, *, undo: bool = True) -> None:
        git, tree = self.git, tree or commit
        if undo:
            await checkouts.unhide(git)
        await self._drop_compiled(tree)
        await checkouts.overwrite(git, self.branch, commit, tree)
        await submodules.check_out_from(self._originals.git.root, git)
        self.project.mkdir(parents=True, exist_ok=True)
        if await self._refresh(undo=undo) and tree != commit:
            # A build's output that was just copied may be newer than the sources that differ.
            for path in await shelf.differing(git, commit, tree):
                with suppress(OSError):
                    os.utime(git.root / path, follow_symlinks=False)

    async def _drop_compiled(self, tree: str) -> None:
        """Remove the compiled form of each file that is about to change. It may pass for new."""
        changing = await checkouts.differing_from(self.git, tree)
        for ending, cache in CACHES_BESIDE:
            for folder in {os.path.dirname(path) for path in changing if path.endswith(ending)}:
                shutil.rmtree(self.git.root / folder / cache, ignore_errors=True)

    async def add_untracked(self) -> None:
        """Copy the checkout's files that are neither tracked nor ignored. A reset removes them."""
        await self._refresh(undo=False, with_untracked=True)

    async def copy_work_tree(self, commit: str, branch: str, *, undo: bool) -> None:
        """Put HEAD on the commit and the branch, and add the checkout's uncommitted changes.

        The files are copied, so git stores no content that the person has not staged.
        """
        git, source = self.git, self._originals.git
        await checkouts.unhide(git)
        await self._drop_compiled(commit)
        await checkouts.overwrite(git, branch, commit, commit)
        await submodules.check_out_from(source.root, git)
        await uncommitted.copy(source, git)
        self.project.mkdir(parents=True, exist_ok=True)
        await self._refresh(undo=undo)

    async def update_copies(self) -> None:
        now = await self.status()
        if not (now.tracked_changes or now.dirty_submodules):  # or it could undo work in them
            await submodules.check_out_from(self._originals.git.root, self.git)
        self.project.mkdir(parents=True, exist_ok=True)
        await self._refresh(undo=False, has_work=True)

    async def _refresh(
        self,
        *,
        undo: bool,
        has_work: bool = False,
        undo_setup: bool = False,
        with_untracked: bool = False,
    ) -> int:
        originals, (untracked, ignored) = await asyncio.gather(
            self._originals.scan(with_untracked=with_untracked), checkouts.other_files(self.git)
        )
        if self._own:
            originals = {p: each for p, each in originals.items() if not covers(self._own, p)}
        present = self._without_own([*untracked, *ignored])
        kept = set() if undo else set(ignored)
        if has_work:
            kept = set(present)
        progress = self._progress()

        def refresh() -> int:
            for tool in self._tools:
                tool.refresh(progress, undo=undo, undo_setup=undo_setup)
            return self._files.refresh(
                originals, present, kept=kept, undo_setup=undo_setup, on_progress=progress
            )

        try:
            copied = await uninterrupted(asyncio.to_thread(refresh))
        except OSError as error:
            raise SetupFault(
                f"The files that git ignores could not be copied to {self.git.root}: {error}. "
                "Free some space, or set XDG_STATE_HOME to a folder on another disk, or pass "
                "--in-place."
            ) from None
        if unreadable := self._files.unreadable:
            text = f"The workspace lacks {listing(unreadable, 5)}, which you may not read."
            self.run.notice(text, "warning", once=True)
            unreadable.clear()
        return copied

    def _progress(self) -> Progress:
        """Return a function by which a thread tells the person how far a long copy is."""
        loop, due = asyncio.get_running_loop(), time.monotonic() + _PROGRESS_EVERY
        every = _PROGRESS_EVERY

        def tell(done: int, total: int) -> bool:
            nonlocal due, every
            if time.monotonic() >= due:
                every = min(every * 2, 30)
                due = time.monotonic() + every
                text = f"Copying your ignored files into the workspace: {done:,} of {total:,}."
                loop.call_soon_threadsafe(self.run.notice, text)
            return not self.run.stopping

        return tell

    async def set_up(self, item: str = "", *, keep_output: bool = False) -> Failure | None:
        lines, manifests = await self._setup_lines()
        if not lines or self._is_set_up_for(manifests):
            return None
        # Packages that were installed for other manifests must not stay.
        await self._refresh(undo=False, has_work=True, undo_setup=True)
        # What the person has not committed may be secret, so no git tree is made of it.
        tracked = ""
        if not (keep_output or self._originals.with_untracked):
            tracked = await self.rewritten(await shelf.snapshot(self.git, []))
        before = await self._scan(with_untracked=not keep_output)
        tools_before = [await asyncio.to_thread(tool.scan) for tool in self._tools]
        if failure := await self.checks.run_setup(item, lines):
            return failure
        if tracked:
            await checkouts.move_files(self.git, await self.rewritten(tracked), tracked)
        after = await self._scan(with_untracked=not keep_output)
        done_for = [manifests, (await self._setup_lines())[1]]
        self._files.note_setup(before, after, done_for)
        for tool, was in zip(self._tools, tools_before, strict=True):
            await asyncio.to_thread(tool.note_setup, was, done_for)
        return None

    def _is_set_up_for(self, manifests: str) -> bool:
        has_tools = all(tool.is_set_up_for(manifests) for tool in self._tools)
        return has_tools and self._files.is_set_up_for(manifests)

    async def _setup_lines(self) -> tuple[list[str], str]:
        return await self.checks.setup_lines(first=self.run.config.worktree.setup)

    async def _scan(self, *, with_untracked: bool) -> Signatures:
        untracked, ignored = await checkouts.other_files(self.git)
        paths = [*ignored, *untracked] if with_untracked else ignored
        return await asyncio.to_thread(self._files.scan, self._without_own(paths))

    def _without_own(self, paths: list[str]) -> list[str]:
        """Return the paths that are not the mode's own. A folder that has some is opened."""
        others = []
        for path in paths:
            if covers(self._own, path):
                continue
            if path.endswith("/") and any(each.startswith(path) for each in self._own):
                others += self._without_own(self._listing_of(path))
            else:
                others.append(path)
        return others

    def _listing_of(self, folder: str) -> list[str]:
        paths = []
        for entry in os.scandir(self.git.root / folder):
            end = "/" if entry.is_dir(follow_symlinks=False) else ""
            paths.append(f"{folder}{entry.name}{end}")
        return paths

    async def has_new_packages(self, status: GitStatus) -> bool:
        others = (*status.ignored, *(await checkouts.other_files(self.git)).untracked)
        folders = [path for path in others if holds_packages(path)]
        for tool in self._tools:
            if await asyncio.to_thread(tool.has_changed):
                return True
        return await asyncio.to_thread(self._files.has_changed, folders)

    async def snapshot(self, status: GitStatus, without: Collection[str] = ()) -> Snapshot:
        """Hold the work in an ignored clone too, which the next reset would undo unseen."""
        found = await super().snapshot(status, without)
        held = dict(found.held)
        for clone, paths in (await asyncio.to_thread(self._files.written_in_clones)).items():
            if holds_packages(clone):
                continue
            for path in await nested.not_ignored(Git(self.git.root / clone), paths):
                held[clone + path] = f"is inside {clone}, a git repository of its own"
        return Snapshot(found.tree, held, found.submodules)

    def is_not_work(self, path: str) -> bool:
        return covers(self._own, path) or self._files.is_as_expected(path)

    async def _objection(self, path: str) -> str | None:
        if self._files.is_copy(path) and not self.screen.is_exempt(path):
            return "is a file of yours that git does not track"
        return await super()._objection(path)


def _variables(theirs: dict[str, str], outside: Outside, relocation: Relocation) -> dict[str, str]:
    """Return the variables that differ from the person's in a private folder."""
    moved = {name: relocation.in_text(text) for name, text in (theirs | outside.variables).items()}
    return {
        name: text
        for name, text in moved.items()
        if text != theirs.get(name) and name not in ("PWD", "OLDPWD", "_", "HOME")
    }
