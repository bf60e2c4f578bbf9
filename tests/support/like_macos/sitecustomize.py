"""Takes from Python on Linux what macOS lacks for finding processes. See `make test-like-macos`.

/proc names no children, so nothing becomes a subreaper; there is no pidfd; another process's
limits cannot be read; and the environment of a system program is empty, while that of the first
process cannot be read at all.
"""

import builtins
import os
import sys

IS_LIKE_MACOS = True
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
_exists = os.path.exists
_open = builtins.open


def _exists_without_children(path):
    name = path if isinstance(path, str) else ""
    return not (name.startswith("/proc/") and name.endswith("/children")) and _exists(path)


def _open_without_limits(path, *args, **options):
    if isinstance(path, str) and path.startswith("/proc/") and path.endswith("/limits"):
        raise FileNotFoundError(path)
    return _open(path, *args, **options)


def _hide_environments():
    import psutil

    environ, python = psutil.Process.environ, os.path.realpath(sys.executable)

    def restricted(process):
        if process.pid == 1:
            raise SystemError("proc_environ returned a result with an exception set")
        program = process.exe()
        return {} if program.startswith(_SYSTEM) and program != python else environ(process)

    psutil.Process.environ = restricted


os.path.exists = _exists_without_children
builtins.open = _open_without_limits
vars(os).pop("pidfd_open", None)
if sys.prefix != sys.base_prefix:  # another Python, which a test's check starts, has no psutil
    _hide_environments()
