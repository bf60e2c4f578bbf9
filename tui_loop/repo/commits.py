"""Making commits, always through the person's hooks."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence

from tui_loop.repo.git import fault, nul_separated
from tui_loop.repo.screening import BUILD_OUTPUT, is_output, without_litter
from tui_loop.repo.tree import WorkTree
from tui_loop.text import duration, encodable

# git's own upkeep would otherwise start a process after every commit.
_COMMIT = ("-c", "maintenance.auto=false", "-c", "gc.auto=0", "commit", "-q", "--all", "--file=-")
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


class Refused(Exception):
    """A commit hook said no, or never answered. Its output is the message."""


async def commit(tree: WorkTree, message: str, new: Sequence[str] = (), *flags: str) -> str:
    """Commit every tracked change and these new files; gives the commit's id.

    With nothing to commit there is no new commit, and the id is that of the current one.
    """
    git, before = tree.git, tree.latest.head
    if new:
        await git.raw(
            *("update-index", "--add", "--remove", "--replace", "-z", "--stdin"),
            stdin=nul_separated(new),
        )
    text = encodable(message).replace("\0", "").encode()
    committing = git.run(*git.same_hooks(), *_COMMIT, "--cleanup=whitespace", *flags, stdin=text)
    if git.has_hooks():
        finished = await committing
    else:
        # With no hook to write files, the commit leaves every tracked file clean. That saves
        # a second look at them all, and the untracked ones can be listed meanwhile.
        finished, others = await asyncio.gather(committing, git.run(*_UNTRACKED))
        if finished.ok and others.ok:
            head = await git.out("rev-parse", "HEAD")
            tree.note_clean(head, os.fsdecode(others.out).split("\0")[:-1])
            return head
    status = await tree.status()
    if status.head != before:  # even if a post-commit hook then hung
        return status.head
    if finished.code == 128 and not finished.timed_out:
        await _unstage(tree, new)
        raise fault("commit", finished)
    if not status.tracked_changes and not finished.timed_out and not flags:
        return status.head
    await _unstage(tree, new)
    if finished.timed_out:
        raise Refused(f"A commit hook hung for {duration(git.timeout)}.\n{finished.text}")
    raise Refused(finished.text or "A commit hook refused, and printed nothing.")


async def _unstage(tree: WorkTree, new: Sequence[str]) -> None:
    if new:
        await tree.git.run(
            "update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(new)
        )
        await tree.status()


async def unstage_unfit(tree: WorkTree) -> dict[str, str]:
    """Take new secrets and huge files back out of the index. Gives them, and why.

    A careless `git add .` is the person's to commit, but must not be committed for them.
    """
    staged = tree.latest.staged_new
    unfit = {
        path: why
        for path in staged
        if tree.signature(path) and (why := await tree.commit_filter.objection(path))
    }
    await _unstage(tree, list(unfit))
    return unfit


async def first_commit(tree: WorkTree) -> dict[str, str]:
    """Commit a project that has no history yet. Gives the files left out, and why."""
    git = tree.git
    output = [name for name in BUILD_OUTPUT if (git.root / name).is_dir()]
    if output:
        exclude = git.dir / "info/exclude"
        exclude.parent.mkdir(exist_ok=True)
        with exclude.open("a") as file:
            file.writelines(f"\n/{name}/" for name in output)
            file.write("\n")
    left_out = {f"{name}/": "looks like build output" for name in output}
    wanted = []
    await _unstage(tree, (await tree.status()).staged_new)  # to be screened like the rest
    for path in without_litter(tree.latest.untracked):
        compiled = "looks like build output" if is_output(path) else None
        if why := compiled or await tree.commit_filter.objection(path):
            left_out[path] = why
        else:
            wanted.append(path)
    await commit(tree, "tui-loop: initial commit", wanted, "--allow-empty")
    return left_out
