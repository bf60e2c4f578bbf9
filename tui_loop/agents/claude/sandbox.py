"""The settings of Claude Code's own sandbox."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

from tui_loop.agents.base import Invocation, Json
from tui_loop.config.model import Config
from tui_loop.process.sandbox import Confinement

_LOOPBACK = ("localhost", "127.0.0.1")
# Its sandbox reaches other hosts only through its proxy, yet tells programs to go past that proxy
# for private addresses. On Linux it has a loopback of its own too.
_USE_THE_PROXY = "export NO_PROXY=localhost,127.0.0.1,::1 no_proxy=localhost,127.0.0.1,::1\n"
_FORWARD = """\
(
    proxy=${{HTTP_PROXY#*//}}
    socat TCP-LISTEN:{port},bind=127.0.0.1,fork,reuseaddr \\
        "PROXY:127.0.0.1:{host}:{port},proxyport=${{proxy##*:}},proxyauth=${{proxy%@*}}" &
    socat -u /dev/null TCP:127.0.0.1:{port},retry=100,interval=0.01
) </dev/null >/dev/null 2>&1 || true
"""


def sandbox_settings(config: Config, invocation: Invocation, confinement: Confinement) -> Json:
    hosts = {*config.sandbox.allowed_domains, *(host for host, _ in invocation.indexes)}
    return {
        "enabled": True,
        "failIfUnavailable": True,  # or it warns, and runs without one
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,
        "network": {"allowedDomains": sorted(hosts), "allowLocalBinding": True},
        "filesystem": _file_rules(confinement),
    }


def _file_rules(confinement: Confinement) -> Json:
    writable, read_only = confinement.having("write"), confinement.having("read")
    hidden = [
        path
        for path in confinement.having("hide")
        if os.path.exists(path) and confinement.access(os.path.dirname(path)) != "hide"
    ]

    def under(paths: list[str], folders: list[str]) -> list[str]:
        return [path for path in paths if any(path.startswith(f"{each}/") for each in folders)]

    # By itself, it opens the repository's git folder to a worktree.
    kept = [path for path in read_only if not under(writable, [path])]
    protected = dict.fromkeys([*under(read_only, writable), *kept])
    return {
        "allowWrite": writable,
        "denyWrite": list(filter(os.path.exists, protected)),
        "denyRead": hidden,
        "allowRead": under([*read_only, *writable], hidden),
    }


def reach_near_indexes(invocation: Invocation) -> dict[str, str]:
    """Return the variable that lets commands reach an index on this machine or a private address.

    It names a script that Claude Code runs before each command. The proxy still checks the host.
    """
    near = [each for each in invocation.indexes if re.fullmatch(r"localhost|[\d.]+", each[0])]
    if not near:
        return {}
    theirs = invocation.env.get("CLAUDE_ENV_FILE")
    text = (f". {shlex.quote(theirs)}\n" if theirs else "") + _USE_THE_PROXY
    for host, port in near:
        if host in _LOOPBACK and sys.platform == "linux":
            text += _FORWARD.format(host=host, port=port)
    script = Path(f"{invocation.files}.env.sh")
    script.write_bytes(os.fsencode(text))
    return {"CLAUDE_ENV_FILE": str(script)}
