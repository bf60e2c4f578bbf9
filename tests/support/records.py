"""Records of past runs, as tui-loop leaves them."""

import json

import msgspec

from tui_loop.protocol.wire import as_line
from tui_loop.records.record import RunInfo


def add_run(project, name, title, *, place="shop", events=(), **fields):
    """Its id is `name`. Each is a minute younger than the one before."""
    state = project.outside / place / ".git/tui-loop"
    index = project.home / ".local/state/tui-loop/projects" / place
    project.write(index, json.dumps({"version": 1, "state": str(state)}))
    project.runs_added = getattr(project, "runs_added", 0) + 1
    started = 1_700_000_000.0 + 60 * project.runs_added
    usual = {"mode": "plan", "code": 0, "ended": started + 42, "cwd": str(project.root)}
    info = RunInfo(name, title=title, project=f"/src/{place}", started=started, **usual | fields)
    folder = state / "runs" / name
    project.write(folder / "run.json", msgspec.json.encode(info))
    project.write(folder / "events.jsonl", b"".join(map(as_line, events)))
    return folder
