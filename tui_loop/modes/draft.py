"""Draft: from a goal to a staged plan. The agent gives data, and the tool writes the Markdown."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from msgspec import Struct

from tui_loop.engine.job.job import Failure
from tui_loop.engine.job.read_only import consult, read_only_workspace, show
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.proposal import Proposal, append, plain
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Stop
from tui_loop.files import decode
from tui_loop.plan.file import PlanFile
from tui_loop.plan.starter import remove_placeholders
from tui_loop.plan.syntax import LINE_END
from tui_loop.protocol.events import Item, Option
from tui_loop.text import join_nonempty, plural, trim

_ROUNDS_OF_QUESTIONS = 2
_MOST_QUESTIONS = 5
_STAGE_NUMBER = re.compile(r"^(?:stage|part)\s+(\d{1,6})\W*", re.IGNORECASE)
_NO_GOAL = 'Say what the plan is for: tui-loop draft "the goal", or name a file, or pipe it in.'


class Query(Struct):
    question: str
    suggestion: str = ""


class DraftedTask(Struct):
    title: str
    details: str = ""
    subtasks: list[str] = []
    criteria: list[str] = []
    depends_on: list[str] = []  # the titles of earlier tasks
    by_person: bool = False


class Stage(Struct):
    title: str
    tasks: list[DraftedTask]
    person_must_look: bool = False  # before any later stage starts


class Draft(Struct):
    questions: list[Query] = []
    title: str = ""
    description: str = ""
    stages: list[Stage] = []

    @property
    def tasks(self) -> list[DraftedTask]:
        return [task for stage in self.stages for task in stage.tasks]


@dataclass(slots=True)
class Drafting:
    file: PlanFile
    goal: str
    yes: bool = False
    dry_run: bool = False
    editor: Callable[[str], str] | None = None  # for a terminal that has no screen to edit in
    _answers: list[str] = field(default_factory=list)
    _sessions: int = 0

    async def __call__(self, run: Run) -> str:
        name = self.file.path.name
        self.goal = self.goal or await _ask_for_goal(run)
        space = await read_only_workspace(run, dry_run=self.dry_run)
        text = await self._draft(space, "")
        while True:
            proposal = self._proposal(text)
            proposal.announce(run)
            new = proposal.plan.tasks[len(proposal.was.tasks) :]
            added = plural(sum(not task.criterion_of for task in new), "task")
            if self.dry_run:
                return f"A dry run: {name} was not written. The draft has {added}."
            option, said = ("accept", "") if self.yes else await self._ask(run, proposal, text)
            if option == "discard":
                return f"The draft was discarded; nothing was written to {name}."
            if option == "change":
                self._answers.append(f"Change the draft: {said}")
                text = await self._draft(space, text)
            elif option == "edit":
                text = self._edited(run, text, self.editor(text) if self.editor else said)
            elif proposal.write(run):
                command = "tui-loop" if name == "PLAN.md" else f"tui-loop --file {self.file.path}"
                return f"Added {added} to {name}. Run '{command}' to start on them."

    async def _draft(self, space: Workspace, previous: str) -> str:
        """Ask the agent, and ask the person its questions, until it gives a plan."""
        run, rounds = space.run, 0
        while True:
            await run.between_jobs()
            may_ask = run.questions.attended and not self.yes and rounds < _ROUNDS_OF_QUESTIONS
            self._sessions += 1
            title = "Revise the plan" if previous else "Draft a plan"
            item = Item(f"draft-{self._sessions}", title, f"D{self._sessions}", detail=self.goal)
            show(run, item)
            prompt = run.prompts.render(
                "draft",
                goal=self.goal,
                checks="\n".join(f"- `{line}`" for line in space.place().checks),
                existing=trim(decode(self._existing().after).strip(), 60_000),
                answers="\n\n".join(self._answers),
                previous=previous,
                may_ask=may_ask,
                must_plan=not may_ask,
            )
            objection = partial(self._objection, may_ask=may_ask)
            answer = await consult(space, item, "draft", prompt, Draft, objection)
            show(run, item, "failed" if isinstance(answer, Failure) else "done")
            if isinstance(answer, Failure) and previous:  # the person's draft is not lost to it
                run.notice(f"The draft was not revised. {answer.reason}.", "error")
                return previous
            if isinstance(answer, Failure):
                raise Stop(f"No plan was drafted. {answer.reason}.")
            if not (may_ask and answer.questions):
                return self._markdown(answer)
            rounds += 1
            queries = answer.questions[:_MOST_QUESTIONS]
            for number, query in enumerate(queries, 1):
                said = await _clarify(run, query, f"Question {number} of {len(queries)}.")
                self._answers.append(f"You asked: {query.question}\nThe answer: {said}")

    def _objection(self, draft: Draft, *, may_ask: bool) -> str | None:
        if may_ask and draft.questions:
            return None
        if not draft.stages or not all(stage.tasks for stage in draft.stages):
            return "give at least one stage, and tasks in every stage"
        earlier: set[str] = set()
        for task in draft.tasks:
            if unknown := [title for title in task.depends_on if title not in earlier]:
                return f"`depends_on` has '{unknown[0]}', which is not the title of an earlier task"
            earlier.add(task.title)
        try:
            proposal = self._proposal(self._markdown(draft))
        except BadInput as error:
            return str(error)
        if warnings := _new_warnings(proposal):
            return f"reword the plan, as the parser warns: {'; '.join(warnings[:3])}"
        new = proposal.plan.tasks[len(proposal.was.tasks) :]
        if len(new) != sum(1 + len(task.subtasks) + len(task.criteria) for task in draft.tasks):
            return "every task needs a title, and no other text may hold a check box"
        if any(tag != "USER" for task in new for tag in task.tags):
            return "leave tags in square brackets out of the titles"
        return None

    def _proposal(self, text: str) -> Proposal:
        def add(file: PlanFile) -> None:
            remove_placeholders(file)
            append(file, LINE_END.split(text.rstrip()))

        return replace(Proposal.of(self.file, add), was=self._existing().plan)

    def _existing(self) -> Proposal:
        """Return the plan that the draft is added to, without the placeholders of `init`."""
        return Proposal.of(self.file, remove_placeholders)

    def _markdown(self, draft: Draft) -> str:
        existing = self._existing()
        numbers = (_STAGE_NUMBER.match(s.title.strip("*_ ")) for s in existing.plan.sections)
        last = max((int(found[1]) for found in numbers if found), default=0)
        paragraphs = [_wrapped(each) for each in re.split(r"\n\s*\n", draft.description)]
        blocks = [] if existing.after.strip() else [f"# {plain(draft.title) or 'Plan'}"]
        if not existing.plan.tasks:  # what comes before the first task goes into every prompt
            blocks, paragraphs = [*blocks, *paragraphs], []
        ids = _ids(draft, decode(existing.after))
        # A run stops where a second "Stage" heading begins. It goes on past a "Part".
        has_stop = any(stage.person_must_look for stage in draft.stages[:-1])
        begins_a_stage = has_stop and not any(each.is_stage for each in existing.plan.sections)
        stages = _up_to_each_stop(draft) if has_stop else draft.stages
        for number, stage in enumerate(stages, last + 1):
            word = "Stage" if begins_a_stage else "Part"
            begins_a_stage = stage.person_must_look
            title = _title_of(stage)
            blocks += [join_nonempty(": ", f"## {word} {number}", title), *paragraphs]
            blocks.append("\n".join(_written(task, ids) for task in stage.tasks))
            paragraphs = []
        return "\n\n".join(filter(None, blocks)) + "\n"

    def _edited(self, run: Run, old: str, new: str) -> str:
        try:
            self._proposal(new)
        except BadInput as error:
            run.notice(f"That edit cannot be used: {error}", "error")
            return old
        return new if new.strip() else old

    async def _ask(self, run: Run, proposal: Proposal, text: str) -> tuple[str, str]:
        has_tasks = len(proposal.plan.tasks) > len(proposal.was.tasks)
        in_dialog = ("", "") if self.editor else ("Edit the draft", text)
        options = (
            *([Option("accept", "Accept", "a")] if has_tasks else []),
            Option("edit", "Edit", "e", *in_dialog, screen_only=True),
            Option("change", "Ask for changes", "c", "What should change?"),
            Option("discard", "Discard", "d"),
        )
        warnings = _new_warnings(proposal)[:5]
        if not has_tasks:
            warnings.append("It has no tasks.")
        answer = await run.questions.ask(
            "draft",
            f"{'Add this to' if proposal.before else 'Write this as'} {proposal.path.name}?",
            options,
            default="discard",
            detail=text,
            syntax="markdown",
            why="\n".join(warnings),
        )
        if answer.unanswered:
            raise proposal.unconfirmed()
        return answer.option, answer.text


def _title_of(stage: Stage) -> str:
    return _STAGE_NUMBER.sub("", plain(stage.title))


def _up_to_each_stop(draft: Draft) -> list[Stage]:
    """Join the stages between two stops, so that a heading names all that one run does."""
    joined: list[Stage] = []
    for stage in draft.stages:
        if joined and not joined[-1].person_must_look:
            before = joined.pop()
            title = f"{_title_of(before)}; {_title_of(stage)}"
            joined.append(Stage(title, before.tasks + stage.tasks, stage.person_must_look))
        else:
            joined.append(stage)
    return joined


def _wrapped(text: str, margin: str = "") -> str:
    """Wrap the text so that no line starts like a heading, a fence or a box."""
    words = re.sub(r"(^| )([#`~=<]|-+(?= |$)|\[)", lambda m: "\0" * len(m[1]) + m[2], plain(text))
    lines = textwrap.wrap(words, 96, break_long_words=False, break_on_hyphens=False)
    lines = [re.sub(r"^(?=#|```|~~~)", r"\\", line).replace("\0", " ") for line in lines]
    return "\n".join(margin + line for line in lines)


def _ids(draft: Draft, existing: str) -> dict[str, str]:
    """Return an id for each task that another depends on, by its title."""
    needed = {title for task in draft.tasks for title in task.depends_on}
    titles = [task.title for task in draft.tasks]
    taken = re.findall(r"\bT(\d{1,6})\b", "\n".join([existing, *titles]), re.IGNORECASE)
    first = max(map(int, taken), default=0) + 1
    wanted = [title for title in dict.fromkeys(titles) if title in needed]
    return {title: f"T{number}" for number, title in enumerate(wanted, first)}


def _written(task: DraftedTask, ids: dict[str, str]) -> str:
    title = plain(task.title)
    if task.title in ids:
        title = f"{ids[task.title]} {title}"
    if task.by_person or "[USER]" in title:
        title = f"[USER] {title.replace('[USER] ', '')}"
    lines = [f"- [ ] {title}", _wrapped(task.details, "  ")]
    if task.depends_on:
        lines.append(f"  (depends on {', '.join(ids[each] for each in task.depends_on)})")
    lines += (f"  - [ ] {plain(each)}" for each in task.subtasks)
    if task.criteria:
        lines.append("  **Acceptance criteria:**")
        lines += (f"  - [ ] {plain(each)}" for each in task.criteria)
    return "\n".join(filter(None, lines))


def _new_warnings(proposal: Proposal) -> list[str]:
    old, new = ([*plan.warnings, *plan.faults] for plan in (proposal.was, proposal.plan))
    return [f"line {w.line}: {w.message}" for w in dict.fromkeys(new) if w not in old]


async def _ask_for_goal(run: Run) -> str:
    options = (Option("goal", "Describe it", "d", "The goal"), Option("quit", "Quit", "q"))
    answer = await run.questions.ask("agent", "What is the plan for?", options, default="quit")
    if not answer.text:
        raise BadInput(_NO_GOAL)
    return answer.text


async def _clarify(run: Run, query: Query, which: str) -> str:
    options = (
        Option("answer", "Answer", "a", "Your answer"),
        Option("suggested", "Take the suggestion" if query.suggestion else "Let it decide", "s"),
    )
    answer = await run.questions.ask(
        "agent",
        plain(query.question),
        options,
        default="suggested",
        detail=query.suggestion and f"Suggested: {query.suggestion}",
        why=which,
    )
    return answer.text or query.suggestion or "Decide for yourself."
