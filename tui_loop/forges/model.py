"""What a forge holds, in the same words for each kind."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Repository:
    remote: str  # the name that git knows it by, or else its address
    host: str
    path: str  # such as "owner/name"

    def renamed(self, path: str) -> Repository:
        return Repository(self.remote, self.host, path)


@dataclass(frozen=True, slots=True)
class PullRequest:
    number: int
    url: str
    id: str  # the forge's own name for it, across repositories
    state: Literal["open", "merged", "closed"]
    is_draft: bool
    title: str
    body: str
    branch: str
    head: str  # the commit
    base: str  # the branch that it is for
    has_conflict: bool = False  # a list does not tell; `Forge.pull_request` does
    merges_itself: bool = False  # the forge's auto-merge is on


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    author: str  # empty for a deleted account
    body: str
    time: float  # of its last edit
    url: str = ""


@dataclass(frozen=True, slots=True)
class Thread:
    """A discussion of some lines. A review's summary or a lone comment is a thread of one."""

    id: str
    comments: tuple[Comment, ...]
    is_resolved: bool = False
    place: str = ""  # the file and the line, if it is about some
    hunk: str = ""
    is_outdated: bool = False


@dataclass(frozen=True, slots=True)
class CiJob:
    name: str
    state: Literal["running", "passed", "failed", "skipped"]
    url: str = ""
    run: str = ""  # the workflow's run or the pipeline that it is a part of
    log_path: str = ""  # in the API; empty if another service ran it


@dataclass(frozen=True, slots=True)
class Issue:
    number: int
    title: str
    body: str
    url: str
    author: str
    is_open: bool
    labels: tuple[str, ...]
    comment_count: int


@dataclass(frozen=True, slots=True)
class Labelling:
    """Who last gave an issue a label and when, and when its title or text last changed."""

    by: str
    time: float
    last_edit: float
