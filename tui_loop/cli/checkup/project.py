"""git, the remote, the plan and the workspaces."""

from __future__ import annotations

import os
import re
from collections.abc import AsyncIterator

from tui_loop.checks.unreadable import warnings_about_guesses
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.engine.folders.cleanup import every_slot
from tui_loop.engine.run.own_branch import Checkout
from tui_loop.engine.workspace.checkout import require_steady, uncommitted
from tui_loop.errors import BadInput
from tui_loop.records import lock
from tui_loop.repo import locks, push_answers, refs, status, waiting_branch, worktrees
from tui_loop.repo.git import Git, require_own_folder
from tui_loop.repo.nested import require_one_project
from tui_loop.repo.probe import git_version
from tui_loop.repo.remotes import push_remote, rehearse_push, remote_names
from tui_loop.text import listing, megabytes, one_line, plural

_PATIENCE = 20  # seconds for git, which may be talking to a remote


async def repository(context: Context) -> AsyncIterator[DoctorResult]:
    version = f"git {await git_version(context.project)}"
    git = await Git.find(context.project, _PATIENCE)
    if git is None:
        require_one_project(context.project)
        require_own_folder(context.project)
        yield DoctorResult("git", "ok", f"{version}; the first run will make a repository here")
        git = Git(context.project)
    else:
        now = await status.read(git)
        require_steady(git, now)
        yield DoctorResult("git", "ok", f"{version}, on {now.branch}")
        if await refs.has_branch(git, waits_on := waiting_branch.branch_for(now.branch)):
            text = f"Checked work waits on {waits_on}, and has not landed."
            hint = "Commit or stash your changes. The next run lands it, with no session."
            yield DoctorResult("git", "warning", text, hint)
        changed = uncommitted(Checkout(context.project, git), now, git.inside(context.plan_path))
        if now.head and changed and not context.config.in_place:
            text = f"The agent will not see your uncommitted changes: {listing(changed, 5)}."
            yield DoctorResult("git", "warning", text, "Commit those that it needs.")
        index_lock = git.dir / "index.lock"
        if (locks.age(index_lock) or 0) >= locks.PATIENCE:
            yield DoctorResult("git", "fault", "git's index is locked.", locks.advice(index_lock))
        holder = lock.holder(git.state_dir / "lock")
        if holder and holder["pid"] != os.getpid():  # which is a rehearsal's
            text = f"A run is going on here (process {holder['pid']})."
            yield DoctorResult("git", "warning", text, "Let it end before you start another.")
    if not await git.ensure_identity():
        hint = "Run 'git config --global user.name NAME', and the same for user.email."
        yield DoctorResult("git", "warning", "Commits would be made as tui-loop, not as you.", hint)


async def unreadable_files(context: Context) -> AsyncIterator[DoctorResult]:
    for text in warnings_about_guesses(context.project, context.config):
        yield DoctorResult("checks", "warning", text)


async def remote(context: Context) -> AsyncIterator[DoctorResult]:
    git, push = await Git.find(context.project, _PATIENCE), context.config.push
    remotes = await remote_names(git) if git else []
    if git is None or not remotes:
        yield DoctorResult("remote", "off", "none, so nothing is pushed")
        return
    now = await status.read(git)
    name = await push_remote(git, now.branch, remotes)
    agreed = await push_answers.answer_for(git, name, now.branch) if push is None else push
    if agreed is False:
        yield DoctorResult("remote", "off", "pushing is turned off")
        return
    if now.branch == "(detached)":
        text = "HEAD is detached, so nothing is pushed."
        yield DoctorResult("remote", "warning", text, "Run 'git switch BRANCH'.")
        return
    tried = await rehearse_push(git, name, has_commits=bool(now.head))
    if tried.ok:
        when = "each commit is pushed" if agreed else "a run will ask before it pushes"
        yield DoctorResult("remote", "ok", f"{name} answers; {when}")
        return
    said = "no answer in time" if tried.timed_out else re.sub(r"://[^/\s]*@", "://", tried.text)
    hint = f"Check the address ('git remote -v') and your access to {name}, or set push = false."
    if "[rejected]" in said:
        said, hint = "it has commits that you lack", "Run 'git pull --rebase'."
    text = f"A push to {name} would fail: {one_line(said, 200)}"
    yield DoctorResult("remote", "fault" if agreed else "warning", text, hint)


async def plan(context: Context) -> AsyncIterator[DoctorResult]:
    name = context.plan_path.name
    if not context.plan_path.exists():
        yield DoctorResult("plan", "warning", f"There is no {name}.", "Run 'tui-loop init'.")
        return
    try:
        read = context.plan().read()
    except BadInput as error:
        yield DoctorResult.of("plan", "fault", error)
        return
    left = sum(task.state == "open" and not task.children for task in read.tasks)
    yield DoctorResult("plan", "ok", f"{name} has {plural(left, 'open task')}")
    if read.warnings:
        text = f"{name} has {plural(len(read.warnings), 'doubtful line')}."
        yield DoctorResult("plan", "warning", text, "Run 'tui-loop --dry-run' to list them.")


async def workspaces(context: Context) -> AsyncIterator[DoctorResult]:
    home = worktrees.home_for(await Git.find_or_do_without(context.project, _PATIENCE))
    sizes = [await slot.size() for slot in every_slot() if slot.path.parent == home]
    text = f"workspaces will be kept in {home}"
    if sizes:
        text = f"workspaces take {megabytes(sum(sizes))} in {home}; 'tui-loop clean' removes them"
    yield DoctorResult("copies", "ok", text)
