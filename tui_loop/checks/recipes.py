"""Reading the rules of a Makefile or a justfile, and the lines of a shell script."""

from __future__ import annotations

import re
from typing import NamedTuple

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")  # in the order in which make tries them
JUSTFILES = ("justfile", "Justfile", ".justfile")
_MAKE_RULE = re.compile(
    r"^((?:[\w./% -]|\$[({]\w+[)}])++)::?(?![:=])([^\n]*)((?:\n(?:\t.*|#.*|[ ]*$))*)", re.M
)
_JUST_RULE = re.compile(r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)([^\n]*)((?:\n(?:[ \t].*|$))*)", re.M)
_ASSIGNMENT = re.compile(r"\s*(?:export |override )?\w+\s*[:?+]?=")
_CONDITION = re.compile(r"^ *(?:ifn?eq|ifn?def|else|endif)\b.*", re.M)

_SETTING = re.compile(r"^\.IGNORE.*|^(?:[\w-]+: *)?(?:export )?\w+\s*[:?+]?=.*", re.M)
_INCLUDE = re.compile(r"^(?:[-s]?include|import\??) +([^#\n]+)", re.M)
_AND = re.compile(r"""(?:[^&"']|(?<!&)&(?!&)|"[^"]*"|'[^']*')+""")


class Rule(NamedTuple):
    name: str
    needs: list[str]
    lines: list[str]  # each with its `@`, `-` or `+`


def shell_lines(script: str) -> list[str]:
    """Split a script into lines, with continued lines joined and comments left out."""
    lines = map(str.strip, re.sub(r"(?:(?<![ \t])[ \t]++)?\\\r?\n\s*", " ", script).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def make_rules(text: str, values: dict[str, str]) -> list[Rule]:
    """Return a rule for each target, with variables filled in and both sides of a condition."""
    text = _CONDITION.sub("", _joined(text))
    rules: list[Rule] = []
    for names, header, recipe in _MAKE_RULE.findall(text):
        needed, _, inline = header.partition("#")[0].partition(";")
        words = [] if _ASSIGNMENT.match(needed) else _filled(needed, values).split()
        needs = [word for word in words if word != "|" and "=" not in word]
        lines = [_filled(line, values) for line in shell_lines(f"{inline}\n{recipe}")]
        rules += (Rule(name, needs, lines) for name in _filled(names, values).split())
    return rules


def just_rules(text: str) -> list[Rule]:
    return [
        Rule(name, re.findall(r"[\w-]+", needs.partition("#")[0]), shell_lines(recipe))
        for name, needs, recipe in _JUST_RULE.findall(_joined(text))
    ]


def variables(text: str) -> dict[str, str]:
    """Return the value of each variable that a Makefile sets."""
    found = re.findall(r"^(\w+)[ \t]*[:?]?=[ \t]*(.*)", _joined(text), re.M)
    return dict(found) | {"MAKE": "make"}


def setting_lines(text: str) -> list[str]:
    """Return the lines that can change what any recipe does, such as those that set a variable."""
    return _SETTING.findall(text)


def included_names(text: str) -> list[str]:
    """Return the files that a Makefile includes, or that a justfile imports."""
    values = variables(text)
    lines = (_filled(line, values) for line in _INCLUDE.findall(_joined(text)))
    return [name.strip("'\"") for line in lines for name in line.split()]


def _joined(text: str) -> str:
    return re.sub(r"\\\n\s*", " ", re.sub(r"\r\n?", "\n", text))


def _filled(line: str, values: dict[str, str]) -> str:
    for _ in range(3):  # a variable's value may name another
        line = re.sub(r"\$[({](\w+)[)}]", lambda found: values.get(found[1], ""), line[:2000])
    return line


def steps_of(line: str) -> list[str]:
    """Return the parts of `a && b`."""
    return [step.strip() for step in _AND.findall(line)]
