"""Running a command in a sandbox: bubblewrap on Linux, sandbox-exec on macOS.

The whole disk is read-only, but for the paths that a `Confinement` names. The network stays open.
"""

from __future__ import annotations

import os
import re
import shutil
import stat
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tui_loop.errors import SetupFault
from tui_loop.process.run import run
from tui_loop.process.sandbox_advice import bubblewrap_fix, install_command
from tui_loop.text import one_line

# "empty" is a folder that takes writes and forgets them. macOS has no such thing, and hides it.
PathAccess = Literal["write", "read", "hide", "empty"]
TURN_OFF = "To run without one, set enabled = false under [sandbox] in tui-loop.toml."
# macOS's numbers for confstr: the user's temporary folder, and the user's cache folder.
_DARWIN_USER_FOLDERS = (65537, 65538)


@dataclass(frozen=True, slots=True)
class Confinement:
    """What a command may do with each path. A deeper path's entry wins over its folder's."""

    paths: Mapping[str, PathAccess]  # real paths, with no links in them
    copies: Mapping[str, str] = field(default_factory=dict)  # stand in for files; not on macOS
    links: Mapping[str, str] = field(default_factory=dict)  # lead to the paths that are shown
    is_app: bool = False  # it has windows, which the desktop knows by their process's number
    home: str = ""  # a folder that stands in for the hidden home folder; not on macOS

    def having(self, access: PathAccess) -> list[str]:
        return [path for path, given in self.paths.items() if given == access]

    def access(self, path: str) -> PathAccess:
        """Return what the command may do with this real path."""
        shared: dict[str, PathAccess] = dict.fromkeys(shared_folders(), "empty")
        return _nearest(shared | dict(self.paths), path)

    def giving(self, access: PathAccess, *paths: Path | str) -> Confinement:
        """Return a copy in which those paths have that access."""
        given, links = dict(self.paths), dict(self.links)
        for path in map(str, paths):
            real = os.path.realpath(path)
            given[real] = access
            if real != path and access != "hide" and os.path.exists(real):
                links |= _links_on_the_way(os.path.abspath(path))
        return replace(self, paths=given, links=links)

    def without_reading(self, *folders: Path) -> Confinement:
        """Return a copy with no read-only entry inside those folders."""
        inside = tuple(f"{os.path.realpath(folder)}/" for folder in folders)
        kept = {
            path: access
            for path, access in self.paths.items()
            if access != "read" or not f"{path}/".startswith(inside)
        }
        return replace(self, paths=kept)

    def with_copies(self, copies: Mapping[str, str]) -> Confinement:
        return replace(self, copies=copies)

    def with_home(self, folder: Path) -> Confinement:
        return replace(self, home=str(folder))

    def on_the_desktop(self) -> Confinement:
        return replace(self, is_app=True)


def _nearest(paths: Mapping[str, PathAccess], path: str) -> PathAccess:
    """Return the access of the path, or of the nearest folder above it that has one."""
    while path not in paths and path != "/":
        path = os.path.dirname(path)
    return paths.get(path, "read")


def _links_on_the_way(path: str) -> dict[str, str]:
    """Return each link that is followed to reach this path, which exists, with its target."""
    for step in reversed((Path(path), *Path(path).parents)):
        if step.is_symlink():
            target = os.readlink(step)
            onward = os.path.normpath(step.parent / target / Path(path).relative_to(step))
            return {str(step): target} | _links_on_the_way(onward)
    return {}


def session_bus(env: Mapping[str, str]) -> str:
    """Return the path of the socket of the desktop's D-Bus, or ""."""
    found = re.search(r"unix:path=([^,;]+)", env.get("DBUS_SESSION_BUS_ADDRESS", ""))
    return found[1] if found else ""


def require_program(name: str) -> str:
    """Return the path of a program that a sandbox needs, or raise SetupFault."""
    # Our own PATH, since a command's begins with folders that the project can write to.
    if program := shutil.which(name):
        return program
    hint = "" if sys.platform == "darwin" else f"Run '{install_command('bubblewrap', 'socat')}'. "
    raise SetupFault(f"The sandbox needs '{name}', which was not found. {hint}{TURN_OFF}")


def confined(
    argv: Sequence[str], confinement: Confinement, cwd: Path, env: Mapping[str, str]
) -> list[str]:
    """Return the command line that runs `argv` in the sandbox. Raises SetupFault without one."""
    name = "sandbox-exec" if sys.platform == "darwin" else "bwrap"
    program = require_program(name)
    if name == "bwrap":
        return [program, *_bubblewrap_options(argv, confinement, cwd, env), "--", *argv]
    return [program, *_seatbelt_options(confinement), *argv]


async def try_out(confinement: Confinement, folder: Path, env: Mapping[str, str]) -> None:
    """Run a command so confined, and raise SetupFault unless it runs and cannot write there."""
    attempt = ["/bin/sh", "-c", 'test ! -w "$0"', str(folder)]
    argv = confined(attempt, confinement.giving("read", folder), folder, env)
    if (tried := await run(argv, cwd=folder, timeout=30)).ok:
        return
    said = one_line(tried.text, 300) or "it does not keep a command from writing"
    lines = [f"The sandbox does not work here: {said}"]
    if sys.platform != "darwin":
        version = await run([argv[0], "--version"], cwd=folder, timeout=30)
        lines.append(bubblewrap_fix(os.path.realpath(argv[0]), version.text, said))
    raise SetupFault("\n".join([*lines, TURN_OFF]))


def _outermost_first(paths: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(paths.items(), key=lambda entry: entry[0].rstrip("/").count("/"))


def shared_folders() -> set[str]:
    """Return the folders in which all of a user's programs keep temporary files and sockets."""
    named = (os.environ.get(name) for name in ("TMPDIR", "XDG_RUNTIME_DIR"))
    folders = ("/tmp", "/var/tmp", f"/run/user/{os.getuid()}", *filter(None, named))
    return {os.path.realpath(each) for each in folders if os.path.isdir(each)} - {"/"}


def _bubblewrap_options(
    argv: Sequence[str], confinement: Confinement, cwd: Path, env: Mapping[str, str]
) -> list[str]:
    shared = shared_folders()
    mounts: dict[str, PathAccess] = dict.fromkeys(shared, "empty")
    program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]  # it may be a link into one
    texts = [str(cwd), *argv, os.path.realpath(program), *env.values()]
    mounts |= dict.fromkeys(_needed_from(shared, texts, confinement), "read")
    mounts |= confinement.paths
    mounts = {path: access for path, access in mounts.items() if os.path.exists(path)}
    # Without capabilities, not even root can undo a mount.
    options = ["--die-with-parent", "--cap-drop", "ALL"]
    if os.getuid() == 0:  # root needs this one to start Codex's sandbox inside ours
        options += ["--cap-add", "CAP_SETFCAP"]
    options += ["--ro-bind", "/", "/", "--dev", "/dev"]
    if not confinement.is_app:
        options += ["--unshare-pid", "--proc", "/proc"]
    sealed = []
    home = os.path.realpath(Path.home())
    has_own_home = bool(confinement.home) and mounts.get(home) == "hide"
    if has_own_home:
        mounts[home] = "empty"
    for path, access in _outermost_first(mounts):
        above = _nearest(mounts, os.path.dirname(path))
        if access == "write":
            options += ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
        elif access == "read":
            options += ["--ro-bind", path, path]
        elif access == "hide" and above == "hide":
            continue
        elif has_own_home and path == home:
            options += ["--bind", confinement.home, path]
        elif os.path.isdir(path):
            options += ["--tmpfs", path]
            if access == "hide":
                sealed += ["--remount-ro", path]
        elif above != "empty":
            options += ["--ro-bind", "/dev/null", path]
    for link, target in confinement.links.items():
        is_in_own_home = has_own_home and link.startswith(f"{home}/")
        if is_in_own_home and os.path.lexists(confinement.home + link.removeprefix(home)):
            continue  # an earlier command has made it there
        if _nearest(mounts, os.path.dirname(link)) in ("hide", "empty"):
            options += ["--symlink", target, link]
    for path, copy in confinement.copies.items():
        options += ["--bind", copy, path]
    return [*options, *sealed]


def _needed_from(shared: set[str], texts: Sequence[str], confinement: Confinement) -> Iterator[str]:
    """Yield the entries of the shared folders that hold a file which these texts name.

    The shared folders are replaced by empty ones, but a project or a tool may live in one.
    """
    folders = "|".join(map(re.escape, sorted(shared, key=len, reverse=True)))
    named = re.findall(rf"(?<![\w./-])(({folders})/[^/:;\s'\"]+)([^:;\s'\"]*)", "\n".join(texts))
    given = tuple(f"{path}/" for path in confinement.paths)
    for entry, _, rest in set(named):
        if f"{entry}{rest}/".startswith(given):
            continue
        if os.path.exists(entry + rest) and not stat.S_ISSOCK(os.stat(entry + rest).st_mode):
            yield os.path.realpath(entry)


def _darwin_user_folders() -> Iterator[str]:
    """Yield the folders that `mktemp` and the Xcode tools write to, whatever TMPDIR says."""
    for number in _DARWIN_USER_FOLDERS:
        with suppress(OSError, ValueError):
            if folder := os.confstr(number):
                yield os.path.realpath(folder)


def _seatbelt_options(confinement: Confinement) -> list[str]:
    """Return sandbox-exec's options. In its profile the last rule that matches wins."""
    rules = ["(version 1)", "(allow default)", "(deny file-write*)", "(deny appleevent-send)"]
    rules += ["(deny job-creation)", "(deny signal)", "(allow signal (target same-sandbox))"]
    if not confinement.is_app:  # `open` is how an app's bundle is started
        rules.append("(deny lsopen)")
    rules.append('(allow file-write* (subpath "/dev"))')
    options = []
    shared = dict.fromkeys([*shared_folders(), *_darwin_user_folders()], "shared")
    for number, (path, access) in enumerate(_outermost_first(shared | dict(confinement.paths))):
        options += ["-D", f"P{number}={path}"]  # as a parameter, so no name needs quoting
        where = f'(subpath (param "P{number}"))'
        for operation, allowed in (
            (f"file-read-data {where}", access not in ("hide", "empty")),
            (f"file-write* {where}", access in ("write", "shared")),
            (f"network-outbound (remote unix-socket {where})", access in ("write", "read")),
        ):
            rules.append(f"({'allow' if allowed else 'deny'} {operation})")
    return [*options, "-p", "\n".join(rules)]
