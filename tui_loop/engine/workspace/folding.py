"""Keeping a failing checkpoint out of the history that is pushed.

A push sends every commit under its tip. So a checkpoint that fails the checks becomes part of the
commit that makes them pass.
"""

from __future__ import annotations

from itertools import takewhile

from tui_loop.engine.workspace.ownership import CHECKPOINT, CHECKS_OUTPUT
from tui_loop.engine.workspace.workspace import PLAN_UPDATE, Workspace
from tui_loop.repo import commits, folding, shelf
from tui_loop.text import listing

FOLDED = "Includes-checkpoint"  # the trailer of a commit that a checkpoint was folded into


def _is_our_own(commit: folding.PrivateCommit) -> bool:
    """Return whether this is a checkpoint or a plan update. A hook may add to its message."""
    subject, _, body = commit.message.partition("\n")
    return any(
        subject in (ours, commits.as_chore(ours)) and body.startswith(our_body)
        for ours, _, our_body in (
            message.partition("\n") for message in (CHECKPOINT, CHECKS_OUTPUT, PLAN_UPDATE)
        )
    )


async def fold_failing_checkpoint(space: Workspace, commit: str) -> str:
    """Fold the checkpoints under a job's new commit into it, if they fail. Return the commit's id.

    The person's own commits stay, and so does any commit that something else refers to.
    """
    git, known = space.git, space.checks.memory.known
    if not space.pushes or known.accepted or all(each.passed for each in known.latest.values()):
        return commit
    private = await folding.private_commits(git, space.tree.latest.branch)
    ours = list(takewhile(_is_our_own, private[1:]))
    if not ours or private[0].id != commit:
        return commit
    checkpoint, parent = ours[0].id, ours[-1].parent
    paths = [p for p in await shelf.differing(git, parent, checkpoint) if p != space.tree.plan]
    if not paths:
        return commit
    ref = await shelf.keep_commit(git, f"checkpoint/{checkpoint[:12]}", checkpoint)
    folded = await folding.fold_onto(git, private[0], parent, f"{FOLDED}: {checkpoint[:12]}")
    await space.tree.status()
    space.warn(
        f"The checkpoint of your changes to {listing(paths, 5)} fails the checks, so it is pushed "
        f"only as part of {folded[:7]}, which passes them. By itself it is on {ref}.",
        True,
    )
    return folded
