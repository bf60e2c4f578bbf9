"""How large each kind of input may be, and reading up to such a limit."""

import os
from collections.abc import AsyncIterable
from typing import IO, NamedTuple

from tui_loop.errors import BadInput

KB = 1024
MB = 1024 * KB
DEEPEST = 100  # levels of lists and tables, in JSON, TOML, YAML and XML
MOST_VALUES = 2_000_000  # in JSON; each costs far more memory than its few bytes of text
_CHUNK = 64 * KB


class OverLimit(BadInput, ValueError):
    """An input is too large or nests too deeply.

    It is a ValueError too, so code that skips a broken file skips this one as well.
    """


class Limit(NamedTuple):
    size: int  # bytes
    kind: str
    fix: str = "Check that it is the right file, or make it smaller."

    @property
    def in_words(self) -> str:
        return f"{self.size // MB} MB" if self.size >= MB else f"{self.size // KB} kB"

    def require(self, size: int, source: object) -> None:
        if size > self.size:
            raise OverLimit(
                f"{source} is over {self.in_words}, the limit for {self.kind}. {self.fix}"
            )


_SHORTEN = "Shorten it, and name a file that holds the details."

# `make reference` writes docs/reference/limits.md from these.
PLAN = Limit(16 * MB, "a plan or a list of bugs", "Split it.")
IMPORT = Limit(64 * MB, "a task list to import", "Export fewer tasks.")
SETTINGS = Limit(2 * MB, "a file of settings")
MANIFEST = Limit(2 * MB, "a manifest or a CI file")
WORKFLOW = Limit(2 * MB, "a workflow file")
WORKFLOW_INPUT = Limit(16 * MB, "a workflow's input", _SHORTEN)
REQUEST = Limit(400 * KB, "a goal or a task", _SHORTEN)  # it must fit a model's context
SESSION_REPORT = Limit(1 * MB, "a session's report")
TEST_REPORT = Limit(256 * MB, "a test report", "Keep the tests' output out of it.")
CHECK_OUTPUT = Limit(32 * MB, "a check's output")
AGENT_EVENT = Limit(8 * MB, "one event of an agent")
ACP_MESSAGE = Limit(64 * MB, "one message of an ACP agent")
TOOL_CALL = Limit(64 * MB, "a tool call at the gate")
CRASHES = Limit(32 * MB, "a file of captured crashes", "Delete it.")
CLIENT_REQUEST = Limit(4 * MB, "a client's request to a run")
REVIEWER_REPLY = Limit(2 * MB, "a reply of the reviewer's endpoint", "Check base_url.")
TELEGRAM_REPLY = Limit(16 * MB, "a reply of Telegram", "Check TELEGRAM_API_URL.")
FORGE_REPLY = Limit(64 * MB, "a reply of GitHub or GitLab")
ANY_FILE = Limit(256 * MB, "any other file that tui-loop reads whole")


def read_stream(stream: IO[bytes], limit: Limit, source: object) -> bytes:
    """Return all that is left in a file or a pipe. Raises `OverLimit`, which names `source`."""
    size = os.fstat(stream.fileno()).st_size  # 0 for a pipe or a device
    limit.require(size, source)
    chunks, count = [], 0
    while chunk := stream.read(max(size - count, _CHUNK)):
        count += len(chunk)
        limit.require(count, source)
        chunks.append(chunk)
    return b"".join(chunks)


async def read_chunks(chunks: AsyncIterable[bytes], limit: Limit, source: object) -> bytes:
    """Like `read_stream`, for the body of an HTTP response."""
    data = bytearray()
    async for chunk in chunks:
        data += chunk
        limit.require(len(data), source)
    return bytes(data)
