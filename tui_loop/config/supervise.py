"""Settings for supervised mode."""

from typing import Annotated, Literal

from msgspec import Meta, field

from tui_loop.config.base import ConfigSection, Count, Effort

Approval = Literal["review", "plan-first", "auto"]


class Role(ConfigSection, frozen=True):
    cli: str | None = None  # the top-level `cli` unless set
    model: str | None = None  # for Claude Code, opus plans and sonnet executes unless set
    effort: Effort = "medium"
    context: Count | None = None  # tokens that its model holds; known for Claude Code's
    instructions: str = ""  # standing orders of the person's own


class Supervise(ConfigSection, frozen=True):
    approval: Approval = "review"
    max_cycles: Count = 100
    handoff_percent: Annotated[int, Meta(ge=5, le=95)] = 60
    planner: Role = field(default_factory=Role)
    executor: Role = field(default_factory=Role)
