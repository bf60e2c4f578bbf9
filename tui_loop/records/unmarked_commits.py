"""The commits that a workflow's steps have made. They are an agent's, and have no trailer."""

from __future__ import annotations

from pathlib import Path

from tui_loop.records import store
from tui_loop.repo.git import Git


class UnmarkedCommits(store.Stored):
    fingerprints: set[str] = set()  # as `agents_work.fingerprints` makes them


def _file(git: Git) -> Path:
    return git.common / "tui-loop/unmarked-commits.json"


def load(git: Git) -> set[str]:
    return (store.load_if_whole(_file(git), UnmarkedCommits) or UnmarkedCommits()).fingerprints


def add(git: Git, fingerprints: set[str]) -> None:
    known = load(git)
    if not fingerprints <= known:
        store.save(_file(git), UnmarkedCommits(known | fingerprints), sync=False)
