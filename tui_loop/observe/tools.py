"""Running the system's own programs that list windows, click and take pictures."""

from __future__ import annotations

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from tui_loop.process.run import Finished, run


class Unavailable(Exception):
    """This machine cannot do that. The message says what it lacks."""


class ActionFailed(Exception):
    """The action was tried, and did not work."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.detail = detail


@dataclass(frozen=True, slots=True)
class Tools:
    env: Mapping[str, str]
    timeout: float

    def find(self, name: str) -> str | None:
        return shutil.which(name, path=self.env.get("PATH"))

    def has(self, name: str) -> bool:
        return self.find(name) is not None

    async def run(self, *argv: str) -> Finished:
        return await run(argv, cwd=Path("/"), env=self.env, timeout=self.timeout)
