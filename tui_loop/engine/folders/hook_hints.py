"""Telling the person what a git hook that failed may have lacked."""

from __future__ import annotations

import json

from tui_loop.agents.environment import dropped_in
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandbox_openings import suggest_fix
from tui_loop.text import listing


def suggest_settings(run: Run, folder: Folder, hook: str, output: str) -> None:
    """Name the setting for each variable or path that the output names, and hooks do not get."""
    if lost := dropped_in(output, folder.checks.env):
        line = f"env.keep = {json.dumps(lost)}"
        text = f"Hooks do not get {listing(lost)}. If one needs that, set {line}."
        run.notice(text, "warning", summary=True, once=True)
    suggest_fix(run, folder.git.root, hook, output)
