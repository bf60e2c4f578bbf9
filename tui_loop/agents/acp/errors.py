"""Telling limits, outages and account faults apart.

The protocol has a code for only one of them.
"""

from __future__ import annotations

import re
import time

from tui_loop.agents.base import Fault
from tui_loop.agents.limits import reset_time
from tui_loop.agents.refusals import refused

NOT_SIGNED_IN = -32000

_STATUS = re.compile(r"(?:^|HTTP|status|error|code)\W{0,4}([45]\d\d)\b", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient.(quota|balance|credit)|credit balance", re.I)
_LIMIT = re.compile(r"rate.?limit|usage.limit|too many requests|resource.exhausted|quota", re.I)
_SIGNED_OUT = re.compile(r"authenticat|unauthori[sz]ed|api.?key|not (logged|signed) in", re.I)
_OUTAGE = re.compile(
    r"overloaded|unavailable|timed? ?out|connect|network|fetch failed|socket|server error"
    r"|service failure",
    re.I,
)


def classify(
    message: str,
    code: object,
    *,
    sign_in: str,
    model_answered: bool,
    retried: bool,
    prompted: bool = True,
) -> Fault:
    """Return the fault for an agent's error. `retried`: the agent itself thought it might pass."""
    status = None
    if isinstance(code, int) and code >= 400:
        status = code
    elif found := _STATUS.search(message):
        status = int(found[1])
    until = reset_time(message, time.time())
    if status == 429 and until:  # a refusal that names its end needs no credit, whatever it advises
        return Fault("limit", message, until)
    if status == 402 or _NO_CREDIT.search(message):
        return Fault("setup", f"{message}\nAdd credit to the account, and then run again.")
    if status == 429 or _LIMIT.search(message):
        return Fault("limit", message, until)
    if code == NOT_SIGNED_IN or status == 401 or _SIGNED_OUT.search(message):
        return Fault("setup", f"{message}\n{sign_in}")
    if (status >= 500 or status == 408) if status else (retried or _OUTAGE.search(message)):
        return Fault("transient", message)
    if not prompted:
        return Fault("setup", f"it would not open a session: {message}\nTry it by itself here.")
    fault = refused(message, status, model_answered)
    return Fault("setup", f"{fault.message} {sign_in}") if fault.kind == "setup" else fault
