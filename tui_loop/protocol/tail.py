"""Reading a run's events while the run still writes them."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tui_loop.protocol import events as ev
from tui_loop.protocol import wire

EVENTS_FILE = "events.jsonl"
_CHUNK = 1 << 16
_RECENT = 200_000  # bytes at the end of a record that a client shows when it attaches


class Tail:
    def __init__(self, folder: Path, offset: int = 0) -> None:
        self._path = folder / EVENTS_FILE
        self.offset = offset  # of the first byte that has not been read

    def read(self) -> bytes:
        """Return the next few whole lines, or nothing if there is no new one."""
        data = b""
        with suppress(OSError, ValueError), self._path.open("rb") as file:
            file.seek(self.offset)
            data = file.read(_CHUNK) + file.readline()
        data = data[: data.rfind(b"\n") + 1]
        self.offset += len(data)
        return data

    def events(self) -> Iterator[ev.Event]:
        """Yield every event that has been written and not yet read."""
        while data := self.read():
            yield from filter(None, map(wire.event_in, data.split(b"\n")[:-1]))

    def catch_up(self) -> list[tuple[ev.Event, bool]]:
        """Return the events so far without old output, and for each whether it is worth showing.

        The start of the run is, and so are the recent jobs and those that still run.
        """
        found: list[tuple[int, ev.Event]] = []
        bulky = wire.line_starts([ev.Output, ev.CheckOutput])
        with suppress(OSError), self._path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            recent = max(size - _RECENT, 0)
            for line in file:
                at = self.offset
                if at >= size or not line.endswith(b"\n"):
                    break
                self.offset += len(line)
                if (at >= recent or not line.startswith(bulky)) and (event := wire.event_in(line)):
                    found.append((at, event))
        shown = _first_shown(found, recent) if found and recent else 0
        return [(event, at >= shown or isinstance(event, ev.RunStarted)) for at, event in found]


def _first_shown(found: list[tuple[int, ev.Event]], recent: int) -> int:
    """Return the offset from which to show events, so that no job is shown from its middle."""
    starts = [(at, event.item) for at, event in found if isinstance(event, ev.JobStarted)]
    ends = {event.item: at for at, event in found if isinstance(event, ev.JobEnded)}
    latest = {item: at for at, item in starts}
    running = [at for item, at in latest.items() if ends.get(item, -1) < at]
    first_recent = next((at for at, _ in starts if at >= recent), starts[-1][0] if starts else 0)
    return min([first_recent, *running]) if starts else recent
