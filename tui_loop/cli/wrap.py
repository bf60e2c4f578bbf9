"""`tui-loop wrap`: make an app report its own crashes. It edits files, and commits nothing."""

from __future__ import annotations

import argparse
import asyncio
import os
from contextlib import ExitStack
from pathlib import Path

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.crash import entry, markers, wrap
from tui_loop.errors import BadInput
from tui_loop.files import read_file, write_atomic
from tui_loop.records import lock
from tui_loop.repo.git import Git
from tui_loop.text import clean, listing


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "entry",
        nargs="?",
        metavar="FILE",
        help="the Python or Swift file where the app starts (default: found from the project)",
    )
    parser.add_argument("--remove", action="store_true", help="take the crash reporting out")
    options.add(parser, "--file", "--json", "--dry-run", "--quiet")


def main(args: argparse.Namespace) -> int:
    context = Context.of(args)
    project = context.project
    with ExitStack() as stack:
        # During a run, the edit would be taken for a session's work.
        if not args.dry_run and (git := asyncio.run(Git.find(project))):
            stack.enter_context(lock.held(git.state_dir / "lock", "wrap"))
        files = entry.sources(project)
        paths = [_named(project, args.entry)] if args.entry else entry.wrapped(project, files)
        if args.remove:
            _require_unused(project, files, paths)
        paths = paths or ([] if args.remove else [_found(context, files)])
        after = _unwrapped(project, paths) if args.remove else _wrapped(context, paths)
        changed = [path for path, data in after.items() if data != _content(project / path)]
        for path in [] if args.dry_run else changed:
            if (data := after[path]) is None:
                (project / path).unlink()
            else:
                write_atomic(project / path, data)
    if args.json:
        print_json({"files": paths, "changed": changed, "dry_run": args.dry_run})
    elif not args.quiet:
        print(clean(_outcome(args, listing(paths), listing(changed))))
        for path in [] if args.remove else paths:
            if note := wrap.note_on_inline_handler(project, path):
                print(clean(note))
    return 0


def _content(file: Path) -> bytes | None:
    return read_file(file) if file.exists() else None


def _wrapped(context: Context, paths: list[str]) -> dict[str, bytes | None]:
    files: dict[str, bytes | None] = {}
    for path in paths:
        files |= wrap.wrapped_files(context.project, path, keeps_values=context.config.crash_values)
    return files


def _unwrapped(project: Path, paths: list[str]) -> dict[str, bytes | None]:
    """Return each file's content without the block, and None for a handler that is to go."""
    files: dict[str, bytes | None] = {}
    for path in paths:
        files[path] = wrap.unwrapped(read_file(project / path), path)
        if not wrap.is_handler_used(project, wrap.handler_beside(path), but=paths):
            files[wrap.handler_beside(path)] = None
    return files


def _named(project: Path, given: str) -> str:
    file = Path(os.path.expanduser(given)).resolve()
    if not file.is_file():
        raise BadInput(f"There is no file {given}. Name the file where the app starts.")
    if file.suffix not in markers.SUFFIXES:
        raise BadInput(f"{given} is neither Python nor Swift, and only those can be wrapped.")
    if not file.is_relative_to(project):
        raise BadInput(f"{given} is outside the project, {project}. Run this in its own project.")
    return str(file.relative_to(project))


def _found(context: Context, files: list[str]) -> str:
    found = entry.candidates(context.project, files, context.config.run)
    hint = "Name the file where it starts: tui-loop wrap FILE"
    if not found:
        raise BadInput(
            f"No Python or Swift app was found in {context.project}: no main.py, __main__.py, "
            f"web app, main.swift or @main type. {hint}"
        )
    if len(found) > 1:
        raise BadInput(f"The app could start in any of {listing(found)}. {hint}")
    return found[0]


def _require_unused(project: Path, files: list[str], paths: list[str]) -> None:
    if not paths:
        return
    stays_wrapped = set(entry.wrapped(project, files)) - set(paths)
    users = paths if stays_wrapped else dict.fromkeys([*paths, *files])
    uses = [
        use
        for path in users
        if path.endswith(markers.SUFFIXES)
        for use in wrap.uses_of_the_block(read_file(project / path), path)
    ]
    if uses:
        raise BadInput(
            "The app calls into the block, and would break without it. Take these lines out "
            "first:\n" + "\n".join(f"  {use}" for use in uses[:20])
        )


def _outcome(args: argparse.Namespace, paths: str, changed: str) -> str:
    if not changed:
        return "Nothing is wrapped." if args.remove else f"{paths} is already wrapped."
    if args.dry_run:
        return f"Would {'take the crash reporting out of' if args.remove else 'wrap'} {changed}."
    if args.remove:
        return f"Took the crash reporting out of {changed}. The change is not committed."
    return (
        f"Wrapped {changed}. The change is not committed.\n"
        "The app now saves its crashes in .tui-loop/errors.json, and tui-loop offers to fix them."
    )
