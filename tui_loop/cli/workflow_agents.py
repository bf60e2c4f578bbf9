"""Running a workflow whose file names an agent that is not installed here."""

from __future__ import annotations

from dataclasses import replace

from tui_loop.agents.registry import agent_named, known_agents
from tui_loop.cli.context import Context
from tui_loop.cli.workflow_files import warn
from tui_loop.errors import SetupFault
from tui_loop.modes.workflow.model import Agent, Phase, Workflow


def with_installed_agents(context: Context, workflow: Workflow) -> Workflow:
    """Return the workflow with `--cli` in place of each absent agent that its file names.

    Without that flag, raise SetupFault and suggest it.
    """
    used = (choice.cli for phase in workflow.reachable() for choice in workflow.choices(phase))
    named = [name for name in dict.fromkeys(used) if name != context.config.cli]
    absent = {name: fault for name in named if (fault := _why_absent(context, name))}
    if not absent:
        return workflow
    for name, fault in absent.items():
        if "cli" not in context.args.settings:
            installed = [n for n in known_agents(context.config) if not _why_absent(context, n)]
            flags = " or ".join(f"--cli {each}" for each in installed or ["NAME"])
            raise SetupFault(
                f"{workflow.path} names the agent '{name}'. {fault} Or run this workflow with "
                f"another agent: add {flags}."
            )
        warn(f"'{name}' is not installed, so its steps run with {context.config.cli}.")

    def usable(agent: Agent) -> Agent:
        return Agent(context.config.cli) if agent.engine in absent else agent

    def changed(phase: Phase) -> Phase:
        steps = []
        for step in phase.steps:  # a step's model belongs to the agent that it was written for
            is_absent = workflow.choice(phase, step).cli in absent
            steps.append(replace(step, agent=Agent(context.config.cli)) if is_absent else step)
        return replace(phase, agent=usable(phase.agent), steps=tuple(steps))

    return replace(workflow, phases={name: changed(p) for name, p in workflow.phases.items()})


def _why_absent(context: Context, name: str) -> str:
    try:
        agent_named(name, context.config, context.project).find_program()
    except SetupFault as fault:
        return str(fault)
    return ""
