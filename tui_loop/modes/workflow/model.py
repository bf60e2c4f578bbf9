"""A workflow as its file describes it, and the two things that are worked out from it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.agents.choice import Choice

VARIABLE = re.compile(r"\{\{([^{}\n]+)\}\}")


@dataclass(frozen=True, slots=True)
class Agent:
    """The engine and model of a workflow, a phase or a step. What it leaves out is inherited."""

    engine: str | None = None
    model: str | None = None


@dataclass(frozen=True, slots=True)
class WorkflowStep:
    id: str
    prompt: str = ""
    command: str = ""  # a step has one or the other
    agent: Agent = Agent()


@dataclass(frozen=True, slots=True, kw_only=True)
class Phase:
    id: str
    steps: tuple[WorkflowStep, ...] = ()
    validation: str = ""  # a shell line
    checks: bool = False  # the project's checks must pass too
    max_iterations: int = 1
    context: tuple[str, ...] = ()
    agent: Agent = Agent()
    on_complete: str | None = None
    on_exhausted: str | None = None
    commit: bool = False
    approve: bool = False

    @property
    def is_validated(self) -> bool:
        return bool(self.validation) or self.checks

    @property
    def routes(self) -> list[str]:
        return [name for name in (self.on_complete, self.on_exhausted) if name]

    def sees(self, other: str) -> bool:
        return not self.context or other in self.context


@dataclass(frozen=True, slots=True, kw_only=True)
class Workflow:
    id: str
    name: str
    path: Path
    phases: Mapping[str, Phase]  # the first is the entry
    description: str = ""
    default_input: str = ""
    agent: Agent = Agent()
    configured: Choice = field(default_factory=lambda: Choice("claude"))  # where the cascade starts
    max_phase_visits: int = 50
    warnings: tuple[str, ...] = ()

    @property
    def entry(self) -> str:
        return next(iter(self.phases))

    def reachable(self, start: str | None = None) -> list[Phase]:
        """Return the phases that can be reached from `start`, in the file's order."""
        found, waiting = set(), [start or self.entry]
        while waiting:
            if (name := waiting.pop()) in self.phases and name not in found:
                found.add(name)
                waiting += self.phases[name].routes
        return [phase for phase in self.phases.values() if phase.id in found]

    @property
    def commits(self) -> bool:
        return any(phase.commit for phase in self.reachable())

    @property
    def shell_lines(self) -> list[str]:
        """The commands of all steps and validations, each once."""
        phases = self.phases.values()  # a resumed run may be in one that is no longer reached
        lines = [step.command for phase in phases for step in phase.steps]
        lines += (phase.validation for phase in phases)
        return list(dict.fromkeys(filter(None, lines)))

    @property
    def uses_input(self) -> bool:
        phases = self.reachable()
        steps = [step for phase in phases for step in phase.steps]
        lines = [*(step.command for step in steps), *(phase.validation for phase in phases)]
        in_a_prompt = any("{{INPUT}}" in step.prompt for step in steps)
        return in_a_prompt or any("TUI_LOOP_INPUT" in line for line in lines)

    def choice(self, *levels: Phase | WorkflowStep) -> Choice:
        """Return the agent and model for a phase or step.

        A model is not inherited by another engine.
        """
        configured = choice = self.configured
        for agent in (self.agent, *(level.agent for level in levels)):
            if agent.engine and agent.engine != choice.cli:
                choice = configured if agent.engine == configured.cli else Choice(agent.engine)
            if agent.model:
                choice = Choice(choice.cli, agent.model, choice.effort)
        return choice

    def choices(self, phase: Phase) -> list[Choice]:
        return [self.choice(phase, step) for step in phase.steps if step.prompt]


def expand(prompt: str, values: Mapping[str, str]) -> str:
    """Fill in each `{{name}}` in one pass.

    An unknown name, or one inside a value, stays as text.
    """
    return VARIABLE.sub(lambda found: values.get(found[1], found[0]), prompt)
