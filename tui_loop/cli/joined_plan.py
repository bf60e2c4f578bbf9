"""Plan mode, joined with the modes that take part in a plan run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from tui_loop.config import mcloop
from tui_loop.engine.run.run import Run
from tui_loop.errors import Paused
from tui_loop.modes.audit.main import after_plan
from tui_loop.modes.audit.resume import wants_audit
from tui_loop.modes.heal.auto_wrap import AutoWrap
from tui_loop.modes.heal.main import offer_repair
from tui_loop.modes.plan.branch.ticks import ask_if_done_on_a_branch
from tui_loop.modes.plan.bug_queue import bug_queue, failed_bugs, persons_bug_list, run_bug_queue
from tui_loop.modes.plan.hooks import PlanHooks
from tui_loop.modes.plan.main import run_plan
from tui_loop.modes.plan.retry import reopen_failed
from tui_loop.modes.review.reviewer import reviewing
from tui_loop.plan.file import PlanFile

_HOOKS = PlanHooks(
    wants_audit=wants_audit,
    audit=after_plan,
    reviewing=reviewing,
    offer_repair=offer_repair,
    after_tasks=lambda space: AutoWrap(space).if_runnable,
)


async def run_joined_plan(
    run: Run,
    file: PlanFile,
    *,
    watch: bool = False,
    retry_all: bool = False,
    retry: Sequence[str] = (),
    stop_after_one: bool = False,
    is_for_an_issue: bool = False,
) -> str:
    """Run McLoop's BUGS.md, if it has open boxes, and then the plan.

    An issue's pull request gets neither those boxes nor the repair of a crash.
    """
    for warning in mcloop.warnings(run.project):
        run.notice(warning, "warning")
    if not run.own_branch:
        await ask_if_done_on_a_branch(run, file)
    if retry_all or retry:
        lists = [file]
        if not is_for_an_issue and (listed := persons_bug_list(run, file)):
            lists.append(listed)
        reopen_failed(run, lists, None if retry_all else list(retry))
    if is_for_an_issue:
        return await run_plan(run, file, replace(_HOOKS, offer_repair=None))
    bugs, bugs_left = await bug_queue(run, file), None
    try:
        bugs_left = await run_bug_queue(run, bugs, file) if bugs else None
        closing_message = await run_plan(run, file, _HOOKS, watch=watch)
        bugs_left = bugs_left or failed_bugs(run, file)
    except Paused as paused:
        is_as_asked = stop_after_one and run.budget.jobs_done
        if not (is_as_asked or bugs_left):
            raise
        closing_message = (
            "One task is done, as --stop-after-one asks." if is_as_asked else str(paused)
        )
    if bugs_left:
        raise type(bugs_left)(f"{bugs_left}\nIn {file.path.name}:\n{closing_message}")
    return closing_message
