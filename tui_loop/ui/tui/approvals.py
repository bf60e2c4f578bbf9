"""The Approvals pane: all that waits for the person, or else what was decided."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from tui_loop.protocol import events as ev
from tui_loop.text import one_line, plural
from tui_loop.ui.tui.hints import Hint, Hints
from tui_loop.ui.tui.paragraphs import (
    BLANK,
    MUTED,
    Paragraph,
    facts,
    highlighted,
    indented,
    plain,
    rows_needed,
    timer,
)
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.rows import caption
from tui_loop.ui.tui.state import ScreenState

_COLOURS = {"approve": "green", "deny": "red"}


def countdown(question: ev.Question, now: float) -> Text:
    if not question.deadline:
        return Text()
    left = question.deadline - now
    label = next((o.label for o in question.options if o.id == question.default), "expires")
    words = f"{one_line(label, 30).lower()} in {timer(left)}"
    return Text.assemble((words, "bold red" if left < 30 else ""))


class ApprovalsPane(Widget):
    def __init__(self, state: ScreenState, keys: dict[str, str]) -> None:
        super().__init__(id="approvals", classes="pane")
        self._state = state
        self._keys = keys
        self.reader = TextReader()
        self.hints = Hints()
        self.question: ev.Question | None = None  # the approval that is shown
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self.reader
        yield self.hints

    @property
    def is_waiting(self) -> bool:
        return bool(self._state.questions or self._state.view.failure)

    def rows_needed(self, width: int, most: int) -> int:
        if not self.is_waiting:
            return 1
        text = rows_needed(self.reader.paragraphs, width - 1, most)
        return min(text + self.hints.rows_needed(width), most)

    def update(self, target: str) -> None:
        state = self._state
        queue = [each for each in state.questions.values() if each.kind == "approval"]
        before, self.question = self.question, next(iter(queue), None)
        shown = list(state.questions), state.view.failure, self._decided
        if self._shown != shown:
            self._shown = shown
            top = self.reader.scroll_offset.y if before is self.question else 0
            self.reader.show(list(self._paragraphs()), top=top)
        self.hints.show(self._hints(target))
        # With :focus-within, Textual would repaint the whole screen at each change of focus.
        self.set_class(self.screen.focused is self.reader, "-focused")
        self.set_class(bool(state.questions), "-asking")
        self.set_class(bool(state.view.failure and not state.questions), "-failed")
        count = len(state.questions)
        title = Text.assemble("Approvals", (f" · {count} waiting" if count else "", "not bold"))
        note = Text(
            f"{state.view.passed_by_rule:,} allowed by rule" if state.view.passed_by_rule else ""
        )
        if self.is_waiting:
            more = f"↓ {plural(self.reader.below, 'more line')}" if self.reader.below else ""
            left = countdown(self.question, state.clock()) if self.question else Text()
            note = Text.assemble((more, "bold"), " · " if more and left else "", left)
        caption(self, title, note)

    def _paragraphs(self) -> Iterator[Paragraph]:
        state, question = self._state, self.question
        if question:
            yield _title(question, "bold")
            if question.why:
                yield from plain(f"Why: {question.why}", MUTED, "  ")
            detail = highlighted(question.detail, question.syntax)
            yield from detail if question.syntax == "diff" else indented(detail)
        others = [each for each in state.questions.values() if each is not question]
        if question and others:
            yield BLANK
        for each in others:
            if each.kind == "approval":
                yield Paragraph(one_line(facts(each.label, each.detail), 80), MUTED, "Next: ")
            else:
                yield _title(each, "")
        if not state.questions and state.view.failure:
            yield from plain(state.view.failure.title, "bold", "✗ ", "red")
            if why := state.view.failure.why:
                yield Paragraph(one_line(why, 300), MUTED, "  ")
        if not self.is_waiting:
            yield Paragraph("Nothing is waiting for you.", MUTED)
            yield from (BLANK,) if self._decided else ()
            for decided in self._decided:
                subject = one_line(f"{decided.tool} {decided.subject}", 200)
                line = Text.assemble(subject, (f"  {one_line(decided.by)}", MUTED))
                lead, style = ("✓ ", "green") if decided.allowed else ("✗ ", "red")
                is_routine = decided.allowed and decided.by == "rule"
                yield Paragraph(line, MUTED if is_routine else "", lead, style)

    @property
    def _decided(self) -> list[ev.Decided]:
        has_room = self.size.height > 2 and not self.is_waiting
        return list(self._state.view.decisions) if has_room else []

    def _hints(self, target: str) -> list[Hint]:
        keys = self._keys
        if self.question:
            return [
                Hint(
                    self._key(each), each.label, f"option:{each.id}", _COLOURS.get(each.id, "blue")
                )
                for each in self.question.options
            ]
        if self._state.questions:
            return [Hint(keys["answer"], "Answer", "answer")]
        failed = self._state.view.failure
        if failed and failed.item != target:  # the keys would act on the selected task
            return [Hint(keys["follow"], "Go to it", "follow")]
        actions = ("retry", "describe", "skip", "quit") if failed else ()
        return [Hint(keys[action], action.title(), action) for action in actions]

    def _key(self, option: ev.Option) -> str:
        """Return the option's key. If its letter means something else, it gets the capital."""
        if option.id in ("approve", "deny", "allow"):
            return self._keys[option.id]
        taken = {*self._keys.values(), *"jkgG"}
        return next((key for key in (option.key, option.key.upper()) if key not in taken), "")


def _title(question: ev.Question, style: str) -> Paragraph:
    label = f"  {one_line(question.label, 20)}" if question.label else ""
    text = Text.assemble((one_line(question.title, 2000), style), (label, MUTED))
    return Paragraph(text, "", "◆ ", "yellow")
