"""`--branch` and `--pr`: pointing a command at the worktree of the plan's own branch."""

from __future__ import annotations

import argparse
import asyncio
import fcntl
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from tui_loop.cli.context import Context
from tui_loop.engine.run.own_branch import Checkout, OwnBranch
from tui_loop.errors import BadInput, SetupFault
from tui_loop.modes.plan.branch.ticks import bring_ticks_of_squashed, was_squashed
from tui_loop.prompts.notes import MANIFEST, NOTES
from tui_loop.protocol.events import JobStarted
from tui_loop.records import branches, record
from tui_loop.repo import refs, remotes, worktrees
from tui_loop.repo.git import Git
from tui_loop.text import one_line, slug


def refuse_misuse(context: Context) -> None:
    args = context.args
    if args.fate and args.pr:
        raise BadInput("--pr already says what becomes of the branch. Leave --finish out.")
    if args.fate and args.branch is None:
        raise BadInput("--finish says what becomes of a branch. Add --branch.")
    if "--approve" in args.approvals and (args.branch is None or args.pr):
        raise BadInput("--approve is for the merge of a branch. Use it with --branch, and no --pr.")
    if args.approvals and args.branch is None and not args.pr:
        raise BadInput("--yes is for the merge of a branch, or its push. Add --branch or --pr.")
    if args.follow and (args.watch or args.only_task is not None):
        flag = "--watch" if args.watch else "--task"
        raise BadInput(f"--follow starts when the whole plan is done. Leave {flag} out.")
    if context.config.in_place and (args.pr or args.branch is not None):
        flag = "--pr" if args.pr else "--branch"
        raise BadInput(
            f"{flag} leaves your checkout alone, and --in-place (or in_place in tui-loop.toml) "
            "works in it. Leave one out."
        )


def on_its_branch(context: Context, start: str = "HEAD") -> Context:
    """Return the context of the branch that the flags name. Its worktree is made if need be."""
    return asyncio.run(_opened(context, start))


def context_of_last_run(context: Context) -> Context:
    """Return the context of the branch that --branch names, or that the plan last ran on.

    The context stays as it is if the plan last ran in the checkout, or its branch is merged.
    """
    return asyncio.run(_found(context)) if context.project.is_dir() else context


def context_if_under_way(context: Context) -> Context:
    """Return the context of the branch that the flags name, if it is under way. Nothing is made."""
    args = argparse.Namespace(**vars(context.args) | {"branch": context.args.branch or ""})
    with suppress(BadInput):
        return context_of_last_run(replace(context, args=args))
    return context


def live_on_its_branch(context: Context, git: Git) -> record.RunInfo | None:
    """For a command that works in the checkout, return the run that has its plan on a branch."""
    plan = _path_in(git, context.plan_path)
    return None if context.own_branch else branches.live_run_of(git.state_dir, plan)


def state_dir_for(context: Context, git: Git) -> Path:
    """Return the state folder that has the context's runs. `git` is that of its project."""
    return (context.own_branch.checkout.git if context.own_branch else git).state_dir


async def require_usable(context: Context) -> None:
    """Raise Stop if no run could work on the branch that the flags name. Nothing is made."""
    branch = await _named_branch(context)
    await _require_free(branch.checkout.git, branch)


async def _named_branch(context: Context) -> OwnBranch:
    args, timeouts = context.args, context.config.timeouts
    is_there = context.project.is_dir()
    git = await Git.find(context.project, timeouts.git or timeouts.check) if is_there else None
    if git is None or not await refs.resolve(git, "HEAD"):
        raise SetupFault(
            f"A branch starts from your last commit, and {context.project} has none. Make one: "
            "git init && git add -A && git commit --allow-empty -m 'Start'"
        )
    if args.pr or args.fate == "pr":
        from tui_loop.engine.job.branch import require_pull_requests  # `status` needs no engine

        await require_pull_requests(git, may_push=args.settings.get("push") is not False)
    branch = _own_branch(context, git, args.branch or await _default_name(context, git))
    if not await refs.is_branch_name(git, branch.name):
        raise BadInput(f"git allows no branch named '{one_line(branch.name)}'. Give another name.")
    return branch


async def _opened(context: Context, start: str) -> Context:
    args, branch = context.args, await _named_branch(context)
    git = branch.checkout.git
    git.state_dir.mkdir(parents=True, exist_ok=True, mode=0o700)
    with (git.state_dir / "making-branch").open("ab") as turn:
        fcntl.flock(turn, fcntl.LOCK_EX)  # git does not expect two worktrees to appear at once
        await _require_free(git, branch)
        if not await refs.has_branch(git, branch.name):
            await bring_ticks_of_squashed(branch.checkout, branch.plan, context.config.plan)
            branches.save(git.state_dir, branch.name, branches.StoredBranch(since=time.time()))
        await worktrees.add(git, branch.worktree, branch.name, start)
        if args.issue:  # many start at once, and git lets only one change its config
            remote = await remotes.push_remote(git, "", await remotes.remote_names(git))
            await remotes.set_upstream(git, remote, branch.name)
        with branch.storing() as stored:
            stored.plans.setdefault(branch.plan, None)
            stored.start = stored.start or await refs.commit_id(git, f"refs/heads/{branch.name}")
            stored.wants_pull_request = args.pr
            if args.pr and args.only_task is None:
                stored.finish = None
    moved = _moved(context, branch, pushes=args.pr)
    moved.project.mkdir(parents=True, exist_ok=True)
    return moved


async def _require_free(git: Git, branch: OwnBranch) -> None:
    ours = {made.path for made in worktrees.made_by_us(git) if made.branch == branch.name}
    path = await worktrees.checked_out_at(git, branch.name)
    if path and (path == git.root or path not in ours):
        raise BadInput(
            f"{branch.name} is checked out in {path}. Switch to another branch there, or give "
            "--branch another name, or run there without --branch."
        )


async def _found(context: Context) -> Context:
    args, git = context.args, await Git.find(context.project)
    if git is None:
        return context
    if args.branch is not None:
        branch = _own_branch(context, git, args.branch or await _default_name(context, git))
        if not (branch.worktree / ".git").exists():
            raise BadInput(
                f"No plan is under way on {one_line(branch.name)}. 'git worktree list' shows the "
                "branches that have one."
            )
    else:
        info = _latest_run(context, git)
        if info is None or not info.own_branch:
            return context
        branch = _own_branch(context, git, info.own_branch)
        if not (branch.worktree / branch.plan).exists() or await _is_merged(git, branch, info):
            return context
    args.pr = branch.stored.is_for_a_pull_request and args.settings.get("push") is not False
    return _moved(context, branch, pushes=args.pr)


async def _is_merged(git: Git, branch: OwnBranch, latest: record.RunInfo) -> bool:
    if latest.is_running:
        return False
    if branch.stored.is_merged:
        return True
    tip = await refs.resolve(git, f"refs/heads/{branch.name}")
    if tip == branch.stored.start and _has_begun_work(git, latest):
        return False  # its first task has not landed yet
    return await refs.is_ancestor(git, tip or branch.name, "HEAD") or await was_squashed(branch)


def _latest_run(context: Context, git: Git) -> record.RunInfo | None:
    plan = _path_in(git, context.plan_path)
    for info in filter(None, map(record.read_info, record.run_folders(git.state_dir)[::-1])):
        if not info.traits.is_on_plan or info.project != str(context.project):
            continue
        if info.own_branch:
            if plan in branches.load(git.state_dir, info.own_branch).plans:
                return info
        elif info.title == context.plan_path.name and _has_begun_work(git, info):
            return info
    return None


def _has_begun_work(git: Git, info: record.RunInfo) -> bool:
    events = record.read_events(git.state_dir / "runs" / info.id)
    return any(isinstance(event, JobStarted) for event in events)


def _path_in(git: Git, plan: Path) -> str:
    real = plan.resolve()
    return str(real.relative_to(git.root) if real.is_relative_to(git.root) else real)


async def _default_name(context: Context, git: Git) -> str:
    """Return the name of the plan's branch. One that was squashed is followed by `.2`, `.3`, ...

    It cannot go on from its base without a forced push.
    """
    plan, first = _path_in(git, context.plan_path), _first_name(context, git)
    name, number = first, 2
    while plan in branches.load(git.state_dir, f"{first}.{number}").plans:
        name, number = f"{first}.{number}", number + 1
    latest = _own_branch(context, git, name)
    is_over = latest.stored.is_merged or await was_squashed(latest)
    return f"{first}.{number}" if is_over else name


def _first_name(context: Context, git: Git) -> str:
    """Return `tui-loop/` and the plan's name, with its folders if another plan has that branch."""
    plan = _path_in(git, context.plan_path)
    short = f"tui-loop/{slug(context.plan_path.stem) or 'plan'}"
    long = f"tui-loop/{slug(str(Path(plan).with_suffix('')), 100) or 'plan'}"
    others = branches.load(git.state_dir, short).plans
    is_taken = others and plan not in others
    if is_taken and long == short:
        long = f"tui-loop/{branches.short_name(plan)}"
    return long if is_taken or plan in branches.load(git.state_dir, long).plans else short


def _own_branch(context: Context, git: Git, name: str) -> OwnBranch:
    worktree = worktrees.home_for(git) / f"branch-{branches.short_name(name)}"
    return OwnBranch(
        name, Checkout(context.project, git), worktree, _path_in(git, context.plan_path)
    )


def _moved(context: Context, branch: OwnBranch, *, pushes: bool) -> Context:
    folder = context.project.relative_to(branch.checkout.git.root)
    config = msgspec.structs.replace(context.config, in_place=False)
    if pushes:  # a pull request brings no file of ours that the repository does not have yet
        project = branch.worktree / folder
        config = msgspec.structs.replace(
            config,
            push=True,
            wrap=False,
            notes=config.notes and (project / NOTES).exists(),
            manifest=config.manifest and (project / MANIFEST).exists(),
        )
    return replace(
        context,
        plan_path=branch.worktree / branch.plan,
        project=branch.worktree / folder,
        config=config,
        own_branch=branch,
    )
