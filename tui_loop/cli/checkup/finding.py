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
    cure: str = ""

    @classmethod
    def of(cls, area: str, state: DoctorState, error: Exception) -> DoctorResult:
        """Our errors give the cause in their first sentence, and the cure after it."""
        cause, stop, cure = str(error).partition(". ")
        return cls(area, state, cause + stop.strip(), cure or "Mend that, and run doctor again.")
