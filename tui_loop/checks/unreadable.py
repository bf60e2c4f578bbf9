"""Naming the project's files that the search for checks skips, as too large or broken."""

from __future__ import annotations

from pathlib import Path

from tui_loop.checks.ci import ci_jobs
from tui_loop.checks.declared import MISE_FILES
from tui_loop.checks.recipes import JUSTFILES, MAKEFILES
from tui_loop.config.model import Config
from tui_loop.toolchains.project_files import parse_file, require_manifest
from tui_loop.toolchains.registry import PROJECT_MARKERS

_GUESSED = "So the detected checks may be wrong. Name yours under 'checks' in tui-loop.toml."


def unreadable_manifests(project: Path) -> list[str]:
    tables = ("package.json", "pyproject.toml", "pnpm-workspace.yaml", *MISE_FILES)
    requirements = sorted(file.name for file in project.glob("requirements*"))
    problems = []
    for name in dict.fromkeys((*tables, *MAKEFILES, *JUSTFILES, *PROJECT_MARKERS, *requirements)):
        read = parse_file if name in tables else require_manifest
        try:
            read(project / name)
        except (ValueError, OSError) as error:
            problems.append(f"{name} could not be read: {error}")
    return problems


def warnings_about_guesses(project: Path, config: Config) -> list[str]:
    """Return a warning for each manifest or CI file that cannot be read, if checks are detected."""
    if config.checks is not None:
        return []
    problems = unreadable_manifests(project)
    list(ci_jobs(project, problems))
    return [f"{problem.rstrip('.')}. {_GUESSED}" for problem in problems]
