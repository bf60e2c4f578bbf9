"""The person's unpushed commits, which no push takes along without a yes."""

from __future__ import annotations

from collections.abc import Sequence

from tui_loop.engine.run.run import Run
from tui_loop.records import branches
from tui_loop.repo import commits, log, refs, worktrees
from tui_loop.repo.log import BranchCommit
from tui_loop.text import listing, one_line, plural

_OUR_SUBJECTS = (commits.PLAN_UPDATE, commits.as_chore(commits.PLAN_UPDATE))


class Unpushed:
    def __init__(self, run: Run, branch: str) -> None:
        self._run = run
        self._git = run.checkout.git
        self._branch = branch

    async def commits(self, *published: str) -> list[BranchCommit]:
        """Return those that the branch has, and for which there is no yes.

        `published` are commits that a remote is known to have, though no ref here says so.
        """
        git, tip = self._git, f"refs/heads/{self._branch}"
        if await self._has_standing_yes() or not await refs.resolve(git, tip):
            return []
        if await self._is_our_branch():  # the person's commits are those of its base
            tip = await refs.merge_base(git, await worktrees.base_commit(git, self._branch), tip)
        return [
            commit
            for commit in await log.commits_on(git, tip, "--remotes", *published)
            if not (_is_ours(commit) or commit.id in self._run.publishable)
        ]

    async def _is_our_branch(self) -> bool:
        if self._branch == refs.branch_now(self._git):
            return False
        return bool(self._run.own_branch) or await worktrees.is_our_branch(self._git, self._branch)

    async def _has_standing_yes(self) -> bool:
        """`push = true` is a yes for the branch that the person commits on, and for no other."""
        if await self._is_our_branch():
            return branches.load(self._git.state_dir, self._branch).yes
        return bool(self._run.config.push)

    def described(self, theirs: Sequence[BranchCommit]) -> str:
        names = [f"{commit.short} {one_line(commit.subject, 60)}" for commit in theirs[::-1]]
        count = plural(len(theirs), "unpushed commit")
        return f"{self._branch} has {count} of yours: {listing(names, 5)}."

    def refusal(self, theirs: Sequence[BranchCommit]) -> str:
        other = ", or add --yes to publish them" if self._run.own_branch else ""
        return f"Nothing is pushed. {self.described(theirs)} Push them first{other}."

    def allow(self, theirs: Sequence[BranchCommit]) -> None:
        self._run.allow_publishing(commit.id for commit in theirs)

    async def ask(self, theirs: Sequence[BranchCommit]) -> bool:
        """Return whether these may be published. A yes holds for this run."""
        if not theirs:
            return True
        answer = await self._run.questions.ask(
            "push",
            "Publish your unpushed commits too?",
            default="no",
            wait=self._run.config.timeouts.approval,
            why=self.described(theirs),
        )
        if answer.option == "yes":
            self.allow(theirs)
        return answer.option == "yes"


def _is_ours(commit: BranchCommit) -> bool:
    """A merge's parents are looked at by themselves."""
    has_trailer = commit.is_from_a_job or bool(commit.task)
    return has_trailer or commit.is_a_merge or commit.subject in _OUR_SUBJECTS
