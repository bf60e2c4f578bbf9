"""Whether the tests run with macOS's ways of finding processes: on a Mac, or made to on Linux."""

import shlex
import sys
from pathlib import Path

LIKE_MACOS = {"PYTHONPATH": str(Path(__file__).with_name("like_macos"))}
_IS_MADE_TO = hasattr(sys.modules.get("sitecustomize"), "IS_LIKE_MACOS")

# What a process that the tests start needs, to see the same system as they do.
VARIABLES = LIKE_MACOS if _IS_MADE_TO else {}
ADOPTS_ORPHANS = sys.platform == "linux" and not _IS_MADE_TO
# A process that leaves its session. macOS has no `setsid`, and hides the mark of its own `sleep`.
DETACHED = f"{shlex.quote(sys.executable)} -c 'import os, time; os.setsid(); time.sleep(300)'"
