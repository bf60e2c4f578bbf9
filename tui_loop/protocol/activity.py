"""What an agent session does and spends, in the same form for every agent."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct


class Activity(Struct, frozen=True, omit_defaults=True):
    """One readable thing that a session said or did."""

    kind: Literal["say", "tool", "result", "note"]
    text: str
    tool: str = ""
    failed: bool = False
    depth: int = 0  # 1 inside a subagent

    @property
    def line(self) -> str:
        """The text, after the name of the tool if there is one."""
        return f"{self.tool} {self.text}".strip()


class Usage(Struct, frozen=True, omit_defaults=True):
    input: int = 0  # tokens that were not read from the cache
    cached: int = 0
    output: int = 0
    cost: float | None = None  # dollars at API prices, when the CLI reports them

    @property
    def tokens(self) -> int:
        return self.input + self.cached + self.output

    def __add__(self, other: Usage) -> Usage:
        return self._combine(other, 1)

    def __sub__(self, other: Usage) -> Usage:
        return self._combine(other, -1)

    def _combine(self, other: Usage, sign: int) -> Usage:
        unknown = self.cost is None and other.cost is None
        return Usage(
            max(self.input + sign * other.input, 0),
            max(self.cached + sign * other.cached, 0),
            max(self.output + sign * other.output, 0),
            None if unknown else max((self.cost or 0) + sign * (other.cost or 0), 0),
        )


class Window(Struct, frozen=True):
    """How much of a subscription's allowance is used."""

    name: str
    used: float  # 0 to 1
    resets_at: float | None = None
