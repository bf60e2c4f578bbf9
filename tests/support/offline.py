"""Runs a command in a network namespace that has only loopback, where one can be made."""

import os
import shutil
import subprocess
import sys

if __name__ == "__main__":
    isolate = ["unshare", "-n" if os.getuid() == 0 else "-rn", "sh", "-c"]
    possible = shutil.which("unshare") and not subprocess.call([*isolate, "ip link set lo up"])
    if possible:
        os.execvp("unshare", [*isolate, 'ip link set lo up && exec "$@"', "sh", *sys.argv[1:]])
    print("No network namespace here; the CLIs still talk only to loopback.", file=sys.stderr)
    os.execvp(sys.argv[1], sys.argv[1:])
