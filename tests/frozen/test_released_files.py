"""What a release stored still opens whole, and what it printed as JSON is still printed."""

import json
import tomllib
from pathlib import Path, PurePosixPath

import pytest

from tests.support import frozen
from tests.support.frozen import STORED, losses, samples
from tui_loop.records import record, store

# What a release could store, and no later one needs. A file that has one of these still opens.
RETIRED = {
    "task.json": {
        "checks",  # they are found in the branch's last commit
        "finish=empty",  # the type allowed it, but no flag could set it
    },
    "investigation.json": {"finish=empty"},
}


def files_of(sample):
    return tomllib.loads(sample.read_text())["files"]


def kind_of(name):
    return next((kind for end, kind in STORED.items() if PurePosixPath(name).match(end)), None)


@pytest.mark.parametrize(
    "path", sorted(frozen.FOLDER.glob("*/keys.json")), ids=lambda p: p.parent.name
)
def test_no_stored_key_or_fixed_value_is_renamed_or_removed(path):
    now = frozen.stored_keys()
    gone = [
        f"{name}: {key}"
        for name, keys in json.loads(path.read_text()).items()
        for key in keys
        if key not in now.get(name, ()) and key not in RETIRED.get(name, ())
    ]
    assert not gone, 'Keep the stored name with msgspec.field(name="...").'


@samples()
def test_each_stored_file_is_loaded_and_saved_with_nothing_lost(sample, tmp_path):
    for name, text in files_of(sample).items():
        if name.endswith("/events.jsonl"):
            (tmp_path / "events.jsonl").write_text(text)
            again = [json.loads(record.as_line(event)) for event in record.read_events(tmp_path)]
            assert not losses(list(map(json.loads, text.splitlines())), again)
        elif kind := kind_of(name):
            fields = {}
            for part in text.splitlines() if name.endswith(".jsonl") else [text]:
                fields |= json.loads(part)
            store.save(tmp_path / "again", store.convert(fields, kind, Path(name)))
            for key in RETIRED.get(PurePosixPath(name).name, ()):
                fields.pop(key, None)
            assert not losses(fields, json.loads((tmp_path / "again").read_text())), name


def test_the_samples_hold_every_lasting_kind_of_file():
    found = {kind_of(name) for path in frozen.FOLDER.glob("*/*.toml") for name in files_of(path)}
    keys = json.loads((frozen.FOLDER / "a730f9c/keys.json").read_text())
    missing = [name for name, kind in STORED.items() if name in keys and kind not in found]
    assert missing == ["*.member", "*.letter"]


@samples("answered")
def test_status_logs_and_history_tell_the_same_of_an_old_run(project, sample):
    frozen.require_the_same_json(project, sample)
    assert "Tag it" in project.run("logs", "1", "--prompt").out


@pytest.mark.parametrize(
    ("new", "values", "count"),
    [
        ({"a": [{"b": 1, "c": 2}], "more": 3}, True, 0),
        ({"a": [{"b": 2}]}, True, 1),
        ({"a": [{"b": 2}, {"other": 1}]}, False, 0),
        ({"a": [{"renamed": 1}]}, False, 1),
        ({"a": [{"b": "1"}]}, False, 1),
        ({"a": []}, False, 1),
        ({}, True, 1),
    ],
)
def test_the_comparison_notices_a_loss(new, values, count):
    assert len(losses({"a": [{"b": 1}]}, new, values=values)) == count
