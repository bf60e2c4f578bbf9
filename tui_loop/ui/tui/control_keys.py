"""The keys that change the run: each becomes a control, after any text or confirmation."""

from __future__ import annotations

from pathlib import Path

from tui_loop.errors import SetupFault
from tui_loop.protocol import controls as ct
from tui_loop.text import one_line
from tui_loop.ui.tui.base import AnswerHandler
from tui_loop.ui.tui.dialogs import CLOSE, Choose, confirm
from tui_loop.ui.tui.hints import Hint
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, plain
from tui_loop.ui.tui.run_app import RunApp
from tui_loop.ui.tui.trail import heading

_DONE = {
    "retry": "{} will be tried again.",
    "skip": "{} is skipped.",
    "describe": "Noted for {}.",
}
_KEPT = "Its work so far is kept on a ref, and taken out of the tree."


class RunActions:
    def __init__(self, app: RunApp) -> None:
        self._app = app
        self._state = app.state

    def _is_over(self) -> bool:
        if self._state.view.ended:
            self._app.say("The run has ended. Start another to change anything.", "yellow")
        return bool(self._state.view.ended)

    async def send(self, control: ct.Control, done: str = "", refused: str = "") -> bool:
        """Send the control, say how it went, and return whether the run took it."""
        if self._is_over():
            return False
        reply = await self._app.client.send(control)
        if words := done if reply else reply.text or refused:
            self._app.say(words, "" if reply else "yellow")
        return reply.taken

    async def _write(
        self, title: str, body: list[Paragraph], verb: str, then: AnswerHandler
    ) -> None:
        from tui_loop.ui.tui.text_dialog import Write

        if not self._is_over():
            await self._app.push_screen(Write(title, body, then, verb=verb))

    def _about(self, item: str) -> list[Paragraph]:
        known = self._state.view.items.get(item) or self._state.view.job_of(item)
        return [heading(known.label, known.title)] if known else []

    def _name(self, item: str) -> str:
        return one_line(self._state.view.label_of(item), 30) or "the work"

    async def tick(self, item: str) -> None:
        name = self._name(item)
        if self._state.view.job_of(item):
            self._app.say(f"{name} is running. Its box is ticked when it passes.", "yellow")
        else:
            refused = f"There is nothing to tick in {name}."
            await self.send(ct.Tick(item), f"Changed the box of {name}.", refused)

    async def steer(self, control: ct.Steer) -> bool:
        """Send a retry, skip or describe. Stopping live work is confirmed first."""
        state, kind, item = self._state, control.kind, control.item
        name = self._name(item)
        done, refused = _DONE[kind].format(name), f"There is nothing to {kind} in {name}."
        if not state.view.job_of(item):
            return await self.send(control, done, refused)

        async def confirmed(_: str) -> None:
            if not state.view.job_of(item):
                self._app.say(f"{name} ended meanwhile, so nothing was done.", "yellow")
            elif await self.send(control, done, refused):
                self._app.drafts.pop(_describing(name), None)

        body = [*self._about(item), BLANK, *plain(f"This stops the live session. {_KEPT}")]
        yes = "Stop and skip" if kind == "skip" else "Stop and retry"
        await self._app.push_screen(confirm(f"Stop {name}?", body, yes, confirmed))
        return False

    async def describe(self, item: str) -> None:
        name = self._name(item)
        advice = Paragraph("The next attempt is told to avoid what you describe.", MUTED)
        await self._write(
            _describing(name),
            [*self._about(item), advice],
            "Retry",
            lambda text: self.steer(ct.Steer("describe", item, text)),
        )

    async def pause(self) -> None:
        await self.send(ct.Pause(not self._state.view.pausing))

    async def message(self) -> None:
        async def send(text: str) -> bool:
            refused = "This run starts no session itself, so nobody would read it."
            return await self.send(ct.AddMessage(text), refused=refused if text.strip() else "")

        advice = Paragraph("It goes into the next prompt. The live session is not stopped.", MUTED)
        await self._write("Message for the agent", [advice], "Send", send)

    def _has_plan(self) -> bool:
        if not self._is_over() and not self._state.view.plan:
            self._app.say("No plan is being run just now.", "yellow")
        return bool(self._state.view.plan)

    async def add(self) -> None:
        async def send(text: str) -> bool:
            return await self.send(ct.AddTask(text), "Added.", "No task can be added just now.")

        if self._has_plan():
            advice = Paragraph("It is written to the plan, and runs in its turn.", MUTED)
            await self._write("Add a task", [advice], "Add", send)

    def edit(self) -> None:
        if not self._app.editing and self._has_plan():
            self._app.editing = True
            self._app.run_worker(self._edit())

    async def _edit(self) -> None:
        from textual.app import SuspendNotSupported

        from tui_loop.ui.tui import editor

        app, path = self._app, Path(self._state.view.plan)
        try:
            words, problem = editor.command(), ""
            with app.batch_update(), app.suspend():
                await app.client.send(ct.EditPlan(True))
                try:
                    code = await editor.edit(words, path, app.signalled)
                    problem = f"The editor exited with code {code}." if code else ""
                except OSError as error:
                    problem = f"The editor would not start: {error.strerror}. Check $EDITOR."
                finally:
                    app.client.send(ct.EditPlan(False))
        except (SetupFault, SuspendNotSupported) as error:
            problem = str(error)
        finally:
            self._app.editing = False
        app.restore_screen()
        if problem:
            app.say(problem, "yellow")

    async def quit(self) -> None:
        """Ask whether to stop the run or to leave it going."""
        view = self._state.view

        async def leave_or_stop(choice: str) -> None:
            if view.ended or choice == "leave":
                self._app.exit()
            else:
                await self.send(ct.StopRun())

        if view.ended or (view.failure and not view.lanes and self._app.started_the_run):
            await leave_or_stop("stop")  # no work is running, so there is nothing to ask
            return
        body = [line for lane in view.lanes for line in self._about(lane)]
        if body:
            body.append(BLANK)
        body += plain("If you leave it going, 'tui-loop attach' brings this screen back.")
        body += plain("If you stop it, its work is kept, and the same command goes on from here.")
        hints = [
            Hint("l", "Leave it going", "leave"),
            Hint("y", "Stop the run", "stop", "yellow"),
            Hint("n", "No", CLOSE),
        ]
        title = "Quit while work is running?" if view.lanes else "Quit?"
        dialog = Choose(title, body, hints, leave_or_stop, classes="-asking")
        dialog.hints.hints.pop()  # Esc works too, and needs no hint beside "No"
        await self._app.push_screen(dialog)


def _describing(name: str) -> str:
    return f"What went wrong in {name}?"
