"""Where each labelled issue stands, from what the forge holds."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from tui_loop.forges.base import Forge
from tui_loop.forges.model import Issue, PullRequest
from tui_loop.modes.backlog.issue_text import BRANCHES, branch_for, claim_for, read_issue
from tui_loop.repo import claims
from tui_loop.repo.git import Git


@dataclass(frozen=True, slots=True)
class Standing:
    issue: Issue
    says: str  # as the end of a sentence about the issue
    is_ready: bool = False  # a run for it may start
    is_delivered: bool = False
    version: str = ""  # of its text, if that was read


@dataclass(frozen=True, slots=True)
class Survey:
    git: Git
    forge: Forge
    label: str
    max_open: int
    follows: bool
    # Why each issue could not start when it was last read. That holds while no lane is free.
    _not_ready: dict[Issue, Standing] = field(default_factory=dict, init=False)

    async def standings(
        self, running: Collection[int], tried: Mapping[int, str], lanes: int
    ) -> list[Standing]:
        """Return the open issues, the oldest first.

        This clone is `running` some, and has `tried` others as they were at those versions. No
        more are read, and found ready, than there are free `lanes`.
        """
        git, forge = self.git, self.forge
        forge.forget_writers()
        issues = await forge.issues([self.label])
        requests = {each.branch: each for each in await forge.open_pull_requests()}
        claimed = await claims.names_on(git, forge.head.remote)
        elsewhere = [
            issue.number
            for issue in issues
            if str(issue.number) in claimed
            and issue.number not in running
            and await claim_for(git, forge, issue.number).is_held_elsewhere()
        ]
        in_use = {branch for branch in requests if branch.startswith(BRANCHES)}
        in_use.update(map(branch_for, (*running, *elsewhere)))
        found = []
        for issue in issues:
            branch = branch_for(issue.number)
            if issue.number in running:
                standing = Standing(issue, "is being worked on")
            elif issue.number in elsewhere:
                standing = Standing(issue, "is taken by another clone")
            elif branch not in in_use and len(in_use) >= self.max_open:
                standing = Standing(issue, "waits, as --max-open asks")
            elif (request := requests.get(branch)) and not request.is_draft:
                is_ready = self.follows and lanes > 0 and issue.number not in tried
                standing = Standing(issue, f"has a pull request: {request.url}", is_ready, True)
            elif lanes <= 0:
                standing = self._not_ready.get(issue) or Standing(issue, "waits for a lane")
            else:
                standing = await self._look_at(issue, request, tried.get(issue.number))
                self._not_ready.pop(issue, None)
                if not standing.is_ready:
                    self._not_ready[issue] = standing
            if standing.is_ready:
                lanes -= 1
                in_use.add(branch)
            found.append(standing)
        return found

    async def _look_at(
        self, issue: Issue, request: PullRequest | None, tried: str | None
    ) -> Standing:
        if not request and (ended := await self.forge.pull_requests(branch_for(issue.number))):
            says = f"has a pull request that is {ended[0].state}: {ended[0].url}"
            return Standing(issue, says, is_delivered=ended[0].state == "merged")
        issue_text = await read_issue(self.forge, issue, self.label)
        if issue_text.waits:
            return Standing(issue, issue_text.waits)
        if tried == issue_text.version:
            return Standing(issue, "was tried in this run, and is not finished")
        return Standing(issue, "is ready to start", is_ready=True, version=issue_text.version)
