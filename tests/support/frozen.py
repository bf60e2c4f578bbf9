"""Projects as a released tui-loop left them, kept as text in tests/frozen/RELEASE/.

A sample holds the project's files, its history, all that tui-loop stored, and what commands
printed with `--json`. `tests/frozen/freeze.py` makes the samples; nobody edits them.
"""

import json
import os
import re
import subprocess
import tomllib
from hashlib import blake2s
from pathlib import Path

import msgspec.inspect
import pytest

from tui_loop.engine.run import limits
from tui_loop.modes.audit.coverage import Marker
from tui_loop.modes.investigate.case import Case
from tui_loop.modes.review.reviewer import Review
from tui_loop.modes.supervise.task import SupervisedTask
from tui_loop.modes.workflow.delivery import StoredOutputs
from tui_loop.modes.workflow.manifest import Manifest
from tui_loop.modes.workflow.phases import PhaseStart
from tui_loop.protocol import events
from tui_loop.records import allowances, checked, journal, record, trusted
from tui_loop.records.rows import Marks
from tui_loop.ui.telegram.routing import Member
from tui_loop.ui.telegram.switchboard import RoutedUpdate

# Every stored JSON file, by the end of its path.
STORED = {
    "tui-loop/projects/*": record._IndexEntry,
    "run.json": record.RunInfo,
    "marks.json": Marks,
    "in-flight.jsonl": journal.JournalEntry,
    "interrupted.json": journal.Interruption,
    "limits.json": limits._StoredLimits,
    "allowed.json": allowances._StoredAllowances,
    "trusted.json": trusted.Trusted,
    "checks.json": checked.StoredChecks,
    "audited-*.json": Marker,
    "reviews/*.json": Review,
    "task.json": SupervisedTask,
    "manifest.json": Manifest,
    "phase-start.json": PhaseStart,
    "workflow-outputs.json": StoredOutputs,
    "investigation.json": Case,
    "*.member": Member,  # these two last only while runs share a Telegram bot
    "*.letter": RoutedUpdate,
}

FOLDER = Path(__file__).parents[1] / "frozen"
PLACE = "/sample"  # stands for the folder that holds project/, home/ and outside/
WORKTREES = "project-00000000"  # and this for the worktrees' folder, whose name depends on that
# These tell what is stored, so even their values stay. Other commands keep their keys and types.
LOOKING_BACK = ("status", "logs", "history", "workflow status")


def samples(pattern="*"):
    """Return a mark that runs a test with each `sample` of that name, from every release."""
    paths = sorted(FOLDER.glob(f"*/{pattern}.toml"))
    assert paths, pattern
    return pytest.mark.parametrize("sample", paths, ids=lambda p: f"{p.parent.name}-{p.stem}")


def worktrees_name(project):
    return "project-" + blake2s(os.fsencode(project.root / ".git"), digest_size=4).hexdigest()


def add_agent_program(project):
    """A sample's config names its agent without a path, so that its commits hold none."""
    project.tool("my-agent", 'exec bash "$HOME/../outside/mine.sh" "$@"')


def thaw(sample, project):
    """Rebuild the sample in an empty project. Returns the JSON that each command printed."""
    text = sample.read_text().replace(WORKTREES, worktrees_name(project))
    data = tomllib.loads(re.sub(f"{PLACE}(?=/)", str(project.root.parent), text))
    project.git("init", "-q")
    subprocess.run(
        ["git", "fast-import", "--quiet"],
        input=data["history"].encode(),
        cwd=project.root,
        env=project.env,
        check=True,
    )
    for name, content in data["files"].items():  # oldest first
        project.write(project.root.parent / name, content.encode())
    for head in project.root.glob(".git/worktrees/*/gitdir"):
        project.git("-C", str(Path(head.read_text().strip()).parent), "read-tree", "HEAD")
    project.git("read-tree", "HEAD")
    add_agent_program(project)
    personal = project.home / ".config/tui-loop/config.toml"
    if (
        "home/.config/tui-loop/config.toml" not in data["files"]
    ):  # the samples' agents give no verdicts
        project.write(personal, 'judge = "needed"\n')
    return {
        command: [json.loads(line) for line in printed.splitlines()]
        for command, printed in data["printed"].items()
    }


def require_the_same_json(project, sample):
    """Rebuild the sample, and require that its commands print all that they did then."""
    for command, printed in thaw(sample, project).items():
        out = project.run(*command.split(), "--json", code=None).out
        now = list(map(json.loads, out.splitlines()))
        assert not losses(printed, now, values=command.startswith(LOOKING_BACK)), command


def stored_keys():
    """Return the keys of each stored file, and of each kind of event."""
    kinds = {f"event {kind.__struct_config__.tag}": kind for kind in events.kinds()}
    return {name: keys_of(kind) for name, kind in (STORED | kinds).items()}


def keys_of(kind):
    """Return each key and fixed value that a type stores, as "usage.cost" or "state=open"."""
    return sorted(set(_keys(msgspec.inspect.type_info(kind), "")))


def _keys(info, path, within=()):
    if isinstance(info, msgspec.inspect.StructType | msgspec.inspect.DataclassType):
        for field in info.fields if info.cls not in within else ():
            name = f"{path}.{field.encode_name}".lstrip(".")
            yield name
            yield from _keys(field.type, name, (*within, info.cls))
    elif isinstance(info, msgspec.inspect.LiteralType):
        yield from (f"{path}={value}" for value in info.values)
    else:
        inner = (getattr(info, name, None) for name in ("type", "item_type", "value_type"))
        for each in (*getattr(info, "types", ()), *filter(None, inner)):
            yield from _keys(each, path, within)


def losses(old, new, *, values=True, path=""):
    """List what `old` has and `new` lacks. Without `values`, only keys and types are compared."""
    if isinstance(old, dict) and isinstance(new, dict):
        missing = [f"{path}.{key} is gone" for key in old if key not in new]
        return missing + [
            loss
            for key in old
            if key in new
            for loss in losses(old[key], new[key], values=values, path=f"{path}.{key}")
        ]
    if isinstance(old, list) and isinstance(new, list) and (new or not old):
        if values and len(old) != len(new):
            return [f"{path} had {len(old)} items, and has {len(new)}"]
        choices = [[each] for each in new] if values else [new] * len(old)
        return [
            loss
            for was, among in zip(old, choices, strict=True)
            for loss in min(
                (losses(was, now, values=values, path=f"{path}[]") for now in among), key=len
            )
        ]
    is_alike = None in (old, new) or (type(old) is type(new) and not isinstance(old, list))
    return [] if old == new or (is_alike and not values) else [f"{path}: {old!r} became {new!r}"]
