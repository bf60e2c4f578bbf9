"""Which agent does a piece of work."""

from __future__ import annotations

from dataclasses import dataclass

from tui_loop.config.model import Config


@dataclass(frozen=True, slots=True)
class Choice:
    """An agent and how to run it."""

    cli: str
    model: str | None = None
    effort: str | None = None

    @classmethod
    def configured(cls, config: Config) -> Choice:
        return cls(config.cli, config.model, config.effort)

    def __str__(self) -> str:
        return f"{self.cli} {self.model}" if self.model else self.cli
