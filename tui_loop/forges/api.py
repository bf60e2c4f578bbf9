"""Calling a forge's API through `gh api` or `glab api`, which hold the person's login."""

from __future__ import annotations

import asyncio
import json
import re
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from typing import Any
from urllib.parse import urlencode

from tui_loop.documents import parse_json
from tui_loop.errors import SetupFault
from tui_loop.limits import FORGE_REPLY
from tui_loop.process.descendants import inherited
from tui_loop.process.run import Finished, run
from tui_loop.repo.git import Git
from tui_loop.text import duration, trim

_TIMEOUT = 120
_PAGE = 100
_MOST_WAITS = 6  # for one request
_USUAL_WAIT = 60  # what GitHub asks for when a limit names no time
_LONGEST_WAIT = 3700  # its limits are for an hour
_ESCAPES_FLAG = "--allow-escape-sequences"
_PLAIN_OUTPUT = {
    "GH_PROMPT_DISABLED": "1",
    "GH_NO_UPDATE_NOTIFIER": "1",
    "GH_FORCE_TTY": "",
    "GLAB_CHECK_UPDATE": "false",
    "CLICOLOR_FORCE": "0",
    "NO_COLOR": "1",
}


class ForgeFault(SetupFault):
    def __init__(self, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.status = status  # of the HTTP answer; 0 if there was none

    @property
    def may_pass(self) -> bool:
        """Whether the network or the server is at fault, so that a later try may work."""
        return self.status == 0 or self.status >= 500


@dataclass(frozen=True, slots=True)
class Response:
    status: int
    headers: Mapping[str, str]
    text: str

    def header(self, name: str) -> str:
        """Return a header that GitHub starts with `x-`, and GitLab does not."""
        return self.headers.get(name) or self.headers.get(f"x-{name}", "")

    @property
    def seconds_to_wait(self) -> float | None:
        """How long a rate limit lasts, if one refused the request."""
        is_spent = self.header("ratelimit-remaining") == "0"
        # GitHub's GraphQL refuses with the status 200, and its secondary limits with any 403.
        is_refused = self.status == 403 or (self.status == 200 and '"RATE_LIMIT' in self.text)
        is_secondary = self.status == 403 and "rate limit" in self.text
        if not (self.status == 429 or is_secondary or (is_refused and is_spent)):
            return None
        if self.header("retry-after").isdecimal():
            return float(self.header("retry-after"))
        if is_spent and self.header("ratelimit-reset").isdecimal():
            return max(float(self.header("ratelimit-reset")) - time.time(), 0) + 1
        return _USUAL_WAIT


def seconds_of(moment: str | None) -> float:
    """Return a time of the API's as seconds since 1970."""
    return datetime.fromisoformat(moment).timestamp() if moment else 0


async def run_program(git: Git, *words: str, stdin: bytes = b"") -> Finished:
    if not shutil.which(words[0]):
        raise ForgeFault(f"This needs '{words[0]}'. Install it, and run: {words[0]} auth login")
    env = inherited() | _PLAIN_OUTPUT
    most = FORGE_REPLY.size
    return await run(
        words, cwd=git.root, env=env, stdin=stdin, timeout=_TIMEOUT, keep=most, gentle=True
    )


class Api:
    def __init__(self, git: Git, program: str, host: str, tell: Callable[[str], None]) -> None:
        self._git = git
        self._program = program
        self._host = host
        self._tell = tell

    async def get(self, path: str, **query: object) -> Any:
        return self._json(await self._request("GET", path, query), path)

    async def text(self, path: str) -> str:
        return (await self._request("GET", path, {})).text

    async def send(self, method: str, path: str, **fields: object) -> Any:
        return self._json(await self._request(method, path, {}, fields), path)

    async def pages(self, path: str, under: str = "", **query: object) -> list[Any]:
        """Return a whole list. `under` is its key, if each page is an object."""
        found: list[Any] = []
        for page in count(1):
            response = await self._request("GET", path, query | {"per_page": _PAGE, "page": page})
            data = self._json(response, path)
            found += data[under] if under else data
            if 'rel="next"' not in response.header("link") and not response.header("next-page"):
                break
        return found

    def _json(self, response: Response, path: str) -> Any:
        try:
            return parse_json(response.text)
        except ValueError:
            raise ForgeFault(
                f"The answer of {self._host} for {path} is not JSON. See that no proxy or login "
                f"page is in the way.\n{trim(response.text, 300)}"
            ) from None

    async def _request(
        self,
        method: str,
        path: str,
        query: Mapping[str, object],
        fields: Mapping[str, object] | None = None,
    ) -> Response:
        address = f"{path}?{urlencode(query)}" if query else path
        for waits_left in range(_MOST_WAITS, -1, -1):
            response = await self._once(method, address, fields)
            seconds = response.seconds_to_wait
            if seconds is None or not waits_left:
                break
            seconds = min(seconds, _LONGEST_WAIT)
            self._tell(f"Waiting {duration(seconds)} for the rate limit of {self._host}.")
            await asyncio.sleep(seconds)
        if not 200 <= response.status < 300:
            raise self._fault(method, path, response)
        return response

    async def _once(
        self, method: str, address: str, fields: Mapping[str, object] | None
    ) -> Response:
        words = [self._program, "api", "--hostname", self._host, "--include", "--method", method]
        body = b""
        if fields is not None:
            words += ["--header", "Content-Type: application/json", "--input", "-"]
            body = json.dumps(fields).encode()
        finished = await run_program(self._git, *words, address, stdin=body)
        # A newer gh prints a log with colours only with this flag, which an older one refuses.
        if method == "GET" and _ESCAPES_FLAG.encode() in finished.err:
            finished = await run_program(self._git, *words, _ESCAPES_FLAG, address)
        if finished.timed_out:
            return Response(0, {}, "It did not finish in time.")
        head, *rest = re.split(r"\r?\n\r?\n", finished.out.decode(errors="replace"), maxsplit=1)
        status = re.match(r"HTTP/\S+ (\d{3})", head)
        if not status:
            return Response(0, {}, finished.text)
        pairs = (line.partition(":") for line in head.splitlines()[1:])
        headers = {name.lower(): value.strip() for name, _, value in pairs}
        return Response(int(status[1]), headers, "".join(rest))

    def _fault(self, method: str, path: str, response: Response) -> ForgeFault:
        what = f"'{self._program} api' failed for {method} {path} on {self._host}"
        if response.status:
            what += f", with the status {response.status}"
        hint = ""
        if response.status in (0, 401, 403, 404):
            hint = f" '{self._program} auth status --hostname {self._host}' tests the login."
        return ForgeFault(f"{what}.{hint}\n{trim(response.text.strip(), 1000)}", response.status)
