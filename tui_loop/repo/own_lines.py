"""Taking one change out of a text, or putting one in, right beside what later changes have added.

git calls that a conflict, although no line was changed twice.
"""

from __future__ import annotations

import re
from difflib import SequenceMatcher

_MOST_LINES = 5000  # that differ; matching them takes quadratic time
MARKER_SIZE = 61  # git's usual seven would be mistaken for the underline of a heading
_MARKER = re.compile(rb"^[<|=>]{%d}(?: .*|\r)?\n" % MARKER_SIZE, re.MULTILINE)


def with_both_additions(marked: bytes, conflicts: int) -> bytes | None:
    """Return the text with both sides of each conflict. They are marked in git's diff3 style.

    Return None if a side has changed a line, or the second would go on with a block of the first.
    """
    result, *pieces = _MARKER.split(marked)
    if len(pieces) != 4 * conflicts:  # the text has lines of its own that look like markers
        return None
    for start in range(0, len(pieces), 4):
        first, original, second, rest = pieces[start : start + 4]
        if original or _continues(first.splitlines(), second.splitlines()):
            return None
        result += first + second + rest
    return result


def without_change(before: bytes, after: bytes, now: bytes) -> bytes | None:
    """Return `now` without the change from `before` to `after`.

    Return None if a later change has altered its lines, or goes on with a block that it began.
    """
    if any(b"\0" in text for text in (before, after, now)):
        return None
    old, new, current = (text.splitlines(keepends=True) for text in (before, after, now))
    kept, moved = _same_lines(old, new), _same_lines(new, current)
    if kept is None or moved is None:
        return None
    result: list[bytes] = []
    done = 0
    for removed, added in _hunks(kept, len(old), len(new)):
        start = _place_of(added, new, current, moved)
        if start is None or start < done:
            return None
        end = start + len(added)
        is_followed_by_new = end < len(current) and moved.get(added.stop) != end
        if is_followed_by_new and _continues(current[start:end], current[end:]):
            return None
        result += [*current[done:start], *old[removed.start : removed.stop]]
        done = end
    result += current[done:]
    if any(not line.endswith((b"\n", b"\r")) for line in result[:-1]):
        return None  # an old last line with no line break would run into a later one
    return b"".join(result)


def _same_lines(old: list[bytes], new: list[bytes]) -> dict[int, int] | None:
    """Return where each unchanged line of `old` is in `new`, or None if too many differ."""
    shortest, first, last = min(len(old), len(new)), 0, 0
    while first < shortest and old[first] == new[first]:
        first += 1
    while last < shortest - first and old[-1 - last] == new[-1 - last]:
        last += 1
    middles = old[first : len(old) - last], new[first : len(new) - last]
    if min(map(len, middles)) > _MOST_LINES:
        return None
    same = {line: line for line in range(first)}
    for one, other, size in SequenceMatcher(None, *middles).get_matching_blocks():
        same |= {first + one + n: first + other + n for n in range(size)}
    return same | {len(old) - n: len(new) - n for n in range(last, 0, -1)}


def _hunks(same: dict[int, int], old_length: int, new_length: int) -> list[tuple[range, range]]:
    """Return the lines that each part of a change removes, and those that it adds."""
    hunks, old_start, new_start = [], 0, 0
    for old_line, new_line in (*same.items(), (old_length, new_length)):
        if (old_line, new_line) != (old_start, new_start):
            hunks.append((range(old_start, old_line), range(new_start, new_line)))
        old_start, new_start = old_line + 1, new_line + 1
    return hunks


def _place_of(
    added: range, new: list[bytes], current: list[bytes], moved: dict[int, int]
) -> int | None:
    """Return where these lines of `new` start in `current`, if they are there in one piece."""
    if not added:  # lines were only removed; they go back after the line that was above them
        if added.start == 0:
            return 0
        above = moved.get(added.start - 1)
        return None if above is None else above + 1
    if any(line not in moved for line in added):
        return None
    # The first or last lines may have been matched with a neighbour's, such as blank ones.
    for start in (moved[added.start], moved[added[-1]] + 1 - len(added)):
        if start >= 0 and current[start : start + len(added)] == new[added.start : added.stop]:
            return start
    return None


def _continues(block: list[bytes], rest: list[bytes]) -> bool:
    """Return whether the next line is indented under a line of the block."""
    depths = [_depth(line) for line in block if line.strip()]
    following = next((line for line in rest if line.strip()), b"")
    return bool(depths) and _depth(following) > min(depths)


def _depth(line: bytes) -> int:
    return len(line) - len(line.lstrip())
