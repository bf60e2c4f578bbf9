"""A number that all of a command's descendants inherit, and that daemons do not lose.

A server that sets its process title overwrites its environment, and so our mark. A resource limit
survives that, and also fork, exec and setsid. Linux has not enforced the limit on file locks since
2.4.25, but still hands it down and shows it in /proc. So that limit holds our number.
"""

from __future__ import annotations

import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_RLIMIT_LOCKS = 10  # the resource module has no name for it
_ROW = "Max file locks"


@contextmanager
def stamping(number: int) -> Iterator[None]:
    """Give the number to each process that starts in the block, where the system allows it."""
    if sys.platform != "linux":
        yield
        return
    soft, hard = resource.getrlimit(_RLIMIT_LOCKS)
    with suppress(ValueError, OSError):  # an administrator has set a lower hard limit
        resource.setrlimit(_RLIMIT_LOCKS, (number, hard))
    try:
        yield
    finally:
        with suppress(ValueError, OSError):
            resource.setrlimit(_RLIMIT_LOCKS, (soft, hard))


def stamp_of(pid: int) -> int | None:
    """Return the process's number, or None if it has none that we can read."""
    with suppress(OSError), open(f"/proc/{pid}/limits", encoding="ascii") as limits:
        for row in limits:
            if row.startswith(_ROW):
                soft = row.removeprefix(_ROW).split()[0]
                return int(soft) if soft.isdigit() else None
    return None
