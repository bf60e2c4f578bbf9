"""What a `--branch` run does before and after its work."""

from __future__ import annotations

import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from tui_loop.engine.job.branch import Branch, Offer, Outcome
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.landing.remote import publish
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.workspace.opening import add_lane, hold_newest, shared_for
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput
from tui_loop.files import decode, read_text
from tui_loop.modes.plan.branch.pull_request import PullRequestKeeper
from tui_loop.modes.plan.finish import is_finished
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing.closing import closed_issues
from tui_loop.records.journal import has_work_in_flight
from tui_loop.repo import contents, refs
from tui_loop.text import one_line


class BranchRun:
    def __init__(
        self,
        run: Run,
        own: OwnBranch,
        report: Callable[[], Awaitable[str]],
        branch: Branch,
        *,
        pr: bool,
        may_resolve: bool,
    ) -> None:
        self._run = run
        self._own = own
        self._branch = branch
        self._main = own.checkout.git
        self._report = report
        self._pr = pr
        self._may_resolve = may_resolve
        self._plan = PlanFile(own.worktree / own.plan, run.config.plan)
        self._persons_plan = PersonsPlan.of(run)
        self._pull_request: PullRequestKeeper | None = None
        self._outcome: Outcome | None = None

    async def around(self, mode: Mode) -> str:
        """Make the worktree ready and run the mode. The branch is delivered at the run's end."""
        await self._prepare()
        if self._pr:
            await self._keep_pull_request()
        # What is registered first is called last, when nothing else uses the worktree.
        self._run.cleanup.push_async_callback(self._close)
        self._run.at_the_end(self._deliver)
        return await mode(self._run)

    async def _deliver(self, has_succeeded: bool) -> None:
        if not has_succeeded:
            return
        if self._pr:
            if await self._branch.patch():
                await self._deliver_pull_request(await self._workspace())
        elif self._branch.given or self._is_done():
            await self._finish()

    async def _finish(self) -> None:
        space, name = await self._workspace(), self._own.name
        plan = os.path.relpath(self._own.persons_plan)
        named = [] if plan == "PLAN.md" else ["--file", plan]
        offer = Offer(
            title=self._title(),
            report="",  # the pull request's keeper writes it
            task=f"{self._title()}\n\nThe tasks are in {self._own.plan}. Leave that file as it is.",
            resume_command=shlex.join(["tui-loop", *named, "--branch", name]),
            may_resolve=self._may_resolve,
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
        if await refs.resolve(self._main, f"refs/heads/{own.name}:{own.plan}"):
            return False
        return read_text(self._plan.path) != read_text(own.persons_plan)

    async def _close(self) -> None:
        self._tell_where_the_marks_are()
        if self._pull_request and self._pull_request.url:
            self._pull_request.tell_state()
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
        if not has_work_in_flight(run.git):  # otherwise the plan is taken up after the recovery
            await self._catch_up()
            # The label that undo or redo was given is the report's, and an edit could move it.
            if self._persons_plan and run.record.digest.mode == "plan":
                await self._persons_plan.bring_along()
        run.notice(f"Working on {branch.name}. Your checkout is left alone.")
        if branch.given:
            run.notice(f"--finish {branch.given} holds for the end of this run.")

    async def _catch_up(self) -> None:
        """If the branch has been merged into its base since the last run, go on from there."""
        own, moved = self._own, await self._branch.catch_up()
        if moved and await refs.resolve(self._run.git, f"HEAD:{own.plan}"):
            with own.storing() as stored:
                stored.plans[own.plan], stored.clashed, stored.pull_request = None, [], ""
                stored.marked_ready, stored.start = False, moved[1]
                stored.since = self._run.record.digest.started

    async def _keep_pull_request(self) -> PullRequestKeeper:
        run = self._run
        pull_request = PullRequestKeeper(run, self._own, self._title(), self._body, self._is_done)
        await pull_request.find()
        run.after_push.append(pull_request.after_push)
        run.after_end.append(pull_request.after_the_end)
        self._pull_request = pull_request
        return pull_request

    async def _deliver_pull_request(self, space: Workspace) -> None:
        pull_request = self._pull_request or await self._keep_pull_request()
        if not await pull_request.is_pushed():
            await publish(space.target, space.clean)
        await pull_request.deliver()

    def _title(self) -> str:
        """Return the plan's own title, or else that of its first task, an open one if it can."""
        try:
            plan = self._plan.read()
        except BadInput:
            return self._own.name
        headings = [each.title for each in plan.sections if each.level == 1]
        titles = [task.title for task in sorted(plan.tasks, key=lambda task: task.state == "done")]
        return one_line([*headings, *titles, self._own.name][0], 100)

    async def _body(self) -> str:
        """Return the report, and a line for each issue that the branch's finished tasks close."""
        base = await self._branch.base_commit()
        earlier = closed_issues(decode(await contents.content_in(self._main, base, self._own.plan)))
        numbers = sorted(closed_issues(read_text(self._plan.path)) - earlier)
        return await self._report() + "".join(f"\nCloses #{number}\n" for number in numbers)

    def _is_done(self) -> bool:
        try:
            return is_finished(self._plan.read())
        except BadInput:  # the run has said what is wrong with the plan
            return False
