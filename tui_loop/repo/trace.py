"""Finding out which program a commit failed in, or waits for, from git's own trace."""

from __future__ import annotations

import json
from pathlib import Path

from tui_loop.files import read_text

SIGNER = "signer"
MESSAGE_HOOKS = ("prepare-commit-msg", "commit-msg")


def last_program(trace: Path) -> str:
    """Return the name of the hook that git started last, or SIGNER, or "" for anything else.

    `trace` is the file that GIT_TRACE2_EVENT named.
    """
    for line in reversed(read_text(trace).splitlines()):
        try:
            event = json.loads(line)
        except ValueError:  # git is still writing it
            continue
        # A git that a hook has started has its parent's id in its own.
        if event.get("event") == "child_start" and "/" not in event["sid"]:
            signs = "-bsau" in event["argv"] or "sign" in event["argv"]  # gpg, or ssh-keygen
            return str(event.get("hook_name") or (SIGNER if signs else ""))
    return ""
