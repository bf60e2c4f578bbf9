"""Telling a session's own commits from those that were pulled or pushed while it ran."""

from __future__ import annotations

from dataclasses import dataclass

from tui_loop.repo.git import Git

_MOST_MOVES = 500  # of HEAD, that are read from its log


@dataclass(frozen=True, slots=True)
class SharedHistory:
    tip: str  # history up to this commit must stay on the branch
    made_here: bool = False  # some of it was committed in this checkout during the job


async def shared_history(git: Git, base: str, head: str) -> SharedHistory:
    """Return how much of the way from `base` to `head` is on a remote, or came by a pull."""
    new = (await git.out("rev-list", head, f"^{base}")).split()
    local = ("rev-list", "--ignore-missing", head, "--not", base, "--remotes", "FETCH_HEAD")
    only_local = set((await git.out(*local)).split())
    shared = [commit for commit in new if commit not in only_local]
    if not shared:
        return SharedHistory(base)
    moves = await _moves_since(git, base)
    tips = (await git.out("merge-base", "--independent", base, *shared[:_MOST_MOVES])).split()
    tip = tips[0]
    if len(tips) > 1:  # they had diverged, so a merge or a rebase joined them, and that stays
        joins = (c for c, how in moves or () if how.startswith(("pull", "merge", "rebase")))
        tip = next(joins, head)
        if tip not in new or await git.out("rev-list", "-1", *set(tips) - {base}, f"^{tip}"):
            tip = head
    if moves is None:
        return SharedHistory(tip, made_here=True)
    commits = [commit for commit, _ in moves]
    earlier = moves[commits.index(tip) :] if len(tips) > 1 and tip in commits else []
    kept = {*shared, *(commit for commit, _ in earlier)}
    return SharedHistory(tip, any(c in kept and how.startswith("commit") for c, how in moves))


async def _moves_since(git: Git, base: str) -> list[tuple[str, str]] | None:
    """Return where HEAD has gone since `base` and how, newest first; None if git has no log."""
    log = await git.run("reflog", f"-{_MOST_MOVES}", "--no-show-signature", "--format=%H %gs")
    moves: list[tuple[str, str]] = []
    for line in log.out.decode(errors="replace").split("\n"):
        commit, _, how = line.partition(" ")
        if commit == base:
            return moves
        moves.append((commit, how))
    return None
