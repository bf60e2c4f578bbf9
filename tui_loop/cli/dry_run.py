"""`--dry-run`: how the plan is read. It writes nothing and starts nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from tui_loop.checks.detect import detect
from tui_loop.cli.context import Context, print_json
from tui_loop.plan import select
from tui_loop.plan.model import Plan, Task
from tui_loop.text import clean


def dry_run(context: Context) -> int:
    plan = context.plan().read()
    upcoming = next(select.pending(plan), None)
    if context.args.json:
        print_json(
            {
                "tasks": [_as_data(task) for task in plan.tasks],
                "next": upcoming and upcoming.label,
                "warnings": [{"line": w.line, "message": w.message} for w in plan.warnings],
            }
        )
    else:
        print(clean("\n".join([*_tree(plan), "", *_footer(context, plan, upcoming)])))
    return 0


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


def _tree(plan: Plan) -> Iterator[str]:
    section = plan.sections[0]
    for task in plan.tasks:
        if task.section is not section:
            shown, section = section.lineage(), task.section
            yield from (f"{'#' * s.level} {s.title}" for s in section.lineage() if s not in shown)
        yield f"{'  ' * (task.depth + 1)}[{task.marker}] {task.label}  {task.title}"


def _footer(context: Context, plan: Plan, upcoming: Task | None) -> Iterator[str]:
    name, config = context.plan_path.name, context.config
    yield from (f"warning: {name}:{each.line}: {each.message}" for each in plan.warnings)
    states = Counter(task.state for task in plan.tasks if not task.children)
    yield "Tasks: " + ", ".join(f"{count:,} {state}" for state, count in sorted(states.items()))
    checks = detect(context.project, config).checks.values()
    yield f"Checks: {'; '.join(checks) or 'none, so work would be committed UNCHECKED'}"
    yield f"Agent: {config.cli} {config.model or ''}".rstrip()
    if upcoming is None:
        yield "Next: nothing is left to run"
        return
    batch = select.with_batch(plan, upcoming) if config.batch else [upcoming]
    together = f" (in one session: {select.label_of(batch)})" if len(batch) > 1 else ""
    yield f"Next: {upcoming.label}  {upcoming.title}{together}"
