import json

import pytest

from tui_loop.crash import captured

MCLOOPS = {
    "timestamp": "2026-01-02T03:04:05",
    "exception_type": "KeyError",
    "description": "KeyError: 'name' with password=swordfish",
    "stack_trace": "Traceback\x1b[2J",
    "source_file": "main.py",
    "line": 3,
    "app_state": {"local_api_key": "'abc'", "page": 2},
    "last_action": "save",
    "fix_attempts": 0,
}


def test_mcloops_repeats_are_merged_and_its_secrets_redacted(project):
    entries = [MCLOOPS | {"id": "00000001"}, MCLOOPS | {"id": "00000002", "fix_attempts": 2}]
    project.write(captured.MCLOOPS, json.dumps([*entries, MCLOOPS | {"line": 9}]))
    twice, other = captured.load(project.root)
    assert (twice.count, twice.fix_attempts, twice.location) == (2, 2, "main.py:3")
    assert twice.app_state == {"local_api_key": "<redacted>", "page": "2"}
    assert "'name'" in twice.report and "swordfish" not in twice.report
    assert "\x1b" not in twice.report

    captured.mark(project.root, twice.id, fix_attempts=3)
    captured.forget(project.root, [other.id])
    assert [crash.unresolvable for crash in captured.load(project.root)] == [True]
    captured.forget(project.root, [twice.id])
    assert not captured.exists(project.root)


@pytest.mark.parametrize("text", ["[{", "{}", "[" * 100_000, '[{"version": 2}]'], ids=len)
def test_a_file_that_cannot_be_read_warns_and_is_left(project, text):
    project.write(captured.OURS, text)
    warnings = []
    captured.tidy(project.root)
    assert captured.load(project.root, warnings.append) == []
    assert "Fix or delete it" in warnings[0] and project.read(captured.OURS) == text


def test_fields_of_the_wrong_type_are_empty(project):
    odd = dict.fromkeys([*MCLOOPS, "id", "count", "argv", "locals"], -1.5)
    project.write(captured.OURS, json.dumps([odd, None, {}]))
    assert [(c.line, c.count, c.argv) for c in captured.load(project.root)] == [(0, 1, [])] * 2


def test_a_swift_apps_signals_are_counted_into_errors_json(project):
    record = (
        '\n@signal 11\n{"app_state":{"model":"none"},"last_action":"load"}\n'
        "0   App      0x0000000100003f00 $s3App16_TuiLoopRecorderC8onSignalyy + 12\n"
        "1   libsystem_platform.dylib 0x0000000180000000 _sigtramp + 56\n"
        "2   App      0x0000000100001000 $s3App9loadModelyyF + 40\n"
    )
    project.commit()
    for _ in range(2):
        project.write(captured.SIGNALS, (record * 2).encode())
        captured.tidy(project.root)
    [entry] = json.loads(project.read(captured.OURS))
    assert (entry["description"], entry["count"]) == ("SIGSEGV in $s3App9loadModelyyF", 4)
    assert entry["app_state"] == {"model": "none"}
    assert not project.has(captured.SIGNALS) and project.dirty == []
