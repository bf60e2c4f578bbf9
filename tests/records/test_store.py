"""One way to load and save, one test of whether a run is alive, one way to name a run."""

import json
import os
import time

import pytest

from tests.support import frozen
from tests.support.records import add_run
from tui_loop.config.model import Logs
from tui_loop.errors import BadInput
from tui_loop.records import lookup, store
from tui_loop.records.pruning import prune


class Note(store.Stored):
    text: str


NEWER = json.dumps({"version": store.FORMAT + 1, "in": "a shape that nobody knows yet"})


def test_a_file_name_that_is_not_utf8_is_saved_and_loaded(tmp_path):
    path, note = tmp_path / "new/note.json", Note(os.fsdecode(b"caf\xe9 \xe6\x97\xa5"))
    assert store.load(path, Note) is None
    store.save(path, note)
    assert store.load(path, Note) == note


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again_still_opens(tmp_path, encoding):
    (tmp_path / "note").write_bytes('{\r\n"text": "é", "added": 1}\r\n'.encode(encoding))
    assert store.load(tmp_path / "note", Note) == Note("é")


@pytest.mark.parametrize(
    "data",
    [b"", b'{"text": "to', b"\0" * 9, b"\xff", b"[]", b'{"text": 1}', b"[" * 99_999],
    ids=len,
)
def test_a_damaged_file_is_named_and_can_be_replaced(tmp_path, data):
    path = tmp_path / "note"
    path.write_bytes(data)
    with pytest.raises(store.DamagedFile, match=r"note cannot be read .*Delete it"):
        store.load(path, Note)
    assert store.load_if_whole(path, Note) is None
    store.save(path, Note("again"))
    assert store.load(path, Note) == Note("again")


def test_a_newer_file_is_neither_loaded_nor_overwritten(tmp_path):
    path = tmp_path / "note"
    path.write_text(NEWER)
    for use, given in ((store.load, Note), (store.load_if_whole, Note), (store.save, Note(""))):
        with pytest.raises(store.NewerFile, match="Upgrade tui-loop"):
            use(path, given)
    assert path.read_text() == NEWER


@pytest.mark.parametrize(
    ("sample", "name", "command", "code"),
    [
        ("killed-plan", "in-flight.jsonl", "", 3),
        ("killed-lanes", "in-flight.jsonl", "--jobs 2", 3),
        ("stopped-plan", "interrupted.json", "", 3),
        ("limited", "limits.json", "", 3),
        ("answered", "allowed.json", "", 3),
        ("answered", "marks.json", "history rename 2 Title", 3),
        ("finished-plan", "run.json", "status", 3),
        ("finished-audit", "audited-*.json", "audit", 3),
        ("stopped-supervise", "task.json", "supervise --resume", 2),
        ("stopped-workflow", "manifest.json", "workflow resume", 2),
        ("killed-investigate", "investigation.json", "investigate missing", 3),
    ],
)
def test_each_store_stops_at_a_newer_file_and_leaves_it(project, sample, name, command, code):
    frozen.thaw(frozen.FOLDER / f"a730f9c/{sample}.toml", project)
    (path,) = project.root.glob(f".git/**/{name}")
    path.write_text(NEWER)
    said = project.run(*command.split(), code=code).err
    assert f"A newer tui-loop wrote {path}" in said and path.read_text() == NEWER


def test_pruning_spares_a_live_run_however_long_it_has_been_quiet(project):
    alive = {"ended": None, "code": None, "pid": os.getpid()}
    folders = [
        add_run(project, "a-watching", "", **alive, born=time.time()),
        add_run(project, "b-killed", "", **alive, born=1.0),  # a later process has its pid
        add_run(project, "c-newer", "", version=store.FORMAT + 1),
        *(add_run(project, name, "") for name in ("d-old", "e", "f")),
    ]
    for folder in folders:
        os.utime(folder / "events.jsonl", (0, 0))
    prune(folders[0].parents[1], Logs())
    assert [f.name for f in folders if f.exists()] == ["a-watching", "c-newer", "e", "f"]


def test_pruning_spares_unfinished_work_until_a_later_run_takes_it_up(project):
    folders = [
        add_run(project, "a-resumed", "flow", series="one", code=0, has_more=True),
        add_run(project, "b-waits", "flow", series="one", code=4),
        add_run(project, "c-failed", "OTHER.md", code=1),
        add_run(project, "d-killed", "THIRD.md", code=None, ended=None),
        add_run(project, "e-taken-up", "PLAN.md", code=4, ended=2),
        *(add_run(project, name, "PLAN.md") for name in ("f-done", "g", "h")),
    ]
    prune(folders[0].parents[1], Logs(keep_mb=0, keep_days=0))
    assert [folder.name[0] for folder in folders if folder.exists()] == list("abcdgh")


IDS = ["20260101-120000-ab12", "20260101-130000-cd12", "20260101-130000-cd12-2"]


@pytest.mark.parametrize(
    ("typed", "found"),
    [("ab12", 0), ("20260101-12", 0), (f" tui-loop/{IDS[0]} ", 0), (IDS[1], 1), ("-2", 2)],
)
def test_an_id_is_found_by_its_start_its_end_or_its_branch(typed, found):
    assert lookup.find_one(typed, IDS, lambda id: [id]) == IDS[found]


@pytest.mark.parametrize(
    ("typed", "said"), [("12", "Several runs match"), ("zz", "no run 'zz'"), ("", "no run")]
)
def test_an_unclear_id_is_refused_with_the_ids_to_choose_from(typed, said):
    with pytest.raises(BadInput, match=f"{said}.*{IDS[0]}"):
        lookup.find_one(typed, IDS, lambda id: [id])


def test_every_command_takes_the_end_of_an_id(project):
    frozen.thaw(frozen.FOLDER / "a730f9c/finished-workflow.toml", project)
    run = project.events("run_started")[0]["run"]
    assert run in project.run("logs", "--run", run[-4:]).out
    assert project.run("history", "open", run[-4:], "--json").json()["run"]["id"] == run
    assert project.run("workflow", "status", run[-4:], "--json").json()["runs"] == [run]
