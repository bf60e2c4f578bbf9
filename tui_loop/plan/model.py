"""What a plan holds, once read."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from tui_loop.plan.syntax import TO_VERIFY

BoxState = Literal["open", "done", "failed", "unknown"]


class Section(Struct, eq=False):
    """A heading, and the prose under it."""

    title: str
    level: int
    line: int
    parent: Section | None
    prose: list[str] = []
    box_before: dict[
        int, str
    ] = {}  # by the index of a line of prose: the title of the box above it
    is_bugs: bool = False
    is_stage: bool = False
    is_batch: bool = False
    has_tasks: bool = False

    def lineage(self) -> list[Section]:
        """Return this section and those around it, outermost first."""
        return [*self.parent.lineage(), self] if self.parent else [self]


class Question(Struct, eq=False):
    """What a session needs from the person, as an `[ASKED]` or `[HOLD]` line under a task says."""

    text: str
    holds: bool  # nothing after the task may start while it is open
    last_line: int  # its own, or that of its answer
    answer: str | None = None


class Task(Struct, eq=False):
    key: str  # stays the same while the task's title and those above it do
    label: str
    line: int  # from 1
    column: int  # of the character inside the box
    indent: int
    marker: str
    state: BoxState
    title: str
    tags: tuple[str, ...]
    section: Section
    stage: Section | None
    parent: Task | None
    depth: int
    skipped: str = ""  # why a run passes this task over
    is_dropped: bool = False  # it is struck out, out of scope, or a step of a ticked task
    body_lines: list[str] = []
    ruled_out: list[str] = []
    questions: list[Question] = []
    children: list[Task] = []
    needs: list[Task] = []
    criterion_of: Criteria | None = None  # set if this box is a criterion, and no task
    criteria: list[Criteria] = []  # the lists that judge this task
    group: Group | None = None
    only_checks: bool = False  # it is Kiro's checkpoint, which says only to run the tests
    has_own_work: bool = False  # its text is work, and its subtasks only add to it

    @property
    def body(self) -> str:
        if not self.body_lines:
            return ""
        import textwrap

        return textwrap.dedent("\n".join(self.body_lines)).strip("\n")

    def ancestors(self) -> list[Task]:
        """Return the tasks above this one, outermost first."""
        return [*self.parent.ancestors(), self.parent] if self.parent else []

    def descendants(self) -> Iterator[Task]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def tag(self, name: str) -> str | None:
        """Return the value of this task's `[NAME:value]` tag."""
        return next((t[len(name) + 1 :] for t in self.tags if t.startswith(f"{name}:")), None)

    @property
    def is_observation(self) -> bool:
        """Whether a person or a probe does this task, and no agent."""
        return bool(self.tags) and ("USER" in self.tags or self.tag("AUTO") is not None)

    @property
    def is_for_the_person(self) -> bool:
        """Whether this task, or one above it, is tagged `[USER]`."""
        return "USER" in self.tags or (self.parent is not None and self.parent.is_for_the_person)

    @property
    def is_for_an_agent(self) -> bool:
        """Whether a session may do this box, or one of its subtasks."""
        if self.is_for_the_person or self.is_dropped:
            return False
        return not (self.is_observation and all(each.criterion_of for each in self.children))

    @property
    def awaits_verifying(self) -> bool:
        """Whether this is an open criterion that was left to the person. It holds up nothing."""
        return self.state == "open" and self.criterion_of is not None and TO_VERIFY in self.tags

    @property
    def open_question(self) -> Question | None:
        """The question that the person must answer before this task gets another session."""
        if self.questions and self.questions[-1].answer is None:
            return self.questions[-1]
        return None

    @property
    def shown_tags(self) -> tuple[str, ...]:
        """Its tags for the front ends, which show a task that waits for an answer as `[USER]`."""
        tags = tuple(tag for tag in self.tags if not (tag == "TASK" and self.is_part))
        if self.open_question and self.state == "open":
            return (*tags, "USER")
        return tags

    @property
    def is_heading(self) -> bool:
        """Whether it is written `### [ ] Title`. All that is under that heading belongs to it."""
        return self.indent < 0

    @property
    def is_part(self) -> bool:
        """Whether a session wrote this box, for what was left of the task above it."""
        return "PART" in self.tags and self.parent is not None

    @property
    def is_split(self) -> bool:
        return any(child.is_part for child in self.children)

    @property
    def whole(self) -> Task:
        """The person's task that this box is a part of, or else the box itself."""
        return self.parent.whole if self.parent and self.is_part else self

    @property
    def is_leaf(self) -> bool:
        """Whether this box is itself work: it has no subtask that would do it."""
        if not self.children or self.criterion_of:
            return not self.children
        if all(child.is_dropped for child in self.children):
            return True
        ours = [each for each in self.children if each.is_for_an_agent]
        if self.has_own_work and not any(child.is_unfinished for child in self.children):
            return True
        if (self.is_heading or self.has_own_work) and not ours:
            return not self.is_for_the_person
        if not all(each.criterion_of for each in ours):
            return False
        boxes = (box for each in ours for box in (each, *each.descendants()) if not box.skipped)
        innermost = [box for box in boxes if box.criterion_of and not box.children]
        return any(each.is_unfinished for each in innermost or ours)

    @property
    def is_unfinished(self) -> bool:
        return self.state != "done" and not self.skipped


class Criteria(Struct, eq=False):
    """Boxes that say when a task or a phase is done. They are judged with its last task."""

    parent: Task | None  # the task that they are indented under
    section: Section  # the phase that they belong to, if they have no parent
    heading: Section | None  # their own heading, if they have one
    boxes: list[Task] = []
    work: list[Task] = []  # the tasks that they judge; with none, the section is the task

    def unfinished_work(self) -> Iterator[Task]:
        """Return the tasks that must still land before these boxes are ticked, the last first."""
        return (task for task in reversed(self.work) if task.is_unfinished and task.is_leaf)


class Group(Struct, eq=False):
    """Tasks that share one session and one commit, and are never run apart."""

    title: str
    reason: Literal["steps of one task", "tests first"]
    tasks: list[Task]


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
    unclosed: Warning | None = None  # the fence or comment that the file ends inside
    asked: list[Task] = []  # the tasks that have questions, answered or not
    has_dependencies: bool = False
    has_assumed_markers: bool = False  # read as the tool that wrote the plan means them
    title: str = ""  # from the front matter, or else the first heading

    def line_after(self, task: Task) -> int | None:
        """Return the line of the first heading or box after this task and its subtasks."""
        last = [task, *task.descendants()][-1].line
        lines = [each.line for each in self.sections] + [each.line for each in self.tasks]
        return min((line for line in lines if line > last), default=None)
