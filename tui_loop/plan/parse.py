"""A line scanner for plans. Markdown parsers are too slow, and read tabbed tasks as code."""

from __future__ import annotations

import re
from hashlib import blake2s

from tui_loop.config.model import PlanSettings
from tui_loop.errors import BadInput
from tui_loop.plan import criteria, dependencies, forms, groups, phrases, syntax
from tui_loop.plan.doubts import (
    Doubts,
    warn_of_other_forms,
    warn_of_parents_without_work,
    warn_of_rights_on_parents,
)
from tui_loop.plan.kinds import BoxKinds, has_own_work
from tui_loop.plan.model import BoxState, Plan, Question, Section, Task, Warning

MAX_TASKS = 100_000
MAX_DEPTH = 50
MAX_LINE = 100_000

_STAGE = re.compile(r"stage\s+\d", re.IGNORECASE)
_STAGE_OR_PHASE = re.compile(r"\b(?:stage|phase)\s+(?:phase_)?\d", re.IGNORECASE)
_NUMBER = re.compile(r"[\s*_]*(\d{1,4}(?:\.\d{1,4}){0,8})[.):*_]*\s")
_FRONT_TITLE = re.compile(r"---\n(?:.*\n){0,50}?title:[ \t]*['\"]?(.*?)['\"]?[ \t]*\n")
_STATES: dict[str, BoxState] = {"x": "done", "X": "done", "!": "failed"}


def parse(text: str, settings: PlanSettings | None = None, name: str = "The plan") -> Plan:
    tool = forms.tool_of(text, name)
    scanner = _Scanner(settings or PlanSettings(), name, tool)
    plan = scanner.scan(syntax.LINE_END.split(text))
    if "depends" in (lower := text.lower()) or "@deps" in lower or "[part]" in lower:
        dependencies.resolve(plan)
    kinds = scanner.kinds
    for parent in (task for task in plan.tasks if task.children):
        parent.has_own_work = has_own_work(parent, kinds.observed_criteria)
    if kinds.criteria:
        criteria.attach(plan, kinds.criteria)
    if tool == "Kiro":
        for task in plan.tasks:
            task.only_checks = forms.is_kiro_checkpoint(task)
    for section in forms.tasks_with_numbered_steps(plan):
        section.is_batch = True
    groups.form(plan)
    warn_of_rights_on_parents(plan)
    warn_of_parents_without_work(plan)
    warn_of_other_forms(plan, lower)
    if plan.has_dependencies:
        plan.faults += dependencies.impossible(plan)
    plan.warnings.sort(key=lambda warning: warning.line)
    return plan


class _Scanner:
    def __init__(self, settings: PlanSettings, name: str, tool: forms.Tool | None) -> None:
        self.name = name
        self.phases_are_stages = settings.phases_are_stages
        self.section = Section("", 0, 0, None)
        self.plan = Plan("", [], [self.section], [], {}, [], {})
        self.stage: Section | None = None
        self.kinds = BoxKinds(self.plan.warnings, tool)
        self.doubts = Doubts(self.plan, settings, name)
        self.stack: list[Task] = []
        self.top_level = 0
        self.twins: dict[str, int] = {}  # how often each key has come up
        self.fence = ""
        self.in_comment = False
        self.comments: set[int] = set()  # lines that no agent is shown
        self.opened_at = 0
        self.sink = self.section.prose  # where the lines of a fence or a comment go
        self.after_blank = True
        self.numbers: dict[Task, str] = {}  # "1.2", for a title that starts so

    def scan(self, lines: list[str]) -> Plan:
        for number, line in enumerate(lines, 1):
            if len(line) > MAX_LINE:
                self.refuse(number, f"a line may have {MAX_LINE:,} characters at most")
            bare = line.strip()
            if self.in_comment or (not self.fence and bare.startswith("<!--")):
                self.comments.add(number)
            if self.fence or self.in_comment:
                self.hidden(number, line, bare)
            elif not bare:
                self.sink.append("")
            elif match := syntax.box_in(line):
                self.task(number, line, match)
            else:
                self.other(number, line, bare, lines)
            self.after_blank = not bare
        if self.fence or self.in_comment:
            what = "code fence" if self.fence else "comment"
            message = f"this {what} is never closed, so it hides all that follows"
            self.warn(self.opened_at, message)
            self.plan.unclosed = Warning(self.opened_at, message)
        plan = self.plan
        first = plan.tasks[0].line - 1 if plan.tasks else len(lines)
        stage = plan.tasks[0].stage if plan.tasks else None
        if stage and stage in plan.tasks[0].section.lineage():
            first = stage.line - 1  # a stage's text is only for that stage
        shown = (
            line for number, line in enumerate(lines[:first], 1) if number not in self.comments
        )
        plan.description = "\n".join(shown).strip()
        front = _FRONT_TITLE.match(plan.description)
        plan.title = front[1] if front else next((s.title for s in plan.sections if s.title), "")
        return plan

    def refuse(self, number: int, limit: str) -> None:
        raise BadInput(f"{self.name}, line {number}: {limit}. Split or simplify the plan.")

    def warn(self, number: int, message: str) -> None:
        self.plan.warnings.append(Warning(number, message))

    def hidden(self, number: int, line: str, bare: str) -> None:
        if syntax.BOX_LIKE.match(line):
            where = "code fence" if self.fence else "comment"
            self.warn(number, f"this box is inside a {where}, so it is not a task")
        if self.fence:
            self.sink.append(line)
            if bare.startswith(self.fence) and not bare.strip(self.fence[0]):
                self.fence = ""
        elif "-->" in line:
            self.in_comment = line.rfind("<!--") > line.rfind("-->")

    def opens_comment(self, number: int, line: str) -> None:
        if "<!--" in line:
            live = syntax.without_code(line)
            self.in_comment = live.rfind("<!--") > live.rfind("-->")
            self.opened_at = number

    def task(self, number: int, line: str, match: re.Match[str]) -> None:
        marker, written = match[1], match[3].rstrip()
        title = syntax.without_last_comments(written)
        indent = syntax.indent_of(line)
        stack, plan = self.stack, self.plan
        level = len(line) - len(line.lstrip("#"))
        if level:
            indent = syntax.heading_indent(level)
            self.leave_sections_from(level)
        numbered = _NUMBER.match(title) or _NUMBER.match(line)
        own_number = numbered[1] if numbered else ""
        while (
            stack and stack[-1].indent >= indent and not self.holds(stack[-1], indent, own_number)
        ):
            stack.pop()
        parent = stack[-1] if stack else None
        if len(stack) >= MAX_DEPTH:
            self.refuse(number, f"tasks may nest {MAX_DEPTH} deep at most")
        if len(plan.tasks) >= MAX_TASKS:
            self.refuse(number, f"a plan may have {MAX_TASKS:,} tasks at most")
        self.top_level += parent is None
        tags = tuple(syntax.TAG.findall(syntax.without_code(title))) if "[" in title else ()
        if "PART" in tags:  # a session's words never drop a box or make it a criterion
            tags += ("TASK",)
        if level > 2 and phrases.is_task_heading(title):  # as it is without the box
            tags += ("BATCH",)
        task = Task(
            key=self.key(parent.key if parent else self.section.title, written),
            label=f"{parent.label}.{len(parent.children) + 1}" if parent else str(self.top_level),
            line=number,
            column=match.start(1),
            indent=indent,
            marker=marker,
            state="open" if marker.isspace() else _STATES.get(marker, "unknown"),
            title=title,
            tags=(*tags, "OPTIONAL") if match[2] else tags,
            section=self.section,
            stage=None if self.section.is_bugs else self.stage,
            parent=parent,
            depth=len(stack),
            skipped=self.doubts.skipped,
        )
        if own_number:
            self.numbers[task] = own_number
        self.kinds.classify(task, after_blank=self.after_blank)
        if task.state != "done":
            self.doubts.review(task, self.kinds.dropped_by)
        if parent:
            parent.children.append(task)
        if self.section.is_bugs:
            plan.bugs.append(task)
        self.section.has_tasks = True
        self.section.box_before[len(self.section.prose)] = title
        plan.tasks.append(task)
        plan.by_key[task.key] = task
        stack.append(task)
        self.sink = task.body_lines
        self.opens_comment(number, line)

    def leave_sections_from(self, level: int) -> None:
        """End the sections that a task ends, if it is written as a heading of this level."""
        while self.section.parent and self.section.level >= level:
            self.section = self.section.parent
        self.start_section(self.section)

    def holds(self, task: Task, indent: int, number: str) -> bool:
        """Return whether a box at the same indent is numbered as part of the task: 1.2 under 1."""
        above = self.numbers.get(task)
        return task.indent == indent and above is not None and number.startswith(f"{above}.")

    def key(self, above: str, title: str) -> str:
        key = first = blake2s(f"{above}\n{title}".encode(), digest_size=6).hexdigest()
        if key in self.plan.by_key:
            self.twins[first] = self.twins.get(first, 1) + 1
            key = f"{first}-{self.twins[first]}"
        return key

    def other(self, number: int, line: str, bare: str, lines: list[str]) -> None:
        indent = syntax.indent_of(line)
        inside = any(0 <= task.indent < indent for task in self.stack)
        if syntax.BOX_LIKE.match(line):
            why = "inside a comment" if bare.startswith("<!--") else "not written '- [ ] title'"
            self.warn(number, f"this box is {why}, so it is not a task")
        # Text that was saved from a terminal has colour codes. A heading that is missed would
        # put its boxes into the section before it, where they may mean something else.
        if not inside and (match := syntax.HEADING.match(syntax.COLOUR.sub("", bare).strip())):
            level, title = len(match[1]), match[2].rstrip("#").strip()
            while self.stack and self.stack[-1].indent >= syntax.heading_indent(level):
                self.stack.pop()
            if self.stack:
                self.heading_in_task(line, title)
            else:
                self.heading(number, level, title)
        elif match := syntax.RULED_OUT.match(bare):
            self.rule_out(number, indent, match[1])
        elif (
            self.stack and indent > self.stack[0].indent and (match := syntax.QUESTION.match(bare))
        ):
            self.question(number, indent, match[1], match[2])
        elif self.is_underlined(number, bare, lines):
            self.heading(number - 1, 1 if bare[0] == "=" else 2, self.sink.pop().strip())
        else:
            fence = syntax.FENCE.match(bare)
            self.kinds.note_label(indent, bare, after_blank=self.after_blank)
            # Like Markdown, a line straight after a task continues it, indented or not.
            continues = not (self.after_blank or fence or bare.startswith(("<", "---", "**")))
            continues = continues and not self.kinds.is_after_label
            if inside or not continues or syntax.LIST_ITEM.match(bare):
                while self.stack and self.stack[-1].indent >= indent:
                    self.stack.pop()
            self.sink = self.stack[-1].body_lines if self.stack else self.section.prose
            if not bare.startswith("<!--"):
                self.sink.append(line.rstrip())
            if fence:
                self.fence, self.opened_at = fence[1], number
                return
        self.opens_comment(number, line)

    def is_underlined(self, number: int, bare: str, lines: list[str]) -> bool:
        """Return whether this line makes the one before it, standing alone, a heading."""
        return (
            not self.stack
            and not self.after_blank
            and syntax.UNDERLINE.fullmatch(bare) is not None
            and self.sink[-1:] == [lines[number - 2].rstrip()]
            and (number == 2 or not lines[number - 3].strip())
        )

    def rule_out(self, number: int, indent: int, approach: str) -> None:
        owners = [task for task in self.stack if task.indent < indent] or self.stack[:1]
        if owners:
            owners[-1].ruled_out.append(approach)
        else:
            self.warn(number, "this [RULEDOUT] line is under no task; it is read as prose")
            self.section.prose.append(f"Ruled out: {approach}")

    def question(self, number: int, indent: int, tag: str, text: str) -> None:
        owner = [task for task in self.stack if task.indent < indent][-1]
        if tag != "ANSWER":
            if not owner.questions:
                self.plan.asked.append(owner)
            owner.questions.append(Question(text, tag == "HOLD", number))
        elif question := owner.open_question:
            question.answer, question.last_line = text, number
        else:
            self.warn(number, "this [ANSWER] line follows no open question; it is read as prose")
            owner.body_lines.append(text)

    def heading_in_task(self, line: str, title: str) -> None:
        """Take a heading under a task that is itself a heading. It is a label in that task."""
        self.kinds.start_list(title)
        self.sink = self.stack[-1].body_lines
        self.sink.append(line.rstrip())

    def heading(self, number: int, level: int, title: str) -> None:
        parent = self.section
        while parent.parent and parent.level >= level:
            parent = parent.parent
        plain = title.strip("*_ ")
        section = self.section = Section(title, level, number, parent)
        section.is_bugs = level == 2 and plain.rstrip(":").casefold() == "bugs"
        section.is_stage = (level == 2 and _STAGE.match(plain) is not None) or (
            self.phases_are_stages
            and _STAGE_OR_PHASE.search(plain) is not None
            and not any(each.is_stage and each.level > 1 for each in parent.lineage())
        )
        section.is_batch = level == 3 and phrases.is_task_heading(plain)
        if section.is_stage:
            self.stage = section
        self.plan.sections.append(section)
        self.stack.clear()
        self.sink = section.prose
        self.start_section(section)

    def start_section(self, section: Section) -> None:
        # Some plans list their `### Task N` headings straight after their success criteria.
        lineage = [
            each
            for each in section.lineage()
            if not (section.is_batch and each.title.casefold().endswith("criteria"))
        ]
        self.kinds.start_section(lineage)
        self.doubts.start_section(lineage)
