"""The keys that change the run: each becomes a control, after any text or confirmation."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tui_loop.engine.run.controls import Control
from tui_loop.errors import SetupFault
from tui_loop.text import one_line
from tui_loop.ui.tui.base import Then
from tui_loop.ui.tui.dialogs import confirm
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, plain
from tui_loop.ui.tui.trail import heading

if TYPE_CHECKING:
    from tui_loop.ui.tui.app import LoopApp

_DONE = {
    "retry": "{} will be tried again.",
    "skip": "{} is skipped.",
    "describe": "Noted for {}.",
    "tick": "Changed the box of {}.",
}
_KEPT = "Its work so far is kept on a ref, and taken out of the tree."


class Steering:
    def __init__(self, app: LoopApp) -> None:
        self._app = app
        self._run = app.the_run
        self._state = app.state
        self.editing = False

    def _is_over(self) -> bool:
        if self._state.view.ended:
            self._app.say("The run has ended. Start another to change anything.", "yellow")
        return bool(self._state.view.ended)

    def send(self, control: Control, done: str = "", refused: str = "") -> bool:
        if self._is_over():
            return False
        taken = self._run.controls.send(control)
        if words := done if taken else refused:
            self._app.say(words, "" if taken else "yellow", unless_told=True)
        return taken

    async def _write(self, title: str, body: list[Paragraph], verb: str, then: Then) -> None:
        from tui_loop.ui.tui.writing import Write

        if not self._is_over():
            await self._app.push_screen(Write(title, body, then, verb=verb))

    def _about(self, item: str) -> list[Paragraph]:
        known = self._state.view.items.get(item) or self._state.view.job_of(item)
        return [heading(known.label, known.title)] if known else []

    async def steer(self, kind: str, item: str, text: str = "") -> bool:
        """Retry, skip, describe or tick. Stopping live work is confirmed first."""
        state = self._state
        name = one_line(state.view.label_of(item), 30) or "the work"
        control = Control(kind, item, text)
        done, refused = _DONE[kind].format(name), f"There is nothing to {kind} in {name}."
        if not state.view.job_of(item):
            return self.send(control, done, refused)
        if kind == "tick":
            self._app.say(f"{name} is running. Its box is ticked when it passes.", "yellow")
            return False

        async def confirmed(_: str) -> None:
            if not state.view.job_of(item):
                self._app.say(f"{name} ended meanwhile, so nothing was done.", "yellow")
            elif self.send(control, done, refused):
                self._app.drafts.pop(_describing(name), None)

        body = [*self._about(item), BLANK, *plain(f"This stops the live session. {_KEPT}")]
        yes = "Stop and skip" if kind == "skip" else "Stop and retry"
        await self._app.push_screen(confirm(f"Stop {name}?", body, yes, confirmed))
        return False

    async def describe(self, item: str) -> None:
        name = one_line(self._state.view.label_of(item), 30) or "the work"
        advice = Paragraph("The next attempt is told to avoid what you describe.", MUTED)
        await self._write(
            _describing(name),
            [*self._about(item), advice],
            "Retry",
            lambda text: self.steer("describe", item, text),
        )

    def pause(self) -> None:
        self.send(Control("resume" if self._run.paused else "pause"))

    async def message(self) -> None:
        async def send(text: str) -> bool:
            return self.send(Control("message", text=text))

        advice = Paragraph("It goes into the next prompt. The live session is not stopped.", MUTED)
        await self._write("Message for the agent", [advice], "Send", send)

    def _has_plan(self) -> bool:
        if not self._is_over() and self._run.plan_path is None:
            self._app.say("No plan is being run just now.", "yellow")
        return self._run.plan_path is not None

    async def add(self) -> None:
        async def send(text: str) -> bool:
            return self.send(Control("add", text=text), "Added.", "No task can be added just now.")

        if self._has_plan():
            advice = Paragraph("It is written to the plan, and runs in its turn.", MUTED)
            await self._write("Add a task", [advice], "Add", send)

    def edit(self) -> None:
        if not self.editing and self._has_plan():
            self.editing = True
            self._app.run_worker(self._edit())

    async def _edit(self) -> None:
        from textual.app import SuspendNotSupported

        from tui_loop.ui.tui import editor

        app, path = self._app, self._run.plan_path
        try:
            words, problem = editor.command(), ""
            assert path
            with app.batch_update(), app.suspend():
                self._run.controls.send(Control("editing"))
                try:
                    code = await editor.edit(words, path, app.signalled)
                    problem = f"The editor exited with code {code}." if code else ""
                except OSError as error:
                    problem = f"The editor would not start: {error.strerror}. Check $EDITOR."
                finally:
                    self._run.controls.send(Control("edited"))
        except (SetupFault, SuspendNotSupported) as error:
            problem = str(error)
        finally:
            self.editing = False
        app.come_back()
        if problem:
            app.say(problem, "yellow")

    async def quit(self) -> None:
        async def stop(_: str = "") -> None:
            if self._run.ended:
                self._app.exit()
            else:
                self._run.controls.send(Control("stop"))

        state = self._state
        checking = any(check.status == "running" for check in state.log.checks.values())
        if state.view.ended or not (state.view.lanes or checking):
            await stop()
            return
        body = [line for lane in state.view.lanes for line in self._about(lane)]
        body += [BLANK] if body else []
        body += plain("Unfinished work is kept, and the same command goes on from here.")
        await self._app.push_screen(confirm("Quit while work is running?", body, "Quit", stop))


def _describing(name: str) -> str:
    return f"What went wrong in {name}?"
