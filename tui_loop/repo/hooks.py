"""Running git's hooks in a sandbox, while git itself keeps its keys for signing and pushing."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Callable, Sequence
from hashlib import blake2s
from pathlib import Path

from tui_loop.files import read_text, write_atomic

_RUNS_HOOKS = frozenset(
    """commit merge rebase push pull checkout switch worktree cherry-pick revert am hook update-ref
    branch reset stash""".split()
)
# The hook that Git LFS installs runs no project code, and its upload needs the person's keys.
_ONLY_LFS = re.compile(r'#!/bin/sh\ncommand -v git-lfs [^\n]*\ngit lfs [\w-]+ "\$@"\s*')


def hook_options(
    args: Sequence[str],
    hooks: Path,
    git_dir: Path,
    folder: Path,
    confine: Callable[[list[str]], list[str]],
) -> list[str]:
    """Return git's arguments, changed so that each hook in `hooks` starts through `confine`.

    The scripts that do so are written under `folder`.
    """
    start = 0
    while start < len(args) and args[start].startswith("-"):
        start += 2 if args[start] in ("-c", "-C") else 1
    command = "".join(args[start : start + 1])
    if command in ("", "rev-parse", "config"):  # these must see the real setting
        return list(args)
    found = sorted(hooks.glob("*")) if command in _RUNS_HOOKS else []
    found = [
        each for each in found if not each.suffix and each.is_file() and os.access(each, os.X_OK)
    ]
    place = Path(os.devnull)
    if found:
        place = folder / blake2s(os.fsencode(f"{git_dir}{found}"), digest_size=8).hexdigest()
        place.mkdir(parents=True, exist_ok=True)
    for hook in found:
        is_lfs = hook.parent.name == "hooks" and hook.parent.parent.name == ".git"
        is_lfs = is_lfs and bool(_ONLY_LFS.fullmatch(read_text(hook)))
        line = shlex.join([str(hook)] if is_lfs else confine([str(hook)]))
        script = f'#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\nexec {line} "$@"\n'
        write_atomic(place / hook.name, os.fsencode(script), mode=0o700, sync=False)
    return [*args[:start], "-c", f"core.hooksPath={place}", *args[start:]]
