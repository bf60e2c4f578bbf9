"""Confining what Claude Code starts: its hooks, its MCP servers and the agent's commands.

Claude Code hands each of their lines, as one argument, to the program in CLAUDE_CODE_SHELL_PREFIX.
"""

from __future__ import annotations

import os
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

from tui_loop.agents.base import Invocation
from tui_loop.config.agent_settings import CLAUDE_FOLDERS
from tui_loop.files import write_atomic
from tui_loop.process.sandbox import Confinement, confined

# The hooks of tui-loop must reach the gate. A command in Claude Code's own sandbox is confined
# already, and macOS cannot nest another in it.
_SCRIPT = """\
#!/bin/sh
case $1 in {ours}) exec /bin/sh -c "$1" ;; esac
if [ -n "$SANDBOX_RUNTIME" ]; then exec {shell} -c "$1"; fi
exec {confined} "$1"
"""
PREFIX = "CLAUDE_CODE_SHELL_PREFIX"


def with_claudes_files(confinement: Confinement, home: Path) -> Confinement:
    """Show the files that each command reads first, and the scripts of hooks and skills."""
    for name in ("shell-snapshots", "session-env"):
        (home / name).mkdir(parents=True, exist_ok=True)  # only what exists can be shown
        confinement = confinement.giving("read", home / name)
    return confinement.giving("read", *(home / name for name in (*CLAUDE_FOLDERS, "plugins")))


def prefix_variables(
    invocation: Invocation, confinement: Confinement, ours: Sequence[str]
) -> dict[str, str]:
    """Return the variables that confine every line, except those in `ours`."""
    shell = shutil.which("bash") or "/bin/sh"
    command = confined([shell, "-c"], confinement, invocation.cwd, invocation.env)
    text = _SCRIPT.format(
        ours="|".join(map(shlex.quote, ours)),
        shell=shlex.quote(shell),
        confined=shlex.join(command),
    )
    # Claude Code takes " -" in this path for the start of options, so it holds no task's title.
    script = invocation.hooks.folder / f"confine-{os.urandom(6).hex()}"
    write_atomic(script, os.fsencode(text), mode=0o700, sync=False)
    return {PREFIX: str(script), "CLAUDE_CODE_SHELL": shell}
