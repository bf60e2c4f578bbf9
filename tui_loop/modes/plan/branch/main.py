"""What a `--branch` run does before and after its work."""

from __future__ import annotations

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from tui_loop.engine.job.branch import Branch, Offer, Outcome
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.landing.remote import publish
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.workspace.startup import add_lane, hold_newest, shared_for
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, SetupFault, Stop
from tui_loop.files import decode, read_text
from tui_loop.forges import discovery
from tui_loop.forges.model import PullRequest
from tui_loop.modes.plan.branch.follow_loop import follow
from tui_loop.modes.plan.branch.follow_up import FollowUp
from tui_loop.modes.plan.branch.pull_request import PullRequestKeeper, Wording
from tui_loop.modes.plan.finish import is_finished
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing.issue_mark import closed_issues
from tui_loop.records.journal import has_work_in_flight
from tui_loop.repo import contents, refs
from tui_loop.text import one_line


@dataclass(frozen=True, slots=True, kw_only=True)
class Delivery:
    """What the flags say is to become of the branch."""

    pr: bool
    follow: bool
    auto_merge: bool
    may_resolve: bool  # a conflict with the person's branch, unasked
    may_publish: bool  # the person's unpushed commits, unasked
    issue: int | None = None  # the one that the whole plan is for


class BranchRun:
    def __init__(
        self, run: Run, own: OwnBranch, wording: Wording, branch: Branch, delivery: Delivery
    ) -> None:
        self._run = run
        self._own = own
        self._branch = branch
        self._main = own.checkout.git
        self._wording = wording
        self._delivery = delivery
        self._plan = PlanFile(own.worktree / own.plan, run.config.plan)
        self._persons_plan = PersonsPlan.of(run)
        self._keeper: PullRequestKeeper | None = None
        self._outcome: Outcome | None = None

    async def around(self, mode: Mode) -> str:
        """Make the worktree ready and run the mode. The branch is delivered at the run's end."""
        await self._prepare()
        if self._delivery.pr:
            keeper = await self._find_pull_request()
            if keeper.request and keeper.request.state != "open":
                return await self._after_its_end(keeper, keeper.request)
            await self._keep(keeper)
        elif self._branch.given == "pr" and self._run.questions.attended:
            await self._require_yes_to_publish(await self._find_pull_request())  # not hours later
        # What is registered first is called last, when nothing else uses the worktree.
        self._run.cleanup.push_async_callback(self._close)
        self._run.finishers.add(self._deliver)
        return await mode(self._run)

    async def _deliver(self, has_succeeded: bool) -> None:
        if not has_succeeded:
            return
        if self._keeper:
            if await self._keeper.commits():
                space = await self._workspace()
                await self._deliver_pull_request(space)
                await self._see_it_through(space, self._keeper)
        elif self._branch.given or self._is_done():
            await self._finish()

    async def _see_it_through(self, space: Workspace, keeper: PullRequestKeeper) -> None:
        delivery = self._delivery
        if not self._is_done():
            return
        if delivery.follow:
            request = await follow(FollowUp(space, keeper), auto_merge=delivery.auto_merge)
            if request.state == "closed":
                raise Stop(f"The pull request was closed, and not merged: {request.url}")
            tip = await space.target.tip()
            if tip != request.head and await refs.is_ancestor(self._main, request.head, tip):
                raise Stop(
                    f"The pull request was merged without the last commits of {self._own.name}, "
                    f"which came after {request.head[:7]}. Open another for them: {request.url}"
                )
            await self._note_merged(keeper)
        elif delivery.auto_merge:
            await keeper.enable_auto_merge(await keeper.refresh())

    async def _note_merged(self, keeper: PullRequestKeeper) -> None:
        if not self._persons_plan:
            return
        if await self._persons_plan.bring_uncommitted_ticks():
            with self._own.storing() as stored:
                stored.is_merged = True
        try:
            await self._persons_plan.prepare_for_pull(await keeper.fetch_base())
        except SetupFault as fault:
            self._run.warn(f"If you have edited the plan, stash it before you pull. {fault}")

    async def _after_its_end(self, keeper: PullRequestKeeper, request: PullRequest) -> str:
        """Return the closing sentence, or raise SetupFault if there is more to do."""
        if request.state == "merged":
            await self._note_merged(keeper)
            if self._delivery.follow and self._is_done():
                return f"The pull request is merged: {request.url}"
        raise SetupFault(
            f"The pull request of {self._own.name} is {request.state}: {request.url}\nBring your "
            "own branch up to date, and start a new one: tui-loop --pr --branch NEW-NAME"
        )

    async def _finish(self) -> None:
        space, name = await self._workspace(), self._own.name
        plan = os.path.relpath(self._own.persons_plan)
        named = [] if plan == "PLAN.md" else ["--file", plan]
        offer = Offer(
            title=self._title(),
            report="",  # the pull request's keeper writes it
            task=f"{self._title()}\n\nThe tasks are in {self._own.plan}. Leave that file as it is.",
            resume_command=shlex.join(["tui-loop", *named, "--branch", name]),
            may_resolve=self._delivery.may_resolve,
            open_pull_request=partial(self._deliver_pull_request, space),
        )
        is_kept = self._branch.given in ("keep", "pr")
        outcome = await self._branch.finish(space, offer)
        while outcome == "resolved":
            outcome = await self._branch.finish(space, offer)
        if outcome == "empty" and (is_kept or await self._has_marks_of_its_own()):
            outcome = "keep"
        self._outcome = outcome

    async def _has_marks_of_its_own(self) -> bool:
        """Return whether the worktree's plan says what neither a commit nor the person's does."""
        own = self._own
        if await own.has_its_ticks_in(f"refs/heads/{own.name}"):
            return False
        return read_text(self._plan.path) != read_text(own.persons_plan)

    async def _close(self) -> None:
        self._tell_where_the_marks_are()
        if self._keeper and self._keeper.request:
            self._keeper.tell_state()
        elif self._outcome is None:
            where = shlex.quote(str(self._own.worktree))
            self._run.notice(f"The work is on {self._own.name}, in {where}.", summary=True)
        if self._outcome in ("merge", "empty"):
            await self._branch.remove()

    def _tell_where_the_marks_are(self) -> None:
        with suppress(BadInput):  # the run has said what is wrong with the plan
            if not any(task.state == "failed" for task in self._plan.read().tasks):
                return  # what failed was no task
        if self._run.view.failed and self._persons_plan:
            self._run.notice(
                "The [!] marks are in the branch's copy of the plan, not in yours. To try again, "
                "run 'tui-loop redo LABEL', or add --retry to the plan's command.",
                summary=True,
            )

    async def _workspace(self) -> Workspace:
        """Return a workspace in the folders that the mode has just let go of."""
        plan = self._plan if self._plan.path.exists() else None
        space = await add_lane(shared_for(self._run, self._run.git, self._own.name, plan))
        await hold_newest(space)
        return space

    async def _prepare(self) -> None:
        run, branch = self._run, self._branch
        await branch.open()
        if not has_work_in_flight(run.git):  # otherwise the plan is merged after the recovery
            await self._catch_up()
            # The label that undo or redo was given is the report's, and an edit could move it.
            if self._persons_plan and run.record.info.traits.runs_plan:
                await self._persons_plan.copy_or_merge()
        run.notice(f"Working on {branch.name}. Your checkout is left alone.")
        if branch.given:
            run.notice(f"--finish {branch.given} holds for the end of this run.")

    async def _catch_up(self) -> None:
        """If the branch has been merged into its base since the last run, go on from there."""
        own = self._own
        moved = await self._branch.catch_up(own.plan if own.stored.keeps_plan_out else None)
        if not moved:
            return
        is_committed = await refs.resolve(self._run.git, f"HEAD:{own.plan}")
        if not is_committed and moved[0] == own.stored.start:
            return  # it had no work yet
        if self._persons_plan:
            await self._persons_plan.bring_uncommitted_ticks()
        with own.storing() as stored:
            if is_committed and not stored.keeps_plan_out:
                stored.plans[own.plan], stored.clashed = None, []
            stored.keeps_plan_out = False
            stored.pull_request, stored.marked_ready, stored.is_merged = "", False, False
            stored.start, stored.since = moved[1], self._run.record.info.started

    async def _find_pull_request(self) -> PullRequestKeeper:
        run, forge = self._run, await discovery.connect(self._main, self._run.notice)
        if forge.base.path != forge.head.path:
            text = (
                f"The branch goes to {forge.head.path}, and its pull request to {forge.base.path}."
            )
            run.notice(text, once=True)
        keeper = PullRequestKeeper(
            run, self._own, forge, self._wording, self._closes, self._is_done
        )
        await keeper.find()
        return keeper

    async def _require_yes_to_publish(self, keeper: PullRequestKeeper) -> None:
        has_yes = self._delivery.may_publish
        await self._branch.require_yes_to_publish(keeper.base_commit, has_yes=has_yes)

    async def _keep(self, keeper: PullRequestKeeper) -> None:
        await self._require_yes_to_publish(keeper)
        self._run.after_push.append(keeper.after_push)
        self._run.after_end.append(keeper.after_the_end)
        self._keeper = keeper

    async def _deliver_pull_request(self, space: Workspace) -> None:
        keeper = self._keeper or await self._find_pull_request()
        if keeper.request and keeper.request.state != "open" and not self._keeper:
            await self._after_its_end(keeper, keeper.request)
        if not self._keeper:
            await self._keep(keeper)
        if not await keeper.is_pushed():
            await publish(space.target, space.clean)
        await keeper.deliver(space)

    def _title(self) -> str:
        """Return the plan's own title, or else that of its first task, an open one if it can."""
        try:
            plan = self._plan.read()
        except BadInput:
            return self._own.name
        headings = [each.title for each in plan.sections if each.level == 1]
        titles = [task.title for task in sorted(plan.tasks, key=lambda task: task.state == "done")]
        return one_line([*headings, *titles, self._own.name][0], 100)

    async def _closes(self) -> list[int]:
        """Return the issues that the branch's finished tasks close."""
        if self._delivery.issue:
            return [self._delivery.issue] if self._is_done() else []
        earlier = ""
        if self._own.has_own_plan:
            base = await self._branch.base_commit()
            earlier = decode(await contents.content_in(self._main, base, self._own.plan))
        earlier = earlier or self._own.stored.plans.get(self._own.plan) or ""
        return sorted(closed_issues(read_text(self._plan.path)) - closed_issues(earlier))

    def _is_done(self) -> bool:
        try:
            return is_finished(self._plan.read())
        except BadInput:  # the run has said what is wrong with the plan
            return False
