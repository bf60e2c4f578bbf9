"""What `sync` and `draft` share: --yes, and printing the edit when no question shows it."""

from __future__ import annotations

import argparse
import os
import sys
from functools import partial

from tui_loop.agents.registry import agent_named
from tui_loop.cli.context import Context
from tui_loop.cli.launch import launch
from tui_loop.engine.run.run import Mode, Run
from tui_loop.protocol.events import Event, Proposed
from tui_loop.protocol.traits import Traits
from tui_loop.ui.headless import Printer
from tui_loop.ui.summary import Line
from tui_loop.ui.terminal import DIFF_STYLES


def add_yes(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-y", "--yes", action="store_true", help="write the plan without asking")


def propose(
    context: Context, name: str, title: str, mode: Mode, *, starts_agent: bool = True
) -> int:
    args = context.args
    agent_named(context.config.cli, context.config)
    unasked = args.dry_run or args.yes
    args.no_tui = args.no_tui or unasked  # a screen would close before the edit could be read
    printing = partial(_printing_edits, context, mode, unasked=unasked)
    return launch(
        context, name, title, printing, Traits(starts_agent=starts_agent), needs_git=False
    )


async def _printing_edits(context: Context, mode: Mode, run: Run, *, unasked: bool) -> str:
    def on_event(event: Event) -> None:
        if isinstance(event, Proposed) and (unasked or not os.isatty(0)):
            out = Printer(sys.stdout)
            for line in event.diff.split("\n"):
                out(Line(line, DIFF_STYLES.get(line[:1], "")))

    if not context.args.json and not context.wants_screen:
        run.subscribe(on_event)
    return await mode(run)
