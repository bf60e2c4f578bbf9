"""Why a sandbox does not work on this machine, and what fixes that."""

from __future__ import annotations

import re
import shutil
from pathlib import Path

from tui_loop.files import read_text

_INSTALLERS = {
    "apt-get": "sudo apt-get install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}
_OLDEST = (0, 5)  # an older bubblewrap cannot mount a file over a socket
APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_APPARMOR = """\
AppArmor keeps bubblewrap from making user namespaces. To allow that for bubblewrap alone, run:
  echo 'abi <abi/4.0>, profile bwrap {program} flags=(unconfined) {{ userns, }}' \
| sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap"""
_MASKED_PROC = (
    "This container masks parts of /proc, so bubblewrap cannot mount its own. Start it with "
    "'--security-opt systempaths=unconfined' in Docker, or '--security-opt unmask=ALL' in Podman."
)
_NAMESPACES = (
    "bubblewrap must be able to make user namespaces. In Docker, start the container with "
    "'--security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt "
    "systempaths=unconfined'. Elsewhere, run 'sudo sysctl user.max_user_namespaces=15000'."
)


def install_command(*packages: str) -> str:
    start = next((line for name, line in _INSTALLERS.items() if shutil.which(name)), None)
    return f"{start or _INSTALLERS['apt-get']} {' '.join(packages)}"


def bubblewrap_fix(program: str, version: str, error: str) -> str:
    """Return the fix for a bubblewrap that printed this version, and failed with this error."""
    if re.search(r"mount (a new )?proc", error):
        return _MASKED_PROC
    number = re.search(r"(\d+)\.(\d+)[.\d]*", version)
    if number and (int(number[1]), int(number[2])) < _OLDEST:
        return (
            f"bubblewrap {number[0]} is too old to hide a socket. Install 0.5 or newer first on "
            "PATH, for example with 'conda install -c conda-forge bubblewrap'."
        )
    if read_text(APPARMOR_SWITCH).strip() == "1":
        return _APPARMOR.format(program=program)
    return _NAMESPACES
