"""The session's scratch folder is open to it, and is no way to anything else."""

import pytest

from tui_loop.engine.run.scratch import Scratch


@pytest.fixture
def options(scene):
    scratch = Scratch(scene.root.parent / "scratch/1")
    scratch.make()
    (scratch.folder / "out").symlink_to(scene.outside)
    return {"scratch": scratch.folder, "variables": scratch.variables}


@pytest.mark.parametrize(
    ("line", "action"),
    [
        ('echo {} > "$TUI_LOOP_REPORT"', "allow"),
        ("cp src/a.py $TUI_LOOP_SCRATCH/a.py && cat ${TUI_LOOP_SCRATCH}/a.py", "allow"),
        ("echo x > $TUI_LOOP_SCRATCH/../2/report.json", "ask"),
        ("cat $TUI_LOOP_SCRATCH/out/notes.txt", "ask"),
        ('echo x > $TMPDIR/x && cat "$TMPDIR/x"', "allow"),
        ("echo x > $TMPDIR/../2/x", "ask"),
        ("TMPDIR=/etc; echo x > $TMPDIR/x", "ask"),
        ("unset TMPDIR; echo x > $TMPDIR/x", "ask"),
        ("cp -r $TUI_LOOP_SCRATCH copy", "ask"),
        ("cp .env $TUI_LOOP_SCRATCH/x", "ask"),
        ("TUI_LOOP_REPORT=PLAN.md; echo x > $TUI_LOOP_REPORT", "ask"),
    ],
)
def test_shell_lines(scene, options, line, action):
    assert scene.shell(line, **options).action == action


def test_the_write_tool_reaches_only_its_own_scratch_folder(scene, options):
    call = {"file_path": str(options["scratch"] / "report.json"), "content": "{}"}
    assert scene.tool("Write", call, **options).action == "allow"
    assert scene.tool("Write", call).action == "ask"
