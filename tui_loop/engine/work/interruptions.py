"""Telling the person how the last run was interrupted."""

from __future__ import annotations

import time

from tui_loop.records.journal import Interruption
from tui_loop.text import duration


def describe_interruption(earlier: Interruption) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(earlier.time))
    return (
        f"Interrupted at {when}, after {duration(earlier.seconds)}, in the {earlier.phase} phase."
    )
