"""`tui-loop demo`: the real engine, gate, checks and git, with a scripted agent."""

from __future__ import annotations

import argparse
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import msgspec
import tomli_w

from tui_loop.cli import dry_run, options, run_plan
from tui_loop.cli.context import Context
from tui_loop.config.base import Seconds
from tui_loop.config.load import PROJECT_FILE, read_toml
from tui_loop.config.model import Config
from tui_loop.records import record

TITLE = "Demo with a scripted agent (no model is called)"
_SAMPLE = Path(__file__).parents[1] / "demo"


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
    _create_project(project, on_screen=on_screen)
    table = read_toml(project / PROJECT_FILE)
    config = msgspec.convert(table, Config, dec_hook=lambda _, value: Seconds.parse(value))
    context = Context(args, project / "PLAN.md", project, config)
    return dry_run.dry_run(context) if args.dry_run else run_plan.start(context, TITLE)


def _create_project(project: Path, *, on_screen: bool) -> None:
    project.mkdir()
    shutil.copyfile(_SAMPLE / "plan.md", project / "PLAN.md")
    (project / ".gitignore").write_text("__pycache__/\n")
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    pause = "0.7" if on_screen else "0.02"
    agent = [sys.executable, "-I", str(_SAMPLE / "agent.py"), str(_SAMPLE / "script.toml"), pause]
    config = {
        "cli": "scripted",
        "checks": [f"{python} -B -m unittest -q"],
        "audit": False,
        "wrap": False,
        "push": False,
        "sandbox": {"enabled": False},  # its agent is a script, and it must run on any machine
        "timeouts": {"approval": "2m" if on_screen else "8s"},
        "agents": {"scripted": {"command": agent, "drop_in": "claude"}},
    }
    (project / "tui-loop.toml").write_text(tomli_w.dumps(config))
