"""Two rows that say what is running, whether it is healthy, and what it has cost."""

from __future__ import annotations

import time
from pathlib import PurePath

from rich.text import Text
from textual.strip import Strip

from tui_loop.text import one_line
from tui_loop.ui.tui.paragraphs import MUTED, spread, timer
from tui_loop.ui.tui.rows import LineWidget
from tui_loop.ui.tui.state import ScreenState

_QUIET, _SILENT = 60, 300  # seconds without output that turn the timer yellow, then red
_STYLES = {"checking": "cyan", "committing": "green", "paused": "yellow", "idle": MUTED}
_Part = tuple[int, Text]  # the lowest rank is the first to go when the row is too narrow


def status(state: ScreenState) -> tuple[str, str]:
    """Return the run's state in a word or three, and its colour."""
    if ended := state.view.ended:
        endings = {0: ("done", "green"), 4: ("paused", "yellow")}
        return endings.get(ended.code, ("stopped" if ended.code > 128 else "failed", "red"))
    if state.view.stopping:
        return "stopping", "yellow"
    if state.questions:
        return "needs you", "yellow"
    if state.view.failure:
        return "failed · needs you", "red"
    now = state.view.state
    if now and now.state == "limited":
        until = f" until {_time_of_day(now.until, state.clock())}" if now.until else ""
        return f"limited{until}", "magenta"
    if now and now.state == "retrying":
        return f"retrying in {timer((now.until or 0) - state.clock())}", "magenta"
    if now and now.state == "idle" and now.detail:
        return one_line(now.detail, 30), MUTED
    word = "working" if state.view.has_worked else "starting"
    if now:
        word = now.state
    if state.view.pausing and word != "paused":
        return f"{word} · then pause", "yellow"
    return word, _STYLES.get(word, "blue")


def _time_of_day(moment: float, now: float) -> str:
    return time.strftime("%H:%M" if moment - now < 72_000 else "%a %H:%M", time.localtime(moment))


def _roughly(seconds: float) -> str:
    return f"{seconds / 60:.0f}m" if 60 <= seconds < 3570 else timer(seconds)


def _count(tokens: int) -> str:
    if tokens < 1000:
        return str(tokens)
    return f"{tokens / 1000:.0f}k" if tokens < 999_500 else f"{tokens / 1e6:.1f}M"


def _fitted(left: list[_Part], right: list[_Part], width: int) -> Text:
    separator = Text.assemble((" · ", MUTED))
    for least in range(10):
        one, other = (
            separator.join(text for rank, text in side if text and rank >= least)
            for side in (left, right)
        )
        if one.cell_len + other.cell_len + 2 <= width:
            break
    return spread(one, other, width)


def _part(rank: int, text: str, style: str = "") -> _Part:
    return rank, Text.assemble((text, style))


class Header(LineWidget):
    ALLOW_SELECT = False

    def __init__(self, state: ScreenState) -> None:
        super().__init__()
        self._state = state
        self._status = "starting", "blue"
        self._rows = [Text(), Text()]

    def update(self, status: tuple[str, str]) -> None:
        self._status = status
        rows = [self._identity(self.size.width), self._progress(self.size.width)]
        if rows != self._rows:
            self._rows = rows
            self.refresh()

    def on_resize(self) -> None:
        self.update(self._status)

    def render_line(self, y: int) -> Strip:
        return self.strip_of(self._rows[y] if y < 2 else Text())

    def _identity(self, width: int) -> Text:
        state, started = self._state, self._state.view.started
        word, colour = self._status
        badge = Text.assemble((f" {word} ", f"bold reverse {colour}"), " ")
        longest = max(width // 5, 12)
        left = [
            _part(9, one_line(PurePath(started.project).name, longest) if started else "", "bold"),
            _part(5, one_line(state.view.branch, longest), "magenta"),
            _part(6, one_line(state.view.agent, longest + 8)),
            _part(1, one_line(started.title, 60) if started else "", MUTED),
        ]
        usage = state.view.usage
        billed = state.view.is_billed
        right = [_part(4, f"{_count(usage.tokens)} tokens" if usage.tokens else "", MUTED)]
        if usage.cost is not None:
            right.append(_part(8, f"{'' if billed else '≈'}${usage.cost:.2f}", "bold"))
            right.append(_part(0, "" if billed else "at API prices", MUTED))
        return badge + _fitted(left, right, width - badge.cell_len)

    def _progress(self, width: int) -> Text:
        state, view = self._state, self._state.view
        has_end = view.total and not view.traits.is_open_ended
        bar = self._bar(max(width // 4 - 8, 6)) if has_end else Text()
        count = f"{view.done:,}/{view.total:,}" if has_end else f"{view.done:,} done"
        wait = self._wait()
        estimate = None if wait[1] else view.estimate(state.clock())  # it knows nothing of the wait
        left = [
            _part(9, count if view.total else "", "bold"),
            _part(3, f"{view.failed:,} failed" if view.failed else "", "red"),
            _part(7, timer(view.elapsed(state.clock()))),
            _part(5, f"~{_roughly(estimate)} left" if estimate and estimate >= 1 else "", MUTED),
            _part(
                2, f"{len(state.view.lanes)} running" if len(state.view.lanes) > 1 else "", "blue"
            ),
            _part(8, "unchecked" if view.unchecked else "", "bold yellow"),
        ]
        right = [self._silence(), wait]
        fullest = max(state.view.windows, key=lambda window: window.used, default=None)
        for window in state.view.windows:
            style = MUTED
            if window.used >= 0.95:
                style = "red"
            elif window.used >= 0.8:
                style = "yellow"
            text = f"{one_line(window.name, 12)} {window.used:.0%}"
            if window.resets_at and width >= 140:
                text += f" until {_time_of_day(window.resets_at, state.clock())}"
            right.append(_part(6 if window is fullest else 1, text, style))
        return bar + _fitted(left, right, width - bar.cell_len)

    def _bar(self, width: int) -> Text:
        view = self._state.view
        done = max(width * view.done // view.total, bool(view.done))
        return Text.assemble(("━" * done, "green"), ("─" * (width - done), MUTED), " ")

    def _wait(self) -> _Part:
        state = self._state
        now = state.view.state
        if not now or now.state != "limited" or not now.until or state.view.ended:
            return _part(0, "")
        return _part(8, f"goes on in {timer(max(now.until - state.clock(), 0))}", "magenta")

    def _silence(self) -> _Part:
        state = self._state
        asking = {question.item for question in state.questions.values()}
        heard = [when for item, when in state.view.sessions.items() if item not in asking]
        if not heard:
            return _part(0, "")
        quiet = state.clock() - min(heard)
        if quiet < _QUIET:
            return _part(8, f"output {timer(quiet)} ago", MUTED)
        return _part(9, f"silent for {timer(quiet)}", "bold red" if quiet > _SILENT else "yellow")
