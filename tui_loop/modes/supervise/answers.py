"""What the two sessions may answer.

A handoff is an optional field of both answers: a turn with another schema would lose the prompt
cache just when the context is largest.
"""

from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType

_Point = Annotated[str, Meta(max_length=500)]
_Points = Annotated[list[_Point], Meta(max_length=20)]
_Number = Annotated[int, Meta(ge=0)]


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class Handoff(_Strict):
    task_restatement: Annotated[str, Meta(max_length=1500)]
    done_so_far: _Points
    remaining: _Points
    decisions: _Points
    constraints: _Points
    open_problems: _Points
    key_files: Annotated[list[_Point], Meta(max_length=10)]


class PlannerDecision(_Strict):
    status: Literal["continue", "done", "blocked", "needs_user", "plan_ready"]
    reasoning_summary: str
    next_instruction: str = ""
    final_report: str = ""
    question: str = ""
    use_skills: list[str] = []
    request_executor_rollover: bool = False
    handoff: Handoff | UnsetType = UNSET

    @property
    def needed_field(self) -> str:
        return {"continue": "next_instruction", "done": "final_report"}.get(self.status, "question")

    @property
    def text(self) -> str:
        return str(getattr(self, self.needed_field)).strip()


class ChangedFile(_Strict):
    path: str
    change: Literal["added", "modified", "deleted"]
    note: str = ""


class Tests(_Strict):
    ran: bool
    passed: _Number | UnsetType = UNSET
    failed: _Number | UnsetType = UNSET
    notes: str = ""


class ExecutorReport(_Strict):
    status: Literal["ok", "failed", "needs_input"]
    summary: Annotated[str, Meta(max_length=2000)]
    changed_files: list[ChangedFile]
    tests: Tests
    problems: list[str]
    evidence: Annotated[str, Meta(max_length=4000)] = ""
    question: str = ""
    handoff: Handoff | UnsetType = UNSET
