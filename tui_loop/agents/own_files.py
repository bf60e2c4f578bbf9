"""What a CLI needs of the home folder when it is confined as a whole."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from tui_loop.agents.base import Invocation
from tui_loop.process.home import base_folders, needed_by_program
from tui_loop.process.sandbox import Confinement

_OWN_FOLDERS = {
    "claude": (".claude", ".claude.json"),
    "codex": (".codex",),
    "cursor": (".cursor", ".config/cursor"),
    "copilot": (".copilot", ".config/github-copilot"),
    "gemini": (".gemini",),
    "opencode": (".local/share/opencode", ".local/state/opencode", ".config/opencode"),
}


def with_own_files(
    confinement: Confinement, names: Sequence[str], argv: Sequence[str], request: Invocation
) -> Confinement:
    """Show the CLI's program, and open the folders of the CLIs with these names.

    The settings in those folders stay read-only.
    """
    bases = base_folders(request.env)
    own = [Path.home() / folder for name in names for folder in _OWN_FOLDERS.get(name, ())]
    for name in filter(re.compile(r"\w[\w-]*").fullmatch, names):
        usual = (bases["home"] / f".{name}", bases["config"] / name, bases["data"] / name)
        # A login or a toolchain that only shares the name has an entry, and keeps it.
        own += (each for each in usual if os.path.realpath(each) not in confinement.paths)
    moved = (("claude", "CLAUDE_CONFIG_DIR"), ("codex", "CODEX_HOME"))
    own += (Path(os.environ[key]) for name, key in moved if name in names and os.environ.get(key))
    settings = [folder / name for folder in own for name in ("settings.json", "config.toml")]
    if "cursor" in names:
        settings.append(Path.home() / "Library/Keychains")  # on macOS, its login is there
    program = shutil.which(argv[0], path=request.env.get("PATH")) or ""
    files = needed_by_program(filter(os.path.isabs, [program, *argv]), request.env)
    return confinement.giving("read", *files).giving("write", *own).giving("read", *settings)
