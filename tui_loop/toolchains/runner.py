"""The interface of a test runner, and a check's shell line as runners see it."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tui_loop.toolchains.results import TestResult, TestResults

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_REDIRECTION = re.compile(r"\d?>&\d|&>")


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
    tools: list[tuple[str, ...]] = field(default_factory=list)  # the words of each known tool

    @property
    def text(self) -> str:
        """The line, and the package scripts behind it."""
        return "\n".join([self.line, *self.scripts])

    def starts(self, program: str) -> bool:
        """Return whether the line starts this known tool, also through tasks and scripts."""
        return any(words[0] == program for words in self.tools)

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
    is_last_resort = False  # it is read only if no other runner and no report file has results

    def prepare(self, launch: Launch) -> None:
        """Change the launch so that this runner, if it runs, reports every test."""

    def select(self, launch: Launch, tests: Sequence[TestResult]) -> None:
        """Narrow the launch to these tests. Where that cannot be done, more of them run."""

    def on_output(self, launch: Launch, chunk: bytes) -> None:
        """Take a piece of the check's output, while the check runs."""

    def read(self, launch: Launch, output: str) -> TestResults | None:
        """Return the results. With None from every runner, JUnit and TRX files are looked for."""
        return None

    def without_additions(self, output: str) -> str:
        """Return the check's output without the lines that only `prepare` caused."""
        return output


def _unquoted(line: str) -> str:
    return _REDIRECTION.sub(">", _QUOTED.sub("_", line))


def any_of(names: Sequence[str]) -> str:
    """Return a regular expression for these names that Go and JavaScript both read."""
    escaped = (re.sub(r"[\\^$.*+?()[\]{}|]", r"\\\g<0>", name) for name in names)
    return f"({'|'.join(dict.fromkeys(escaped))})"
