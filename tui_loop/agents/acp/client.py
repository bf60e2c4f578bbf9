"""Our side of the protocol: open a session, send the prompt, and answer the agent's requests."""

from __future__ import annotations

import asyncio
import json
import logging
from contextlib import suppress
from typing import Any

from acp import AGENT_METHODS, CLIENT_METHODS, PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from tui_loop import __version__
from tui_loop.agents.acp.events import AcpDecoder
from tui_loop.agents.acp.permissions import Gatekeeper
from tui_loop.agents.base import Fault, Invocation, Json
from tui_loop.agents.conversation import Conversation
from tui_loop.limits import ACP_MESSAGE
from tui_loop.process.pipes import Piped
from tui_loop.text import did_you_mean, one_line

logging.getLogger("acp").addHandler(logging.NullHandler())  # or it writes over the screen

_MOST_TURNS = 100
_TO_CANCEL = 0.3  # seconds that the agent gets to stop its turn before it is ended
_TO_EXIT = 1.0
_GO_ON = (
    "A tool call of yours was not run.\n\n{reasons}\n\nThe request still stands. Go on with it, "
    "and end with the answer that it asks for."
)


class _Wire:
    """The library's transport: one JSON object on each line, with a copy to the conversation."""

    def __init__(self, piped: Piped, conversation: Conversation) -> None:
        self._piped = piped
        self._conversation = conversation

    def record(self, entry: Json) -> None:
        self._conversation.receive(json.dumps(entry).encode() + b"\n")

    async def send(self, message: Json) -> None:
        if self._piped.stdin.is_closing():
            raise ConnectionError
        # The prompt is in a file of its own.
        self.record({"sent": {key: v for key, v in message.items() if key != "params"}})
        self._piped.stdin.write(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Json | None:
        while line := await self._next_line():
            text = line.decode(errors="replace")
            with suppress(ValueError, RecursionError):
                if isinstance(message := json.loads(text), dict) and "jsonrpc" in message:
                    self.record(message)
                    return message
            self.record({"stderr": text})
        return None

    async def _next_line(self) -> bytes:
        """Return nothing after a line that is too long: the agent may wait for an answer to it."""
        try:
            return await self._piped.stdout.readline()
        except ValueError:
            self.record({"stderr": f"It sent a message of over {ACP_MESSAGE.in_words}, the limit."})
            return b""

    async def close(self) -> None:
        self._piped.stdin.close()

    async def read_stderr(self) -> None:
        with suppress(ValueError):  # a line that is too long
            while line := await self._piped.stderr.readline():
                self.record({"stderr": line.decode(errors="replace")})


class _Stop(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class AcpClient:
    def __init__(
        self, piped: Piped, conversation: Conversation, state: AcpDecoder, gatekeeper: Gatekeeper
    ) -> None:
        self._piped = piped
        self._conversation = conversation
        self._state = state
        self._gatekeeper = gatekeeper
        self._wire = _Wire(piped, conversation)
        self._connection = Connection(self._serve, self._wire)

    async def run(self, request: Invocation, prompt: str, choices: dict[str, str]) -> None:
        """Run the session to its end. `choices` are its mode, model and effort, by category."""
        child = self._piped.child
        stderr = asyncio.ensure_future(self._wire.read_stderr())
        talking = asyncio.ensure_future(self._talk(request, prompt, choices))
        ends: list[asyncio.Future[Any]] = [talking, child.exit]
        try:
            await asyncio.wait(ends, return_when=asyncio.FIRST_COMPLETED)
            if talking.done():
                await self._wire.close()  # it saves the session and exits when its input ends
            if await child.wait(_TO_EXIT):
                self._conversation.exit_code = child.exit.result()
                await asyncio.wait([talking, stderr], timeout=_TO_CANCEL)
            if talking.done():
                talking.result()
        except asyncio.CancelledError:
            if self._state.session and not talking.done():
                with suppress(ConnectionError):
                    session = {"sessionId": self._state.session}
                    await self._connection.send_notification(
                        AGENT_METHODS["session_cancel"], session
                    )
                self._gatekeeper.ends_session = True
                await asyncio.wait([talking], timeout=_TO_CANCEL)
            raise
        finally:
            talking.cancel()
            stderr.cancel()
            await self._connection.close()

    async def _talk(self, request: Invocation, prompt: str, choices: dict[str, str]) -> None:
        state = self._state
        try:
            offered = await self._open_session(request)
            for category, value in choices.items():
                offered |= await self._choose(offered, category, value)
            state.started = True
            await self._prompt(prompt)
        except ConnectionError:
            return  # it has gone, and the decoder says how
        except RequestError as error:
            state.ending = state.classify(error.to_error_obj())
        except _Stop as stop:
            state.ending = stop.fault
        except (KeyError, TypeError, AttributeError) as error:
            state.ending = state.refusal(f"Its answer does not follow the protocol ({error!r}).")
        state.finished = True

    async def _ask(self, method: str, **params: Any) -> Json:
        if self._state.session:
            params["sessionId"] = self._state.session
        return await self._connection.send_request(AGENT_METHODS[method], params) or {}

    async def _open_session(self, request: Invocation) -> Json:
        """Start or resume the session, and return the modes and options that it offers."""
        hello = await self._ask(
            "initialize",
            protocolVersion=PROTOCOL_VERSION,
            clientCapabilities={},  # the agent reads, writes and runs by itself
            clientInfo={"name": "tui-loop", "version": __version__},
        )
        if (version := hello["protocolVersion"]) != PROTOCOL_VERSION:
            said = f"It speaks version {version} of ACP, and tui-loop speaks {PROTOCOL_VERSION}."
            raise _Stop(self._state.refusal(said))
        place = {"cwd": str(request.cwd), "mcpServers": []}
        if not request.resume:
            offered = await self._ask("session_new", **place)
            self._state.session = str(offered["sessionId"])
            return offered
        can = hello.get("agentCapabilities") or {}
        if (can.get("sessionCapabilities") or {}).get("resume") not in (None, False):
            method = "session_resume"
        elif can.get("loadSession"):
            method = "session_load"
        else:
            raise _Stop(Fault("lost", "The session cannot be resumed: the agent offers no way."))
        try:
            offered = await self._ask(method, sessionId=request.resume, **place)
        except RequestError as error:
            raise _Stop(Fault("lost", f"The session cannot be resumed: {error}")) from None
        self._state.session = request.resume
        return offered

    async def _choose(self, offered: Json, category: str, value: str) -> Json:
        """Set one of the session's options, and return the options as they are now."""
        options = offered.get("configOptions") or ()
        option = next((each for each in options if each.get("category") == category), None)
        listed = (
            [x for each in option["options"] for x in each.get("options", [each])] if option else []
        )
        values = [str(each["value"]) for each in listed]
        is_effort = category == "thought_level"
        if option and not (is_effort and value not in values):
            try:
                return await self._ask(
                    "session_set_config_option", configId=option["id"], value=value
                )
            except RequestError as error:
                hint = "Name another with --model." if category == "model" else "Update it."
                said = f"it refused the {category} '{value}': {one_line(str(error), 200)}."
                raise _Stop(Fault("setup", f"{said}{did_you_mean(value, values)} {hint}")) from None
        if category == "mode":
            return await self._ask("session_set_mode", modeId=value)
        if category == "model":
            hint = "Put {model} in its command, or leave the model setting out."
            raise _Stop(Fault("setup", f"it offers no way to choose the model '{value}'. {hint}"))
        self._wire.record({"note": f"This model has no effort '{value}', so its own is used."})
        return {}

    async def _prompt(self, text: str) -> None:
        """Send the prompt. If a denial ends the agent's turn, send another prompt that says why."""
        gatekeeper, state = self._gatekeeper, self._state
        for _ in range(_MOST_TURNS):
            answer = await self._ask("session_prompt", prompt=[{"type": "text", "text": text}])
            reasons, gatekeeper.untold = gatekeeper.untold, []
            has_failed = state.ending and answer.get("stopReason") != "cancelled"
            if not reasons or has_failed or gatekeeper.ends_session or state.abort:
                return
            text = _GO_ON.format(reasons="\n".join(f"- {reason}" for reason in reasons))
        raise _Stop(Fault("failed", f"The agent had calls denied in {_MOST_TURNS} turns in a row."))

    async def _serve(self, method: str, params: Any, is_notification: bool) -> Json | None:
        if is_notification:
            return None  # the decoder has read it
        if method != CLIENT_METHODS["session_request_permission"]:
            raise RequestError.method_not_found(method)
        if self._gatekeeper.ends_session or self._state.abort:
            return {"outcome": {"outcome": "cancelled"}}
        return await self._gatekeeper.answer_request(params)
