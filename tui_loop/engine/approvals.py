"""Deciding one session's tool calls: by the rules, or else by the person."""

from __future__ import annotations

import json
from pathlib import Path

from tui_loop.engine.events import Decided, Option
from tui_loop.engine.request import Request
from tui_loop.engine.run import Run
from tui_loop.gate.call import Call, Decision
from tui_loop.gate.policy import Policy
from tui_loop.text import one_line

_OPTIONS = (Option("approve", "Approve", "y"), Option("deny", "Deny", "n"))


class Approvals:
    def __init__(self, run: Run, request: Request) -> None:
        place = request.place
        self._run = run
        self._request = request
        self._policy = Policy(
            run.config,
            *(place.root, place.project, place.plan, place.checks),
            read_only=request.read_only,
            web=request.web,
        )
        self.waiting = 0  # questions open now; the session's clocks stand still meanwhile
        self.denied: list[str] = []
        self.refusal: str | None = None  # the person's denial, which ends the session

    def mcp_config(self) -> Path | None:
        return None

    async def decide(self, call: Call) -> Decision:
        verdict = self._policy.judge(call)
        subject = str(call.input.get("command") or json.dumps(call.input, indent=1))
        by, decision = "rule", Decision(verdict.action == "allow", verdict.why)
        if verdict.action == "ask":
            by, decision = await self._ask(call, subject, verdict.why)
        short = one_line(subject, 300)
        if not decision.allowed:
            self.denied.append(f"{call.tool}: {short}")
        item = self._request.item
        self._run.emit(Decided(item, call.tool, short, decision.allowed, by, decision.reason))
        return decision

    async def _ask(self, call: Call, subject: str, why: str) -> tuple[str, Decision]:
        self.waiting += 1
        try:
            answer = await self._run.questions.ask(
                "approval",
                f"Allow this {call.tool} call?",
                _OPTIONS,
                default="deny",
                wait=self._run.config.timeouts.approval,
                detail=subject,
                syntax="bash" if call.tool == "Bash" else "json",
                why=why,
                item=self._request.item,
                label=self._request.label,
            )
        finally:
            self.waiting -= 1
        if answer.option == "approve":
            return answer.by, Decision(True, "approved")
        if answer.unanswered:
            reason = f"This needs approval ({why}), and nobody is there to give it. Do without it."
            return answer.by, Decision(False, reason)
        self.refusal = f"The person denied this {call.tool} call: {one_line(subject, 500)}"
        return answer.by, Decision(False, self.refusal, ends_session=True)
