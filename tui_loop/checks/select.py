"""Narrowing a pytest check to the tests that a change can reach. In doubt it is left whole."""

from __future__ import annotations

import os
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from tui_loop.documents import parse_toml
from tui_loop.files import read_text, signature
from tui_loop.prompts.notes import INSTRUCTIONS, NOTES
from tui_loop.toolchains.project_files import strings
from tui_loop.toolchains.runners.pytest import (
    CONFIG_FILES,
    PYTEST_LINE,
    SHELL_SYNTAX,
    split_arguments,
)

NO_TESTS = 5  # the exit code of pytest when it finds none, and of unittest since Python 3.12
_UNITTEST_LINE = re.compile(r"[^&|;]*\s-m\s+unittest(?=\s|$)")
# With any of these, naming files would change what is collected or how the run is judged.
_COLLECTION = re.compile(
    r"--ignore|--doctest|--cov|--pyargs|--rootdir|--override-ini|--config-file|\s-[co]\s|::"
    r"|norecursedirs|python_files|collect_ignore|pytest_collect|pytest_ignore_collect|pytest_plugins"
    r"|pytest11|PYTEST_PLUGINS|(?<![\w-])-p[\s\"',]*(?!no:)\w|doctest"
)
_IMPORT = re.compile(
    r"(?:^|[;:])[ \t]*(?:from[ \t]+([.\w]+)[ \t]+)?import[ \t]*(\([^)]*\)|(?:[^\n#;\\]|\\\n)+)",
    re.MULTILINE,
)
# Code that does any of this can reach a module without importing it.
_INDIRECT = re.compile(
    r"subprocess|importorskip|import_module|__import__|entry_points|\.py[\"']"
    r"|\b(?:importlib|runpy|pkgutil|pydoc|doctest|pexpect|pty|plumbum|multiprocessing|pickle"
    r"|django|pytester|testdir|script_runner|sys\.modules|pytest\.main|loadTestsFrom\w+"
    r"|(?:import|from) (?:sh|invoke|nox|tox|docker)\b|from os import"
    r"|os\.(?:system|popen|exec|spawn|posix_spawn)"
    r"|(?:exec|eval)\()"
)
_DOTTED = re.compile(r"""["']([A-Za-z_]\w*(?:(?:\.\w+)+(?=["':])|(?=:\w+["'])))""")
_DOCTEST_FILE = re.compile(r"(^|/)test[^/]*\.txt$")  # pytest collects these unasked
_ANYTHING = "*"
_MOST_FILES = 200


def may_exit_with_no_tests(line: str) -> bool:
    """Return whether `NO_TESTS` from this line can only mean that there is no test to run."""
    if "&&" in line:  # the commands after the runner never ran
        return False
    return is_pytest(line) or _UNITTEST_LINE.match(line) is not None


def is_pytest(line: str) -> bool:
    return PYTEST_LINE.match(line.strip()) is not None


def is_test_file(path: str) -> bool:
    return re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) is not None


class Selector:
    def __init__(self, project: Path) -> None:
        self._project = project
        self._imports: dict[str, tuple[str, set[str]]] = {}

    def narrow(self, line: str, changed: list[str], sources: list[str]) -> str | None:
        """Return the check with its arguments kept and the reachable tests named, or None for all.

        `sources` has every Python, doctest and pytest.ini file. Paths are relative to the project.
        """
        start = PYTEST_LINE.match(line := line.strip())
        if not start or SHELL_SYNTAX.search(line) or self._collects_its_own_way(line, sources):
            return None
        try:
            options, named = split_arguments(self._project, shlex.split(line[start.end() :]))
        except ValueError:
            return None
        roots = named or self._test_paths()
        changed = [path for path in changed if path not in (NOTES, *INSTRUCTIONS)]
        known = set(sources)
        if roots is None or not changed or any(path not in known for path in changed):
            return None
        reached = self._reach(changed, sources)
        if reached is None:
            return None
        tests = {
            path
            for path in sources
            if is_test_file(path) and any(PurePosixPath(path).is_relative_to(r) for r in roots)
        }
        chosen = sorted(tests & reached)
        if not chosen or len(chosen) == len(tests) or len(chosen) > _MOST_FILES:
            return None
        return f"{start[0]} {shlex.join([*options, *chosen])}"

    def _collects_its_own_way(self, line: str, sources: list[str]) -> bool:
        if any(map(_DOCTEST_FILE.search, sources)) or os.environ.get("PYTEST_PLUGINS"):
            return True
        settings = ("conftest.py", "setup.py", "pytest.ini")
        files = [
            *CONFIG_FILES,
            ".pytest.ini",
            *(path for path in sources if path.endswith(settings)),
        ]
        texts = (read_text(self._project / name).replace("::", "") for name in files)
        added = os.environ.get("PYTEST_ADDOPTS", "")
        return any(_COLLECTION.search(text) for text in (line, added, *texts))

    def _test_paths(self) -> list[str] | None:
        for name in CONFIG_FILES:
            text = read_text(self._project / name)
            if "testpaths" not in text:
                continue
            if not name.endswith(".toml"):
                found = re.search(r"^testpaths\s*=(.*(?:\n[ \t]+.+)*)", text, re.MULTILINE)
                return found[1].split() if found else None
            try:
                table = parse_toml(text)["tool"]["pytest"]
                paths = table.get("ini_options", table)["testpaths"]
            except (ValueError, KeyError, TypeError, AttributeError):
                return None
            if isinstance(paths, str):
                return paths.split()
            return paths if paths == strings(paths) else None
        return ["."]

    def _reach(self, changed: list[str], sources: list[str]) -> set[str] | None:
        """Return every file that depends on the changed ones; None if that could be any test."""
        importers: dict[str, list[str]] = defaultdict(list)
        for path in sources:
            for name in self._imported_by(path):
                importers[name].append(path)
        reached: set[str] = set()

        def spread(queue: list[str]) -> set[str]:
            found: set[str] = set()
            while queue:
                if (path := queue.pop()) not in found:
                    found.add(path)
                    queue += (each for name in _module_names(path) for each in importers[name])
            return found

        for path in changed:
            stem = PurePosixPath(path).stem
            namesakes = (f"test_{stem}", f"{stem}_test")
            found = spread([path]) | {s for s in sources if PurePosixPath(s).stem in namesakes}
            if path.endswith("__init__.py") or not any(map(is_test_file, found)):
                return None
            reached |= found
        if not all(map(is_test_file, changed)):
            reached |= spread(list(importers[_ANYTHING]))
        return None if any(path.endswith("conftest.py") for path in reached) else reached

    def _imported_by(self, path: str) -> set[str]:
        version = signature(self._project / path)
        if self._imports.get(path, ("", None))[0] != version or not version:
            self._imports[path] = version, set(_imports(path, read_text(self._project / path)))
        return self._imports[path][1]


def _module_names(path: str) -> Iterator[str]:
    """Return every name that could import this file, since any folder may be on the import path."""
    parts = path.removesuffix(".py").removesuffix("/__init__").split("/")
    return (".".join(parts[start:]) for start in range(len(parts)))


def _imports(path: str, text: str) -> Iterator[str]:
    if _INDIRECT.search(text):
        yield _ANYTHING
    dotted = _DOTTED.findall(text)  # such as the target of mock.patch
    for module, listed in _IMPORT.findall(text):
        dots = len(module) - len(module.lstrip("."))
        base = [*(path.split("/")[:-dots] if dots else ()), *filter(None, [module[dots:]])]
        names = re.findall(r"[\w.]+", re.sub(r"#.*|\bas\s+\w+", "", listed))
        dotted += (".".join([*base, name]) for name in names or ["*"])
    for name in dotted:
        parts = name.split(".")
        yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
