"""Settings for supervised mode."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tui_loop.config.base import ConfigSection, Count, Effort

Approval = Literal["review", "plan-first", "auto"]


class Role(ConfigSection, frozen=True):
    cli: str | None = None
    """The role's agent. Unset, it is the top-level `cli`."""
    model: str | None = None
    """The role's model. Unset, with Claude Code, `opus` plans and `sonnet` executes."""
    effort: Effort = "medium"
    """The role's effort."""
    context: Count | None = None
    """The tokens that the model's context holds. Unset, it is 167,000, or 967,000 for a `[1m]`
    model."""
    instructions: str = ""
    """Your standing orders for the role."""


class Supervise(ConfigSection, frozen=True):
    approval: Approval = "review"
    """What you are asked about."""
    max_cycles: Count = 100
    """The most cycles in one task."""
    handoff_percent: Annotated[int, Meta(ge=5, le=95)] = 60
    """How full a session's context may get before a handoff."""
    planner: Role = field(default_factory=Role)
    executor: Role = field(default_factory=Role)
