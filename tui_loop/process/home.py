"""What the tools need of the home folder. A sandbox hides the rest of it."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

_SYSTEM_PROGRAMS = ("/bin", "/sbin", "/usr/bin", "/usr/sbin")


def base_folders(env: Mapping[str, str]) -> dict[str, Path]:
    """Return the folders that all of a user's programs share."""
    home = Path(env.get("HOME") or Path.home())
    return {
        "home": home,
        "local": home / ".local",
        "config": Path(env.get("XDG_CONFIG_HOME") or home / ".config"),
        "data": Path(env.get("XDG_DATA_HOME") or home / ".local/share"),
        "state": Path(env.get("XDG_STATE_HOME") or home / ".local/state"),
        "cache": Path(env.get("XDG_CACHE_HOME") or home / ".cache"),
    }


def needed_by_tools(home_paths: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    """Return the toolchains' `home_paths` that exist, and the paths that `env` leads to."""
    bases = base_folders(env)
    home = bases["home"]
    support = home / "Library/Application Support"  # on macOS
    paths = [home / name.format(support=support, **bases) for name in home_paths]
    paths += (Path(sys.prefix), Path(sys.base_prefix))
    for name, value in env.items():
        if not name.startswith("XDG_") and name != "TMPDIR":
            paths += map(Path, filter(os.path.isabs, value.split(os.pathsep)))
    for folder in filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)):
        paths.append(_installation(Path(folder)))
        if folder not in _SYSTEM_PROGRAMS:
            for link in _links_in(folder):
                paths += _parts_of_program(link)
    return _inside_home(paths, bases)


def needed_by_program(files: Iterable[str], env: Mapping[str, str]) -> list[Path]:
    """Return what a program needs in order to start, given the files that its command names."""
    paths = [part for file in files if os.path.isfile(file) for part in _parts_of_program(file)]
    # The temporary folders are hidden too, and an npm package may have been installed in one.
    packages = [path for path in paths if path.name == "node_modules"]
    return list(dict.fromkeys([*_inside_home(paths, base_folders(env)), *packages]))


def _inside_home(paths: Iterable[Path], bases: Mapping[str, Path]) -> list[Path]:
    """Return the paths that are in the home folder, but not a folder that all programs share."""
    homes = {f"{bases['home']}/", f"{os.path.realpath(bases['home'])}/"}
    shared = set(map(os.path.realpath, bases.values()))
    inside = (path for path in dict.fromkeys(paths) if str(path).startswith(tuple(homes)))
    return [each for each in inside if os.path.exists(each) and str(each.resolve()) not in shared]


def _links_in(folder: str) -> list[str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return [entry.path for entry in entries if entry.is_symlink()]
    return []


def _parts_of_program(file: str) -> Iterator[Path]:
    """Yield the program, and each installation that its links lead through."""
    yield Path(file)
    places = [os.path.realpath(file)]
    if os.path.islink(file):  # a virtual environment's Python is a link again
        places.append(os.path.normpath(os.path.join(os.path.dirname(file), os.readlink(file))))
    for place in places:
        yield Path(place)
        above, packages, _ = place.partition("/node_modules/")
        if packages:
            yield Path(above, "node_modules")
        else:
            yield _installation(Path(place).parent, otherwise=Path(place))


def _installation(programs: Path, otherwise: Path | None = None) -> Path:
    """Return the folder that holds these programs with their libraries, unless it is a project."""
    for folder in (programs.parent, programs):
        has_libraries = any(os.path.isdir(folder / name) for name in ("lib", "libexec"))
        is_its_own = folder == programs or programs.name in ("bin", "sbin")
        if has_libraries and is_its_own and not os.path.exists(folder / ".git"):
            return folder
    if programs.parts[-2:] == ("node_modules", ".bin"):
        return programs.parent
    return otherwise or programs
