"""The job that commits a revert: by itself, or with a session where later work is in the way."""

from __future__ import annotations

from collections.abc import Sequence

from tui_loop.engine.job import steps
from tui_loop.engine.job.attempt import attempt
from tui_loop.engine.job.converge import converge, with_job_events
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.turn.report import SessionReport
from tui_loop.engine.turn.request import Reply
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.plan.past import TaskCommit
from tui_loop.plan import select
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import SHARED_NOTES
from tui_loop.protocol.events import UNDO
from tui_loop.records.journal import REPEATABLE_JOB
from tui_loop.repo import reversals
from tui_loop.repo.log import JobCommit
from tui_loop.repo.reversals import Reversal
from tui_loop.text import listing, one_line


class Revert:
    def __init__(
        self, space: Workspace, landed: TaskCommit, commits: list[JobCommit], keys: Sequence[str]
    ) -> None:
        """`commits` are the landed one and its follow-ups. `keys` name the boxes to reopen."""
        self._space = space
        self._landed = landed
        self._commits = commits
        self._keys = keys
        self._subject = commits[0].subject
        self._what = f"{landed.id[:7]} {one_line(self._subject, 150)}"
        if landed.boxes and space.plan_guard:
            title = select.title_of(space.plan_guard.plan, landed.tasks)
            self._what = f"{landed.label} {one_line(title, 150)}"

    async def by_itself(self, reversal: Reversal) -> Outcome:
        job = self._job(reversal.paths)
        job.steps = [self._revert_all, self._describe]
        # The person asks for the earlier code, with the tests and settings that it had.
        job.waived = ("guards", "proof", "judge")
        job.attempts, job.if_unchanged = 1, steps.may_change_nothing
        return await with_job_events(job, self._try_once)

    async def with_a_session(
        self, reversal: Reversal, files: list[str], failure: Failure | None
    ) -> Outcome:
        """Revert what can be, and give the rest of these files to a session, and then the judge."""
        run = self._space.run
        run.require_budget()
        await check_agents(run)
        run.notice(f"Later work builds on {listing(files, 5)}, so a session parts the two.")
        commits = "\n".join(f"- {each.id} {each.subject}" for each in self._commits)

        def prompt(attempt: Attempt) -> str:
            return run.prompts.render(
                "undo",
                task=self._what,
                commits=commits,
                files="\n".join(f"- {path}" for path in files),
                feedback=steps.feedback_text(attempt),
                orders=steps.orders_text(self._space),
            )

        async def call_the_judge(attempt: Attempt) -> None:
            attempt.reasons_to_judge.append(f"a session resolved a conflict in {listing(files, 5)}")

        job = self._job(list(dict.fromkeys([*reversal.paths, *files])))
        job.brief = (
            "Take the work of these commits out of the project, with its tests, and keep all that "
            f"later commits do:\n{commits}\n\nThat changes these files:\n{job.brief}"
        )
        session = steps.session(prompt, role="resolve")
        job.steps = [self._revert_what_can_be, session, call_the_judge, self._describe]
        job.feedback = failure
        return await converge(job)

    def _job(self, paths: list[str]) -> Job:
        return Job(
            space=self._space,
            kind=REPEATABLE_JOB,
            item=UNDO + self._landed.id,
            label="",
            title=f"Undo {self._what}",
            brief="\n".join(paths),  # the tests in these may go
            steps=[],
            subject=f'Revert "{one_line(self._subject, 180)}"',
            waived=["proof"],
            reopens=self._keys,
            reverts=[commit.id for commit in self._commits],
        )

    async def _write(self) -> Reversal:
        """Revert in the sessions' folder, which may have newer commits of the person's."""
        space, ids = self._space, [commit.id for commit in self._commits]
        reversal = await reversals.reversal_of(
            space.git, ids, leave=space.target.plan_path, optional=SHARED_NOTES
        )
        await reversals.write(space.git, reversal)
        return reversal

    async def _revert_all(self, attempt: Attempt) -> Failure | None:
        if conflicts := (await self._write()).conflicts:
            return Failure(f"Your new commits change {listing(conflicts, 5)}", final=True)
        # This subject is tried if a hook refuses git's usual one.
        report = SessionReport(subject=f"revert: {one_line(self._subject, 60)}")
        attempt.reply = Reply(attempt.choice, report=report)
        return None

    async def _revert_what_can_be(self, attempt: Attempt) -> None:
        earlier = attempt.job.work.candidate
        if earlier is None or not earlier.changes.paths:
            await self._write()

    async def _describe(self, attempt: Attempt) -> None:
        landed = self._landed
        reopens = f", and reopens task {landed.label}" if landed.boxes else ""
        attempt.notes.append(f"This reverts commit {landed.id}{reopens}.")
        for each in self._commits[1:]:
            attempt.notes.append(f"This reverts commit {each.id}, which followed it up.")

    async def _try_once(self, job: Job) -> Outcome:
        space = self._space
        try:
            return await attempt(job)
        finally:
            if space.work and space.work.entry.commit:
                job.has_landed = await uninterrupted(space.abandon("interrupted"))
            elif space.work:  # a revert can be made again, so it is not kept
                await uninterrupted(space.work.discard())
