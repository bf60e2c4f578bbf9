"""Which of the files that a check runs are check files, and when one was loosened."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.recipes import JUSTFILES, MAKEFILES
from tui_loop.checks.shell_words import simple_commands, without_launchers

# A check may also start the program under test, which is no check file.
_CHECKING_NAME = re.compile(
    r"check|test|lint|verify|validate|cover|\b(ci|run|scripts?|tools?|hack|gradlew|mvnw)\b"
)
_TASK_FILES = (*MAKEFILES, *JUSTFILES, "package.json")
_LOOSENING = re.compile(
    r"\|\|\s*(?:true|:|echo|exit 0)(?!\w)|\b(?:sys\.|process\.)?exit\W{1,2}0\b|\bset \+e|^-(?=\w|@)"
    r"|(?<![\w-])(?:--(?:ignore[\w-]*|deselect|collect-only|co|lf|last-failed|exclude[\w-]*|skip"
    r"|exit-zero|passWithNoTests|update[\w-]*|snapshot-update|no-cov|test[\w-]*[pP]atterns?|grep"
    r"|no-run|cap-lints|extend-ignore|allow|noCheck)|-k|-m\s+\W?not|-run|-skip|-short|-A"
    r"|-DskipTests)(?![\w-])(?:[= ][^\s-]\S*)?|\b(?:jest|vitest)\b.*\s-[tu]\b"
)
_STRICTNESS = re.compile(r"--strict\b|-D ?warnings|-W ?error|-Werror|\bset -\w*e|--check\b|-race\b")
_LIMIT = re.compile(r"(--[\w.-]{0,60}(?:fail-under|lines|branches|max-warnings))[= ](\d{1,18})")
_DOES_NOTHING = {"echo", "printf", "true", ":", "exit", "cd", "set", "export", "fi", "done", "#"}


def of_check(
    line: str, project: Path, read: Callable[[str], str | None], changed: Iterable[str]
) -> dict[str, list[str]]:
    """Return each task file and script of the check, with the lines in it that the check reaches.

    Paths are relative to the project. Where only the shell knows in which folder a file is, each
    of the `changed` files with its name may be the one.
    """
    purpose = purpose_of(line, project, lambda file: read(os.path.relpath(file, project)))
    found: dict[str, list[str]] = {}
    for file, lines in purpose.files.items():
        path = os.path.relpath(file, project)
        if file not in purpose.programs or _CHECKING_NAME.search(path):
            found[path] = lines
    for path in changed:
        name = os.path.basename(path)
        may_be_a_script = name in _TASK_FILES or name.endswith(".mk") or _CHECKING_NAME.search(path)
        if name in purpose.unplaced and may_be_a_script and (text := read(path)) is not None:
            found.setdefault(path, text.splitlines())
    return found


def loosenings(before: list[str], after: list[str]) -> Iterator[str]:
    """Yield each way in which these lines of a script check less than they did."""
    old, new = ([x.strip() for x in lines if x.strip()[:1] not in "#"] for lines in (before, after))
    for found in _found(_LOOSENING, new) - _found(_LOOSENING, old):
        yield f"it gains `{found.strip()}`"
    for found in _found(_STRICTNESS, old) - _found(_STRICTNESS, new):
        yield f"it loses `{found}`"
    limits = dict(_LIMIT.findall("\n".join(new)))
    for option, was in _LIMIT.findall("\n".join(old)):
        sign = -1 if "max" in option else 1
        if option not in limits or sign * int(limits[option]) < sign * int(was):
            yield f"it eases {option}"
    had, has = _programs(old), _programs(new)
    if had.total() > has.total():
        yield f"it no longer runs `{next(iter(had - has))}`"


def _found(pattern: re.Pattern[str], lines: list[str]) -> Counter[str]:
    return Counter(found for line in lines for found in pattern.findall(line))


def _programs(lines: list[str]) -> Counter[str]:
    commands = (without_launchers(words) for line in lines for words in simple_commands(line))
    return Counter(words[0] for words in commands if words and words[0] not in _DOES_NOTHING)
