"""The job that resolves a merge conflict between a branch and the one that it was made from.

It works in a worktree of its own, on the base's tip. So the pipeline sees the branch's work as the
change, and the person's newer commits as the code that was there.
"""

from __future__ import annotations

import re

from tui_loop.agents.choice import Choice
from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.starting import starting_checks
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.merging import MergeConflict, base_commit, plan_merger
from tui_loop.engine.workspace.recovery import recover
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.engine.workspace.worktrees import remove_worktree
from tui_loop.errors import Stop
from tui_loop.files import read_text, write_atomic
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Item, ItemsChanged, Option
from tui_loop.repo import contents, merges, refs, worktrees
from tui_loop.text import first_line, head, listing, trim

_NAME = "resolve"
_TITLE = "Resolve the merge conflict"
_MARKER = re.compile(r"^(<{7}|>{7}) ", re.MULTILINE)
_TASK_KEPT = 20_000
_OPTIONS = (Option("resolve", "Start a session", "y"), Option("keep", "Keep the branch", "k"))


async def offer_to_resolve(
    space: Workspace,
    conflict: MergeConflict,
    task: str,
    choice: Choice,
    *,
    approved: bool,
    resume_command: str,
) -> None:
    """Have a session resolve the conflict, if the person wants that. Otherwise raise Stop."""
    if not approved:
        answer = await space.run.questions.ask(
            "merge",
            "Have a session resolve the merge conflict?",
            _OPTIONS,
            default="keep",
            why=f"{conflict} A resolution must pass the checks.",
        )
        if answer.option != "resolve":
            command = f"{resume_command} --finish merge --approve"
            raise Stop(f"{conflict}\nTo have a session resolve it: {command}")
    await _resolve(space, conflict.branch, task, choice)


async def _resolve(space: Workspace, branch: str, task: str, choice: Choice) -> None:
    """Move the branch, which `space` is on, to a checked merge with its base. Or raise Stop."""
    run, root = space.run, space.git.root
    run.require_budget()
    await check_agents(run, [choice])  # a run with no task left has not done that
    tip = await base_commit(run.checkout.git, branch)
    path = root.with_name(f"{root.name}-{_NAME}")
    apart = await workspace_in(run, path, None, start=tip)
    await recover(apart)  # a killed session's work goes on a ref
    try:
        await worktrees.reset(apart.git, tip)
        await apart.checks.prepare()
        await starting_checks(apart)
        resolution = _Resolution(apart, space, branch, task)
        run.emit(ItemsChanged((Item(_NAME, _TITLE, _NAME),)))
        outcome = await converge(await resolution.job(choice))
        run.emit(
            ItemsChanged((Item(_NAME, _TITLE, _NAME, "done" if outcome.passed else "failed"),))
        )
        safe = f"Nothing was merged; the work is on {branch}, in {root}."
        if outcome.failure:
            raise Stop(f"The conflict was not resolved: {outcome.failure.reason}. {safe}")
        moved = await merges.record_as_merged(apart.git, branch)
        if moved.ok:
            moved = await merges.fast_forward(space.git, await refs.commit_id(apart.git, "HEAD"))
        if not moved.ok:
            raise Stop(f"git refused the resolved merge. {safe}\n{trim(moved.text, 1000)}")
        await space.tree.status()
        if resolution.conflicts:
            names = listing(resolution.conflicts)
            run.notice(f"A session resolved the conflict in {names}.", summary=True)
    finally:
        if apart.journal.entry is None:
            await uninterrupted(remove_worktree(run, path, disposable=True))


class _Resolution:
    def __init__(self, space: Workspace, source: Workspace, branch: str, task: str) -> None:
        self._space = space
        self._source = source  # the branch's own worktree
        self._plan = space.git.root / source.tree.plan if source.tree.plan else None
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
            subject=f"Combine with the newer commits: {first_line(self._task, 60)}",
            ladder=[choice],
            if_unchanged=steps.may_change_nothing,
        )

    async def _bring_in(self, attempt: Attempt) -> Failure | None:
        if attempt.number > 1 or attempt.is_taken_up:
            return None
        self.conflicts = await merges.merge_into_files(self._space.git, self._branch)
        name = self._source.tree.plan or ""
        if name in self.conflicts and not await self._merge_plan(name):
            return Failure(
                f"{name} conflicts too, and no session may change the plan, so it needs a merge "
                "by hand",
                final=True,
            )
        if self._plan and self._plan.is_file():
            self._merged_plan = self._plan.read_bytes()
        return None

    async def _merge_plan(self, name: str) -> bool:
        """Merge the plan by its tasks, and return whether that settled its conflict."""
        git, run = self._space.git, self._space.run
        fork = await refs.merge_base(git, "HEAD", self._branch)
        versions = [await contents.content_in(git, at, name) for at in (fork, "HEAD", self._branch)]
        merger = (await plan_merger(self._source, PersonsPlan.of(run)))[name]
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
