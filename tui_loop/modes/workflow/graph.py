"""A workflow's phases and routes, drawn as text or given as data."""

from __future__ import annotations

from collections.abc import Iterator

from tui_loop.modes.workflow.model import Phase, Workflow
from tui_loop.text import one_line


def drawing(workflow: Workflow) -> Iterator[str]:
    """Yield the lines of the workflow's drawing.

    A line runs down the phases that follow each other. Every other route is an arrow.
    """
    reachable = {phase.id for phase in workflow.reachable()}
    phases = _in_route_order(workflow)
    for number, phase in enumerate(phases):
        above = {each.id for each in phases[: number + 1]}
        below = phases[number + 1].id if phases[number + 1 :] else None
        loops = phase.max_iterations > 1
        facts = [f"↻ up to {phase.max_iterations} iterations"] if loops else []
        if phase.context:
            facts.append(f"sees {', '.join(phase.context)}")
        if phase.id not in reachable:
            facts.append("unreachable")
        yield "   ".join([f"● {phase.id}", *facts])
        yield from (f"│   {line}" for line in _contents(workflow, phase))
        if phase.on_exhausted:
            yield f"├─ exhausted {_arrow(phase.on_exhausted, above)}"
        elif phase.is_validated:
            yield "├─ exhausted ─▶ the run fails"
        if phase.on_complete and phase.on_complete == below:
            yield "▼"
        else:
            yield f"└─ complete {_arrow(phase.on_complete or '', above)}"
            yield from [""] if below else []


def _arrow(target: str, above: set[str]) -> str:
    return f"─▶ {'back to ' if target in above else ''}{target or 'end'}"


def _in_route_order(workflow: Workflow) -> list[Phase]:
    ordered: dict[str, Phase] = {}
    for first in (*workflow.reachable(), *workflow.phases.values()):
        name: str | None = first.id
        while name and name not in ordered:
            ordered[name] = workflow.phases[name]
            name = ordered[name].on_complete
    return list(ordered.values())


def _contents(workflow: Workflow, phase: Phase) -> Iterator[str]:
    rows = [
        (
            step.id,
            f"$ {step.command}" if step.command else str(workflow.choice(phase, step)),
        )
        for step in phase.steps
    ]
    if phase.validation:
        rows.append(("validation", f"$ {phase.validation}"))
    if phase.checks or phase.commit:
        rows.append(("validation", "the project's checks"))
    if phase.commit:
        rows.append(("then", "commits"))
    if phase.approve:
        rows.append(("then", "asks for your approval"))
    width = max((len(name) for name, _ in rows), default=0)
    return (f"{name:{width}}  {one_line(text)}" for name, text in rows)


def as_data(workflow: Workflow) -> dict[str, object]:
    """Return the workflow as JSON data, with each step's agent and model worked out."""
    return {
        "id": workflow.id,
        "name": workflow.name,
        "max_phase_visits": workflow.max_phase_visits,
        "phases": [_phase_data(workflow, phase) for phase in workflow.phases.values()],
        "warnings": list(workflow.warnings),
    }


def _phase_data(workflow: Workflow, phase: Phase) -> dict[str, object]:
    steps: list[dict[str, object]] = []
    for step in phase.steps:
        if step.command:
            steps.append({"id": step.id, "type": "command", "command": step.command})
        else:
            choice = workflow.choice(phase, step)
            agent = {"engine": choice.cli, "model": choice.model}
            steps.append({"id": step.id, "type": "llm", "prompt": step.prompt, "agent": agent})
    validation = {"command": phase.validation or None, "checks": phase.checks}
    same = ("max_iterations", "context", "on_complete", "on_exhausted", "commit", "approve")
    return {
        "id": phase.id,
        "steps": steps,
        "validation": validation if phase.is_validated else None,
        **{key: getattr(phase, key) for key in same},
    }
