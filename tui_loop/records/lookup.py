"""Finding a run by the id that a person typed."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from tui_loop.errors import BadInput
from tui_loop.text import listing, one_line

_Found = TypeVar("_Found")


def matching(
    wanted: str, among: Iterable[_Found], ids_of: Callable[[_Found], Sequence[str]]
) -> list[_Found]:
    """Return what has this id, or else all that have an id which starts or ends so.

    The name of a supervised task's branch counts as its id.
    """
    wanted = wanted.strip().removeprefix("tui-loop/")
    near = [
        each
        for each in among
        if wanted and any(id.startswith(wanted) or id.endswith(wanted) for id in ids_of(each))
    ]
    return [each for each in near if wanted in ids_of(each)] or near


def find_one(
    wanted: str,
    among: Sequence[_Found],
    ids_of: Callable[[_Found], Sequence[str]],
    noun: str = "run",
) -> _Found:
    """Return the only match, or raise `BadInput` with ids to choose from, in the given order."""
    found = matching(wanted, among, ids_of)
    if len(found) == 1:
        return found[0]
    ids, typed = listing([ids_of(each)[0] for each in found or among], 5), one_line(wanted, 60)
    if found:
        raise BadInput(f"Several {noun}s match '{typed}': {ids}. Give more of the id.")
    known = f" Name one of: {ids}." if among else ""
    raise BadInput(f"There is no {noun} '{typed}'.{known} 'tui-loop history' lists every run.")
