"""`tui-loop status`: the plan's progress, and the latest run."""

from __future__ import annotations

import argparse
import asyncio
import time
from collections import Counter
from pathlib import Path
from typing import Any

import msgspec

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json, print_text
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan
from tui_loop.protocol import events as ev
from tui_loop.protocol.view import RunView
from tui_loop.records import record
from tui_loop.repo.git import Git
from tui_loop.text import duration, one_line
from tui_loop.ui.summary import question_lines, summary


def configure(parser: argparse.ArgumentParser) -> None:
    options.add(parser, "--file", "--json", "--branch")


def state_dir(context: Context, *, learns_secrets: bool = False) -> Path | None:
    """Return where the project's runs are on record. To print from there, learn its secrets."""
    if not context.project.is_dir():
        return None
    git = asyncio.run(Git.find_or_do_without(context.persons_project))
    if learns_secrets:
        from tui_loop.repo.secret_files import learn_secrets

        asyncio.run(learn_secrets(git, context.config.env.set))
    return git.state_dir if git.exists or git.state_dir.exists() else None


def run_name(info: record.RunInfo) -> str:
    """Return the run's id, and what tells it from the other runs of its project."""
    where = f" on {info.own_branch}" if info.own_branch else ""
    waits = ", waiting for you" if info.asking else ""
    return f"{info.id} ({info.mode}, {one_line(info.title, 60)}{where}{waits})"


def main(args: argparse.Namespace) -> int:
    # `attach` imports this module, and must be quick.
    from tui_loop.cli.branch import context_of_last_run

    context = context_of_last_run(Context.of(args))
    state = state_dir(context, learns_secrets=True)
    live = record.live_infos(state) if state else []
    branch = context.own_branch.name if context.own_branch else ""
    is_at_work = any(each.own_branch == branch for each in live)
    if args.branch is None and (not is_at_work or any(each.asking for each in live)):
        branch = ""  # a run of any mode or branch may be the one to show
    folder = record.latest_run(state, branch) if state else None
    plan = _plan(context) if context.plan_path.exists() or not folder else None
    info = record.load_info(folder) if folder else None
    view = RunView(record.read_events(folder, [ev.Output]) if folder else ())
    pid = info.pid if info and info.is_running else None
    run = _run(view, pid)
    if args.json:
        print_json({"plan": plan, "run": run})
    else:
        others = (f"Also alive: {run_name(each)}" for each in live if each.pid != pid)
        print_text("\n".join([*_plan_lines(plan), *_run_lines(run, view), *others]))
    return 0


def _plan(context: Context) -> dict[str, Any]:
    file = context.plan()
    bugs = context.bug_list()
    return {
        **_progress(file.path, _without_sessions_ticks(context, file)),
        **({"branch": context.own_branch.name} if context.own_branch else {}),
        **({"bugs": _progress(bugs.path, bugs.read())} if bugs else {}),
    }


def _without_sessions_ticks(context: Context, file: PlanFile) -> Plan:
    """Return the plan without the ticks that a live or killed job made, and has not committed."""
    from tui_loop.records.journal import Journal

    plan, git = file.read(), asyncio.run(Git.find_or_do_without(context.project))
    entry = Journal(git.state_dir).left_behind()
    if (
        entry
        and entry.plan
        and entry.plan_file(git.root) == file.path
        and entry.phase != "commit"
        and not entry.wait
    ):
        trusted = PlanFile(file.path, file.settings).load(entry.plan).by_key
        for task in plan.tasks:
            if task.state == "done" and task.key in trusted:
                task.state = trusted[task.key].state
    return plan


def _progress(path: Path, plan: Plan) -> dict[str, Any]:
    states = Counter(task.state for task in plan.tasks if not task.children)
    upcoming = next(select.pending(plan), None)
    return {
        "file": str(path),
        **{state: states[state] for state in ("open", "done", "failed", "unknown")},
        "next": upcoming and upcoming.label,
        "next_title": upcoming and upcoming.title,
    }


def _run(view: RunView, pid: int | None) -> dict[str, Any] | None:
    started, ended = view.started, view.ended
    if started is None:
        return None
    if ended:
        state = "ended"
    elif pid:
        state = "running"
    else:
        state = "killed"
    return {
        "id": started.run,
        "mode": started.mode,
        "started": started.time,
        "state": state,
        "pid": None if ended else pid,
        "code": ended and ended.code,
        "message": ended and ended.message,
        "usage": msgspec.structs.asdict(view.usage),
        "working_on": [f"{job.label} {job.title}" for job in view.running.values()],
        "questions": [question.title for question in view.questions.values()],
        "asking": [_asking(each) for each in view.questions.values()] if pid else [],
        "jobs": msgspec.to_builtins(list(view.jobs.values())),
    }


def _asking(question: ev.Question) -> dict[str, Any]:
    keys = [option.key for option in question.options]
    return {"id": question.id, "title": question.title, "detail": question.detail, "options": keys}


def _plan_lines(plan: dict[str, Any] | None) -> list[str]:
    if plan is None:
        return []
    lines = [_counts(plan, f" on {plan['branch']}" if "branch" in plan else "")]
    first, name = plan, ""
    if bugs := plan.get("bugs"):
        lines.append(_counts(bugs, " (runs first)" if bugs["next"] else ""))
        if bugs["next"]:
            first, name = bugs, f"{Path(bugs['file']).name} "
    if first["next"]:
        lines.append(f"Next: {name}{first['next']} {one_line(first['next_title'])}")
    return [*lines, ""]


def _counts(plan: dict[str, Any], note: str) -> str:
    counts = [f"{plan[key]:,} {key}" for key in ("done", "open", "failed", "unknown") if plan[key]]
    return f"{Path(plan['file']).name}{note}: {', '.join(counts)}"


def _run_lines(run: dict[str, Any] | None, view: RunView) -> list[str]:
    if run is None:
        return ["No run is on record here."]
    asking = list(view.questions.values()) if run["asking"] else []
    waiting = "is waiting for you; " if asking else ""
    age = duration(time.time() - run["started"])
    how = {
        "running": f"{waiting}running for {age} as pid {run['pid']}",
        "killed": "was killed; the next run cleans up after it",
        "ended": f"ended with exit code {run['code']}",
    }[run["state"]]
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run["started"]))
    return [
        f"Run {run['id']} ({run['mode']}, started {when}) {how}",
        *(line.text for line in summary(view)),
        *(f"Working on: {one_line(job)}" for job in run["working_on"]),
        *(line.text for question in asking for line in question_lines(question)),
        *filter(None, [run["message"]]),
    ]
