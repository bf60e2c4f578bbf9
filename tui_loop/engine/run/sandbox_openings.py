"""Finding the one setting that lets a command work in the sandbox, and offering it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.run.private_paths import docker_paths, service_sockets
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandbox import Opening
from tui_loop.process.home import base_folders
from tui_loop.process.sandbox import shared_folders
from tui_loop.repo.git import project_environment
from tui_loop.text import listing

_PATH = re.compile(r"(?<![\w.-])(?:~|\$HOME)?/[\w.@+/-]*\w")
_REFUSED_A_WRITE = re.compile(r"(?i)read-only file ?system|operation not permitted")
_MOST_NAMED = 200
_MOST_PATHS = 3
_MOST_SOCKETS = 3


@dataclass(frozen=True, slots=True)
class Fix:
    cause: str
    opening: Opening

    @property
    def setting(self) -> str:
        if self.opening.key == "confine_checks":
            return "confine_checks = false"
        return f"{self.opening.key} = {json.dumps(self.opening.paths, ensure_ascii=False)}"

    @property
    def advice(self) -> str:
        return f"To allow it, set {self.setting} under [sandbox] in {PROJECT_FILE}."


NO_SANDBOX = Fix(
    "The sandbox hides your home folder, your checkout and sockets such as Docker's, and keeps "
    "most of the disk read-only. No single path was found to be the cause. The only fix is to "
    "turn the sandbox off for all checks, setup and hooks. An agent's test can then read and "
    "change any file of yours.",
    Opening("confine_checks"),
)


async def find_fix(
    run: Run, root: Path, output: str, works: Callable[[], Awaitable[bool]]
) -> Fix | None:
    """Return the first narrow fix with which the command works. `output` suggests what to try."""
    for fix in _candidates(run, root, output):
        run.notice(f"Trying it in the sandbox with {fix.setting}.")
        with run.sandbox.trying(fix.opening):
            if await works():
                return fix
    return None


def fix_named_by(run: Run, root: Path, output: str) -> Fix | None:
    """Return a fix for the paths that a failure names, unless the person has refused those."""
    wanted = "writable" if says_a_write_was_refused(output) else "readable"
    for fix in _for_named_paths(run, root, output) if run.config.confines_checks else []:
        if fix.opening.key == wanted and not run.sandbox.refused.issuperset(fix.opening.paths):
            closes = "hides" if wanted == "readable" else "allows no writes to"
            return Fix(f"The sandbox {closes} {listing(list(fix.opening.paths))}.", fix.opening)
    return None


def says_a_write_was_refused(output: str) -> bool:
    return bool(_REFUSED_A_WRITE.search(output))


def suggest_fix(run: Run, root: Path, who: str, output: str) -> None:
    """Name the setting for a path that the sandbox closes, if a failure's output names one."""
    if run.config.confines_checks and (fixes := _for_named_paths(run, root, output)):
        settings = ", or ".join(fix.setting for fix in fixes)
        text = f"{who} failed in the sandbox. If that is the cause, set {settings} under [sandbox]."
        run.notice(text, "warning", summary=True, once=True)


def _candidates(run: Run, root: Path, output: str) -> list[Fix]:
    fixes = []
    if docker := tuple(map(_short, docker_paths())):
        cause = "It needs Docker, whose socket the sandbox hides. A container can reach any file."
        fixes.append(Fix(cause, Opening("readable", docker)))
    for socket in service_sockets()[:_MOST_SOCKETS]:
        if socket not in docker:
            cause = f"It needs the server at {socket}, which the sandbox hides."
            fixes.append(Fix(cause, Opening("readable", (socket,))))
    # What the output names is the likeliest cause.
    fixes += _for_named_paths(run, root, output)
    return sorted(fixes, key=lambda fix: not _is_named(fix, output))


def _for_named_paths(run: Run, root: Path, output: str) -> list[Fix]:
    fixes = []
    confinement = run.sandbox.for_checks(root, project_environment())
    access = {path: confinement.access(path) for path in _named_in(run, output)[:_MOST_NAMED]}
    hidden = [path for path in access if access[path] in ("hide", "empty")]
    present = tuple(_short(path) for path in hidden if os.path.exists(path))[:_MOST_PATHS]
    if present:
        cause = f"It reads {listing(list(present))}, which the sandbox hides."
        fixes.append(Fix(cause, Opening("readable", present)))
    closed = [path for path in access if access[path] != "write"]
    if places := _places_to_write(closed):
        cause = f"It works if it may write to {listing(list(places))}, which the sandbox protects."
        fixes.append(Fix(cause, Opening("writable", places)))
    return fixes


def _is_named(fix: Fix, output: str) -> bool:
    return any(os.path.basename(path) in output for path in fix.opening.paths)


def _named_in(run: Run, output: str) -> list[str]:
    """Return the paths that the output names, but none of the project or of a shared folder."""
    names = (os.path.expanduser(name.replace("$HOME", "~")) for name in _PATH.findall(output))
    paths = dict.fromkeys(map(os.path.realpath, names))
    # With the checkout in sight, a check could test its code in place of the workspace's.
    checkout = run.checkout.git.root
    return [
        path
        for path in paths
        if not (Path(path).is_relative_to(checkout) or checkout.is_relative_to(path))
        and not _is_shared(path)
    ]


def _is_shared(path: str) -> bool:
    bases = map(os.path.realpath, base_folders(os.environ).values())
    return path in {*bases, *shared_folders()}


def _places_to_write(paths: list[str]) -> tuple[str, ...]:
    """Return each path, or its folder if it is gone. A program that a traceback names is none."""
    places = (path if os.path.exists(path) else os.path.dirname(path) for path in paths)
    ours = (
        place
        for place in dict.fromkeys(places)
        if os.access(place, os.W_OK) and not _is_shared(place) and _is_data(place)
    )
    return tuple(map(_short, ours))[:_MOST_PATHS]


def _is_data(path: str) -> bool:
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    is_installed = {"lib", "bin", "node_modules", "dev", "proc"} & set(Path(path).parts)
    return path != "/" and not is_program and not is_installed


def _short(path: str) -> str:
    home = Path.home().resolve()
    return f"~/{Path(path).relative_to(home)}" if Path(path).is_relative_to(home) else path
