"""The plan on disk. Every edit is atomic, and leaves all other bytes as they were."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from tui_loop import limits
from tui_loop.config.model import PlanSettings
from tui_loop.errors import BadInput
from tui_loop.files import decode, decode_or_refuse, encode_like, read_file, read_text, write_atomic
from tui_loop.plan.merge import merge_plans
from tui_loop.plan.model import BoxState, Plan, Task
from tui_loop.plan.parse import parse
from tui_loop.plan.syntax import LINE_END

_MARKERS: dict[BoxState, str] = {"open": " ", "done": "x", "failed": "!"}
_SAVING = 1.0  # seconds for which an editor may leave the file empty, or moved away
_LINES = re.compile(r"[^\r\n]*(?:\r\n|\n|\r)|[^\r\n]+")


class PlanFile:
    def __init__(self, path: Path, settings: PlanSettings) -> None:
        self.path = path
        self.settings = settings
        self.data = b""
        self._plan: Plan | None = None
        self._lines: list[str] = []
        self._vanished = 0.0  # when the file was first found empty or missing
        self._is_away: Callable[[], bool] = bool  # never, until `hold_while` says when
        self._left_as: bytes | None = None  # the content when the file went away

    def hold_while(self, is_away: Callable[[], bool]) -> None:
        """Keep the plan in memory while the file is that of another branch, or is being merged."""
        self._is_away = is_away

    @property
    def is_held(self) -> bool:
        if self._is_away() and self._left_as is None:
            self._left_as = self.data
        return self._left_as is not None

    def _apply_held_edits(self, left_as: bytes) -> None:
        """Make the edits that were held in memory in the file, which is this plan again."""
        self._left_as, ours, theirs = None, self.data, self._bytes()
        merged = merge_plans(decode(left_as), decode(ours), decode(theirs))
        if merged is not None and (data := encode_like(theirs, merged)) != theirs:
            write_atomic(self.path, data)

    def read(self) -> Plan:
        """Return the plan as it is now.

        It is the same object as last time, unless someone else changed it.
        """
        if self.is_held and self._plan and self._is_away():
            return self._plan
        try:
            if self._left_as is not None:
                self._apply_held_edits(self._left_as)
            data = self._bytes()
            self._vanished = 0.0
        except FileNotFoundError:
            raise BadInput(
                f"There is no {self.path}. Run 'tui-loop init' to start one, or name yours "
                "with --file."
            ) from None
        except OSError as error:
            raise BadInput(f"{self.path} cannot be read: {error.strerror}.") from None
        if self._plan is None or data != self.data:
            return self.load(data)
        return self._plan

    def _bytes(self) -> bytes:
        """Return the file's content. If it has just vanished, give an editor time to save it."""
        while True:
            try:
                data = read_file(self.path, limits.PLAN)
                if data or not self._may_be_saving():
                    return data
            except FileNotFoundError:
                if not self._may_be_saving():
                    raise
            time.sleep(0.02)

    def _may_be_saving(self) -> bool:
        now = time.monotonic()
        self._vanished = self._vanished or now
        return bool(self.data) and now - self._vanished < _SAVING

    def require_runnable(self) -> Plan:
        plan = self.read()
        if not plan.tasks:
            hints = "".join(f"\nline {each.line}: {each.message}" for each in plan.warnings[:5])
            raise BadInput(f"{self.path} has no tasks. {self._how_to_get_tasks()}{hints}")
        if plan.faults:
            faults = "".join(f"\nline {each.line}: {each.message}" for each in plan.faults[:20])
            raise BadInput(f"Fix the dependencies in {self.path}:{faults}")
        return plan

    def _how_to_get_tasks(self) -> str:
        from tui_loop.plan.importing import formats

        name = shlex.quote(os.path.relpath(self.path))
        if form := formats.recognised(self.path):
            return f"It is {form}: 'tui-loop import {name}' converts it."
        if self.path.suffix in (".json", ".jsonl"):
            return f"It is JSON: 'tui-loop import {name}' converts it, or says why it cannot."
        bugs = self.path.with_name("BUGS.md")
        if bugs != self.path and "- [ ] " in read_text(bugs, limits.PLAN):
            return f"To run only BUGS.md, give --file {shlex.quote(os.path.relpath(bugs))}."
        return (
            "Write each on a line of its own, as '- [ ] what to do', or let "
            "'tui-loop draft \"your goal\"' propose them."
        )

    def load(self, data: bytes) -> Plan:
        """Take these bytes as the file's content."""
        limits.PLAN.require(len(data), self.path)
        text = decode_or_refuse(data, self.path)
        plan = self._plan = parse(text, self.settings, str(self.path))
        self.data = data
        self._lines = _LINES.findall(text)
        return plan

    def line_of(self, task: Task) -> str:
        return self._lines[task.line - 1]

    def set_state(self, tasks: Iterable[Task], state: BoxState) -> None:
        """Change the one character in each box. The tasks come from the latest `read`."""
        self.set_states(dict.fromkeys(tasks, state))

    def set_states(self, states: Mapping[Task, BoxState]) -> None:
        self.set_markers([(task, _MARKERS[state], state) for task, state in states.items()])

    def with_states(self, states: Mapping[Task, BoxState]) -> bytes:
        """Return the content that `set_states` would write."""
        markers = {task: _MARKERS[state] for task, state in states.items()}
        return encode_like(self.data, "".join(self._marked(markers)))

    def _marked(self, markers: Mapping[Task, str]) -> list[str]:
        lines = self._lines.copy()
        for task, marker in markers.items():
            line = lines[task.line - 1]
            lines[task.line - 1] = line[: task.column] + marker + line[task.column + 1 :]
        return lines

    def set_markers(self, changes: list[tuple[Task, str, BoxState]]) -> None:
        if not changes:
            return
        lines = self._marked({task: marker for task, marker, _ in changes})
        self.data = self._write(lines)
        self._lines = lines
        for task, marker, state in changes:
            task.marker, task.state = marker, state

    def tag(self, tasks: Iterable[Task], tag: str) -> Plan:
        """Put a tag at the start of each title."""
        lines = self._lines.copy()
        for task in tasks:
            before, title, after = lines[task.line - 1].rpartition(task.title)
            lines[task.line - 1] = f"{before.rstrip()} {tag} {title}{after}"
        return self.load(self._write(lines))

    def rule_out(self, task: Task, approach: str) -> Plan:
        return self.insert(task.line, [f"{self._margin(task)}  [RULEDOUT] {_inert(approach)}"])

    def ask(self, task: Task, question: str, *, holds: bool) -> Plan:
        """Make the task the person's, until they answer this."""
        tag = "[HOLD]" if holds else "[ASKED]"
        after = task.questions[-1].last_line if task.questions else task.line
        return self.insert(after, [f"{self._margin(task)}  {tag} {_without_tags(question)}"])

    def answer(self, task: Task, answer: str) -> Plan:
        line = f"{self._margin(task)}  [ANSWER] {_inert(answer)}"
        return self.insert(task.questions[-1].last_line, [line])

    def add_parts(self, task: Task, titles: Iterable[str]) -> Plan:
        """Add subtasks for what is left of the task. The text is data: it makes no tag or box."""
        margin = "" if task.is_heading else self._margin(task) + "  "
        if task.children and task.children[-1].indent > task.indent:
            margin = self._margin(task.children[-1])
        lines = [f"{margin}- [ ] [PART] {_without_tags(title)}" for title in titles]
        return self.insert(self._end_of_subtree(task), lines)

    def in_memory(self, data: bytes) -> PlanFile:
        """Return a plan file with this content, whose edits are written nowhere."""
        copy = PlanFile(self.path, self.settings)
        copy.load(data)
        copy.hold_while(lambda: True)
        return copy

    def _margin(self, task: Task) -> str:
        line = self._lines[task.line - 1]
        return line[: len(line) - len(line.lstrip())]

    def add_task(self, title: str) -> Plan:
        """Add a task after the last one that would run."""
        plan = self.read()
        live = [task for task in plan.tasks if not task.skipped and not task.section.is_bugs]
        end = self._end_of(live[-1]) if live else len(self._lines)
        top = [*live[-1].ancestors(), live[-1]][0] if live else None
        bullet = self.line_of(top).split()[0] if top and top.is_heading else "-"
        plan = self.insert(end, [f"{bullet} [ ] {_inert(title)}"])
        # The end of the file may lie under a heading such as "Out of scope".
        if dropped := [task for task in plan.tasks if task.line == end + 1 and task.is_dropped]:
            return self.tag(dropped, "[TASK]")
        return plan

    def add_bugs(self, bugs: list[tuple[str, str]]) -> Plan:
        """Add (title, body) tasks under `## Bugs`. The text is data: it makes no tag or box.

        A new section goes at the end of the file, where it changes how no other task is read.
        """
        plan = self.read()
        lines = []
        for title, body in bugs:
            lines.append("- [ ] " + _without_tags(title))
            lines += (f"  | {_inert(line)}".rstrip() for line in body.strip().splitlines())
        if plan.bugs:
            return self.insert(self._end_of(plan.bugs[-1]), lines)
        if section := next((each for each in plan.sections if each.is_bugs), None):
            return self.insert(self._before_next_heading(section.line), ["", *lines])
        return self.insert(len(self._lines), ["", "## Bugs", "", *lines])

    def insert(self, after: int, new_lines: list[str]) -> Plan:
        """Insert lines after line number `after` (0 for the top), in the file's own style."""
        ending = LINE_END.search(self._lines[0]) if self._lines else None
        newline = ending[0] if ending else "\n"
        before = self._lines[:after]
        if before and not before[-1].endswith(("\n", "\r")):
            before[-1] += newline
        added = [line + newline for line in new_lines]
        return self.load(self._write([*before, *added, *self._lines[after:]]))

    def replace_text(self, text: str) -> Plan:
        return self.load(self._write([text]))

    def _end_of(self, task: Task) -> int:
        """Return the last line of the top-level task that holds this one, bodies included."""
        return self._end_of_subtree([*task.ancestors(), task][0])

    def _end_of_subtree(self, top: Task) -> int:
        family = [top, *top.descendants()]
        bodies = {line.strip() for each in family for line in each.body_lines}
        end = family[-1].line
        after = self.read().line_after(top) if top.is_heading else None
        for number in range(end, after - 1 if after else len(self._lines)):
            line = self._lines[number].expandtabs(4)
            if line.strip():
                is_indented = len(line) - len(line.lstrip()) > top.indent
                continues = number == end and self._lines[number].strip() in bodies
                if not (is_indented or continues or "[RULEDOUT]" in line):
                    break
                end = number + 1
        return end

    def _before_next_heading(self, heading: int) -> int:
        later = (section.line - 1 for section in self.read().sections if section.line > heading)
        end = next(later, len(self._lines))
        while not self._lines[end - 1].strip():
            end -= 1
        return end

    def _write(self, lines: list[str]) -> bytes:
        data = encode_like(self.data, "".join(lines).replace("\0", "\ufffd"))
        if not self.is_held:
            write_atomic(self.path, data)
        return data


def _without_tags(text: str) -> str:
    return _inert(text).replace("[", "(").replace("]", ")")


def _inert(text: str) -> str:
    """Return the text as one line that cannot open a comment, and so hide the rest of the plan."""
    return " ".join(text.split()).replace("<!--", "<! --")
