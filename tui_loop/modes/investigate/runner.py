"""Plan mode's loop, with an investigation's jobs and its rounds of replay."""

from __future__ import annotations

from pathlib import Path

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job, Outcome
from tui_loop.engine.tasks.action_gate import ActionDenied
from tui_loop.engine.tasks.action_runner import Observer
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.tasks.runner import TaskFailed, TaskRunner
from tui_loop.engine.tasks.suite import full_suite
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.modes.investigate import playbook, replay
from tui_loop.modes.investigate.cannot_start import could_not_start
from tui_loop.modes.investigate.case import Case
from tui_loop.modes.investigate.findings import FINDINGS, FOLDER, PICTURES, ReproductionStep
from tui_loop.modes.investigate.sessions import Sessions, fix_among
from tui_loop.observe.probe import Observation
from tui_loop.plan import select
from tui_loop.plan.model import Task
from tui_loop.prompts.notes import NOTES
from tui_loop.protocol.events import Item, ItemsChanged, ItemState
from tui_loop.repo import shelf
from tui_loop.text import one_line

ROUNDS = 3
_MOST_INSPECTIONS = 4  # in one round; the last cannot put the cause off by asking to see more
_REPLAY = "Replay the reproduction"


class Investigation(TaskRunner):
    takes_statuses = False  # its plan is ours, and each step has conditions of its own

    def __init__(self, space: Workspace, case: Case, path: Path, their_plans: list[str]) -> None:
        super().__init__(space, TaskDisplay(space.run))
        self.case = case
        self.spared = their_plans
        self._path = path
        self._sessions: Sessions | None = None
        space.shared.earlier.extend(case.seen)
        # Inside the worktree, sessions can look at them without asking.
        pictures = space.project / FOLDER / PICTURES / space.run.record.id
        self.observer = Observer(space, pictures=pictures)

    def save(self) -> None:
        self.case.seen = list(self.space.shared.earlier)
        self.case.save(self._path)

    async def resolve(self) -> None:
        """Work and replay until the reproduction passes. Raises Stop if it does not."""
        failed = [t for t in self.plan_guard.current().tasks if t.state == "failed"]
        self.plan_guard.file.set_state(
            [task for task in failed if not select.observed(task)], "open"
        )
        while True:
            await self.work()
            if not self.case.reproduction:
                raise Stop("There is no reproduction to replay. Give one with --repro.")
            await full_suite(self.space)
            seen = await self.replayed(self.case.reproduction, self.case.trusted, fixed=True)
            self.case.is_proven = seen.ok
            self.save()
            if seen.ok:
                return
            self._another_round(seen)
            if self.case.failed_rounds % ROUNDS == 0:
                raise Stop(f"The reproduction still fails after {self.case.failed_rounds} rounds.")

    def _another_round(self, seen: Observation) -> None:
        case = self.case
        case.failed_rounds += 1
        case.eliminate(
            f"Round {case.failed_rounds}'s fix, which did not work, for the cause: {case.cause}"
        )
        case.cause, case.symptom = "", str(seen)
        if (self.space.project / FOLDER / NOTES).exists():
            self.space.shared.earlier.append(
                f"The notes of earlier rounds are in {FOLDER}/{NOTES}."
            )
        self.save()
        lines = playbook.next_round(case.failed_rounds + 1)
        self.plan_guard.edit(lambda file: file.insert(len(file.data.splitlines()), lines))
        self.display.show(self.plan_guard.plan)

    async def replayed(
        self, steps: list[ReproductionStep], trusted: bool, *, fixed: bool
    ) -> Observation:
        """Replay as a job of its own, on the `fixed` code or else on the code that has the bug.

        It passes if the result is the one that `fixed` predicts.
        """
        code = await self.space.target.tip() if fixed else self.case.base
        results: list[Observation] = []
        label = f"R{self.case.failed_rounds + 1 if fixed else 0}"
        name = f"replay-{label}"

        async def step(attempt: Attempt) -> Failure | None:
            try:
                seen = await replay.replay(
                    attempt, self.observer, steps, code, trusted=trusted, is_frozen=fixed
                )
            except ActionDenied as refused:
                raise Stop(f"The reproduction was refused. {refused}.") from None
            if seen.ok and fixed and not await self._code_differs():
                seen = Observation(False, "It passes with no code changed, so it proves nothing")
            results.append(seen)
            if not (seen.ok or fixed) and could_not_start(seen, self.case):
                return Failure("It cannot start", final=True)
            if seen.ok == fixed:
                return None
            return Failure(seen.headline if fixed else "It passes", seen.detail, final=True)

        def show(state: ItemState) -> None:
            self.run.emit(ItemsChanged((Item(name, title, label, state),)))

        title = f"{_REPLAY} {'after' if fixed else 'before'} the fix"
        await self.run.between_jobs()
        show("open")
        job = Job(
            space=self.space, item=name, label=label, title=title, steps=[step], kind="replay"
        )
        outcome = await converge(job)
        show("done" if outcome.passed else "failed")
        if outcome.ending == "skipped":
            raise Stop("The replay was skipped, so nothing is proven.")
        return results[-1]

    async def _code_differs(self) -> bool:
        changed = await shelf.differing(self.space.git, self.case.base, "HEAD")
        return bool(fix_among(self.space, changed))

    def job_for(self, space: Workspace, tasks: list[Task], names: list[str]) -> Job:
        task = tasks[0]
        earlier = (t for t in self.plan_guard.plan.tasks if t.section is task.section)
        inspections = sum(t.title == playbook.INSPECT and t.state == "done" for t in earlier)
        may_observe = inspections + 1 < _MOST_INSPECTIONS and task.title != playbook.CLEAN_UP
        job = super().job_for(space, tasks, names)
        self._sessions = Sessions(job, self.case, self.save, self.observer, may_observe)
        return self._sessions.job

    async def do(self, tasks: list[Task]) -> list[TaskFailed]:
        task = tasks[0]
        if missing := self._missing_step(task):
            if any(t.title == missing and t.state == "failed" for t in self.plan_guard.plan.tasks):
                raise Stop(f"'{task.title}' cannot be done before '{missing}'.")
            self.plan_guard.edit(lambda file: file.insert(task.line - 1, playbook.lines([missing])))
            return []
        self._sessions = None
        try:
            return await super().do(tasks)
        finally:
            self.save()

    def _missing_step(self, task: Task) -> str | None:
        """Return the title of a step that must come first, however the plan was edited."""
        if task.title in (playbook.INSTRUMENT, playbook.FIX) and not self.case.reproduction:
            return playbook.REPRODUCE
        return playbook.INSPECT if task.title == playbook.FIX and not self.case.cause else None

    def record(self, outcome: Outcome, tasks: list[Task], names: list[str]) -> TaskFailed | None:
        failure = super().record(outcome, tasks, names)
        if self._sessions is None:
            return None  # an observation that fails is marked so, and is evidence for what follows
        (self.space.project / FOLDER / FINDINGS).unlink(missing_ok=True)
        if outcome.passed and (wanted := self._sessions.findings.observe):
            self._add_observations(wanted)
        reason = one_line(outcome.failure.reason, 300) if outcome.failure else ""
        return failure and TaskFailed(failure.item, f"'{tasks[0].title}' failed. {reason}.")

    def _add_observations(self, wanted: list[ReproductionStep]) -> None:
        lines = [playbook.observation(step) for step in wanted]
        upcoming = next(select.pending(self.plan_guard.current()), None)
        self.plan_guard.edit(
            lambda file: file.insert(
                upcoming.line - 1 if upcoming else len(file.data.splitlines()), lines
            )
        )
