"""The one pull request of a branch: opened as a draft, kept equal to the report, made ready."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Run
from tui_loop.errors import SetupFault
from tui_loop.protocol.events import Committed
from tui_loop.repo import github, refs, remotes, worktrees
from tui_loop.repo.github import GitHubFault


class PullRequestKeeper:
    def __init__(
        self,
        run: Run,
        branch: OwnBranch,
        title: str,
        report: Callable[[], Awaitable[str]],
        is_done: Callable[[], bool],
    ) -> None:
        self._run = run
        self._branch = branch
        self._git = branch.checkout.git  # the worktree may be gone by the last update
        self._title = title
        self._report = report
        self._is_done = is_done  # the plan
        self._body = ""
        self._pushed = ""  # the commit that was last pushed
        self._is_draft = True
        self.url = ""

    async def find(self) -> None:
        """Find the branch's open pull request. Raises SetupFault if ours is merged or closed."""
        name, ours = self._branch.name, self._branch.stored.pull_request
        self.url = ours
        for each in await github.pull_requests_from(self._git, name):
            if each.state == "OPEN" and (each.url == ours or not each.is_cross_repository):
                self.url, self._is_draft = each.url, each.is_draft
                return
            if each.url == ours:
                raise SetupFault(
                    f"The pull request of {name} is {each.state.lower()}: {ours}\nBring your own "
                    "branch up to date, and start a new one: tui-loop --pr --branch NEW-NAME"
                )

    async def update(self) -> None:
        """Open the pull request as a draft, or else give it the report as it is now.

        One that tui-loop marked ready becomes a draft again if the plan has open tasks again.
        """
        name, body = self._branch.name, await self._report()
        if not self.url:
            started_from = await worktrees.base_of(self._git, name)
            base = await remotes.base_for_pull_request(self._git, name, started_from)
            self.url = await github.create_pull_request(
                self._git, name, base, self._title, body, draft=True
            )
            self._run.notice(f"Opened a draft pull request: {self.url}")
        elif body != self._body:
            await github.set_body(self._git, self.url, body)
        self._body = body
        with self._branch.storing() as stored:
            stored.pull_request = self.url
        if stored.marked_ready and not self._is_done():
            await self._set_draft(True)

    async def _set_draft(self, is_draft: bool) -> None:
        if is_draft != self._is_draft:
            await (github.mark_draft if is_draft else github.mark_ready)(self._git, self.url)
            self._is_draft = is_draft
        with self._branch.storing() as stored:
            stored.marked_ready = not is_draft

    async def after_push(self, commit: Committed | None) -> None:
        """Update the pull request.

        A fault of GitHub's does not stop the work: the next push tries again.
        """
        self._pushed = await refs.commit_id(self._git, f"refs/heads/{self._branch.name}")
        if commit and (self.url or commit.files):
            try:
                await self.update()
            except GitHubFault as fault:
                self._run.notice(f"The pull request is not up to date. {fault}", "warning")

    async def is_pushed(self) -> bool:
        return self._pushed == await refs.commit_id(self._git, f"refs/heads/{self._branch.name}")

    async def deliver(self) -> None:
        """Update the pull request, and mark it ready if the plan is done.

        Raises SetupFault on failure.
        """
        name = self._branch.name
        if not await self.is_pushed():
            raise SetupFault(
                f"{name} has commits that are not pushed, as no passing check covers them. "
                f"Mend the checks in {self._branch.worktree}, and run again."
            )
        try:
            await self.update()
            if self._is_draft and self._is_done():
                await self._set_draft(False)
        except GitHubFault as fault:
            raise SetupFault(
                f"{name} is pushed, but its pull request is not up to date. The same command tries "
                f"again. {fault}"
            ) from None

    def tell_state(self) -> None:
        if self.url:
            state = "is a draft" if self._is_draft else "is ready for review"
            self._run.notice(f"The pull request {state}: {self.url}", summary=True)

    async def after_the_end(self) -> str:
        """Put the ended run's report in the pull request. Return a warning if that fails."""
        try:
            if self.url:
                await self.update()
        except SetupFault as fault:
            return f"The pull request lacks the final report. {fault}"
        return ""
