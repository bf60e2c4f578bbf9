"""The keys that open something to read: a diff, a prompt, a log, a check's output."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tui_loop.errors import Stop
from tui_loop.protocol import controls as ct
from tui_loop.text import head, visible
from tui_loop.ui.tui.dialogs import Viewer
from tui_loop.ui.tui.paragraphs import MUTED, Paragraph, diff, facts, plain, prose
from tui_loop.ui.tui.run_app import RunApp
from tui_loop.ui.tui.trail import ItemHistory, ShownCheck, paragraphs_of

_MOST = 2_000_000  # characters


class ItemViews:
    """Opens the viewers.

    In its methods, `trails` are the selected item's histories, the latest first.
    """

    def __init__(self, app: RunApp) -> None:
        self._app = app

    @property
    def _project(self) -> Path:
        started = self._app.client.view.started
        return Path(started.project if started else "")

    async def _open(self, title: str, body: Iterable[Paragraph], *, at_end: bool = False) -> None:
        await self._app.push_screen(Viewer(title, list(body), at_end=at_end))

    async def diff(self, item: str, trails: list[ItemHistory]) -> None:
        state = self._app.state
        job = state.view.job_of(item)
        try:
            which, text = await self._difference(job.item if job else item, trails)
        except (Stop, OSError) as error:
            self._app.say(f"The diff cannot be read: {error}", "yellow")
            return
        if not text.strip():
            self._app.say("Nothing has changed yet." if job else "There is no diff for this.")
            return
        lines = text.split("\n")
        added = sum(line[:1] == "+" and line[:4] != "+++ " for line in lines)
        removed = sum(line[:1] == "-" and line[:4] != "--- " for line in lines)
        title = facts("Diff", state.view.label_of(item), which, f"+{added} -{removed}")
        await self._open(title, diff(visible(head(text, _MOST).replace("\r\n", "\n").rstrip("\n"))))

    async def _difference(self, item: str, trails: list[ItemHistory]) -> tuple[str, str]:
        from tui_loop.repo.git import Git
        from tui_loop.repo.history import History

        if live := await self._app.client.send(ct.GetDiff(item)):
            return "not committed yet", live.text
        if live.text and not self._app.client.view.ended:
            raise Stop(live.text)
        history = History(await Git.find_or_do_without(self._project))
        for trail in trails:
            if trail.commit:
                commit = trail.commit.commit
                return f"commit {commit[:7]}", await history.patch(commit)
            if trail.kept and trail.kept.ref:
                ref = trail.kept.ref
                return f"kept on {ref}", await history.patch(ref)
        return "", ""

    async def output(self, check: ShownCheck | None) -> None:
        if check is None or check.status in ("running", "waiting"):
            self._app.say("That check has not finished." if check else "No check has any output.")
            return
        body = plain(check.output) if check.output else plain("It printed nothing.", MUTED)
        await self._open(facts(check.command, check.status), body, at_end=True)

    async def session_file(self, kind: str, trails: list[ItemHistory]) -> None:
        """Open the latest session's "prompt" or "log"."""
        session = next((trail.session for trail in trails if trail.session), None)
        if session is None:
            self._app.say("No session has run for this.")
            return
        title = facts(kind.title(), session.label, session.role, f"attempt {session.attempt}")
        try:
            if kind == "prompt":
                body = list(prose(_end_of(session.prompt).decode(errors="replace")))
            else:
                body = await asyncio.to_thread(self._decoded, session.agent, session.log)
        except OSError as error:
            self._app.say(f"The {kind} cannot be read: {error.strerror}.", "yellow")
            return
        await self._open(title, body, at_end=kind == "log")

    def _decoded(self, agent: str, log: str) -> list[Paragraph]:
        from tui_loop.agents.base import Decoder
        from tui_loop.agents.registry import agent_named
        from tui_loop.protocol.events import Output

        decoder = Decoder()
        with suppress(Stop):  # an earlier run's agent may be configured no longer
            decoder = agent_named(agent, self._app.config).decoder(self._project)
        body = plain(log, MUTED)
        if os.path.getsize(log) > _MOST:
            body += plain("Only the end of this file is shown.", "yellow")
        for line in _end_of(log).split(b"\n"):
            if line and not line.startswith(b'{"type": "tui_loop"'):
                body += (
                    part for each in decoder.feed(line) for part in paragraphs_of(Output("", each))
                )
        body += (part for each in decoder.flush() for part in paragraphs_of(Output("", each)))
        return body


def _end_of(path: str) -> bytes:
    with Path(path).open("rb") as file:
        if (extra := os.fstat(file.fileno()).st_size - _MOST) > 0:
            file.seek(extra)
            file.readline()
        return file.read(_MOST)
