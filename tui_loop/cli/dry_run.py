"""`--dry-run`: how the plan is read. It writes nothing and starts nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import islice

from tui_loop.checks.detect import detect
from tui_loop.cli.context import Context, print_json
from tui_loop.plan import parallel, select
from tui_loop.plan.model import Plan, Task
from tui_loop.text import clean

_MOST_WAVES = 200


def dry_run(context: Context) -> int:
    plan = context.plan().read()
    context.require_known_names(plan)
    upcoming = next(select.pending(plan), None)
    if context.args.json:
        data = {
            "tasks": [_as_data(task) for task in plan.tasks],
            "next": upcoming and upcoming.label,
            "warnings": [{"line": w.line, "message": w.message} for w in plan.warnings],
        }
        print_json(data | {"waves": _waves(context)} if context.config.jobs > 1 else data)
    else:
        print(clean("\n".join([*_tree(plan), "", *_footer(context, plan, upcoming)])))
    return 0


def _waves(context: Context) -> list[list[str]]:
    plan, config = context.plan().read(), context.config
    waves = parallel.waves(
        plan, config.jobs, lambda task: select.with_batch(plan, task) if config.batch else [task]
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
    if config.jobs > 1:
        groups = [wave for wave in _waves(context) if len(wave) > 1]
        yield from (f"Together: {', '.join(wave)}" for wave in groups)
        yield from () if groups else ["Together: nothing; mark tasks [P], or a parent [PARALLEL]"]
    elif any("P" in task.tags or "PARALLEL" in task.tags for task in plan.tasks):
        yield "Tasks run one at a time; add --jobs N to see which could run together"
    if upcoming is None:
        yield "Next: nothing is left to run"
        return
    batch = select.with_batch(plan, upcoming) if config.batch else [upcoming]
    together = f" (in one session: {select.label_of(batch)})" if len(batch) > 1 else ""
    yield f"Next: {upcoming.label}  {upcoming.title}{together}"
