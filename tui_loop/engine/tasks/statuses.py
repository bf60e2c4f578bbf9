"""Acting on what a session says that its box is: too large, no change, a person's, half a pair."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tui_loop.engine.job import steps
from tui_loop.engine.job.given_commands import run_given_command
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.resume import note_finished
from tui_loop.engine.tasks.carried_work import MOST_CARRIES, Carried, Carrier
from tui_loop.engine.turn.report import BOX_STATUSES
from tui_loop.engine.turn.request import Reply
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.work.work import Work
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import parts, select
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Task
from tui_loop.process.child import uninterrupted
from tui_loop.repo import shelf
from tui_loop.secret_filter import mask
from tui_loop.text import listing, one_line

_CARRIED = (
    "An earlier session has done {label}, and its changes are in the work tree. The checks may "
    "fail until your task is done too. Keep that work: all of it lands in one commit."
)
_ASKED = (
    "The work of the session that asked is in the work tree. Keep what fits the answer, and take "
    "out the rest."
)
_CONFLICTS = (
    "The changes to {files} met newer ones, so make those again; `git show {ref}` has them."
)
_STANDS_ALONE = (
    "The status `with_next` does not count here, since {why}. Make the checks pass with this task, "
    "or report `needs_person` or `blocked`."
)
_WITH_CARRIED = "+carried"  # in the name of a ref whose work went on from carried work
_NO_PART = "A `partial` report needs the tasks that are left in `remaining`, and some work done."
_NO_CHANGE = (
    "Task {label} asks for no change to any file, only to read, run or verify, and the author has "
    "done that. The claim is false if the task asks for anything to be built or written, if only a "
    "person can do it, or if what it verifies does not hold."
)
_ALL_DONE = (
    "The change does all of these tasks, although a session changed nothing for one of them."
)
_DONE_EARLIER = "The project does all of this already, so nothing is changed."


def findings_of(attempt: Attempt) -> str:
    """Return what the session found, if it reported that its box asks for no change."""
    reply = attempt.reply
    if reply is None or reply.report.status != "no_change":
        return ""
    found = reply.report.reason or one_line(reply.message[-4000:], 4000)
    return attempt.job.space.without_its_path(found)


class BoxStatuses:
    """The statuses of the sessions of one job. `names` are those of its boxes in the guard."""

    def __init__(
        self,
        space: Workspace,
        guard: PlanGuard,
        names: list[str],
        carrier: Carrier,
        next_box: Callable[[list[Task]], Task | None],
    ) -> None:
        """`next_box` returns the box that an agent would do after these, if there is one."""
        self._space = space
        self._guard = guard
        self._names = names
        self._carrier = carrier
        self._next_box = next_box
        boxes = guard.find(names)
        self.carried: Carried | None = carrier.of(guard.plan, boxes[0]) if boxes else None
        self._conflicts: list[str] = []
        self._brought: frozenset[tuple[str, str]] | None = None  # the carried work's files
        self._has_begun = False
        self._has_asked_work = False
        self._refs: list[str] = []  # of the earlier work that was put in
        self._cannot_carry = ""
        self._had_a_command_refused = False

    def own(self, boxes: list[Task]) -> list[Task]:
        """Return the boxes that the carried work has not done."""
        return [box for box in boxes if not (self.carried and box.key in self.carried.keys)]

    async def bring_earlier_work(self, work: Work) -> None:
        """Put in the carried work. A job's first start also gets that of a session that asked."""
        asked = None if self._has_begun else await self._asked_work()
        self._has_begun, self._has_asked_work = True, asked is not None
        self._refs = self.carried.refs if self.carried else []
        if self._refs:
            kept = [await Candidate.in_commit(self._space.git, ref) for ref in self._refs]
            self._brought = frozenset(file for each in kept for file in each.own_files)
        if asked:
            self._refs = [asked] if _WITH_CARRIED in asked else [*self._refs, asked]
        self._conflicts = []
        if self._refs:
            first, *more = self._refs
            self._conflicts = await work.bring_back(first, self._space.clean, more)

    async def _asked_work(self) -> str | None:
        """Return the ref with the work of the last session that asked about one of the boxes."""
        boxes = self.own(self._guard.find(self._names))
        endings = tuple(f"-{box.key}" for box in boxes if box.questions)
        names = await shelf.names_under(self._space.git, "asked") if endings else set()
        latest = max((name for name in names if name.endswith(endings)), default=None)
        return latest and f"refs/tui-loop/{latest}"

    @property
    def has_nothing_to_add(self) -> bool:
        """Whether the carried work only needs checking, as the box that it waited for is gone."""
        return self.carried is not None and not self.own(self._guard.find(self._names))

    def for_prompt(self) -> str:
        """Return what the session must know of earlier sessions' work."""
        told = []
        if self.carried and (done := self.carried.boxes(self._guard.plan)):
            titles = (f"{box.label} ({one_line(box.title, 200)})" for box in select.work_in(done))
            told.append(_CARRIED.format(label=listing(list(titles), 30)))
        if self._has_asked_work:
            told.append(_ASKED)
        if self._conflicts:
            told.append(_CONFLICTS.format(files=listing(self._conflicts), ref=" ".join(self._refs)))
        if self._cannot_carry:
            told.append(_STANDS_ALONE.format(why=self._cannot_carry))
        return "\n\n".join(told)

    async def act(self, attempt: Attempt) -> Failure | None:
        """Act on the status in the attempt's report. It is the job's `on_report`."""
        reply, boxes = attempt.reply or Reply(attempt.choice), self._guard.find(self._names)
        status = reply.report.status
        if self._conflicts and attempt.reply is None:
            return Failure("The carried work conflicts with newer commits")
        if status in BOX_STATUSES and not boxes:
            return replace(steps.not_done(reply), final=True)  # it has left the plan
        if status == "needs_person":
            return await self._ask(attempt, boxes, steps.reason_in(reply), holds=reply.report.hold)
        if status == "partial":
            return await self._split(attempt, reply, boxes)
        if status == "no_change":
            return await self._claim_no_change(attempt, reply, boxes)
        if status == "with_next":
            await self._carry(attempt, boxes)
        if self.carried and self._has_idle_box(attempt, boxes):
            attempt.claim = _ALL_DONE if attempt.has_work else _DONE_EARLIER
        return None

    def _has_idle_box(self, attempt: Attempt, boxes: list[Task]) -> bool:
        """Return whether one of the boxes had a session that changed nothing."""
        if not attempt.has_work or (self.carried and self.carried.has_idle_box):
            return True
        return bool(self.own(boxes)) and attempt.work.own_files == self._brought

    async def _claim_no_change(
        self, attempt: Attempt, reply: Reply, boxes: list[Task]
    ) -> Failure | None:
        """Run the session's command, and leave its claim for the judge."""
        job, space, line = attempt.job, self._space, reply.report.command
        claim = _NO_CHANGE.format(label=select.label_of(self.own(boxes) or boxes))
        if line:
            ran = await run_given_command(
                space, line, attempt.work, item=job.item, label=job.label, folder=space.clean
            )
            shown = one_line(line, 300)
            if ran.why_not_run:
                reason = f"The session's command `{shown}` was not run: {ran.why_not_run}"
                if self._had_a_command_refused or attempt.number >= job.most_attempts:
                    return await self._ask(attempt, boxes, f"{reason}. Run it, or allow it.")
                self._had_a_command_refused = True
                return Failure(reason, advice="Give a command that is allowed.")
            if ran.failure:
                return replace(ran.failure, advice="So the task does not hold yet. Make it hold.")
            claim += f" tui-loop ran the author's command `{shown}`, and it passed."
        if self.carried:
            claim += f" {_ALL_DONE}"
        attempt.claim = claim
        if found := findings_of(attempt):
            which = "last task" if self.carried else "task"
            attempt.notes.append(f"The {which} asks for no change. Its session found: {found}")
            attempt.for_the_person = mask(found)
        return None

    def _first_own(self, boxes: list[Task]) -> Task:
        return select.work_in(self.own(boxes) or boxes)[0]

    async def _ask(
        self, attempt: Attempt, boxes: list[Task], question: str, *, holds: bool = False
    ) -> Failure | None:
        """Make the box the person's, and put the work away."""
        run, task = self._space.run, self._first_own(boxes)
        question = mask(question)
        if not self.carried and select.can_run_apart(boxes):
            await self._part_the_batch(attempt, question)
            return None
        trial = self._guard.file.in_memory(self._guard.file.data).ask(task, question, holds=holds)
        if not trial.by_key[task.key].open_question:  # as inside a comment that its title opens
            return Failure(f"Blocked: {question.rstrip('.')}", final=True, blocked=True)
        self._guard.edit(lambda file: file.ask(task, question, holds=holds))
        self._space.note_plan_edit()
        name = shelf.new_name("asked", attempt.job.label)
        if self.carried:
            name += _WITH_CARRIED
        keep_as = f"{name}-{task.key}", f"tui-loop: asked: {attempt.job.title}"
        await uninterrupted(attempt.job.work.shelve("asked", keep_as))
        attempt.ending, attempt.for_the_person = "asked", question
        text = f"Task {task.label} needs you: {question}"
        if holds:
            text += " Nothing after it starts until you answer."
        run.notice(text, "warning", item=attempt.job.item, topic="needed")
        return None

    async def _part_the_batch(self, attempt: Attempt, question: str) -> None:
        """End a batch with no box marked, since the report does not say which is the person's."""
        await uninterrupted(attempt.job.work.shelve("asked"))
        attempt.ending, attempt.for_the_person = "asked", question
        text = f"One task of the batch needs you, so they now run one at a time: {question}"
        self._space.run.notice(text, item=attempt.job.item)

    async def _split(self, attempt: Attempt, reply: Reply, boxes: list[Task]) -> Failure | None:
        """Let the work go on as a part, whose commit adds the rest to the plan."""
        task, titles = self._first_own(boxes), list(map(mask, reply.report.remaining))
        is_no_progress = not attempt.has_work and len(titles) == 1
        if task.criterion_of:
            return steps.not_done(reply)
        if not titles or is_no_progress:
            failure = steps.not_done(reply)
            return replace(failure, advice=f"{_NO_PART} {failure.advice}")
        if why := parts.why_not_split(self._guard.file, task, titles):
            question = f"{why}. Say how to go on. Left: {one_line('; '.join(titles), 1000)}"
            return await self._ask(attempt, boxes, question)
        attempt.parts = {self._guard.name_of(task): titles}
        return None

    async def _carry(self, attempt: Attempt, boxes: list[Task]) -> None:
        """Hand the work on to the next box. If there is none, it is checked as it stands."""
        following = self._next_box(boxes)
        if following is None:
            self._cannot_carry = "no task for an agent follows this one in this run"
        elif self.carried and self.carried.count >= MOST_CARRIES:
            self._cannot_carry = f"the work has been carried {MOST_CARRIES} times already"
        else:
            note_finished(attempt)
            is_idle = self._has_idle_box(attempt, boxes)
            await uninterrupted(
                self._carrier.carry(attempt, boxes, following, self.carried, has_idle_box=is_idle)
            )
            text = (
                f"Task {attempt.job.label} cannot pass alone, so it lands with {following.label}."
            )
            self._space.run.notice(text, item=attempt.job.item)
