"""What the workflow commands share: finding the project, and reading and drawing a workflow."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from tui_loop import errors
from tui_loop.agents.choice import Choice
from tui_loop.cli.context import Context, print_json
from tui_loop.config.load import PROJECT_FILE, load
from tui_loop.modes.workflow import graph, library
from tui_loop.modes.workflow.model import Agent, Workflow
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.modes.workflow.references import check_engines
from tui_loop.text import clean


def context_of(args: argparse.Namespace) -> Context:
    """Return the context for a workflow command.

    As in macrocycle, the project is where the workflows are, unless a config file marks it.
    """
    context = Context.of(args)
    home = library.home_of(context.plan_path.parent)
    if home is None or home == Path.home() or (context.project / PROJECT_FILE).exists():
        return context
    return replace(context, project=home, config=load(home, args.settings))


def read(context: Context, path: Path) -> Workflow:
    """Read the workflow. --cli and --model replace the workflow's own agent, but not a phase's."""
    workflow, flags = read_workflow(path), context.args.settings
    engine, model = workflow.agent.engine, workflow.agent.model
    if "cli" in flags and engine not in (None, flags["cli"]):
        engine, model = None, None
    agent = Agent(engine, flags.get("model", model))
    workflow = replace(workflow, agent=agent, configured=Choice.configured(context.config))
    check_engines(workflow, context.config)
    return workflow


def warn(text: str) -> None:
    print(f"warning: {clean(text)}", file=sys.stderr)


def draw(context: Context, workflow: Workflow, next_phase: str | None = None) -> int:
    if context.args.json:
        upcoming = {"next": next_phase} if next_phase else {}
        print_json(graph.as_data(workflow) | upcoming)
        return errors.OK
    lines = [f"{workflow.name} ({library.origin(workflow.path, context.project)})"]
    lines += [*filter(None, [workflow.description]), "", *graph.drawing(workflow)]
    if next_phase:
        lines += ["", f"Next: {next_phase}. Nothing was run."]
    print(clean("\n".join(lines)), flush=True)
    for warning in workflow.warnings:
        warn(warning)
    return errors.OK
