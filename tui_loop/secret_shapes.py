"""The one table of what secrets look like, for `secret_filter` and for crash reports."""

from __future__ import annotations

import functools
import re
from typing import NamedTuple


class _Shape(NamedTuple):
    # Text that matches this is never committed, so it must not match ordinary code.
    certain: bytes
    # Text that matches this is hidden in a report, where hiding too much does no harm. The crash
    # blocks get these pieces too: Python and Swift must both read them, and each must be short.
    possible: tuple[str, ...]


_SHAPES = (
    _Shape(  # private keys
        rb"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:\s|\\n)+[A-Za-z0-9+/]{40}",
        (r"-----BEGIN [A-Z ]*PRIVATE KEY[\s\S]*?(?:KEY-----|\Z)",),
    ),
    _Shape(  # a password in a URL, or a token in a header or in .npmrc
        rb"_authToken=[\w-]{20,}",
        (r"|(?<=://)[^\s/:@]*:[^\s/@]+(?=@)|\bbearer [\w.~+/=-]{8,}",),
    ),
    _Shape(  # tokens that start with their service's prefix
        rb"gh[pousr]_[A-Za-z0-9]{36,}|github_pat_\w{60,}|glpat-[\w-]{20,}|hf_[A-Za-z]{34}\b"
        rb"|sk-(?:ant|proj|or)-[\w-]{40,}|[sr]k_live_[A-Za-z0-9]{24,}|xox[bpa]-\d{10}[\w-]{20,}"
        rb"|AKIA(?![A-Z0-9]*EXAMPLE)[A-Z0-9]{16}\b",
        (
            r"|\b(?:sk|pk|rk|xox[a-z]|gh[pousr]|github_pat|glpat|hf)",
            r"[_-][\w-]{16,}|\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
        ),
    ),
    _Shape(  # Google's keys and JSON web tokens, which apps and tests hold on purpose
        b"",
        (r"|\bAIza[\w-]{30,}|\beyJ[\w-]{8,}\.[\w.-]{8,}",),
    ),
    _Shape(  # a Telegram bot's token
        rb"(?<=\d{8}):AA[\w-]{33}(?![\w-])",
        (r"|\b\d{8,10}:[\w-]{35}",),
    ),
)
# These are hidden in what leaves, beside the certain ones. Tests hold some on purpose, so they
# stop no commit. Prompts hold code, so they must not match a name.
_LIKELY = (
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----(?:(?:\s|\\n)+[A-Za-z0-9+/=]{16,})+[\w+/=\s\\]{0,20}",
    r"\bAIza[\w-]{35}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{8,}",
    r"\b(?:sk-|[sr]k_test_|whsec_|npm_)[A-Za-z0-9]{24,}",
    r"(?<=[Bb]earer )(?=[A-Za-z_.-]{0,40}\d)[\w.~+/=-]{16,}",
)
POSSIBLE = tuple(piece for shape in _SHAPES for piece in shape.possible)


@functools.cache
def _certain() -> re.Pattern[bytes]:
    return re.compile(b"|".join(shape.certain for shape in _SHAPES if shape.certain))


@functools.cache
def _likely() -> re.Pattern[str]:
    return re.compile("|".join([*_LIKELY, _certain().pattern.decode()]), re.ASCII)


def hide(text: str, hidden: str) -> str:
    return _likely().sub(hidden, text)


def secrets_in(data: bytes) -> list[re.Match[bytes]]:
    return list(_certain().finditer(data))
