"""The oldest git that tui-loop works with."""

from __future__ import annotations

import re

from tui_loop.errors import SetupFault

OLDEST = (2, 31)  # it added --diff-merges=first-parent


def require_supported(program: str, printed: str) -> None:
    """Raise SetupFault if `printed`, from `git --version`, names a git that is too old."""
    found = re.search(r"git version ((\d+)\.(\d+)\S*)", printed)
    if found and (int(found[2]), int(found[3])) < OLDEST:
        raise SetupFault(
            f"{program} is git {found[1]}, and tui-loop needs {OLDEST[0]}.{OLDEST[1]} or newer. "
            "Install a newer git, put it first on PATH, and run again."
        )
