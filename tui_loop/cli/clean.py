"""`tui-loop clean`: remove this project's workspaces, and the stale ones of any other."""

from __future__ import annotations

import argparse
import asyncio
import sys

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json
from tui_loop.engine.folders.cleanup import every_slot
from tui_loop.repo import worktrees
from tui_loop.repo.git import Git
from tui_loop.text import clean, megabytes, plural


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "--file", "--json", "--dry-run")


def main(args: argparse.Namespace) -> int:
    return asyncio.run(_clean(Context.without_config(args)))


async def _clean(context: Context) -> int:
    args = context.args

    def tell(text: str) -> None:
        print(clean(text), file=sys.stderr if args.json else sys.stdout, flush=True)

    home = worktrees.home_for(await Git.find_or_do_without(context.project))
    verb = "Would remove" if args.dry_run else "Removed"
    removed, kept, freed = [], {}, 0
    for slot in every_slot():
        if slot.path.parent != home and not slot.is_stale:
            continue
        size = await slot.size()
        if why := await slot.remove(tell, dry_run=args.dry_run):
            kept[str(slot.path)] = why
            tell(f"Kept {slot.path}, since {why}.")
        else:
            removed.append(str(slot.path))
            freed += size
            tell(f"{verb} {slot.path} ({megabytes(size)}).")
    if args.json:
        print_json({"removed": removed, "bytes": freed, "kept": kept})
    elif removed:
        tell(f"{verb} {plural(len(removed), 'folder')}, {megabytes(freed)} in all.")
    else:
        tell("There is no workspace to remove.")
    return 0
