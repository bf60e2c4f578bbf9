"""Screening what a line with the person's keys pushes.

Such a line can commit and push in one go, and `--no-verify` skips any hook. So its `git` is a
script that calls `main` before a push. A program that it starts finds the script on its PATH.
"""

from __future__ import annotations

import asyncio
import os
import shlex
import sys
from pathlib import Path

import msgspec

from tui_loop import secret_filter
from tui_loop.errors import Stop
from tui_loop.files import read_file, read_text, write_atomic
from tui_loop.gate.git_lines import split_push
from tui_loop.repo import remotes
from tui_loop.repo.commit_screening import described, unfit_commits, unfit_tag
from tui_loop.repo.detached_push import as_on_branch
from tui_loop.repo.git import Git
from tui_loop.repo.screening import CommitFilter
from tui_loop.text import encodable

HINT = "Take that out. Only the person can allow a file, with 'commit_anyway'."
_SETTINGS, _REFUSAL = "settings.json", "refusal.txt"


class PushSettings(msgspec.Struct):
    """What the script's process must know of the run."""

    secret_files: list[bytes]
    max_file_mb: int
    commit_anyway: list[str]
    start: str
    known: list[str]
    root: bytes  # a push from another work tree is not ours to look at
    lands_on: str  # the branch that a detached HEAD stands for, or ""


def write_script(folder: Path, git: Git, settings: PushSettings) -> Path:
    """Write the script that stands in for git, and return it."""
    script = folder / "bin/git"
    script.parent.mkdir(parents=True, exist_ok=True)
    (folder / _REFUSAL).unlink(missing_ok=True)
    write_atomic(folder / _SETTINGS, msgspec.json.encode(settings), sync=False)
    # The line's PATH and PYTHONPATH can lead to the workspace, and so to the agent's code.
    ours = [each for each in sys.path if os.path.isabs(each)]
    code = f"import sys; sys.path[:] = {ours!r}; from {__name__} import main; sys.exit(main())"
    path = shlex.quote(os.environ.get("PATH", os.defpath))
    screen = shlex.join([sys.executable, "-I", "-c", code, str(folder)])
    lines = [
        "#!/bin/sh",
        'case " $* " in *" push "*)',
        f'  words=$(PATH={path} {screen} "$@" </dev/null) || exit',
        '  eval "set -- $words" ;;',
        "esac",
        f'exec {shlex.quote(git.program)} "$@"\n',
    ]
    write_atomic(script, os.fsencode("\n".join(lines)), mode=0o700, sync=False)
    return script


def refusal_in(folder: Path) -> str:
    """Return why the script has refused a push, if it has. A line can hide that it failed."""
    return read_text(folder / _REFUSAL)


def main() -> str | None:
    """Print the arguments that git is to get, or return why it must not run, for `sys.exit`."""
    folder, arguments = Path(sys.argv[1]), sys.argv[2:]
    settings = msgspec.json.decode(read_file(folder / _SETTINGS), type=PushSettings)
    secret_filter.learn([Path(os.fsdecode(file)) for file in settings.secret_files], {})
    try:
        arguments, found = asyncio.run(_examine(arguments, settings))
    except Stop as error:
        return str(error)
    if not found:
        sys.stdout.buffer.write(os.fsencode(shlex.join(arguments)))
        return None
    refusal = encodable(secret_filter.mask(f"Nothing was pushed: {found}. {HINT}"))
    write_atomic(folder / _REFUSAL, refusal.encode(), sync=False)
    return f"tui-loop: {refusal}"


async def _examine(arguments: list[str], settings: PushSettings) -> tuple[list[str], str]:
    """Return the arguments for git, and what is wrong with the commits that it would push."""
    if not (parts := split_push(arguments)):
        return arguments, ""
    options, words = parts
    here = Git(Path.cwd())  # a remote may be a path from this folder
    git = await Git.find(Path(os.fsdecode(settings.root)))
    if git is None or await remotes.pushing_work_tree(here, options) != git.root:
        return arguments, ""
    if settings.lands_on:
        arguments = [*options, "push", *await as_on_branch(git, settings.lands_on, words)]
    preview = await remotes.preview_push(here, arguments)
    screen = CommitFilter(git, settings.max_file_mb, settings.commit_anyway)
    known, unfit = [*settings.known, *preview.replaced], []
    for name in preview.sent:
        unfit += await unfit_tag(git, screen, name, settings.start)
        unfit += await unfit_commits(git, screen, name, settings.start, known)
        known.append(name)
    return arguments, described(unfit)
