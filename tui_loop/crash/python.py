"""Where the block goes in a Python file: at the top, after whatever Python requires to be first."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator

from tui_loop.crash.markers import lines_of
from tui_loop.errors import BadInput

_PINNED = re.compile(r"#!|[ \t\f]*#.*?coding[:=]")
_DEFINITION = ("def ", "async def ", "class ", "@")


def pattern(pieces: tuple[str, ...]) -> str:
    return f"\n{' ' * 12}".join(f'r"{piece}"' for piece in pieces)


def with_block(source: str, block: str, name: str) -> str:
    lines = lines_of(source)
    try:
        at = _preamble(source, lines)
    except (tokenize.TokenError, SyntaxError) as error:
        raise BadInput(f"{name} is not valid Python ({error.args[0]}). Fix it first.") from None
    before, after = "".join(lines[:at]), "".join(lines[at:])
    if before:
        return f"{before.removesuffix(chr(10))}\n\n{block}{after}"
    code = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    gap = "\n\n" if code.startswith(_DEFINITION) else "\n"
    return f"{block}{gap if after else ''}{after}"


def _preamble(source: str, lines: list[str]) -> int:
    """Return how many lines the opening comments, the docstring and `from __future__` take."""
    end = 0
    for number, line in enumerate(lines):
        if line.strip() and not line.lstrip().startswith("#"):
            break
        # A comment that touches the first statement is about that statement.
        stands_alone = not "".join(lines[number + 1 : number + 2]).strip()
        if line.strip() and (stands_alone or (number < 2 and _PINNED.match(line))):
            end = number + 1
    for number, tokens in enumerate(_statements(source)):
        words = [token.string for token in tokens]
        opening = tokens[: words.index(";")] if ";" in words else tokens[:-1]
        is_text = all(each.type == tokenize.STRING or each.string in "()" for each in opening)
        if not (is_text and number == 0) and words[:2] != ["from", "__future__"]:
            break
        end = tokens[-1].start[0]
    return end


def _statements(source: str) -> Iterator[list[tokenize.TokenInfo]]:
    """Yield each statement's tokens.

    The source is not parsed, as it may be for a newer Python than ours.
    """
    tokens: list[tokenize.TokenInfo] = []
    for token in tokenize.generate_tokens(io.StringIO(source).readline):
        if token.type not in (tokenize.COMMENT, tokenize.NL):
            tokens.append(token)
        if token.type == tokenize.NEWLINE:
            yield tokens
            tokens = []
