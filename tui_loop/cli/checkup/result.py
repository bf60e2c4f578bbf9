"""One line of the doctor's report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

# "off" is for what is not used; a warning lets a run start; a fault would stop or cripple one.
DoctorState = Literal["ok", "off", "warning", "fault"]


@dataclass(frozen=True, slots=True)
class DoctorResult:
    area: str
    state: DoctorState
    text: str
    hint: str = ""

    def as_json(self) -> dict[str, str]:
        return {"area": self.area, "state": self.state, "text": self.text, "cure": self.hint}

    @classmethod
    def of(cls, area: str, state: DoctorState, error: Exception) -> DoctorResult:
        """Make a result from one of our errors.

        Its first sentence is the cause and the rest the hint.
        """
        cause, stop, hint = str(error).partition(". ")
        return cls(area, state, cause + stop.strip(), hint or "Fix that, and run doctor again.")
