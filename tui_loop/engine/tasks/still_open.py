"""A box that is still open after its work has landed. It must not be started again and again."""

from __future__ import annotations

from collections import Counter
from functools import partial

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard
from tui_loop.plan.model import Task

MOST_LANDINGS = 3  # of one box that stays open, if it gains new boxes each time
_QUESTION = "Its work has landed, but its box stayed open. Tick it, or say what is left to do."


class StillOpen:
    def __init__(self, space: Workspace, guard: PlanGuard) -> None:
        self._space = space
        self._guard = guard
        self._landings: Counter[str] = Counter()

    def hand_over(self, name: str, before: Task) -> bool:
        """Make a box whose job has passed the person's, if the run would only repeat that job.

        `before` is the box as the job got it. Return whether the plan has a new question.
        """
        box = next(iter(self._guard.find([name])), None)
        if box is None or box.open_question or not select.is_pending(box):
            return False
        self._landings[name] += 1
        count = self._landings[name]
        if count > MOST_LANDINGS:  # so the question does not stay in the plan either
            raise Stop(
                f"The work on task {box.label} has landed {count} times, and its box is still "
                "open. Tick it, and look for what undoes changes to the plan, such as a hook."
            )
        known = {each.key for each in before.descendants()}
        if count < MOST_LANDINGS and any(each.key not in known for each in box.descendants()):
            return False
        self._guard.edit(partial(PlanFile.ask, task=box, question=_QUESTION, holds=False))
        text = f"Task {box.label} needs you: {_QUESTION}"
        self._space.run.notice(text, "warning", item=name, topic="needed")
        return True
