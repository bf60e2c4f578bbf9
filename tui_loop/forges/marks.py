"""The hidden last line of each comment of ours. Any machine reads there what has been done."""

from __future__ import annotations

import re
import socket
from collections.abc import Iterable
from hashlib import blake2s

from tui_loop.forges.base import Forge
from tui_loop.forges.model import Comment
from tui_loop.repo.git import Git

Mark = tuple[str, ...]

_MARK = re.compile(r"(?m)^<!-- tui-loop ([\w -]+) -->\s*\Z")


def digest(text: str) -> str:
    """Return a word that stands for the text, whatever a forge does to its white space."""
    words = " ".join(text.split())
    return blake2s(words.encode(errors="replace"), digest_size=6).hexdigest()


def name_of_clone(git: Git) -> str:
    """Return a word for this clone on this machine, which tells nothing of either."""
    return digest(f"{socket.gethostname()} {git.common} {git.common.stat().st_ino}")


def marked(text: str, *words: str) -> str:
    return f"{text}\n\n<!-- tui-loop {' '.join(words)} -->"


def mark_of(comment: Comment) -> Mark:
    found = _MARK.search(comment.body)
    return tuple(found[1].split()) if found else ()


async def trusted_marks(forge: Forge, comments: Iterable[Comment]) -> list[Mark]:
    """Return the marks that we or the team have made. A stranger can copy one."""
    return [
        mark
        for comment in comments
        if (mark := mark_of(comment))
        and (comment.author == forge.me or await forge.can_write(comment.author))
    ]
