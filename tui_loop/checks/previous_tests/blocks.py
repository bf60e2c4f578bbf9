"""Finding the tests and assertions in a source file. Indentation marks the end of a block."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tui_loop.toolchains.registry import owner_of

_QUOTED = r'"(?:\\.|[^"\\\n])*"?'
_SINGLE_QUOTED = r"'(?:\\.|[^'\\\n])*'"
_C_COMMENT = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
# Each matches a string or a comment, whichever begins first.
_PYTHON_TEXT = re.compile(
    rf"#[^\n]*|\"\"\"(?:\\.|.)*?\"\"\"|'''(?:\\.|.)*?'''|{_QUOTED}|{_SINGLE_QUOTED}", re.DOTALL
)
_RUST_TEXT = re.compile(
    rf"""{_C_COMMENT}|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])'""", re.DOTALL
)
_OTHER_TEXT = re.compile(
    rf"{_C_COMMENT}|{_QUOTED}|{_SINGLE_QUOTED}|`(?:\\.|[^`\\])*`|\\.", re.DOTALL
)
_ATTRIBUTE = re.compile(r"\s*(?:@[\w.]++\s*+(?:\(.*)?$|#\[.*[\](,]\s*$|\[\w+.*\]\s*$)")
_MARKS_A_TEST = re.compile(
    r"#\[(?:\w+::)?(?:rs)?test|@(?:Parameterized)?Test\b|\[(?:Fact|Theory|Test)"
)
_TEST_FUNCTION = re.compile(r"\s*(?:(?:async )?def (test\w*)|func ((?:Test|test)(?!Main\b)\w*)\()")
_TEST_CALL = re.compile(r"\s*(?:await )?(?:Deno\.|t\.)?(it|test|describe|suite)(?:\.\w+)*\s*[(`]")
_TEST_CLASS = re.compile(
    r"\s*(?:class (Test\w*|\w+Tests?\b|\w+(?=\(.*TestCase))|mod (\w*tests?) \{)"
)
_TITLE = re.compile(r"""\(\s*(["'`])((?:\\.|(?!\1).)*)\1""")
_DEFINES = re.compile(
    r"\s*(?:(?:export|async|pub|static|public|private|void) )*"
    r"(?:(?:def|class|function|func|fn|const|let|var|type|interface|struct|enum) (\w+)"
    r"|(\w+)\s*(?:[:=(]))"
)
_ASSERTION = re.compile(
    r"(?<![a-zA-Z])(?:XCTAssert\w*|[aA]ssert\w*|expect\w*(?=\s*[(<.])|(?:pytest\.)?(?:raises|warns)(?=\()"
    r"|pytest\.(?:fail|deprecated_call)|\.should\b|should_panic|require\.[A-Z]\w*|self\.fail\b"
    r"|\b[tb]\.(?:Error|Fatal|Fail|is|true|false|deepEqual|equal|ok|throws)\w*(?=\())"
)
# Each of these cannot fail.
_EMPTY_ASSERTION = re.compile(
    r"\bassert\s+(?:True|1|not False|(\w+) == \1|.{0,300} or True)\s*(?:,.*)?$"
    r"|\bassert(?:!|True|\.ok)?\((?:[Tt]rue|1)\)|\bexpect\((?:true|\d+)\)\.\w+\((?:true|\d*)\)",
    re.MULTILINE,
)
_IMPORT = re.compile(r"\s*(?:import\b|from \S+ import\b|use [\w:]|(?:const|let|var) .*= require\()")


@dataclass(frozen=True, slots=True)
class CodeBlock:
    """A statement with its decorators and all that is indented under it."""

    name: str
    kind: str  # "test", "group" (of tests), "import", "definition" or "other"
    start: int  # line numbers, from 0
    end: int


class Source:
    def __init__(self, path: str, text: str | None) -> None:
        text = (text or "").replace("\r\n", "\n")
        pattern = _RUST_TEXT if path.endswith(".rs") else _OTHER_TEXT
        toolchain = owner_of(path, "code")
        if toolchain and toolchain.line_comment == "#":
            pattern = _PYTHON_TEXT
        self.lines = text.split("\n")
        self.code = pattern.sub(_blank, text).split("\n")  # with no comments, and empty strings
        self.plain = pattern.sub(_without_comment, text).split("\n")

    @cached_property
    def blocks(self) -> list[CodeBlock]:
        """The block that starts on each line: an outer one before those inside it."""
        return list(self._find_blocks())

    def _find_blocks(self) -> Iterator[CodeBlock]:
        at = 0
        while at < len(self.code):
            if not self.code[at].strip() or self.code[at].lstrip()[0] in ")]}":
                at += 1
                continue
            start = at
            while _ATTRIBUTE.match(self.code[at]) and (after := self._end(at)) < len(self.code):
                at = after
            yield self._block(start, at)
            at += 1

    def _end(self, start: int) -> int:
        depth, end = _indent(self.code[start]), start + 1
        while end < len(self.code):
            line = self.code[end]
            goes_on = _indent(line) == depth and line.lstrip()[:1] in (")", "]", "}", "{")
            if line.strip() and _indent(line) <= depth and not goes_on:
                break
            end += 1
        return end

    def _block(self, start: int, head: int) -> CodeBlock:
        line, end = self.code[head], self._end(head)
        if found := _TEST_CALL.match(line):
            title = _TITLE.search("\n".join(self.lines[head : min(end, head + 40)]))
            kind = "test" if found[1] in ("it", "test") else "group"
            return CodeBlock(title[2] if title else "", kind, start, end)
        for kind, pattern in (("test", _TEST_FUNCTION), ("group", _TEST_CLASS)):
            if found := pattern.match(line):
                is_fixture = "fixture" in "".join(self.code[start:head])
                return CodeBlock(
                    found[1] or found[2], "definition" if is_fixture else kind, start, end
                )
        if _IMPORT.match(line):
            return CodeBlock("", "import", start, end)
        is_marked = _MARKS_A_TEST.search("".join(self.code[start : head + 1]))
        if is_marked and (found := re.search(r"(\w+)\s*\((?!.*\]\s*\w)", line)):
            return CodeBlock(found[1], "test", start, end)
        found = _DEFINES.match(line)
        if found and (found[1] or re.match(r"\w+\s*[:=]", line)):
            return CodeBlock(found[1] or found[2], "definition", start, end)
        return CodeBlock("", "other", start, end)

    @cached_property
    def imported_words(self) -> set[str]:
        imports = (self.text_of(block) for block in self.blocks if block.kind == "import")
        return set(re.findall(r"\w+", " ".join(imports)))

    def tests(self) -> list[CodeBlock]:
        return [block for block in self.blocks if block.kind == "test"]

    def text_of(self, block: CodeBlock) -> str:
        """Return the block without comments or layout."""
        return " ".join(" ".join(self.plain[block.start : block.end]).split())

    def code_of(self, block: CodeBlock) -> str:
        return "\n".join(self.code[block.start : block.end])

    def assertions(self) -> int:
        return count_assertions("\n".join(line for line in self.code if not _IMPORT.match(line)))


def count_assertions(code: str) -> int:
    return len(_ASSERTION.findall(_EMPTY_ASSERTION.sub("", code)))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _is_comment(text: str) -> bool:
    return text.startswith(("#", "//", "/*"))


def _blank(found: re.Match[str]) -> str:
    text = found[0]
    empty = "" if _is_comment(text) else '""'
    if "\n" not in text:
        return empty
    # The rest of the last line is moved far in, so that it stays inside its block.
    return empty + "\n" * text.count("\n") + " " * 200


def _without_comment(found: re.Match[str]) -> str:
    return "\n" * found[0].count("\n") if _is_comment(found[0]) else found[0]
