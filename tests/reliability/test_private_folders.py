"""What a killed run leaves in the temporary folder, the next run removes."""

from contextlib import closing

import pytest

from tests.support.project import HONEST, start, wait_for
from tui_loop.process.private_folder import PrivateFolder

HANGS_ONCE = f"""
[ -f "$OUT/hung" ] || {{ touch "$TUI_LOOP_SCRATCH/notes" "$OUT/hung"; sleep 300; }}
{HONEST}
"""


@pytest.mark.slow
def test_a_killed_runs_folders_go_and_no_others(project):
    with closing(PrivateFolder("/tmp")) as temporary:  # short, since a socket may go in it
        project.env["TMPDIR"] = str(temporary.path)
        start(project, "- [ ] one\n", HANGS_ONCE)
        process = project.start()
        wait_for((project.outside / "hung").exists)
        with closing(PrivateFolder(temporary.path)) as live:
            (unmarked := temporary.path / "tui-loop-of-the-person").mkdir()
            process.kill()
            process.wait()
            assert list(temporary.path.glob("*/*/notes"))
            project.run()
            assert set(temporary.path.glob("tui-loop-*")) == {live.path, unmarked}
