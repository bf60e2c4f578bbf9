"""Asking an OpenAI-compatible endpoint for findings."""

from __future__ import annotations

import asyncio
import json
import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

import msgspec

from tui_loop.config.model import Config
from tui_loop.errors import BadInput
from tui_loop.limits import REVIEWER_REPLY, OverLimit, read_chunks
from tui_loop.modes.review.findings import (
    NotReviewed,
    ReviewFinding,
    UnusableReply,
    answer_schema,
    findings_in,
)
from tui_loop.secret_filter import mask
from tui_loop.text import encodable, join_nonempty, one_line

if TYPE_CHECKING:
    import httpx

KEY = "OPENROUTER_API_KEY"
_TRIES = 3
_LONGEST_WAIT = 120
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Endpoint:
    def __init__(self, config: Config) -> None:
        settings = self._settings = config.reviewer
        try:
            address = urlsplit(settings.base_url or "")
            valid = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            valid = False
        if not settings.model or not valid:
            raise BadInput(
                "The reviewer needs a model and the http or https address of an OpenAI-compatible "
                "API, or an installed agent as `cli`. Add them to"
                ' tui-loop.toml:\n\n[reviewer]\nmodel = "..."\n'
                'base_url = "https://openrouter.ai/api/v1"  # Ollama: http://localhost:11434/v1'
            )
        self._host = address.hostname
        self._key = os.environ.get(KEY, "").strip()
        self._takes_schema = True  # until it refuses one
        self._backoff = config.timeouts.backoff
        self._client: asyncio.Future[httpx.AsyncClient] | None = None

    def __str__(self) -> str:
        key = "API key set" if self._key else f"no {KEY}"
        return f"{self._settings.model} at {self._host} ({key})"

    async def close(self) -> None:
        if self._client:
            (client,) = await asyncio.gather(self._client, return_exceptions=True)
            if not isinstance(client, BaseException):
                await client.aclose()

    def _connect(self) -> httpx.AsyncClient:
        """Return an HTTP client.

        Call it in a thread: the import and the certificates would block the loop.
        """
        import httpx

        return httpx.AsyncClient(timeout=None, trust_env=self._host not in _LOOPBACK)

    async def review(self, prompt: str) -> list[ReviewFinding]:
        asking, tried = prompt, 0
        while True:
            tried += 1
            try:
                return findings_in(_content(await self._post(asking)))
            except NotReviewed as failure:
                if not failure.again or tried == _TRIES:
                    said = str(failure).replace(self._key, "[key]") if self._key else str(failure)
                    raise NotReviewed(one_line(said, 300)) from None
                if isinstance(failure, UnusableReply):
                    asking = failure.as_feedback(prompt)
                    continue
                await asyncio.sleep(min(failure.wait or self._backoff * tried, _LONGEST_WAIT))

    async def _post(self, prompt: str) -> bytes:
        settings = self._settings
        url = (settings.base_url or "").rstrip("/").removesuffix("/chat/completions")
        body: dict[str, Any] = {
            "model": settings.model,
            "messages": [{"role": "user", "content": encodable(mask(prompt))}],
        }
        if settings.temperature is not None:
            body["temperature"] = settings.temperature
        if self._takes_schema:
            schema = {"name": "review", "schema": answer_schema()}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        self._client = self._client or asyncio.ensure_future(asyncio.to_thread(self._connect))
        try:
            client = await asyncio.shield(self._client)
            request = client.stream("POST", f"{url}/chat/completions", json=body, headers=headers)
            async with asyncio.timeout(settings.timeout), request as response:
                data = await read_chunks(response.aiter_bytes(), REVIEWER_REPLY, "the reply")
        except TimeoutError:
            raise NotReviewed(f"no reply in {settings.timeout:g}s") from None
        except OverLimit:
            raise NotReviewed("the reply was too long") from None
        except Exception as error:  # httpx raises many kinds, for proxies and headers too
            raise NotReviewed(f"{self._host} could not be reached ({error!r})") from None
        if response.status_code in (400, 422) and "response_format" in body:
            self._takes_schema = False
            return await self._post(prompt)
        if not response.is_success:
            raise _refusal(response.status_code, response.headers.get("retry-after", ""), data)
        return data


def _refusal(status: int, retry_after: str, data: bytes) -> NotReviewed:
    hints = {401: f"; check {KEY}", 403: f"; check {KEY}", 404: "; check model and base_url"}
    said = data[:2000].decode(errors="replace").strip()
    return NotReviewed(
        join_nonempty(": ", f"HTTP {status}{hints.get(status, '')}", said),
        again=status in (408, 409, 425, 429) or status >= 500,
        wait=int(retry_after) if re.fullmatch(r"[0-9]{1,9}", retry_after) else None,
    )


def _content(data: bytes) -> str:
    try:
        return msgspec.convert(json.loads(data)["choices"][0]["message"]["content"] or "", str)
    except (ValueError, LookupError, TypeError, RecursionError):
        said = data[:500].decode(errors="replace").strip()
        problem = join_nonempty(": ", "the reply was not a chat completion", said)
        raise NotReviewed(problem) from None
