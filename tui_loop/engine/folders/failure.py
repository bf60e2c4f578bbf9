"""Why a session, a check or a stage did not pass."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Failure:
    reason: str  # one line
    detail: str = ""
    advice: str = ""  # for the next attempt only
    final: bool = False  # another attempt would not help
    free: bool = False  # not this attempt's fault, so it is not counted
    blocked: bool = False  # the session reported that the work cannot be done
    only_old: bool = False  # the checks fail only as they did before the run, so no task is blamed
    fault: str = ""  # it fails without the work too: the SetupFault, if no attempt gets past it
    is_verdict: bool = False  # the judge or the person decided so, and no check
    is_refusal: bool = False  # the judge's, which the person can overrule
    conclusion: str = ""  # what the failed session said at its end, for the next attempt
