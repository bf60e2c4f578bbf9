"""Telling a reproduction that could not start from one that shows the bug."""

from __future__ import annotations

import re
from pathlib import PurePath

from tui_loop.modes.investigate.case import Case
from tui_loop.observe.probe import Observation

_NOT_RUN = re.compile(
    r"can't open file|ERROR: (file or directory )?not found|\bno tests ran\b|Missing script"
    r"|No rule to make target|python[\d.]*: No module named|^(da)?sh: \d+: (cannot|Can't) open"
    r"|requireStack: \[\]",
    re.MULTILINE,
)
_MISSING_MODULE = re.compile(r"(?:No module named|Cannot find (?:module|package)) '([^'\n]+)'")


def could_not_start(seen: Observation, case: Case) -> bool:
    """Return whether the command failed for lack of a file, and so never reached the bug."""
    if seen.code in (126, 127) or _NOT_RUN.search(seen.detail):
        return True
    # A module that is missing is the bug only if the person, or their logs, say so.
    if re.search(r"(?i)\bimport(s|Error)?\b|module", case.description):
        return False
    logged = (name for text in case.evidence.values() for name in _MISSING_MODULE.findall(text))
    known = {PurePath(name).stem for name in logged} | set(re.findall(r"[\w-]+", case.description))
    return any(PurePath(name).stem not in known for name in _MISSING_MODULE.findall(seen.detail))
