"""How an investigation ends: with an offer to merge, or with what is known so far."""

from __future__ import annotations

import shlex
import shutil
from pathlib import Path

from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.modes.investigate.case import FILE, Case, branch_of, slug_of
from tui_loop.modes.investigate.findings import FOLDER
from tui_loop.modes.investigate.squashing import notes_of, squash
from tui_loop.plan import select
from tui_loop.plan.model import Task
from tui_loop.prompts.notes import NOTES
from tui_loop.repo import contents, refs, shelf, worktrees
from tui_loop.repo.worktrees import base_commit
from tui_loop.text import last_lines, listing, one_line, trim


def how_to_resume(description: str) -> str:
    if len(description) > 200 or "\n" in description:
        return f"tui-loop investigate --resume {slug_of(description)}"
    return shlex.join(["tui-loop", "investigate", *filter(None, [description])])


def _remaining(space: Workspace) -> list[Task]:
    """Return the tasks that are not done. An observation that failed counts as done."""
    assert space.plan_guard is not None
    tasks = (task for task in space.plan_guard.plan.tasks if task.state != "done")
    return [task for task in tasks if task.state != "failed" or not select.observed(task)]


async def unresolved(space: Workspace, case: Case, why: Stop) -> Stop:
    learned = await _learned(space, case) or "Nothing yet."
    left = "\n".join(f"{task.label} {one_line(task.title)}" for task in _remaining(space))
    for heading, text in (("Learned", learned), ("Remains", left or "To pass the replay")):
        body = "\n".join(f"  {line}" for line in text.splitlines())
        space.run.notice(f"{heading}:\n{body}", summary=True)
    return Stop(
        f"Unresolved. {why}\nThe worktree is kept: {space.git.root}\n"
        f"To go on: {how_to_resume(case.description)}"
    )


async def _learned(space: Workspace, case: Case) -> str:
    name = space.inside(space.project / NOTES) or NOTES
    before = (await contents.content_in(space.git, case.base, name)).decode(errors="replace")
    known = set(before.splitlines())
    notes = (line for line in notes_of(space).splitlines() if line not in known)
    facts = [
        *(f"Reproduction: {one_line(str(step), 200)}" for step in case.reproduction),
        *(f"Last seen: {line}" for line in case.symptom.splitlines()[:1]),
        *([f"Cause: {case.cause}"] if case.cause else []),
        *(f"Eliminated: {each}" for each in case.eliminated),
        last_lines(trim("\n".join(filter(str.strip, notes)), 6000), 40),
    ]
    return "\n".join(facts).strip()


async def conclude(space: Workspace, case: Case, their_plan: Path) -> str:
    run, branch = space.run, branch_of(case.description)
    await _restore_persons_plan(space, branch, their_plan)
    await squash(space, case)
    if case.cause:
        run.notice(f"Cause: {case.cause}", summary=True)
    if skipped := [task.title for task in _remaining(space)]:
        run.notice(f"These steps were skipped: {listing(skipped)}.", "warning", summary=True)
    title = f"Fix: {one_line(case.description or case.cause, 100)}"
    fate = await offer_merge(space, branch, title, await _learned(space, case), given=case.finish)
    case.finish = None
    case.save(space.git.state_dir / FILE)
    proven = "The reproduction failed before the fix, and passes after it."
    if fate in ("keep", "pr"):
        return (
            f"{proven} The fix is not merged.\nTo be asked again: {how_to_resume(case.description)}"
        )
    await remove(space, branch)
    return f"{proven} {'Nothing is left to merge' if fate == 'empty' else 'The fix is merged'}."


async def resolve(space: Workspace, case: Case, conflict: MergeConflict, *, approved: bool) -> None:
    """Offer a session that resolves the conflict. Raises Stop unless one has resolved it."""
    await offer_to_resolve(
        space,
        conflict,
        f"Fix: {case.description}\n\nThe cause: {case.cause}",
        ladder(space.run.config)[0],
        approved=approved or case.yes,
        resume_command=how_to_resume(case.description),
    )


async def _restore_persons_plan(space: Workspace, branch: str, their_plan: Path) -> None:
    """Undo what the branch did to the person's plan, so that no merge can touch it."""
    main, git = space.run.git, space.git
    plans = {their_plan.resolve(), space.run.project / "PLAN.md"}
    names = [str(path.relative_to(main.root)) for path in plans if path.is_relative_to(main.root)]
    fork = await refs.merge_base(git, "HEAD", await base_commit(main, branch))
    if changed := [path for path in await shelf.differing(git, fork, "HEAD") if path in names]:
        await contents.restore_with_index(git, fork, changed)
        await space.tree.status()
        await space.checkpoint("tui-loop: leave the plan as it was")
        space.run.notice(f"A session changed {listing(changed)}; that is left out.", "warning")


async def remove(space: Workspace, branch: str) -> None:
    """Keep the investigation's files with the run, and remove its worktree and its branch."""
    run, main, kept = space.run, space.run.git, space.run.record.folder / "investigation"
    shutil.copytree(space.project / FOLDER, kept, symlinks=True, dirs_exist_ok=True)
    if notes := notes_of(space):
        (kept / NOTES).write_bytes(notes.encode(errors="replace"))
    base = await worktrees.base_of(main, branch)
    is_merged = await refs.is_ancestor(main, branch, base)
    if await remove_worktree(run, space.git.root) and is_merged:
        await refs.try_to_delete_branch(main, branch)
