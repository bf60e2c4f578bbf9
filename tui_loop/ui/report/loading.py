"""Making the report from the records of runs, the plan as it is now, and git."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from tui_loop import errors
from tui_loop.plan import select
from tui_loop.plan.model import Plan
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records import run_groups
from tui_loop.records.run_groups import PastRun
from tui_loop.repo import patches, refs, waiting_branch
from tui_loop.repo.git import Git
from tui_loop.ui.report.model import Report, TaskReport, report_of

_MOST_NAMED = 500
_KILLED = "The last run was killed. The next one cleans up after it."


async def load_report(
    git: Git, state_dir: Path, runs: Sequence[PastRun], plan: Plan | None = None
) -> Report:
    """Return the report on these runs, which come oldest first. The last may still be running."""
    view = RunView()
    for run in runs:
        view.running.clear()  # a killed run leaves its jobs open
        for event in run.events:
            view.apply(event)
    await _note_merges_by_hand(git, view)
    is_live = bool(runs) and runs[-1].info.is_running
    report = report_of(view, _boxes(plan) if plan else None)
    report.runs, report.is_live = [run.info.id for run in runs], is_live
    report.seconds = sum(run.ended - run.info.started for run in runs)
    if is_live:
        asking = runs[-1].info.asking
        report.closing_message = (
            f"The run waits for you: {asking}" if asking else "The run is not over."
        )
        report.run_needs_a_look = bool(asking)
    elif runs:
        ending = view.ended.message.partition("\n")[0] if view.ended else _KILLED
        held = [each.text for each in view.remarks.values() if each.topic == ev.NOT_PUSHED]
        report.closing_message = " ".join([ending, *held[-1:]])
        report.run_needs_a_look = bool(held) or view.ended is None or view.ended.code != errors.OK
    commits = {task.committed.commit: task for task in report.commits if task.committed}
    for commit, lines in (await patches.lines_changed_by_each(git, list(commits))).items():
        task = commits[commit]
        files = set(task.committed.files if task.committed else ())  # these leave out the plan
        task.lines = {path: counts for path, counts in lines.items() if path in files}
    marks = set(run_groups.reviewed(state_dir))
    for task in (*report.tasks, *report.other_commits):
        task.reviewed = review_mark(report, task) in marks
    return report


async def _note_merges_by_hand(git: Git, view: RunView) -> None:
    last_on = {branch: commit for commit, branch in view.waits_on.items()}
    for branch, commit in last_on.items():
        if await refs.is_ancestor(git, commit, f"refs/heads/{waiting_branch.target_of(branch)}"):
            view.apply(ev.WaitEnded(branch))


async def patch_of(git: Git, task: TaskReport) -> str:
    """Return what the task's commit changed, or else what its kept work did."""
    if task.committed:
        commit, paths = task.committed.commit, task.committed.files
    elif task.kept and task.kept.ref:
        commit, paths = task.kept.ref, task.kept.paths
    else:
        return ""
    named = paths if len(paths) <= _MOST_NAMED else ()  # a command line has a limit
    patch = await patches.commit_patch(git, commit, named) if paths else b""
    return patch.decode(errors="replace")


def review_mark(report: Report, task: TaskReport) -> str:
    """Return the name under which the task is marked as reviewed. New work gets a new name."""
    if task.committed:
        return task.committed.commit
    job = report.view.jobs.get(task.item)
    return f"{task.item}@{job.time if job else task.state}"


def _boxes(plan: Plan) -> dict[str, ev.Item]:
    held_back = select.held_back(plan)
    return {
        task.key: ev.Item(
            task.key,
            task.title,
            task.label,
            "skipped" if task.skipped and task.state != "done" else task.state,
            task.parent.key if task.parent else "",
            tags=task.shown_tags,
            held_back=task in held_back,
        )
        for task in plan.tasks
    }
