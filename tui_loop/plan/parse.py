"""A line scanner for plans. Markdown parsers are too slow, and read tabbed tasks as code."""

from __future__ import annotations

import re
from hashlib import blake2s

from msgspec import Struct

from tui_loop.config.model import PlanSettings
from tui_loop.errors import BadInput
from tui_loop.plan import acceptance, criteria, dependencies, groups, phrases
from tui_loop.plan.model import BoxState, Criteria, Plan, Section, Task, Warning

MAX_BYTES = 16 * 1024 * 1024
MAX_TASKS = 100_000
MAX_DEPTH = 50
MAX_LINE = 100_000

LINE_END = re.compile(r"\r\n|\n|\r")
# Repeats are bounded wherever they could overlap, so that no line can stall the scan.
_GAP = r"[\s\u200b\ufeff]*"
_BULLET = r"(?:[-*+•◦▪‣·●○–—−－・]|\d{1,9}(?:\.\d{1,9}){0,8}[.)．、]?|[A-Za-z][.)]|\(\w{1,3}\))"
# A box that a bracket or a parenthesis follows at once is a link. [P] is a tag, as in a legend.
_TASK = re.compile(
    rf"{_GAP}{_BULLET}{_GAP}[\[［]([^\dP\[\]])[\]］](?![(\[:])(\\?\*(?=\s))?{_GAP}(\S.*)"
)
_BOX_LIKE = re.compile(
    rf"[\s>|#]*(?:<!--\s*)?(?:{_BULLET}\s*){{0,3}}(?:~~|\*\*)?"
    r"(?:\\?[\[［]\s*[^\[\]\sP]?\s*\\?[\]］](?![(\[:])|[☐☑☒])|\s*\|.*\|\s*\[[ xX]\]"
)
_LIST_ITEM = re.compile(rf"{_BULLET}\s")
_HEADING = re.compile(r"(#{1,6})(?:\s+|$|(?<=##)(?=\w))(.*)")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_FENCE = re.compile(rf"(?:{_BULLET}\s+)?(`{{3,}}(?=[^`]*$)|~{{3,}}(?=[^~]*$))")
_CODE = re.compile(r"(?<!`)(`{1,4})(?!`).+?(?<!`)\1(?!`)")
_TAG = re.compile(
    r"\[(USER|BATCH|P|PARALLEL|RED|TASK|(?:AUTO|MODEL|CLI):[^\s\[\]]{1,200}(?:\[\w+\])?)\](?!\()"
)
_RULED_OUT = re.compile(r"(?:[-*+]\s+)?\[RULEDOUT\]:?\s*(.*)")
_STAGE = re.compile(r"stage\s+\d", re.IGNORECASE)
_STAGE_OR_PHASE = re.compile(r"(?:stage|phase)\s+(?:phase_)?\d", re.IGNORECASE)
_NUMBER = re.compile(r"[\s*_]*(\d{1,4}(?:\.\d{1,4}){0,8})[.):*_]*\s")
_FRONT_TITLE = re.compile(r"---\n(?:.*\n){0,50}?title:[ \t]*['\"]?(.*?)['\"]?[ \t]*\n")
_NOT_WORK = re.compile(
    r"\b(deferred|(success|acceptance|exit) criteria|out of scope|non-?goals"
    r"|future( work)?|backlog|someday|won'?t (do|fix)|icebox|on hold|nice to have"
    r"|post-completion)\b",
    re.IGNORECASE,
)
_STATES: dict[str, BoxState] = {"x": "done", "X": "done", "!": "failed"}


def parse(text: str, settings: PlanSettings | None = None, name: str = "The plan") -> Plan:
    scanner = _Scanner(settings or PlanSettings(), name)
    plan = scanner.scan(LINE_END.split(text))
    if "depends" in (lower := text.lower()) or "@deps" in lower:
        dependencies.resolve(plan, without_code)
    if scanner.criteria:
        criteria.attach(plan, scanner.criteria)
    for task in scanner.words:  # a body may ask for more than the title does
        task.only_checks = task.only_checks and phrases.adds_nothing_to_checks(task.body)
    groups.form(plan, scanner.words)
    _warn_of_other_forms(plan, lower)
    if plan.has_dependencies:
        plan.faults += dependencies.impossible(plan)
    plan.warnings.sort(key=lambda warning: warning.line)
    return plan


def _warn_of_other_forms(plan: Plan, lower_text: str) -> None:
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


def without_code(text: str) -> str:
    return _CODE.sub(lambda match: " " * len(match[0]), text) if "`" in text else text


class _Label(Struct):
    """A heading or a label such as "Done when:", which says what the boxes after it are."""

    kind: phrases.ListKind
    text: str
    indent: int  # the least that a box in its list has
    heading: Section | None = None
    criteria: Criteria | None = None
    boxes: int = 0


class _Scanner:
    def __init__(self, settings: PlanSettings, name: str) -> None:
        self.settings = settings
        self.name = name
        self.stage_heading = _STAGE_OR_PHASE if settings.phases_are_stages else _STAGE
        self.section = Section("", 0, 0, None)
        self.plan = Plan("", [], [self.section], [], {}, [], {})
        self.stage: Section | None = None
        self.skipped = ""  # why this section's tasks are passed over
        self.doubtful = ""  # a heading above that does not sound like work
        self.stack: list[Task] = []
        self.top_level = 0
        self.twins: dict[str, int] = {}  # how often each key has come up
        self.fence = ""
        self.in_comment = False
        self.comments: set[int] = set()  # lines that no agent is shown
        self.opened_at = 0
        self.sink = self.section.prose  # where the lines of a fence or a comment go
        self.after_blank = True
        self.heading_label: _Label | None = None
        self.line_label: _Label | None = None
        self.criteria: list[Criteria] = []
        self.words: dict[Task, str] = {}  # the titles that may say what kind of box they are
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
            elif match := _TASK.match(line):
                self.task(number, line, match)
            else:
                self.other(number, line, bare, lines)
            self.after_blank = not bare
        if self.fence or self.in_comment:
            what = "code fence" if self.fence else "comment"
            self.warn(self.opened_at, f"this {what} is never closed, so it hides all that follows")
        plan = self.plan
        first = plan.tasks[0].line - 1 if plan.tasks else len(lines)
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
        if _BOX_LIKE.match(line):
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
            live = without_code(line)
            self.in_comment = live.rfind("<!--") > live.rfind("-->")
            self.opened_at = number

    def task(self, number: int, line: str, match: re.Match[str]) -> None:
        marker, written = match[1], match[3].rstrip()
        title = _without_last_comments(written)
        indent = _indent(line)
        stack, plan = self.stack, self.plan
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
        tags = tuple(_TAG.findall(without_code(title))) if "[" in title else ()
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
            skipped=self.skipped,
        )
        if own_number:
            self.numbers[task] = own_number
        self.classify(task)
        if task.state != "done":
            self.judge(task)
        if parent:
            parent.children.append(task)
        if self.section.is_bugs:
            plan.bugs.append(task)
        self.section.has_tasks = True
        plan.tasks.append(task)
        plan.by_key[task.key] = task
        stack.append(task)
        self.sink = task.body_lines
        self.opens_comment(number, line)

    def holds(self, task: Task, indent: int, number: str) -> bool:
        """Return whether a box at the same indent is numbered as part of the task: 1.2 under 1."""
        above = self.numbers.get(task)
        return task.indent == indent and above is not None and number.startswith(f"{above}.")

    def classify(self, task: Task) -> None:
        """Tell by its place and its words whether a box is a criterion, a person's, or a check."""
        label = self.label_over(task)
        if "TASK" in task.tags or task.is_observation or self.section.is_bugs:
            return
        if words := phrases.noteworthy_words(task.title):
            self.words[task] = words
        if task.parent and task.parent.is_for_the_person:
            return
        if (label and label.kind == "manual") or phrases.is_manual(words):
            task.tags += ("USER",)
            if task.state == "open" and not task.skipped:
                message = "this is a manual check, so it is yours; tag it [TASK] for an agent"
                self.warn(task.line, message)
        elif task.parent and task.parent.criterion_of:
            self.add_criterion(task, task.parent.criterion_of)
        elif label and not _is_work_among_checks(label, task):
            if label.criteria is None:
                above = label.heading.parent if label.heading else None
                label.criteria = Criteria(task.parent, above or self.section, label.heading)
                self.criteria.append(label.criteria)
            self.add_criterion(task, label.criteria)
        elif words:
            task.only_checks = phrases.only_runs_checks(words) or phrases.only_commits(words)

    def add_criterion(self, task: Task, to: Criteria) -> None:
        task.criterion_of = to
        to.boxes.append(task)
        self.words.pop(task, None)

    def label_over(self, task: Task) -> _Label | None:
        """Return the label whose list this box is in.

        A line's list ends where the indent gets less.
        """
        label = self.line_label
        if label and task.indent < label.indent:
            label = None
        elif label and label.boxes and self.after_blank and not task.indent and not task.parent:
            if task.state == "open":
                message = (
                    f"a blank line ends the list under '{label.text}', so this is a task. If it "
                    "belongs to that list, remove the blank line"
                )
                self.warn(task.line, message)
            label = None
        elif label:
            label.indent = label.indent if label.boxes else task.indent
            label.boxes += 1
        self.line_label = label
        return label or self.heading_label

    def note_label(self, indent: int, bare: str) -> None:
        """Start or end the list of a label, at a line of prose."""
        label = self.line_label
        if kind := phrases.caption_kind(bare):
            is_item = _LIST_ITEM.match(bare) is not None
            if kind == "criteria" and not indent and self.heading_label:
                self.line_label = None  # such as "Automated verification:" under "Success criteria"
            else:
                self.line_label = _Label(kind, bare.strip("-*_:<> "), indent + is_item)
        elif label and indent <= label.indent:
            is_separate = bare.startswith(("**", "- **", "---", "</")) or bare.endswith(":**")
            if is_separate or (label.boxes and (self.after_blank or indent < label.indent)):
                self.line_label = None

    def key(self, above: str, title: str) -> str:
        key = first = blake2s(f"{above}\n{title}".encode(), digest_size=6).hexdigest()
        if key in self.plan.by_key:
            self.twins[first] = self.twins.get(first, 1) + 1
            key = f"{first}-{self.twins[first]}"
        return key

    def judge(self, task: Task) -> None:
        """Apply the settings to a box that is not ticked, and warn of what may surprise."""
        if task.state == "unknown":
            meaning = self.settings.markers.get(task.marker)
            if meaning == "skip":
                task.skipped = task.skipped or f"[plan] markers skips [{task.marker}]"
            elif meaning:
                task.state = meaning
            elif not task.skipped:
                self.plan.unknown_markers.setdefault(task.marker, task.line)
                self.warn(task.line, f"say what [{task.marker}] means in [plan] markers")
                return
        if "OPTIONAL" in task.tags and self.settings.optional == "skip":
            task.skipped = task.skipped or "[plan] optional skips it"
        if task.parent and task.parent.skipped:
            task.skipped = task.skipped or f"its parent {task.parent.label} is passed over"
        if task.state in ("done", "failed"):
            return
        if message := acceptance.warning_for(task):
            self.warn(task.line, message)
        above = {ancestor.state: ancestor for ancestor in task.ancestors()}
        if task.skipped:
            self.warn(task.line, f"passed over: {task.skipped}")
        elif "failed" in above:
            self.warn(task.line, f"passed over: {above['failed'].label} above it is marked [!]")
        elif "done" in above:
            self.warn(task.line, f"open under the ticked task {above['done'].label}; it will run")
        elif self.doubtful and not task.criterion_of:
            self.warn(
                task.line,
                f"open under '{self.doubtful}'; it will run unless [plan] skip_sections names that",
            )

    def other(self, number: int, line: str, bare: str, lines: list[str]) -> None:
        indent = _indent(line)
        inside = bool(self.stack) and indent > self.stack[0].indent
        if _BOX_LIKE.match(line):
            why = "inside a comment" if bare.startswith("<!--") else "not written '- [ ] title'"
            self.warn(number, f"this box is {why}, so it is not a task")
        if not inside and (match := _HEADING.match(bare)):
            self.heading(number, len(match[1]), match[2].rstrip("#").strip())
        elif match := _RULED_OUT.match(bare):
            self.rule_out(number, indent, match[1])
        elif self.is_underlined(number, bare, lines):
            self.heading(number - 1, 1 if bare[0] == "=" else 2, self.sink.pop().strip())
        else:
            fence = _FENCE.match(bare)
            self.note_label(indent, bare)
            # Like Markdown, a line straight after a task continues it, indented or not.
            continues = not (self.after_blank or fence or bare.startswith(("<", "---", "**")))
            continues = continues and not (self.line_label and not self.line_label.boxes)
            if inside or not continues or _LIST_ITEM.match(bare):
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
            and _UNDERLINE.fullmatch(bare) is not None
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

    def heading(self, number: int, level: int, title: str) -> None:
        parent = self.section
        while parent.parent and parent.level >= level:
            parent = parent.parent
        plain = title.strip("*_ ")
        section = self.section = Section(title, level, number, parent)
        section.is_bugs = level == 2 and plain.rstrip(":").casefold() == "bugs"
        section.is_stage = level == 2 and self.stage_heading.match(plain) is not None
        section.is_batch = level == 3 and phrases.is_task_heading(plain)
        if section.is_stage:
            self.stage = section
        self.plan.sections.append(section)
        self.stack.clear()
        self.sink = section.prose
        # Some plans list their `### Task N` headings straight after their success criteria.
        lineage = [
            each
            for each in section.lineage()
            if not (section.is_batch and each.title.casefold().endswith("criteria"))
        ]
        self.line_label, self.heading_label = None, self.label_of_heading(lineage)
        self.doubtful = next(
            (
                each.title
                for each in lineage
                if each.level > 1 and not each.is_batch and _NOT_WORK.search(each.title)
            ),
            "",
        )
        self.skipped = next(
            (
                f"[plan] skip_sections names '{name}'"
                for name in self.settings.skip_sections
                if any(_names(name, each.title) for each in lineage)
            ),
            "",
        )

    def label_of_heading(self, lineage: list[Section]) -> _Label | None:
        """Return the label that headings give.

        The innermost says what the boxes are, and the outermost whose they are.
        """
        if phrases.is_task_heading(lineage[-1].title):
            return None
        named = [(s, kind) for s in lineage if s.level > 1 and (kind := phrases.list_kind(s.title))]
        return _Label(named[-1][1], named[-1][0].title, 0, named[0][0]) if named else None


def _is_work_among_checks(label: _Label, task: Task) -> bool:
    """Return whether a box under "Verification" is work, such as "Add a test for the parser"."""
    is_loose = label.text.strip("*_: ").casefold() == "verification"
    return is_loose and phrases.orders_work(phrases.bare_words(task.title))


def _without_last_comments(title: str) -> str:
    """Return the title without the comments that end it, such as McLoop's `<!-- created_at: ...

    -->`.
    """
    while title.endswith("-->") and (start := title.rfind("<!--")) > 0:
        if "-->" in title[start:-3]:
            break
        title = title[:start].rstrip()
    return title


def _names(name: str, heading: str) -> bool:
    """Return whether the heading starts with these words, after any number or symbol."""
    pattern = rf"[\W\d_]*{re.escape(name.strip('# '))}(?!\w)"
    return re.match(pattern, heading, re.IGNORECASE) is not None


def _indent(line: str) -> int:
    margin = line[: len(line) - len(line.lstrip())]
    return len(margin.expandtabs(4).replace("\u3000", "  "))
