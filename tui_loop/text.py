"""Making text from agents, plans and checks safe and short enough to show or send."""

import re

_ESCAPES = re.compile(
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]PX^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]*[0-~])"
)
# Control bytes, and the direction overrides that can make a command read as another.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LINE_BREAKS = re.compile("[\n\r\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")


def encodable(text: str) -> str:
    """Replace what UTF-8 cannot hold, such as the bytes of a badly encoded file name."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def clean(text: str) -> str:
    """Drop escape sequences and control bytes; keep newlines and tabs."""
    if text.isprintable():
        return text
    text = _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n")
    return encodable(_CONTROLS.sub("", text))


def visible(text: str) -> str:
    """Spell control bytes out, for text that a person approves and so must see whole."""
    return encodable(_CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text))


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(clean(text[: limit * 8]).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def head(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[… {len(text) - limit:,} more characters]"


def trim(text: str, limit: int) -> str:
    """Cut the middle out. The end gets most of the room: that is where failures are told."""
    if len(text) <= limit:
        return text
    start = limit // 5
    return f"{text[:start]}\n[… {len(text) - limit:,} characters cut …]\n{text[start - limit :]}"


def last_lines(text: str, count: int) -> str:
    return "\n".join(text.rstrip().rsplit("\n", count)[-count:])


def both_ends(text: str, count: int) -> str:
    """Return `count` lines of a failure: what failed is at its start, and the result at its end."""
    lines = text.rstrip().split("\n")
    if len(lines) > count:
        lines = [line for line in lines if line.strip()]
    if len(lines) <= count + 1:  # the mark would take the room of the one line that it replaces
        return "\n".join(lines)
    first = count // 2
    mark = f"[… {len(lines) - count:,} lines cut …]"
    return "\n".join([*lines[:first], mark, *lines[first - count :]])


def first_line(text: str, limit: int) -> str:
    """Return the text's first line as a title, without the marks of a Markdown heading."""
    return one_line(text.strip().lstrip("# ").partition("\n")[0], limit)


def backticks(text: str, least: int) -> str:
    """Return at least `least` backticks, and more than any run of them in the text."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def fenced(text: str, least: int = 4) -> str:
    """Return the text in a Markdown fence that nothing in it can close."""
    fence = backticks(text, least)
    return f"{fence}\n{text}\n{fence}"


def duration(seconds: float) -> str:
    if seconds < 9.95:
        return f"{max(seconds, 0):.1f}s"
    minutes, rest = divmod(round(seconds), 60)
    if not minutes:
        return f"{rest}s"
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h {minutes:02}m" if hours else f"{minutes}m {rest:02}s"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unbroken(name: str) -> str:
    """Spell out the line breaks in a name, such as a file's, so that it stays on its line."""
    return _LINE_BREAKS.sub(lambda match: ascii(match[0])[1:-1], name)


def listing(names: list[str], most: int = 10) -> str:
    shown = ", ".join(map(unbroken, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def join_nonempty(separator: str, *parts: str) -> str:
    return separator.join(part for part in parts if part)


def slug(text: str, limit: int = 40) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:limit].rstrip("-")


def did_you_mean(word: str, known: list[str]) -> str:
    import difflib

    nearest = difflib.get_close_matches(word.lower(), known, n=1, cutoff=0.6)
    return f" Did you mean '{nearest[0]}'?" if nearest else ""


def megabytes(size: int) -> str:
    return f"{size / 1_000_000:,.1f} MB"


def wrapped(text: str, width: int) -> str:
    """Break each line between words, and keep its indent. A terminal would break inside one."""
    import textwrap

    lines = []
    for line in text.split("\n"):
        indent = line[: len(line) - len(line.lstrip())]
        lines.append(
            textwrap.fill(
                line,
                width,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
        )
    return "\n".join(lines)
