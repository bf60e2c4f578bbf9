"""The tasks that a run did not get done, and why: for later sessions, and for its last message."""

from __future__ import annotations

from dataclasses import dataclass, field

from tui_loop.plan import select
from tui_loop.plan.model import Plan, Task
from tui_loop.text import listing, one_line, plural

PLAN_UPDATE = "tui-loop: update the plan"  # the subject of a commit that holds only the plan
_MOST_TOLD = 20


@dataclass(slots=True)
class UnfinishedTasks:
    """Tasks are known by their keys, so one that the person rewords is tried again."""

    failed: dict[str, str] = field(default_factory=dict)  # marked [!] in this run, with reasons
    left_open: dict[str, str] = field(default_factory=dict)  # not their fault; with the cures
    waiting: set[str] = field(default_factory=set)  # for a person
    removed: list[Task] = field(default_factory=list)  # they failed, and left the plan meanwhile

    @property
    def passed_over(self) -> set[str]:
        """Return the keys of the tasks whose boxes are open, and which this run does not try."""
        return {*self.left_open, *self.waiting}

    @property
    def has_failures(self) -> bool:
        return bool(self.failed or self.left_open or self.removed)

    def follow(self, plan: Plan) -> None:
        """Forget the tasks that the person has since ticked, reopened or removed."""
        for keys, state in ((self.passed_over, "open"), (set(self.failed), "failed")):
            for key in keys:
                if key not in plan.by_key or plan.by_key[key].state != state:
                    self.failed.pop(key, None)
                    self.left_open.pop(key, None)
                    self.waiting.discard(key)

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
        failures = [*self.left_open.values()]
        if marked := [task for task in scope if task.state == "failed" and not task.skipped]:
            failures[:0] = [
                f"Not done: {plural(len(marked), 'task')} marked [!] ({named(marked)}).",
                "Change [!] to [ ] to try again.",
            ]
        if self.removed:
            failures.append(f"Failed, and no longer in the plan: {named(self.removed)}.")
        waits = []
        if waiting := [task for task in scope if task.key in self.waiting]:
            waits.append(f"This needs a person: {named(waiting)}.")
            waits.append("Run the same command at a terminal to answer.")
        could_run = {task.key for task in select.pending(plan, self.passed_over)} | self.passed_over
        if held := [
            task for task in scope if select.is_pending(task) and task.key not in could_run
        ]:
            waits.append(f"Not started, since what they depend on is not done: {named(held)}.")
        return failures, waits


def is_open(plan: Plan, key: str) -> bool:
    return key in plan.by_key and plan.by_key[key].state == "open"


def named(tasks: list[Task]) -> str:
    return listing([f"{task.label} {one_line(task.title, 60)}" for task in tasks], 5)
