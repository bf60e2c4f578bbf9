"""Reading the reset time out of a CLI's usage-limit error."""

from __future__ import annotations

import re
from datetime import datetime, timedelta, tzinfo

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = re.compile(
    r"(?:resets?|again)(?: at)? "
    r"(?:(?P<month>[a-z]{3})[a-z]* (?P<day>\d{1,2})(?:st|nd|rd|th)?,?"
    r"(?: (?P<year>\d{4}))?(?: at)? )?"
    r"(?P<hour>\d{1,2})(?::(?P<minute>\d\d))?\s?(?P<half>[ap])m(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
# As in "try again in 2 days 3 hours", "retry in 1.5s" and "will reset after 2h3m4s".
_BEFORE_A_WAIT = re.compile(
    r"(?:again|retry|retrying|resets?) (?:in|after) |retry.?(?:delay|after)\W{1,6}", re.IGNORECASE
)
_SPAN = re.compile(r"(?:,? ?(?:and )?)(\d{1,9}(?:\.\d+)?) ?([a-z]+)", re.IGNORECASE)
_UNITS = {
    0.001: ("ms", "millisecond", "milliseconds"),
    1: ("s", "sec", "secs", "second", "seconds"),
    60: ("m", "min", "mins", "minute", "minutes"),
    3600: ("h", "hr", "hrs", "hour", "hours"),
    86400: ("d", "day", "days"),
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names}
# A stated time drops its seconds, so the limit may last to the end of that minute.
_ROUNDING = 50
# A time of day this far behind us has just passed; it does not mean tomorrow.
_JUST_PASSED = timedelta(minutes=10)


def reset_time(message: str, now: float) -> float | None:
    if found := re.search(r"\|(\d{10})\b", message):
        return float(found[1])
    if wait := _stated_wait(message):
        return now + wait
    found = _CLOCK.search(message)
    if not found:
        return None
    from zoneinfo import ZoneInfo

    try:
        zone: tzinfo | None = ZoneInfo(found["zone"]) if found["zone"] else None
        today = datetime.fromtimestamp(now, zone)
        hour = int(found["hour"]) % 12 + 12 * (found["half"].lower() == "p")
        then = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
        if found["month"]:
            month = _MONTHS.index(found["month"].lower()) + 1
            year = int(found["year"] or today.year + (month < today.month - 6))
            then = then.replace(year=year, month=month, day=int(found["day"]))
        elif then < today - _JUST_PASSED:
            then += timedelta(days=1)
    except (ValueError, KeyError, OSError):
        return None
    return then.timestamp() + _ROUNDING


def _stated_wait(message: str) -> float:
    """Return the seconds that the message says to wait, or 0."""
    for start in _BEFORE_A_WAIT.finditer(message):
        seconds, at = 0.0, start.end()
        while (span := _SPAN.match(message, at)) and span[2].lower() in _SECONDS:
            seconds += float(span[1]) * _SECONDS[span[2].lower()]
            at = span.end()
        if seconds:
            return seconds
    return 0
