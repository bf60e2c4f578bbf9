"""Telling the person how the last run was interrupted."""

from __future__ import annotations

import time

from tui_loop.records.journal import Interruption
from tui_loop.text import duration


def describe_interruption(earlier: Interruption) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(earlier.time))
    where = "by a limit or a budget" if earlier.resumable else f"in the {earlier.phase} phase"
    return f"Interrupted at {when}, after {duration(earlier.seconds)}, {where}."
