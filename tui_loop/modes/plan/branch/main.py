"""What a `--branch` run does before and after its work."""

from __future__ import annotations

import os
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress

from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.job.resolving import offer_to_resolve
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.landing.remote import publish
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace import merging
from tui_loop.engine.workspace.opening import add_lane, shared_for
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.engine.workspace.worktrees import remove_worktree, say_what_is_missing
from tui_loop.errors import BadInput
from tui_loop.files import decode, read_text
from tui_loop.modes.plan.branch.pull_request import PullRequestKeeper
from tui_loop.modes.plan.finish import is_finished
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing.closing import closed_issues
from tui_loop.records import branches
from tui_loop.records.journal import Journal
from tui_loop.repo import contents, merges, patches, refs, worktrees
from tui_loop.text import one_line


class BranchRun:
    def __init__(
        self,
        run: Run,
        branch: OwnBranch,
        report: Callable[[], Awaitable[str]],
        *,
        pr: bool,
        finish: merging.BranchOutcome | None,
        approve: bool,
    ) -> None:
        self._run = run
        self._branch = branch
        self._main = branch.checkout.git
        self._report = report
        self._pr = pr
        self._finish = finish
        self._approve = approve
        self._plan = PlanFile(branch.worktree / branch.plan, run.config.plan)
        self._persons_plan = PersonsPlan.of(run)
        self._fate: merging.BranchOutcome | None = None

    async def around(self, mode: Mode) -> str:
        """Make the worktree ready, run the mode in it, and deliver the branch."""
        run = self._run
        run.cleanup.push_async_callback(self._remove_if_merged)  # after what else uses it
        await self._prepare()
        pull_request = await self._keep_pull_request() if self._pr else None
        try:
            closing_message = await mode(run)
            if pull_request is None:
                await self._offer()
                if self._finish:
                    with self._branch.storing() as stored:
                        stored.finish, stored.yes = None, False
            elif await self._has_work():
                await self._push_the_rest(pull_request)
                await pull_request.deliver()
            return closing_message
        finally:
            self._tell_where_the_marks_are()
            if pull_request and pull_request.url:
                pull_request.tell_state()
            elif self._fate is None:
                where = shlex.quote(str(self._branch.worktree))
                run.notice(f"The work is on {self._branch.name}, in {where}.", summary=True)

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
        plan = self._plan if self._plan.path.exists() else None
        return await add_lane(shared_for(self._run, self._run.git, self._branch.name, plan))

    async def _prepare(self) -> None:
        run, branch = self._run, self._branch
        is_new = not (run.git.state_dir / worktrees.READY).exists()
        journal = Journal(run.git.state_dir)
        was_killed = journal.exists()
        if not was_killed:  # otherwise the plan is taken up once the tree is recovered
            await self._catch_up()
            # The label that undo or redo was given is the report's, and an edit could move it.
            if self._persons_plan and run.record.digest.mode == "plan":
                await self._persons_plan.bring_along()
        run.notice(f"Working on {branch.name}, in {run.project}. Your checkout is left alone.")
        if self._finish:
            run.notice(f"--finish {self._finish} holds for the end of this run.")
        if is_new:
            settings = str((run.project / PROJECT_FILE).relative_to(branch.worktree))
            await say_what_is_missing(run, branch.worktree, brought=[branch.plan, settings])

    async def _catch_up(self) -> None:
        """If the branch has been merged into its base since the last run, go on from there."""
        git, branch = self._run.git, self._branch
        tip = await merging.base_commit(self._main, branch.name)
        is_behind = tip != await refs.commit_id(git, "HEAD")
        if is_behind and await refs.is_ancestor(git, "HEAD", tip):
            is_moved = (await merges.fast_forward(git, tip)).ok
            if is_moved and await refs.resolve(git, f"HEAD:{branch.plan}"):
                with branch.storing() as stored:
                    stored.plans[branch.plan], stored.clashed, stored.pull_request = None, [], ""
                    stored.marked_ready, stored.start = False, tip
                    stored.since = self._run.record.digest.started

    async def _keep_pull_request(self) -> PullRequestKeeper:
        run = self._run
        pull_request = PullRequestKeeper(
            run, self._branch, self._title(), self._body, self._is_done
        )
        await pull_request.find()
        run.after_push.append(pull_request.after_push)
        run.after_end.append(pull_request.after_the_end)
        return pull_request

    async def _push_the_rest(self, pull_request: PullRequestKeeper) -> None:
        if not await pull_request.is_pushed():
            space = await self._workspace()
            await publish(space.target, space.clean)

    def _title(self) -> str:
        """Return the plan's own title, or else that of its first task, an open one if it can."""
        try:
            plan = self._plan.read()
        except BadInput:
            return self._branch.name
        headings = [each.title for each in plan.sections if each.level == 1]
        titles = [task.title for task in sorted(plan.tasks, key=lambda task: task.state == "done")]
        return one_line([*headings, *titles, self._branch.name][0], 100)

    async def _body(self) -> str:
        """Return the report, and a line for each issue that the branch's finished tasks close."""
        base = await merging.base_commit(self._main, self._branch.name)
        earlier = closed_issues(
            decode(await contents.content_in(self._main, base, self._branch.plan))
        )
        numbers = sorted(closed_issues(read_text(self._plan.path)) - earlier)
        return await self._report() + "".join(f"\nCloses #{number}\n" for number in numbers)

    def _is_done(self) -> bool:
        try:
            return is_finished(self._plan.read())
        except BadInput:  # the run has said what is wrong with the plan
            return False

    async def _has_work(self) -> bool:
        base = await merging.base_commit(self._main, self._branch.name)
        return bool(await patches.branch_patch(self._main, base, self._branch.name))

    async def _offer(self) -> None:
        """Merge, open a pull request, or keep, once the plan is done or --finish says so."""
        if not (self._finish or self._is_done()):
            return
        space, name = await self._workspace(), self._branch.name
        fate = (await merging.ask_outcome(space, name, given=self._finish)).option
        if fate == "pr":
            pull_request = await self._keep_pull_request()
            await self._push_the_rest(pull_request)
            await pull_request.deliver()
            pull_request.tell_state()
            self._fate = "pr"
        else:
            try:
                self._fate = await merging.carry_out(space, name, fate, "", "")
            except merging.MergeConflict as conflict:
                await self._resolve(space, conflict)
                await self._offer()

    async def _resolve(self, space: Workspace, conflict: merging.MergeConflict) -> None:
        plan = os.path.relpath(self._branch.persons_plan)
        named = [] if plan == "PLAN.md" else ["--file", plan]
        await offer_to_resolve(
            space,
            conflict,
            f"{self._title()}\n\nThe tasks are in {self._branch.plan}. Leave that file as it is.",
            ladder(self._run.config)[0],
            approved=self._approve,
            resume_command=shlex.join(["tui-loop", *named, "--branch", self._branch.name]),
        )

    async def _remove_if_merged(self) -> None:
        main, branch = self._main, self._branch
        if self._fate != "merge":
            return
        is_committed = await refs.resolve(main, f"refs/heads/{branch.name}:{branch.plan}")
        is_here = await worktrees.base_of(main, branch.name) == await worktrees.current_branch(main)
        if branch.has_own_plan and not (is_committed or is_here):
            return  # only the worktree's copy of the plan has the ticks
        if await remove_worktree(self._run, branch.worktree):
            branches.forget(main.state_dir, branch.name)
            if await worktrees.is_our_branch(main, branch.name):
                await refs.try_to_delete_branch(main, branch.name)
