"""`tui-loop draft`."""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from tui_loop import limits
from tui_loop.cli import options
from tui_loop.cli.context import Context, read_stdin
from tui_loop.cli.proposals import add_yes, propose
from tui_loop.engine.tasks.proposal import require_closed_fences
from tui_loop.errors import BadInput
from tui_loop.files import decode, read_file_or_pipe, read_text
from tui_loop.modes.draft import Drafting
from tui_loop.plan.file import PlanFile
from tui_loop.process.descendants import inherited
from tui_loop.text import clean, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "goal", nargs="*", help="what to build: the words, a file that holds them, or - for stdin"
    )
    add_yes(parser)
    options.add(parser, *options.SESSIONS, "--fallback-cli")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    file = PlanFile(context.plan_path, context.config.plan)
    if os.path.lexists(file.path):
        require_closed_fences(file)
    goal = _goal(" ".join(args.goal))
    editor = None if context.wants_screen or args.detach else _edit
    mode = Drafting(file, goal, args.yes, args.dry_run, editor)
    return propose(context, "draft", f"Draft: {one_line(goal, 60)}" if goal else "Draft", mode)


def _goal(given: str) -> str:
    """Return the goal from the argument, a file or stdin; "" if the person is to be asked."""
    path = os.path.expanduser(given)
    if given == "-" or (not given and not os.isatty(0)):
        source, data = "stdin", read_stdin(limits.REQUEST)
    elif os.path.exists(path) and not os.path.isdir(path):
        source, data = given, read_file_or_pipe(Path(path), limits.REQUEST)
    elif re.fullmatch(r"\S+\.(md|txt|rst)", given):
        raise BadInput(f"There is no file {given}. Check its name, or give the goal in words.")
    else:
        return clean(given).strip()
    text = decode(data)
    if "\0" in text:
        raise BadInput(f"The goal in {source} must be text. Save it as UTF-8.")
    if not text.strip():
        raise BadInput(f'There is no goal in {source}. Give one: tui-loop draft "the goal".')
    return clean(text).strip()


def _edit(text: str) -> str:
    """Let the person edit the text in their editor, and return the result.

    This blocks the loop on purpose: nothing else may read the terminal meanwhile.
    """
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory(prefix="tui-loop-") as folder:
        path = Path(folder, "draft.md")
        path.write_text(text, encoding="utf-8")
        line = f"{editor} {shlex.quote(str(path))}"
        failed = subprocess.run(line, shell=True, env=inherited()).returncode
        if failed:
            print(f"'{editor}' failed, so the draft is as it was. Set $EDITOR.", file=sys.stderr)
        return text if failed else read_text(path)
