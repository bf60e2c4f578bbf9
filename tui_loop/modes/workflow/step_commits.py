"""Screening the commits that a workflow's steps make themselves."""

from __future__ import annotations

import os

from tui_loop import secret_filter
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.run.run import Run
from tui_loop.modes.workflow.manifest import Manifest
from tui_loop.modes.workflow.push_screening import HINT, PushSettings
from tui_loop.records import unmarked_commits
from tui_loop.repo import agents_work, checkouts, refs, shelf
from tui_loop.repo.commit_screening import UnfitCommit, described, unfit_commits
from tui_loop.repo.git import Git
from tui_loop.repo.screening import CommitFilter
from tui_loop.repo.status import DETACHED
from tui_loop.text import listing


class StepCommits:
    """The commits that are made in one folder, after it was on `branch` at the commit `start`."""

    def __init__(
        self,
        run: Run,
        git: Git,
        manifest: Manifest,
        start: str,
        branch: str = DETACHED,
        lands_on: str = "",
    ) -> None:
        """`lands_on` is the branch that gets the commits which are made on none."""
        self._lands_on = lands_on
        self._run = run
        self._git = git
        self._manifest = manifest
        self._start = start
        self._branch = branch

    async def _repository(self) -> Git | None:
        """Return the folder's repository. A step may have made it."""
        return self._git if self._git.exists else await Git.find(self._git.root)

    def push_settings(self) -> PushSettings:
        config = self._run.config
        return PushSettings(
            secret_files=[os.fsencode(file) for file in secret_filter.learned_files()],
            max_file_mb=config.max_file_mb,
            commit_anyway=config.commit_anyway,
            start=self._start,
            known=self._manifest.persons_commits,
            root=os.fsencode(self._git.root),
            lands_on=self._lands_on,
        )

    async def _note_as_an_agents(self, git: Git, head: str) -> None:
        """Keep a later start from trying these commits outside the sandbox."""
        earlier = [f"^{self._start}"] if self._start else []
        made = await agents_work.fingerprints(git, head, *earlier)
        unmarked_commits.add(git, set(made.values()))

    async def take_back_unfit(self) -> Failure | None:
        """Move a commit that holds what none may, and all later ones, to a ref. The files stay."""
        git, config, manifest = await self._repository(), self._run.config, self._manifest
        head = git and await refs.resolve(git, "HEAD")
        if not git or not head or head == self._start:
            return None
        await self._note_as_an_agents(git, head)
        screen = CommitFilter(git, config.max_file_mb, config.commit_anyway)
        unfit = await unfit_commits(git, screen, head, self._start, manifest.persons_commits)
        if not unfit:
            return None
        name = shelf.new_name("commits", manifest.workflow_id)
        ref = await shelf.keep_commit(git, name, head)
        tags = await shelf.keep_tags(git, f"{name}-tags", [each.id for each in unfit])
        branch = refs.branch_now(git)
        fit = await _last_fit(git, head, unfit)
        is_before_start = not fit or await refs.is_ancestor(git, fit, self._start)
        if is_before_start and branch == self._branch:  # a step has amended the start
            fit = self._start
        if fit:
            await checkouts.move_head(git, branch, fit)
        elif branch != DETACHED:
            await checkouts.remove_commits(git, branch)
        else:
            await checkouts.move_head(git, branch, await refs.empty_commit(git))
        reason = f"A commit was taken back: {described(unfit)}"
        self._run.warn(
            f"{reason}. Its changes are uncommitted again. It is kept, with what it holds, on "
            f"{ref}: do not push that. To have such a file committed, name it in 'commit_anyway'."
        )
        if tags:
            self._run.warn(f"The tags on that commit were moved to {listing(tags)}.")
        return Failure(reason, advice=f"Its changes are uncommitted again. {HINT}")


async def _last_fit(git: Git, head: str, unfit: list[UnfitCommit]) -> str:
    """Return the newest commit under `head` that is built on none of these, or ""."""
    commit = head
    for each in unfit:
        while commit and await refs.is_ancestor(git, each.id, commit):
            commit = await refs.resolve(git, f"{commit}^") or ""
    return commit
