"""Running a program, and telling whether it is well, has crashed or has hung."""

from __future__ import annotations

import asyncio
import os
import shutil
import signal
import subprocess
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psutil

from tui_loop.config.observe import Observe
from tui_loop.observe import reports
from tui_loop.observe.vitals import Vitals
from tui_loop.process import descendants
from tui_loop.process.child import Child
from tui_loop.process.family import with_descendants
from tui_loop.process.run import OutputReader, Wrapper
from tui_loop.text import clean, duration, trim

AppState = Literal["ok", "crashed", "hung"]

_KEPT = 64 * 1024  # bytes, of the output's start and again of its end
_SHOWN = 8000
_LOOK_EVERY = 0.1
_WATCHER_NAME = "tui_loop_signal"  # as in crash/python_handler.txt
# Python would otherwise look silent behind a pipe, and say nothing of a fatal signal.
_TALKATIVE = {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"}


@dataclass(frozen=True, slots=True)
class WatchResult:
    state: AppState
    why: str  # completes "It ..."
    output: str = ""
    evidence: str = ""  # a stack sample or a crash report
    code: int | None = None

    @property
    def ok(self) -> bool:
        return self.state == "ok"

    @property
    def headline(self) -> str:
        return f"{self.state.upper()}: it {self.why}"

    @property
    def detail(self) -> str:
        return f"{self.output}\n\n{self.evidence}".strip()


class Program:
    """A shell line that runs until `end` is awaited."""

    def __init__(
        self,
        line: str,
        cwd: Path,
        env: Mapping[str, str],
        name: str = "",
        wrap: Wrapper | None = None,
    ) -> None:
        """Start the line. `name` picks the app from among the processes that the line starts."""
        argv = [shutil.which("bash") or "/bin/sh", "-o", "pipefail", "-c", line]
        if wrap:
            argv, env = wrap(argv, env)
        self._env = env
        self._name = name
        self._older = set(psutil.pids()) if name else set()
        self._since = time.time()
        self._last_output = time.monotonic()
        self._first, self._last = bytearray(), bytearray()
        self._pids: set[int] = set()
        self._detached: set[psutil.Process] | None = None
        self._has_left_an_app = False
        with descendants.starting("observed") as mark:
            process = subprocess.Popen(
                argv,
                cwd=cwd,
                env={**_TALKATIVE, **env, descendants.MARK: mark},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                start_new_session=True,
            )
        assert process.stdout is not None
        self._pipe = process.stdout
        self._child = Child(process.pid, mark, process.poll)
        self._reader = OutputReader(self._pipe.fileno(), self._on_output)
        self._pids.add(process.pid)

    def _on_output(self, chunk: bytes) -> None:
        self._last_output = time.monotonic()
        room = _KEPT - len(self._first)
        self._first += chunk[:room]
        self._last += chunk[room:]
        del self._last[:-_KEPT]

    @property
    def processes(self) -> set[psutil.Process]:
        """The processes that still run. A launcher may have ended and left the app behind."""
        if not self._child.exit.done():
            found = with_descendants(descendants.identify([self._child.pid]))
        else:
            if self._detached is None:
                marked = descendants.ProcessTable().from_command(self._child.mark)
                left = marked | self._child.remaining()
                apps = {each for each in left if not _is_crash_watcher(each)}
                self._detached = apps or self._launched_by_system()
            found = with_descendants(self._detached)
            # A process shows no command line as it starts or ends, so it may be that helper.
            self._has_left_an_app |= any(
                _command_line(each) and not _is_crash_watcher(each) for each in found
            )
        self._pids |= {each.pid for each in found}
        return found

    def _launched_by_system(self) -> set[psutil.Process]:
        """Return the app's processes that the system started for a launcher.

        We watch but never end them.
        """
        started = descendants.ProcessTable().children(1) if self._name else []
        newer = (each for each in started if each.pid not in self._older)
        return {each for each in newer if is_named(each, self._name)}

    async def end(self) -> None:
        try:
            await self._child.end()
        finally:
            if not self._pipe.closed:
                self._reader.finish()
                self._pipe.close()

    async def finishes(self, limit: float, silence: float) -> WatchResult:
        """Watch a command, which must exit with 0 in time, and not fall silent."""
        began = time.monotonic()
        while not await self._child.wait(_LOOK_EVERY):
            now, running = time.monotonic(), self.processes
            if now - self._last_output >= silence:
                return await self.hung(f"printed nothing for {duration(silence)}", running)
            if now - began >= limit:
                return await self.hung(f"was still running after {duration(limit)}", running)
        return await self._exited()

    async def stays_up(self, seconds: float, silence: float) -> WatchResult:
        """Watch an app, which may be silent, but must neither die nor freeze."""
        began, vitals = time.monotonic(), Vitals()
        app: set[psutil.Process] = set()
        while time.monotonic() - began < seconds:
            if not self._child.exit.done():
                await self._child.wait(_LOOK_EVERY)
            else:
                await asyncio.sleep(_LOOK_EVERY)
            if ending := await self.ending():
                if ending.ok and self._name:
                    return self._watched("crashed", f"ended, and left no {self._name} running")
                return ending
            app = self._app()
            vitals.take(app)
        symptom = vitals.symptom(min(silence, seconds / 2), self._last_output)
        if symptom:
            return await self.hung(symptom, app)
        return self._watched("ok", f"is running after {duration(seconds)}")

    def _app(self) -> set[psutil.Process]:
        running = self.processes
        return {each for each in running if is_named(each, self._name)} or running

    async def ending(self) -> WatchResult | None:
        """Return how the app ended, if it has."""
        if not self._child.exit.done():
            return None
        if self._child.exit.result() == 0 and self.processes:
            return None
        if self._child.exit.result() != 0 or not self._has_left_an_app:
            return await self._exited()
        await self.end()
        report = await reports.crash_report(self._pids, self._since, self._env)
        return self._watched("crashed", "was started, and then vanished", report)

    async def hung(self, why: str, processes: set[psutil.Process]) -> WatchResult:
        sample = await reports.stack_sample(processes, self._env)
        await self.end()
        return self._watched("hung", why, sample)

    async def _exited(self) -> WatchResult:
        await self.end()
        code = self._child.exit.result()
        # A shell reports its child's death by signal n as 128 + n.
        number = -code if code < 0 else code - 128
        if number not in signal.valid_signals() or number >= getattr(signal, "SIGRTMIN", 32):
            return self._watched("crashed" if code else "ok", f"exited with code {code}", "", code)
        report = await reports.crash_report(self._pids, self._since, self._env)
        return self._watched("crashed", f"died of {signal.Signals(number).name}", report, code)

    def _watched(
        self, state: AppState, why: str, evidence: str = "", code: int | None = None
    ) -> WatchResult:
        output = clean((self._first + self._last).decode(errors="replace")).strip()
        return WatchResult(state, why, trim(output, _SHOWN), evidence, code)


def _is_crash_watcher(process: psutil.Process) -> bool:
    """Return whether this is our crash handler's helper, which ends a moment after its app."""
    return any(_WATCHER_NAME in word for word in _command_line(process))


def _command_line(process: psutil.Process) -> list[str]:
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def is_named(process: psutil.Process, name: str) -> bool:
    """Return whether the process's program, or the script that it interprets, has this name."""
    with suppress(psutil.Error):
        words = [process.name(), *map(os.path.basename, process.cmdline()[:2])]
        return name.casefold() in {
            form.casefold() for word in words for form in (word, os.path.splitext(word)[0]) if form
        }
    return False


async def run_command(
    line: str, cwd: Path, env: Mapping[str, str], settings: Observe, wrap: Wrapper | None = None
) -> WatchResult:
    program = Program(line, cwd, env, wrap=wrap)
    try:
        return await program.finishes(settings.limit, settings.silence)
    finally:
        await program.end()


async def run_app(
    line: str, cwd: Path, env: Mapping[str, str], settings: Observe, wrap: Wrapper | None = None
) -> WatchResult:
    """Launch, watch and end an app. It is well if it stays up, or exits with 0."""
    program = Program(line, cwd, env, wrap=wrap)
    try:
        return await program.stays_up(settings.watch, settings.silence)
    finally:
        await program.end()
