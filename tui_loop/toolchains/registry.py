"""The list of toolchains, and the questions that are put to all of them."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import re
from collections.abc import Collection
from pathlib import Path

from tui_loop.toolchains.base import Original, Outside, Role, Toolchain
from tui_loop.toolchains.common import Common

# A project's checks run in this order, and the first toolchain with a build command gives it.
# Any other toolchain follows, by its name, and `Common` is the last.
_FIRST = ("python", "swift", "rust", "go", "node", "jvm", "dotnet", "ruby")


def _find_toolchains() -> tuple[Toolchain, ...]:
    """Return each toolchain in this folder. A file whose name starts with _ is not imported."""
    for module in pkgutil.iter_modules([str(Path(__file__).parent)]):
        if not module.name.startswith("_"):
            importlib.import_module(f"{__package__}.{module.name}")
    found = [kind() for kind in Toolchain.__subclasses__() if kind is not Common]
    return (*sorted(found, key=_place_in_order), Common())


def _place_in_order(toolchain: Toolchain) -> tuple[int, str]:
    if toolchain.name in _FIRST:
        return _FIRST.index(toolchain.name), toolchain.name
    return len(_FIRST), toolchain.name


TOOLCHAINS = _find_toolchains()
PROJECT_MARKERS = tuple(name for toolchain in TOOLCHAINS for name in toolchain.markers)
PACKAGE_FOLDERS = tuple(name for toolchain in TOOLCHAINS for name in toolchain.package_folders)
PACKAGE_MARKERS = tuple(name for toolchain in TOOLCHAINS for name in toolchain.package_markers)
NEVER_COPIED = tuple(ending for toolchain in TOOLCHAINS for ending in toolchain.never_copied)
CACHES = tuple(each for toolchain in TOOLCHAINS for each in toolchain.caches)
OUTPUTS = tuple(each for toolchain in TOOLCHAINS for each in toolchain.outputs)
CACHES_BESIDE = tuple(each for toolchain in TOOLCHAINS for each in toolchain.caches_beside.items())
VARIABLES = tuple(name for toolchain in TOOLCHAINS for name in toolchain.variables)
HOME_PATHS = tuple(path for toolchain in TOOLCHAINS for path in toolchain.home_paths)
SHARED_CACHES = tuple(cache for toolchain in TOOLCHAINS for cache in toolchain.shared_caches)


def has_role(path: str, role: Role) -> bool:
    return owner_of(path, role) is not None


def owner_of(path: str, role: Role) -> Toolchain | None:
    """Return the toolchain for which the file has this role."""
    for toolchain, pattern in _patterns(role):
        if pattern.search(path):
            return toolchain
    return None


@functools.cache
def _patterns(role: Role) -> list[tuple[Toolchain, re.Pattern[str]]]:
    return [
        (toolchain, re.compile(rf"(?:^|/)(?:{toolchain.roles[role]})$"))
        for toolchain in TOOLCHAINS
        if role in toolchain.roles
    ]


def is_manifest(path: str) -> bool:
    return path.rpartition("/")[2] in PROJECT_MARKERS or has_role(path, "manifest")


def install_line(project: Path, programs: Collection[str], *, local: bool = False) -> str | None:
    """Return the shell line that installs for every toolchain, or None if none needs one."""
    lines = (toolchain.install(project, programs, local=local) for toolchain in TOOLCHAINS)
    return " && ".join(filter(None, lines)) or None


async def find_outside(original: Original) -> Outside:
    found = Outside()
    for toolchain in TOOLCHAINS:
        outside = await toolchain.find_outside(original)
        found.folders |= outside.folders
        found.spellings |= outside.spellings
        found.variables |= outside.variables
        found.libraries += outside.libraries
    return found
