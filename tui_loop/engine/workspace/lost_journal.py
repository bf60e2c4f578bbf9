"""Recovering from a run whose journal is empty or torn. In doubt, changes are unchecked work."""

from __future__ import annotations

import time

from tui_loop.engine.workspace.journal import JournalEntry
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.repo import shelf, unchecked
from tui_loop.repo.history import History
from tui_loop.repo.tree import Baseline


async def assume_a_job(space: Workspace) -> bool:
    """Make all that is uncommitted the work of a job in flight. Return False if git cannot."""
    run, tree = space.run, space.tree
    now = await tree.status()
    tree.require_steady(now)
    if not now.head:
        return False
    # Backups are made when a job begins, so a file that has one was there before the job.
    found = {path: tree.signature(path) for path in (*now.untracked, *now.ignored)}
    theirs = {p: sign for p, sign in found.items() if p[-1] == "/" or tree.backups.has(p, sign)}
    text = (
        "A run was cut off, and its journal cannot be read, so tui-loop cannot tell your changes "
        "from the agent's. All that was uncommitted is kept and taken out of the tree. Commits "
        "stay, so look at 'git log'."
    )
    aside = space.git.aside / shelf.new_name("backups", "").replace("/", "-")
    if tree.backups.set_aside_all_but(theirs, aside):
        text += f" Earlier versions of your untracked files are in {aside}."
    # The session may have made any commit since the last checked one, and ticked boxes in it.
    history, checked = History(space.git), space.checks.memory.last_commit(space.checks.commands)
    since = await history.changed_between(checked, now.head) if checked else None
    if since != []:
        await unchecked.mark(space.git, now.head)
    trusted = checked if checked and since else now.head
    plan = await history.file(trusted, tree.plan) if tree.plan else None
    if space.plan_guard and plan is None:
        text += " No commit has the plan, so see that its ticks are right."
    run.notice(text, "warning", summary=True)
    base = Baseline(now.head, now.branch, theirs, now.ignored, [], time.time_ns())
    entry = JournalEntry("task", "", "", "a run that was cut off", "", time.time(), base, None, b"")
    tree.base, space.journal.entry = base, entry
    if space.plan_guard:
        space.plan_guard.sessions += 1
        if plan:
            space.plan_guard.rewind(plan)
    return True
