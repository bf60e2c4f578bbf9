"""Moving a lane's finished work from one commit to another."""

from __future__ import annotations

from tui_loop.engine.job import exact
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.modes.plan.lanes.branch import MainBranch
from tui_loop.modes.plan.lanes.pool import move_to
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import SHARED_NOTES, is_shared_note
from tui_loop.repo import patches, rebasing, shelf
from tui_loop.text import head, listing

_PATCH_SHOWN = 6000


class LaneWork:
    """An attempt's changes.

    Each move starts from the work as it was on `origin`, the commit that its session saw. So
    nothing of a task that it was once stacked on can stay in it.
    """

    def __init__(self, attempt: Attempt, branch: MainBranch) -> None:
        self._branch = branch
        self._attempt = attempt
        self._lane = lane = attempt.job.space
        self._git = lane.git
        self.origin = lane.tree.baseline.head
        self._original = ""  # the work, as a commit on `origin`
        self._placed: dict[str, str] = {}  # the files' digests just after the last move
        self._made: tuple[str, dict[str, str], str] = ("", {}, "")  # the last of `commit_on`

    @property
    def base(self) -> str:
        """The commit that the lane is on."""
        return self._lane.tree.baseline.head

    @property
    def paths(self) -> frozenset[str]:
        """The files in which it could conflict with other work."""
        return frozenset(path for path in self._attempt.changes.paths if not is_shared_note(path))

    def _digests(self) -> dict[str, str]:
        return exact.digests(self._lane.tree, self._attempt.changes.paths)

    async def lies_on(self, commit: str) -> bool:
        """Return whether the lane's base has that commit's files. The plan does not count."""
        if commit == self.base:
            return True
        return set(await shelf.differing(self._git, self.base, commit)) <= {self._lane.tree.plan}

    async def commit_on(self, parent: str) -> str:
        """Return a commit of the work as it is now. The work must lie on `parent`."""
        digests = self._digests()
        if self._made[:2] != (parent, digests):
            paths = list(digests)
            if parent == self.base:
                tree = await shelf.snapshot(self._git, paths)
            else:
                tree = await shelf.tree_with(self._git, parent, paths, {})
            self._made = parent, digests, await self._commit(tree, parent)
        return self._made[2]

    async def _commit(self, tree: str, parent: str) -> str:
        message = f"tui-loop: {self._attempt.job.title}"
        return await shelf.commit_tree(self._git, tree, parent, message)

    async def try_on(self, commit: str) -> bool:
        """Move the work onto this commit. If it conflicts, move it back and return False."""
        await self._keep_rewrites()
        return await uninterrupted(self._try_on(commit))

    async def _try_on(self, commit: str) -> bool:
        ref, conflicts = await self._replay(commit)
        if conflicts:
            await self._replay(self.origin, ref)
        await shelf.drop(self._git, ref)
        return not conflicts

    async def force_on(self, commit: str) -> Failure | None:
        """Move the work onto this commit, without the files that conflict. Those are a failure."""
        await self._keep_rewrites()
        ref, conflicts = await uninterrupted(self._replay(commit))
        if not conflicts:
            await shelf.drop(self._git, ref)
            return None
        self.origin = commit
        patch = await patches.commit_patch(self._git, self._original, conflicts)
        return Failure(
            f"It conflicts with a task that landed meanwhile, in {listing(conflicts)}",
            head(patch.decode(errors="replace"), _PATCH_SHOWN),
            "The tree is now on the newer commit. Those files are as the other task left them, "
            f"without your changes (shown above, and whole in {ref}). Make them again, so that "
            "both tasks' work stands.",
            free=True,
        )

    async def go_back(self) -> None:
        """Return to `origin`, without anything that a check has written since the last move."""
        if self.base != self.origin:
            await self._try_on(self.origin)

    async def _keep_rewrites(self) -> None:
        """Take what a formatter or the setup command has written into the original work."""
        if self.base == self.origin:
            self._original = await self.commit_on(self.origin)
            return
        now, then = self._digests(), self._placed
        if rewritten := {path for path in now | then if now.get(path) != then.get(path)}:
            # A file that also holds another task's changes is left out, and is rewritten again.
            rewritten -= set(await shelf.differing(self._git, self.origin, self.base))
            tree = await shelf.tree_with(self._git, self._original, sorted(rewritten), {})
            self._original = await self._commit(tree, self.origin)

    async def _replay(self, commit: str, ref: str = "") -> tuple[str, list[str]]:
        """Return the ref that holds the work during the move, and the paths that conflict."""
        attempt, job, lane = self._attempt, self._attempt.job, self._lane
        await self._branch.note_plan_edits(lane)
        if not ref:
            name = shelf.new_name("conflict", job.label)
            ref = await shelf.keep_commit(self._git, name, self._original)
        for path in attempt.changes.added:
            (self._git.root / path).unlink(missing_ok=True)
        lane.tree.baseline.head = commit
        lane.journal.note(base=lane.tree.baseline)
        await move_to(lane, commit)
        conflicts = await rebasing.replay(self._git, self._original, union=SHARED_NOTES)
        attempt.changes = await lane.settle(job.item, job.label)
        self._placed = self._digests()
        return ref, conflicts
