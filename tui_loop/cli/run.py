"""`tui-loop` with no command: run the plan."""

from __future__ import annotations

import argparse

from tui_loop.cli.context import Context


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    if args.dry_run:
        from tui_loop.cli.dry_run import dry_run

        return dry_run(context)
    from tui_loop.cli.run_plan import restore_plan, start

    restore_plan(context)
    return start(context)
