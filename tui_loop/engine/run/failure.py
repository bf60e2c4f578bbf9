"""The question that follows a failed task."""

from __future__ import annotations

from typing import get_args

from tui_loop import errors
from tui_loop.engine.run.run import Run
from tui_loop.protocol.controls import Control, Steer, Steering, StopRun
from tui_loop.protocol.events import FAILURE, Option, StateChanged

_OPTIONS = (
    Option("retry", "Retry", "r"),
    Option("describe", "Describe", "d", "What went wrong?"),
    Option("skip", "Skip", "s"),
    Option("stop", "Stop", "q"),
)


async def ask_after_failure(run: Run, item: str, message: str) -> Steer | None:
    """Return what the person wants done with the item, or None if the run is to end."""
    questions = run.questions
    if not questions.watched:
        return None

    def take_as_answer(control: Control) -> bool:
        asked = next((each for each in questions.open if each.kind == FAILURE), None)
        if asked and isinstance(control, Steer) and control.item in ("", item):
            return questions.answer(asked.id, control.kind, control.text, by=run.controls.sender)
        if isinstance(control, StopRun):
            run.stop(errors.FAILED, message)
        return isinstance(control, StopRun)

    title, job = message.partition("\n")[0], run.view.jobs.get(item)
    run.emit(StateChanged("failed", item, detail=title))
    with run.controls.handled_by(take_as_answer):
        answer = await questions.ask(
            FAILURE, title, _OPTIONS, default="stop", why=job.reason if job else "", item=item
        )
    wanted = "retry" if answer.option == "describe" and not answer.text else answer.option
    for kind in get_args(Steering):
        if kind == wanted:
            run.emit(StateChanged("working"))
            return Steer(kind, item, answer.text)
    return None
