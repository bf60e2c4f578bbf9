"""Takes from Python on Linux what macOS lacks for finding processes. See `make test-like-macos`.

/proc names no children, so nothing becomes a subreaper; there is no pidfd; and the environment of
a system program is empty, while that of the first process cannot be read at all.
"""

import os
import sys

IS_LIKE_MACOS = True
_SYSTEM = ("/bin/", "/sbin/", "/usr/bin/", "/usr/sbin/")
_exists = os.path.exists


def _exists_without_children(path):
    name = path if isinstance(path, str) else ""
    return not (name.startswith("/proc/") and name.endswith("/children")) and _exists(path)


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
vars(os).pop("pidfd_open", None)
if sys.prefix != sys.base_prefix:  # another Python, which a test's check starts, has no psutil
    _hide_environments()
