"""`tui-loop history`: browse the runs of every project, and act on one."""

from __future__ import annotations

import argparse
import asyncio
import os
import shlex
import sys
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from tui_loop.cli import options
from tui_loop.cli.context import Context, learn_secrets_of, print_json, print_text
from tui_loop.cli.main import shared_flags_of
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.records.rows import Row
from tui_loop.secret_filter import mask
from tui_loop.text import clean, did_you_mean, one_line
from tui_loop.ui import history

_CHANGES = {
    "rename": "renamed",
    "pin": "pinned",
    "unpin": "unpinned",
    "archive": "archived",
    "unarchive": "out of the archive",
    "delete": "in the trash; its branch and commits are untouched",
}
ACTIONS = ("open", "export", "resume", *_CHANGES)
_OF_ONE_CALL = options.OUTPUT | {"--detach"}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("action", nargs="?", metavar="ACTION", help=", ".join(ACTIONS))
    add("id", nargs="?", metavar="ID", help="a run: its id, or the start or end of that")
    add(
        "text", nargs="?", metavar="TEXT", help="rename: a title; export: a file; resume: a message"
    )
    add("--search", default="", metavar="WORDS", help="list only the runs with all these words")
    add("--archived", action="store_true", help="list archived runs too")
    # A run that is resumed from here gets these.
    options.add(parser, *(options.ALL - {"--task", "--branch"}))


def main(args: argparse.Namespace) -> int:
    if args.action:
        return _act(args)
    context = _context(args)
    if context.wants_screen and not args.dry_run:
        from tui_loop.ui.tui.history import browse

        chosen = browse(context.config.screen, args.search, archived=args.archived)
        if chosen and chosen[1] is None:
            from tui_loop.cli.attach import attach

            return attach(args, chosen[0].folders[-1])
        return _resume(args, chosen[0], chosen[1] or []) if chosen else 0
    _refuse_settings(args)
    rows = history.shown(history.read(), args.search, archived=args.archived)
    if args.json:
        print_json({"runs": [row.as_json() for row in rows]})
    elif rows:
        print_text("\n".join(_table(rows)))
    else:
        print("No run matches." if args.search else "No run is on record yet.")
    return 0


def _refuse_settings(args: argparse.Namespace) -> None:
    if args.settings:
        raise BadInput("Flags that change a setting are for 'history resume ID'. Leave them out.")


def _context(args: argparse.Namespace) -> Context:
    try:
        return Context.of(args)
    except BadInput as error:  # one project's config must not hide the runs of all
        print(f"tui-loop: {clean(str(error))}", file=sys.stderr)
        return Context(args, Path(args.file), Path.cwd(), Config())


def _table(rows: list[Row]) -> Iterator[str]:
    for number, (project, group) in enumerate(groupby(rows, lambda row: row.info.project)):
        if number:
            yield ""
        yield one_line(project, 500)
        for row in group:
            marks = ""
            if row.pinned:
                marks += " [pinned]"
            if row.marks.archived:
                marks += " [archived]"
            yield (
                f"{'!' if row.needs_you else ' '} {one_line(row.id):<20}  {row.status:<10} "
                f"{one_line(row.info.mode):<11} {history.dollars(row.usage):>7}  "
                f"{one_line(row.title)}{marks}"
            )
    if any(row.is_live for row in rows):
        yield "\n'tui-loop attach ID' shows a run that is running or waiting."
    if any(row.needs_you for row in rows):
        yield "\n! needs you. See why with 'tui-loop history open ID'."


def _act(args: argparse.Namespace) -> int:
    action, text = args.action, args.text
    if action not in ACTIONS:
        raise BadInput(
            f"There is no action '{one_line(action, 40)}'.{did_you_mean(action, [*ACTIONS])} "
            f"Choose one of {', '.join(ACTIONS)}; or none, to list the runs."
        )
    if not args.id or (action == "rename" and text is None):
        usage = f"tui-loop history {action} ID"
        if action == "rename":
            usage += " TITLE"
        raise BadInput(f"Say which run, as in '{usage}'. 'tui-loop history' lists them.")
    if text is not None and action not in ("rename", "export", "resume"):
        raise BadInput(f"'{action}' takes one id and nothing more.")
    row = history.find(history.read(), args.id)
    if action == "resume":
        return _resume(args, row, history.resume_arguments(row, text or ""))
    _refuse_settings(args)
    if action in ("open", "export"):
        return _export(args, row)
    if args.dry_run:
        return _say(args, row, f"Would {action} {row.id}.")
    if action == "rename":
        history.rename(row, text)
    elif action == "delete":
        history.delete(row)
    elif action.endswith("pin"):
        history.pin(row, action == "pin")
    else:
        history.archive(row, action == "archive")
    return _say(args, row, f"{row.id} is {_CHANGES[action]}.")


def _export(args: argparse.Namespace, row: Row) -> int:
    from tui_loop.ui.history_report import report

    asyncio.run(learn_secrets_of(Path(row.info.project)))
    text = mask(report(row))
    if not args.text:
        return _say(args, row, text.rstrip("\n"))
    path = Path(args.text).expanduser()
    if os.path.lexists(path):
        raise BadInput(f"{path} exists already. Name another file, or remove that one.")
    if not args.dry_run:
        path.write_text(text, encoding="utf-8")
    return _say(args, row, f"{'Would write' if args.dry_run else 'Wrote'} {path}.")


def _resume(args: argparse.Namespace, row: Row, arguments: list[str]) -> int:
    _, rest = options.split_shared(arguments)
    arguments = [*_flags_for(row, rest), *rest]
    if args.dry_run:
        command = shlex.join(["tui-loop", *arguments])
        return _say(args, row, f"cd {shlex.quote(row.info.cwd)} && {command}")
    os.chdir(row.info.cwd)
    sys.stdout.flush()
    return os.execv(sys.executable, [sys.executable, "-P", "-m", "tui_loop", *arguments])


def _flags_for(row: Row, command: list[str]) -> list[str]:
    """Return the shared flags to resume with: those that the run had, and any given now."""
    had, _ = options.split_shared(row.info.command or row.info.resume)
    given, _ = options.split_shared(sys.argv[1:])
    lasting = shared_flags_of(command) - _OF_ONE_CALL
    # A supervised task keeps an agent for each role, and a model belongs to its agent.
    if row.info.mode == "supervise" or "--cli" in given:
        lasting -= {"--cli", "--model"}
    had = {flag: word for flag, word in had.items() if flag in lasting}
    given = {flag: word for flag, word in given.items() if flag not in ("--file", "--dry-run")}
    return list((had | given).values())


def _say(args: argparse.Namespace, row: Row, text: str) -> int:
    if args.json:
        print_json({"run": row.as_json(), "text": text})
    else:
        print_text(text)
    return 0
