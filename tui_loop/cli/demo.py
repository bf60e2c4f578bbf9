"""`tui-loop demo`: the real engine, gate, checks and git, with a scripted agent."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

import msgspec

from tui_loop.cli import dry_run, options, run_plan
from tui_loop.cli.context import Context
from tui_loop.config.base import Seconds
from tui_loop.config.load import PROJECT_FILE, read_toml
from tui_loop.config.model import Config
from tui_loop.demo.sample import create
from tui_loop.records import record

TITLE = "Demo with a scripted agent (no model is called)"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keep", action="store_true", help="keep the sample project afterwards")
    options.add(parser, *options.OUTPUT, "--dry-run", "--detach")


def main(args: argparse.Namespace) -> int:
    folder = Path(tempfile.mkdtemp(prefix="tui-loop-demo-"))
    if keep := getattr(args, "keep", False):
        print(f"The sample project is kept in {folder}", file=sys.stderr)
    try:
        return _run(args, folder)
    finally:
        if not keep and record.alive(folder.glob("*/.git/tui-loop/runs/*")):
            print(f"Remove {folder} when the demo is over.", file=sys.stderr)
        elif not keep:
            shutil.rmtree(folder, ignore_errors=True)


def _run(args: argparse.Namespace, folder: Path) -> int:
    project = folder.resolve() / "wordcount"
    # The demo is the same for everyone, and reaches nobody's phone, history, hooks or keys.
    args.no_notify = True
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    os.environ["XDG_CONFIG_HOME"] = str(folder / "config")
    os.environ["CLAUDE_CONFIG_DIR"] = str(folder / "claude")
    os.environ.pop("ANTHROPIC_BASE_URL", None)
    os.environ |= {"GIT_CONFIG_GLOBAL": str(folder / "gitconfig"), "GIT_CONFIG_NOSYSTEM": "1"}
    (folder / "gitconfig").write_text(
        "[user]\nname = tui-loop demo\nemail = demo@localhost\n[init]\ndefaultBranch = main\n"
    )
    on_screen = Context(args, project, project, Config()).wants_screen
    create(project, on_screen=on_screen)
    table = read_toml(project / PROJECT_FILE)
    config = msgspec.convert(table, Config, dec_hook=lambda _, value: Seconds.parse(value))
    context = Context(args, project / "PLAN.md", project, config)
    return dry_run.dry_run(context) if args.dry_run else run_plan.start(context, TITLE)
