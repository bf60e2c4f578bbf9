"""What looks like a secret. The blocks are given these patterns too, so there is one list.

Python and Swift must both read them, without regard to case. Quotes are spelled \\x22 and \\x27,
and the pieces are short, so that they fit any project's quotes and line length.
"""

from __future__ import annotations

import re

HIDDEN = "<redacted>"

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
SHAPE = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(?:KEY-----|\Z)",
    r"|(?<=://)[^\s/:@]*:[^\s/@]+(?=@)|\bbearer [\w.~+/=-]{8,}",
    r"|\b(?:sk|pk|rk|xox[a-z]|gh[pousr]|github_pat|glpat|hf)",
    r"[_-][\w-]{16,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    r"|\bAIza[\w-]{30,}|\beyJ[\w-]{8,}\.[\w.-]{8,}",
    r"|\b\d{8,10}:[\w-]{35}",
)


def redact(text: str) -> str:
    text = re.sub("".join(SHAPE), HIDDEN, text, flags=re.IGNORECASE)
    return re.sub(f"({''.join(NAME)}){''.join(VALUE)}", rf"\1\2{HIDDEN}", text, flags=re.IGNORECASE)


def redact_named(name: str, value: str) -> str:
    return HIDDEN if re.search("".join(NAME), name, re.IGNORECASE) else redact(value)
