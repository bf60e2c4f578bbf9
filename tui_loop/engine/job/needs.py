"""What a command needs that it does not get, and the one question that asks for all of it."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import Literal

from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.job.needed_variables import named_in
from tui_loop.engine.run.run import Run
from tui_loop.engine.run.sandbox_openings import Fix, fix_named_by
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.text import last_lines, listing

_IS_SAVED = "Your answer is saved."


@dataclass(frozen=True, slots=True)
class Needs:
    variables: list[str] = field(default_factory=list)
    fix: Fix | None = None

    def __bool__(self) -> bool:
        return bool(self.variables or self.fix)


class NeedsAnAnswer(SetupFault):
    """A command lacks something that only the person can give."""

    def __init__(self, advice: str, detail: str) -> None:
        super().__init__(f"{advice}\n{detail}".strip())
        self.advice = advice


async def require(run: Run, needs: Needs, who: str, detail: str) -> bool:
    """Ask for what a trial has shown to be needed, and return whether it is given.

    The person may keep a variable to themselves. But no run goes on with a command that only the
    sandbox breaks, so that raises SetupFault.
    """
    problem = f"{who} does worse in the sandbox than outside."
    if needs.variables:
        more = ", and the sandbox is in its way too" if needs.fix else ""
        problem = f"{who} needs {listing(needs.variables)}{more}."
    after_no = _IS_SAVED if needs.variables else "A yes is saved, and a no ends this run."
    is_given = await _ask(run, needs, problem, detail, after_no)
    if is_given is None or not (is_given or needs.variables):
        raise NeedsAnAnswer(_advice(run, needs, problem), detail)
    return is_given


async def offer_what_is_named(
    space: Workspace, who: str, output: str, line: str = ""
) -> Literal["yes", "no", "nothing to ask"]:
    """Ask for the withheld variables and the closed paths that a failure names.

    This is for code that may not be tried with them first. `line` is the command that failed.
    """
    run, text = space.run, f"{line}\n{output}"
    variables = [name for name in named_in(text, run.variables.undecided) if "_" in name]
    fix = fix_named_by(run, space.clean.git.root, text)
    needs = Needs(variables, fix)
    if not needs:
        return "nothing to ask"
    named = listing([*variables, *(fix.opening.paths if fix else ())])
    problem = f"{who} fails, and names {named}."
    detail = last_lines(output, 20)
    if (is_given := await _ask(run, needs, problem, detail, _IS_SAVED)) is None:
        otherwise = "If that is not the cause, run tui-loop at a terminal once, and answer no."
        raise NeedsAnAnswer(f"{_advice(run, needs, problem)}\n{otherwise}", detail)
    if fix and not is_given:
        await run.sandbox.remember_refusal(fix.opening)
    return "yes" if is_given else "no"


async def _ask(run: Run, needs: Needs, problem: str, detail: str, after_no: str) -> bool | None:
    """Ask, and remember the answer. Return whether it is yes, or None if nobody has answered."""
    steps = []
    if needs.variables:
        steps.append(f"pass on {listing(needs.variables)}")
    if needs.fix:
        steps.append(f"set {needs.fix.setting}")
    question = " and ".join(steps)
    answer = await run.questions.ask(
        "sandbox" if needs.fix else "variables",
        f"{problem} {question[0].upper()}{question[1:]} for this project?",
        default="no",
        wait=run.config.timeouts.approval,
        detail=detail,
        why=" ".join([*_effects_of(needs), after_no]),
    )
    if answer.unanswered:
        return None
    is_yes = answer.option == "yes"
    await run.variables.remember(needs.variables, is_yes=is_yes)
    if is_yes and needs.fix:
        await run.sandbox.remember(needs.fix.opening)
    return is_yes


def _effects_of(needs: Needs) -> list[str]:
    effects = []
    if needs.fix:
        effects.append(needs.fix.cause)
        if needs.fix.opening.paths:
            effects.append("A yes opens that to any code that an agent writes.")
    if needs.variables:
        effects.append(f"Any code that an agent writes can then read {listing(needs.variables)}.")
    return effects


def _advice(run: Run, needs: Needs, problem: str) -> str:
    lines = [problem]
    if needs.variables:
        line = f"env.keep = {json.dumps([*run.config.env.keep, *needs.variables])}"
        lines.append(
            f"What runs the agent's code does not get {listing(needs.variables)} from your "
            f"environment. To allow it, set {line} in {PROJECT_FILE}."
        )
    if needs.fix:
        lines += [needs.fix.cause, needs.fix.advice]
    return "\n".join(lines)
