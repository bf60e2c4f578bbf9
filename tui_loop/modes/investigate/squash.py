"""Making one commit of an investigation's steps, with the fix and without its notes."""

from __future__ import annotations

from collections.abc import Collection

from tui_loop.crash.redaction import redact
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_text, write_atomic
from tui_loop.modes.investigate import named_files
from tui_loop.modes.investigate.case import FILE, Case, branch_of
from tui_loop.modes.investigate.findings import FOLDER
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import NOTES
from tui_loop.repo import contents, refs, shelf, worktrees
from tui_loop.text import one_line


def notes_of(space: Workspace) -> str:
    """Return the sessions' notes, also those that have been taken off the branch."""
    kept, current = (read_text(space.project / folder / NOTES) for folder in (FOLDER, ""))
    if current in kept:
        return kept
    return current if kept in current else f"{kept}\n{current}"


async def squash(space: Workspace, case: Case, left_out: Collection[str]) -> None:
    """Replace the branch's commits by one, if that passes. It has no change to `left_out`."""
    run, git, branch = space.run, space.git, branch_of(case.description)
    tip = await refs.commit_id(git, "HEAD")
    fork = await refs.merge_base(git, tip, await worktrees.base_commit(run.git, branch))
    changed = await shelf.differing(git, fork, tip)
    # A frozen file that the project lacks was only brought along for the reproduction.
    frozen = {space.git.inside(space.project / name) for name in named_files.frozen(space)}
    brought = [p for p in changed if p in frozen and not await refs.resolve(git, f"{fork}:{p}")]
    scaffolding = {space.git.inside(space.project / NOTES), *brought, *left_out}
    paths = [path for path in changed if path not in scaffolding]
    if not paths or (paths == changed and await refs.resolve(git, "HEAD~") == fork):
        return
    if notes := notes_of(space):
        write_atomic(space.project / FOLDER / NOTES, notes.encode(errors="replace"))

    async def take_the_fix(attempt: Attempt) -> None:
        await contents.restore_with_index(git, tip, paths)
        steps = (f"Reproduction: {one_line(str(step), 200)}" for step in case.reproduction)
        attempt.notes += map(redact, [f"Cause: {case.cause}", *steps])
        attempt.earlier_doubts = tuple(case.doubts)

    job = Job(
        space=space,
        item="squash",
        label="fix",
        title="Make one commit of the fix",
        kind="squash",
        steps=[take_the_fix],
        subject=case.subject or f"Fix: {one_line(case.description or case.cause, 100)}",
        waived=["guards", "proof", "judge"],  # each step has passed these, on the same changes
        ladder=ladder(run.config)[:1],
        attempts=1,
        is_optional=True,
    )
    ref = await shelf.keep_commit(git, shelf.new_name("steps", branch), tip)
    case.unsquashed = tip
    case.save(git.state_dir / FILE)
    try:
        await uninterrupted(space.folder.reset(fork))
        outcome = await converge(job)
    finally:
        await uninterrupted(restore_steps(space, case))
    if outcome.passed:
        run.notice(f"The fix is one commit. The steps and their notes are kept on {ref}.")
    else:
        await shelf.drop(git, ref)
        text = "The fix did not pass as one commit, so the branch keeps each step's commit."
        run.notice(text, "warning", summary=True)


async def restore_steps(space: Workspace, case: Case) -> None:
    """Give the branch its steps back, if a squash took them off and has put no commit there."""
    if not case.unsquashed:
        return
    if await refs.is_ancestor(space.git, await space.target.tip(), case.unsquashed):
        await space.folder.reset(case.unsquashed)
    case.unsquashed = ""
    case.save(space.git.state_dir / FILE)
