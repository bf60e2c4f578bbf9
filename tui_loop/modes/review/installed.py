"""Asking an installed agent for findings, so that reviews need no second account."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from tui_loop.agents.choice import Choice
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Place, Request
from tui_loop.engine.turn.turn import turn
from tui_loop.modes.review.findings import (
    NotReviewed,
    ReviewFinding,
    UnusableReply,
    answer_schema,
    findings_in,
)

_TRIES = 3


class InstalledReviewer:
    def __init__(self, run: Run, cli: str) -> None:
        run.agent(cli).find_program()
        self._run = run
        self._choice = Choice(cli, run.config.reviewer.model)

    def __str__(self) -> str:
        return f"{self._choice}, the installed agent"

    async def close(self) -> None:
        """Do nothing: each session ends with its review."""

    async def review(self, prompt: str) -> list[ReviewFinding]:
        """Return the agent's findings.

        It runs in an empty folder, as the next task is changing the project.
        """
        asking, problem = prompt, UnusableReply("")
        for tried in range(1, _TRIES + 1):
            with tempfile.TemporaryDirectory(prefix="tui-loop-review-") as folder:
                request = Request(
                    prompt=asking,
                    choice=self._choice,
                    place=Place(Path(folder), Path(folder)),
                    item="review",
                    label="review",
                    role="reviewer",
                    attempt=tried,
                    read_only=True,
                    schema=answer_schema(),
                    may_switch=False,
                    in_background=True,
                )
                reply = await turn(self._run, request)
            if reply.fault:
                raise NotReviewed(reply.fault.message)
            try:
                said = reply.message if reply.structured is None else json.dumps(reply.structured)
                return findings_in(said)
            except UnusableReply as unusable:
                asking, problem = unusable.as_feedback(prompt), unusable
        raise problem
