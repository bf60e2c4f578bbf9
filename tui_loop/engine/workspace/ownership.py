"""Whose change is it? The one answer, for every mode.

What changes while a session or a check runs is the job's work. The exceptions are here: shared
commits, what is staged, hidden local edits, other repositories, and all that changes during a wait.
"""

from __future__ import annotations

import shutil
from contextlib import suppress
from pathlib import Path

from tui_loop.engine.run.run import Run
from tui_loop.errors import SetupFault
from tui_loop.repo import commits, nested, pulled, shelf, unchecked, waits
from tui_loop.repo.pulled import SharedHistory
from tui_loop.repo.screening import has_secret_name
from tui_loop.repo.tree import PersonsEdits, WorkTree
from tui_loop.text import listing, plural

CHECKPOINT = "tui-loop: checkpoint\n\nChanges made outside a task."
CHECKS_OUTPUT = "tui-loop: checkpoint\n\nChanges that the checks made before the first task."
_MOST_NAMED = 50


class Ownership:
    def __init__(self, run: Run, tree: WorkTree) -> None:
        self._run = run
        self._tree = tree
        self._git = tree.git
        self._clones = nested.NestedClones(tree.git)

    def _report(self, text: str, item: str = "") -> None:
        self._run.notice(text, "warning", item=item, summary=True, once=True)

    async def _keep(self, kind: str, files: str, parent: str, what: str) -> str:
        """Keep a git tree on a ref, and return the ref. The same files get the same ref."""
        name = f"{kind}/{files[:12]}"
        return await shelf.keep_tree(self._git, name, files, parent, f"tui-loop: {what}")

    async def keep_staged(self) -> None:
        """Keep on a ref each staged version that differs from its file."""
        tree, status = self._tree, self._tree.latest
        versions = {
            path: entry
            for path, entry in status.staged_versions.items()
            if path not in status.staged_new or not await self._is_unfit(path)
        }
        if versions and status.head:
            staged = await shelf.tree_with(self._git, status.head, [], versions)
            ref = await self._keep("staged", staged, status.head, "what was staged")
            cure = shelf.how_to_restore(tree.git.root, ref, list(versions))
            self._report(
                f"What was staged for {listing(list(versions))} differed from the work tree. It is "
                f"on {ref}. To bring it back: {cure}"
            )

    async def _is_unfit(self, path: str) -> bool:
        tree = self._tree
        if not tree.signature(path):
            return has_secret_name(path)
        return bool(await tree.commit_filter.objection(path))

    async def fold_commits(self, item: str, label: str) -> SharedHistory | None:
        """Turn what a session committed or staged back into plain changes.

        Commits that were pulled or pushed stay. Then the job goes on top, and they are returned.
        """
        tree, base = self._tree, self._tree.baseline
        status = await tree.status()
        tree.require_steady(status)
        shared = None
        if status.head and status.head != base.head:
            found = await pulled.shared_history(self._git, base.head, status.head)
            if found.tip != base.head:
                shared, base.head = found, found.tip
                await self._tell_of(shared, item)
        if status.head and status.head != base.head:
            ref = await shelf.keep_commit(self._git, shelf.new_name("commits", label), status.head)
            text = "Commits made during the session are folded into the attempt"
            self._report(f"{text}; the originals are on {ref}.", item)
        if status.head != base.head or status.staged:
            await self.keep_staged()
            await commits.move_branch(self._git, base.head)
            await tree.status()
        return shared

    async def _tell_of(self, shared: SharedHistory, item: str) -> None:
        text = (
            f"Commits that were pulled or pushed during the session stay, up to {shared.tip[:7]}; "
            "the work goes on top of them."
        )
        if shared.made_here:
            await unchecked.mark(self._git, shared.tip)
            self._report(f"{text} Some were made here, and no check has passed them.", item)
        else:
            self._run.notice(text, item=item)

    async def restore_persons_files(self, item: str) -> None:
        """Put back the untracked files that a session deleted, and the hidden edits it changed."""
        tree, aside = self._tree, self._git.aside / self._run.record.id
        if gone := tree.put_back_deleted(aside):
            files = plural(len(gone), "untracked file")
            text = f"The session deleted {files} of yours, now put back: {listing(gone)}."
            self._run.notice(text, "warning", item=item)
        for path, (flag, version) in tree.baseline.hidden.items():
            if not tree.backups.is_unchanged(path, version) and tree.backups.has(path, version):
                self._put_back_hidden(path, version, aside / shelf.new_name("hidden", ""), item)
            if path in tree.latest.tracked_changes:  # the flag was taken off, or lost in a fold
                await tree.hidden_edits.hide(path, flag)
                await tree.status()

    def _put_back_hidden(self, path: str, version: str, aside: Path, item: str) -> None:
        file, where = self._git.root / path, ""
        with suppress(FileNotFoundError):
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            where = f" The changed version is {shutil.move(file, aside / path)}."
        self._tree.backups.put_back(path, version)
        self._report(
            f"{path} changed during the session. It holds local edits of yours that git is told to "
            f"skip, so it is put back and not committed.{where}",
            item,
        )

    def name_adopted(self, added: list[str], item: str) -> None:
        """Name the person's untracked files among these, which a commit has just taken in."""
        if theirs := [path for path in added if path in self._tree.baseline.untracked]:
            names = listing(theirs, _MOST_NAMED)
            self._report(f"The work changed your untracked {names}, so the commit has it.", item)

    async def note_clones(self) -> None:
        await self._clones.note([*self._tree.latest.untracked, *self._tree.latest.ignored])

    async def refuse_work_in_clones(self, item: str, title: str, has_other_work: bool) -> None:
        """Raise SetupFault if the session worked in a repository inside the project.

        A clone that git ignores, or that is new, counts only when the session did nothing else.
        """
        clones, untracked = self._clones, self._tree.latest.untracked
        changed, added = await clones.changed(), clones.added(untracked)
        if worked_in := [path for path in changed if path in untracked or not has_other_work]:
            told = [await clones.take_out(path, f"tui-loop: {title}") for path in worked_in]
            raise nested.work_inside(worked_in, " ".join(told))
        if not has_other_work and (dirty := [p for p in added if await clones.has_changes(p)]):
            raise nested.work_inside(dirty)
        for path in (*changed, *added):
            text = f"{path} is a git repository of its own. It is left as it is, out of the commit."
            self._report(text, item)

    async def give_back(self, wait: waits.WaitStart, item: str = "") -> None:
        """Take what the person changed during the wait out of the job's work."""
        overlap = await waits.give_back(self._tree, wait)
        await self.note_clones()
        if overlap.committed:
            names = listing(overlap.committed)
            self._report(f"Your commit took in the agent's unchecked changes to {names}.", item)
        if overlap.inseparable:
            head = self._tree.baseline.head
            ref = await self._keep("yours", overlap.tree, head, "as you left it during a wait")
            self._report(
                f"Your edits to {listing(overlap.inseparable)} cannot be separated from the "
                f"agent's, so they go with its work. Your version is on {ref}.",
                item,
            )

    async def checkpoint_edits(self) -> None:
        """Commit the edits that `give_back` found, and leave the job's work uncommitted."""
        tree, edits = self._tree, self._tree.persons_edits
        if paths := [*edits.paths, *edits.shared]:
            await self.keep_staged()
            try:
                commit = await commits.commit_only(tree, CHECKPOINT, edits.tree, paths)
            except commits.HookRefused as refused:
                raise checkpoint_refused(paths, refused) from None
            tree.baseline.head, tree.persons_edits = commit, PersonsEdits()
            self._run.notice(f"Checkpoint {commit[:7]}: {listing(paths, 5)}.")
        for path, why in (await commits.unstage_unfit(tree)).items():
            self._report(f"{path} was unstaged and left out of the checkpoint: it {why}.")


def checkpoint_refused(paths: list[str], refused: commits.HookRefused) -> SetupFault:
    return SetupFault(
        f"A commit hook refused the checkpoint of your changes to {listing(paths)}. "
        f"Commit or stash them yourself and run again.\n{refused}"
    )
