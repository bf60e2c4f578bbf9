"""The generated plan. No evidence goes into it, so none can add a task or a tag."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from tui_loop.modes.investigate.findings import PERSON, ReproductionStep
from tui_loop.plan.actions import GATED

RESEARCH = "Research the error"
REPRODUCE = "Reproduce the bug"
INSTRUMENT = "Instrument the code"
ISOLATE = "Isolate the fault"
INSPECT = "Inspect it live and confirm the cause"
FIX = "Fix the confirmed cause"
CLEAN_UP = "Clean up"

_BODIES = {
    RESEARCH: """
        Search the web for the exact messages, stack frames and symptoms, leaving out whatever is
        private, and read the code that they point to. Write what others found, and your
        hypotheses with the likeliest first, in NOTES.md. Change no code.""",
    REPRODUCE: """
        Find the smallest trigger, and report it as `reproduction`. It is replayed now, when it
        must fail, and after the fix, when it must pass. Say in NOTES.md what it does. Change no
        code.""",
    INSTRUMENT: """
        Log at the boundaries between the stages that the trigger passes through, to find the
        first place where something is wrong. Say in NOTES.md where that is. Do not fix it yet.""",
    ISOLATE: """
        Try each suspect part on its own, with a small probe. Say in NOTES.md what each probe
        showed, and report what that rules out as `eliminated`. Do not fix it yet.""",
    INSPECT: """
        Look at the program as it fails: its stacks, its state, its interface. When an experiment
        has confirmed the cause, put the proof in NOTES.md and report `cause`. If you first need
        something seen, report `observe`. Do not fix it yet.""",
    FIX: """
        Fix the confirmed cause, and not its symptom, with the smallest change that does. Add a
        regression test where the project has a place for one.""",
    CLEAN_UP: """
        Take out the logging and the scaffolding that this investigation put into the project's
        code. The fix, its regression test and NOTES.md stay. If there is none, change nothing.""",
}


def lines(titles: Iterable[str]) -> list[str]:
    return [
        line
        for title in titles
        for line in (f"- [ ] {title}", *(f"  {text}" for text in _body(title).splitlines()))
    ]


def _body(title: str) -> str:
    return textwrap.dedent(_BODIES[title]).strip()


def first_plan(*, reproduced: bool) -> str:
    titles = [title for title in _BODIES if title != REPRODUCE or not reproduced]
    return "\n".join(["# Investigation", "", *lines(titles), ""])


def next_round(number: int) -> list[str]:
    return ["", f"## Round {number}", "", *lines([INSPECT, FIX, CLEAN_UP])]


def observation(step: ReproductionStep) -> str:
    if step.action != PERSON:
        return f"- [ ] {GATED} [AUTO:{step.action}] {step.args.strip()}"
    return "- [ ] [USER] " + " ".join(step.args.split()).replace("[", "(").replace("]", ")")
