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
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from tui_loop.errors import SetupFault
from tui_loop.process.run import run
from tui_loop.text import one_line

PathAccess = Literal["write", "read", "hide"]
TURN_OFF = "To run without one, set enabled = false under [sandbox] in tui-loop.toml."
_INSTALLERS = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}


@dataclass(frozen=True, slots=True)
class Confinement:
    """What a command may do with each path. A deeper path's entry wins over its folder's."""

    paths: Mapping[str, PathAccess]  # real paths, with no links in them
    copies: Mapping[str, str] = field(default_factory=dict)  # stand in for files; not on macOS

    def having(self, access: PathAccess) -> list[str]:
        return [path for path, given in self.paths.items() if given == access]

    def joined(self, other: Confinement) -> Confinement:
        return Confinement({**self.paths, **other.paths}, self.copies)

    def giving(self, access: PathAccess, *paths: Path | str) -> Confinement:
        """Return a copy in which those paths have that access."""
        given = dict.fromkeys(map(os.path.realpath, paths), access)
        return Confinement({**self.paths, **given}, self.copies)


def install_command(*packages: str) -> str:
    start = next((line for name, line in _INSTALLERS.items() if shutil.which(name)), None)
    return f"{start or _INSTALLERS['apt-get']} {' '.join(packages)}"


def require_program(name: str) -> str:
    """Return the path of a program that a sandbox needs, or raise SetupFault."""
    # Our own PATH, since a command's begins with folders that the project can write to.
    if program := shutil.which(name):
        return program
    cure = f"Run '{install_command('bubblewrap', 'socat')}'. " * (sys.platform != "darwin")
    raise SetupFault(f"The sandbox needs '{name}', which was not found. {cure}{TURN_OFF}")


def confined(
    argv: Sequence[str], confinement: Confinement, cwd: Path, env: Mapping[str, str]
) -> list[str]:
    """Return the command line that runs `argv` in the sandbox. Raises SetupFault without one."""
    name = "sandbox-exec" if sys.platform == "darwin" else "bwrap"
    program = require_program(name)
    if name == "bwrap":
        return [program, *_bubblewrap_options(argv, confinement, cwd, env), "--", *argv]
    return [program, *_seatbelt_options(confinement), *argv]


async def try_out(folder: Path) -> None:
    """Run a command in the sandbox, and raise SetupFault unless it runs and cannot write."""
    attempt = ["/bin/sh", "-c", 'test ! -w "$0"', str(folder)]
    argv = confined(attempt, Confinement({}).giving("read", folder), folder, {})
    if not (tried := await run(argv, cwd=folder, timeout=30)).ok:
        cure = (
            f"Run '{install_command('bubblewrap', 'socat')}', and let it make user namespaces: a "
            "container or AppArmor may forbid that. "
        )
        said = one_line(tried.text, 300) or "it does not keep a command from writing"
        raise SetupFault(
            f"The sandbox does not work here: {said}\n{cure * (sys.platform != 'darwin')}{TURN_OFF}"
        )


def _outermost_first(paths: Mapping[str, str]) -> list[tuple[str, str]]:
    return sorted(paths.items(), key=lambda entry: entry[0].rstrip("/").count("/"))


def _shared_folders() -> set[str]:
    """Return the folders in which all of a user's programs keep temporary files and sockets."""
    named = (os.environ.get(name) for name in ("TMPDIR", "XDG_RUNTIME_DIR"))
    folders = ("/tmp", "/var/tmp", f"/run/user/{os.getuid()}", *filter(None, named))
    return {os.path.realpath(each) for each in folders if os.path.isdir(each)} - {"/"}


def _bubblewrap_options(
    argv: Sequence[str], confinement: Confinement, cwd: Path, env: Mapping[str, str]
) -> list[str]:
    shared = _shared_folders()
    mounts: dict[str, str] = dict.fromkeys(shared, "fresh")
    program = shutil.which(argv[0], path=env.get("PATH")) or argv[0]  # it may be a link into one
    texts = [str(cwd), *argv, os.path.realpath(program), *env.values()]
    mounts |= dict.fromkeys(_needed_from(shared, texts, confinement), "read")
    # Without capabilities, not even root can undo a mount.
    options = ["--die-with-parent", "--unshare-pid", "--cap-drop", "ALL"]
    options += ["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
    sealed = []
    for path, access in _outermost_first(mounts | dict(confinement.paths)):
        if not os.path.exists(path):
            continue
        if access == "write":
            options += ["--dev-bind" if path.startswith("/dev/") else "--bind", path, path]
        elif access == "read":
            options += ["--ro-bind", path, path]
        elif os.path.isdir(path):
            options += ["--tmpfs", path]
            sealed += ["--remount-ro", path] if access == "hide" else []
        else:
            options += ["--ro-bind", "/dev/null", path]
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


def _seatbelt_options(confinement: Confinement) -> list[str]:
    """Return sandbox-exec's options. In its profile the last rule that matches wins."""
    rules = ["(version 1)", "(allow default)", "(deny file-write*)", "(deny appleevent-send)"]
    rules += [
        "(deny lsopen)",
        "(deny job-creation)",
        "(deny signal)",
        "(allow signal (target same-sandbox))",
    ]
    rules += ['(allow file-write* (subpath "/dev"))']
    options = []
    paths = dict.fromkeys(_shared_folders(), "shared") | dict(confinement.paths)
    for number, (path, access) in enumerate(_outermost_first(paths)):
        options += ["-D", f"P{number}={path}"]  # as a parameter, so no name needs quoting
        where = f'(subpath (param "P{number}"))'
        for operation, allowed in (
            (f"file-read-data {where}", access != "hide"),
            (f"file-write* {where}", access == "write"),
            (f"network-outbound (remote unix-socket {where})", access in ("write", "read")),
        ):
            rules.append(f"({'allow' if allowed else 'deny'} {operation})")
    return [*options, "-p", "\n".join(rules)]
