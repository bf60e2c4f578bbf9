"""What an audit is limited to: some paths, the files that tasks changed, a least severity."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import get_args

from tui_loop.config.base import Severity
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.modes.audit.bugs import Bug

SEVERITIES: tuple[str, ...] = get_args(Severity)  # the least comes first


class Focus:
    def __init__(self, config: Config, project: Path) -> None:
        self.least_severity = config.audit_min_severity
        self.patterns = config.audit_paths
        self.only_changed = config.audit_scope == "plan"
        self._project = project
        self.has_path = _matcher(self.patterns)

    def wants(self, bug: Bug) -> bool:
        """Return whether the bug is in the paths and severe enough.

        An unknown severity counts as enough.
        """
        is_minor = bug.severity in SEVERITIES[: SEVERITIES.index(self.least_severity)]
        path = os.path.relpath(self._project / bug.file_and_title[0], self._project)
        return not is_minor and self.has_path(path)

    @property
    def limits(self) -> str:
        """The limits in words; empty if there are none."""
        limits = []
        if self.only_changed:
            limits.append("files that tasks changed")
        if self.patterns:
            limits.append(f"the paths {', '.join(self.patterns)}")
        if self.least_severity != SEVERITIES[0]:
            limits.append(f"findings of at least {self.least_severity} severity")
        return "; ".join(limits)

    @property
    def command(self) -> str:
        """The command for an audit with these limits."""
        words = ["tui-loop", "audit"]
        if self.only_changed:
            words += ["--scope", "plan"]
        words += [f"--path={pattern}" for pattern in self.patterns]
        if self.least_severity != SEVERITIES[0]:
            words += ["--min-severity", self.least_severity]
        return shlex.join(words)


def _matcher(patterns: list[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda path: True
    from pathspec import PathSpec

    lines = [
        "*" if each in (".", "./") else each.replace("./", "/", each.startswith("./"))
        for each in patterns
    ]
    if all(line.startswith("!") for line in lines):
        lines.insert(0, "*")
    try:
        return PathSpec.from_lines("gitignore", lines).match_file
    except ValueError as error:
        raise BadInput(f"--path or audit_paths: {error}. Write it as in .gitignore.") from None
