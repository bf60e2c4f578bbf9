import json
import os
from pathlib import Path

import pytest

from tui_loop.engine.turn.report import SessionReport, read_report
from tui_loop.engine.turn.verdict import answer_in

BLOCKED = '{"status": "blocked", "reason": "Falta la clave"}'


@pytest.mark.parametrize(
    ("data", "report"),
    [
        (b"", SessionReport()),
        (b'{"status": null, "doubts": null, "other": 1}', SessionReport()),
        (BLOCKED.encode("utf-8-sig"), SessionReport("blocked", reason="Falta la clave")),
        (BLOCKED.encode("utf-16"), SessionReport("blocked", reason="Falta la clave")),
        (b'{"status": " Already done."}', SessionReport("already_done")),
        (b'{"status": "blocked", "subject": 7, "body": {}}', SessionReport("blocked")),
        (b'{"status": "blocked", "reason": ["a", "b"]}', SessionReport("blocked", reason="a b")),
        (b'{"doubts": [{"on": "VAT"}, 3, null]}', SessionReport(doubts=('{"on": "VAT"}', "3"))),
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


@pytest.mark.parametrize("status", ["partial", "passed", "not done", "", "未完成", False, ["done"]])
def test_any_other_status_means_not_done_and_keeps_the_doubts(tmp_path, status):
    (tmp_path / "report").write_text(json.dumps({"status": status, "doubts": ["Rows?"]}))
    report = read_report(tmp_path / "report")
    assert report.is_unfinished and report.doubts == ("Rows?",)


@pytest.mark.parametrize(
    ("data", "status"),
    [
        (b"{", "done"),
        (b"[]", "done"),
        (b"\xff\xfa{}", "done"),
        (b"[" * 9999, "done"),
        (b'{"status": "partial",}', "partial"),
        (b"```json\n{'status': 'blocked'}\n```", "blocked"),
        (b'[{"status": "failed"}]', "failed"),
    ],
)
def test_a_broken_report_is_a_doubt_and_its_status_still_stops_the_work(tmp_path, data, status):
    (tmp_path / "report").write_bytes(data)
    report = read_report(tmp_path / "report")
    assert report.status == status and "could not be read" in report.doubts[0]


def test_only_a_plain_file_is_read(tmp_path):
    (tmp_path / "other").write_text(BLOCKED)
    (tmp_path / "link").symlink_to("other")
    os.mkfifo(tmp_path / "pipe")
    for name in ("link", "pipe"):
        report = read_report(tmp_path / name)
        assert report.status == "done" and "not a plain file" in report.doubts[0]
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
    assert "report could not be read" in project.run().text
    assert project.sessions == ["1/1", "2/1"] and project.files_in() == ["PLAN.md", "two.txt"]
    folder = Path(project.read("two.txt").strip())
    assert not folder.is_relative_to(project.root) and not folder.parent.exists()


def test_a_report_that_is_too_large_is_a_doubt_and_its_status_still_counts(tmp_path):
    (tmp_path / "report").write_text(json.dumps({"status": "blocked", "body": "x" * 2**21}))
    report = read_report(tmp_path / "report")
    assert report.status == "blocked" and "it is larger than" in report.doubts[0]


def test_an_answer_that_nests_too_deeply_is_no_answer():
    nested = []
    for _ in range(5000):
        nested = [nested]
    with pytest.raises(ValueError, match="nests too deeply"):
        answer_in("", {"doubts": nested}, SessionReport)
