"""Where the block goes in a Swift file, and the call that installs its handlers."""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop.crash.markers import SWIFT_TEXT
from tui_loop.errors import BadInput
from tui_loop.files import read_text

CALL = "_TuiLoopState.install()"
_TAG = "tui-loop:wrap:call"
_OURS = re.compile(
    rf"\n[^\n]*{re.escape(CALL)}[^\n]*// {_TAG}(?=\n)|^{re.escape(CALL)} // {_TAG}\n"
    rf"| {re.escape(CALL)}; /\* {_TAG} \*/"
)
_MCLOOPS = re.compile(r"\n[ \t]*_mcloop\w*[sS]etup\w*\(\)[ \t]*(?=\n)")
# What a main class may conform to with no superclass.
_PROTOCOL = re.compile(
    r"App|Widget(Bundle)?|\w*ParsableCommand|ObservableObject|(NS|UI)ApplicationDelegate"
    r"|\w+(able|ible|Protocol)"
)
_MAIN = re.compile(
    r"@(?:main|NSApplicationMain|UIApplicationMain)\b[^{]*?\b(struct|class|enum|actor)\s([^{]*)\{"
)
# What runs first in the main type, the earliest first.
_STARTS = (
    r"\bstatic\s+func\s+main\s*\(\s*\)[^{]*\{",
    r"(?<![.\w])init\s*\(\s*\)[^{]*\{",
    r"\bfunc\s+run\s*\(\s*\)[^{]*\{",
)
_USUAL_SOURCES = ("Sources", "Source", "src", "srcs")  # where SwiftPM looks for a target
_TARGET_PATH = re.compile(r'\bpath:\s*"([^"]*)"')
_SYNCHRONIZED_FOLDER = re.compile(
    r'isa = PBXFileSystemSynchronizedRootGroup;(?:[^{}]|\{[^{}]*\})*?\spath = "?([^";]+)"?;'
)


def builds_new_files_beside(project: Path, path: str) -> bool:
    """Return whether a new file in this file's folder is built, with no change to the project.

    That is so in a package's target, and in a synchronized folder, which Xcode makes since
    version 16. Any other Xcode group lists its files, and so does a line that calls `swiftc`.
    """
    file = project / path
    for folder in (project / each for each in Path(path).parents):
        if (folder / "Package.swift").is_file() and _is_found_by_package(folder, file):
            return True
        for described in folder.glob("*.xcodeproj/project.pbxproj"):
            names = _SYNCHRONIZED_FOLDER.findall(read_text(described))
            if any(file.is_relative_to(folder / name) for name in names):
                return True
    return False


def _is_found_by_package(package: Path, file: Path) -> bool:
    """Return whether the package builds the file because of its folder, and not of its name."""
    manifest = read_text(package / "Package.swift")
    if re.search(rf'["/]{re.escape(file.name)}"', manifest):  # as in `sources: ["main.swift"]`
        return False
    folders = (*_USUAL_SOURCES, *_TARGET_PATH.findall(manifest))
    return any(file.is_relative_to(package / name) for name in folders)


def pattern(pieces: tuple[str, ...]) -> str:
    return f"\n{' ' * 8}".join(f'#"{piece}"#,' for piece in pieces)


def is_entry(source: str, name: str) -> bool:
    return name.rpartition("/")[2] == "main.swift" or bool(_MAIN.search(_code_only(source)))


def without_call(source: str) -> str:
    return _without(_MCLOOPS, _without(_OURS, source))


def _without(call: re.Pattern[str], source: str) -> str:
    """Return the source without these calls. One that a string only quotes stays."""
    code = _code_only(source)
    return call.sub(lambda found: "" if "()" in code[slice(*found.span())] else found[0], source)


def with_block(source: str, block: str, name: str) -> str:
    """Return the source with the block at its end. Swift finds a type wherever it is declared."""
    if "_TuiLoopState" in block:  # McLoop's block has no such function
        source = with_call(source, name)
    return f"{source.removesuffix(chr(10))}\n\n{block}"


def with_call(source: str, name: str) -> str:
    code = _code_only(source)
    if CALL in code:
        return source
    if main := _MAIN.search(code):
        return _in_main_type(source, code, main)
    if not is_entry(source, name):
        raise BadInput(f"{name} has no @main type and is no main.swift, so nothing starts there.")
    at = source.find("\n") + 1 if source.startswith("#!") else 0
    return f"{source[:at]}{CALL} // {_TAG}\n{source[at:]}"


def _in_main_type(source: str, code: str, main: re.Match[str]) -> str:
    members = _members(code, main.end())
    start = next(filter(None, (re.search(each, members) for each in _STARTS)), None)
    if start is None:
        inherits = main[1] == "class" and _has_superclass(main[2], code)
        made = "override init()" if inherits else "init()"
        body = f"{CALL}; super.init()" if inherits else CALL
        public = "public " if "public" in main[0] else ""
        rest = source[main.end() :]
        if not rest.startswith("\n"):
            rest = f"\n{rest}"
        return f"{source[: main.end()]}\n    {public}{made} {{ {body} }} // {_TAG}{rest}"
    at = main.end() + start.end()
    if source[at : at + 1] != "\n":
        return f"{source[:at]} {CALL}; /* {_TAG} */{source[at:]}"
    line = source[source.rfind("\n", 0, at) + 1 : at]
    margin = line[: len(line) - len(line.lstrip())]
    return f"{source[:at]}\n{margin}{margin or '    '}{CALL} // {_TAG}{source[at:]}"


def _has_superclass(heading: str, code: str) -> bool:
    """Return whether the first name after the colon is a class. Swift lists a superclass first."""
    first = re.match(r"\s*\w+\s*(?:<.*?>)?\s*:\s*(?:\w+\.)*(\w+)", heading, re.DOTALL)
    if first is None:
        return False
    declared = re.search(rf"\b(class|protocol)\s+{first[1]}\b", code)
    return declared[1] == "class" if declared else not _PROTOCOL.fullmatch(first[1])


def _members(code: str, start: int) -> str:
    """Return the body of the type that opens at `start`, with what is nested in it blanked."""
    depth, kept = 0, []
    for character in code[start:]:
        depth -= character == "}"
        if depth < 0:
            break
        kept.append(" " if depth else character)
        depth += character == "{"
    return "".join(kept)


def _code_only(source: str) -> str:
    """Return the source with its comments and strings blanked, and every offset as it was."""
    return SWIFT_TEXT.sub(lambda match: " " * len(match[0]), source)
