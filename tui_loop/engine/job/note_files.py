"""Whether sessions keep NOTES.md, and CLAUDE.md as a list of files, in this project."""

from __future__ import annotations

from pathlib import Path

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_text
from tui_loop.repo import contents
from tui_loop.repo.code_files import is_code
from tui_loop.repo.git import Git


def _marker(space: Workspace) -> Path:
    return space.run.checkout.git.state_dir / "built-from-nothing"


async def has_no_code(git: Git) -> bool:
    files = await contents.tracked_files(git)
    return not any(is_code(path) and not path.startswith(".") for path in files)


async def note_if_from_nothing(space: Workspace) -> None:
    """Remember, for later runs too, that the repository has no code yet."""
    if await has_no_code(space.clean.git):
        _marker(space).touch()


def keeps_file(space: Workspace, name: str, setting: bool | None) -> bool:
    if setting is not None:
        return setting
    return bool(read_text(space.project / name).strip()) or _marker(space).exists()
