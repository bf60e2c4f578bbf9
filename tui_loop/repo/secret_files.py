"""Finding the project's files of secrets."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from tui_loop import secret_filter
from tui_loop.repo.git import Git
from tui_loop.repo.screening import has_secret_name, is_litter


async def learn_secrets(git: Git, settings: Mapping[str, str]) -> None:
    """Tell this process's filter of the checkout's files of secrets, and of these named values."""
    secret_filter.learn(await secret_files(git), settings)


async def secret_files(git: Git) -> list[Path]:
    """Return the files with a secret's name that git does not track, ignored or not.

    Of a folder in which git tracks nothing, only the top is read: it may be huge.
    """
    paths = ["./"]
    if git.exists:
        paths = await git.paths("ls-files", "-z", "--others", "--directory")
    for folder in [path for path in paths if path.endswith("/") and not is_litter(path)]:
        with suppress(OSError):
            paths += [folder + name for name in os.listdir(git.root / folder)]
    named = (git.root / path for path in paths if has_secret_name(path))
    return [file for file in named if os.path.isfile(file)]
