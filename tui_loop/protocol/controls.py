"""Every control that a front end can send to a run, and the reply that it gets."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Steering = Literal["retry", "skip", "describe"]


class Control(Struct, frozen=True, tag_field="type"):
    pass


class ControlReply(Struct, frozen=True):
    taken: bool
    text: str = ""  # what was asked for, or why the control was not taken

    def __bool__(self) -> bool:
        return self.taken


class Steer(Control, frozen=True, tag="steer"):
    """Retry or skip an item, or say in `text` what went wrong in it and retry."""

    kind: Steering
    item: str = ""  # "" means whatever is running, or has just failed
    text: str = ""


class Tick(Control, frozen=True, tag="tick"):
    """Tick a task of the plan, or untick it."""

    item: str


class AddTask(Control, frozen=True, tag="add_task"):
    text: str


class EditPlan(Control, frozen=True, tag="edit_plan"):
    """The person opened or closed the plan in an editor. Changes in between are theirs."""

    is_open: bool


class AddMessage(Control, frozen=True, tag="add_message"):
    """Pass the person's words to the agent, in its next prompt."""

    text: str


class SetApproval(Control, frozen=True, tag="set_approval"):
    """Change the approval mode of a supervised task."""

    mode: str


class Pause(Control, frozen=True, tag="pause"):
    """Pause after the current task; with False, go on."""

    pausing: bool = True


class StopRun(Control, frozen=True, tag="stop_run"):
    """Stop now, and keep the work."""


class Interrupt(Control, frozen=True, tag="interrupt"):
    """Stop as if the run itself had got this signal."""

    signal: int


class GiveAnswer(Control, frozen=True, tag="give_answer"):
    question: str
    option: str
    text: str = ""


class Attend(Control, frozen=True, tag="attend"):
    """Say whether a person can answer through this client."""

    present: bool = True
    watching: bool = False  # they see the whole run, so a failed task can wait for them


class PersonIsBack(Control, frozen=True, tag="person_is_back"):
    """The person did something, so they no longer count as away."""


class Warn(Control, frozen=True, tag="warn"):
    """Put a front end's own trouble among the run's notices, once."""

    text: str
    summary: bool = False


class GetDiff(Control, frozen=True, tag="get_diff"):
    """Ask for the uncommitted work of a running item."""

    item: str
