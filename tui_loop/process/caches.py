"""The folders in which build tools keep their caches. A sandbox must let the tools write there."""

from __future__ import annotations

import fcntl
import os
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from tui_loop.files import state_home


class SharedCache(NamedTuple):
    tool: str  # the program that writes there
    variable: str  # the one that moves the cache, or ""
    usual_place: str  # it starts with one of the places in `_folders_of`, such as {home} or {cache}


def cache_parents(env: Mapping[str, str]) -> list[Path]:
    """Return the folders in which tools make caches and locks of their own, under any name."""
    home = Path(env.get("HOME") or Path.home())
    cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    return [each for each in (cache, home / ".gradle") if home in each.parents]


def tool_caches(caches: Iterable[SharedCache], env: Mapping[str, str]) -> list[Path]:
    """Return the cache folders that exist, after making those of the tools on `env`'s PATH.

    A sandbox can open only a folder that exists, and the tool cannot make it from inside.
    """
    found = []
    for tool, folder in _folders_of(caches, env):
        with suppress(OSError):
            if not folder.is_dir() and shutil.which(tool, path=env.get("PATH")):
                folder.mkdir(parents=True, exist_ok=True)
            if folder.is_dir():
                found.append(folder)
    return found


@contextmanager
def removing_unused(caches: Iterable[SharedCache], env: Mapping[str, str]) -> Iterator[None]:
    """Remove the cache folders that are made in this block, and that no tool has written to.

    Which tools a session will use is not known before it starts. Another run's sandbox may have
    the same folders open, so runs share one list of them, and the last run to end removes them.
    """
    folders = (folder for _, folder in _folders_of(caches, env))
    on_the_way = {each for folder in folders for each in (folder, *folder.parents)}
    with ExitStack() as stack:
        with suppress(OSError):  # in a read-only home folder, no cache is made either
            state_home().mkdir(parents=True, exist_ok=True)
            listed = stack.enter_context((state_home() / "new-caches").open("a+b", buffering=0))
            fcntl.flock(listed, fcntl.LOCK_SH)
            stack.callback(_remove_if_last, listed)
            missing = (each for each in on_the_way if not os.path.lexists(each))
            listed.write(b"".join(os.fsencode(each) + b"\0" for each in missing))
        yield


def _remove_if_last(listed: BinaryIO) -> None:
    with suppress(OSError):
        fcntl.flock(listed, fcntl.LOCK_UN)
        fcntl.flock(listed, fcntl.LOCK_EX | fcntl.LOCK_NB)
        listed.seek(0)
        for folder in sorted(set(listed.read().split(b"\0")), key=len, reverse=True):
            with suppress(OSError):  # it was never made, or is in use
                os.rmdir(folder)
        listed.truncate(0)


def _folders_of(
    caches: Iterable[SharedCache], env: Mapping[str, str]
) -> Iterator[tuple[str, Path]]:
    """Yield each cache's tool and folder."""
    home = env.get("HOME") or str(Path.home())
    xdg = env.get("XDG_CACHE_HOME") or f"{home}/.cache"
    data = env.get("XDG_DATA_HOME") or f"{home}/.local/share"
    pnpm = f"{home}/Library/pnpm" if sys.platform == "darwin" else f"{data}/pnpm"
    places = {
        "data": data,
        "pnpm": env.get("PNPM_HOME") or pnpm,
        "home": home,
        "xdg": xdg,
        "cache": f"{home}/Library/Caches" if sys.platform == "darwin" else xdg,
        "go": (env.get("GOPATH") or f"{home}/go").split(":")[0],
        "gradle": env.get("GRADLE_USER_HOME") or f"{home}/.gradle",
        "cargo": env.get("CARGO_HOME") or f"{home}/.cargo",
    }
    for tool, variable, usual in caches:
        folder = Path(env.get(variable) or usual.format_map(places))
        if not folder.is_absolute() or Path(home).is_relative_to(folder):
            continue  # such as GOCACHE=off, or a variable that would open the whole home folder
        yield tool, folder
