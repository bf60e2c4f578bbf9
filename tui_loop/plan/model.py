"""What a plan holds, once read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

State = Literal["open", "done", "failed", "unknown"]


class Section(Struct, eq=False):
    """A heading, and the prose under it."""

    title: str
    level: int
    line: int
    parent: Section | None
    prose: list[str] = []
    is_bugs: bool = False
    is_stage: bool = False
    is_batch: bool = False
    has_tasks: bool = False

    def lineage(self) -> list[Section]:
        """This section and those around it, outermost first."""
        return [*self.parent.lineage(), self] if self.parent else [self]


class Task(Struct, eq=False):
    key: str  # stays the same while the task's title and those above it do
    label: str
    line: int  # from 1
    column: int  # of the character inside the box
    indent: int
    marker: str
    state: State
    title: str
    tags: tuple[str, ...]
    section: Section
    stage: Section | None
    parent: Task | None
    depth: int
    skipped: str = ""  # why the settings pass this task over
    body_lines: list[str] = []
    ruled_out: list[str] = []
    children: list[Task] = []
    needs: list[Task] = []

    @property
    def body(self) -> str:
        if not self.body_lines:
            return ""
        import textwrap

        return textwrap.dedent("\n".join(self.body_lines)).strip("\n")

    def ancestors(self) -> list[Task]:
        """Outermost first."""
        return [*self.parent.ancestors(), self.parent] if self.parent else []

    def descendants(self) -> Iterator[Task]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def tag(self, name: str) -> str | None:
        """The value of this task's `[NAME:value]` tag."""
        return next((t[len(name) + 1 :] for t in self.tags if t.startswith(f"{name}:")), None)

    @property
    def is_observation(self) -> bool:
        """Whether a person or a probe does this task, and no agent."""
        return "USER" in self.tags or self.tag("AUTO") is not None


class Warning(Struct, frozen=True):
    line: int
    message: str


class Plan(Struct, eq=False):
    description: str
    tasks: list[Task]  # every box, in file order
    sections: list[Section]
    warnings: list[Warning]
    by_key: dict[str, Task]
    bugs: list[Task]
    unknown_markers: dict[str, int]  # marker -> the first line that has it
    faults: list[Warning] = []  # any of these keeps it from running
    has_dependencies: bool = False
