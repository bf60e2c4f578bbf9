"""Passing a running check's output to the front ends, a few times a second."""

from __future__ import annotations

import asyncio
import codecs
from collections.abc import Callable

from tui_loop.secret_filter import split_unfinished
from tui_loop.text import clean

_EVERY = 0.3  # seconds; a check that ends sooner sends nothing
_MOST_AT_ONCE = 1500  # bytes; of a flood only the newest are sent
_CUT = "\n…".encode()  # the filter looks for the rest of a secret after this mark


class LiveOutput:
    def __init__(self, send: Callable[[str], None]) -> None:
        self._send = send
        self._waiting = b""
        self._unfinished = ""  # the last word waits, so that no secret is sent in two halves
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode
        self._timer: asyncio.TimerHandle | None = None

    def on_output(self, chunk: bytes) -> None:
        self._waiting += chunk
        if len(self._waiting) > _MOST_AT_ONCE:
            self._waiting = _CUT + self._waiting[-_MOST_AT_ONCE:]
            self._unfinished = ""
        if self._timer is None:
            self._timer = asyncio.get_running_loop().call_later(_EVERY, self._flush)

    def _flush(self) -> None:
        data, self._waiting, self._timer = self._waiting, b"", None
        text, unfinished = split_unfinished(self._unfinished + clean(self._decode(data)))
        self._unfinished = unfinished[-_MOST_AT_ONCE:]
        if text:
            self._send(text)

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
