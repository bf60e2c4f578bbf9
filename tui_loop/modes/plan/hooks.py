"""The places where other modes join a plan run. The command line fills them in."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Protocol

from tui_loop.engine.tasks.runner import AfterTasks, TaskRunner
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan.model import Plan

# Returns a sentence on the result, and whether all the code was read.
FinalAudit = Callable[[Workspace], Awaitable[tuple[str, bool]]]
# Returns the run's closing sentence, or None if the plan is to run after all.
CrashRepair = Callable[[], Awaitable[str | None]]


class BackgroundReview(Protocol):
    async def wait_for_reviews(self) -> None:
        """Wait for the reviews in flight, which may add tasks to the plan."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PlanHooks:
    wants_audit: Callable[[Workspace], Awaitable[bool]]
    audit: FinalAudit
    # It is also given a function that shows the plan, to call when it has added a task.
    reviewing: Callable[
        [Workspace, Callable[[Plan], None]], AbstractAsyncContextManager[BackgroundReview | None]
    ]
    # Returns the repair if the run is to be spent on crashes, or else None.
    offer_repair: Callable[[TaskRunner], Awaitable[CrashRepair | None]] | None
    after_tasks: Callable[[Workspace], AfterTasks]
