"""A small app with a crash in it."""

import subprocess
import sys

from tests.support.project import exit_code
from tui_loop.crash import wrap

MAIN = (
    '"""Splits a bill."""\n\nimport sys\n\nfrom bill import share\n\nprint(share(*sys.argv[1:]))\n'
)
BROKEN = "def share(people='2'):\n    return 60 / int(people)\n"
FIXED = "def share(people='2'):\n    return 60 / max(int(people), 1)\n"
DIAGNOSIS = {"cause": "share divides by the number of people.", "fix": "Count at least one."}


def write_wrapped(project, name, source, **options):
    file = project.write(name, source)
    for path, data in wrap.wrapped_files(project.root, name, **options).items():
        project.write(path, data)
    return file


def write_app(project):
    write_wrapped(project, "main.py", MAIN.encode())
    project.write("bill.py", BROKEN)


def use_app(project, *args):
    return subprocess.run(
        [sys.executable, "-B", "main.py", *args],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )


def answer(project, key, code=0):
    """Run tui-loop and answer its offer. Gives what it printed before and after."""
    child = project.at_terminal("--no-tui")
    child.expect("Discard")
    offer = child.before
    child.sendline(key)
    assert exit_code(child) == code, child.before
    return offer, child.before
