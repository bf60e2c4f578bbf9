"""The settings of a project's files that the person has accepted in this clone."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from tui_loop.records import store
from tui_loop.repo import origins
from tui_loop.repo.git import Git

_LAST_FORMAT_WITHOUT_TRUST = 1


class _AnyRun(store.Stored):
    version: int = _LAST_FORMAT_WITHOUT_TRUST


class Trusted(store.Stored):
    accepted: dict[str, list[str]] = {}  # lines such as `push = true`, by the file's path
    # The commit of the last run before tui-loop asked for trust. Its settings have been in use.
    earlier_commit: str = ""


def _file(git: Git) -> Path:
    return (git.common if git.exists else git.dir) / "tui-loop/trusted.json"


async def load(git: Git) -> Trusted:
    if _file(git).exists():
        return store.load_if_whole(_file(git), Trusted) or Trusted()
    times = []
    for run in (git.state_dir / "runs").glob("*/run.json"):
        with suppress(FileNotFoundError, store.UnreadableFile):
            stored = store.load(run, _AnyRun)
            if stored and stored.version <= _LAST_FORMAT_WITHOUT_TRUST:
                times.append(run.stat().st_mtime)
    if not (times and git.exists):
        return Trusted()
    return Trusted(earlier_commit=await origins.head_at(git, max(times)))


async def accept(git: Git, lines: dict[str, list[str]]) -> None:
    """Add these to what is accepted. Call it before each run, even with none."""
    trusted = await load(git)
    accepted = dict(trusted.accepted)
    for path, new in lines.items():
        accepted[path] = list(dict.fromkeys([*accepted.get(path, []), *new]))
    if accepted != trusted.accepted or not _file(git).exists():
        trusted.accepted = accepted
        store.save(_file(git), trusted, indented=True, sync=False)
