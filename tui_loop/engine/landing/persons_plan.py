"""Bringing the person's plan to a `--branch` run, and later the edits that they make to it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress

from tui_loop import limits
from tui_loop.config.model import PlanSettings
from tui_loop.engine.landing.plan import CheckoutPlan
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput
from tui_loop.files import decode, encode_like, read_file, read_text, signature, write_atomic
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.merge import merge_plans, with_new_tasks
from tui_loop.repo import checkouts, contents, merges, refs, worktrees


class PersonsPlan:
    """The plan in the person's checkout. The run ticks its own copy, in the worktree."""

    def __init__(
        self, branch: OwnBranch, settings: PlanSettings, notice: Callable[..., None]
    ) -> None:
        """`notice` is called as a run's is."""
        self._settings = settings
        self._notice = notice
        self._branch = branch
        self._main = branch.checkout.git
        self._theirs = branch.persons_plan
        self._ours = branch.worktree / branch.plan
        self._signature = ""

    @classmethod
    def of(cls, run: Run) -> PersonsPlan | None:
        branch = run.own_branch
        return cls(branch, run.config.plan, run.notice) if branch and branch.has_own_plan else None

    def is_copied_to(self, file: PlanFile) -> bool:
        return file.path == self._ours

    async def copy_or_merge(self) -> None:
        """Copy the person's plan, or bring in their edits to it.

        Call it before the run reads its plan.
        """
        file = PlanFile(self._ours, self._settings)

        def edit(change: Callable[[PlanFile], object]) -> None:
            file.read()
            change(file)

        if not self._ours.exists():
            self._ours.parent.mkdir(parents=True, exist_ok=True)
            data = read_file(self._theirs, limits.PLAN)
            write_atomic(self._ours, data)
            self._note_taken(decode(data))
        await self.merge_edits(edit)

    async def merge_edits(self, edit: Callable[[Callable[[PlanFile], object]], None]) -> bool:
        """Make the person's new edits in the run's plan, through `edit`. Return whether it did."""
        now = signature(self._theirs)
        if now == self._signature:
            return False
        self._signature = now
        before, theirs = await self.last_taken(), await self._runnable_text()
        if theirs is None:
            return False
        await self._keep_out_if_edited(theirs)
        clashed = False

        def change(file: PlanFile) -> None:
            nonlocal clashed
            text, clashed = _with_edits(before, theirs, decode(file.data))
            file.replace_text(text)

        if theirs != before:
            edit(change)
            self._tell(clashed)
        self._note_taken(theirs, clashed)
        return theirs != before

    async def _keep_out_if_edited(self, theirs: str) -> None:
        """`git pull` refuses to bring a change to a file that has uncommitted edits."""
        branch = self._branch
        if not branch.stored.is_for_a_pull_request or not await branch.has_its_ticks_in("HEAD"):
            return
        committed = decode(await contents.content_in(self._main, "HEAD", branch.plan))
        if committed.splitlines() != theirs.splitlines():
            with branch.storing() as stored:
                stored.keeps_plan_out = True
            self._notice(
                f"{branch.plan} has uncommitted edits, so the pull request leaves it alone. Your "
                "copy gets its ticks when a run finds the pull request merged."
            )

    async def preview(self) -> PlanFile:
        """Return the branch's plan with the person's new edits, in memory. Nothing is written."""
        file = PlanFile(self._ours, self._settings)
        file.require_runnable()
        before, theirs = await self.last_taken(), await self._runnable_text()
        if theirs is not None and theirs != before:
            text, _ = _with_edits(before, theirs, decode(file.data))
            file.load(encode_like(file.data, text))
            file.hold_while(lambda: True)
        return file

    def _tell(self, clashed: bool) -> None:
        name = self._theirs.name
        if not clashed:
            return self._notice(f"Merged your edits to {name}.")
        text = (
            f"Your edits to {name} clash with the branch's copy, so only new tasks were merged. "
            f"Make the other edits in {self._ours}."
        )
        return self._notice(text, "warning", summary=True, once=True)

    def _warn(self, text: str, summary: bool) -> None:
        self._notice(text, "warning", summary=summary)

    def _note_taken(self, text: str, clashed: bool = False) -> None:
        with self._branch.storing() as stored:
            stored.plans[self._branch.plan] = text
            if clashed and self._branch.plan not in stored.clashed:
                stored.clashed.append(self._branch.plan)

    async def last_taken(self) -> str:
        """Return the person's version of the plan that the branch's copy was last made from."""
        branch = self._branch
        if (text := branch.stored.plans.get(branch.plan)) is not None:
            return text
        fork = await refs.merge_base(self._main, "HEAD", f"refs/heads/{branch.name}")
        return decode(await contents.content_in(self._main, fork, branch.plan))

    async def _runnable_text(self) -> str | None:
        """Return their plan, unless it is half written or is just that of another branch."""
        file, main = PlanFile(self._theirs, self._settings), self._main
        try:
            file.require_runnable()
        except BadInput as error:
            if self._theirs.exists() and file.data.strip():
                self._notice(f"Your edits are not merged yet. {error}", "warning", once=True)
            return None
        committed = decode(await contents.content_in(main, "HEAD", self._branch.plan))
        is_unedited = committed.splitlines() == decode(file.data).splitlines()
        base = await worktrees.base_of(main, self._branch.name)
        if is_unedited and await worktrees.current_branch(main) != base:
            return None
        return decode(file.data)

    async def mergers(self) -> dict[str, merges.TextMerger]:
        """Return how to merge the branch's plan into that of its base.

        git takes a tick beside a new line for a conflict.
        """
        taken = await self.last_taken()

        def merger(fork: str, ours: str, theirs: str) -> str | None:
            return merge_plans(taken if theirs == taken else fork, theirs, ours)

        return {self._branch.plan: merger}

    async def committed_path(self, commit: str) -> str | None:
        """Return the plan's path, if both the commit and the checkout have the plan."""
        if self._theirs.is_file() and await self._branch.has_its_ticks_in(commit):
            return self._branch.plan
        return None

    async def bring_uncommitted_ticks(self) -> bool:
        """Tick the person's plan as the branch's is, if no merge can. Return whether none can."""
        if await self.committed_path(f"refs/heads/{self._branch.name}") or not self._ours.is_file():
            return False
        before = (await self.last_taken()).encode(errors="surrogateescape")
        with suppress(BadInput):  # they are still writing it
            guard = PlanGuard(PlanFile(self._theirs, self._settings), self._warn)
            after = read_file(self._ours, limits.PLAN)
            CheckoutPlan(self._main, guard).follow_text(before, after, with_text=True)
            self._note_taken(decode(after))
        return True

    async def prepare_for_pull(self, merged: str) -> None:
        """Let `git pull` bring the merged pull request, although the person has edited the plan.

        git refuses to change an edited file, unless the index has the new version already. So
        that version is staged, and its changes are made in the person's copy.
        """
        main, name = self._main, self._branch.plan
        if not self._theirs.is_file() or not await refs.is_ancestor(main, "HEAD", merged):
            return
        if await worktrees.current_branch(main) != await worktrees.base_of(main, self._branch.name):
            return
        before = await contents.content_in(main, "HEAD", name)
        after, theirs = await contents.content_in(main, merged, name), read_file(self._theirs)
        if not before or before == after or before.splitlines() == theirs.splitlines():
            return
        if await contents.content_in(main, "", name) != before:
            return  # what they have staged is theirs
        if combined := merges.merge_text(merge_plans, before, after, theirs):
            write_atomic(self._theirs, combined)
            await checkouts.stage_content(main, name, after)
            text = f"{name} has your edits and the merged ticks. Those are staged, for git pull."
            self._notice(text, summary=True)

    async def follow_merge(self, old: str, merged: str) -> None:
        """Bring the branch's marks to the person's copy, once the base has moved to the merge."""
        main, name = self._main, self._branch.plan
        before = (await self.last_taken()).encode(errors="surrogateescape")
        committed = await contents.content_in(main, old, name)
        if await self.committed_path(merged):
            base = await worktrees.base_of(main, self._branch.name)
            if base != await worktrees.current_branch(main):
                return  # their copy is that of another branch
            after = await contents.content_in(main, merged, name)
        elif self._ours.is_file():  # git ignores it, so no commit has it
            after = read_file(self._ours, limits.PLAN)
        else:
            return
        with suppress(BadInput):  # they are still writing it
            theirs = read_text(self._theirs, limits.PLAN)
            is_unedited = decode(committed).splitlines() == theirs.splitlines()
            if is_unedited or name in self._branch.stored.clashed:
                before = committed
            guard = PlanGuard(PlanFile(self._theirs, self._settings), self._warn)
            CheckoutPlan(main, guard).follow_text(before, after, with_text=True)


def _with_edits(before: str, theirs: str, ours: str) -> tuple[str, bool]:
    """Return our text with their edits, and whether those clashed, so that only new tasks came."""
    merged = merge_plans(before, theirs, ours)
    if merged is None:
        return with_new_tasks(before, theirs, ours), True
    return merged, False
