"""The Bot API. The token is part of every URL, so no error of httpx's leaves this module."""

from __future__ import annotations

import asyncio
import logging
import random
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec
from msgspec import Struct, field

from tui_loop.config.credentials import SET_UP, CredentialProblem
from tui_loop.limits import TELEGRAM_REPLY, OverLimit, read_chunks
from tui_loop.text import one_line

_PATIENCE = 15  # seconds for an answer, beyond a long poll's own
_LONGEST_BACKOFF = 15
_TRIES_BEFORE_TELLING = 3


class User(Struct):
    id: int
    first_name: str = ""
    username: str = ""


class Chat(Struct):
    id: int


class Message(Struct):
    message_id: int
    chat: Chat
    date: int = 0
    text: str = ""
    sender: User | None = field(default=None, name="from")
    reply_to_message: Message | None = None
    reply_markup: dict[str, Any] | None = None  # its buttons


class Tap(Struct):
    id: str
    sender: User = field(name="from")
    message: Message | None = None
    data: str = ""


class Update(Struct):
    update_id: int
    message: Message | None = None
    callback_query: Tap | None = None
    sent: float = 0  # ours: when the person sent it, by this machine's clock


class _Parameters(Struct):
    retry_after: float = 0
    migrate_to_chat_id: int = 0


class _Reply(Struct):
    ok: bool
    result: Any = None
    error_code: int = 0
    description: str = ""
    parameters: _Parameters = field(default_factory=_Parameters)


class _Numbered(Struct):
    update_id: int


class _Sent(Struct):
    message_id: int


# What a result must hold, for each method whose result is used.
_RESULTS: dict[str, Any] = {
    "getMe": User,
    "getUpdates": list[_Numbered],
    "getWebhookInfo": dict,
    "sendMessage": _Sent,
    "sendDocument": _Sent,
}


class Outage(Exception):
    """Telegram cannot be reached now. The call may work later."""


class _Throttled(Outage):
    pass


class RequestRefused(Exception):
    """Telegram refused the request. Asking again will not help."""

    def __init__(self, text: str, hint: str) -> None:
        self.flaw = CredentialProblem(text, hint)
        super().__init__(str(self.flaw))


def webhook_refusal() -> RequestRefused:
    return RequestRefused(
        "The Telegram bot has a webhook, which takes its taps.",
        "Give tui-loop a bot of its own, or call deleteWebhook.",
    )


class Bot:
    def __init__(self, api: str, token: str, tell: Callable[[str], None] | None = None) -> None:
        """Set up the client. `tell` is called with a message when an outage lasts."""
        logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL at INFO
        # anyio leaves one behind when a call is cancelled just as it connects.
        warnings.filterwarnings("ignore", "coroutine 'connect_tcp", RuntimeWarning)
        self._api, self._token, self._tell = api, token, tell
        self._client: httpx.AsyncClient | None = None
        self._not_before = {True: 0.0, False: 0.0}  # by whether the call is a poll
        self._clock_ahead = 0.0  # Telegram's, of ours
        self._hurried = asyncio.Event()

    def __repr__(self) -> str:
        return "Bot(...)"

    def hurry(self) -> None:
        """Give each call only one more try, because the run is ending."""
        self._hurried.set()

    async def close(self) -> None:
        if self._client:
            await self._client.aclose()

    async def call(self, method: str, **parameters: Any) -> Any:
        """Call the method, and retry through any outage. After `hurry`, an Outage is raised."""
        tries = 0
        while True:
            last = self._hurried.is_set()
            try:
                return await self.once(method, **parameters)
            except _Throttled:
                continue
            except Outage as outage:
                if last:
                    raise
                tries += 1
                if tries == _TRIES_BEFORE_TELLING and self._tell:
                    self._tell(str(outage))
            # Uneven, so that two pollers of one bot do not cut each other off in step.
            wait = min(2 ** min(tries, 8) / 4, _LONGEST_BACKOFF) * random.uniform(0.7, 1)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._hurried.wait(), wait)

    async def once(self, method: str, **parameters: Any) -> Any:
        polling = method == "getUpdates"
        while (wait := self._not_before[polling] - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        reply = await self._post(method, {k: v for k, v in parameters.items() if v is not None})
        if reply.ok:
            return reply.result
        code, said = reply.error_code, self._scrubbed(reply.description)
        if code == 429:
            self._not_before[polling] = time.monotonic() + max(reply.parameters.retry_after, 1)
            raise _Throttled(f"Telegram asks for a pause ({said}).")
        if code == 409 and "webhook is active" in said:
            raise webhook_refusal()
        if code == 409:
            raise Outage(
                "Another program, or a run on another machine, polls this Telegram bot and takes "
                "its taps. Stop it, or give each a bot of its own."
            )
        if code >= 500:
            raise Outage(f"Telegram is failing ({said}).")
        if code in (401, 404):
            hint = "Get it again from @BotFather, and run 'tui-loop init --telegram'."
            raise RequestRefused(f"Telegram refuses the bot's token ({said}).", hint)
        hint = f"Open the bot's chat and press Start, or check the chat id. Or: {SET_UP}"
        if moved := reply.parameters.migrate_to_chat_id:
            hint = f"Change the chat id to {moved}."
        raise RequestRefused(f"Telegram refuses {method} ({said}).", hint)

    async def _post(self, method: str, parameters: dict[str, Any]) -> _Reply:
        body: dict[str, Any] = {"json": parameters}
        if document := parameters.pop("document", None):
            body = {"data": parameters, "files": {"document": document}}
        try:
            # Loading the certificates holds up the loop, and plain HTTP has no use for them.
            self._client = self._client or httpx.AsyncClient(verify=self._api[:5] != "http:")
            async with self._client.stream(
                "POST",
                f"{self._api}/bot{self._token}/{method}",
                timeout=httpx.Timeout(_PATIENCE + parameters.get("timeout", 0), connect=5),
                **body,
            ) as response:
                data = await read_chunks(response.aiter_bytes(), TELEGRAM_REPLY, "the reply")
        except (httpx.HTTPError, OverLimit) as error:
            said = self._scrubbed(str(error)) or type(error).__name__
            raise Outage(f"Telegram cannot be reached ({said}).") from None
        except Exception as error:  # httpx has no one class for a bad port, proxy or CA file
            raise RequestRefused(
                f"Telegram cannot be called ({self._scrubbed(str(error))}).",
                "Check TELEGRAM_API_URL, and the proxy and certificate variables.",
            ) from None
        with suppress(KeyError, ValueError):
            theirs = parsedate_to_datetime(response.headers["date"]).timestamp()
            self._clock_ahead = theirs - time.time()
        return reply_in(data, method, response.status_code)

    def _scrubbed(self, text: str) -> str:
        return one_line(text.replace(self._token.rpartition(":")[2] or self._token, "…"), 200)

    async def updates(self, offset: int | None, wait: int) -> list[Update]:
        """Return the new updates, and confirm all before `offset`.

        An unreadable one comes back empty.
        """
        kinds = ["message", "callback_query"]
        found = await self.call("getUpdates", offset=offset, timeout=wait, allowed_updates=kinds)
        return [update_in(each, self._clock_ahead) for each in found]


def reply_in(data: bytes, method: str, status: int) -> _Reply:
    """Return Telegram's reply. Anything else is a proxy's error page, or a captive portal."""
    try:
        reply = msgspec.json.decode(data, type=_Reply)
        if reply.ok:
            msgspec.convert(reply.result, _RESULTS.get(method, Any))
    except (ValueError, RecursionError):
        raise Outage(f"Telegram cannot be reached (HTTP {status}).") from None
    reply.error_code = reply.error_code or status
    return reply


def update_in(fields: dict[str, Any], clock_ahead: float) -> Update:
    try:
        update = msgspec.convert(fields, Update)
        date = update.message.date if update.message else None
        update.sent = date - clock_ahead if date else time.time()
    except (ValueError, OverflowError, RecursionError):
        return Update(fields["update_id"], sent=time.time())
    return update
