"""The one pull request of a branch: opened as a draft, kept up to date, described, made ready."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_text
from tui_loop.forges.api import ForgeFault
from tui_loop.forges.base import Forge
from tui_loop.forges.marks import digest, name_of_clone
from tui_loop.forges.model import PullRequest
from tui_loop.modes.plan.branch import description
from tui_loop.modes.plan.branch.body import Body
from tui_loop.protocol.events import Committed
from tui_loop.repo import log, refs, remotes, worktrees
from tui_loop.repo.log import BranchCommit
from tui_loop.text import head, one_line


@dataclass(frozen=True, slots=True)
class Wording:
    """How the front end writes Markdown for a forge. Nothing in it mentions or closes anything."""

    report: Callable[[], Awaitable[str]]
    markdown: Callable[[str], str]  # for an agent's Markdown
    line: Callable[[str], str]  # for plain text in Markdown
    title: Callable[[str], str]


class PullRequestKeeper:
    def __init__(
        self,
        run: Run,
        branch: OwnBranch,
        forge: Forge,
        wording: Wording,
        closes: Callable[[], Awaitable[list[int]]],
        is_done: Callable[[], bool],
    ) -> None:
        self.forge = forge
        self.wording = wording
        self.request: PullRequest | None = None
        self.base_commit = ""  # of the forge's base branch, when it was last fetched
        self._run = run
        self._branch = branch
        self._git = branch.checkout.git  # the worktree may be gone by the last update
        self._closes = closes  # the issues that a merge closes
        self._is_done = is_done  # the plan
        self._base = ""
        self._pushed = ""  # the commit that was last pushed
        self._auto_merge_at = ""  # the commit at which auto-merge was last seen to be on

    async def find(self) -> None:
        """Find the branch's open pull request, or else ours that has ended, and fetch its base."""
        name, ours = self._branch.name, self._branch.stored.pull_request
        for each in await self.forge.pull_requests(name):
            if each.state == "open" or each.url == ours:
                self.request = each
                break
        started_from = await worktrees.base_of(self._git, name)
        self._base = await self.forge.base_for(self._git, started_from)
        await self.fetch_base()

    async def fetch_base(self) -> str:
        base = self.request.base if self.request else self._base
        tip = await remotes.fetch_ref(self._git, self.forge.base.remote, f"refs/heads/{base}")
        self.base_commit = tip or await worktrees.base_commit(self._git, self._branch.name)
        return self.base_commit

    async def refresh(self) -> PullRequest:
        assert self.request is not None
        self.request = await self.forge.pull_request(self.request.number)
        return self.request

    async def commits(self) -> list[BranchCommit]:
        """Return the commits that the pull request has or would have, the oldest first."""
        return await log.commits_on(self._git, f"refs/heads/{self._branch.name}", self.base_commit)

    async def update(self, space: Workspace | None = None) -> None:
        """Open the pull request as a draft, or else bring its body up to date.

        With a workspace, a session describes the work, unless one has. A pull request that
        tui-loop marked ready becomes a draft again if the plan has open tasks again.
        """
        if self.request and (await self.refresh()).state != "open":
            return
        if self.request:
            await self.fetch_base()  # somebody may have merged it into the branch
        work = await self.commits()
        if not work:
            return
        said = await self._ask_for_description(space, work) if space else None
        if space and self.request:
            await self.refresh()  # a person may have edited it meanwhile
        title, body = await self._texts(work, said, is_described=space is not None)
        if self.request is None:
            name = self._branch.name
            self.request = await self.forge.create(name, self._base, title, body, draft=True)
            self._run.notice(f"Opened a pull request: {self.request.url}")
        elif digest(f"{title} {body}") != digest(f"{self.request.title} {self.request.body}"):
            await self.forge.edit(self.request, title, body)
        with self._branch.storing() as stored:
            stored.pull_request = self.request.url
        if stored.marked_ready and not self._is_done():
            await self._set_draft(True)

    async def _ask_for_description(
        self, space: Workspace, work: list[BranchCommit]
    ) -> description.Description | None:
        body = Body.read(self.request.body if self.request else "")
        if body.is_edited or body.described == work[-1].id:
            return None
        tasks = read_text(self._branch.worktree / self._branch.plan)
        return await description.by_a_session(space, self.forge, self.base_commit, work, tasks)

    async def _texts(
        self, work: list[BranchCommit], said: description.Description | None, *, is_described: bool
    ) -> tuple[str, str]:
        """Return the title and the body as they should be now, with a person's edits kept."""
        request, outgoing = self.request, self.forge.outgoing
        body, title = Body.read(request.body if request else ""), request.title if request else ""
        if said is None and body.described == Body().described:
            said = description.from_subjects(work)
        if said and (request is None or digest(title) == body.our_title):
            title = outgoing(self.wording.title(said.title))
            body.our_title = digest(title)
        if said and not body.is_edited:
            body.description = outgoing(self.wording.markdown(said.description))
            body.our_description = digest(body.description)
        if is_described:
            body.described = work[-1].id
        report, clone = await self.wording.report(), name_of_clone(self._git)
        if clone in body.reports or not body.reports or any(c.short in report for c in work):
            body.reports[clone] = report
        covered = "\n".join(body.reports.values())
        others = [self._bullet(commit) for commit in work if commit.short not in covered]
        listed = head("\n".join(["## Other commits\n", *others]), 20_000) if others else ""
        return title, outgoing(body.written(await self._closes(), listed))

    def _bullet(self, commit: BranchCommit) -> str:
        return f"- {commit.short} {self.wording.line(one_line(commit.subject))}"

    async def _set_draft(self, is_draft: bool) -> None:
        assert self.request is not None
        if is_draft != self.request.is_draft:
            await self.forge.set_draft(self.request, is_draft)
            self.request = replace(self.request, is_draft=is_draft)
        with self._branch.storing() as stored:
            stored.marked_ready = not is_draft

    async def after_push(self, commit: Committed | None) -> None:
        """Update the pull request.

        A fault of the forge's does not stop the work: the next push tries again.
        """
        self._pushed = await refs.commit_id(self._git, f"refs/heads/{self._branch.name}")
        if commit and (self.request or commit.files):
            try:
                await self.update()
            except SetupFault as fault:
                self._run.notice(f"The pull request is not up to date. {fault}", "warning")

    async def is_pushed(self) -> bool:
        return self._pushed == await refs.commit_id(self._git, f"refs/heads/{self._branch.name}")

    async def require_pushed(self) -> None:
        if not await self.is_pushed():
            raise SetupFault(
                f"{self._branch.name} has commits that are not pushed, as no passing check covers "
                f"them. Fix the checks in {self._branch.worktree}, and run again."
            )

    async def deliver(self, space: Workspace) -> None:
        """Update the pull request. If the plan is done, describe it and mark it ready.

        Raises SetupFault on failure.
        """
        await self.require_pushed()
        is_done = self._is_done()
        try:
            await self.update(space if is_done else None)
            if is_done and self.request and self.request.is_draft:
                await self._set_draft(False)
        except ForgeFault as fault:
            raise SetupFault(
                f"{self._branch.name} is pushed, but its pull request is not up to date. The same "
                f"command tries again. {fault}"
            ) from None

    async def enable_auto_merge(self, request: PullRequest) -> None:
        """Turn it on, once for each commit. So a person can turn it off."""
        if request.is_draft or self._auto_merge_at == request.head:
            return
        if not request.merges_itself:
            try:
                await self.forge.enable_auto_merge(request)
            except ForgeFault as fault:
                text = f"Auto-merge could not be turned on at {request.head[:7]}. {fault}"
                self._run.notice(text, "warning", summary=True, once=True)
                return
            self._run.notice("Auto-merge is on, so the forge's own rules decide.", once=True)
        self._auto_merge_at = request.head

    def tell_state(self) -> None:
        if request := self.request:
            state = "a draft" if request.is_draft else "ready for review"
            if request.state != "open":
                state = request.state
            self._run.notice(f"The pull request is {state}: {request.url}", summary=True)

    async def after_the_end(self) -> str:
        """Put the ended run's report in the pull request. Return a warning if that fails."""
        try:
            if self.request and self.request.state == "open":
                await self.update()
        except SetupFault as fault:
            return f"The pull request lacks the final report. {fault}"
        return ""
