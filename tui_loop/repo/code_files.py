"""Which of a repository's files are code that is worth a model's reading."""

from __future__ import annotations

import re

from tui_loop.repo.screening import has_secret_name

LARGEST = 1_000_000  # bytes; no model is asked to read a larger file
_NOT_CODE = re.compile(
    r"\.(md|markdown|rst|adoc|lock|log|svg|map|snap|min\.(js|css))$|^logs/|^\.tui-loop/"
    r"|(^|/)(LICEN[CS]E(\.txt)?|COPYING|\.git\w+|\.mcloop-last-audit|tui-loop\.toml|mcloop\.json"
    r"|package-lock\.json|pnpm-lock\.yaml|go\.sum)$"
)


def is_code(path: str) -> bool:
    """Return whether the name is that of code: not prose, a lock file, build output or a secret."""
    return not _NOT_CODE.search(path) and not has_secret_name(path)
