"""What a mode says about its runs, so that the layers below it need not know it by name."""

from __future__ import annotations

from msgspec import Struct


class Traits(Struct, frozen=True, omit_defaults=True):
    is_on_plan: bool = False  # it runs a plan's tasks, or changes what they landed
    runs_plan: bool = False  # it takes the tasks in turn, and their ids are the same in every run
    ends_with_report: bool = False  # its summary is the report on the plan
    # Its items are only the past, and a message can reopen it. So its records are never pruned.
    is_open_ended: bool = False
    has_approval_modes: bool = False
    children_share_history: bool = False  # an item's sessions and checks are under its parent
    starts_agent: bool = True
    series_folder: str = ""  # in the state folder, where each series has a folder of its own


# A migration, which no new mode joins: these modes were recorded before records held traits.
_OF_OLD_RECORDS = {
    "plan": Traits(is_on_plan=True, runs_plan=True, ends_with_report=True),
    "undo": Traits(is_on_plan=True),
    "revise": Traits(is_on_plan=True, ends_with_report=True),
    "redo": Traits(is_on_plan=True, ends_with_report=True),
    "accept": Traits(is_on_plan=True, ends_with_report=True),
    "supervise": Traits(is_open_ended=True, has_approval_modes=True),
    "workflow": Traits(children_share_history=True, series_folder="workflows"),
    "import": Traits(starts_agent=False),
}


def of_old_record(mode: str) -> Traits:
    return _OF_OLD_RECORDS.get(mode, Traits())
