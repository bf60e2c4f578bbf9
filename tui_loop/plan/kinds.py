"""Telling what kind of box each is: an agent's task, a criterion, or a person's."""

from __future__ import annotations

from msgspec import Struct

from tui_loop.plan import forms, phrases
from tui_loop.plan.model import Criteria, Section, Task, Warning
from tui_loop.plan.syntax import LIST_ITEM


class _Label(Struct):
    """A heading or a label such as "Done when:", which says what the boxes after it are."""

    kind: phrases.ListKind
    text: str
    indent: int  # the least that a box in its list has
    heading: Section | None = None
    criteria: Criteria | None = None
    boxes: int = 0


class BoxKinds:
    """Follows the headings and labels of a plan, as the scanner meets them."""

    def __init__(self, warnings: list[Warning], tool: forms.Tool | None) -> None:
        self.criteria: list[Criteria] = []
        self.observed_criteria: set[Task] = set()  # `[USER]` or `[AUTO]`, in a task's criteria
        self.dropped_by = ""  # a label such as "Out of scope:", if the latest box is in its list
        self._warnings = warnings
        self._tool = tool
        self._heading_label: _Label | None = None
        self._line_label: _Label | None = None

    def start_section(self, lineage: list[Section]) -> None:
        self._line_label, self._heading_label = None, _label_of_heading(lineage)

    def start_list(self, heading: str) -> None:
        """Take a heading inside a task as the label of the boxes that follow."""
        kind = "dropped" if phrases.heading_says_dropped(heading) else phrases.list_kind(heading)
        self._line_label = None
        self._heading_label = _Label(kind, heading, 0) if kind else None

    @property
    def is_after_label(self) -> bool:
        """Whether a label on a line of its own still waits for its first box."""
        return self._line_label is not None and not self._line_label.boxes

    def classify(self, task: Task, *, after_blank: bool) -> None:
        """Tell by its place or its tool's fixed form whether a box is a criterion or a person's."""
        label = self._label_over(task, after_blank)
        self.dropped_by = ""
        if label and label.kind == "dropped":
            self.dropped_by, label = label.text, None
        if label and task.is_observation and task.parent and task.parent.indent < label.indent:
            self.observed_criteria.add(task)
        if "TASK" in task.tags or task.is_observation or task.section.is_bugs:
            return
        if task.parent and task.parent.is_for_the_person:
            return
        if self._tool == "Conductor" and forms.is_conductor_manual_check(task.title):
            task.tags += ("USER",)
            if task.state == "open" and not task.skipped:
                message = "this is a manual check, so it is yours; tag it [TASK] for an agent"
                self._warnings.append(Warning(task.line, message))
        elif task.parent and task.parent.criterion_of:
            self._add_criterion(task, task.parent.criterion_of)
        elif label:
            if label.criteria is None:
                above = label.heading.parent if label.heading else None
                label.criteria = Criteria(task.parent, above or task.section, label.heading)
                self.criteria.append(label.criteria)
            self._add_criterion(task, label.criteria)

    def _add_criterion(self, task: Task, to: Criteria) -> None:
        task.criterion_of = to
        to.boxes.append(task)

    def _label_over(self, task: Task, after_blank: bool) -> _Label | None:
        """Return the label whose list this box is in.

        A line's list ends where the indent gets less.
        """
        label = self._line_label
        if label and task.indent < label.indent:
            label = None
        elif label and label.boxes and after_blank and not task.indent and not task.parent:
            if task.state == "open":
                message = (
                    f"a blank line ends the list under '{label.text}', so this is a task. If it "
                    "belongs to that list, remove the blank line"
                )
                self._warnings.append(Warning(task.line, message))
            label = None
        elif label:
            if not label.boxes:
                label.indent = task.indent
            label.boxes += 1
        self._line_label = label
        return label or self._heading_label

    def note_label(self, indent: int, bare: str, *, after_blank: bool) -> None:
        """Start or end the list of a label, at a line of prose."""
        label = self._line_label
        if kind := phrases.caption_kind(bare):
            is_item = LIST_ITEM.match(bare) is not None
            if kind == "criteria" and not indent and self._heading_label:
                self._line_label = (
                    None  # such as "Automated verification:" under "Success criteria"
                )
            else:
                self._line_label = _Label(kind, bare.strip("-*_:<> "), indent + is_item)
        elif label and indent <= label.indent:
            is_separate = bare.startswith(("**", "- **", "---", "</")) or bare.endswith(":**")
            if is_separate or (label.boxes and (after_blank or indent < label.indent)):
                self._line_label = None


def has_own_work(parent: Task, observed_criteria: set[Task]) -> bool:
    """Return whether a parent is work itself. Kiro lists only the extras under such a task."""
    if _has_steps_beside_its_parts(parent) or observed_criteria.issuperset(parent.children):
        return True
    if not any(parent.body_lines) or phrases.mentions_tests(parent.title):
        return False
    if parent.is_split or parent.is_heading:
        return False
    return not parent.criterion_of and all(
        "OPTIONAL" in child.tags or phrases.writes_tests(child.title) for child in parent.children
    )


def _has_steps_beside_its_parts(parent: Task) -> bool:
    """Return whether this is a `1.` that lists steps, and is followed by an unindented `1.1`.

    The steps may be work that comes before `1.1`, or may only sum it up. One session for them all
    is right in both cases.
    """
    if parent.is_heading or parent.criterion_of:
        return False
    if all(child.indent != parent.indent for child in parent.children):
        return False
    return sum(bool(LIST_ITEM.match(line.lstrip())) for line in parent.body_lines) > 1


def _label_of_heading(lineage: list[Section]) -> _Label | None:
    """Return the label that headings give.

    The innermost says what the boxes are, and the outermost whose they are.
    """
    if phrases.is_task_heading(lineage[-1].title):
        return None
    named = [(s, kind) for s in lineage if s.level > 1 and (kind := phrases.list_kind(s.title))]
    return _Label(named[-1][1], named[-1][0].title, 0, named[0][0]) if named else None
