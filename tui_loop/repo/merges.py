"""Merging one branch with another."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tui_loop.files import decode, encode_like, write_atomic
from tui_loop.process.run import Finished
from tui_loop.repo import case
from tui_loop.repo.git import Git, fault
from tui_loop.text import listing, trim

# Given a file's text in the common ancestor, theirs and ours, it returns the merged text or None.
TextMerger = Callable[[str, str, str], str | None]
CONFLICT = "The merge conflicts in"  # how `merge_in` starts to tell of one
_HOW_TO_COMPLETE = "Not committing merge;"


async def merge_in(
    git: Git, commit: str, *, message: str = "", mergers: Mapping[str, TextMerger] | None = None
) -> str | None:
    """Merge the commit into what is checked out. If that fails, undo it and return why.

    `mergers` resolve conflicts in the files that they are given for.
    """
    named = ["-m", message] if message else []
    merged = await git.run("merge", "-q", "--ff", "--no-edit", "--no-autostash", *named, commit)
    if merged.ok:
        await case.follow(git, "ORIG_HEAD", "HEAD")
        return None
    conflicts = await _remaining_conflicts(git, mergers or {})
    # A hook may have refused git's own message.
    if not (conflicts or merged.timed_out) and git.unfinished() == "merge":
        again = await git.run("commit", "-q", "-m", "chore: merge the newer commits")
        if again.ok:
            await case.follow(git, "HEAD^", "HEAD")
            return None
    await git.run("merge", "--abort")
    return f"{CONFLICT} {listing(conflicts)}." if conflicts else _refusal(merged)


def _refusal(merged: Finished) -> str:
    """Return why git made no merge, without its advice to complete one that we have undone."""
    lines = [line for line in merged.text.splitlines() if not line.startswith(_HOW_TO_COMPLETE)]
    said = trim("\n".join(lines), 1000)
    return f"git refused the merge. Fix this and run again:\n{said}"


def merge_text(merger: TextMerger, base: bytes, edited: bytes, current: bytes) -> bytes | None:
    """Return what the merger makes of a file's versions, or None if they cannot be merged."""
    if not edited or not current:
        return None
    try:
        merged = merger(decode(base), decode(edited, "strict"), decode(current, "strict"))
    except UnicodeDecodeError:
        return None
    return None if merged is None else encode_like(current, merged)


async def _resolve(git: Git, path: str, merger: TextMerger) -> bool:
    base, ours, theirs = [(await git.run("cat-file", "blob", f":{n}:{path}")).out for n in "123"]
    merged = merge_text(merger, base, theirs, ours)
    if merged is not None:
        write_atomic(git.root / path, merged)
        await git.raw("update-index", "--", path)
    return merged is not None


async def merge_into_files(git: Git, branch: str) -> list[str]:
    """Merge the branch into the work tree only, and return the files that conflict."""
    merged = await git.run("merge", "-q", "--ff", "--squash", "--no-autostash", branch)
    conflicts = await git.paths("diff", "--name-only", "--diff-filter=U", "-z")
    if not (merged.ok or conflicts):
        raise fault("merge", merged)
    await git.raw("reset", "-q")
    return conflicts


async def record_as_merged(git: Git, branch: str) -> str | None:
    """Commit a merge with a branch whose work is here already. If that fails, return why.

    No file changes.
    """
    message = f"chore: merge {branch}"
    merged = await git.run("merge", "-q", "--no-ff", "--strategy=ours", "-m", message, branch)
    if merged.ok:
        return None
    await git.run("merge", "--abort")
    return _refusal(merged)


async def with_second_parent(git: Git, commit: str, parent: str) -> str:
    """Return the commit made again as a merge. Its files and message have passed the hooks."""
    message = await git.raw("log", "-1", "--no-show-signature", "--format=format:%B", commit, "--")
    words = ["commit-tree", f"{commit}^{{tree}}", "-p", f"{commit}^", "-p", parent]
    # commit-tree does not read this setting itself.
    if await git.out("config", "--type=bool", "--default=false", "commit.gpgsign") == "true":
        words.append("--gpg-sign")
    return await git.out(*words, stdin=message)


async def commits_after(git: Git, fork: str, tip: str) -> list[str]:
    """Return the commits on the line from `fork` to `tip`, oldest first."""
    return (await git.out("rev-list", "--reverse", "--first-parent", f"{fork}..{tip}")).split()


async def replay_commits(
    git: Git, fork: str, tip: str, mergers: Mapping[str, TextMerger]
) -> str | None:
    """Make the commits after `fork` again on what is checked out. If that fails, return why."""
    for commit in await commits_after(git, fork, tip):
        words = ("cherry-pick", "--mainline=1", "--keep-redundant-commits", commit)
        picked = await git.run("-c", "rerere.enabled=false", *words)
        if picked.ok:
            continue
        conflicts = await _remaining_conflicts(git, mergers)
        if conflicts:
            return f"{CONFLICT} {listing(conflicts)}."
        if not git.unfinished():  # git has refused to begin, so a commit now would be empty
            return trim(picked.text, 1000)
        if not (await git.run("commit", "-q", "--allow-empty", f"--reuse-message={commit}")).ok:
            return trim(picked.text, 1000)
    return None


async def _remaining_conflicts(git: Git, mergers: Mapping[str, TextMerger]) -> list[str]:
    """Resolve the conflicts that `mergers` can, and return the paths of the others."""
    conflicts = await git.paths("diff", "--name-only", "--diff-filter=U", "-z")
    for path, merger in mergers.items():
        if path in conflicts and await _resolve(git, path, merger):
            conflicts.remove(path)
    return conflicts
