"""One cycle: the Executor's turn, the checks, the commit, and what the Planner is told of them.

Work that does not pass stays in the worktree for the next cycle to fix, and so does the work of
a cycle that was cut short. Nobody else works there, and no commit takes it unchecked.
"""

from __future__ import annotations

from contextlib import suppress

from msgspec.structs import replace

from tui_loop.engine.folders.rounds import only_old_failures
from tui_loop.engine.job import steps
from tui_loop.engine.job.attempt import attempt
from tui_loop.engine.job.converge import with_job_events
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.run.controls import Steered
from tui_loop.errors import Stop
from tui_loop.modes.supervise import loops, sessions, timeline, worktree
from tui_loop.modes.supervise.answers import ExecutorReport
from tui_loop.modes.supervise.context import SuperviseContext
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.controls import Steer
from tui_loop.repo import patches, refs
from tui_loop.text import one_line

_MOST_SILENT = 3  # cycles in a row with no report


class Cycle:
    def __init__(self, context: SuperviseContext) -> None:
        self._context = context
        self._entry = context.entry
        self._was_cut_short = bool(context.entry.base)
        self._timed_out = False

    async def run(self) -> None:
        context, entry = self._context, self._entry
        job = Job(
            space=context.space,
            item=entry.id,
            label=str(entry.number),
            title=timeline.title(entry),
            model_wrote_title=True,
            brief="\n".join(self._persons_words()),
            steps=[self._execute],
            # Last, so that the Planner has the checks' results whatever was reported.
            last_validators=[self._reported_ok],
            narrows_tests=True,
            subject=f"Cycle {entry.number}: {one_line(timeline.title(entry), 60)}",
            kind="cycle",
            ladder=[context.task.executor.choice],
            attempts=1,
            if_unchanged=steps.may_change_nothing,
        )
        outcome = await with_job_events(job, self._work)
        if outcome.failure and outcome.failure.only_old:  # every later cycle would end so too
            stop = only_old_failures(f"The work of cycle {entry.number}", outcome.failure)
            raise Stop(f"{stop}\nIt stays in {context.space.project}. {context.run.resume_hint}")
        if outcome.ending != "skipped":
            context.run.budget.count_jobs()
            self._hold_limits()

    async def _work(self, job: Job) -> Outcome:
        try:
            outcome = await job.run.controls.steerable(job.all_items, self._attempt(job))
        except Steered as steered:
            if not job.has_landed:
                await self._give_up(job, steered.control)
                return Outcome("skipped", failure=Failure(self._entry.failure))
            outcome = Outcome("done")
        except BaseException:
            with suppress(Stop, OSError):  # the journal then stays, for the next run
                await self._leave_work()
            raise
        await self._leave_work()
        await self._conclude(outcome)
        return outcome

    async def _attempt(self, job: Job) -> Outcome:
        context, space, entry = self._context, self._context.space, self._entry
        if context.task.step == "execute":
            await worktree.set_up(space, entry.id)
        work = await space.begin(job, with_files=True)
        if not entry.base:
            entry.base, entry.before = work.base, (await worktree.unfinished(space)).tree
            context.save()
        entry.checks = []
        return await attempt(job)

    async def _leave_work(self) -> None:
        if work := self._context.space.work:
            await uninterrupted(work.leave())

    def _persons_words(self) -> list[str]:
        entries = self._context.task.entries
        edits = [entry.text for entry in entries if entry.proposed]
        return [self._context.task.text, *edits, *(said for e in entries for said in e.heard)]

    async def _execute(self, attempt: Attempt) -> Failure | None:
        context, run, entry = self._context, self._context.run, self._entry
        if context.task.step == "execute":
            prompt = run.prompts.render(
                "supervise-instruction",
                number=entry.number,
                instruction=entry.text,
                skills=", ".join(entry.skills),
                checks="\n".join(f"- `{line}`" for line in context.space.place().checks),
                cut_short=self._was_cut_short,
            )
            prompt = f"{prompt.rstrip()}\n\n{steps.report_text(context.space)}"
            answer = await sessions.ask(
                context, context.task.executor, prompt, ExecutorReport, _objection
            )
            fault = answer.reply.fault
            failure = steps.take(attempt, answer.reply)
            self._timed_out = bool(fault and fault.timed_out)
            entry.report, entry.denied = answer.value, answer.reply.denied
            entry.fault = one_line(answer.problem, 600)
            if failure and (failure.blocked or answer.reply.report.is_unfinished):
                # Stored as failed, so that even a run that is killed now cannot commit the work.
                entry.report = entry.report and replace(entry.report, status="failed")
                entry.fault = failure.reason
                context.move("check")
                return failure
            context.move("check")
            if report := entry.report:
                said = one_line(report.summary, 400)
                run.notice(f"The Executor reports {report.status}: {said}", item=entry.id)
        if entry.report is None:
            return Failure(entry.fault.rstrip("."))
        attempt.notes.append(entry.text)
        return None

    async def _reported_ok(self, attempt: Attempt) -> Failure | None:
        report = self._entry.report
        if report and report.status != "ok":
            return Failure(f"The Executor reported {report.status}")
        return None

    async def _conclude(self, outcome: Outcome) -> None:
        context, space, entry = self._context, self._context.space, self._entry
        left = await worktree.unfinished(space)
        files = await self._changed_files(left.tree)
        held = outcome.last.changes.held if outcome.last else {}
        entry.files = files | {path: f"is never committed: it {why}" for path, why in held.items()}
        if failure := outcome.failure:
            entry.state, entry.failure, entry.output = "failed", failure.reason, failure.detail
        else:
            entry.state, entry.commit = "done", left.base if left.base != entry.base else ""
        context.move("plan", timeline.outcome(entry, left.changes.paths))

    async def _changed_files(self, now: str) -> dict[str, str]:
        git, entry = self._context.space.git, self._entry
        # After a pause of weeks, git may have collected a tree that no commit holds.
        before = entry.before if await refs.has_tree(git, entry.before) else entry.base
        changed = await patches.lines_changed_between(git, before, now)
        return {
            path: "+{} -{}".format(*lines) if lines else "(binary)"
            for path, lines in changed.items()
        }

    async def _give_up(self, job: Job, control: Steer) -> None:
        """End a cycle that the person stopped: put its work on a ref, and out of the tree."""
        context, entry = self._context, self._entry
        if not context.space.work:
            await context.space.begin(job, with_files=True)
        context.task.step, entry.report = "execute", None
        context.save()
        if await uninterrupted(context.space.abandon("stopped")):
            return context.move("check")
        removed = "All uncommitted work was removed from the tree."
        entry.base = ""
        if control.kind == "retry":
            context.run.limits.clear()
            return context.move(
                "execute", f"# The person restarted cycle {entry.number}\n\n{removed}"
            )
        entry.state, entry.failure = "skipped", "The person stopped it"
        if control.text.strip():
            context.task.messages.append(control.text)
        return context.move("plan", f"# The person stopped cycle {entry.number}\n\n{removed}")

    def _hold_limits(self) -> None:
        context, task = self._context, self._context.task
        unseen = task.cycles[task.loops_seen :]
        if self._timed_out:
            raise context.pause(f"the Executor's turn timed out. {self._entry.fault}")
        why = None
        if circles := loops.churn(unseen):
            why = f"this looks like a loop: {circles}."
        elif [cycle.report for cycle in unseen[-_MOST_SILENT:]] == [None] * _MOST_SILENT:
            why = f"the Executor gave no report in {_MOST_SILENT} cycles. {self._entry.fault}"
        elif failing := loops.failing(unseen):
            why = f"{failing}."
        if why and not task.messages:
            task.loops_seen = len(task.cycles)
            task.news.append(f"# tui-loop paused the task\n\nThe reason: {why} Try another way.")
            raise context.pause(why, '(--message "..." writes to the Planner)')


def _objection(report: ExecutorReport) -> str | None:
    if report.status == "needs_input" and not report.question.strip():
        return "the status needs_input needs a `question`"
    return None
