"""Finding the tasks of one version of a plan in another, after someone has edited it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from difflib import SequenceMatcher

from tui_loop.plan.model import Plan, Task

TaskMatches = dict[Task, Task]

# How alike two titles must be to count as one task reworded: in the same place, or moved too.
_ALIKE_IN_PLACE = 0.45
_ALIKE_ANYWHERE = 0.85
_MOST_COMPARISONS = 20_000


def match(old: Plan, new: Plan) -> TaskMatches:
    """Map each old task to itself in the new plan. A removed task has no entry."""
    pairs: TaskMatches = {}
    identities: tuple[Callable[[Task], Hashable], ...] = (
        lambda task: (_place(task), task.title, task.body),
        lambda task: (_place(task), task.title),
        lambda task: task.title,
    )
    for identity in identities:
        _pair_equal(old, new, pairs, identity)
        if len(pairs) == min(len(old.tasks), len(new.tasks)):
            return pairs
    _pair_reworded(old, new, pairs)
    return pairs


def _place(task: Task) -> tuple[str, ...]:
    return (task.section.title, *(each.title for each in task.ancestors()))


def _unpaired(old: Plan, new: Plan, pairs: TaskMatches) -> tuple[list[Task], list[Task]]:
    taken = set(pairs.values())
    return [t for t in old.tasks if t not in pairs], [t for t in new.tasks if t not in taken]


def _pair_equal(
    old: Plan, new: Plan, pairs: TaskMatches, identity: Callable[[Task], Hashable]
) -> None:
    groups: dict[Hashable, tuple[list[Task], list[Task]]] = defaultdict(lambda: ([], []))
    for side, tasks in enumerate(_unpaired(old, new, pairs)):
        for task in tasks:
            groups[identity(task)][side].append(task)
    twins = [group for group in groups.values() if all(group) and len(group[0]) + len(group[1]) > 2]
    pairs.update((a[0], b[0]) for a, b in groups.values() if len(a) == len(b) == 1)
    if not twins:
        return
    # Equal titles: the neighbours tell which is which, then the state, then the order.
    before, after = _neighbours(old, set(pairs)), _neighbours(new, set(pairs.values()))
    for olds, news in twins:
        if len(olds) != len(news):
            ours = [(pairs.get(before[t] or t), t.state) for t in olds]
            theirs = [(after[t], t.state) for t in news]
            for a, b, size in SequenceMatcher(None, ours, theirs, False).get_matching_blocks():
                pairs.update(zip(olds[a : a + size], news[b : b + size], strict=True))
            taken = set(pairs.values())
            olds = sorted((t for t in olds if t not in pairs), key=lambda t: t.state)
            news = sorted((t for t in news if t not in taken), key=lambda t: t.state)
        pairs.update(zip(olds, news, strict=False))


def _neighbours(plan: Plan, known: set[Task]) -> dict[Task, Task | None]:
    """Return, for each task, the nearest known task above it."""
    above: dict[Task, Task | None] = {}
    latest = None
    for task in plan.tasks:
        above[task] = latest
        if task in known:
            latest = task
    return above


def _pair_reworded(old: Plan, new: Plan, pairs: TaskMatches) -> None:
    olds, news = _unpaired(old, new, pairs)
    before, after = _neighbours(old, set(pairs)), _neighbours(new, set(pairs.values()))
    if len(olds) * len(news) > _MOST_COMPARISONS:  # a wholesale rewrite: compare by position
        candidates = list(zip(olds, news, strict=False))
    else:
        candidates = [(a, b) for a in olds for b in news]
    scored = []
    for a, b in candidates:
        in_place = pairs.get(before[a] or a) is after[b]
        score = _likeness(a.title, b.title)
        if score >= (_ALIKE_IN_PLACE if in_place else _ALIKE_ANYWHERE):
            scored.append((score + 0.1 * in_place, a, b))
    taken: set[Task] = set()
    for _, a, b in sorted(scored, key=lambda entry: -entry[0]):
        if a not in pairs and b not in taken:
            pairs[a] = b
            taken.add(b)


def _likeness(old: str, new: str) -> float:
    a, b = old.casefold()[:300], new.casefold()[:300]
    words_a, words_b = set(re.findall(r"\w+", a)), set(re.findall(r"\w+", b))
    shared = len(words_a & words_b) / max(min(len(words_a), len(words_b)), 1)
    letters = SequenceMatcher(None, a, b, False).ratio()
    # Letters alone make any two short English phrases look related.
    return max(0.9 * shared + 0.1 * letters, letters if letters > 0.7 else 0)


def carry_over(base: str, edited: str, current: str) -> str | None:
    """Merge three versions by lines, or return None for a clash.

    A box ticked meanwhile is no clash.
    """
    old, new, now = (text.splitlines(keepends=True) for text in (base, edited, current))
    blocks = SequenceMatcher(None, _unticked(old), _unticked(now), False).get_matching_blocks()
    place = {a + n: b + n for a, b, size in blocks for n in range(size)} | {len(old): len(now)}
    for kind, start, end, first, last in reversed(
        SequenceMatcher(None, old, new, False).get_opcodes()
    ):
        if kind == "equal":
            continue
        at = place.get(start)
        if at is None or now[at : at + end - start] != old[start:end]:
            return None
        now[at : at + end - start] = new[first:last]
    return "".join(now)


def _unticked(lines: list[str]) -> list[str]:
    return [re.sub(r"\[.\]", "[ ]", line, count=1).rstrip() for line in lines]
