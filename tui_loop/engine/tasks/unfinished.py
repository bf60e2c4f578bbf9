"""The tasks that a run did not get done, and why: for later sessions, and for its last message."""

from __future__ import annotations

from dataclasses import dataclass, field

from tui_loop.engine.job.job import Failure
from tui_loop.engine.tasks import answers
from tui_loop.errors import Stop
from tui_loop.plan import select
from tui_loop.plan.labels import named
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.syntax import TO_VERIFY
from tui_loop.text import listing, one_line, plural

MOST_IN_A_ROW = 3  # failed tasks, in a run that keeps going
_MOST_TOLD = 20
_STAYS_OPEN = "stays open, since the checks fail only as they did before it"
_ACCEPT = "Fix those failures, or run again with --accept-failures."


@dataclass(slots=True)
class UnfinishedTasks:
    """The tasks that failed or wait, by their keys.

    So one that the person rewords is tried again.
    """

    failed: dict[str, str] = field(default_factory=dict)  # marked [!] in this run, with reasons
    refused: set[str] = field(default_factory=set)  # those of them whose work the judge refused
    left_open: set[str] = field(default_factory=set)  # held back only by older failures
    waiting: set[str] = field(default_factory=set)  # for a person
    # Boxes that share a job with one that waits, each with the key of that one.
    behind: dict[str, str] = field(default_factory=dict)
    removed: list[Task] = field(default_factory=list)  # they failed, and left the plan meanwhile
    in_a_row: list[Task] = field(default_factory=list)  # the failures since a task last passed

    @property
    def skipped_keys(self) -> set[str]:
        """The keys of the tasks whose boxes are open, and which this run does not try."""
        behind = (key for key, awaited in self.behind.items() if awaited in self.waiting)
        return {*self.left_open, *self.waiting, *behind}

    @property
    def has_failures(self) -> bool:
        return bool(self.failed or self.left_open or self.removed)

    def note_failure(self, task: Task, found: list[Task], failure: Failure) -> str:
        """Note that the task failed, and return what to tell. `found` is empty if it is gone."""
        # Observations of one broken thing fail together, and the task that fixes it comes next.
        if not (select.observed(task) and self.in_a_row and select.observed(self.in_a_row[-1])):
            self.in_a_row.append(task)
        title = one_line(task.title)
        if not found:
            self.removed.append(task)
            return (
                f"Task {task.label} failed: {title}\n"
                "It was removed from the plan meanwhile. To try it again, add it back."
            )
        if failure.only_old:
            self.left_open.add(found[0].key)
            return f"Task {task.label} {_STAYS_OPEN}: {title}\n{_ACCEPT}"
        self.failed[found[0].key] = failure.reason
        told = ", and tells the tasks after it what it showed" if select.observed(task) else ""
        what, why = "failed", ""
        if failure.blocked:
            what, why = "is blocked", f"{failure.reason}.\n"
        self.refused.discard(found[0].key)
        if failure.is_refusal:
            self.refused.add(found[0].key)
            why += f"To overrule the judge: tui-loop accept {task.label}\n"
        return (
            f"Task {task.label} {what} and is marked [!]: {title}\n{why}"
            f"To try it again, change [!] to [ ]; otherwise the next run skips it{told}."
        )

    def try_again(self, key: str) -> bool:
        """Follow the person's wish for a retry. Return whether the task had been left open."""
        self.in_a_row.clear()
        was_left_open = key in self.left_open
        self.left_open.discard(key)
        return was_left_open

    def too_many_in_a_row(self, plan: Plan) -> Stop:
        failures, _ = self.for_last_message(plan, plan.tasks)
        count = len(self.in_a_row)
        first = f"{count} tasks failed in a row, so the run ends. Look for a cause that they share."
        return Stop("\n".join([first, *failures]))

    def follow(self, plan: Plan) -> None:
        """Forget the tasks that the person has since ticked, reopened or removed."""
        for keys, state in ((self.skipped_keys, "open"), (set(self.failed), "failed")):
            for key in keys:
                if key not in plan.by_key or plan.by_key[key].state != state:
                    self.failed.pop(key, None)
                    self.left_open.discard(key)
                    self.waiting.discard(key)
        self.waiting = {key for key in self.waiting if waits_for_person(plan, key)}

    def for_prompt(self, plan: Plan) -> str:
        """Return a list of what is missing from the project, this run's failures first."""
        why = dict.fromkeys(self.waiting, "It waits for the person")
        why |= dict.fromkeys(self.left_open, "Its work could not be committed") | self.failed
        tasks = [task for task in plan.tasks if task.key in why or task.state == "failed"]
        tasks = sorted(tasks, key=lambda task: task.key not in why)[:_MOST_TOLD]
        return "\n".join(
            f"- {task.label} {one_line(task.title, 150)}: "
            f"{one_line(why.get(task.key, 'It failed or was skipped earlier'), 400)}."
            for task in tasks
            if not task.skipped
        )

    def for_last_message(self, plan: Plan, scope: list[Task]) -> tuple[list[str], list[str]]:
        """Return lines on the tasks in scope that failed, and lines on those that only wait."""
        failures = []
        if marked := [task for task in scope if task.state == "failed" and not task.skipped]:
            failures += [
                f"Not done: {plural(len(marked), 'task')} marked [!] ({named(marked)}).",
                "Change [!] to [ ] to try again.",
            ]
        if refused := [task.label for task in marked if task.key in self.refused]:
            commands = listing([f"tui-loop accept {label}" for label in refused], 5)
            failures.append(f"To overrule the judge: {commands}")
        if left_open := [task for task in scope if task.key in self.left_open]:
            failures += [f"Work {_STAYS_OPEN}: {named(left_open)}.", _ACCEPT]
        if self.removed:
            failures.append(f"Failed, and no longer in the plan: {named(self.removed)}.")
        waits = []
        if waiting := [task for task in scope if task.key in self.waiting]:
            waits.append(f"This needs a person: {named(waiting)}.")
            if asked := [answers.question_line(task) for task in waiting if task.open_question]:
                waits += [*asked[:_MOST_TOLD], answers.HOW_TO_ANSWER]
            else:
                waits.append("Run the same command at a terminal to answer.")
        if unverified := [task for task in scope if task.awaits_verifying]:
            waits.append(f"These criteria are yours to verify: {named(unverified)}.")
            waits.append(f"Tick each that holds. For a session on one, remove its [{TO_VERIFY}].")
        could_run = {task.key for task in select.pending(plan, self.skipped_keys)}
        could_run |= self.left_open | self.waiting
        if held := [
            task for task in scope if select.is_pending(task) and task.key not in could_run
        ]:
            waits.append(f"These wait for a task that is not done: {named(held)}.")
        return failures, waits


def waits_for_person(plan: Plan, key: str) -> bool:
    task = plan.by_key.get(key)
    return task is not None and task.state == "open" and select.observed(task)
