"""The folders in which build tools keep their caches. A sandbox must let the tools write there."""

from __future__ import annotations

import shutil
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple


class SharedCache(NamedTuple):
    tool: str  # the program that writes there
    variable: str  # the one that moves the cache, or ""
    usual_place: str  # it starts with one of the places in `tool_caches`, such as {home} or {cache}


def cache_parents(env: Mapping[str, str]) -> list[Path]:
    """Return the folders in which tools make caches and locks of their own, under any name."""
    home = Path(env.get("HOME") or Path.home())
    cache = Path(env.get("XDG_CACHE_HOME") or home / ".cache")
    return [each for each in (cache, home / ".gradle") if home in each.parents]


def tool_caches(caches: Iterable[SharedCache], env: Mapping[str, str]) -> list[Path]:
    """Return the cache folders that exist, after making those of the tools on `env`'s PATH.

    A sandbox can open only a folder that exists, and the tool cannot make it from inside.
    """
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
    found = []
    for tool, variable, usual in caches:
        folder = Path(env.get(variable) or usual.format_map(places))
        if not folder.is_absolute() or Path(home).is_relative_to(folder):
            continue  # such as GOCACHE=off, or a variable that would open the whole home folder
        with suppress(OSError):
            if not folder.is_dir() and shutil.which(tool, path=env.get("PATH")):
                folder.mkdir(parents=True, exist_ok=True)
            if folder.is_dir():
                found.append(folder)
    return found
