"""Running git's hooks in a sandbox, while git itself keeps its keys for signing and pushing.

A hook is a file in the hooks folder, or a command that git's config names.
"""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Sequence
from hashlib import blake2s
from pathlib import Path

from tui_loop.files import read_text, write_atomic
from tui_loop.repo.config import hook_option
from tui_loop.repo.git import Git

Confine = Callable[[list[str]], list[str]]

_RUNS_HOOKS = frozenset(
    """commit merge rebase push pull checkout switch worktree cherry-pick revert am hook update-ref
    branch reset stash""".split()
)
# The hooks of Git LFS run no project code, and its upload needs the person's keys.
_ONLY_LFS = re.compile(r'#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs [\w-]+ "\$@"\s*')
_LFS_COMMAND = re.compile(r"git[ -]lfs (pre-push|post-(checkout|commit|merge))")
# As git does, this adds the hook's arguments to its command only if there are some.
_RUN_COMMAND = """if [ $# = 0 ]; then eval "$0"; else eval "$0"' "$@"'; fi"""


async def hook_options(git: Git, args: Sequence[str], folder: Path, confine: Confine) -> list[str]:
    """Return git's arguments, changed so that each hook starts through `confine`.

    The scripts that do so are written under `folder`.
    """
    start = 0
    while start < len(args) and args[start].startswith("-"):
        start += 2 if args[start] in ("-c", "-C") else 1
    command = "".join(args[start : start + 1])
    if command in ("", "rev-parse", "config"):  # these must see the real setting
        return list(args)
    named = {name: hook.command for name, hook in (await git.current_config()).hooks.items()}
    for option in args[:start]:  # a hook may be pinned to the command that the run began with
        if pinned := re.fullmatch(r"hook\.([^=]+)\.command=(.*)", option, re.DOTALL):
            named[pinned[1]] = pinned[2]
    if command in _RUNS_HOOKS:
        options = ["-c", f"core.hooksPath={_confined_files(git, folder, confine)}"]
        for name, line in named.items():
            if line and not _LFS_COMMAND.fullmatch(line):
                script = folder / _file_name(git, name)
                _write_script(script, confine(["/bin/sh", "-c", _RUN_COMMAND, line]))
                options += hook_option(name, "command", shlex.quote(str(script)))
    else:
        options = ["-c", f"core.hooksPath={os.devnull}"]
        options += (word for name in named for word in hook_option(name, "event", ""))
    return [*args[:start], *options, *args[start:]]


def _confined_files(git: Git, folder: Path, confine: Confine) -> Path:
    """Return a hooks folder whose scripts start those of the real one through `confine`."""
    found = [
        each
        for each in sorted(git.hooks.glob("*"))
        if not each.suffix and each.is_file() and os.access(each, os.X_OK)
    ]
    if not found:
        return Path(os.devnull)
    place = folder / _file_name(git, str(found))
    for hook in found:
        is_lfs = hook.parent.name == "hooks" and hook.parent.parent.name == ".git"
        is_lfs = is_lfs and bool(_ONLY_LFS.fullmatch(read_text(hook)))
        _write_script(place / hook.name, [str(hook)] if is_lfs else confine([str(hook)]))
    return place


def _file_name(git: Git, hooks: str) -> str:
    return blake2s(os.fsencode(f"{git.root}\0{hooks}"), digest_size=8).hexdigest()


def _write_script(path: Path, command: list[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    script = f'#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\nexec {shlex.join(command)} "$@"\n'
    write_atomic(path, os.fsencode(script), mode=0o700, sync=False)
