"""Inputs of any size. Each function makes one, and returns the work of reading it."""

# ruff: noqa: E501

import json
import sys
from pathlib import Path

from tests.support.parser_entry import lines
from tests.support.parsers import PARSERS
from tui_loop.checks import proof
from tui_loop.checks.edit import Edit
from tui_loop.checks.previous_tests.changes import CheckEdits
from tui_loop.checks.previous_tests.signs import signs, signs_in_results
from tui_loop.checks.report import CheckResult
from tui_loop.toolchains.results import TestResults


def parsed(name, write):
    def make(folder, size):
        parser = PARSERS[name]
        path = folder / parser.file
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(write(size), encoding="utf-8")
        return lambda: parser.read(path)

    return make


def repeated(name, pattern, around="@"):
    """Repeat the pattern, with its number for `%`, in place of the `@` in `around`."""

    def write(size):
        return around.replace("@", "".join(pattern.replace("%", str(n)) for n in range(size)))

    return parsed(name, write)


def as_json(name, item, around):
    return parsed(name, lambda size: json.dumps(around([item(n) for n in range(size)])))


def beads(size):
    """Half of the issues are in one epic, and the others wait for it."""
    rows = [{"id": "epic", "title": "Epic", "issue_type": "epic"}]
    for n in range(size):
        link = {"depends_on_id": "epic", "type": "blocks" if n % 2 else "parent-child"}
        rows.append({"id": f"b{n}", "title": f"Do {n}", "dependencies": [link]})
    return lines(*rows)


def suite(names):
    """Return a test file with these tests, and its results."""
    results = TestResults("pytest")
    for name in names:
        results.add(f"test_a.py::{name}", "passed", name, "test_a.py")
    text = "".join(f"def {name}():\n    assert f({n})\n\n\n" for n, name in enumerate(names))
    return text, results


def edited_tests(rename):
    def make(folder, size):
        names = [f"test_{n}" for n in range(size)]
        (old, before), (new, now) = suite(names), suite(rename(names))
        edits = [Edit("test_a.py", old, new)]
        checks = [CheckResult("pytest", "pytest", True, tests=each) for each in (now, before)]

        def read():
            change = CheckEdits(folder, [], edits, set())
            change.previous_tests()
            assert not [*signs(change), *signs_in_results(*checks, change)]
            assert proof.brought_tests(now, before, edits)[0].tests

        return read

    return make


def task(n):
    return {"id": n, "title": f"Do {n}", "dependencies": [n - 1] if n else []}


def phase(n):
    return {"id": f"p{n}", "steps": [{"id": "s", "prompt": "Go"}]}


CASE = '<testcase classname="A" name="%"/>'
SUITE = "<testsuite>@</testsuite>"
GO_TEST = "=== RUN   Test%\n--- PASS: Test% (0.00s)\n"
TAP_TEST = "# Subtest: t%\nok 1 - t%\n  ---\n  duration_ms: 1\n  ...\n"
CARGO_RUN = "  Running tests/a.rs (target/a-1)\n\nrunning 1 test\n@\ntest result: ok. 1 passed; 0 failed; 0 ignored\n"
SAID = '{"type": "assistant", "message": {"content": [{"type": "text", "text": "%"}]}}\n'

# Each has its usual size, which is on the large side of real use.
INPUTS = {
    "tasks in a plan": (1000, repeated("plan", "- [ ] Do thing %\n")),
    "entries in BUGS.md": (300, repeated("bugs", "## a.py:% -- Bug\n**Severity**: low\n\nIt is.\n\n", "# Bugs\n\n@")),
    "rules in the config": (1000, repeated("config", '"Bash(a%)",', "[permissions]\nallow = [@]")),
    "phases in a workflow": (100, as_json("workflow", phase, lambda all: {"id": "w", "phases": all})),
    "Taskmaster's tasks": (1000, as_json("taskmaster", task, lambda all: {"tasks": all})),
    "Ralph's stories": (1000, as_json("ralph", task, lambda all: {"userStories": all})),
    "beads": (1000, parsed("beads", beads)),
    "Cursor's todos": (200, repeated("cursor", "- content: Do %\n", "---\ntodos:\n@---\n")),
    "GSD's tasks": (500, repeated("gsd", "<task><name>Do %</name></task> <br>\n")),
    "headings to import": (500, repeated("headings", "## Step %: Do\nHow.\n")),
    "jobs in a CI file": (100, repeated("github", "  j%:\n    steps:\n    - run: pytest\n", "jobs:\n@")),
    "package scripts": (1000, repeated("npm", '"s%": "jest",', '{"scripts": {@"a": "b"}}')),
    "make targets": (500, repeated("make", "t%:\n\tpytest\n")),
    "JUnit results": (5000, repeated("junit", CASE, SUITE)),
    "results that share a name": (1500, repeated("junit", CASE.replace("%", "a"), SUITE)),
    "elements of unrelated XML": (100_000, repeated("junit", '<line n="%"/>', "<coverage>@</coverage>")),
    "Go's results": (2000, repeated("go", GO_TEST, "@ok  \tshop\t0.1s\n")),
    "cargo's results": (2000, repeated("cargo", "test t% ... ok\n", CARGO_RUN)),
    "node's results": (1000, repeated("node", TAP_TEST, "@# tests 1\n# suites 0\n")),
    "unittest's results": (1000, repeated("unittest", "test_% (a.A) ... ok\n", "@Ran 1 test in 1s\n\nOK")),
    "a linter's findings": (1000, repeated("findings", "a.py:%:1: F401 `m%` is unused\n")),
    "an agent's events": (2000, repeated("claude", SAID)),
    "words in a shell line": (1000, repeated("shell", " a%", "echo@")),
    "levels in a shell line": (1200, parsed("shell", lambda size: "echo " + "$(echo " * size + ")" * size)),
    "stray brackets in a shell line": (10_000, repeated("shell", ")", "echo $(ls@ a")),
    "spaces in tox.ini": (20_000, repeated("tox", " ", "[testenv]\ncommands@a\n")),
    "spaces in a Makefile": (20_000, repeated("make", " ", "A@:= a\n")),
    "tests in a file that gains one": (500, edited_tests(lambda names: [*names, "test_new"])),
    "renamed tests": (1000, edited_tests(lambda names: [f"{name}_new" for name in names])),
}  # fmt: skip


if __name__ == "__main__":  # NAME FOLDER: read that input at ten times its usual size
    usual, make = INPUTS[sys.argv[1]]
    make(Path(sys.argv[2]), usual * 10)()
