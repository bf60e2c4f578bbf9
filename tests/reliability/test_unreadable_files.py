"""Files that the person's account may not read, remove or write."""

import os
import re
import resource
import shutil
import subprocess
import sys
from functools import partial

import pytest

from tests.support.project import COMMAND, HONEST, MEASURED, Project, start

MB = 2**20
SHOW_A_WRITE = """
    from pathlib import Path
    from tui_loop.gate.call import Call
    from tui_loop.gate.display import detail

    print(detail(Call("Write", {"file_path": "notes.txt", "content": "new"}, Path.cwd()))[0])
"""
# Root reads and removes anything, until it gives up these two rights.
AS_A_USER = []
if os.getuid() == 0:
    AS_A_USER = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", "--inh-caps=-all"]

pytestmark = pytest.mark.skipif(
    bool(AS_A_USER) and not shutil.which("setpriv"), reason="root needs setpriv to be refused"
)


class UsersProject(Project):
    def _popen(self, args, **options):
        return subprocess.Popen([*AS_A_USER, *MEASURED, *COMMAND, *args], **options)


@pytest.fixture
def project(tmp_path):
    made = UsersProject(tmp_path)
    yield made
    made.close()


@pytest.mark.slow
def test_unreadable_files_are_named_and_left_out_and_read_only_folders_are_removed(project):
    project.write(".gitignore", "local.key\ncache/\n")
    project.plan("- [ ] One\n")
    read_only = "mkdir -p cache/module; touch cache/module/a.go; chmod -R a-w cache"
    project.agent(f"{HONEST}; echo x > locked.txt; chmod 0 locked.txt", checks=[read_only])
    for name in ("local.key", "draft.txt"):
        project.write(name, "mine\n").chmod(0)
    (project.root / "volume").mkdir(mode=0)

    said = project.run().out

    assert "The workspace lacks local.key, which you may not read." in said
    for name in ("draft.txt", "locked.txt"):
        assert re.search(rf"{name}.*cannot be read \(Permission denied\)", said)
        assert name not in project.git("log", "--name-only")
    assert project.has("task-1.txt") and project.has("local.key") and project.has("draft.txt")


def test_ignored_files_for_which_there_is_no_room_stop_the_run_before_any_session(project):
    project.write(".gitignore", "rows.db\n")
    start(project, "- [ ] One\n")
    project.write("rows.db", bytes(2 * MB))
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (MB, MB))
    said = project.run(code=3, preexec_fn=limit).err
    assert "could not be copied" in said and "XDG_STATE_HOME" in said
    assert not project.sessions and not project.dirty


@pytest.mark.slow
def test_files_that_may_not_be_read_and_a_closed_stdin(project):
    def output_of(*argv):
        argv = [*AS_A_USER, "sh", "-c", 'exec "$@" <&-', "sh", *argv]
        return subprocess.check_output(argv, cwd=project.root, env=project.env, text=True)

    project.commit()
    project.write(".claude/settings.json", '{"apiKeyHelper": "./x"}').chmod(0)
    project.write("notes.txt", "old").chmod(0o044)
    assert "apiKeyHelper" not in output_of(*MEASURED, *COMMAND, "trust", "--dry-run")
    assert "slow" in output_of(*MEASURED, *COMMAND, "investigate", "slow", "--dry-run")
    shown = output_of(*(MEASURED or [sys.executable]), project.write("show.py", SHOW_A_WRITE))
    assert "all that it holds now is replaced" in shown and "+new" in shown
