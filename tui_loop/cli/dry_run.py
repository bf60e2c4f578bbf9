"""`--dry-run`: how the plan is read. It writes nothing and starts nothing."""

from __future__ import annotations

import asyncio
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict
from itertools import islice

from tui_loop.checks.detect import detect
from tui_loop.checks.unreadable import warnings_about_guesses
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.project_rights import warn_if_untrusted
from tui_loop.config import mcloop
from tui_loop.errors import Stop
from tui_loop.plan import parallel, select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import dropped_note
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.outlook import Outlook, outlook
from tui_loop.plan.queue import has_work
from tui_loop.records.estimate import Estimate, estimate
from tui_loop.repo.git import Git
from tui_loop.text import clean, duration, listing, plural

_MOST_WAVES = 200


def dry_run(context: Context) -> int:
    file, bugs = _as_a_run_starts(context)
    plan = file.read()
    context.require_known_names(plan)
    upcoming = next(select.pending(plan), None)
    checks = list(detect(context.project, context.config).checks.values())
    ahead = outlook(plan, context.config, checks)
    bugs_ahead = outlook(bugs.read(), context.config, checks) if bugs else Outlook()
    guess = _estimate(context, len(ahead.sessions) + len(bugs_ahead.sessions))
    if context.args.json:
        data: dict[str, object] = {
            "tasks": [_as_data(task) for task in plan.tasks],
            "next": upcoming and upcoming.label,
            "warnings": [{"line": w.line, "message": w.message} for w in plan.warnings],
            "sessions": [[box.label for box in boxes] for boxes in ahead.sessions],
            "criteria": [task.label for task in plan.tasks if task.criterion_of],
            "dropped": [task.label for task in plan.tasks if task.is_dropped],
            "bug_sessions": len(bugs_ahead.sessions),
        }
        if guess:
            data["estimate"] = asdict(guess)
        print_json(data | {"waves": _waves(context)} if context.config.jobs > 1 else data)
    else:
        opening = list(_opening(context, plan, ahead, bugs_ahead))
        if guess:
            opening.append(_estimate_text(guess))
        footer = list(_footer(context, plan, upcoming, checks))
        if bugs:
            footer[-1:] = [*_bug_footer(bugs), *(() if has_work(bugs) else footer[-1:])]
        print(clean("\n".join([*opening, "", *_tree(plan, ahead), "", *footer])), flush=True)
    warn_if_untrusted(context)
    return 0


def _estimate(context: Context, tasks: int) -> Estimate | None:
    project = context.persons_project
    with suppress(Stop):  # a dry run needs no working git
        if shutil.which("git") and (git := asyncio.run(Git.find(project))):
            return estimate(git.state_dir, project, tasks)
    return None


def _estimate_text(guess: Estimate) -> str:
    text = f"{duration(guess.seconds[0])} to {duration(guess.seconds[1])}, one task at a time"
    if guess.cost:
        text += f", and ${guess.cost[0]:.2f} to ${guess.cost[1]:.2f} at API prices"
    return f"An estimate from {plural(guess.past_tasks, 'past task')} of this project: {text}."


def _as_a_run_starts(context: Context) -> tuple[PlanFile, PlanFile | None]:
    """Return the plan, and BUGS.md if it may have work. --retry reopens boxes in memory."""
    file, given = _plan_to_run(context), vars(context.args)
    bugs = context.bug_list()
    for each in filter(None, [file, bugs]):
        _use_remembered_markers(context, each)
    if given.get("retry") or given.get("retry_task"):
        from tui_loop.modes.plan.retry import failed_tasks

        names = None if given.get("retry") else given["retry_task"]
        for tasks in failed_tasks([file, *filter(None, [bugs])], names).values():
            for task in tasks:
                task.marker, task.state = " ", "open"
    return file, bugs if bugs and (has_work(bugs) or bugs.read().unknown_markers) else None


def _plan_to_run(context: Context) -> PlanFile:
    """Return the plan. A branch's copy gets the edits that a run would take from the person's."""
    branch = context.own_branch
    if branch is None or not branch.has_own_plan:
        return context.plan()
    from tui_loop.engine.landing.persons_plan import PersonsPlan

    def warn(text: str, *_: object, **__: object) -> None:
        print(clean(text), file=sys.stderr)

    return asyncio.run(PersonsPlan(branch, context.config.plan, warn).preview())


def _use_remembered_markers(context: Context, file: PlanFile) -> None:
    """Read the file's markers as the person once answered."""
    if file.read().unknown_markers or file.read().has_assumed_markers:
        from tui_loop.engine.tasks.markers import remembered_markers, use_markers

        if shutil.which("git") and (git := asyncio.run(Git.find(context.project))):
            use_markers(file, asyncio.run(remembered_markers(git)))


def _opening(context: Context, plan: Plan, ahead: Outlook, bugs: Outlook) -> Iterator[str]:
    """Yield a few sentences that say what a run would do."""
    config = context.config
    if markers := [f"[{marker}]" for marker in plan.unknown_markers]:
        yield f"A run first asks you the meaning of {listing(markers)}; unattended, it exits 2."
    if bugs.sessions:
        yield f"The open boxes of BUGS.md run first, in {plural(len(bugs.sessions), 'session')}."
    tasks = sum(len(select.work_in(boxes)) for boxes in ahead.sessions)
    if tasks:
        sessions = plural(len(ahead.sessions), "session")
        yield f"A run takes {sessions} for {plural(tasks, 'task')}, if none needs a retry."
        if config.judge in ("auto", "always"):
            yield f"The judge takes {sessions} more."
    else:
        yield "The plan needs no session."
    if note := dropped_note(plan):
        yield note
    if ahead.checks_only:
        yield f"Only the checks are run for {_labels(ahead.checks_only)}."
    done = (task for task in plan.tasks if task.state == "done" and task.parent)
    last = {task.parent: task for task in done}.values()
    if parents := list({parent: None for t in last for parent in select.completed_parents(t)}):
        yield f"Ticked with no session, since all below is done: {_labels(parents)}."
    later = plural(ahead.later, "task")
    if ahead.stops_after:
        yield f"It stops after '{ahead.stops_after.title}', with {later} left for another run."
    elif ahead.stops_at_most_tasks:
        yield f"It stops at --max-tasks, with {later} left."
    elif tasks and not select.after_a_hold(plan):
        yield "It goes to the end of the plan" + (
            ", then audits the code." if config.audit else "."
        )
    if ahead.for_the_person:
        labels = _labels(ahead.for_the_person)
        count = ahead.sessions_before_the_person
        when = f"after {plural(count, 'session')}" if count else "at once"
        then = "other work goes on" if config.keep_going else "the run waits there"
        yield f"Waiting for you: {labels}. The first comes {when}, and {then}."
        if config.keep_going and ahead.behind_the_person:
            yield f"Not started until you answer: {_labels(ahead.behind_the_person)}."
    else:
        yield "No task waits for you."


def _labels(tasks: list[Task]) -> str:
    noun = "tasks" if len(tasks) > 1 else "task"
    return f"{noun} {listing([task.label for task in tasks])}"


def _waves(context: Context) -> list[list[str]]:
    plan, config = _as_a_run_starts(context)[0].read(), context.config
    waves = parallel.waves(
        plan,
        config.jobs,
        lambda task: select.with_batch(plan, task, most=None if config.batch else 1),
    )
    return list(islice(waves, _MOST_WAVES))


def _as_data(task: Task) -> dict[str, object]:
    return {
        "label": task.label,
        "line": task.line,
        "state": task.state,
        "title": task.title,
        "body": task.body,
        "tags": task.tags,
        "stage": task.stage and task.stage.title,
        "depth": task.depth,
    }


def _tree(plan: Plan, ahead: Outlook) -> Iterator[str]:
    section = plan.sections[0]
    notes = {boxes[0]: _note_on(plan, boxes) for boxes in ahead.sessions}
    for task in plan.tasks:
        if task.section is not section:
            shown, section = section.lineage(), task.section
            yield from (f"{'#' * s.level} {s.title}" for s in section.lineage() if s not in shown)
        margin = "  " * (task.depth + 1)
        kind = "  (criterion)" if task.criterion_of else ""
        if task.is_dropped:
            kind = "  (not run)"
        if note := notes.get(task):
            yield f"{margin}{note}"
        yield f"{margin}[{task.marker}] {task.label}  {task.title}{kind}"


def _note_on(plan: Plan, boxes: list[Task]) -> str:
    """Return a line that says which boxes share one session and one commit, and why."""
    work = select.work_in(boxes)
    if work[0].criterion_of:
        return f"-- one session for {select.label_of(boxes)}: {select.title_of(plan, boxes)}"
    if len(work) == 1:
        parent = work[0].parent
        if parent is None or not parent.has_own_work:
            return ""
        return f"-- {parent.label} and {work[0].label} share one session and commit"
    reasons = dict.fromkeys(task.group.reason for task in work if task.group)
    why = ", ".join(reasons) or "a batch"
    return f"-- {select.label_of(boxes)} share one session and commit: {why}"


def _bug_footer(bugs: PlanFile) -> Iterator[str]:
    name, queue = bugs.path.name, bugs.read()
    yield from (f"warning: {name}:{each.line}: {each.message}" for each in queue.warnings)
    yield from (f"Next: {name} {t.label}  {t.title}" for t in islice(select.pending(queue), 1))


def _footer(
    context: Context, plan: Plan, upcoming: Task | None, checks: list[str]
) -> Iterator[str]:
    name, config = context.plan_path.name, context.config
    yield from (f"warning: {name}:{each.line}: {each.message}" for each in plan.warnings)
    innermost = [t for t in plan.tasks if all(each.criterion_of for each in t.children)]
    for kind, is_criterion in (("Tasks", False), ("Criteria", True)):
        states = Counter(t.state for t in innermost if bool(t.criterion_of) == is_criterion)
        if states:
            yield f"{kind}: " + ", ".join(f"{n:,} {state}" for state, n in sorted(states.items()))
    yield from (f"warning: {text}" for text in mcloop.warnings(context.project))
    yield from (f"warning: {text}" for text in warnings_about_guesses(context.project, config))
    yield f"Checks: {'; '.join(checks) or 'none, so work would be committed UNCHECKED'}"
    yield f"Agent: {config.cli} {config.model or ''}".rstrip()
    if config.jobs > 1:
        groups = [wave for wave in _waves(context) if len(wave) > 1]
        yield from (f"Together: {', '.join(wave)}" for wave in groups)
        yield from () if groups else ["Together: nothing; mark tasks [P], or a parent [PARALLEL]"]
    elif any("P" in task.tags or "PARALLEL" in task.tags for task in plan.tasks):
        yield "Tasks run one at a time; add --jobs N to see which could run together"
    if upcoming is None:
        yield "Next: nothing is left to run"
        return
    batch = select.with_batch(plan, upcoming, most=None if config.batch else 1)
    together = f" (in one session: {select.label_of(batch)})" if select.work_in(batch)[1:] else ""
    title = select.title_of(plan, batch) if upcoming.criterion_of else upcoming.title
    yield f"Next: {upcoming.label}  {title}{together}"
