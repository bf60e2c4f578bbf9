"""Where the four panes go, for any size of terminal."""

from __future__ import annotations

from collections.abc import Callable

from textual.geometry import Region, Size

WIDE = 160  # from here on there are three columns
_FRAME = 2  # the rows that a pane's border takes
_SIDES = 3  # the columns that its border and padding take


def arrange(
    size: Size,
    checks: int,
    waiting: bool,
    approval_rows: Callable[[int, int], int],
    *,
    has_output: bool = False,
) -> dict[str, Region]:
    """Return the region of each pane.

    `approval_rows` is given a width and a limit, and says how many rows that pane needs.

    With `has_output`, the Checks pane gets rows for a running check's output, or for failing tests.
    """
    width, height = size
    if width >= WIDE:
        plan, side = width * 27 // 100, width * (36 if waiting else 29) // 100
        needed = approval_rows(side - _SIDES, height - 10) + _FRAME
        approvals = max(needed, height // 3)
        return {
            "plan": Region(0, 0, plan, height),
            "session": Region(plan, 0, width - plan - side, height),
            "checks": Region(width - side, 0, side, height - approvals),
            "approvals": Region(width - side, height - approvals, side, approvals),
        }
    plan = width * 42 // 100 if width < 120 else width * 38 // 100
    rest = width - plan
    check_rows = min(max(checks, 1), max(height // 5, 1)) + _FRAME
    if has_output and not waiting:
        check_rows += height // 5
    # What waits for the person gets the whole width: a command is judged best unwrapped.
    across = width if waiting else rest
    most = max(height - check_rows - 2 * _FRAME - 3, 2)
    approvals = approval_rows(across - _SIDES, most) + _FRAME
    session = max(height - check_rows - approvals, 0)
    return {
        "plan": Region(0, 0, plan, height - approvals if waiting else height),
        "session": Region(plan, 0, rest, session),
        "checks": Region(plan, session, rest, check_rows),
        "approvals": Region(width - across, session + check_rows, across, approvals),
    }
