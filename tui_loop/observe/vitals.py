"""Signs that a living app has frozen. An idle app is silent too, so silence is not one."""

from __future__ import annotations

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tui_loop.files import read_file
from tui_loop.text import duration

_SPINNING = 0.95  # of one core


@dataclass(frozen=True, slots=True)
class _Reading:
    time: float
    cpu: float
    stopped: bool
    locked: bool
    wakings: int


class Vitals:
    def __init__(self) -> None:
        self._readings: dict[psutil.Process, list[_Reading]] = {}

    def take(self, processes: Iterable[psutil.Process]) -> None:
        earlier, self._readings = self._readings, {}
        for process in processes:
            with suppress(psutil.Error, OSError):
                self._readings[process] = earlier.get(process, [])
                self._readings[process].append(_read(process))

    def symptom(self, seconds: float, heard: float) -> str | None:
        """Return what has been wrong for all of the last `seconds`.

        `heard` is when it last printed.
        """
        start = time.monotonic() - seconds
        for process, readings in self._readings.items():
            recent = [each for each in readings if each.time >= start]
            if len(recent) < 2 or readings[0].time > start:
                continue
            first, last = recent[0], recent[-1]
            if all(each.stopped for each in recent):
                return f"has been stopped for {duration(seconds)}"
            if heard > start:
                continue
            if last.cpu - first.cpu >= _SPINNING * (last.time - first.time):
                return f"has been spinning, in silence, for {duration(seconds)}"
            # A helper may well sleep on a lock until its parent has work for it.
            stuck = all(each.locked for each in recent) and last.wakings == first.wakings
            if stuck and not self._is_helper(process):
                return f"has had every thread waiting on a lock for {duration(seconds)}"
        return None

    def _is_helper(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            parent = process.parent()
            return parent in self._readings and parent is not None and not is_shell(parent)
        return False


def is_shell(process: psutil.Process) -> bool:
    return process.name() in ("bash", "sh", "dash", "zsh", "bwrap")  # each only waits for the app


def _read(process: psutil.Process) -> _Reading:
    used = process.cpu_times()
    threads = list(Path(f"/proc/{process.pid}/task").glob("*/wchan"))  # only Linux tells
    return _Reading(
        time.monotonic(),
        used.user + used.system,
        process.status() == psutil.STATUS_STOPPED,
        bool(threads) and all(b"futex" in read_file(each) for each in threads),
        process.num_ctx_switches().voluntary,
    )
