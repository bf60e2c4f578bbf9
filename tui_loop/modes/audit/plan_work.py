"""What a plan's tasks have changed, for the audit that follows it."""

from __future__ import annotations

import math
from dataclasses import dataclass

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.protocol.events import AUDIT_ITEMS
from tui_loop.protocol.view import RunView
from tui_loop.records import run_groups
from tui_loop.records.record import RunInfo
from tui_loop.repo import log, refs


@dataclass(frozen=True, slots=True)
class PlanWork:
    files: frozenset[str]  # by their paths in the repository
    base: str = ""  # the commit before the first; empty if no run on record has made one
    last: str = ""  # the latest commit in which a task changed code


async def plan_work(space: Workspace) -> PlanWork:
    """Return the work of this plan's runs since it was last finished."""
    record = space.run.record

    def name(info: RunInfo) -> tuple[str, str, str]:
        return info.project, info.title, info.own_branch

    runs = run_groups.plan_runs(
        record.folder.parents[1], lambda run: name(run) == name(record.info)
    )
    since = run_groups.latest_group(runs, longest_break=math.inf)
    view = RunView(event for run in since for event in run.events)
    commits = [each for each in view.commits if each.files]
    base = await refs.resolve(space.git, f"{commits[0].commit}^") if commits else None
    if not base:
        return PlanWork(frozenset(await log.changed_by_jobs(space.git)))
    of_tasks = [each for each in commits if not each.item.startswith(AUDIT_ITEMS)]
    last = next((each.commit for each in reversed(of_tasks) if each.changes_code), "")
    return PlanWork(frozenset(path for each in commits for path in each.files), base, last)
