import os
from pathlib import Path

import pytest

from tui_loop.engine.turn.report import SessionReport, read_report

BLOCKED = '{"status": "blocked", "reason": "Falta la clave"}'


@pytest.mark.parametrize(
    ("data", "report"),
    [
        (b"", SessionReport()),
        (b'{"status": null, "doubts": null, "other": 1}', SessionReport()),
        (BLOCKED.encode("utf-8-sig"), SessionReport("blocked", reason="Falta la clave")),
        (BLOCKED.encode("utf-16"), SessionReport("blocked", reason="Falta la clave")),
        (b'{"status": " Already done."}', SessionReport("already_done")),
        (b'{"doubts": "one"}', SessionReport(doubts=("one",))),
        (b'{"doubts": ["a\\nb", " ", "a b"]}', SessionReport(doubts=("a b",))),
        (
            b'{"subject": "a\\n\\u001b[2Jb", "body": "one\r\ntwo\\u0000"}',
            SessionReport(subject="a b", body="one\ntwo"),
        ),
    ],
)
def test_a_report_as_agents_write_it(tmp_path, data, report):
    (tmp_path / "report").write_bytes(data)
    assert read_report(tmp_path / "report") == report


@pytest.mark.parametrize("data", [b"{", b"[]", b'{"status": "passed"}', b"\xff\xfa{}", b"[" * 9999])
def test_a_broken_report_is_refused(tmp_path, data):
    (tmp_path / "report").write_bytes(data)
    with pytest.raises(ValueError):
        read_report(tmp_path / "report")


def test_only_a_plain_file_is_read(tmp_path):
    (tmp_path / "other").write_text(BLOCKED)
    (tmp_path / "link").symlink_to("other")
    os.mkfifo(tmp_path / "pipe")
    for name in ("link", "pipe"):
        with pytest.raises(ValueError, match="not a plain file"):
            read_report(tmp_path / name)
    assert read_report(tmp_path / "missing") == SessionReport()


def test_each_session_gets_an_empty_private_folder_outside_the_project(project):
    project.plan("- [ ] one\n- [ ] two\n")
    project.agent("""
        [ "$TMPDIR" = "$TUI_LOOP_SCRATCH" ] && [ -z "$(ls -A "$TMPDIR")" ] || exit 1
        ls -ld "$TMPDIR" | grep -q ^drwx------ && grep -qF "$TUI_LOOP_REPORT" "$PROMPT" || exit 1
        echo "$TMPDIR" > "$TUI_LOOP_TASK.txt"; mktemp; echo '{broken' > "$TUI_LOOP_REPORT"
    """)
    project.commit()
    (project.root / "tmp").mkdir()
    project.env["TMPDIR"] = str(project.root / "tmp")
    assert "report is left unread" in project.run().text
    assert project.sessions == ["1/1", "2/1"] and project.files_in() == ["PLAN.md", "two.txt"]
    folder = Path(project.read("two.txt").strip())
    assert not folder.is_relative_to(project.root) and not folder.parent.exists()
