"""The types that settings are made of."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

Table = dict[str, Any]  # settings as a file holds them, before they are checked
Count = Annotated[int, Meta(ge=1)]
CommandWords = Annotated[list[str], Meta(min_length=1)]
Effort = Literal["low", "medium", "high", "xhigh", "max"]
Severity = Literal["low", "medium", "high"]

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?)\s*"


class Seconds(float):
    """A length of time: a number of seconds, or text such as "90s", "10m" or "1h30m"."""

    @classmethod
    def parse(cls, value: object) -> Seconds:
        text = str(value).strip().lower()
        seconds = 0.0
        if re.fullmatch(r"\d+(\.\d+)?", text):
            seconds = float(text)
        elif re.fullmatch(f"(?:{_PART})+", text):
            seconds = sum(float(n) * _UNITS[unit[0]] for n, unit in re.findall(_PART, text))
        if not 0 < seconds < 1e9:
            raise ValueError(
                f'Expected a time above zero such as 90, "90s", "10m" or "2h", got {value!r}'
            )
        return cls(seconds)


class ConfigSection(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass
