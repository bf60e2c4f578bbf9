"""Making observations in a workspace: by the probe, behind the gate, or else by the person."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from tui_loop.engine.job.job import Attempt
from tui_loop.engine.job.needs import NeedsAnAnswer, offer_what_is_named
from tui_loop.engine.run.sandbox_openings import suggest_fix
from tui_loop.engine.tasks.action_gate import ActionGate
from tui_loop.engine.tasks.open_questions import NotAnswered, OpenQuestions
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.gate.rules import Rule
from tui_loop.observe.actions import Action
from tui_loop.observe.probe import Observation, Probe
from tui_loop.observe.tools import Unavailable
from tui_loop.protocol.events import (
    Answer,
    CheckEnded,
    CheckStarted,
    Option,
    StateChanged,
)
from tui_loop.text import one_line

_OPTIONS = (
    Option("done", "Done", "y"),
    Option(
        "observed", "Done, with an observation", "o", "What did you observe?", must_be_chosen=True
    ),
    Option("failed", "It failed", "n", "What went wrong?"),
)
_GOES_ON = "What you observe goes to the tasks after it."
_SCOPE = "observe"


class Observer:
    """Its browser page lasts as long as the run."""

    def __init__(
        self,
        space: Workspace,
        open_questions: OpenQuestions | None = None,
        pictures: Path | None = None,
    ) -> None:
        """`open_questions` is for a run that keeps going. `pictures` is for the screenshots."""
        run = space.run
        self._space = space
        self._gate = ActionGate()
        self._open_questions = open_questions
        pictures = pictures or run.record.folder / "screenshots"
        wrap = run.sandbox.app_wrapper(space.git.root)
        self.probe = Probe(space.project, self._variables, run.config.observe, pictures, wrap)
        # The run's folder is outside the sessions' project.
        pattern = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(pictures.resolve())) + "/*.png"
        run.rules.allow.append(Rule(f"Read({pattern})", "Read", pattern))
        run.cleanup.push_async_callback(self.probe.close)

    async def ask(
        self, attempt: Attempt, title: str, detail: str = "", why: str = ""
    ) -> Observation:
        job = attempt.job
        await self.require_answer(job.item, job.label, title, detail, why)
        answer = self._open_questions.take(job.item) if self._open_questions else None
        answer = answer or await self._put(job.item, job.label, title, detail, why)
        if answer.option == "failed":
            seen = Observation(False, "The person says that it failed", answer.text)
        else:
            seen = Observation(True, "", answer.text)
        return await self.probe.crashed_app(seen, may_have_quit=True) or seen

    async def require_answer(
        self, item: str, label: str, title: str, detail: str, why: str = ""
    ) -> None:
        """If the run keeps going, ask the question, and raise NotAnswered while it is open."""
        if self._open_questions is None:
            return
        run = self._space.run
        # Other work will end an app that was launched for the person, so first wait for an answer.
        is_shown_an_app = self.probe.has_apps and not run.questions.away
        put = partial(self._put, item, label, title, detail, why)
        if not await self._open_questions.ask(
            item, put, run.config.timeouts.approval * is_shown_an_app
        ):
            raise NotAnswered(f"This needs a person: {one_line(title, 300)}")

    async def _put(self, item: str, label: str, title: str, detail: str, why: str) -> Answer:
        reasons = [why or "This task is yours", await self._space.target.where_to_look(), _GOES_ON]
        return await self._space.run.questions.ask(
            "user",
            title,
            _OPTIONS,
            default=None,
            detail=detail,
            syntax="markdown",
            why=". ".join(filter(None, reasons)),
            item=item,
            label=label,
        )

    async def act(
        self, attempt: Attempt, action: Action, *, gated: bool, is_replay: bool = False
    ) -> Observation:
        """Do the action, and return what was seen.

        `gated` asks the gate first, as a session wrote it.
        """
        in_workspace = replace(action, target=self._space.checks.relocate(action.target))
        if gated:
            await self._gate.require_approval(attempt, in_workspace)
        run, item, name = attempt.job.run, attempt.job.item, str(action)
        began, seen, lack = time.monotonic(), None, ""
        run.emit(StateChanged("checking", item))
        run.emit(CheckStarted(item, name, name, _SCOPE))
        try:
            seen = await self.probe.do(in_workspace, is_replay=is_replay)
        except Unavailable as unavailable:
            lack = str(unavailable)
        finally:
            took = time.monotonic() - began
            if seen is None:
                run.emit(CheckEnded(item, name, name, _SCOPE, "stopped", took, lack))
            else:
                status: Literal["passed", "failed"] = "passed" if seen.ok else "failed"
                run.emit(CheckEnded(item, name, name, _SCOPE, status, took, str(seen)))
        if seen is None:
            run.notice(f"{lack}, so this goes to you.", "warning", item=item)
            return await self.ask(attempt, action.in_words, why=lack)
        if seen.ok:
            run.notice(seen.headline, item=item)
        elif action.name in ("run_cli", "run_gui"):
            if await self._gets_what_it_names(seen.detail):
                return await self.act(attempt, action, gated=gated, is_replay=is_replay)
            suggest_fix(run, self._space.git.root, "An observed app", seen.detail)
        return seen

    async def _gets_what_it_names(self, output: str) -> bool:
        """Ask once for a variable or a path that a failed app names. Return whether it is given.

        An app cannot be tried at the start, and an agent's code gets no rights just for a try.
        """
        try:
            answer = await offer_what_is_named(self._space, "The app", output)
        except NeedsAnAnswer as fault:
            raise NotAnswered(f"This needs a person. {fault.advice}") from None
        self.probe.use_variables(self._variables)
        return answer == "yes"

    @property
    def _variables(self) -> dict[str, str]:
        # Python would take its cached code for an edit of the same size, made in the same second.
        return self._space.checks.env | {"PYTHONDONTWRITEBYTECODE": "1"}
