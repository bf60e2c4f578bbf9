"""Events as another process reads them."""

import json
import re
import subprocess
import sys

from tests.support.live import open_run
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records.record import read_events


def test_every_kind_is_in_one_module_and_pins_its_tag():
    for kind in ev.kinds():
        assert kind.__module__ == ev.__name__
        assert re.fullmatch("[a-z_]+", kind.__struct_config__.tag), f"give {kind.__name__} a tag"


def test_a_process_that_has_no_mode_reads_a_proposal(tmp_path):
    line = {"type": "proposed", "path": "PLAN.md", "diff": "+- [ ] One", "time": 1}
    (tmp_path / "events.jsonl").write_text(json.dumps(line) + "\n")
    code = (
        "import pathlib; from tui_loop.records.record import read_events\n"
        f"print(*((e.diff, e.seq) for e in read_events(pathlib.Path({str(tmp_path)!r}))))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"('+- [ ] One', 0)\n"


async def test_listeners_and_the_record_agree_on_the_order(project):
    async def mode(run):
        run.notice("first")
        return "Done."

    async with open_run(project) as run:
        heard = []
        run.subscribe(lambda event: getattr(event, "text", "") == "first" and run.notice("second"))
        run.subscribe(heard.append)
        await run.execute(mode)
    assert [event.seq for event in heard] == [1, 2, 3, 4]
    assert [event.text for event in heard[1:3]] == ["first", "second"]
    assert list(read_events(run.record.folder)) == heard
    assert vars(RunView(heard)) == vars(run.view)
