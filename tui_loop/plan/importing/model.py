"""A task list from another tool, once read."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec import Struct


class ForeignTask(Struct, eq=False):
    id: str  # unique in its list
    title: str
    details: str = ""
    done: bool = False
    criteria: list[str] = []
    needs: list[str] = []  # ids
    subtasks: list[ForeignTask] = []
    rank: tuple[float, ...] = ()  # of the tasks whose needs are met, the lowest runs first
    by_person: bool = False
    held: str = ""  # why its own tool would not start it, such as "deferred"
    closes: int | None = None  # the number of a GitHub issue

    def with_subtasks(self) -> Iterator[ForeignTask]:
        yield self
        for subtask in self.subtasks:
            yield from subtask.with_subtasks()


class ForeignList(Struct):
    title: str
    tasks: list[ForeignTask]
    context: str = ""  # what every session should know
    criteria: list[str] = []  # of the whole list
    left_out: list[str] = []  # a sentence for each thing that is not imported
    held: list[ForeignTask] = []  # those that were taken out of `tasks`
    has_lasting_ids: bool = False  # so a task with a new title is still the same task
    if_empty: str = ""  # what to say when it has no tasks
