"""Applying the settings to a plan's open boxes, and warning of what may surprise."""

from __future__ import annotations

import re
from collections import Counter

from tui_loop.config.model import PlanSettings
from tui_loop.plan import acceptance, phrases
from tui_loop.plan.model import Plan, Section, Task, Warning

_NOT_WORK = re.compile(
    r"\b(deferred|(success|acceptance|exit) criteria|out of scope|non-?goals"
    r"|future( work)?|backlog|someday|won'?t (do|fix)|icebox|on hold|nice to have"
    r"|post-(completion|mvp|launch)|stretch goals?|optional (tasks|features|enhancements))\b",
    re.IGNORECASE,
)
_MOST_FOR_A_HEADING = 3  # warnings; more would hide the others


class Doubts:
    def __init__(self, plan: Plan, settings: PlanSettings, path: str) -> None:
        self.skipped = ""  # why this section's tasks are passed over
        self._plan = plan
        self._settings = settings
        self._is_kiros = ".kiro/specs/" in path
        self._doubtful = ""  # a heading above that does not sound like work
        self._warned: Counter[str] = Counter()  # by such a heading

    def start_section(self, lineage: list[Section]) -> None:
        titles = (each.title for each in lineage if each.level > 1 and not each.is_batch)
        self._doubtful = next(filter(_NOT_WORK.search, titles), "")
        self.skipped = next(
            (
                f"[plan] skip_sections names '{name}'"
                for name in self._settings.skip_sections
                if any(_names(name, each.title) for each in lineage)
            ),
            "",
        )

    def review(self, task: Task) -> None:
        """Apply the settings to a box that is not ticked, and warn of what may surprise."""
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
        if task.parent and task.parent.skipped:
            task.skipped = task.skipped or f"its parent {task.parent.label} is passed over"
        if task.state in ("done", "failed"):
            return
        if message := acceptance.warning_for(task):
            self._warn(task.line, message)
        above = {ancestor.state: ancestor for ancestor in task.ancestors()}
        if task.skipped:
            self._warn(task.line, f"passed over: {task.skipped}")
        elif "failed" in above:
            self._warn(task.line, f"passed over: {above['failed'].label} above it is marked [!]")
        elif "done" in above:
            unless = ' unless [plan] optional is "skip"' if "OPTIONAL" in task.tags else ""
            place = f"open under the ticked task {above['done'].label}"
            self._warn(task.line, f"{place}; it will run{unless}")
        elif message := _doubt_of_title(task):
            self._warn(task.line, message)
        elif self._doubtful and not (task.criterion_of or task.is_for_the_person):
            self._warned[self._doubtful] += 1
            if (count := self._warned[self._doubtful]) <= _MOST_FOR_A_HEADING:
                what = "it and any more there" if count == _MOST_FOR_A_HEADING else "it"
                cure = f"{what} will run unless [plan] skip_sections names that"
                self._warn(task.line, f"open under '{self._doubtful}'; {cure}")

    def _tool_that_started(self, task: Task) -> str | None:
        """Return the plan's tool, if that tool puts this marker on a task that it has started."""
        if self._is_kiros and task.marker in "-~":
            return "Kiro"
        titles = (each.title for each in (task, *task.ancestors()))
        is_conductors = task.marker == "~" and any(map(phrases.is_conductor_task, titles))
        return "Conductor" if is_conductors else None

    def _warn(self, line: int, message: str) -> None:
        self._plan.warnings.append(Warning(line, message))


def _doubt_of_title(task: Task) -> str | None:
    """Return a warning if the title says that the task is dropped, or that it is a person's."""
    if not phrases.may_be_doubtful(task.title):
        return None
    if task.criterion_of or task.is_for_the_person or task.is_observation or "TASK" in task.tags:
        return None
    if phrases.says_dropped(task.title):
        return "its title says that it is dropped, but it will run. Tick it or remove it"
    if phrases.needs_a_person(task.title):
        return (
            "a session cannot push, merge, deploy or get approval. Tag this [USER], or else [TASK]"
        )
    if phrases.changes_branch(task.title):
        return "a session cannot change branch. Tick this, and run with --branch NAME"
    if phrases.sounds_manual(task.title):
        return "this sounds like a manual check, but it will run. Tag it [USER], or else [TASK]"
    return None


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
    pattern = rf"[\W\d_]*{re.escape(name.strip('# '))}(?!\w)"
    return re.match(pattern, heading, re.IGNORECASE) is not None
