"""The job that resolves a merge conflict between a branch and the one that it was made from.

It works on the base's tip, for a branch of its own. So the pipeline sees the branch's work as the
change, and the person's newer commits as the code that was there.
"""

from __future__ import annotations

import re
from dataclasses import replace

from tui_loop import limits
from tui_loop.agents.choice import Choice
from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.starting_checks import set_up_checks, starting_checks
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.landing.target import Target
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.recovery import recover_lanes
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.files import read_file, read_text, write_atomic
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Item, ItemsChanged, Replayed
from tui_loop.records import branches
from tui_loop.repo import contents, merges, refs, waiting_branch, worktrees
from tui_loop.text import head, listing

_NAME = "resolve"
_TITLE = "Resolve the merge conflict"
_MARKER = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)
_TASK_KEPT = 20_000


async def resolve_conflict(space: Workspace, task: str, choice: Choice, base: str = "") -> None:
    """Move the branch that `space` works for to a checked merge with its base. Or raise Stop.

    `base` is the base's commit, if that is on a forge.
    """
    run, git, branch = space.run, space.target.git, space.target.branch
    safe = f"Nothing was merged; the work is on {branch}, in {git.root}."
    run.require_budget()
    await check_agents(run, [choice])  # a run with no task left has not done that
    aside = Target(run, git, f"tui-loop/resolving/{branches.short_name(branch)}")
    base = base or await worktrees.base_commit(run.checkout.git, branch)
    try:
        apart = await _workspace_for(aside, space, base)
        await set_up_checks(apart)
        await starting_checks(apart)
        resolution = _Resolution(apart, branch, task)
        run.emit(ItemsChanged((Item(_NAME, _TITLE, _NAME),)))
        outcome = await converge(await resolution.job(choice))
        run.emit(
            ItemsChanged((Item(_NAME, _TITLE, _NAME, "done" if outcome.passed else "failed"),))
        )
        if outcome.failure:
            raise Stop(f"The conflict was not resolved: {outcome.failure.reason}. {safe}")
        await _put_on_the_branch(space, base, await aside.tip(), safe)
    finally:
        await uninterrupted(refs.try_to_delete_branch(git, aside.branch))
    if resolution.conflicts:
        names = listing(resolution.conflicts)
        run.notice(f"A session resolved the conflict in {names}.", summary=True)


async def _workspace_for(aside: Target, space: Workspace, tip: str) -> Workspace:
    """Start the target's branch at the base's tip, and return a workspace that works for it."""
    shared, folder = replace(space.shared, target=aside), space.folder
    await refs.set_branch(aside.git, aside.branch, tip)
    await recover_lanes(shared)  # a killed session's work goes on a ref
    await waiting_branch.drop(aside.git, aside.branch)
    if folder.is_on_a_branch:
        folder = await shared.pool.take("work", tip)
    return Workspace(shared, folder, space.clean)


async def _put_on_the_branch(space: Workspace, base: str, resolved: str, safe: str) -> None:
    """Add one merge commit.

    As a commit of its own, the resolution would hide the tasks' commits from `undo` and `blame`.
    """
    clean, target = space.clean, space.target
    before = await target.tip()
    if resolved == base:
        await clean.reset(base)
        if problem := await merges.record_as_merged(clean.git, target.branch):
            raise Stop(f"{safe} {problem}")
        merge = await refs.commit_id(clean.git, "HEAD")
    else:
        merge = await merges.with_second_parent(clean.git, resolved, before)
        space.run.emit(Replayed({resolved: merge}))
        await clean.reset(merge)
    if not await target.add(merge, before, is_a_merge=True):
        raise Paused(await target.why_work_waits() or safe)


class _Resolution:
    def __init__(self, space: Workspace, branch: str, task: str) -> None:
        self._space = space
        own = space.run.own_branch
        self._plan_path = own.plan if own and own.has_own_plan else ""
        self._plan = space.git.root / self._plan_path if self._plan_path else None
        self._merged_plan: bytes | None = None
        self._branch = branch
        self._task = task
        self.conflicts: list[str] = []

    async def job(self, choice: Choice) -> Job:
        return Job(
            space=self._space,
            item=_NAME,
            label=_NAME,
            title=_TITLE,
            kind="repair",
            brief=self._task,
            made_from=await refs.commit_id(self._space.git, self._branch),
            steps=[
                self._bring_in,
                steps.session(self._prompt, role=_NAME),
                self._restore_plan,
                self._no_markers,
            ],
            subject=f"Merge {self._branch} with the newer commits",
            ladder=[choice],
            if_unchanged=steps.may_change_nothing,
        )

    async def _bring_in(self, attempt: Attempt) -> Failure | None:
        if attempt.number > 1 or attempt.is_restored:
            return None
        self.conflicts = await merges.merge_into_files(self._space.git, self._branch)
        name = self._plan_path
        if name in self.conflicts and not await self._merge_plan(name):
            return Failure(
                f"{name} conflicts too, and no session may change the plan, so it needs a merge "
                "by hand",
                final=True,
            )
        if self._plan and self._plan.is_file():
            self._merged_plan = read_file(self._plan, limits.PLAN)
        return None

    async def _merge_plan(self, name: str) -> bool:
        """Merge the plan by its tasks, and return whether that resolved its conflict."""
        git, theirs = self._space.git, PersonsPlan.of(self._space.run)
        assert theirs is not None
        fork = await refs.merge_base(git, "HEAD", self._branch)
        versions = [await contents.content_in(git, at, name) for at in (fork, self._branch, "HEAD")]
        merger = (await theirs.mergers())[name]
        merged = merges.merge_text(merger, *versions)
        if merged is None:
            return False
        write_atomic(git.root / name, merged)
        self.conflicts.remove(name)
        return True

    async def _restore_plan(self, _: Attempt) -> None:
        if self._plan and self._merged_plan is not None:
            write_atomic(self._plan, self._merged_plan)

    def _prompt(self, attempt: Attempt) -> str:
        return self._space.run.prompts.render(
            _NAME,
            files="\n".join(f"- {path}" for path in self.conflicts),
            branch=self._branch,
            task=head(self._task, _TASK_KEPT),
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(self._space),
        )

    async def _no_markers(self, _: Attempt) -> Failure | None:
        root = self._space.git.root
        files = [path for path in self.conflicts if (root / path).is_file()]
        if left := [path for path in files if _MARKER.search(read_text(root / path))]:
            return Failure(f"Conflict markers are left in {listing(left)}")
        return None
