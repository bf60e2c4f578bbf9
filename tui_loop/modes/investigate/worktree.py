"""An investigation's worktree: making it, or cleaning up after the last run in it."""

from __future__ import annotations

import os

from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.job.branch import Branch
from tui_loop.engine.run.run import Run
from tui_loop.engine.work.candidate import Candidate
from tui_loop.engine.workspace.checkout_recovery import restore_deleted_plan
from tui_loop.engine.workspace.recovery import recover
from tui_loop.engine.workspace.startup import open_worktree
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import write_atomic
from tui_loop.modes.investigate import named_files, playbook
from tui_loop.modes.investigate.case import FILE, Case
from tui_loop.modes.investigate.findings import FOLDER, PLAN, prepare_folder
from tui_loop.plan.file import PlanFile
from tui_loop.repo import refs, shelf
from tui_loop.repo.git import Git
from tui_loop.text import listing


async def open_for(run: Run, branch: Branch, repro: str | None) -> Workspace:
    """Return the investigation's workspace, on its branch and with no uncommitted change."""
    git = await branch.open()
    project = git.root / run.project.relative_to(run.git.root)
    project.mkdir(parents=True, exist_ok=True)
    plan = prepare_folder(project) / PLAN
    restore_deleted_plan(git)
    if not plan.exists():
        write_atomic(plan, playbook.first_plan(reproduced=bool(repro)).encode())
    own = await _own_paths(run, git, repro)
    space = await open_worktree(run, git, branch.name, PlanFile(plan, run.config.plan), own=own)
    folder, pool = space.folder, space.shared.pool
    if refs.branch_now(git) != branch.name:  # the job's base may then be no commit of the branch
        folder = PrivateFolder(pool.shared, git, pool.originals, own=own)
    await recover(space.shared, folder)
    await _keep_uncommitted(space)
    await space.folder.reset(await space.target.tip())
    return space


async def _own_paths(run: Run, git: Git, repro: str | None) -> list[str]:
    """Return the worktree's paths that no commit takes and no reset removes."""
    case = Case.load(git.state_dir / FILE)
    line = repro or (case.repro if case else "")
    folder = run.project.relative_to(run.git.root)
    names = await named_files.only_in_checkout(run, git, line)
    return [f"{folder / FOLDER}/", *(os.fspath(folder / name) for name in names)]


async def _keep_uncommitted(space: Workspace) -> None:
    """Keep on a ref what was written in the worktree between two runs."""
    git, now = space.git, await space.folder.status()
    left = await Candidate.of(git, now.head, await space.folder.snapshot(now))
    name = shelf.new_name("uncommitted", space.target.branch)
    places = list(space.folder.set_aside(left.changes.held, name).values())
    if left.changes.paths:
        places.insert(0, await shelf.keep_commit(git, name, left.commit))
    if places:
        paths = listing([*left.changes.paths, *left.changes.held], 5)
        text = f"The worktree had uncommitted changes to {paths}. They are moved to"
        space.run.notice(f"{text} {listing(places, 5)}.", "warning", summary=True)
