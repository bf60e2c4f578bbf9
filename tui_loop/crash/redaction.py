"""Hiding secrets in reports, by their shape or their name. The blocks get these patterns too.

Python and Swift must both read them, without regard to case. Quotes are spelled \\x22 and \\x27,
and the pieces are short, so that they fit any project's quotes and line length.
"""

from __future__ import annotations

import re

from tui_loop import secret_shapes
from tui_loop.secret_filter import HIDDEN, mask

NAME = (
    r"(?:(?:passw(?:or)?d|passphrase|secret)[a-z]{0,20}|token",
    r"|cookie|credential|authorization|(?<![a-z])(?:auth|pwd|dsn)",
    r"|(?:api|access|private|signing|encryption|master)[_-]?key)",
    r"s?(?:_\w{1,40})?(?![a-z])",
)
# What follows a NAME: group 1 stays, and the value goes.
VALUE = (
    r"([\x22\x27]?\]?\s{0,9}[:=]\s{0,9})(?:b?\x22[^\x22\n]*\x22?",
    r"|b?\x27[^\x27\n]*\x27?|(?:bearer |basic )?[^\s,;&)]+)",
)
SHAPE = secret_shapes.POSSIBLE


def redact(text: str) -> str:
    text = re.sub("".join(SHAPE), HIDDEN, mask(text), flags=re.IGNORECASE)
    return re.sub(f"({''.join(NAME)}){''.join(VALUE)}", rf"\1\2{HIDDEN}", text, flags=re.IGNORECASE)


def redact_named(name: str, value: str) -> str:
    return HIDDEN if re.search("".join(NAME), name, re.IGNORECASE) else redact(value)
