"""Deciding one session's tool calls: by the rules, or else by the person."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Sequence
from dataclasses import replace

from tui_loop.engine.run.run import Run
from tui_loop.engine.run.scratch import Scratch
from tui_loop.engine.turn.request import Request
from tui_loop.gate.call import Call, Decision, Ruling
from tui_loop.gate.display import CallDescription, detail, shown
from tui_loop.protocol.events import Answer, Decided, Option
from tui_loop.records.allowances import DAY
from tui_loop.text import one_line, visible

_OPTIONS = (
    Option("approve", "Approve", "y"),
    Option("deny", "Deny", "n"),
    Option("allow", "Allow for 24 hours", "a"),
    Option("always", "Always allow", "w", screen_only=True),
    Option("note", "Deny with a note", "d", "What should the agent do instead?", screen_only=True),
)
_UNANSWERED = "Calls that needed you were denied, as nobody answered."
_LASTING = {"allow": DAY, "always": None}
_GRANTED = {"approve": "approved", "allow": "allowed for 24 hours", "always": "always allowed"}


class Approvals:
    def __init__(
        self,
        run: Run,
        request: Request,
        scratch: Scratch | None = None,
        *,
        changes_calls: bool = True,
    ) -> None:
        from tui_loop.gate.policy import Policy  # its tables cost start-up time

        place = request.place
        self._run = run
        self._request = request
        self._policy = Policy(
            run.config,
            *(place.root, place.project, place.plan, place.checks),
            read_only=request.read_only,
            web=request.web,
            rules=run.rules.for_a_copy(place.relocate),
            may_commit=request.may_commit,
            scratch=scratch.folder if scratch else None,
            variables=scratch.variables if scratch else None,
            changes_calls=changes_calls,
            checkout=run.checkout.git.root,
        )
        self.waiting = 0  # questions open now; the session's clocks stand still meanwhile
        self.denied: list[str] = []
        self.was_unanswered = False  # a call was denied only since nobody answered
        self.refusal: str | None = None  # the person's denial, which ends the session
        for warning in run.rules.warnings:
            run.notice(warning, "warning", once=True)

    async def decide(self, call: Call) -> Decision:
        # Judging a search means walking a folder, and the screen must not wait for that.
        verdict = await asyncio.to_thread(self._policy.judge, call)
        what = shown(call, self._request.place.root, self._request.place.project)
        rules: Sequence[str] = ()
        if verdict.action == "allow":
            by, decision = "rule", Decision(True, verdict.why, input=verdict.input)
        elif verdict.action == "deny":
            by, decision = "rule", Decision(False, f"Denied: {verdict.why}.")
        elif allowed := self._run.allowances.find(what.identity):
            by, decision = allowed.by, Decision(True, "allowed earlier")
        else:
            answer = await self._ask(call, what, verdict.why)
            by, decision = answer.by, self._follow(answer, call, what, verdict)
            if not decision.allowed:
                ignored_rules = await asyncio.to_thread(self._policy.ignored_rules, call)
                rules = ignored_rules or verdict.rules
                if answer.unanswered:
                    self.was_unanswered = True
                    decision = self._with_advice(decision, rules, was_ignored=bool(ignored_rules))
        short = one_line(visible(what.subject), 300)
        if not decision.allowed:
            self.denied.append(f"{call.tool}: {short}")
        item = self._request.item
        self._run.emit(
            Decided(item, call.tool, short, decision.allowed, by, decision.reason, tuple(rules))
        )
        return decision

    def _with_advice(
        self, denial: Decision, rules: Sequence[str], *, was_ignored: bool
    ) -> Decision:
        """Tell the person, and the agent for its report, which rule would have passed the call."""
        self._run.notice(_UNANSWERED, summary=True, once=True)
        if not (listed := ", ".join(map(json.dumps, rules))):
            return denial
        advice = f"To let such a call pass, add {listed} to allow under [permissions]."
        if was_ignored:
            advice += (
                " The same rule in the project's .claude/settings.json or settings.local.json was "
                "ignored, since those files may only forbid."
            )
        self._run.notice(advice, summary=True, once=True, names=() if was_ignored else rules)
        return replace(denial, reason=f"{denial.reason} For the person: {advice}")

    async def _ask(self, call: Call, what: CallDescription, why: str) -> Answer:
        questions = self._run.questions
        text, syntax = await asyncio.to_thread(detail, call)
        self.waiting += 1
        try:
            answer = await questions.ask(
                "approval",
                what.title,
                _OPTIONS,
                default="deny",
                wait=self._run.config.timeouts.approval,
                detail=text,
                syntax=syntax,
                why=why,
                item=self._request.item,
                label=self._request.label,
            )
        finally:
            self.waiting -= 1
        if answer.option in _LASTING:  # other lanes may be asking the very same
            same = ("approval", visible(what.title), visible(text))
            for other in questions.open:
                if (other.kind, other.title, other.detail) == same:
                    questions.answer(other.id, "approve", by=answer.by)
        return answer

    def _follow(
        self, answer: Answer, call: Call, what: CallDescription, verdict: Ruling
    ) -> Decision:
        if answer.unanswered:
            return Decision(
                False,
                f"This needs approval ({verdict.why}), and nobody is there to give it. Do without "
                "it: reading and editing the project's files and running its checks need none.",
            )
        if answer.option == "note":
            note = f": {answer.text}" if answer.text else ". Continue without it."
            return Decision(False, f"The person declined this call{note}")
        if answer.option == "deny":
            subject = one_line(what.subject, 500)
            self.refusal = f"The person denied this {call.tool} call: {subject}"
            return Decision(False, self.refusal, ends_session=True)
        for rule in verdict.rules:
            text = f"To be asked less, add {json.dumps(rule)} to allow under [permissions]."
            self._run.notice(text, summary=True, once=True)
        if answer.option in _LASTING:
            self._remember(answer, what)
        return Decision(True, _GRANTED[answer.option])

    def _remember(self, answer: Answer, what: CallDescription) -> None:
        run = self._run
        try:
            run.allowances.add(what.identity, answer.by, _LASTING[answer.option])
        except OSError as error:
            run.notice(f"That answer holds for this run only: {error}.", "warning")
            return
        if answer.option == "always":
            run.notice(
                f"Always allowed in this project: {one_line(what.identity)}. To take that back, "
                f"remove it from {run.allowances.path}.",
                summary=True,
            )
