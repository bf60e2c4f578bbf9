"""Showing the report screen, and running the undo or redo that the person asks for on it."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from tui_loop.cli.context import Context
from tui_loop.cli.main import shared_flags_of
from tui_loop.cli.options import split_shared
from tui_loop.repo.git import Git
from tui_loop.ui.report.loading import patch_of
from tui_loop.ui.report.model import Report
from tui_loop.ui.tui.report import ReportApp


def review(
    context: Context, git: Git, state_dir: Path, report: Report, load: Callable[[], Report]
) -> int:
    """Show the screen until the person leaves it. It comes back after each undo or redo."""
    item = ""
    given, _ = split_shared(sys.argv[1:])
    while True:
        app = ReportApp(context.config.screen, report, state_dir, partial(patch_of, git), item)
        command = app.choice("'tui-loop report --no-tui' prints the report.")
        if command is None:
            return 0
        item = command.item
        taken = shared_flags_of(command.arguments)
        flags = [word for flag, word in given.items() if flag in taken]
        if _run([*flags, *command.arguments]) or context.args.dry_run:
            with suppress(EOFError):
                input("Press Enter to go back to the report. ")
        report = load()


def _run(arguments: list[str]) -> int:
    process = subprocess.Popen([sys.executable, "-P", "-m", "tui_loop", *arguments])
    while True:
        with suppress(KeyboardInterrupt):  # it gets the key too, and needs time to save its work
            return process.wait()
