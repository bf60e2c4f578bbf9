"""Checking that every name in a workflow refers to something."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop.agents.registry import agent_named
from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.modes.workflow.model import VARIABLE, Phase, Workflow
from tui_loop.text import did_you_mean

_PLAIN = ("INPUT", "ITERATION", "VALIDATION_OUTPUT")
_WITH_ID = ("PHASE_OUTPUT", "STEP_OUTPUT")
_LOOKS_LIKE_ONE = re.compile(r"\s*[A-Za-z_]\w*\s*(:[^:]*)?")
_MOST_TOLD = 20


class FileProblems:
    """What is wrong with one file, each with its place."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._errors: dict[str, None] = {}
        self.warnings: dict[str, None] = {}

    def _placed(self, place: str, text: str) -> str:
        return ": ".join(filter(None, (str(self._path), place, text)))

    def error(self, place: str, text: str) -> None:
        self._errors[self._placed(place, text)] = None

    def warn(self, place: str, text: str) -> None:
        self.warnings[self._placed(place, text)] = None

    def raise_errors(self) -> None:
        if errors := list(self._errors):
            more = [f"... and {len(errors) - _MOST_TOLD} more."] if errors[_MOST_TOLD:] else []
            raise BadInput("\n".join([*errors[:_MOST_TOLD], *more]))


def no_such_phase(workflow: Workflow, name: str) -> str:
    return f"there is no phase '{name}'.{did_you_mean(name, list(workflow.phases))}"


def check_references(workflow: Workflow, found: FileProblems) -> None:
    reachable = {phase.id for phase in workflow.reachable()}
    for phase in workflow.phases.values():
        place = f"phase '{phase.id}'"
        named = [("on_complete", phase.on_complete), ("on_exhausted", phase.on_exhausted)]
        for key, name in (*named, *(("context", each) for each in phase.context)):
            if name is not None and name not in workflow.phases:
                found.error(f"{place}, {key}", no_such_phase(workflow, name))
        if phase.id not in reachable:
            found.warn(place, "it is unreachable: no on_complete or on_exhausted leads to it.")
        _check_command(phase.validation, f"{place}, validation", found)
        for number, step in enumerate(phase.steps):
            here = f"{place}, step '{step.id}'"
            _check_command(step.command, here, found)
            for name in VARIABLE.findall(step.prompt):
                _check_variable(workflow, phase, number, name, here, found)


def _check_command(line: str, place: str, found: FileProblems) -> None:
    for name in VARIABLE.findall(line):
        if name.partition(":")[0] in (*_PLAIN, *_WITH_ID):
            found.warn(
                place,
                f"{{{{{name}}}}} is not filled in in a command. Use $TUI_LOOP_INPUT, or the files "
                "in $TUI_LOOP_RUN_DIR.",
            )


def _check_variable(
    workflow: Workflow, phase: Phase, step: int, name: str, place: str, found: FileProblems
) -> None:
    kind, colon, target = name.partition(":")
    written = f"{{{{{name}}}}}"
    stays = f"{written} stays as text"
    if kind == "PHASE_OUTPUT" and colon:
        if target not in workflow.phases:
            found.error(place, f"{written}: {no_such_phase(workflow, target)}")
        elif not phase.sees(target):
            found.warn(place, f"{stays}: add '{target}' to this phase's context.")
    elif kind == "STEP_OUTPUT" and colon:
        everywhere = [each.id for other in workflow.phases.values() for each in other.steps]
        if target not in everywhere:
            hint = did_you_mean(target, [each.id for each in phase.steps])
            found.error(place, f"{written}: there is no step '{target}'.{hint}")
        elif all(each.id != target for each in phase.steps[:step]):
            found.warn(place, f"{stays}: '{target}' is not an earlier step of this phase.")
    elif name not in _PLAIN and _LOOKS_LIKE_ONE.fullmatch(name):
        known = ", ".join([*_PLAIN, *(f"{each}:id" for each in _WITH_ID)])
        found.warn(place, f"unknown variable {stays}. The variables are {known}.")


def check_engines(workflow: Workflow, config: Config) -> None:
    """Raise BadInput if the workflow names an agent that the config does not know."""
    found = FileProblems(workflow.path)
    for phase in workflow.reachable():
        for step in phase.steps:
            try:
                if step.prompt:
                    agent_named(workflow.choice(phase, step).cli, config)
            except BadInput as error:
                if step.agent.engine:
                    found.error(f"phase '{phase.id}', step '{step.id}', agent", str(error))
                elif phase.agent.engine:
                    found.error(f"phase '{phase.id}', agent", str(error))
                elif workflow.agent.engine:
                    found.error("agent", str(error))
                else:
                    raise
    found.raise_errors()
