"""Applying the settings to a plan's open boxes, and warning of what may surprise."""

from __future__ import annotations

import re
from collections import Counter

from tui_loop.config.model import PlanSettings
from tui_loop.plan import acceptance, phrases, syntax
from tui_loop.plan.model import Plan, Section, Task, Warning

# Headings that may name a feature as well, such as "Deferred loading". Their boxes run.
_NOT_WORK = re.compile(
    r"\b(deferred|(success|acceptance|exit) criteria"
    r"|future|later|backlog|someday|icebox|on hold)\b",
    re.IGNORECASE,
)
_MOST_FOR_A_HEADING = 3  # warnings; more would hide the others


class Doubts:
    def __init__(self, plan: Plan, settings: PlanSettings, path: str) -> None:
        self.skipped = ""  # why this section's tasks are skipped
        self._plan = plan
        self._settings = settings
        self._is_kiros = ".kiro/specs/" in path
        self._dropped_by = ""  # a heading above such as "Out of scope"
        self._doubtful = ""  # a heading above that does not sound like work
        self._warned: Counter[str] = Counter()  # by such a heading, or by why boxes are dropped

    def start_section(self, lineage: list[Section]) -> None:
        titles = [each.title for each in lineage if self._may_rule_out(each)]
        self._dropped_by = next(filter(phrases.heading_says_dropped, titles), "")
        self._doubtful = next(filter(_NOT_WORK.search, titles), "")
        self.skipped = next(
            (
                f"[plan] skip_sections names '{name}'"
                for name in self._settings.skip_sections
                if any(_names(name, each.title) for each in lineage)
            ),
            "",
        )

    def _may_rule_out(self, section: Section) -> bool:
        """Return False for the plan's title, and for a heading whose boxes the person wants run."""
        is_title = section.level <= 1 and section in self._plan.sections[:2]
        if is_title or self._is_wanted(section.title):
            return False
        return not section.is_batch or phrases.says_dropped(section.title)

    def _is_wanted(self, heading: str) -> bool:
        return any(_names(name, heading) for name in self._settings.run_sections)

    def _why_dropped(self, task: Task, label: str) -> str:
        """Return why the plan rules this box out, or "" if it does not."""
        if "TASK" in task.tags:
            return ""
        if phrases.says_dropped(task.title):
            return "its title is struck out, or says that it is dropped. To run it, tag it [TASK]"
        if task.parent and task.parent.is_dropped:
            return task.parent.skipped
        if whole := _ticked_task_of_step(task):
            return f"it is a step of the ticked task {whole.label}. To run it, tag it [TASK]"
        if any("TASK" in each.tags for each in task.ancestors()):
            return ""
        above = label if label and not self._is_wanted(label) else self._dropped_by
        if not above:
            return ""
        hint = "To run it, tag it [TASK], or name that in [plan] run_sections"
        return f"it is under '{above}'. {hint}"

    def review(self, task: Task, label: str) -> None:
        """Apply the settings to a box that is not ticked, and warn of what may surprise.

        `label` is a line such as "Out of scope:", if the box is in its list.
        """
        if not task.skipped and (why := self._why_dropped(task, label)):
            task.skipped, task.is_dropped = why, True
        if task.state == "unknown":
            meaning = self._settings.markers.get(task.marker)
            if meaning == "skip":
                task.skipped = task.skipped or f"[plan] markers skips [{task.marker}]"
            elif meaning:
                task.state = meaning
            elif tool := self._tool_that_started(task):
                task.state, self._plan.has_assumed_markers = "open", True
                reason = f"{tool} marks a started task [{task.marker}], so this is open"
                self._warn(task.line, f"{reason}, unless [plan] markers says otherwise")
            elif not task.skipped:
                self._plan.unknown_markers.setdefault(task.marker, task.line)
                self._warn(task.line, f"say what [{task.marker}] means in [plan] markers")
                return
        if "OPTIONAL" in task.tags and self._settings.optional == "skip":
            task.skipped = task.skipped or "[plan] optional skips it"
        if task.parent and task.parent.skipped and not task.parent.is_dropped:
            task.skipped = task.skipped or f"its parent {task.parent.label} is skipped"
        if task.state in ("done", "failed"):
            return
        if message := acceptance.warning_for(task):
            self._warn(task.line, message)
        above = {ancestor.state: ancestor for ancestor in task.ancestors()}
        if task.is_dropped:
            self._warned[task.skipped] += 1
            if self._warned[task.skipped] <= _MOST_FOR_A_HEADING:
                self._warn(task.line, f"skipped: {task.skipped}")
        elif task.skipped:
            self._warn(task.line, f"skipped: {task.skipped}")
        elif "failed" in above:
            self._warn(task.line, f"skipped: {above['failed'].label} above it is marked [!]")
        elif "done" in above:
            unless = ' unless [plan] optional is "skip"' if "OPTIONAL" in task.tags else ""
            place = f"open under the ticked task {above['done'].label}"
            self._warn(task.line, f"{place}; it will run{unless}")
        elif self._doubtful and not _is_surely_wanted(task):
            self._warned[self._doubtful] += 1
            if (count := self._warned[self._doubtful]) <= _MOST_FOR_A_HEADING:
                what = "it and any more there" if count == _MOST_FOR_A_HEADING else "it"
                hint = f"{what} will run unless [plan] skip_sections names that"
                self._warn(task.line, f"open under '{self._doubtful}'; {hint}")

    def _tool_that_started(self, task: Task) -> str | None:
        """Return the plan's tool, if that tool puts this marker on a task that it has started."""
        if self._is_kiros and task.marker in "-~":
            return "Kiro"
        titles = (each.title for each in (task, *task.ancestors()))
        is_conductors = task.marker == "~" and any(map(phrases.is_conductor_task, titles))
        return "Conductor" if is_conductors else None

    def _warn(self, line: int, message: str) -> None:
        self._plan.warnings.append(Warning(line, message))


def _is_surely_wanted(box: Task) -> bool:
    """Return whether the box is a criterion, the person's, or tagged as work."""
    if box.criterion_of or box.is_for_the_person:
        return True
    return any("TASK" in each.tags for each in (*box.ancestors(), box))


def _ticked_task_of_step(box: Task) -> Task | None:
    """Return the box's parent, if that is ticked and of a form whose steps tools leave unticked."""
    parent = box.parent
    if parent is None or parent.state != "done":
        return None
    if box.criterion_of or box.is_observation or box.is_for_the_person or box.section.is_bugs:
        return None
    return parent if parent.is_heading or phrases.is_conductor_task(parent.title) else None


def warn_of_rights_on_parents(plan: Plan) -> None:
    """Subtasks do not inherit the right, since a session could then add one to get it."""
    for task in plan.tasks:
        if syntax.ALLOW_CONFIG in task.tags and task.is_unfinished and not task.is_leaf:
            message = f"[{syntax.ALLOW_CONFIG}] does not cover subtasks. Tag the one that needs it"
            plan.warnings.append(Warning(task.line, message))


def warn_of_parents_without_work(plan: Plan) -> None:
    """A parent only names its subtasks, so one with none for an agent gets no session."""
    for task in plan.tasks:
        if not task.children or not task.is_unfinished or task.criterion_of:
            continue
        if task.is_for_the_person or task.is_observation or task.is_leaf:
            continue
        if all(child.is_observation and not child.children for child in task.children):
            message = (
                "no agent gets this task, since its subtasks are all [USER] or [AUTO]. If it is "
                "work, unindent them, so that they follow it"
            )
            plan.warnings.append(Warning(task.line, message))


def warn_of_other_forms(plan: Plan, lower_text: str) -> None:
    """Warn if the only boxes are criteria, while the real tasks are written in some other way."""
    boxes = [task for task in plan.tasks if not task.is_for_the_person]
    if not all(box.criterion_of for box in boxes) or all(box.state == "done" for box in boxes):
        return
    owners = {box.criterion_of.section for box in boxes if box.criterion_of}
    steps = [
        section
        for section in plan.sections
        if section.level > 1
        and phrases.is_numbered_heading(section.title)
        and all(section not in owner.lineage() for owner in owners)
        and not any(each in owners and each.level > 1 for each in section.lineage())
    ]
    if len(steps) > 1 or "</task>" in lower_text:
        form = "numbered headings" if len(steps) > 1 else "<task> elements"
        message = (
            f"the boxes are only criteria, so one session does all the {form}. For a session and "
            "a commit each, run 'tui-loop import' on this file"
        )
        plan.warnings.append(Warning(boxes[0].line, message))


def _names(name: str, heading: str) -> bool:
    """Return whether the heading starts with these words, after any number or symbol."""
    words = " ".join(name.strip("# ").split())
    pattern = rf"[\W\d_]*{re.escape(words)}(?!\w)"
    return re.match(pattern, " ".join(heading.split()), re.IGNORECASE) is not None
