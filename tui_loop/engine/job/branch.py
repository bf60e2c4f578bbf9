"""A branch with a worktree of its own: a plan's, a supervised task's or an investigation's.

Before the run starts, refuse a `--finish pr` that cannot work with `require_pull_requests`. Then:

    branch = Branch(run, name, worktree)
    branch.remember(finish, yes=yes)  # the flags hold until the branch is finished
    await branch.catch_up()
    space = await open_worktree(run, await branch.open(), name)
    ...  # the work
    outcome = await branch.finish(space, Offer(title, report, task, resume_command))
    if outcome == "resolved":
        ...  # a session has changed the branch: verify it if need be, and finish again
    elif outcome in ("merge", "empty"):
        await branch.remove()

A mode that has more to do between the question and the deed calls `ask`, and gives `finish` the
answer.
"""

from __future__ import annotations

import filecmp
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui_loop.agents.choice import Choice
from tui_loop.engine.folders.originals import Originals
from tui_loop.engine.job.conflict_job import resolve_conflict
from tui_loop.engine.landing.push import NO_CHECKS
from tui_loop.engine.landing.unpushed import Unpushed
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace import checkout
from tui_loop.engine.workspace.merge import Merge, MergeConflict
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Paused, SetupFault, Stop
from tui_loop.forges import discovery
from tui_loop.forges.api import ForgeFault
from tui_loop.protocol.events import Answer, Option
from tui_loop.records import branches
from tui_loop.records.branches import Finish
from tui_loop.repo import fast_forward, patches, refs, remotes, status, worktrees
from tui_loop.repo.git import Git, fault
from tui_loop.repo.screening import without_litter
from tui_loop.text import head, listing

Outcome = Literal["merge", "pr", "keep", "empty", "resolved"]

_DIFF_SHOWN = 200_000
_ON_CONFLICT = (Option("resolve", "Start a session", "y"), Option("keep", "Keep the branch", "k"))


@dataclass(frozen=True, slots=True)
class Offer:
    """What a mode says about the work on its branch."""

    title: str  # of a pull request
    report: str  # its body
    task: str  # what the work is for, as a session that resolves a conflict is told
    resume_command: str
    choice: Choice | None = None  # for that session; the configured model unless given
    may_resolve: bool = False  # that session needs no question. A stored --yes says so too.
    open_pull_request: Callable[[], Awaitable[None]] | None = None  # the mode's own way


async def require_pull_requests(git: Git, *, may_push: bool) -> None:
    """Raise Stop if the pull request that the flags ask for could not be opened."""
    if not may_push:
        raise BadInput("A pull request needs a push, and --no-push forbids that. Leave one out.")
    try:
        forge = await discovery.connect(git)
    except SetupFault as error:
        raise SetupFault(f"A pull request needs a forge that answers. {error}") from None
    if not forge.may_push:
        raise SetupFault(
            f"A pull request needs a push, and {forge.me} may not push to {forge.head.path}. Fork "
            "it, and name the remotes: your fork 'origin', and the project 'upstream'."
        )


class Branch:
    def __init__(self, run: Run, name: str, worktree: Path) -> None:
        self.name = name
        self.worktree = worktree
        self._run = run
        self._main = run.checkout.git
        self._merge = Merge(run, name)
        self.given: Finish | None = None  # the --finish that holds for this run
        self._has_yes = False
        self._is_remembered = False
        self._may_push = True

    def remember(self, finish: Finish | None, *, yes: bool = False, may_push: bool = True) -> None:
        """Store --finish and --yes for the run after a pause, or take them from the run before.

        Without `may_push`, an earlier `--finish pr` does not count in this run.
        """
        with branches.storing(self._main.state_dir, self.name) as stored:
            stored.finish = finish or stored.finish
            stored.yes = yes or stored.yes
        self._is_remembered, self._has_yes, self._may_push = True, stored.yes, may_push
        if may_push or stored.finish != "pr":
            self.given = stored.finish

    def answer(self, finish: Finish | None) -> None:
        """Take a --finish for this run alone, and leave the stored one as it is."""
        self.given = finish

    async def open(self) -> Git:
        """Return the branch's worktree. It and the branch are made if need be."""
        git = await worktrees.add(self._main, self.worktree, self.name)
        if not (git.state_dir / worktrees.READY).exists():
            await self._say_what_is_missing()
            git.state_dir.mkdir(parents=True, exist_ok=True)
            (git.state_dir / worktrees.READY).touch()
        return git

    async def _say_what_is_missing(self) -> None:
        run = self._run
        plan = run.own_branch.plan if run.own_branch else None
        now, named = await status.read(self._main), Originals(run, self._main).named()
        copied = {path for path in now.untracked if status.covers(named, path)}
        if paths := [p for p in checkout.uncommitted(run.checkout, now, plan) if p not in copied]:
            text = f"The branch starts from your last commit, without {listing(paths, 5)}."
            run.notice(text, "warning")

    async def base_commit(self) -> str:
        """Return the tip of the branch that this one was made from."""
        return await worktrees.base_commit(self._main, self.name)

    async def catch_up(self, spared: str | None = None) -> tuple[str, str] | None:
        """If the base has all of the branch's commits and more, move the branch to its tip.

        Return the old commit and the new one, if it has moved. The file `spared` stays as it is.
        """
        main, name = self._main, self.name
        await self._merge.bring_marks()  # a kill may have come right after the merge
        old, tip = await refs.resolve(main, f"refs/heads/{name}"), await self.base_commit()
        if not old or old == tip or not await refs.is_ancestor(main, old, tip):
            return None
        git = await self.open()
        if obstacle := await fast_forward.advance(git, name, old, tip, spared=spared):
            base = await worktrees.base_of(main, name)
            self._run.notice(f"{name} lacks the newer commits of {base}: {obstacle}.", "warning")
            return None
        return old, tip

    async def patch(self) -> bytes:
        """Return the changes that the branch has and its base lacks."""
        return await patches.branch_patch(self._main, await self.base_commit(), self.name)

    async def ask(self, *, more: Sequence[Option] = (), why: str = "") -> Answer:
        """Show the diff, and ask what becomes of the branch, unless --finish has said so."""
        run, main, name = self._run, self._main, self.name
        patch = await self.patch()
        if not patch:
            return Answer("empty")
        if self.given or not run.questions.attended:
            summary = await patches.branch_summary(main, await self.base_commit(), name)
            run.notice(summary, summary=True)
        if self.given:
            return Answer(self.given)
        options = [Option("merge", f"Merge into {await worktrees.base_of(main, name)}", "m")]
        if self._may_push and await discovery.is_there(main):
            options.append(Option("pr", "Open a pull request", "p"))
        return await run.questions.ask(
            "merge",
            f"What should become of {name}?",
            [*options, Option("keep", "Keep the branch", "k"), *more],
            default="keep",
            detail=head(patch.decode(errors="replace"), _DIFF_SHOWN),
            syntax="diff",
            why=why,
        )

    async def finish(self, space: Workspace, offer: Offer, answer: Answer | None = None) -> Outcome:
        """Merge the branch, open a pull request or keep it. With no answer it is kept.

        A merge that cannot be made raises Stop, and loses nothing. One that has to wait for a file
        of the person's raises Paused.
        """
        answer = answer or await self.ask()
        try:
            outcome = await self._apply_choice(space, offer, answer.option)
        except MergeConflict as conflict:
            await self._require_consent(conflict, offer)
            choice = offer.choice or ladder(self._run.config)[0]
            await resolve_conflict(space, offer.task, choice)
            return "resolved"
        await self._merge.set_up_checkout(space)
        if self.given and self._is_remembered:
            with branches.storing(self._main.state_dir, self.name) as stored:
                stored.finish, stored.yes = None, False
        self.given = None
        return outcome

    async def _apply_choice(self, space: Workspace, offer: Offer, option: str) -> Outcome:
        run, name = self._run, self.name
        base = await worktrees.base_of(self._main, name)
        if option == "empty":
            await self._merge.bring_marks()
            run.notice(f"{name} has nothing that {base} lacks.", summary=True)
            return "empty"
        if option == "merge":
            await self._merge.make(space)
            run.notice(f"{name} is merged into {base}.", summary=True)
            return "merge"
        if option == "pr":
            if space.clean.checks.were_not_found:
                raise SetupFault(f"{NO_CHECKS} The work is on {name}.")
            if offer.open_pull_request:
                await offer.open_pull_request()
            else:
                await self._open_pull_request(space.target.git, base, offer)
            return "pr"
        run.notice(f"The work is on {name}. To take it: git merge {name}", summary=True)
        return "keep"

    async def _require_consent(self, conflict: MergeConflict, offer: Offer) -> None:
        if offer.may_resolve or self._has_yes:
            return
        answer = await self._run.questions.ask(
            "merge",
            "Have a session resolve the merge conflict?",
            _ON_CONFLICT,
            default="keep",
            why=f"{conflict} A resolution must pass the checks.",
        )
        if answer.option != "resolve":
            command = f"{offer.resume_command} --finish merge --approve"
            raise Stop(f"{conflict}\nTo have a session resolve it: {command}")

    async def require_yes_to_publish(self, *published: str, has_yes: bool = False) -> None:
        """Ask before a push that takes along commits which the person has pushed nowhere.

        `published` are further commits that the forge is known to have.
        """
        unpushed = Unpushed(self._run, self.name)
        theirs = await unpushed.commits(*published)
        if not (has_yes or await unpushed.ask(theirs)):
            raise Paused(unpushed.refusal(theirs))
        unpushed.allow(await unpushed.commits())

    async def _open_pull_request(self, git: Git, base: str, offer: Offer) -> None:
        name, main = self.name, self._main
        await require_pull_requests(main, may_push=self._may_push)
        await self.require_yes_to_publish()
        forge = await discovery.connect(main, self._run.notice)
        remote = forge.head.remote
        pushed = await remotes.push(git, remote, f"refs/heads/{name}", name, home=main.root)
        if not pushed.ok:
            raise fault("push", pushed)
        await remotes.set_upstream(git, remote, name)
        base = await forge.base_for(main, base)
        try:
            found = [each for each in await forge.pull_requests(name) if each.state == "open"]
            found = found or [
                await forge.create(name, base, offer.title, offer.report, draft=False)
            ]
        except ForgeFault as error:
            raise SetupFault(f"{name} is pushed, but has no pull request. {error}") from None
        self._run.notice(f"Opened a pull request: {found[0].url}", summary=True)

    async def remove(self, *, keep_branch: bool = False) -> bool:
        """Remove the worktree, and then the branch if it is merged. Return whether the first went.

        The worktree is kept, with a notice, if it has files that exist nowhere else.
        """
        main, name = self._main, self.name
        if only_here := await self._uncommitted():
            names = listing(only_here, 5)
            text = f"The worktree is kept, since it holds uncommitted files ({names})"
            self._run.notice(f"{text}: {self.worktree}", "warning", summary=True)
            return False
        await worktrees.remove(main, self.worktree, self._run.notice)
        is_merged = await refs.is_ancestor(main, f"refs/heads/{name}", await self.base_commit())
        if is_merged and not keep_branch:
            if await worktrees.is_our_branch(main, name):
                await refs.try_to_delete_branch(main, name)
            branches.forget(main.state_dir, name)
        return True

    async def _uncommitted(self) -> list[str]:
        git = worktrees.opened(self._main, self.worktree)
        if git is None:
            return []
        now = await status.read(git)
        new = [path for path in without_litter(now.untracked) if not self._is_copy(path)]
        return [*now.tracked_changes, *now.dirty_submodules, *new]

    def _is_copy(self, path: str) -> bool:
        ours, theirs = self.worktree / path, self._main.root / path
        return os.path.isfile(ours) and os.path.isfile(theirs) and filecmp.cmp(ours, theirs)
