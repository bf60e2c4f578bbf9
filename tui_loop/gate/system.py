"""The programs that look at this machine: its processes, its ports, and servers on loopback."""

from __future__ import annotations

import re
from functools import partial

from tui_loop.gate.effects import Arg, Doubt, ShellStep
from tui_loop.gate.options import fixed, split
from tui_loop.gate.programs import ArgumentReader

LOOPBACK_URL = re.compile(
    r"(https?://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:[0-9]+)?([/?][^\s\\]*)?"
)
_CURL = (
    "46A:D:fgH:Iikm:No:sSvw:X:",
    "silent show-error fail fail-with-body include head verbose insecure compressed max-time= "
    "connect-timeout= retry= retry-delay= retry-connrefused retry-all-errors header= output= "
    "write-out= dump-header= request= user-agent= no-buffer no-progress-meter globoff",
)


def _curl(step: ShellStep, words: list[Arg]) -> None:
    given = split(words, *_CURL)
    # An unquoted `?` makes a pattern of an address, which matches no file.
    if not given.operands or not all(LOOPBACK_URL.fullmatch(url) for url in given.operands):
        raise Doubt("may reach another machine")
    if set(given.values("-X", "--request")) - {"GET", "HEAD", "OPTIONS"}:
        raise Doubt("may change something on the server")
    texts = given.values("-H", "--header", "-w", "--write-out")
    outputs = given.values("-o", "--output", "-D", "--dump-header")
    if any(text.startswith("@") or "%output" in text for text in texts) or "#" in "".join(outputs):
        raise Doubt("may read or write a file that it does not name plainly")
    step.uses("edit", *outputs)


def _ps(step: ShellStep, words: list[Arg]) -> None:
    """Raise Doubt if `ps` may show other programs' variables, which may hold keys.

    `ps e`, macOS's `ps -E` and the `environ` column do.
    """
    dashed = all(word.startswith("-") for word in words[:1])
    for before, word in zip(["", *words], map(fixed, words), strict=False):
        if re.fullmatch(r"-?[A-Za-z]*[opuC]|--(sort|pid|ppid)", before) and word[:1] != "-":
            plain = "env" not in word and (before[0] == "-" or "," in word or "e" not in word)
            plain &= before[-1] == "o" or before[:2] == "--" or "e" not in word
        else:
            options = r"-[aAefFHjlLoprTuwxC]+" if dashed else "-[fjlopw]+"
            plain = bool(
                re.fullmatch(rf"{options}|[afjlopruwx]+|[0-9,]+|--[a-z-]+(=[-%\w,]+)?", word)
            )
        if not plain or "env" in word:
            raise Doubt(f"may show other programs' variables with `{word[:20]}`")


def _lsof(step: ShellStep, words: list[Arg]) -> None:
    for word in map(fixed, words):
        if not re.fullmatch(r"-[anPtw]*([icpsu][\w:,.-]*)?|[\w:,.-]+", word) or word[:2] == "-D":
            raise Doubt(f"has the argument {word[:40]}")


def _only_options(short: str, step: ShellStep, words: list[Arg]) -> None:
    split(words, short)


SYSTEM_PROGRAMS: dict[str, ArgumentReader] = {
    "curl": _curl,
    "ps": _ps,
    "lsof": _lsof,
    "pgrep": partial(_only_options, "acfilnoP:u:x"),
    "ss": partial(_only_options, "46aHlnptu"),
    "netstat": partial(_only_options, "alnptuv"),
    "free": partial(_only_options, "ghkm"),
    "uptime": partial(_only_options, ""),
}
