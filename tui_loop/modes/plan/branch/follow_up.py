"""What the follow-ups of a pull request share: a workspace, and what the discussion says."""

from __future__ import annotations

from collections.abc import Sequence

from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job, Outcome
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.job.read_only import show
from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.landing.remote import publish
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.forges.marks import Mark, marked, trusted_marks
from tui_loop.forges.model import PullRequest, Thread
from tui_loop.modes.plan.branch.pull_request import PullRequestKeeper
from tui_loop.protocol.events import Item, StateChanged
from tui_loop.repo.log import BranchCommit
from tui_loop.text import fenced, head

_TEXT_KEPT = 20_000


class FollowUp:
    def __init__(self, space: Workspace, keeper: PullRequestKeeper) -> None:
        self.space = space
        self.run = space.run
        self.keeper = keeper
        self.forge = keeper.forge
        self.threads: list[Thread] = []
        self.marks: list[Mark] = []  # what has been done, on any machine
        self._is_ready = False

    async def read_discussion(self, request: PullRequest) -> None:
        self.forge.forget_writers()
        self.threads = await self.forge.threads(request)
        comments = (comment for thread in self.threads for comment in thread.comments)
        self.marks = await trusted_marks(self.forge, comments)

    async def get_ready(self) -> None:
        """Call it before any session. It raises Paused if a budget is spent."""
        await self.run.between_jobs()
        self.run.emit(StateChanged("working"))
        if not self._is_ready:
            await check_agents(self.run)
            await ready_to_commit(self.space)
            self._is_ready = True

    @staticmethod
    def commit_messages(commits: Sequence[BranchCommit]) -> str:
        return head("\n\n".join(commit.message for commit in commits), _TEXT_KEPT)

    async def fix(self, item: Item, prompt: str, quoted: str) -> Outcome:
        """Make one commit through the whole pipeline, and push it.

        `quoted` is the forge's text. It is no brief, since a brief can lift a guard.
        """
        run, work = self.run, self.commit_messages(await self.keeper.commits())

        def prompt_for(attempt: Attempt) -> str:
            return run.prompts.render(
                prompt,
                task=item.title,
                quoted=fenced(quoted),
                commits=fenced(work),
                feedback=steps.feedback_text(attempt),
                orders=steps.orders_text(self.space),
            )

        show(run, item)
        job = Job(
            space=self.space,
            item=item.id,
            label=item.label,
            title=item.title,
            kind="repair",
            steps=[steps.session(prompt_for, role="fix")],
            model_wrote_title=True,
            subject=subject_for(run.config, item.label, item.title),
        )
        outcome = await converge(job)
        show(run, item, "done" if outcome.passed else "failed")
        if outcome.passed:
            run.budget.count_jobs()
            await self.push()
        return outcome

    async def push(self) -> None:
        if not await self.keeper.is_pushed():
            await publish(self.space.target, self.space.clean)
        await self.keeper.require_pushed()

    def why_not(self, outcome: Outcome) -> str:
        """Return why a fix has no commit, as Markdown. A check's output is not for the public."""
        reason = outcome.failure.reason if outcome.failure else "It was stopped"
        return self.keeper.wording.line(head(self.space.without_its_path(reason), 1000)) + "."

    async def leave(self, request: PullRequest, text: str, *words: str) -> None:
        """Tell the person, here and once in the pull request, of something that is left to them."""
        told = f"{text} That is left to you: {request.url}"
        self.run.notice(told, "warning", summary=True, once=True, topic="needed")
        if ("left", *words) not in self.marks:
            said = f"{self.keeper.wording.line(text)} That is left to a person."
            await self.forge.comment(request, marked(said, "left", *words))
            self.marks.append(("left", *words))
