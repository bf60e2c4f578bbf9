"""What an agent's process starts with."""

import os
import subprocess
import sys

from tests.support.project import HONEST

LOOK = """
import os, sys
print(os.isatty(1), *os.get_terminal_size(1), os.getsid(0) == os.tcgetpgrp(1), file=sys.stderr)
print(os.path.exists(f"/dev/fd/{sys.argv[1]}"), file=sys.stderr)
"""


def test_a_session_has_its_own_terminal_and_none_of_our_files_or_ignored_signals(project):
    reading, writing = os.pipe()
    look = project.write(project.outside / "look.py", LOOK)
    project.plan("- [ ] Look")
    project.agent(f"""
        {HONEST}; {sys.executable} {look} {writing} 2> "$OUT/seen"
        yes | true; echo "${{PIPESTATUS[0]}} $PWD" >> "$OUT/seen"
    """)
    project.commit()
    command = [sys.executable, "-m", "tui_loop"]
    with open(reading), open(writing):
        options = {"cwd": project.root, "env": project.env, "stdin": subprocess.DEVNULL}
        subprocess.run(command, pass_fds=[writing], check=True, **options)
    seen = (project.outside / "seen").read_text().splitlines()
    (workspace,) = project.home.glob(".local/state/tui-loop/**/work-1/project")
    assert seen == ["True 200 50 True", "False", f"141 {workspace}"]
