"""`tui-loop init`: a starter plan and config. Nothing is overwritten."""

from __future__ import annotations

import argparse
from pathlib import Path

import tomli_w

from tui_loop.checks.detect import detect
from tui_loop.cli.context import Context, print_json
from tui_loop.config.load import PROJECT_FILE

_PLAN = """\
# {name}

Say here what the project is, what it is built with, and what every session must keep in mind.
All the text above the first task goes into every prompt.

<!--
Each box is one agent session and one commit. Indent boxes to group them, and indent plain lines
under a box to add detail. Replace the task below with your own, then run: tui-loop
-->

- [ ] [USER] Replace this task with your own
"""
_NO_CHECKS = """\
# No checks were detected. Until there are some, work is committed unchecked.
# checks = ["make test"]
"""
_CONFIG = """\
# Settings for tui-loop. Flags override them.

# Work is committed only when all of these shell lines pass.
{checks}
# cli = "claude"             # or "codex"
# model = "sonnet"
# fallback_model = "opus"    # starts afresh when the retries run out
# setup = "npm install"      # runs at the start, and when a manifest changes

# [permissions]
# allow = ["Bash(npm run lint:*)"]
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--telegram", action="store_true", help="instead, connect a Telegram bot for approvals"
    )


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    if args.telegram:
        from tui_loop.cli.init_telegram import set_up

        return set_up(args)
    written = write_starters(context)
    if args.json:
        print_json({str(path): is_new for path, is_new in written.items()})
        return 0
    for path, is_new in written.items():
        verb = "Would write" if args.dry_run else "Wrote"
        print(f"{verb} {path}" if is_new else f"Kept {path}, which is already there")
    print(f"Next: put your tasks in {context.plan_path.name}, then run tui-loop.")
    return 0


def write_starters(context: Context) -> dict[Path, bool]:
    """Gives each file, and whether it is new."""
    checks = (
        list(detect(context.project, context.config).checks.values())
        if context.project.is_dir()
        else []
    )
    contents = {
        context.plan_path: _PLAN.format(name=context.project.name),
        context.project / PROJECT_FILE: _CONFIG.format(
            checks=tomli_w.dumps({"checks": checks}) if checks else _NO_CHECKS
        ),
    }
    written = {path: not (path.exists() or path.is_symlink()) for path in contents}
    for path, text in contents.items():
        if written[path] and not context.args.dry_run:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
    return written
