"""The plan in the checkout: the one file of the person's that goes into our commits."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.errors import BadInput
from tui_loop.files import decode, write_atomic
from tui_loop.plan import actions, parts
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.match import match
from tui_loop.plan.merge import in_style_of, merge_plans
from tui_loop.plan.model import BoxState, Plan, Task
from tui_loop.repo import checkouts, contents, log
from tui_loop.repo.git import Git
from tui_loop.repo.history import History


class CheckoutPlan:
    def __init__(self, git: Git, guard: PlanGuard, own: OwnBranch | None = None) -> None:
        self.guard = guard
        self.path = git.inside(guard.file.path)  # None for a plan outside the repository
        self._git = git
        self._own = own  # a branch of ours holds only the work
        self._is_committed = False

    async def is_committed(self) -> bool:
        """Return whether commits hold the plan. They do unless git ignores it."""
        if self.path and not self._is_committed:
            ask = contents.is_tracked if self._own else contents.may_be_committed
            self._is_committed = await ask(self._git, self.path)
        return self._is_committed

    async def differs_from(self, commit: str) -> bool:
        """Return whether the plan has edits or marks that a commit could take, and this lacks."""
        if not await self.is_committed() or (self._own and self._own.stored.keeps_plan_out):
            return False
        self.guard.current()
        return not _is_same(self.guard.file.data, await self._in(commit))

    async def adds_orders_to(self, commit: str) -> bool:
        """Return whether the person has added a command or a right that this commit lacks."""
        if not await self.differs_from(commit):
            return False
        try:
            committed = self._parsed(await self._in(commit))
        except BadInput:  # the commit's plan is no text
            committed = self._parsed(b"")
        return actions.has_new_orders(committed, self.guard.plan)

    async def ticks_from(self, other: str, commit: str) -> list[Task]:
        """Return the person's ticked tasks that the commit `other` has done, and this has not."""
        there, here = await self._done_in(other), await self._done_in(commit)
        ticked = (task for task in self.guard.plan.tasks if task.state == "done")
        return [task for task in ticked if task in there and task not in here]

    async def _done_in(self, commit: str) -> set[Task]:
        try:
            same = match(self.guard.plan, self._parsed(await self._in(commit)))
        except BadInput:  # the commit's plan is no text
            return set()
        return {task for task, committed in same.items() if committed.state == "done"}

    async def _in(self, commit: str) -> bytes:
        return await History(self._git).file(commit, self.path or "") or b""

    async def stage(
        self, folder: Folder, base: str, marks: Mapping[str, BoxState], new_parts: parts.Parts
    ) -> bytes:
        """Put the plan, with these marks and parts, in the folder's index. Return that version."""
        if not self.path or not await self.is_committed():
            return b""
        before = await self._in(base)
        if self._own and self._own.stored.keeps_plan_out:
            data = await self._without_our_changes(base, self._own.stored.start)
        else:
            data = await self._to_commit(folder, base, marks, new_parts)
        if not data or _is_same(data, before):
            return b""
        copy = folder.git.root / self.path
        if folder.git.root != self._git.root:
            copy.parent.mkdir(parents=True, exist_ok=True)
            write_atomic(copy, data, sync=False)
        await checkouts.stage_content(folder.git, self.path, data)
        return data

    async def _without_our_changes(self, base: str, start: str) -> bytes:
        """Return the plan as the branch found it, unless others may have changed it since."""
        work = await log.commits_on(self._git, base, start)
        is_all_ours = all(commit.is_from_a_job and not commit.is_a_merge for commit in work)
        return await self._in(start if is_all_ours else base)

    async def _to_commit(
        self, folder: Folder, base: str, marks: Mapping[str, BoxState], new_parts: parts.Parts
    ) -> bytes:
        data, before = self.guard.with_marks(marks), await self._in(base)
        line = await folder.screen.line_of_new_secret(data, before, base)
        if line and not folder.screen.is_exempt(self.path or ""):
            folder.run.notice(
                f"{self.path} has what looks like a secret on line {line}, so your edits to it are "
                "not committed. Take that out, or name the file in 'commit_anyway'.",
                "warning",
                summary=True,
                once=True,
            )
            data = self._with_marks(before, marks)
        return parts.added_to(self.guard.file, data, new_parts)

    def _with_marks(self, data: bytes, marks: Mapping[str, BoxState]) -> bytes:
        """Return another version of the plan, with those of the marks whose tasks it has."""
        file = PlanFile(self.guard.file.path, self.guard.file.settings)
        tasks = file.load(data).by_key
        return file.with_states({tasks[key]: state for key, state in marks.items() if key in tasks})

    async def follow_hooks(self, staged: bytes, commit: str) -> None:
        """Make a commit hook's changes to the staged plan in the person's copy too."""
        if not staged:
            return
        committed = await self._in(commit)
        if not _is_same(staged, committed):
            self._merge(staged, committed)

    async def follow(self, old: str, new: str, *, with_text: bool) -> None:
        """Bring what the commit `new` has done to the plan of `old` into the person's copy.

        If they have edited theirs, only marks are brought, unless `with_text`.
        """
        if await self.is_committed():
            self.follow_text(await self._in(old), await self._in(new), with_text=with_text)

    def follow_text(self, before: bytes, after: bytes, *, with_text: bool) -> None:
        """Do as `follow` does, given the two versions of the plan."""
        with suppress(BadInput):  # they are still writing it, or a commit has wrecked it
            self.guard.current()
            theirs = self.guard.file.data
            if not after or _is_same(before, after) or _is_same(theirs, after):
                return
            if not ((with_text or _is_same(theirs, before)) and self._merge(before, after)):
                self._bring_marks(self._parsed(before), self._parsed(after))

    def _merge(self, before: bytes, after: bytes) -> bool:
        theirs = decode(self.guard.file.data)
        merged = merge_plans(decode(before), decode(after), theirs)
        if merged is not None:
            self.guard.edit(lambda file: file.replace_text(in_style_of(theirs, merged)))
        return merged is not None

    def _parsed(self, data: bytes) -> Plan:
        return PlanFile(self.guard.file.path, self.guard.file.settings).load(data)

    def _bring_marks(self, before: Plan, after: Plan) -> None:
        earlier, theirs = match(after, before), match(after, self.guard.plan)
        marks: dict[str, BoxState] = {}
        for task, their_task in theirs.items():
            was = earlier[task].state if task in earlier else "open"
            if "done" in (was, task.state) and their_task.state == was != task.state:
                marks[their_task.key] = task.state
        self.guard.set_marks(marks)


def _is_same(one: bytes, other: bytes) -> bool:
    """Return whether two versions differ in nothing but the line endings that git may convert."""
    return one == other or one.splitlines() == other.splitlines()
