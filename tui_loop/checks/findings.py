"""The findings of a check that names no tests, such as a linter: reading and comparing them.

Every line of the output is a finding, unless its form shows that it only accompanies one. So what
is not understood here counts as new, and is never excused.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

_LONGEST_LINE = 2000
# Source code that a tool quotes: behind a gutter, or above a line of marks.
_IN_GUTTER = re.compile(r">? *\d* *[|│]| +\d* *[-+](?: |$)|\d+ +[-+~](?: |$)| *(?:\.\.\.|::: .*)$")
_GUTTER_MARKS = re.compile(r" +[|│] *(?:[\^~].*)?")
_MARKS = re.compile(r"\s*[\^~]+\s*")
_ACCOMPANIES = re.compile(
    r"""
    \s*(?:=\ )?(?:help|note):                       # advice on the finding above
    | \S+:\ note:
    | \ +(?:Compiling|Checking|Finished|Downloaded|Downloading|Blocking|Updating)\  # cargo
    | g?make(?:\[\d+\])?:\ (?:\*\*\*\ \[|Entering|Leaving)  # what make and npm say of their steps
    | npm\ (?:ERR!|error|notice|warn) | >\ \S+@\S*\ \S+
    """,
    re.VERBOSE,
)
_PASSED = re.compile(r"\s*(?:[✓✔]|(?:ok|PASS|PASSED):?(?:\s|$))")
_SUMMARY = re.compile(
    r"\b\d+ (?:[a-z]+ )?(?:errors?|warnings?|problems?|issues?|findings?|violations?|offenses?"
    r"|failures?|failed|failing|passed|passing|files?|tests?|fix|fixes|fixable)\b"
    r"|\b(?:errors|warnings|problems|issues|failures|failed|total): \d"
    r"|been rated at|in the above file",
    re.IGNORECASE,
)
_FAULTS = r"(?:error|problem|issue|finding|violation|offense|failure)s?|failed|failing"
_FAULT_COUNT = re.compile(rf"(?i)\b(\d{{1,9}}) (?:{_FAULTS})\b|\b(?:{_FAULTS}): (\d{{1,9}})\b")
_FILE = re.compile(r"\w\.[A-Za-z]\w{0,9}\b|\w:\d+:")
# What differs from run to run: line numbers and other numbers, times, addresses, temporary files.
_VARIES = re.compile(
    r"(?<![\w./])(?:/private)?(?:/tmp|/var/folders)/\S*|\b0x[0-9a-f]+|\b[0-9a-f]{12,}\b"
    r"|(?<![\w/])\d[\d.,:TZ]*(?:[mµn]?s|m)?(?![\w/])(?!\.[A-Za-z])"
)
_CRASHED = re.compile(
    r"^Traceback \(most recent call last\):|^Node\.js v\d|^panic: |^thread '.*panicked at"
    r"|INTERNAL ERROR|errors prevented further checking|^ruff failed|Oops! Something went wrong"
    r"|: (?:command )?not found$|: No module named \S+$|Segmentation fault|^Killed$"
    r"|No rule to make target|Missing script",
    re.MULTILINE,
)


def read_findings(output: str, commands: Iterable[str] = ()) -> list[str]:
    """Return the findings and summaries in a check's output. After a crash there are none.

    An indented line belongs to the line above it, which may be all that names its file.
    `commands` are the lines of the check's tasks, which their runner may print.
    """
    if _CRASHED.search(output):
        return []
    lines = [line[:_LONGEST_LINE].rstrip() for line in output.expandtabs().splitlines()]
    echoed = {f"{prompt}{line.strip()}" for line in commands for prompt in ("", "> ", "$ ", "+ ")}
    told = [line for line in _without_quoted_code(lines) if re.search(r"\w", line)]
    told = _without_passes([line for line in told if line not in echoed])
    findings: list[str] = []
    heading = ""
    for line, following in zip(told, [*told[1:], ""], strict=False):
        is_indented = line.startswith(" ")
        if not is_indented:
            heading = ""
        if _ACCOMPANIES.match(line):
            continue
        if is_indented:
            findings.append(f"{heading}\n{line}".lstrip("\n"))
            continue
        if following.startswith(" ") and not _is_summary(line):
            heading = line
        if not heading or _ACCOMPANIES.match(following):
            findings.append(line)
    return findings


def _without_quoted_code(lines: list[str]) -> Iterator[str]:
    marked = {number for number, line in enumerate(lines) if _MARKS.fullmatch(line)}
    unmarked = (line for number, line in enumerate(lines) if number + 1 not in marked)
    for in_gutter, group in groupby(unmarked, lambda line: bool(_IN_GUTTER.match(line))):
        block = list(group)
        if not (in_gutter and any(map(_GUTTER_MARKS.fullmatch, block))):
            yield from block


def _without_passes(lines: list[str]) -> list[str]:
    """Leave out the lines that tell of a pass, and the headings that lead straight to one."""
    kept: list[str] = []
    indent_of_pass = 0
    for line in reversed(lines):
        indent = len(line) - len(line.lstrip())
        is_heading = 0 < indent < indent_of_pass
        if is_heading or _PASSED.match(line):
            indent_of_pass = indent
        else:
            indent_of_pass = 0
            kept.append(line)
    return kept[::-1]


def _is_summary(finding: str) -> bool:
    if re.match(r"Found \d+ errors? in", finding):  # tsc goes on to name the first file
        return True
    return bool(_SUMMARY.search(finding)) and not _FILE.search(finding)


def _identity(finding: str) -> str:
    """Return what stays the same while a finding moves. Summaries change their words too."""
    if _is_summary(finding):
        return "a summary"
    return without_what_varies(finding)


def without_what_varies(text: str) -> str:
    return " ".join(_VARIES.sub("0", text).split())


def _faults_counted(findings: Sequence[str]) -> int:
    counts = (
        count for each in filter(_is_summary, findings) for count in _FAULT_COUNT.findall(each)
    )
    return sum(int(leading or trailing) for leading, trailing in counts)


def new_findings(now: Sequence[str], before: Sequence[str]) -> list[str]:
    """Return the findings that occur more often than before, and summaries that count more."""
    more = Counter(map(_identity, now)) - Counter(map(_identity, before))
    counts_more = _faults_counted(now) > _faults_counted(before)
    return [each for each in now if _identity(each) in more or (counts_more and _is_summary(each))]


def explain_a_failure(findings: Sequence[str], before: Sequence[str] = ()) -> bool:
    """Return whether these say what is wrong. A count does not, nor a banner that outlasts them."""
    single = [each for each in findings if not _is_summary(each)]
    if any(map(_FILE.search, before)):
        return any(map(_FILE.search, single))
    return bool(single)
