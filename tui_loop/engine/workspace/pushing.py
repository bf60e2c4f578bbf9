"""Pushing a branch, but only at a commit that has no unexcused failure."""

from __future__ import annotations

import asyncio
import shlex

from tui_loop.engine.workspace.failure import Failure
from tui_loop.engine.workspace.merging import plan_merger
from tui_loop.engine.workspace.rounds import check_all
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.process.child import uninterrupted
from tui_loop.process.run import Finished
from tui_loop.protocol.events import Committed, Event, StateChanged
from tui_loop.repo import merges, refs, remotes, unchecked
from tui_loop.repo.history import History
from tui_loop.text import last_lines, trim

_WAITS = (1, 3)  # seconds between tries
_MOST_MERGES = 5  # for one push
_SAFE = "The push failed; the work is safe in local commits."


class Pusher:
    def __init__(self, space: Workspace, remote: str, branch: str) -> None:
        self._space = space
        self._run = space.run
        self._git = space.git
        self._remote = remote
        self._branch = branch
        self._has_upstream = False
        self._passed = ""  # the latest commit that is known to have no unexcused failure
        self._checked_files: set[str] = set()  # those that checked commits have changed since
        self._has_work = False  # this run has made a checked commit
        self._is_behind = False

    async def start(self) -> None:
        """Push now if the commit is known to pass, and from now on whenever one has passed."""
        self._run.subscribe(self._overhear)
        self._run.cleanup.callback(self._tell_if_behind)
        self._space.pushes = True
        self._space.after_commit.append(self._after_commit)
        self._space.after_full_checks.append(self._after_full_checks)
        await self.push_if_passed()

    def _overhear(self, event: Event) -> None:
        if isinstance(event, Committed) and event.checked:
            self._checked_files.update(event.files)
            self._has_work = True

    async def _after_commit(self, commit: Committed) -> None:
        await self.push_if_passed(commit, may_check=commit.checked)

    async def _after_full_checks(self) -> None:
        if self._is_behind:
            await self.push_if_passed(may_check=self._has_work)

    def _tell_if_behind(self) -> None:
        if self._is_behind:
            text = f"Commits on {self._branch} are not pushed, as the checks have not passed them."
            self._run.notice(text, "warning", summary=True, once=True)

    async def push_if_passed(
        self, commit: Committed | None = None, *, may_check: bool = False
    ) -> None:
        """Push, unless a failure may be among the commits. `may_check` runs the checks to see."""
        async with self._space.changing:
            head = await refs.commit_id(self._git, "HEAD")
            if ref := await unchecked.unpushed_in(self._git, head):
                text = (
                    f"Nothing is pushed, as {self._branch} has commits that a session may have "
                    f"made itself, up to {ref}. Read them. Then push by hand, or drop them."
                )
                self._run.notice(text, "warning", summary=True, once=True)
                return
            has_passed = await self._is_known_to_pass(head)
            if not has_passed and may_check:
                head = (await self._space.checkpoint()).head
                has_passed = not await self._check()
            self._is_behind = not has_passed
            if not has_passed:
                return
            self._passed, self._checked_files = head, set()
            await self._push()
        for follow in self._run.after_push:
            await follow(commit)

    async def _is_known_to_pass(self, head: str) -> bool:
        """Return whether the commit is known to pass the checks.

        A task's checks may be narrowed to its own files, so they do not cover a checkpoint.
        """
        checks, history = self._space.checks, History(self._git)
        if not checks.commands or head == self._passed:
            return True
        changed = await history.changed_between(self._passed, head) if self._passed else None
        if changed is not None and {self._space.tree.plan, *self._checked_files} >= set(changed):
            return True
        if await checks.memory.is_green(head, checks.commands):
            return True
        if self._has_work or not checks.memory.known.accepted:
            return False
        # An earlier run may have stopped between a commit with excused failures and its push.
        return any("\nKnown-failing:" in message for _, message, _ in await history.recent(1))

    async def _check(self) -> Failure | None:
        failure = await self._space.checks.set_up("", []) or await check_all(self._space)
        self._run.emit(StateChanged("working"))
        return failure

    async def _push(self) -> None:
        git, waits, merges_left = self._git, list(_WAITS), _MOST_MERGES
        self._has_upstream = self._has_upstream or await remotes.has_upstream(git, self._branch)
        while True:
            pushed = await remotes.push_head(git, self._remote, set_upstream=not self._has_upstream)
            if pushed.ok:
                return
            if remotes.has_moved(pushed) and merges_left:
                merges_left -= 1
                await self._merge_the_remote()
            elif waits and not remotes.is_protected(pushed):
                await asyncio.sleep(waits.pop(0))
            else:
                raise self._fault(self._cure_for(pushed))

    def _cure_for(self, push: Finished) -> str:
        said = "It did not finish in time." if push.timed_out else trim(push.text, 1500)
        if not remotes.is_protected(push):
            return f"Mend the remote and run again, or pass --no-push.\n{said}"
        cure = (
            "If the rule is about the branch's name, choose another with --branch NAME."
            if self._run.own_branch
            else "If the branch is protected, run again with --pr: that takes these commits to a "
            "branch of their own, and opens a pull request."
        )
        return f"A rule of {self._remote} refuses it on {self._branch}. {cure}\n{said}"

    def _fault(self, cure: str) -> SetupFault:
        self._run.notice("The push failed.", "error", topic="git")
        return SetupFault(f"{_SAFE} {cure}")

    async def _merge_the_remote(self) -> None:
        """Merge the remote's new commits and check the result. If either fails, take it back."""
        space, git, theirs = self._space, self._git, f"{self._remote}/{self._branch}"
        self._run.notice(f"{theirs} has new commits; merging and checking them before the push.")
        tip = await remotes.fetch_branch(git, self._remote, self._branch)
        if space.plan_guard:
            space.plan_guard.current()
        before = (await space.checkpoint()).head
        try:
            merging = merges.merge_in(
                git, tip, message=f"Merge {theirs}", mergers=await plan_merger(space)
            )
            if problem := await uninterrupted(merging):
                raise self._fault(f"{theirs} has new commits. {problem} {self._merge_by_hand()}")
            await self._reread()
            if failure := await self._check():
                raise self._fault(
                    f"Together with the new commits of {theirs}: {failure.reason}. "
                    f"{self._merge_by_hand()}\n{last_lines(failure.detail, 20)}".strip()
                )
        except BaseException:
            await uninterrupted(refs.try_to_go_back(git, before))
            await uninterrupted(self._reread())
            raise
        self._passed = await refs.commit_id(git, "HEAD")

    async def _reread(self) -> None:
        await self._space.tree.status()
        if self._space.plan_guard:
            self._space.plan_guard.current(trust=True)

    def _merge_by_hand(self) -> str:
        where = ["-C", str(self._git.root)] if self._run.own_branch else []
        pull = f"git {shlex.join([*where, 'pull', '--no-rebase', self._remote, self._branch])}"
        other = "" if where else " Or run again with --pr, which opens a pull request."
        return f"Nothing is merged. Mend it by hand after `{pull}`, and run again.{other}"
