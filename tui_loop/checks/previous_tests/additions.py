"""Telling an edit that only adds tests from one that could change what the old tests do."""

from __future__ import annotations

import re

from tui_loop.checks.previous_tests.blocks import CodeBlock, Source

# Each can reach beyond the test that it is written in.
_REACHES_OUT = re.compile(
    r"\bautouse\b|\bpytestmark\b|\b__test__\b|\bsys\.modules\b|(?<![.\w])setattr\(|\.start\(\)"
    r"|\b(?:pytest|process)\.exit\(|\bos\.(?:_exit|Exit)\("
    r"|\bdef (?:pytest_\w+|set[uU]p_?[mM]odule)"
    r"|^def setup(?:_function)?\(|\bfunc (?:TestMain|init)\(|\.only\b"
    r"|\b(?:vi|jest)\.(?:do)?[mM]ock\("
    r"|\bspyOn\(|\bmock\.(?:module|method)\(|\bstubGlobal\(",
    re.MULTILINE,
)
_SETS_A_MEMBER = re.compile(r"^[ \t]*(\w+)(?:\.\w+)+\s*=(?!=)", re.MULTILINE)
_KEYWORDS = {"import", "from", "use", "const", "let", "var", "require", "as", "type", "self"}


def reaches_other_tests(code: str, source: Source) -> bool:
    """Return whether this part of a test file could change how other tests run."""
    sets_imported = source.imported_words.intersection(_SETS_A_MEMBER.findall(code))
    return bool(_REACHES_OUT.search(code) or sets_imported)


def only_adds_tests(path: str, before: str, after: str) -> bool:
    """Return whether the old text is all there, and the rest is new tests and what they need."""
    old, new = Source(path, before), Source(path, after)
    old_blocks, words = old.blocks, set(re.findall(r"\w+", "\n".join(old.code)))
    old_tests = {block.name for block in old_blocks if block.kind in ("test", "group")}
    added: set[int] = set()
    for block in new.blocks:
        if block.start in added:
            continue
        is_test = block.kind in ("test", "group") and block.name not in old_tests
        is_top = block.kind == "definition" and not new.code[block.start][:1].isspace()
        if is_test or (is_top and block.name not in words):
            if reaches_other_tests(new.code_of(block), new):
                return False
            added.update(range(block.start, block.end))
    new_blocks = [block for block in new.blocks if block.start not in added]
    if _statements(old, old_blocks, set()) != _statements(new, new_blocks, added):
        return False
    had, has = _imports(old, old_blocks), _imports(new, new_blocks)
    # A new import must not give another meaning to a name that the old tests use.
    return had <= has and all(name and name not in words for _, name in has - had)


def _statements(source: Source, blocks: list[CodeBlock], left_out: set[int]) -> list[str]:
    imports = {n for b in blocks if b.kind == "import" for n in range(b.start, b.end)}
    kept = (line for n, line in enumerate(source.plain) if n not in left_out and n not in imports)
    return [line.rstrip() for line in kept if line.strip()]


def _imports(source: Source, blocks: list[CodeBlock]) -> set[tuple[str, str]]:
    """Return each imported name with its module. An import that names nothing has the name ""."""
    found: set[tuple[str, str]] = set()
    for text in (source.text_of(block) for block in blocks if block.kind == "import"):
        modules = re.findall(r"""["']([^"']*)["']""", text)
        if re.match(r'import [("]', text) and not text.endswith(";") and "'" not in text:  # Go
            found.update((module, module.rpartition("/")[2]) for module in modules)
            continue
        if named := re.match(r"from (\S+) import (.*)|use (\S+)::(.*)", text):
            module, rest = named[1] or named[3], named[2] or named[4]
        else:
            module, rest = "".join(modules), re.sub(r"""["'][^"']*["']""", "", text)
        names = set(re.findall(r"[\w.$]+", rest)) - _KEYWORDS
        found.update((module, name) for name in names or [""])
    return found
