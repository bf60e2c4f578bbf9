"""The branch that a run's work is for. Work reaches it only by a fast-forward.

A commit that would overwrite something of the person's waits on a branch of ours, and the run goes
on from there.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.landing.order import LandingOrder
from tui_loop.engine.landing.plan import CheckoutPlan
from tui_loop.engine.run.run import Run
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.merge import merge_plans
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Committed, Replayed, WaitEnded, WorkWaits
from tui_loop.repo import fast_forward, merges, refs, waiting_branch
from tui_loop.repo.git import Git
from tui_loop.text import plural

# It is given a clean folder that is free, and the commit that has just been made, if one has.
AfterLanding = Callable[[Folder, Committed | None], Awaitable[None]]


class Target:
    def __init__(self, run: Run, git: Git, branch: str, plan: PlanGuard | None = None) -> None:
        """`git` is that of the checkout, or of the worktree that the branch has to itself."""
        self.run = run
        self.git = git
        self.branch = branch
        self.plan = CheckoutPlan(git, plan, run.own_branch) if plan else None
        self.lock = asyncio.Lock()  # held from reading the tip to adding a commit on it
        self.order = LandingOrder()
        self._followers: list[AfterLanding] = []
        self._waiting = waiting_branch.branch_for(branch)
        self._last_seen = ""
        self._obstacle = ""  # why commits wait
        self._hopeless = ("", "")  # the tips of the two branches, if they cannot be combined
        run.subscribe(self.order.on_event)

    @property
    def plan_path(self) -> str | None:
        """The plan's path in the repository."""
        return self.plan.path if self.plan else None

    @property
    def plan_mergers(self) -> dict[str, merges.TextMerger]:
        """How to merge the plan, where git takes a tick beside a new line for a conflict."""
        return {self.plan_path: merge_plans} if self.plan_path else {}

    async def tips(self) -> tuple[str, str | None]:
        """Return the branch's commit, and the last of the commits that wait for it, if any do."""
        found = await refs.branch_tips(self.git, self.branch, self._waiting)
        self._last_seen = found.get(self.branch, self._last_seen)  # the person may delete it
        return self._last_seen, found.get(self._waiting)

    async def tip(self) -> str:
        """Return the commit that new work goes on."""
        landed, waits = await self.tips()
        return waits or landed

    async def add(self, commit: str, base: str, *, is_a_merge: bool = False) -> bool:
        """Land a checked commit made on `base`, or let it wait. Return whether it landed."""
        return await uninterrupted(self._add(commit, base, is_a_merge))

    async def _add(self, commit: str, base: str, is_a_merge: bool) -> bool:
        landed, waits = await self.tips()
        if commit != base:  # work that changes nothing makes no commit
            self.run.allow_publishing([commit])
        if is_a_merge and self.plan:
            await self.plan.follow(base, commit, with_text=True)
        if commit == landed and not waits:
            return True  # it was made on the branch itself
        fork = await waiting_branch.fork_of(self.git, self.branch) if waits else base
        return await self._land_or_wait(landed, fork, commit, was_waiting=bool(waits))

    async def _land_or_wait(
        self, landed: str, fork: str, commit: str, *, was_waiting: bool
    ) -> bool:
        obstacle: str | None = f"{self.branch} has new commits"
        if await self._is_behind(landed, fork, commit):
            spared = self.plan_path if self.plan and await self.plan.is_committed() else None
            obstacle = await fast_forward.advance(
                self.git, self.branch, landed, commit, spared=spared
            )
        if obstacle:
            await waiting_branch.put(self.git, self.branch, commit, fork)
            self.run.emit(WorkWaits(self._waiting, commit))
            self._tell_of(obstacle)
            return False
        if was_waiting:
            await self._end_the_wait()
            self.run.notice(f"The work that was waiting has landed on {self.branch}.")
        self._obstacle = ""
        return True

    async def _end_the_wait(self) -> None:
        await waiting_branch.drop(self.git, self.branch)
        self._obstacle = ""
        self.run.emit(WaitEnded(self._waiting))

    async def _is_behind(self, landed: str, fork: str, commit: str) -> bool:
        """Return whether the branch can move forward to a commit whose work began on `fork`.

        It cannot if the person has taken back the commit `fork`, which would then return.
        """
        if landed == fork:
            return True
        has_fork = await refs.is_ancestor(self.git, fork, landed)
        return has_fork and await refs.is_ancestor(self.git, landed, commit)

    def _tell_of(self, obstacle: str) -> None:
        if obstacle != self._obstacle:
            text = f"The checked work waits on {self._waiting}, since {obstacle.rstrip('.')}."
            self.run.notice(f"{text} It lands as soon as it can.", "warning")
        self._obstacle = obstacle

    async def restore_ticks(self) -> None:
        """Tick the waiting work in the person's plan again, if a stash has taken the ticks out."""
        if self.plan and self._obstacle and (waits := (await self.tips())[1]):
            fork = await waiting_branch.fork_of(self.git, self.branch)
            await self.plan.follow(fork, waits, with_text=False)

    async def land_waiting(self, clean: Folder) -> None:
        """Land what waits, if it can. On the person's new commits it is checked again."""
        async with self.lock:
            landed, waits = await self.tips()
            if not waits:
                return
            if await refs.is_ancestor(self.git, waits, landed):  # the person has merged it
                await self._end_the_wait()
                return
            fork = await waiting_branch.fork_of(self.git, self.branch)
            if self.plan:  # a stash takes the ticks out of their plan
                await self.plan.follow(fork, waits, with_text=False)
            if not await self._is_behind(landed, fork, waits):
                moved = await self._put_on_top(clean, landed, fork, waits)
                if moved is None:
                    return
                fork, waits = landed, moved
                # If we are killed just after they land, the next run must see that they have.
                await waiting_branch.put(self.git, self.branch, waits, fork)
            if not await uninterrupted(self._land_or_wait(landed, fork, waits, was_waiting=True)):
                return
        await self.announce(clean, None)

    async def _put_on_top(self, clean: Folder, landed: str, fork: str, waits: str) -> str | None:
        """Make the waiting commits again on the branch, and check them. Return the last one."""
        if self._hopeless == (landed, waits):
            return None
        self.run.notice(f"{self.branch} has new commits, so the waiting work is checked on them.")
        await clean.reset(landed)
        problem = await merges.replay_commits(clean.git, fork, waits, self.plan_mergers)
        if not problem:
            moved = await refs.commit_id(clean.git, "HEAD")
            failure = await check_commit(clean, moved)
            if not failure:
                old = await merges.commits_after(clean.git, fork, waits)
                new = await merges.commits_after(clean.git, landed, moved)
                self.run.emit(Replayed(dict(zip(old, new, strict=False))))
                return moved
            problem = f"{failure.reason}."
        await clean.give_up(landed)
        self._hopeless = landed, waits
        self._tell_of(f"it does not fit the new commits of {self.branch}. {problem}")
        return None

    async def why_work_waits(self) -> str | None:
        """Return what to tell the person at the run's end, if commits still wait."""
        landed, waits = await self.tips()
        if not waits:
            return None
        count = plural(await waiting_branch.count(self.git, self.branch), "checked commit")
        why = self._obstacle.rstrip(".") or "they could not land"
        if self._hopeless == (landed, waits):
            hint = f"To combine them yourself: git merge {self._waiting}"
        else:
            hint = "Once that is out of the way, the same command lands the work with no session."
        return f"Waiting on {self._waiting}: {count} for {self.branch}, since {why}.\n{hint}"

    async def where_to_look(self) -> str:
        """Return what a person must know to try the work, if their checkout does not have it."""
        if (await self.tips())[1]:
            why = self._obstacle.rstrip(".") or "it could not land"
            return f"Your checkout lacks the newest work: it waits on {self._waiting}, since {why}"
        if self.git.root != self.run.checkout.git.root:
            return f"The work is on {self.branch}, in {self.git.root}, and not in your checkout"
        if refs.branch_now(self.git) != self.branch:
            return f"The work is on {self.branch}, and your checkout is not on that branch"
        return ""

    def after_landing(self, follow: AfterLanding) -> None:
        self._followers.append(follow)

    async def announce(self, clean: Folder, commit: Committed | None) -> None:
        """Do what follows a commit, or a pass of the full checks, such as the push."""
        for follow in self._followers:
            await follow(clean, commit)
