"""Splitting a check into its steps, and telling what follows when each of them fails."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Literal

from tui_loop.checks.purpose import Body, purpose_of
from tui_loop.toolchains.base import Kind

# What the check does when a step fails: it ends, it fails later, or it takes no notice.
OnFailure = Literal["stops", "fails later", "ignores"]

# The parts of a shell text in which no operator counts.
_OPAQUE = re.compile(
    r"""<<-?[ ]*['"]?(\w+)['"]?(?s:.*?)\n\s*\1\b|'[^']*'|"(?:\\.|[^"\\])*"|\\.|`[^`]*`"""
    r"|\$\((?:[^()]|\([^()]*\))*\)|\$\{[^}]*\}|(?<!\S)#.*|\|\s*\n"
)
_OPERATOR = re.compile(r"(?:&&|\|\|)\s*|[;\n()]")
_STOPS_AT_ERRORS = re.compile(r"(?:\bset|sh)(?: +-\w+)* +(?:-[a-z]*e[a-z]*|-o errexit)\b")
_KEYWORDS = re.compile(r"(?:(?:if|elif|while|until|then|else|do|\{)(?:\s+|$))*")
_CONDITION = re.compile(r"\b(?:if|elif|while|until)\b")
_BRANCHES = re.compile(r"\b(?:if|case|for|while|until)\s|\(\)|\|\|")
_SETS_UP = re.compile(r"(?:cd|pushd|popd|export|source|\.)(?:\s.*)?|(?:\w+=\S*\s*)+")
_EXITS = re.compile(r"(?:exit|return) +(?!0\b)\S+")
_EXITS_WITH_A_VARIABLE = re.compile(r"""(?:exit|return) +"?\$[\w{].*""")
_ASSIGNS = re.compile(r"\w+=")
_NO_STEPS = frozenset(
    "echo printf true : set exit return mkdir rm trap for case esac fi done } function".split()
)
_DEEPEST = 8  # tasks that call tasks


@dataclass(frozen=True, slots=True)
class Step:
    line: str  # as it would run alone, from the project's folder
    kinds: frozenset[Kind]  # of its tools; none, unless all of them are known
    on_failure: OnFailure = "stops"
    may_run_alone: bool = True  # it is a known check, or no condition or variable decides about it


def steps_of(line: str, project: Path) -> list[Step]:
    """Return the commands that decide the check, in order. A script with only one stays whole."""
    return _Splitter(project).script(line, _Shell(project))


def testing_parts(line: str, project: Path) -> list[str]:
    """Return lines that run the check's tests and none of its linters, the shortest first.

    A step that tests comes alone, and then behind the steps that may compile its code.
    """
    steps = steps_of(line, project)
    alone, compiled, compiling = [], [], []
    for step in steps:
        if not (step.kinds and step.may_run_alone):
            continue
        if step.kinds <= {"build", "type"}:
            compiling.append(f"({step.line})")
        elif step.kinds <= {"test", "build"}:
            alone.append(step.line if len(steps) > 1 else line)
            if compiling:
                compiled.append(" && ".join([*compiling, step.line]))
    return [*alone, *compiled]


@dataclass(frozen=True, slots=True)
class _Command:
    text: str
    masked: str  # the text, with letters in place of all that is quoted
    keywords: str  # such as `if` or `then`, which came before it
    operator: str  # the one that follows it

    @property
    def ends_loop(self) -> bool:
        return self.text.split()[:1] == ["done"]


def _commands(text: str) -> Iterator[_Command]:
    """Cut a shell text at its operators. Each command keeps its quotes, globs and pipes."""
    masked = _OPAQUE.sub(_mask, f"{text}\n")
    start = 0
    for operator in _OPERATOR.finditer(masked):
        part = masked[start : operator.start()]
        first, end = start + len(part) - len(part.lstrip()), start + len(part.rstrip())
        keywords = _KEYWORDS.match(masked, first, max(first, end))
        own = keywords.end() if keywords else first
        yield _Command(text[own:end], masked[own:end], masked[first:own], operator[0].strip(" \n"))
        start = operator.end()


def _mask(found: re.Match[str]) -> str:
    return (" " if found[0].startswith("#") else "x") * len(found[0])


def _on_failure(commands: list[_Command], *, stops_at_errors: bool) -> OnFailure:
    """Return what follows from a failure of the first of these commands."""
    command = commands[0]
    aftermath = list(takewhile(lambda each: not (_is_step(each) or each.ends_loop), commands[1:]))
    texts = [each.text for each in aftermath]
    operators = {each.operator for each in (command, *aftermath)} - {"(", ")"}
    is_last = len(aftermath) == len(commands) - 1
    chain = takewhile(lambda each: each.operator not in ("", ";"), (command, *aftermath))
    is_handled = any(each.operator == "||" for each in chain)
    if is_handled or _CONDITION.search(command.keywords):
        # With nothing between `||` and the next step, a function or a program handles it.
        if any(map(_EXITS.fullmatch, texts)) or (is_handled and not any(texts)):
            return "stops"
        return "fails later" if any(map(_ASSIGNS.match, texts)) else "ignores"
    if stops_at_errors or operators == {"&&"}:
        return "stops"
    if any(_ASSIGNS.match(text) and "$?" in text for text in texts):
        return "fails later"
    exits = list(filter(_EXITS.fullmatch, texts))
    if any(map(_EXITS_WITH_A_VARIABLE.fullmatch, exits)):
        return "ignores"
    return "stops" if exits or is_last else "ignores"


def _is_step(command: _Command) -> bool:
    if not command.text or _SETS_UP.fullmatch(command.masked):
        return False
    return command.text.split()[0] not in _NO_STEPS or " | " in command.masked


@dataclass(frozen=True, slots=True)
class _Shell:
    """The state of the shell at one place in a script."""

    folder: Path
    setup: str = ""  # the commands that have set its variables, each with its `&&`
    stops_at_errors: bool = False
    branches: bool = False  # the script has conditions, loops or functions

    def after(self, command: _Command) -> _Shell:
        program, _, rest = command.text.partition(" ")
        if program == "set" and re.search(r"\+[a-z]*e", rest):
            return replace(self, stops_at_errors=False)
        if program == "set" and _STOPS_AT_ERRORS.match(command.text):
            return replace(self, stops_at_errors=True)
        if program in ("cd", "pushd"):
            place = re.sub(r"""["']|\s*\d?>.*""", "", rest.strip())
            return replace(self, folder=Path(os.path.normpath(self.folder / place)))
        if _SETS_UP.fullmatch(command.masked) and program != "popd" and "$?" not in command.text:
            return replace(self, setup=f"{self.setup}{command.text} && ")
        return self


class _Splitter:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._open: list[tuple[str, Path]] = []  # the calls that lead to the present one

    def script(self, text: str, shell: _Shell) -> list[Step]:
        """Return the steps of a text that one shell runs."""
        commands = list(_commands(text))
        shell = replace(shell, branches=bool(_BRANCHES.search(_OPAQUE.sub(_mask, text))))
        outer: list[_Shell] = []
        steps: list[Step] = []
        is_handler = False
        for number, command in enumerate(commands):
            if command.text.startswith("pushd"):
                outer.append(shell)
            if _is_step(command) and not is_handler:
                on_failure = _on_failure(commands[number:], stops_at_errors=shell.stops_at_errors)
                steps += self._command(command, shell, on_failure)
            elif command.ends_loop and steps and steps[-1].on_failure == "stops":
                steps.append(replace(steps[-1], may_run_alone=False))  # the loop's later rounds
            elif not is_handler:
                shell = shell.after(command)
            if command.operator == "(":
                outer.append(shell)
            elif outer and (command.operator == ")" or command.text.startswith("popd")):
                shell = outer.pop()
            is_handler = command.operator == "||"
        return steps

    def _command(self, command: _Command, shell: _Shell, on_failure: OnFailure) -> list[Step]:
        purpose, call = purpose_of(command.text, shell.folder), (command.text, shell.folder)
        if on_failure == "ignores" and (command.operator == "||" or not purpose.is_check):
            return []
        if len(self._open) < _DEEPEST and call not in self._open:
            self._open.append(call)
            inner = self._inner_steps(purpose.bodies, shell.setup, command)
            self._open.pop()
            if len(inner) > 1:
                return [*inner[:-1], replace(inner[-1], on_failure=on_failure)]
        line = f"{shell.setup}{command.text}"
        if shell.folder != self._project:
            line = f"cd {shlex.quote(os.path.relpath(shell.folder, self._project))} && {line}"
        kinds = {use.kind for use in purpose.uses if use.toolchain}
        if purpose.runs_other_programs:
            kinds = set()
        is_plain = not shell.branches and not re.search(r"[$`]", line)
        is_harmless = not purpose.rewrites and "ship" not in purpose.kinds
        may_run_alone = purpose.is_check or (is_plain and is_harmless)
        return [Step(line, frozenset(kinds), on_failure, may_run_alone)]

    def _inner_steps(self, bodies: list[Body], setup: str, caller: _Command) -> list[Step]:
        by_body = [list(self._body(body, setup, caller)) for body in bodies]
        # The packages of a workspace are run side by side, and their runner tells if it stopped.
        if len({body.folder for body in bodies}) > 1 and all(len(each) < 2 for each in by_body):
            return []
        return [step for steps in by_body for step in steps]

    def _body(self, body: Body, setup: str, caller: _Command) -> Iterator[Step]:
        if body.is_script:
            stops_at_errors = bool(_STOPS_AT_ERRORS.search(f"{caller.masked}\n{body.shell}"))
            yield from self.script(
                "\n".join(body.lines), _Shell(body.folder, setup, stops_at_errors)
            )
            return
        for line in body.lines:
            yield from self.script(line, _Shell(body.folder, setup))
