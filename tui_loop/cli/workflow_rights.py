"""The rights that a project's workflows ask for: their git commands get the person's keys."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.modes.workflow import library
from tui_loop.modes.workflow.shell_lines import read_rights
from tui_loop.records.settings_files import SettingsFile


def workflow_files(project: Path, only: Path | None = None) -> list[SettingsFile]:
    """Return the project's workflows, or `only` that one of them.

    A file from elsewhere is not among them, since the person chose it by its path.
    """
    found = (path for paths in library.available(project).values() for path in paths)
    files = []
    for path in found:
        if path.parent != library.BUILT_IN and (only is None or path.resolve() == only.resolve()):
            with suppress(BadInput):  # a workflow that is not valid cannot run
                files.append(SettingsFile.of(path, read_rights))
    return files
