"""`--issue`: claiming an issue and writing its plan, around a run on its branch."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from pathlib import Path

from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.errors import PAUSED, Paused, SetupFault, Stop
from tui_loop.files import read_text, write_atomic
from tui_loop.forges import discovery
from tui_loop.forges.base import Forge
from tui_loop.forges.marks import marked
from tui_loop.modes.backlog import triage
from tui_loop.modes.backlog.issue_text import IssueText, claim_for, read_issue
from tui_loop.repo import claims, fast_forward, log, refs, remotes
from tui_loop.repo.git import Git
from tui_loop.text import first_line, head

_RENEWALS = 5  # in the time that a claim lasts
_QUESTION_KEPT = 5000


async def default_commit(git: Git, forge: Forge) -> str:
    """Fetch the forge's default branch, and return its commit."""
    commit = await remotes.fetch_ref(git, forge.base.remote, f"refs/heads/{forge.default_branch}")
    if commit is None:
        raise SetupFault(f"{forge.base.path} has no commit to start from. Push one.")
    return commit


class IssueRun:
    _forge: Forge

    def __init__(
        self,
        run: Run,
        own: OwnBranch,
        number: int,
        label: str | None,
        markdown: Callable[[str], str],
    ) -> None:
        """`markdown` makes an agent's text fit to publish."""
        self._run = run
        self._own = own
        self._git = own.checkout.git
        self._number = number
        self._label = label
        self._markdown = markdown
        self._plan = Path(own.plan)
        self._issue_text = IssueText()

    async def around(self, mode: Mode, needs_a_person: Callable[[Stop], bool]) -> str:
        """Run the mode on the issue's plan. `needs_a_person` says that another run is no use."""
        run, number = self._run, self._number
        self._forge = forge = await discovery.connect(self._git, run.notice)
        await self._hold_claim()
        issue, requests = await forge.issue(number), await forge.pull_requests(self._own.name)
        request = min(requests, key=lambda each: each.state != "open", default=None)
        if request and request.state == "merged":
            return f"The pull request of issue {number} is merged: {request.url}"
        if not issue.is_open:
            return f"Issue {number} is closed."
        if request and request.state == "closed":
            raise Stop(f"The pull request of issue {number} was closed. Reopen it: {request.url}")
        self._issue_text = await read_issue(forge, issue, self._label)
        is_delivered = request is not None and not request.is_draft
        if self._issue_text.waits and not is_delivered:
            raise Paused(f"Issue {number} {self._issue_text.waits}: {issue.url}")
        run.finishers.add(self._finish)
        try:
            await self._write_plan(is_delivered)
            return await mode(run)
        except Stop as stop:
            if needs_a_person(stop):
                await self._leave(first_line(str(stop), 500))
            raise

    async def _hold_claim(self) -> None:
        run, claim = self._run, claim_for(self._git, self._forge, self._number)
        if not await claim.take():
            raise Paused(f"Another clone is working on issue {self._number}. Nothing was run.")
        run.cleanup.push_async_callback(claim.release)
        run.cleanup.callback(asyncio.create_task(self._renew(claim)).cancel)

    async def _renew(self, claim: claims.Claim) -> None:
        while True:
            await asyncio.sleep(claims.LASTS / _RENEWALS)
            try:
                if not await claim.take():
                    self._run.stop(PAUSED, f"Another clone has taken issue {self._number} over.")
            except SetupFault as fault:
                self._run.notice(f"The claim is not renewed. {fault}", "warning", once=True)

    async def _write_plan(self, is_delivered: bool) -> None:
        number, issue_text = self._number, self._issue_text
        base, has_moved = await self._catch_up()
        is_current = read_text(self._plan).startswith(
            triage.first_lines(number, issue_text.version)
        )
        if is_current and not has_moved:
            return
        text = triage.finished_plan_text(number)
        if not is_delivered:
            done = await log.commits_on(self._git, f"refs/heads/{self._own.name}", base)
            answer = await triage.triage(self._run, number, issue_text, [c.message for c in done])
            if answer.question.strip():
                await self._ask(answer.question)
            text = triage.plan_text(number, issue_text, answer.tasks)
        self._plan.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(self._plan, text.encode())

    async def _catch_up(self) -> tuple[str, bool]:
        """Take what another clone has pushed. Return the base's commit, and whether any came."""
        git, forge, name = self._git, self._forge, self._own.name
        base = await default_commit(git, forge)
        ours = await refs.commit_id(git, f"refs/heads/{name}")
        theirs = await remotes.fetch_ref(git, forge.head.remote, f"refs/heads/{name}")
        newest = theirs or base
        if newest == ours or not await refs.is_ancestor(git, ours, newest):
            return base, False
        if obstacle := await fast_forward.advance(self._run.git, name, ours, newest, spared=None):
            raise SetupFault(f"{name} lacks the forge's newer commits, since {obstacle}.")
        return base, theirs is not None

    async def _ask(self, question: str) -> None:
        text = self._markdown(head(question, _QUESTION_KEPT))
        if self._label:
            text += "\n\nOnce this is answered, somebody of the team gives the label again."
        await self._forge.comment_on_issue(
            self._number, marked(text, "asks", self._issue_text.version)
        )
        raise Paused(f"Issue {self._number} is unclear, and has this question now: {question}")

    async def _leave(self, why: str) -> None:
        """Say in the issue that it is left to a person, so that no other clone tries again."""
        if self._label and not self._issue_text.waits:
            text = (
                f"This is left to a person. {self._markdown(why)}\n\n"
                "To have it tried again, give the label again."
            )
            await self._forge.comment_on_issue(
                self._number, marked(text, "left", self._issue_text.version)
            )

    async def _finish(self, has_succeeded: bool) -> None:
        if not has_succeeded:
            return
        requests = await self._forge.pull_requests(self._own.name)
        if not requests:
            await self._leave("Its tasks changed nothing, so there is no pull request.")
            self._run.warn(f"Issue {self._number} has no pull request, since nothing changed.")
        elif requests[0].state == "merged":
            branch = Branch(self._run, self._own.name, self._own.worktree)
            self._run.cleanup.push_async_callback(branch.remove)
