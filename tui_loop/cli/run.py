"""`tui-loop` with no command: run the plan."""

from __future__ import annotations

import argparse
import gc
import importlib
import os

from tui_loop.cli.context import Context
from tui_loop.cli.options import DEFAULT_PLAN


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    if args.dry_run:
        from tui_loop.cli.dry_run import dry_run

        return dry_run(context)
    if context.wants_screen:
        gc.set_threshold(500_000)  # until the first paint; the screen then lowers it
    from tui_loop.cli.run_plan import restore_plan, start

    restore_plan(context)
    is_new = args.file == DEFAULT_PLAN and not os.path.lexists(context.plan_path)
    return _welcome(context) if is_new and context.wants_screen else start(context)


def _welcome(context: Context) -> int:
    import asyncio

    from tui_loop.ui.tui.welcome import Welcome

    settings = context.config.screen
    app = Welcome(settings, str(context.plan_path.parent))
    command, goal = asyncio.run(app.run_async(mouse=settings.mouse)) or ("", "")
    if not command:
        return app.return_code or 0
    chosen, parser = importlib.import_module(f"tui_loop.cli.{command}"), argparse.ArgumentParser()
    chosen.configure(parser)
    code: int = chosen.main(parser.parse_args(["--", goal] if goal else [], context.args))
    return code
