"""Sending an ACP agent's calls to the gate."""

from __future__ import annotations

import asyncio
from pathlib import Path

from tui_loop.agents.acp.calls import HOOKED, ToolCall
from tui_loop.agents.acp.events import AcpDecoder
from tui_loop.agents.acp.presets import Preset
from tui_loop.agents.base import Json
from tui_loop.gate.call import Call, Decision
from tui_loop.gate.server import Decide

_WAIT_FOR_DETAILS = 5  # seconds


class Gatekeeper:
    def __init__(self, decide: Decide, state: AcpDecoder, preset: Preset, cwd: Path) -> None:
        self._decide = decide
        self._state = state
        self._preset = preset
        self._cwd = cwd
        self.untold: list[str] = []  # the protocol has no field for the reason of a denial
        self.ends_session = False

    async def answer_request(self, params: Json) -> Json:
        """Return the answer to `session/request_permission`."""
        call = self._state.asked_about(params["toolCall"])
        if call.first_input in self._state.allowed_by_hook:
            decision = Decision(True, "")
        elif await self._has_details(call):
            decision = await self._judge(call, call.gate_calls(self._cwd))
        else:
            decision = await self._judge(call, [call.as_unknown(self._cwd)])
        if not decision.allowed:
            self.untold.append(decision.reason)
        # Option ids differ. "Always" is never chosen, since the agent would stop asking.
        kind = "allow_once" if decision.allowed else "reject_once"
        for option in params["options"]:
            if option["kind"] == kind:
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}

    async def answer_hook(self, hooked: Call) -> Decision:
        """Decide a call that came through our hook, with the agent's own names for its input."""
        call = ToolCall(HOOKED.get(hooked.tool, "other"), hooked.tool)
        call.update({"rawInput": hooked.input})
        decision = await self._judge(call, call.gate_calls(hooked.cwd))
        if decision.allowed:
            self._state.allowed_by_hook.add(call.first_input)
        return decision

    async def _has_details(self, call: ToolCall) -> bool:
        """Wait for the call's input, which holds the path to read or the folder to run in."""
        if not self._preset.asks_before_details:
            return True
        for _ in range(_WAIT_FOR_DETAILS * 100):
            if call.status != "pending":
                return True
            await asyncio.sleep(0.01)
        return False

    async def _judge(self, call: ToolCall, parts: list[Call]) -> Decision:
        for part in parts:
            if part in call.allowed:
                continue
            decision = await self._decide(part)
            call.denied = not decision.allowed
            if call.denied:
                self.ends_session |= decision.ends_session
                what = f"{part.tool} {self._state.describe(part.tool, part.input)}".strip()
                return Decision(False, f"{what}: {decision.reason}", decision.ends_session)
            call.allowed.append(part)
        return Decision(True, "allowed")
