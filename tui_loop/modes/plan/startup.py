"""What plan mode decides before its first task."""

from __future__ import annotations

from collections.abc import Iterable

from tui_loop.agents.choice import Choice
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks.jobs import choice_for
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.work.interruptions import describe_interruption
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused
from tui_loop.plan import select
from tui_loop.plan.labels import named
from tui_loop.plan.model import Plan, Task
from tui_loop.plan.outlook import outlook
from tui_loop.protocol.events import Option
from tui_loop.records.journal import Interruption
from tui_loop.text import listing, one_line, plural

_WARNINGS_SHOWN = 5
_RESUME_OPTIONS = (
    Option("retry", "Retry", "r"),
    Option("describe", "Describe what went wrong", "d", "What went wrong?"),
    Option("skip", "Skip", "s"),
    Option("quit", "Quit", "q"),
)


def choices(run: Run, boxes: Iterable[Task]) -> list[Choice]:
    """Return every agent and model that these tasks may need."""
    tasks = (task for task in boxes if not select.observed(task))
    firsts = dict.fromkeys(choice_for(run.config, task) for task in tasks)
    return [rung for first in firsts for rung in ladder(run.config, first)]


def name_what_is_skipped(run: Run, plan: Plan, name: str = "Plan") -> None:
    failed = [task for task in plan.tasks if task.state == "failed"]
    if failed:
        names = listing([f"{task.label} {one_line(task.title, 60)}" for task in failed])
        run.notice(f"Skipping what is marked [!]: {names}.", "warning")
    for warning in plan.warnings[:_WARNINGS_SHOWN]:
        run.notice(f"{name}, line {warning.line}: {warning.message}.", "warning")
    if (more := len(plan.warnings) - _WARNINGS_SHOWN) > 0:
        run.notice(f"The plan has {more:,} more warnings; --dry-run lists them.", "warning")


def say_if_lanes_stay_idle(run: Run, plan: Plan) -> None:
    if run.config.jobs == 1 or len(tasks := list(select.pending(plan))) < 2:
        return
    if run.config.in_place:
        run.notice("Tasks run one at a time, since --in-place has only one folder.", "warning")
        return
    tags = (tag for task in tasks for each in (*task.ancestors(), task) for tag in each.tags)
    if {"P", "PARALLEL"}.isdisjoint(tags):
        run.notice(
            f"Tasks run one at a time, although jobs is {run.config.jobs}. Tag those that may run "
            "together [P], or their parent [PARALLEL].",
            "warning",
        )


def say_where_it_stops(run: Run, plan: Plan) -> None:
    """Warn if the run will end or wait before the plan's end, however well the work goes."""
    ahead = outlook(plan, run.config, [])
    if ahead.stops_after:
        run.notice(
            f"This run stops after '{ahead.stops_after.title}', with {plural(ahead.later, 'task')} "
            "left. --all-stages makes it go on.",
            "warning",
        )
    elif ahead.stops_at_most_tasks:
        run.notice(f"This run stops at --max-tasks, with {plural(ahead.later, 'task')} left.")
    if run.config.keep_going and ahead.behind_the_person:
        run.notice(
            f"Not started until you answer for {named(ahead.for_the_person)}: "
            f"{named(ahead.behind_the_person)}.",
            "warning",
        )
    waits_early = ahead.sessions_before_the_person < len(ahead.sessions)
    if ahead.for_the_person and waits_early and not run.config.keep_going:
        run.notice(
            f"This run goes only as far as task {ahead.for_the_person[0].label} without you. "
            "--keep-going makes it go on with other work.",
            "warning",
        )


def say_safe_to_leave(run: Run) -> None:
    run.questions.start_is_over = True
    text = "The start has no more questions, so it is safe to leave."
    if not run.config.keep_going:
        text += " Without --keep-going, a task that fails stops the run."
    run.notice(text, once=True)


async def offer_resume(space: Workspace) -> None:
    """Show how the last run was interrupted, and let the person say what to do about that task."""
    run, plan_guard, earlier = space.run, space.plan_guard, space.shared.interruptions.earlier
    if earlier is None or plan_guard is None or earlier.kind not in ("task", "user"):
        return
    task = _interrupted_task(plan_guard.current(), earlier) if earlier.kind == "task" else None
    option = "forget"
    if task:
        earlier.item = task.key
        tasks = _tasks_of_the_job(plan_guard.plan, task, earlier)
        label, what = select.label_of(tasks), earlier.title if tasks[1:] else task.title
        title = f"The last run was interrupted in {label}: {one_line(what)}"
        run.notice(f"{title}. {describe_interruption(earlier)}", "warning", item=task.key)
        if earlier.resumable:
            return  # it was waiting out a limit, and simply goes on
        answer = await run.questions.ask(
            "resume",
            title,
            _RESUME_OPTIONS,
            default="retry",
            wait=run.config.timeouts.approval,
            detail="\n".join(earlier.last_lines),
            why=describe_interruption(earlier),
            item=task.key,
            label=label,
        )
        option = answer.option
        if option == "quit":
            raise Paused("Nothing was run. The same command asks again.")
        if option == "skip":
            plan_guard.file.set_state(plan_guard.find(each.key for each in tasks), "failed")
        elif answer.text:
            plan_guard.rule_out(task.key, answer.text)
    if option in ("forget", "skip"):
        space.shared.interruptions.forget()


def _tasks_of_the_job(plan: Plan, task: Task, earlier: Interruption) -> list[Task]:
    """Return the task's batch, if the interrupted job was for that, and else only the task."""
    batch = select.with_batch(plan, task)
    if len(select.work_in(batch)) > 1 and select.title_of(plan, batch) == earlier.title:
        return batch
    return [task]


def _interrupted_task(plan: Plan, earlier: Interruption) -> Task | None:
    namesakes = [t for t in plan.tasks if t.state == "open" and t.title == earlier.title]
    task = plan.by_key.get(earlier.item) or next(
        (each for each in namesakes if each.label == earlier.label), next(iter(namesakes), None)
    )
    return task if task and task.state == "open" else None
