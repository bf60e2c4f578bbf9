"""Showing the person the run's questions, and at the end its summary."""

from __future__ import annotations

import time

from tui_loop.protocol import controls as ct
from tui_loop.protocol import events as ev
from tui_loop.ui.summary import summary
from tui_loop.ui.tui.approvals import countdown
from tui_loop.ui.tui.dialogs import Choose, Viewer
from tui_loop.ui.tui.hints import Hint
from tui_loop.ui.tui.paragraphs import BLANK, MUTED, Paragraph, facts, highlighted, plain
from tui_loop.ui.tui.run_app import RunApp

_HANDS_OFF = 1.0  # seconds since the last key, before a dialog may come up by itself
_TITLES = {
    "user": "Your task",
    "resume": "Resume",
    "agent": "The agent asks",
    "red-start": "Failing checks",
}
_SUMMARY = "summary"


def _in_full(question: ev.Question) -> list[Paragraph]:
    body = plain(question.title, "bold")
    if question.why:
        body += plain(question.why, MUTED)
    if question.detail:
        body += [BLANK, *highlighted(question.detail, question.syntax)]
    return body


class ScreenQuestions:
    def __init__(self, app: RunApp) -> None:
        self._app = app
        self._state = app.state
        self._offered: set[str] = set()  # these come up again only when the person asks
        self._open: tuple[ev.Question, Choose] | None = None

    def _waiting(self) -> list[ev.Question]:
        return [each for each in self._state.questions.values() if each.kind != "approval"]

    async def update(self) -> None:
        app, state = self._app, self._state
        if self._open and app.screen is self._open[1]:
            question, dialog = self._open
            if question.id in state.questions:
                dialog.note = countdown(question, state.clock())
                dialog.annotate()
            else:
                dialog.close()
                app.say("That question no longer waits for an answer.")
        elif isinstance(app.screen, Viewer):
            waiting = state.questions or state.view.failure
            app.screen.annotate("the run needs you" if waiting else "")
        self._offered &= {*state.questions, _SUMMARY}
        if app.is_at_rest and time.monotonic() - app.last_key >= _HANDS_OFF:
            fresh = next((each for each in self._waiting() if each.id not in self._offered), None)
            if fresh:
                await self._ask(fresh, unasked=True)
            elif state.view.ended and _SUMMARY not in self._offered:
                await self._sum_up(state.view.ended)

    async def reopen(self) -> None:
        if waiting := self._waiting():
            await self._ask(waiting[0], unasked=False)
        elif self._state.view.ended:
            await self._sum_up(self._state.view.ended)
        else:
            self._app.say("No question is waiting.")

    async def _ask(self, question: ev.Question, *, unasked: bool) -> None:
        self._offered.add(question.id)
        dialog = Choose(
            facts(
                _TITLES.get(question.kind, question.kind.replace("-", " ").capitalize()),
                question.label,
            ),
            _in_full(question),
            [Hint(each.key, each.label, f"option:{each.id}") for each in question.options],
            lambda action: self.choose(question, action.removeprefix("option:")),
            escape="Later",
            unasked=unasked,
            classes="-asking",
        )
        dialog.note = countdown(question, self._state.clock())
        self._open = question, dialog
        await self._app.push_screen(dialog)

    async def choose(self, question: ev.Question, chosen: str) -> None:
        option = next((each for each in question.options if each.id == chosen), None)
        if option is None:
            self._app.say("This question does not offer that.", "yellow")
            return

        async def answer(text: str) -> bool:
            reply = await self._app.client.send(ct.GiveAnswer(question.id, option.id, text))
            if not reply:
                self._app.say(reply.text, "yellow")
            return reply.taken

        if not option.text:
            await answer("")
            return
        from tui_loop.ui.tui.text_dialog import Write

        self._offered.discard(question.id)  # cancelling the text goes back to the question
        # A draft is the question's own text, so it would show twice.
        about = plain(question.title, MUTED) if option.draft else _in_full(question)
        await self._app.push_screen(
            Write(option.text, about, answer, draft=option.draft, may_be_empty=True)
        )

    async def _sum_up(self, ended: ev.RunEnded) -> None:
        async def leave(_: str) -> None:
            self._app.exit()

        self._offered.add(_SUMMARY)
        colour, kind = {0: ("green", "-done"), 4: ("yellow", "-asking")}.get(
            ended.code, ("red", "-failed")
        )
        body = plain(ended.message, f"bold {colour}")
        if lines := summary(self._state.view):
            body.append(BLANK)
        for line in lines:
            glyph = line.text[:2] if line.text[:2] in ("✓ ", "✗ ", "- ") else ""
            lead = glyph or " " * (len(line.text) - len(line.text.lstrip(" ")))
            style = line.style
            if style == "dim":
                style = MUTED
            elif glyph == "✓ ":
                style = ""
            body += plain(line.text[len(lead) :], style, lead, line.style)
        hints = [Hint(self._app.keys["quit"] or "q", "Quit", "quit")]
        await self._app.push_screen(
            Choose("Summary", body, hints, leave, escape="Look around", classes=kind)
        )
