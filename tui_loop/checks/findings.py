"""What a guard has found, and whether the task's own words ask for it."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

# An order starts a clause, after any id or tag: "Add a delete button" orders no deleting.
_CLAUSE = (
    r"(?:^|[.;,:\n]|\b(?:and|then|also|to|should|must)\b)"
    r"(?:[^\w\[]|\[[^\]]{0,40}\]|\b[a-z]{0,8}\d{1,9}\b){0,30}"
)
_REMOVE = r"remove|delete|drop|retire|get rid of"
_THIN_OUT = (
    rf"{_REMOVE}|skip|disable|prune|consolidate|merge|dedup\w*|quarantine|xfail|exclude|ignore"
)
# Its object is tests, with no "with" or "and" between: "Drop-down menu, with tests" is not.
_TESTS = (
    r"\s+(?:(?!(?:with|and|add|plus|write|from|on|in|to)\b)[^\s,;]+\s+){0,6}"
    r"(?:and (?:its|their) (?:\w+ )?)?\S*(?<![a-z])(?:test|spec)s?(?![a-z])"
)
_RUNNERS = r"pytest|jest|vitest|mocha|rspec|tests?"
_THINS_TESTS = rf"{_CLAUSE}(?:{_THIN_OUT}|deselect|mark){_TESTS}"
_SETS_UP_TESTS = (
    rf"\b(?:{_RUNNERS})\W+(?:config|setting|option|script|marker|runner|selection|path|target)"
    rf"|{_CLAUSE}(?:configure|set up|migrate|switch)\b[^.\n,]{{0,60}}\b(?:{_RUNNERS})\b"
    r"|testpaths|addopts"
)
_FORBIDS = r"\b(?:not|never|don'?t|without|no)\b[^\n,;]*?(?=\.\s|[\n,;]|$)"
_COMMON = frozenset("the and for def test tests spec with from func self that all each".split())


@dataclass(frozen=True, slots=True)
class Finding:
    kind: Literal["config", "selection", "tests"]
    text: str
    paths: tuple[str, ...]
    about: str = ""  # the names of the lost tests

    def is_asked_for(self, task: str) -> bool:
        wanted = re.sub(_FORBIDS, "", task[:20_000].casefold())
        if self.kind == "config":
            return all(path.rpartition("/")[2].casefold() in wanted for path in self.paths)
        if re.search(_THINS_TESTS, wanted):
            return True
        if self.kind == "selection":
            return re.search(_SETS_UP_TESTS, wanted) is not None
        # Removing a feature takes its tests along, but no others.
        removed = " ".join(re.findall(rf"{_CLAUSE}(?:{_REMOVE}) ([^\n;]{{0,100}})", wanted))
        names = " ".join(path.rpartition("/")[2] for path in self.paths)
        return bool(_words(removed) & _words(f"{names} {self.about}"))


def _words(text: str) -> set[str]:
    found = {word.casefold() for word in re.findall(r"[A-Za-z][a-z]{2,}", text)}
    return {word[:6].removesuffix("s") for word in found - _COMMON}
