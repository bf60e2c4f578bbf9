"""`tui-loop` with no command: run the plan."""

from __future__ import annotations

import argparse
import gc
import os

from tui_loop.cli.context import Context
from tui_loop.cli.options import DEFAULT_PLAN
from tui_loop.errors import BadInput


def refuse_clashing_flags(args: argparse.Namespace) -> None:
    if args.issue_label is not None and not args.issue:
        raise BadInput("--label is for --issue, or for a command that takes it. Add one.")
    if args.only_task is not None and args.watch:
        raise BadInput("--task does not go with --watch. Leave one of them out.")


def main(args: argparse.Namespace) -> int:
    refuse_clashing_flags(args)
    if args.issue:
        from tui_loop.cli import issue

        return issue.main(args)
    context = Context.of(args)
    if args.branch is not None or args.pr or args.fate or args.approvals:
        return _on_a_branch(context)
    if args.only_task is not None:
        from tui_loop.cli.branch import context_of_last_run
        from tui_loop.cli.one_task import run_one_task

        return run_one_task(context_of_last_run(context))
    if args.dry_run:
        from tui_loop.cli.dry_run import dry_run

        return dry_run(context)
    if context.wants_screen:
        gc.set_threshold(500_000)  # until the first paint; the screen then lowers it
    from tui_loop.cli.run_plan import restore_plan, start

    restore_plan(context)
    is_new = args.file == DEFAULT_PLAN and not os.path.lexists(context.plan_path)
    return _welcome(context) if is_new and context.wants_screen else start(context)


def _on_a_branch(context: Context) -> int:
    from tui_loop.cli import branch
    from tui_loop.cli.dry_run import dry_run
    from tui_loop.cli.one_task import run_one_task
    from tui_loop.cli.project_rights import require_trust
    from tui_loop.cli.run_plan import start

    args = context.args
    branch.refuse_misuse(context)
    if not args.dry_run:  # before the branch is made
        context = require_trust(context).context
    so_far = branch.context_if_under_way(context)
    if not so_far.plan_path.exists():
        so_far = context
    if args.only_task is not None:
        return run_one_task(so_far, lambda: branch.on_its_branch(context))
    if args.dry_run:
        return dry_run(so_far)
    newest = context if context.plan_path.exists() else so_far
    newest.require_known_names(newest.plan().read())  # before anything is made
    return start(branch.on_its_branch(context))


def _welcome(context: Context) -> int:
    import asyncio

    from tui_loop.cli.main import module_of
    from tui_loop.plan.importing.formats import discover
    from tui_loop.ui.tui.welcome import Welcome

    settings = context.config.screen
    found = discover(context.project, context.config.plan)
    plans = {os.path.relpath(path): needs_import for path, needs_import in found.items()}
    app = Welcome(settings, str(context.plan_path.parent), plans)
    command, argument = asyncio.run(app.run_async(mouse=settings.mouse)) or ("", "")
    if not command:
        return app.return_code or 0
    if command == "run":
        context.args.file = argument
        return main(context.args)
    chosen, parser = module_of(command), argparse.ArgumentParser()
    chosen.configure(parser)
    code: int = chosen.main(parser.parse_args(["--", argument] if argument else [], context.args))
    return code
