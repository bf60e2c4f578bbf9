"""Textual's terminal driver, made fit for a run that must outlive its terminal."""

from __future__ import annotations

import os
import select
import signal
import sys
import threading
from contextlib import suppress
from typing import Any, TextIO

from textual.drivers._writer_thread import MAX_QUEUED_WRITES
from textual.drivers.linux_driver import LinuxDriver

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;0t", "\x1b[23;0t"
# With this many writes waiting, as when an SSH link hangs, more are dropped and the run goes on.
_BACKLOG = MAX_QUEUED_WRITES - 5


class _IgnoresWriteErrors:
    """An output stream that ignores failed writes.

    If a write raised, the writing thread would die, its queue would fill, and the loop would block.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> None:
        with suppress(OSError, ValueError):
            self._stream.write(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError):
            self._stream.flush()

    def fileno(self) -> int:
        return self._stream.fileno()


class Driver(LinuxDriver):
    def __init__(self, *args: Any, **options: Any) -> None:
        ours = {number: signal.getsignal(number) for number in (signal.SIGTSTP, signal.SIGCONT)}
        super().__init__(*args, **options)
        for number, handler in ours.items():  # suspended, nobody would be watching the agent
            signal.signal(number, handler)
        self._may_drop = self._dropped = False
        assert sys.__stdout__
        # Stdout is known to be the terminal. Stderr, Textual's choice, may go to a file.
        self._file = _IgnoresWriteErrors(sys.__stdout__)  # type: ignore[assignment]
        threading.Thread(target=self._wait_for_hang_up, daemon=True).start()

    def _wait_for_hang_up(self) -> None:
        """Stop reading a terminal that has closed. Textual would go on reading in a busy loop."""
        waiting = select.poll()
        waiting.register(self.fileno, select.POLLHUP)
        if any(events & select.POLLHUP for _, events in waiting.poll()):
            self.exit_event.set()
            os.kill(os.getpid(), signal.SIGHUP)  # the system sends it only to some processes

    def write(self, data: str) -> None:
        writer = self._writer_thread
        if not writer or not writer.is_alive():  # an editor has the terminal
            return
        if self._may_drop and writer._queue.qsize() >= _BACKLOG:
            self._dropped = True
        else:
            super().write(data)

    def has_caught_up(self) -> bool:
        """Return True once when a stalled terminal reads again. It then needs a full repaint."""
        if self._dropped and self._writer_thread and self._writer_thread._queue.empty():
            self._dropped = False
            return True
        return False

    def start_application_mode(self) -> None:
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self.write(_SAVE_TITLE)
        self._may_drop = True

    def stop_application_mode(self) -> None:
        self._may_drop = False
        self.write(f"\x1b]2;\x07{_RESTORE_TITLE}")
        super().stop_application_mode()

    def close(self) -> None:
        if self._writer_thread and self._writer_thread.is_alive():
            super().close()

    def run_input_thread(self) -> None:
        while not self.exit_event.is_set():
            try:
                super().run_input_thread()
            except UnicodeDecodeError:  # a key from a terminal that is not UTF-8
                continue
            except OSError:  # the terminal is gone
                signal.raise_signal(signal.SIGHUP)
                return
