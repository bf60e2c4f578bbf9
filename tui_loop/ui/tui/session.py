"""The Session pane: the run as it goes, or the history of the selected item."""

from __future__ import annotations

from collections.abc import Iterator

from rich.text import Text

from tui_loop.protocol import events as ev
from tui_loop.text import duration, one_line, plural
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, facts, indented, plain, prose
from tui_loop.ui.tui.plan import LOOKS
from tui_loop.ui.tui.reader import TextReader
from tui_loop.ui.tui.rows import caption
from tui_loop.ui.tui.state import ScreenState
from tui_loop.ui.tui.trail import KEPT, ItemHistory, heading

_CHILDREN_LISTED = 50


class SessionPane(TextReader):
    def __init__(self, state: ScreenState, follow_key: str) -> None:
        super().__init__(id="session")
        self.add_class("pane")
        self.follows_at_end = True
        self._state = state
        self._follow_key = follow_key
        self._subject: str | None = ""
        self._shown: object = None
        self._seen = 0

    def update(
        self, item: str | None, earlier: ItemHistory | None, watched: str, children: list[ev.Item]
    ) -> None:
        """Show that item, or with None the whole run."""
        state = self._state
        trail = state.log if item is None else state.trails.get(item)
        head = [] if item is None else [*self._head(item, trail, earlier), *_listed(children)]
        total = trail.dropped + len(trail.paragraphs) if trail else 0
        if self._shown != (shown := (item, trail, earlier, head)):
            is_live = item is None or bool(state.view.job_of(item)) or item in state.view.lanes
            top: int | None = None if is_live else 0
            if item == self._subject and self._shown:
                top = None if self.following else self.scroll_offset.y
            self._shown, self._subject, self.follows_at_end = shown, item, is_live
            self.show([*head, *self._body(trail, earlier, bool(head))], top=top)
        elif trail and total > self._seen:
            self.extend(trail.paragraphs[self._seen - total :], 3 * KEPT)
        self._seen = total
        self._annotate(item, watched)

    def _annotate(self, item: str | None, watched: str) -> None:
        state, title = self._state, Text("Session")
        if len(state.view.lanes) > 1:
            for lane in state.view.lanes:
                style = "bold reverse" if lane == item else MUTED
                title.append(" ").append(f" {one_line(state.view.label_of(lane), 10)} ", style)
        elif label := state.view.label_of(watched if item is None else item):
            attempt = state.view.attempts.get(watched if item is None else item)
            again = attempt and attempt.number > 1 and f"attempt {attempt.number}/{attempt.most}"
            title.append(f" · {facts(one_line(label, 24), again)}", "not bold")
        is_away = item is not None and item != watched
        notes = (
            f"↓ {self.below:,} more" if self.below and not self.following else "",
            f"{self._follow_key} follow"
            if self._follow_key and (is_away or (self.below and not self.following))
            else "",
        )
        caption(self, title, Text(facts(*notes)))

    def _body(
        self, trail: ItemHistory | None, earlier: ItemHistory | None, spaced: bool
    ) -> list[Paragraph]:
        body = list(earlier.paragraphs) if earlier else []
        if trail and body and trail.paragraphs:
            body += [BLANK, Paragraph("This run", "bold", "▌ ")]
        elif trail and spaced:
            body.append(BLANK)
        if trail and trail.dropped:
            body.append(Paragraph("Earlier lines are in the log.", MUTED, "· "))
        return body + (trail.paragraphs if trail else [])

    def _head(
        self, name: str, trail: ItemHistory | None, earlier: ItemHistory | None
    ) -> Iterator[Paragraph]:
        state = self._state
        job, ended = state.view.job_of(name), state.view.jobs.get(name)
        item = state.view.items.get(name) or ev.Item(name, job.title if job else name)
        yield heading(item.label, item.title)
        if not item.group:
            word, colour = ("running", "blue") if job else (item.state, LOOKS[item.state][1])
            rest = facts(ended and not job and duration(ended.seconds), *item.tags)
            line = Text.assemble((word, colour), (f" · {one_line(rest)}" if rest else "", MUTED))
            yield Paragraph(line, "", "  ")
        if item.detail:
            yield BLANK
            yield from indented(prose(item.detail))
        trails = [each for each in (earlier, trail) if each]
        if not job and (record := [line for each in trails for line in _record(each)]):
            yield BLANK
            yield from record


def _listed(children: list[ev.Item]) -> Iterator[Paragraph]:
    yield from (BLANK,) if children else ()
    for child in children[:_CHILDREN_LISTED]:
        glyph, colour = ("▸", "blue") if child.group else LOOKS[child.state]
        yield Paragraph(one_line(f"{child.label} {child.title}", 300), "", f"  {glyph} ", colour)
    if (more := len(children) - _CHILDREN_LISTED) > 0:
        yield Paragraph(f"and {more:,} more", MUTED, "    ")


def _record(trail: ItemHistory) -> Iterator[Paragraph]:
    for attempt in trail.attempts:
        cost = attempt.usage.cost and f"${attempt.usage.cost:.2f}"
        what = "passed" if attempt.passed else one_line(attempt.reason, 200)
        line = Text.assemble(
            (what, "green" if attempt.passed else "red"),
            (f"  {facts(duration(attempt.seconds), cost)}", MUTED),
        )
        yield Paragraph(line, "", f"  attempt {attempt.number}  ")
    if commit := trail.commit:
        files = plural(len(commit.files), "file")
        text = facts(commit.commit[:7], commit.evidence, files, commit.subject)
        yield from plain(one_line(text, 200), "", "  commit     ")
    elif trail.kept:
        yield from plain(trail.kept.ref or "", "", "  kept on    ")
    for number, log in enumerate(trail.logs):
        yield from plain(log.rpartition("/")[2], MUTED, "  logs       " if not number else " " * 13)
