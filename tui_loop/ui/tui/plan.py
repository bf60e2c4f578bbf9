"""The Plan pane: the tree of work items."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator

from rich.text import Text
from textual import events
from textual.binding import Binding

from tui_loop.protocol.events import Item
from tui_loop.text import one_line
from tui_loop.ui.tui.paragraphs import MUTED, spinner, spread, timer
from tui_loop.ui.tui.rows import Menu, caption
from tui_loop.ui.tui.state import ScreenState

LOOKS = {
    "open": ("○", MUTED),
    "done": ("✓", "green"),
    "failed": ("✗", "red"),
    "skipped": ("–", MUTED),
    "unknown": ("?", "yellow"),
}


class PlanPane(Menu):
    BINDINGS = [
        Binding("space", "fold"),
        Binding("left", "fold(True)"),
        Binding("right", "fold(False)"),
    ]

    def __init__(self, state: ScreenState) -> None:
        super().__init__(id="plan", classes="pane")
        self._state = state
        self.following = True
        self.selected = ""
        self.needle = ""
        self._folds: dict[str, bool] = {}  # the person's choices
        self._rows: list[tuple[Item, int]] = []  # with their depths
        self._index: dict[str, int] = {}
        self._children: dict[str, list[Item]] = {}
        self._total: Counter[str] = Counter()  # of the leaves under each item
        self._done: Counter[str] = Counter()
        self._failed: set[str] = set()
        self._folded: set[str] = set()
        self._above_work: set[str] = set()
        self._matches = 0
        self._built: object = None
        self._live: object = None

    def update(self, watched: str) -> None:
        state = self._state
        if self.following and watched in state.view.items:
            self.selected = watched
        lanes = tuple(state.view.lanes)
        if self._built != (
            built := (state.view.board_changes, self.following and self.selected, lanes)
        ):
            self._built = built
            self._build()
        self._spin()
        live = lanes, [question.item for question in state.questions.values()]
        if self._live != live:
            self._live = live
            self.refresh()
        note = f"/{one_line(self.needle, 20)}" if self.needle else ""
        caption(self, Text("Plan"), Text.assemble((note, "yellow")))

    def children_of(self, item: str | None) -> list[Item]:
        return self._children.get(item, []) if item else []

    def _is_running(self, item: Item) -> bool:
        state = self._state
        return (
            bool(state.view.job_of(item.id))
            or item.id in state.view.lanes
            or "running" in item.tags
        )

    def _spin(self) -> None:
        top = self.scroll_offset.y
        for index, (item, _) in enumerate(self._rows[top : top + self.size.height], top):
            if self._is_running(item):
                self.refresh_row(index)

    def _lineage(self, item: str) -> Iterator[str]:
        items, seen = self._state.view.items, {item}
        while item in items and (item := items[item].parent) in items and item not in seen:
            seen.add(item)
            yield item

    def _count(self) -> None:
        view = self._state.view
        children: dict[str, list[Item]] = defaultdict(list)
        for item in view.items.values():
            children[item.parent if item.parent in view.items else ""].append(item)
        self._children = dict(children)
        self._total, self._done, self._failed = Counter(), Counter(), set()
        for parent, items in children.items():
            states = [item.state for item in items if view.is_leaf(item)]
            for above in (parent, *self._lineage(parent)) if states else ():
                self._total[above] += len(states)
                self._done[above] += states.count("done")
                if "failed" in states:
                    self._failed.add(above)

    def _wanted(self) -> set[str] | None:
        """Return the ids that the filter lets through: the matches and their parents.

        None means all.
        """
        if not self.needle:
            return None
        words, wanted = self.needle.casefold().split(), set()
        for item in self._state.view.items.values():
            text = f"{item.label} {item.title} {' '.join(item.tags)} {item.state}".casefold()
            if all(word in text for word in words):
                wanted.add(item.id)
        self._matches = len(wanted)
        parents = {self._state.view.items[item].parent for item in wanted}
        return wanted | parents | {above for item in parents for above in self._lineage(item)}

    def _build(self) -> None:
        self._count()
        wanted = self._wanted()
        self._above_work = {
            above for lane in self._state.view.lanes for above in self._lineage(lane)
        }
        in_use = self._above_work.union(self._lineage(self.selected))
        if self.following:
            self._folds = {item: fold for item, fold in self._folds.items() if item not in in_use}
        self._rows, self._folded = [], set()
        pending = [(item, 0) for item in reversed(self._children.get("", ()))]
        while pending:
            item, depth = row = pending.pop()
            if wanted is not None and item.id not in wanted:
                continue
            self._rows.append(row)
            if children := self._children.get(item.id):
                finished = item.group and 0 < self._total[item.id] == self._done[item.id]
                if wanted is None and self._folds.get(item.id, finished and item.id not in in_use):
                    self._folded.add(item.id)
                else:
                    pending += ((child, depth + 1) for child in reversed(children))
        self._index = {item.id: index for index, (item, _) in enumerate(self._rows)}
        self.set_count(len(self._rows) or 1)
        shown = (self._index.get(item) for item in (self.selected, *self._lineage(self.selected)))
        index = next((index for index in shown if index is not None), self.cursor)
        if index != self.cursor or self.following or index >= self.choices:
            self.place(index)
        self._select()

    def _select(self) -> None:
        self.selected = self._rows[self.cursor][0].id if self._rows else ""

    @property
    def choices(self) -> int:
        return len(self._rows)

    def on_resize(self) -> None:
        self.place(self.cursor)

    def moved(self) -> None:
        if self._rows:
            self.following = False
            self._select()
            super().moved()

    def follow(self) -> None:
        self.following, self.needle, self._built = True, "", None

    def find(self, needle: str, step: int = 0) -> str:
        if needle != self.needle:
            self.needle, self.following = needle, self.following and not needle
            self._build()
            if needle:
                parents = {item.parent for item, _ in self._rows}
                ends = (n for n, (item, _) in enumerate(self._rows) if item.id not in parents)
                self.place(next(ends, 0))
                self._select()
            self.post_message(self.Moved())
        if step:
            self.action_move(step)
        return f"{self._matches:,} found" if needle else ""

    def action_fold(self, fold: bool | None = None) -> None:
        item = self.selected
        if fold and (item in self._folded or item not in self._children):
            self.selected = next(self._lineage(item), item)
        elif item in self._children:
            self._folds[item] = item not in self._folded if fold is None else fold
        self.following = False
        self._build()
        self.moved()

    def action_choose(self) -> None:
        if self.selected in self._children:
            self.action_fold()
        else:
            self.moved()
            super().action_choose()

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and (index := at.y + self.scroll_offset.y) < len(self._rows):
            item, depth = self._rows[index]
            if item.id in self._children and at.x == self._indent(depth) and event.chain == 1:
                self.selected = item.id
                self.action_fold()

    def _indent(self, depth: int) -> int:
        return min(depth * (2 if self.columns >= 40 else 1), self.columns // 3)

    def row(self, index: int) -> Text:
        if not self._rows:
            return Text.assemble(("Nothing matches." if self.needle else "Nothing yet.", MUTED))
        item, depth = self._rows[index]
        glyph, colour, style, right = self._look(item)
        label = f"{one_line(item.label, 14)} " if item.label else ""
        left = Text.assemble(
            " " * self._indent(depth),
            (f"{glyph} ", colour),
            (label, MUTED),
            (one_line(item.title, 300), style),
        )
        # Titles usually hold their tags; one that is cut off, or is not there, is added.
        room = self.columns - right.cell_len - 1
        for tag in (one_line(tag, 20) for tag in item.tags if tag != "running"):
            name = tag.strip("[]")
            left.highlight_words([f"[{name}]"], "magenta")
            if f"[{name}" not in left.plain[:room] and right.cell_len < self.columns // 3:
                right = Text.assemble((name, "magenta"), " " if right else "", right)
        return spread(left, right, self.columns)

    def _look(self, item: Item) -> tuple[str, str, str, Text]:
        """Return the glyph, its colour, the title's style, and what goes at the right."""
        state = self._state
        glyph, colour = LOOKS[item.state]
        style = {"done": MUTED, "skipped": MUTED, "failed": "red"}.get(item.state, "")
        job, ended = state.view.job_of(item.id), state.view.jobs.get(item.id)
        right, attempts = "", 0
        if item.id in self._children and (item.group or item.id in self._folded):
            done, total = self._done[item.id], self._total[item.id]
            glyph = "▸" if item.id in self._folded else "▾"
            right = f"{done}/{total}" if total else ""
            if item.state == "failed" or item.id in self._failed:
                colour = "red"
            elif total and done == total:
                colour = "green"
            else:
                colour = "blue"
            if item.group:
                style = "bold"
        elif self._is_running(item):
            glyph, colour, style = spinner(state.clock()), "blue", "bold"
            if any(question.item == item.id for question in state.questions.values()):
                glyph, colour = "◆", "yellow"
            if job and job.item == item.id:
                right = timer(state.clock() - job.time)
                attempts = (
                    state.view.attempts[item.id].number if item.id in state.view.attempts else 0
                )
        elif item.id in self._above_work:
            colour = "blue"
        elif item.group:
            style = "bold"
        elif ended:
            right, attempts = timer(ended.seconds), ended.attempts
        again = f"×{attempts} " if attempts > 1 else ""
        return glyph, colour, style, Text.assemble((again, "yellow"), (right, MUTED))
