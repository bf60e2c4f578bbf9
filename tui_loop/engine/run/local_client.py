"""A client in the run's own process."""

from __future__ import annotations

import asyncio
import signal

from tui_loop.engine.run.run import Run
from tui_loop.errors import Stop
from tui_loop.protocol import controls as ct
from tui_loop.protocol.client import RUN_HAS_ENDED, Listener
from tui_loop.protocol.controls import ControlReply


class LocalClient:
    def __init__(self, run: Run, name: str, *, remote: bool = False) -> None:
        """Connect to the run. `name` is recorded with each answer that comes through this client.

        `remote` is for Telegram and `attach`, as opposed to the terminal that started the run.
        """
        self._remote = remote
        self.view, self.folder = run.view, run.record.folder
        self._run, self._name = run, name

    def subscribe(self, listener: Listener) -> None:
        self._run.subscribe(listener)

    def send(self, control: ct.Control) -> asyncio.Future[ControlReply]:
        if isinstance(control, ct.GetDiff):
            return asyncio.ensure_future(self._diff(control.item))
        reply: asyncio.Future[ControlReply] = asyncio.get_running_loop().create_future()
        is_late = self.view.ended and control != ct.Attend(False)
        reply.set_result(RUN_HAS_ENDED if is_late else self._apply(control))
        return reply

    def close(self) -> None:
        """Tell the run that this client has gone, with its editor and its person."""
        self.send(ct.EditPlan(False))
        self.send(ct.Attend(False))

    def _apply(self, control: ct.Control) -> ControlReply:
        run = self._run
        match control:
            case ct.GiveAnswer(question, option, text):
                if not run.questions.answer(question, option, text, by=self._name):
                    return ControlReply(
                        False, "Too late: that question no longer waits for an answer."
                    )
            case ct.Attend(present=True):
                run.questions.attend(self, watching=control.watching, remote=self._remote)
            case ct.Attend():
                run.questions.leave(self)
            case ct.PersonIsBack():
                run.questions.person_is_back()
            case ct.Warn():
                run.notice(control.text, "warning", once=True, summary=control.summary)
            case ct.Interrupt(number):
                if number not in list(signal.Signals):
                    return ControlReply(False, f"There is no signal {number}.")
                run.interrupt(number)
            case ct.EditPlan():
                return self._edit_plan(control)
            case _:
                return run.controls.send(control, by=self._name)
        return ControlReply(True)

    def _edit_plan(self, control: ct.EditPlan) -> ControlReply:
        """Tell the mode when the first editor opens the plan, and when the last one closes it."""
        controls = self._run.controls
        was_open = bool(controls.editors)
        if control.is_open:
            controls.editors.add(self)
        else:
            controls.editors.discard(self)
        if was_open == bool(controls.editors):
            return ControlReply(True)
        return controls.send(control, by=self._name)

    async def _diff(self, item: str) -> ControlReply:
        live = self._run.diffs.get(item)
        try:
            return ControlReply(True, await live()) if live else ControlReply(False)
        except (Stop, OSError) as error:
            return ControlReply(False, str(error))
