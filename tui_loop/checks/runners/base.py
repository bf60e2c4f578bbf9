"""The interface of a test runner, and a check's shell line as runners see it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.checks.results import TestResult, TestResults
from tui_loop.toolchains.node import package_scripts

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_REDIRECTION = re.compile(r"\d?>&\d|&>")
_PACKAGE_SCRIPT = re.compile(r"\b(?:npm|pnpm|yarn|bun)\s+(?:(?:run|run-script|-\S+)\s+)*([\w:.-]+)")


@dataclass(slots=True)
class Launch:
    """One run of a check. Runners change its line and variables so that it gives results."""

    line: str
    env: dict[str, str]
    project: Path
    folder: Path  # empty and private, for the files that runners write
    thorough: bool = False  # go on after a failure, where the runner would stop
    began: float = 0
    scripts: list[str] = field(default_factory=list)  # the package scripts that the line calls

    @property
    def text(self) -> str:
        """The line, and the package scripts behind it."""
        return "\n".join([self.line, *self.scripts])

    def ends_with(self, program: str) -> bool:
        """Return whether words added to the line go to a command that matches this pattern."""
        last = re.split(r"&&|;", _unquoted(self.line))[-1]
        return not re.search(r"[|&<>()#\n`]", last) and re.search(program, last) is not None

    def append(self, *words: str) -> None:
        self.line = f"{self.line.rstrip()} {shlex.join(words)}"

    def extend_variable(self, name: str, words: str) -> None:
        self.env[name] = f"{self.env.get(name, '')} {words}".strip()

    def relative(self, text: str) -> str:
        """Return the text with paths inside the project made relative to it."""
        for root in {str(self.project), os.path.realpath(self.project)}:
            text = text.replace(f"file://{root}/", "").replace(f"{root}/", "")
            text = re.sub(rf"{re.escape(root)}(?![\w.-])", ".", text)
        return text


class TestRunner:
    """A kind of test runner. Every check is offered to all of them, since a script can hide any."""

    name = ""
    program = ""  # a pattern for its command

    def prepare(self, launch: Launch) -> None:
        """Change the launch so that this runner, if it runs, reports every test."""

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        """Narrow the launch to these tests. Where that cannot be done, more of them run."""

    def read(self, launch: Launch, output: str) -> TestResults | None:
        """Return the results, or None if this runner did not run."""
        raise NotImplementedError


def _unquoted(line: str) -> str:
    return _REDIRECTION.sub(">", _QUOTED.sub("_", line))


def called_scripts(line: str, project: Path) -> list[str]:
    """Return the scripts of package.json that the line calls, and those that they call."""
    if not _PACKAGE_SCRIPT.search(line):
        return []
    known, texts = package_scripts(project), [line]
    for text in texts:
        for name in _PACKAGE_SCRIPT.findall(text):
            texts += known.pop("test" if name == "t" else name, ())
    return texts[1:]


def any_of(names: Sequence[str]) -> str:
    """Return a regular expression for these names that Go and JavaScript both read."""
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in names)
    return f"({'|'.join(dict.fromkeys(escaped))})"
