"""Making observations in a workspace: by the probe, behind the gate, or else by the person."""

from __future__ import annotations

import re
import time
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt
from tui_loop.engine.tasks.waiting import NotAnswered, OpenQuestions
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.gate.call import Call
from tui_loop.gate.rules import Rule
from tui_loop.observe.actions import Action
from tui_loop.observe.probe import Observation, Probe
from tui_loop.observe.tools import Unavailable
from tui_loop.protocol.events import (
    Answer,
    CheckEnded,
    CheckStarted,
    Decided,
    Event,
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


class ActionDenied(Exception):
    """The gate did not let an action through, so nothing was observed."""


class Observer:
    _all: dict[Workspace, Observer] = {}

    @classmethod
    def of(cls, space: Workspace) -> Observer:
        """Return the workspace's one observer, whose browser page lasts as long as the run."""
        if space not in cls._all:
            observer = cls._all[space] = cls(space)
            space.run.cleanup.callback(cls._all.pop, space)
            space.run.cleanup.push_async_callback(observer.probe.close)
        return cls._all[space]

    def __init__(self, space: Workspace) -> None:
        run = space.run
        self._space = space
        self._approved: set[Action] = set()
        self._decided_by = ""
        self.open_questions: OpenQuestions | None = None  # set in a run that keeps going
        # Python would take its cached code for an edit of the same size, made in the same second.
        env = space.checks.env | {"PYTHONDONTWRITEBYTECODE": "1"}
        pictures = run.record.folder / "screenshots"
        self.probe = Probe(space.project, env, run.config.observe, pictures)
        # In a lane or a linked worktree, the run's folder is outside the project.
        pattern = "/" + re.sub(r"[][*?\\]", r"\\\g<0>", str(pictures.resolve())) + "/*.png"
        run.rules.allow.append(Rule(f"Read({pattern})", "Read", pattern))
        run.subscribe(self._overhear)

    def _overhear(self, event: Event) -> None:
        if isinstance(event, Decided):
            self._decided_by = event.by

    async def ask(
        self, attempt: Attempt, title: str, detail: str = "", why: str = ""
    ) -> Observation:
        job = attempt.job
        await self.require_answer(job.item, job.label, title, detail, why)
        answer = self.open_questions.take(job.item) if self.open_questions else None
        answer = answer or await self._put(job.item, job.label, title, detail, why)
        failed = answer.option == "failed"
        seen = Observation(
            not failed, "The person says that it failed" if failed else "", answer.text
        )
        return await self.probe.crashed_app(seen, may_have_quit=True) or seen

    async def require_answer(
        self, item: str, label: str, title: str, detail: str, why: str = ""
    ) -> None:
        """If the run keeps going, ask the question, and raise NotAnswered while it is open."""
        if self.open_questions is None:
            return
        run = self._space.run
        # Other work will end an app that was launched for the person, so first wait for an answer.
        is_shown_an_app = self.probe.has_apps and not run.questions.away
        put = partial(self._put, item, label, title, detail, why)
        if not await self.open_questions.ask(
            item, put, run.config.timeouts.approval * is_shown_an_app
        ):
            raise NotAnswered(f"This needs a person: {one_line(title, 300)}")

    async def _put(self, item: str, label: str, title: str, detail: str, why: str) -> Answer:
        return await self._space.run.questions.ask(
            "user",
            title,
            _OPTIONS,
            default=None,
            detail=detail,
            syntax="markdown",
            why=f"{why or 'This task is yours'}. {_GOES_ON}",
            item=item,
            label=label,
        )

    async def act(
        self, attempt: Attempt, action: Action, *, gated: bool, is_replay: bool = False
    ) -> Observation:
        """Do the action, and return what was seen.

        `gated` asks the gate first, as a session wrote it.
        """
        if gated:
            await self.require_approval(attempt, action)
        run, item, name = attempt.job.run, attempt.job.item, str(action)
        began, seen, lack = time.monotonic(), None, ""
        run.emit(StateChanged("checking", item))
        run.emit(CheckStarted(item, name, name, _SCOPE))
        try:
            seen = await self.probe.do(action, is_replay=is_replay)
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
        return seen

    async def require_approval(self, attempt: Attempt, action: Action) -> None:
        """Raise unless the gate, or the person, allows an action that a session wrote."""
        run = attempt.job.run
        if action in self._approved or (call := _call(action, self._space.project)) is None:
            return
        request = steps.request_for(attempt, "", web=run.config.allow_web_tools)
        decision = await Approvals(run, request).decide(call)
        if decision.allowed:
            self._approved.add(action)
        elif self._decided_by in ("nobody", "timeout", "away"):
            raise NotAnswered(
                f"This needs a person: a session wrote `{one_line(str(action), 300)}`, and no "
                "rule allows it.\nRun the same command at a terminal to approve it, or add a "
                "rule under [permissions] allow."
            )
        else:
            raise ActionDenied(f"It was not run: {one_line(decision.reason, 300).rstrip('.')}")


def _call(action: Action, project: Path) -> Call | None:
    """Return the tool call that a session would need, to do the same itself."""
    if action.name in ("run_cli", "run_gui"):
        return Call("Bash", {"command": action.target}, project)
    if action.name in ("navigate", "page_text") and action.target:
        url = urlsplit(action.target)
        if url.scheme == "file":
            return Call("Read", {"file_path": unquote(url.path)}, project)
        return Call("WebFetch", {"url": action.target}, project)
    if action.name == "window_exists" or (action.is_web and action.name != "click_button"):
        return None  # it only looks at what is open already
    return Call("Desktop", {"action": str(action)}, project)
