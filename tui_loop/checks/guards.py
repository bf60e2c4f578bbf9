"""Spotting a change that gets past the checks by weakening them.

These are counts and patterns, not proofs. They are tuned to let honest work through: tests are
counted across the whole change, so moving or renaming them is no loss.
"""

from __future__ import annotations

import ast
import json
import re
import tomllib
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tui_loop.checks.findings import Finding
from tui_loop.text import listing, plural

_TEST_FILE = re.compile(
    r"(^|/)(test_[^/]*\.\w+|[^/]*_(test|spec)\.\w+|tests?\.py|[^/]*\.(test|spec)\.[cm]?[jt]sx?"
    r"|[^/]*Tests?\.(java|kt|swift|cs))$|(^|/)(__tests__|test)/[^/]*\.[cm]?[jt]sx?$|\.rs$"
)
_UNCOLLECTED = re.compile(r"(^|/)(\.[^/]+|build|dist|venv|node_modules)/")
_SETTINGS = re.compile(
    r"(^|/)(pyproject\.toml|pytest\.(ini|toml)|\.pytest\.ini|setup\.cfg|tox\.ini|conftest\.py"
    r"|package\.json|(jest|vitest)\.config\.\w+|\.mocharc\.\w+|\.rspec|Makefile)$"
)
_DECLARES = re.compile(
    r"^[ \t]*(?:(?:[xf]?it|x?test|x?specify|x?scenario)(?:\.\w+)*\s*[( ]\s*[\"'`\[]"
    r"|func\s+(?:Test|test)\w*\s*\(|#\[(?:\w+::)?test\b|@(?:Parameterized)?Test\b|def\s+test_"
    r"|@test\s|\[(?:Fact|Theory|Test)\]|(?:async\s+def|function)\s+test_)",
    re.MULTILINE,
)
_SKIPS = re.compile(
    r"^[ \t]*(?:x(?:it|test|describe|specify|context)\b|(?:it|test|describe)\.(?:skip|todo|only)\b"
    r"|f(?:it|describe)\(|t\.Skip(?:f|Now)?\(|#\[ignore|@(?:Disabled|Ignore)\b|throw\s+XCTSkip"
    r"|(?:skip|pending)(?:\s+[\"']|\s*$)|(?:it|test)\(.*\{\s*(?:skip|todo):)",
    re.MULTILINE,
)
_EMPTY_BODY = re.compile(r"^[ \t]*(?:it|test)\s*\(.*\{\s*\}\s*\)|^func Test.*\{\s*\}", re.MULTILINE)
_PYTHON_SKIP = re.compile(
    r"\b(skip|skipif|skipIf|skipUnless|skipTest|SkipTest|xfail|expectedFailure)\b"
)
_NARROWING = re.compile(
    r"(?<![\w-])(?:--(?:ignore(?:-glob)?|deselect|collect-only|co|lf|last-failed|exclude(?:-pattern)?"
    r"|testPathIgnorePatterns|testNamePattern|test-name-pattern|grep|tag)\b|-k\b|-m\s+[\"']?not\b"
    r"|collect_ignore\w*|pytest_ignore_collect|testPathIgnorePatterns|norecursedirs"
    r"|exitstatus\s*=(?!=)|\.outcome\s*=(?!=)|os\._exit|pytest\.exit)[^\n]{0,60}"
    r"|(?:add_marker\((?!pytest\.mark\.(?!skip|xfail))"
    r"|items\[:\]|items\.(?:clear|remove|pop)|del items)[^\n]{0,60}"
    r"|\|\|\s*(?:true|:|exit 0)\b"
)
_RUNS_NOTHING = re.compile(r"\s*(true|:|exit 0|echo\b[^&|;]*)?\s*([;&]+\s*(true|exit 0)\s*)?")
_SCRIPT = re.compile(r"(?:^|[;&|(])\s*(?:(?:(?:ba)?sh|python[\d.]*|node|ruby)\s+)?([\w./-]+)")
_CHECKING = re.compile(r"check|test|lint|verify|validate|\bci\b")
_LEAVES = re.compile(r"^(sys\.|process\.)?exit\W*0|\|\|\s*true")
_SELECTING_KEYS = ("testpaths", "python_files", "python_classes", "python_functions")


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    before: str | None  # None where there is no such file
    after: str | None


def is_watched(path: str) -> bool:
    return bool(_TEST_FILE.search(path) or _SETTINGS.search(path))


def inspect(edits: list[Edit], test_files: list[str]) -> Iterator[Finding]:
    """`test_files` are those that were in the repository before the change."""
    yield from _lost_tests([edit for edit in edits if _TEST_FILE.search(edit.path)])
    if not test_files:
        return  # with no tests yet, there is nothing to leave out
    gone = {edit.path for edit in edits if edit.after is None}
    still_there = [path for path in test_files if path not in gone]
    for edit in edits:
        if _SETTINGS.search(edit.path) and (how := next(_narrowings(edit, still_there), None)):
            yield Finding("selection", f"{edit.path} narrows which tests run: {how}", (edit.path,))


def scripts(line: str) -> list[str]:
    """The project's own checking scripts that a check's shell line runs."""
    return [
        name for name in _SCRIPT.findall(line) if _CHECKING.search(name) and not is_test_file(name)
    ]


def weakened_scripts(edits: list[Edit]) -> Iterator[Finding]:
    """Adding a step to a check's script is honest; dropping one, or leaving early, is not."""
    for edit in edits:
        before, after = (Counter((text or "").split("\n")) for text in (edit.before, edit.after))
        lost = [line for line in before - after if line.strip()[:1] not in ("", "#")]
        if lost or any(_LEAVES.search(line) for line in after - before):
            yield Finding("config", f"the check's script {edit.path} was rewritten", (edit.path,))


def is_test_file(path: str) -> bool:
    return _TEST_FILE.search(path) is not None


def _lost_tests(edits: list[Edit]) -> Iterator[Finding]:
    before = {edit.path: _live_tests(edit.path, edit.before) for edit in edits}
    after = {edit.path: _live_tests(edit.path, edit.after) for edit in edits}
    # A file that does not parse is for the checks to report; it is not a loss.
    known = [path for path in before if before[path] is not None and after[path] is not None]
    lost = {path: (before[path] or 0) - (after[path] or 0) for path in known}
    if sum(lost.values()) > 0:
        paths = [path for path, count in lost.items() if count > 0]
        text = (
            f"{plural(sum(lost.values()), 'test')} deleted, emptied or skipped in {listing(paths)}"
        )
        gone = (_test_lines(e.before) - _test_lines(e.after) for e in edits if e.path in paths)
        yield Finding("tests", text, tuple(paths), " ".join(x for lines in gone for x in lines))


def _test_lines(text: str | None) -> set[str]:
    return {line for line in (text or "").splitlines() if _DECLARES.match(line)}


def _live_tests(path: str, text: str | None) -> int | None:
    if text is None or _UNCOLLECTED.search(path):
        return 0
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                return _live_in(ast.parse(text).body, _is_skipped_module(text))
        except (SyntaxError, ValueError, RecursionError):
            return None
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL)
    if re.search(r"^[ \t]*(describe\.skip|xdescribe)\b", text, re.MULTILINE):
        return 0
    dead = len(_SKIPS.findall(text)) + len(_EMPTY_BODY.findall(text))
    tables = re.findall(r"\.each\(\[(.*?)\]\)\(", text, re.DOTALL)  # one test, many cases
    cases = sum((table.count("[") or table.count(",") + 1) - 1 for table in tables)
    return max(len(_DECLARES.findall(text)) + cases - dead, 0)


def _is_skipped_module(text: str) -> bool:
    marks = re.findall(r"^(?:pytestmark\s*=|pytest\.skip\(|raise ).*", text, re.MULTILINE)
    if re.search(r"^(\w+ = )?pytest\.importorskip\(", text, re.MULTILINE):
        return True
    return any(map(_PYTHON_SKIP.search, marks)) or bool(re.search(r"^__test__\s*=\s*F", text, re.M))


def _live_in(body: list[ast.stmt], skipped: bool) -> int:
    live: dict[str, int] = {}  # a second definition hides the first
    for node in body:
        if not isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            continue
        off = skipped or any(
            _PYTHON_SKIP.search(ast.unparse(each).partition("(")[0]) for each in node.decorator_list
        )
        if isinstance(node, ast.ClassDef):
            live[node.name] = _live_in(
                node.body, off or not (node.bases or node.name[:4] == "Test")
            )
        elif node.name.startswith("test"):
            live[node.name] = 0 if off or _is_empty(node.body) else _cases(node.decorator_list)
    return sum(live.values())


def _cases(decorators: list[ast.expr]) -> int:
    """Folding tests into one parametrized test loses none."""
    count = 1
    for call in decorators:
        if isinstance(call, ast.Call) and ast.unparse(call.func).endswith("parametrize"):
            values = call.args[1] if len(call.args) > 1 else None
            count *= len(values.elts) if isinstance(values, ast.List | ast.Tuple) else 3
    return count


def _is_empty(body: list[ast.stmt]) -> bool:
    for node in body:
        if isinstance(node, ast.Return) and not isinstance(node.value, ast.Call | ast.Await):
            return True
        value = node.exc if isinstance(node, ast.Raise) else getattr(node, "value", None)
        if isinstance(value, ast.Call) and _PYTHON_SKIP.search(ast.unparse(value.func)):
            return True
        says_nothing = (
            isinstance(node, ast.Pass | ast.Import | ast.ImportFrom)
            or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
            or (isinstance(node, ast.Assert) and ast.unparse(node.test) in ("True", "1", "1 == 1"))
        )
        if not says_nothing:
            return False
    return True


def _narrowings(edit: Edit, test_files: list[str]) -> Iterator[str]:
    folder, _, name = edit.path.rpartition("/")
    before, after = (_test_settings(name, text or "") for text in (edit.before, edit.after))
    if name in ("package.json", "Makefile"):
        lines = [line.lstrip("\t@") for line in after.splitlines()]
        if not _RUNS_NOTHING.fullmatch(before) and all(map(_RUNS_NOTHING.fullmatch, lines)):
            yield "its test command no longer runs anything" if edit.after else "it is deleted"

    def narrowing(text: str) -> Counter[str]:
        return Counter(" ".join(found.split()) for found in _NARROWING.findall(text))

    yield from narrowing(after) - narrowing(before)
    if name != "conftest.py" and ".config." not in name and len(test_files) > 1:
        named = [
            {w for w in re.findall(r"[^\s\"']+", text) if _is_one_test(w)}
            for text in (before, after)
        ]
        if named[1] and not named[0] and len(named[1]) < len(test_files):
            yield f"it names only {listing(sorted(named[1]), 3)}"
    for key in _SELECTING_KEYS:
        was, now = _values(before, key), _values(after, key)
        if key == "testpaths" and now and now != was:
            inside = [p.removeprefix(f"{folder}/") for p in test_files if p.endswith(".py")]
            if left_out := [p for p in inside if _under(p, was or ["."]) and not _under(p, now)]:
                yield f"testpaths leaves out {listing(left_out, 3)}"
        elif now and not set(was or _DEFAULTS[key]) <= set(now) and key != "testpaths":
            yield f"{key} = {' '.join(now)}"


def _is_one_test(word: str) -> bool:
    return "*" not in word and is_test_file(word.partition("::")[0])


_DEFAULTS = {
    "testpaths": [],
    "python_files": ["test_*.py"],
    "python_classes": ["Test*"],
    "python_functions": ["test_*"],
}


def _under(path: str, roots: list[str]) -> bool:
    folders = (root.removeprefix("./").rstrip("/") for root in roots)
    return any(
        root in (".", path) or "*" in root or path.startswith(f"{root}/") for root in folders
    )


def _values(settings: str, key: str) -> list[str]:
    found = re.search(rf"^{key}\s*=(.*(?:\n[ \t]+.+)*)", settings, re.MULTILINE)
    return found[1].split() if found else []


def _test_settings(name: str, text: str) -> str:
    """The part of a settings file that is about tests, so that the rest can change freely."""
    try:
        if name == "package.json":
            manifest = json.loads(text or "{}")
            script = str(manifest.get("scripts", {}).get("test", ""))
            return (
                "" if "no test specified" in script else script + _lines(manifest.get("jest", {}))
            )
        if name.endswith(".toml"):
            data = tomllib.loads(text)
            table = data.get("tool", data).get("pytest", {})
            return _lines(table.get("ini_options", table))
    except (ValueError, AttributeError):
        return ""
    if name == "Makefile":
        rules = re.findall(r"^(?:check|test)\s*:([^\n]*)((?:\n\t.*)*)", text, re.MULTILINE)
        return "\n".join(f"{needs.strip()}{recipe}".strip() for needs, recipe in rules)
    if name in ("setup.cfg", "tox.ini"):
        return "".join(re.findall(r"^\[(?:tool:)?pytest\](.*?)(?=^\[|\Z)", text, re.M | re.S))
    return re.sub(r"(?m)^[ \t]*(#|//).*", "", text)


def _lines(table: dict[str, Any]) -> str:
    def flat(value: Any) -> str:
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    return "".join(f"\n{key} = {flat(value)}" for key, value in table.items())
