"""Following a check's line into the project's own scripts, and seeing when one was loosened."""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator

from tui_loop.checks.purpose import simple_commands, without_launchers
from tui_loop.checks.recipes import JUSTFILES, MAKEFILES, just_rules, make_rules

FileReader = Callable[[str], str | None]  # a file's text, by its path in the project

_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ruby|perl|source|\.")
# A check may also start the program under test, which is no part of the exam.
_CHECKING_NAME = re.compile(
    r"check|test|lint|verify|validate|cover|\b(ci|run|scripts?|tools?|hack|gradlew|mvnw)\b"
)
_TASK_FILES = {
    "make": MAKEFILES,
    "just": JUSTFILES,
    "nox": ("noxfile.py",),
    "rake": ("Rakefile",),
    "mise": ("mise.toml", ".mise.toml"),
    "task": ("Taskfile.yml",),
    "pre-commit": (".pre-commit-config.yaml",),
    "turbo": ("turbo.json",),
}
_RULE_READERS = {"make": make_rules, "just": just_rules}
_LOOSENING = re.compile(
    r"\|\|\s*(?:true|:|echo|exit 0)(?!\w)|\b(?:sys\.|process\.)?exit\W{1,2}0\b|\bset \+e|^-(?=\w|@)"
    r"|(?<![\w-])(?:--(?:ignore[\w-]*|deselect|collect-only|co|lf|last-failed|exclude[\w-]*|skip"
    r"|exit-zero|passWithNoTests|update[\w-]*|snapshot-update|no-cov|test[\w-]*[pP]atterns?|grep"
    r"|no-run|cap-lints|extend-ignore|allow|noCheck)|-k|-m\s+\W?not|-run|-skip|-short|-A"
    r"|-DskipTests)(?![\w-])(?:[= ][^\s-]\S*)?|\b(?:jest|vitest)\b.*\s-[tu]\b"
)
_STRICTNESS = re.compile(r"--strict\b|-D ?warnings|-W ?error|-Werror|\bset -\w*e|--check\b|-race\b")
_LIMIT = re.compile(r"(--[\w.-]*(?:fail-under|lines|branches|max-warnings))[= ](\d+)")
_DOES_NOTHING = {"echo", "printf", "true", ":", "exit", "cd", "set", "export", "fi", "done", "#"}


def called_by(line: str, read: FileReader) -> dict[str, list[str]]:
    """Return each file that the line runs, with the shell lines in it that the check reaches."""
    found: dict[str, list[str]] = {}
    queue, seen = [(line, "")], set[tuple[str, str]]()
    while queue and len(seen) < 500:
        if (entry := queue.pop()) in seen:
            continue
        seen.add(entry)
        text, folder = entry
        for words in simple_commands(text):
            if words[0] == "cd" and words[1:]:
                folder = os.path.normpath(os.path.join(folder, words[1]))
                continue
            for path, lines in _files_run_by(words, folder, read):
                found.setdefault(path, []).extend(lines)
                if not re.search(r"\.(py|[cm]?[jt]s|rb|pl|ya?ml|toml)$", path):
                    queue += ((each, folder) for each in lines)
    return found


def _files_run_by(
    words: list[str], folder: str, read: FileReader
) -> Iterator[tuple[str, list[str]]]:
    def at(name: str) -> str:
        return os.path.normpath(os.path.join(folder, name))

    words = [words[0].lstrip("@-+"), *words[1:]]
    program, *rest = without_launchers(words) or [""]
    program = "make" if program in ("$", "MAKE", "${MAKE}") else program
    operands = [word for word in rest if not word.startswith("-") and "=" not in word]
    if program in ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all"):
        scripts = package_scripts(read(at("package.json")))
        names = [f"{when}{name}" for name in operands for when in ("pre", "", "post")]
        yield at("package.json"), [scripts[name] for name in names if name in scripts]
    for name in _TASK_FILES.get(program, ()):
        if (text := read(at(name))) is not None:
            has_rules = program in _RULE_READERS
            yield at(name), _recipes(program, text, operands) if has_rules else text.splitlines()
    is_started = _INTERPRETER.fullmatch(os.path.basename(program))
    script = "".join(operands[:1]) if is_started else program
    if script and _CHECKING_NAME.search(script) and not os.path.isabs(script):
        text = read(at(script))
        if text is not None and "\0" not in text:
            yield at(script), text.splitlines()


def package_scripts(manifest: str | None) -> dict[str, str]:
    try:
        return {name: str(line) for name, line in json.loads(manifest or "")["scripts"].items()}
    except (ValueError, TypeError, KeyError, AttributeError):
        return {}


def _recipes(program: str, text: str, targets: list[str]) -> list[str]:
    """Return the lines of these make or just targets and of what they need, and the variables."""
    rules = _RULE_READERS[program](text)
    wanted = [*targets] or [rule.name for rule in rules if not rule.name.startswith(".")][:1]
    lines = re.findall(r"(?m)^\.IGNORE.*|^(?:[\w-]+: *)?(?:export )?\w+\s*[:?+]?=.*", text)
    for target in wanted:  # grows as it goes
        for rule in (each for each in rules if each.name == target):
            wanted += [need for need in rule.needs if need not in wanted]
            lines += (line.lstrip("@") for line in rule.lines)
    return lines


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
