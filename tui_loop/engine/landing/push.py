"""Pushing a branch, but only at a commit that has no unexcused failure."""

from __future__ import annotations

import asyncio
import shlex
from functools import partial

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.folders.hook_hints import suggest_settings
from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.landing.target import Target
from tui_loop.engine.landing.unpushed import Unpushed
from tui_loop.errors import SetupFault, Stop
from tui_loop.process.child import uninterrupted
from tui_loop.process.run import Finished
from tui_loop.protocol.events import NOT_PUSHED, Committed, Event, StateChanged
from tui_loop.repo import log, merges, refs, remotes, unchecked
from tui_loop.repo.history import History
from tui_loop.text import last_lines, trim

_WAITS = (1, 3)  # seconds between tries
_MOST_MERGES = 5  # for one push
_SAFE = "The push failed; the work is safe in local commits."
NO_CHECKS = (
    "Nothing is pushed while no check is found. Name yours under 'checks' in tui-loop.toml, or "
    "write checks = [] there to push unchecked work."
)


class PushFailed(SetupFault):
    """The remote could not be reached, or did not take the commits."""


class Pusher:
    def __init__(self, target: Target, remote: str) -> None:
        self._target = target
        self._run = target.run
        self._git = target.git
        self._remote = remote
        self._branch = target.branch
        self._unpushed = Unpushed(target.run, target.branch)
        self._has_upstream = False
        self._passed = ""  # the latest commit that is known to have no unexcused failure
        self._pushed = ""
        self._sent = ""  # the latest pushed commit that was news to the remote
        self._checked_files: set[str] = set()  # those that checked commits have changed since
        self._has_work = False  # this run has made a checked commit
        self._is_behind = False
        self._has_failed = False  # the latest push did

    async def start(self, clean: Folder) -> None:
        """Push now if the commit is known to pass, and from now on whenever one has passed."""
        self._run.subscribe(self._on_event)
        self._run.cleanup.callback(self._tell_what_is_pushed)
        self._target.after_landing(self._after_landing)
        self._run.finishers.add(partial(self._finish, clean))
        await self._push_or_warn(clean, None, may_check=False)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Committed) and event.checked:
            self._checked_files.update(event.files)
            self._has_work = True

    async def _after_landing(self, clean: Folder, commit: Committed | None) -> None:
        may_check = commit.checked if commit else self._has_work
        await self._push_or_warn(clean, commit, may_check=may_check)

    async def _push_or_warn(
        self, clean: Folder, commit: Committed | None, *, may_check: bool
    ) -> None:
        """Push. A failure does not stop the work, and the next commit tries again."""
        had_failed = self._has_failed
        try:
            await self.push_if_passed(clean, commit, may_check=may_check)
        except PushFailed as failure:
            if not had_failed:
                text = f"The work goes on, and the push is tried again later. {failure}"
                self._run.notice(text, "warning", topic="git")
        if had_failed and not self._has_failed:
            self._run.notice(f"The push works again, and {self._branch} is pushed.", topic="git")

    async def _finish(self, clean: Folder, has_succeeded: bool) -> None:
        try:
            await self._try_a_last_time(clean)
        except PushFailed as failure:
            if has_succeeded:
                raise
            self._say_why_not(str(failure))  # the run's last message is about its own failure

    async def _try_a_last_time(self, clean: Folder) -> None:
        """Raise PushFailed if the run ends with commits that could not be pushed."""
        if not self._run.stopping:
            await self._target.land_waiting(clean)
            if self._has_failed:
                await self.push_if_passed(clean, may_check=self._has_work)
        if self._has_failed:
            raise PushFailed(f"{_SAFE} The next run tries again.")

    def _tell_what_is_pushed(self) -> None:
        if self._sent:
            text = f"Pushed {self._branch} to {self._remote}, up to {self._sent[:7]}."
            self._run.notice(text, summary=True, once=True)
        if self._is_behind:
            text = f"Commits on {self._branch} are not pushed, as the checks have not passed them."
            self._say_why_not(text)

    async def push_if_passed(
        self, clean: Folder, commit: Committed | None = None, *, may_check: bool = False
    ) -> None:
        """Push, unless a failure may be among the commits. `may_check` runs the checks to see."""
        async with self._target.lock:
            head, waits = await self._target.tips()
            if waits or (head == self._pushed and not commit):
                return
            if ref := await unchecked.unpushed_in(self._git, head):
                text = (
                    f"Nothing is pushed, as {self._branch} has commits that a session may have "
                    f"made itself, up to {ref}. Read them. Then push by hand, or drop them."
                )
                self._say_why_not(text)
                return
            if theirs := await self._unpushed.commits():
                self._say_why_not(self._unpushed.refusal(theirs))
                return
            if clean.checks.were_not_found:
                self._say_why_not(NO_CHECKS)
                return
            has_passed = await self._is_known_to_pass(clean, head)
            if not has_passed and may_check:
                has_passed = not await check_commit(clean, head)
                self._run.emit(StateChanged("working"))
            self._is_behind = not has_passed
            if not has_passed:
                return
            self._passed, self._checked_files = head, set()
            try:
                if not await self._push(clean):
                    return
            except PushFailed:
                self._has_failed = True
                raise
            self._has_failed = False
        for follow in self._run.after_push:
            await follow(commit)

    def _say_why_not(self, text: str) -> None:
        self._run.notice(text, "warning", topic=NOT_PUSHED, summary=True, once=True)

    async def _is_known_to_pass(self, clean: Folder, head: str) -> bool:
        """Return whether the commit is known to pass the checks.

        A task's checks may be narrowed to its own files, so they do not cover the person's commits.
        """
        checks = clean.checks
        if not checks.commands or head == self._passed:
            return True
        if self._passed:
            changed = await History(self._git).changed_between(self._passed, head)
            covered = {self._target.plan_path, *self._checked_files}
            if changed is not None and covered.issuperset(changed):
                return True
        if await checks.memory.is_green(head, checks.commands):
            return True
        if self._has_work or not checks.memory.known.accepted:
            return False
        # An earlier run may have stopped between a commit with excused failures and its push.
        return await log.has_trailer(self._git, head, "Known-failing")

    async def _push(self, clean: Folder) -> bool:
        """Push the commit that has passed. Return False if a merge of it has to wait to land."""
        waits, merges_left, home = list(_WAITS), _MOST_MERGES, self._run.checkout.git.root
        while True:
            if clean.git.has_hooks():  # a pre-push hook runs the code that it finds
                await clean.reset(self._passed)
                await clean.set_up()
            theirs = await History(self._git).ref(f"refs/remotes/{self._remote}/{self._branch}")
            pushed = await remotes.push(
                clean.git, self._remote, self._passed, self._branch, home=home
            )
            if pushed.ok:
                self._pushed = self._passed
                if theirs != self._passed:
                    self._sent = self._passed
                await self._set_upstream()
                return True
            if remotes.has_moved(pushed) and merges_left:
                merges_left -= 1
                if not await self._merge_the_remote(clean):
                    return False
            elif waits and not (self._has_failed or remotes.is_protected(pushed)):
                await asyncio.sleep(waits.pop(0))
            else:
                if await clean.git.has_hooks_now():
                    suggest_settings(self._run, clean, "The push", pushed.text)
                raise self._fault(self._hint_for(pushed))

    async def _set_upstream(self) -> None:
        if not (self._has_upstream or await remotes.has_upstream(self._git, self._branch)):
            await remotes.set_upstream(self._git, self._remote, self._branch)
        self._has_upstream = True

    def _hint_for(self, push: Finished) -> str:
        said = "It did not finish in time." if push.timed_out else trim(push.text, 1500)
        if not remotes.is_protected(push):
            return f"Fix what git names below and run again, or pass --no-push.\n{said}"
        if self._run.own_branch:
            hint = "If the rule is about the branch's name, choose another with --branch NAME."
        else:
            hint = (
                "If the branch is protected, run again with --pr: that takes these commits to a "
                "branch of their own, and opens a pull request."
            )
        return f"A rule of {self._remote} refuses it on {self._branch}. {hint}\n{said}"

    def _fault(self, hint: str) -> PushFailed:
        return PushFailed(f"{_SAFE} {hint}")

    async def _merge_the_remote(self, clean: Folder) -> bool:
        """Merge the remote's new commits, and check the result. Return whether it has landed."""
        before, theirs = self._passed, f"{self._remote}/{self._branch}"
        self._run.notice(f"{theirs} has new commits; merging and checking them before the push.")
        try:
            tip = await remotes.fetch_branch(self._run.checkout.git, self._remote, self._branch)
        except Stop as error:
            raise self._fault(str(error)) from None
        await clean.reset(before)
        try:
            mergers = self._target.plan_mergers
            merging = merges.merge_in(clean.git, tip, message=f"Merge {theirs}", mergers=mergers)
            if problem := await uninterrupted(merging):
                raise self._fault(f"{theirs} has new commits. {problem} {self._merge_by_hand()}")
            merged = await refs.commit_id(clean.git, "HEAD")
            if failure := await check_commit(clean, merged):
                raise self._fault(
                    f"Together with the new commits of {theirs}: {failure.reason}. "
                    f"{self._merge_by_hand()}\n{last_lines(failure.detail, 20)}".strip()
                )
        except BaseException:
            await uninterrupted(self._give_up_merge(clean, before))
            raise
        self._run.emit(StateChanged("working"))
        self._passed = merged
        return await self._target.add(merged, before, is_a_merge=True)

    async def _give_up_merge(self, clean: Folder, before: str) -> None:
        merged, _ = await self._target.tips()
        await clean.give_up(before)
        if clean.is_on_a_branch and self._target.plan:  # the merge has written the person's plan
            await self._target.plan.follow(merged, before, with_text=True)

    def _merge_by_hand(self) -> str:
        where = ["-C", str(self._git.root)] if self._run.own_branch else []
        pull = f"git {shlex.join([*where, 'pull', '--no-rebase', self._remote, self._branch])}"
        other = "" if where else " Or run again with --pr, which opens a pull request."
        return f"Nothing is merged. Fix it by hand after `{pull}`, and run again.{other}"
