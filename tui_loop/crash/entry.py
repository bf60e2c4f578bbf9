"""Finding the file where a project's app starts. Paths are relative to the project."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

from tui_loop import limits
from tui_loop.crash import markers, swift
from tui_loop.documents import parse_toml
from tui_loop.files import read_file, read_text

_OTHER_LANGUAGES = (
    *(".js", ".jsx", ".mjs", ".ts", ".tsx", ".go", ".rs", ".java", ".kt", ".rb", ".php"),
    *(".c", ".cc", ".cpp", ".m", ".mm", ".cs", ".dart", ".ex", ".scala", ".zig"),
)
_NOT_THE_APP = re.compile(
    r"(^|/)(\.[^/]+|venv|env|node_modules|site-packages|__pycache__|build|dist|target|Pods"
    r"|DerivedData|vendor|third_party|[^/]*Tests|tests?|docs?|examples?|benchmarks?)/"
    r"|(^|/)(test_[^/]*|[^/]*_test|conftest|setup|noxfile)\.py$|(^|/)Package(@[^/]*)?\.swift$"
)
_HELPERS = ("scripts/", "tools/")
_GUARD = re.compile(r"^if\s+__name__\s*==\s*['\"]__main__['\"]", re.MULTILINE)
_NAMES = ("__main__.py", "main.py")
_LIKELY = ("app.py", "cli.py", "manage.py", "server.py")
# A server or a toolkit starts such a file, so it needs no guard.
_MAKES_AN_APP = re.compile(
    r"^[^#\n]*(=\s*(\w+\.)?(Flask|FastAPI|Quart|Starlette|Sanic|Bottle|Dash|create_app)\("
    r"|\.mainloop\()|^import streamlit\b",
    re.MULTILINE,
)


def is_source(path: str) -> bool:
    """Return whether this is part of an app, in any language."""
    if os.path.basename(path) in markers.HANDLERS.values():
        return False
    return path.endswith((*markers.SUFFIXES, *_OTHER_LANGUAGES)) and not _NOT_THE_APP.search(path)


def sources(project: Path) -> list[str]:
    """Return the project's source files, the shallowest first."""
    found: list[str] = []
    for folder, folders, names in os.walk(project):
        above = f"{os.path.relpath(folder, project)}/".removeprefix("./")
        folders[:] = [
            name
            for name in folders
            if not _NOT_THE_APP.search(f"{above}{name}/")
            and not any(os.path.exists(f"{folder}/{name}/{s}") for s in (".git", "pyvenv.cfg"))
        ]
        files = (name for name in names if not os.path.islink(f"{folder}/{name}"))
        found += filter(is_source, (above + name for name in files))
    return sorted(found, key=lambda path: (path.count("/"), path))


def wrapped(project: Path, files: list[str]) -> list[str]:
    """Return the files that hold a marker, ours or McLoop's."""
    return [
        path
        for path in files
        if path.endswith(markers.SUFFIXES)
        and markers.SIGN in read_file(project / path)
        and markers.markers_in(markers.lines_of(read_text(project / path)), path)
    ]


def candidates(project: Path, files: list[str], run: str | None = None) -> list[str]:
    """Return the likeliest entry points. More than one means that they are equally likely."""
    python = [path for path in files if path.endswith(".py")]
    swifts = [path for path in files if path.endswith(".swift")]
    named = _named_in(run or "", python)
    kinds = [_python(project, python), _swift(project, swifts)]
    if len(swifts) >= len(python):
        kinds.reverse()
    for found in filter(None, (named, *(each for kind in kinds for each in kind))):
        found = [path for path in found if read_text(project / path).strip()]
        if found:
            return [path for path in found if path.count("/") == found[0].count("/")]
    return []


def _swift(project: Path, files: list[str]) -> Iterator[list[str]]:
    yield [path for path in files if swift.is_entry(read_text(project / path), path)]


def scripts(project: Path) -> dict[str, str]:
    """Return the `module:function` of each script that the project installs, by its name."""
    try:
        manifest = parse_toml(read_text(project / "pyproject.toml", limits.MANIFEST))
        tables = (manifest.get("project", {}), manifest.get("tool", {}).get("poetry", {}))
        return {name: str(to) for table in tables for name, to in table.get("scripts", {}).items()}
    except (ValueError, AttributeError):
        return {}


def script_function(project: Path, module: str) -> str | None:
    """Return the function in this module that an installed script calls."""
    found = (
        re.match(rf"{re.escape(module)}:([\w.]+)", target) for target in scripts(project).values()
    )
    return next((match[1] for match in found if match), None)


def _python(project: Path, files: list[str]) -> Iterator[list[str]]:
    # An installed script imports its module and never __main__.py, which imports that module too.
    yield _named_in(" ".join(scripts(project).values()), files)
    own = [path for path in files if not path.startswith(_HELPERS)]
    for name in _NAMES:
        yield [path for path in own if path.rpartition("/")[2] == name]
    guarded = [path for path in own if _GUARD.search(read_text(project / path))]
    yield [path for path in guarded if path.rpartition("/")[2] in _LIKELY]
    apps = [path for path in own if _MAKES_AN_APP.search(read_text(project / path))]
    yield [path for path in apps if path.rpartition("/")[2] in _LIKELY]
    yield guarded
    yield apps


def _named_in(line: str, files: list[str]) -> list[str]:
    """Return the files that a command names, as `app.py`, `-m package` or `package.module:main`."""
    found = []
    for word in re.findall(r"[\w./-]+\.py\b|(?<=-m )[\w.]+|[\w.]+(?=:[A-Za-z_])", line):
        module = word.replace(".", "/")
        forms = [os.path.normpath(word), f"{module}.py", f"{module}/__main__.py"]
        forms.append(f"{module}/__init__.py")
        paths = (above + form for form in forms for above in ("", "src/"))
        found += [path for path in paths if path in files][:1]
    return list(dict.fromkeys(found))
