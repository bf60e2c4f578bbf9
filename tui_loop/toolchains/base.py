"""The protocol of a toolchain: all that tui-loop knows of one language and its tools."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Literal

from tui_loop.process.caches import SharedCache
from tui_loop.toolchains.runner import TestRunner

# "ship" is anything that leaves the project: a deploy, a release, a push, a change to a database.
Kind = Literal["format", "lint", "type", "test", "build", "ship"]

# What a file is to the checks. A file can have several roles: setup.cfg has two.
Role = Literal[
    "code",  # source in the language, tests included
    "code with tests",  # source that may hold its own tests, as in Rust
    "test",
    "helper",  # a fixture, a snapshot or other support of the tests
    "hook",  # a runner loads it unasked, so it can change any test's result
    "setting",  # it configures a test runner, a linter or coverage
    "manifest",  # it declares or locks dependencies
]


@dataclass(frozen=True, slots=True)
class Project:
    """A folder that is offered to each toolchain for detection."""

    path: Path
    names: set[str]  # of the files and folders in it
    is_safe: Callable[[str], bool]  # whether a shell line ends by itself, and ships nothing


@dataclass(slots=True)
class Detected:
    checks: dict[str, str] = field(default_factory=dict)  # by a name that outlasts the runner
    build: str | None = None
    run: str | None = None


@dataclass(frozen=True, slots=True)
class Original:
    """The person's checkout, when it is about to be copied."""

    root: Path
    project: Path
    files: Sequence[str]  # those that git tracks or would add, from the root
    env: Mapping[str, str]
    lines: Sequence[str]  # the checks and the setup commands
    # A toolchain may write here. Each workspace has a folder of its own in the place of this one.
    spare: Path
    most_bytes: int  # of a folder that is to be copied

    @property
    def path(self) -> str:
        return self.env.get("PATH", os.defpath)


@dataclass(slots=True)
class Outside:
    """What the project uses outside its repository, and each workspace must have for itself."""

    folders: dict[Path, str] = field(default_factory=dict)  # to copy, each with a name for its copy
    spellings: dict[str, Path] = field(default_factory=dict)  # how a line names one of those
    # With the paths of the originals. Each workspace turns them into those of its copies.
    variables: dict[str, str] = field(default_factory=dict)
    libraries: list[Path] = field(default_factory=list)  # not copied, but a sandbox must show them


class Toolchain:
    """One language and its tools. Every member has a default, so give only those that apply.

    A project can use several toolchains, and a script can hide any of them. So each one is asked
    about every project and every file, and must say nothing of those that are not its own.
    """

    name = ""
    # The names of the files that mark a folder as a project. Each is a manifest too.
    markers: ClassVar[Sequence[str]] = ()
    # The test runners that can give per-test results.
    runners: ClassVar[Sequence[TestRunner]] = ()
    # For each role, a regular expression that matches the last names of a path, whole.
    roles: ClassVar[Mapping[Role, str]] = {}
    # What starts a comment in its code.
    line_comment: ClassVar[Literal["//", "#"]] = "//"
    # For each kind of tool, the first words of its commands, with commas between the commands.
    commands: ClassVar[Mapping[Kind, str]] = {}
    # For each JSON or TOML manifest that also holds settings, the keys that lead to those.
    settings_in_manifests: ClassVar[Mapping[str, Sequence[tuple[str, ...]]]] = {}
    # Patterns for the names of the folders that packages are installed into.
    package_folders: ClassVar[Sequence[str]] = ()
    # A file that marks a folder of any name as one of those.
    package_markers: ClassVar[Sequence[str]] = ()
    # The endings of the files that are never copied, such as those of a program that is running.
    never_copied: ClassVar[Sequence[str]] = ()
    # The folders that a workspace makes for itself, each with a file that must stand beside it,
    # or "". A cache is kept, since its tool knows when it is out of date. An output is not.
    caches: ClassVar[Sequence[tuple[str, str]]] = ()
    outputs: ClassVar[Sequence[tuple[str, str]]] = ()
    # For the ending of a source file, the cache beside it that may miss a quick change.
    caches_beside: ClassVar[Mapping[str, str]] = {}
    # Names or globs of the variables that its tools read. Sessions and checks get these, unless the
    # name or the value looks like a secret.
    variables: ClassVar[Sequence[str]] = ()
    # Its installations and settings in the home folder, which a sandbox shows. A shim on PATH does
    # not lead there. A path may start with {config}, {data}, {state}, or {support} for macOS.
    home_paths: ClassVar[Sequence[str]] = ()
    # The caches outside the project, which a sandbox lets its tools write to.
    shared_caches: ClassVar[Sequence[SharedCache]] = ()

    def detect(self, project: Project) -> Detected | None:
        """Return the checks, build and run commands that the project's files suggest."""
        return None

    def install(self, project: Path, programs: Collection[str], *, local: bool) -> str | None:
        """Return the shell line that installs the project's dependencies, if it needs one.

        `programs` are those that the checks start. With `local`, install inside the project even
        where that changes the tool's own settings.
        """
        return None

    def program_folders(self, project: Path) -> Iterable[Path]:
        """Return the folders that `install` puts programs in, whether or not they exist yet."""
        return ()

    async def find_outside(self, original: Original) -> Outside:
        """Return what a workspace needs so that it shares no environment with the checkout."""
        return Outside()

    def origins_line(self, files: Sequence[str]) -> str | None:
        """Return a shell line that prints the path from which each of these sources is loaded."""
        return None

    def imported_packages(self, text: str) -> set[str]:
        """Return the names that this source imports: those of packages, folders and files."""
        return set()

    def split_tests(self, text: str) -> tuple[str, str]:
        """Return the code and the tests of a file whose role is "code with tests"."""
        return text, ""

    def old_code_with_new_tests(self, before: str, after: str) -> str:
        """Return such a file with the code that it had before, and the tests that it has after."""
        return before


def by_line(*lines: str) -> dict[str, str]:
    """Return checks that are named by their own lines."""
    return {line: line for line in lines}
