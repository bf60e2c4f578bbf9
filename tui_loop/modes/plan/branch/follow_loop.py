"""`--follow`: staying with a pull request until it is merged or closed."""

from __future__ import annotations

import asyncio
import time

from tui_loop.engine.job.conflict_job import resolve_conflict
from tui_loop.engine.turn.request import ladder
from tui_loop.errors import FAILED, Stop
from tui_loop.forges.api import ForgeFault
from tui_loop.forges.model import PullRequest
from tui_loop.modes.plan.branch.ci_fixes import fix_ci
from tui_loop.modes.plan.branch.follow_up import FollowUp
from tui_loop.modes.plan.branch.reviews import answer_reviews
from tui_loop.protocol.events import StateChanged
from tui_loop.repo import refs, remotes

_MOST_FAULTS = 10  # in a row


async def follow(work: FollowUp, *, auto_merge: bool) -> PullRequest:
    """Return the pull request once it has ended. Raises Paused when a budget does."""
    run, faults = work.run, 0
    while True:
        try:
            request = await work.keeper.refresh()
            if request.state != "open":
                return request
            has_acted = await _act(work, request, auto_merge)
            faults = 0
        except ForgeFault as fault:
            has_acted, faults = False, faults + 1
            if not fault.may_pass or faults == _MOST_FAULTS:
                raise
            run.notice(f"The forge is asked again later. {fault}", "warning", once=True)
        if not has_acted:
            await _wait(work)


async def _wait(work: FollowUp) -> None:
    run, request = work.run, work.keeper.request
    assert request is not None
    if run.view.state is None or run.view.state.state != "idle":
        run.emit(StateChanged("idle", detail=f"following {request.url}"))
    run.require_budget(time.time() + run.config.forge.poll)
    await asyncio.sleep(run.config.forge.poll)


async def _act(work: FollowUp, request: PullRequest, auto_merge: bool) -> bool:
    """Do the first thing that the pull request needs. Return whether it needed one."""
    if request.head != await work.space.target.tip():
        await _catch_up(work, request)
        return False  # a forge takes a moment to see a push
    if auto_merge:
        await work.keeper.enable_auto_merge(request)
    await work.read_discussion(request)
    return (
        await _resolve(work, request)
        or await answer_reviews(work, request)
        or await fix_ci(work, request)
    )


async def _catch_up(work: FollowUp, request: PullRequest) -> None:
    """Take the commits that others have pushed to the branch, or push ours."""
    target, remote = work.space.target, work.forge.head.remote
    ours = await target.tip()
    theirs = await remotes.fetch_ref(work.run.checkout.git, remote, f"refs/heads/{request.branch}")
    if theirs is None or theirs == ours:
        return
    if not await refs.is_ancestor(target.git, ours, theirs):
        await work.push()
    elif not await target.add(theirs, ours, is_a_merge=True):
        raise Stop(await target.why_work_waits())
    await work.keeper.update()


async def _resolve(work: FollowUp, request: PullRequest) -> bool:
    if not request.has_conflict:
        return False
    base = await work.keeper.fetch_base()
    if await refs.is_ancestor(work.space.target.git, base, request.head):
        return False  # the forge has not looked again yet
    left = ("conflict", request.head)
    if ("left", *left) not in work.marks:
        await work.get_ready()
        task = f"{request.title}\n\n{work.commit_messages(await work.keeper.commits())}"
        try:
            await resolve_conflict(work.space, task, ladder(work.run.config)[0], base=base)
        except Stop as stop:
            if stop.code != FAILED:
                raise
            work.run.warn(str(stop))
        else:
            await work.push()
            await work.keeper.update()
            return True
    await work.leave(request, f"The conflict with {request.base} could not be resolved.", *left)
    return False
