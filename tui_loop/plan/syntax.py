"""What the lines of a plan look like: boxes, headings, fences, tags and code spans."""

from __future__ import annotations

import re

LINE_END = re.compile(r"\r\n|\n|\r")
# Repeats are bounded wherever they could overlap, so that no line can stall the scan.
_GAP = r"[\s\u200b\ufeff]*"
_BULLET = r"(?:[-*+•◦▪‣·●○–—−－・]|\d{1,9}(?:\.\d{1,9}){0,8}[.)．、]?|[A-Za-z][.)]|\(\w{1,3}\))"
# A box that a bracket or a parenthesis follows at once is a link. [P] is a tag, as in a legend.
TASK = re.compile(
    rf"{_GAP}{_BULLET}{_GAP}[\[［]([^\dP\[\]])[\]］](?![(\[:])(\\?\*(?=\s))?{_GAP}(\S.*)"
)
# `### [ ] Title`, with the groups of TASK. In a heading, any other letter in brackets is a name.
HEADING_TASK = re.compile(
    rf"#{{2,6}}[ \t]+(?:{_BULLET}[ \t]+)?\[([ xX!~/-])\](?![(\[:])(\\?\*(?=\s))?{_GAP}(\S.*)"
)
BOX_LIKE = re.compile(
    rf"(?:\x1b\[[\d;]{{0,20}}m){{0,4}}[\s>|#]*(?:<!--\s*)?(?:{_BULLET}\s*){{0,3}}(?:~~|\*\*)?"
    r"(?:\\?[\[［]\s*[^\[\]\sP]?\s*\\?[\]］](?![(\[:])|[☐☑☒])|\s*\|.*\|\s*\[[ xX]\]"
)
LIST_ITEM = re.compile(rf"{_BULLET}\s")
HEADING = re.compile(r"(#{1,6})(?:\s+|$|(?<=##)(?=\w))(.*)")
COLOUR = re.compile(r"\x1b\[[\d;]{0,40}m")
UNDERLINE = re.compile(r"={3,}|-{3,}")
FENCE = re.compile(rf"(?:{_BULLET}\s+)?(`{{3,}}(?=[^`]*$)|~{{3,}}(?=[^~]*$))")
_CODE = re.compile(r"(?<!`)(`{1,4})(?!`).+?(?<!`)\1(?!`)")
TAG = re.compile(
    r"\[(USER(?::verify)?|BATCH|P|PARALLEL|RED|TASK|PART|ALLOW:config"
    r"|(?:AUTO|MODEL|CLI):[^\s\[\]]{1,200}(?:\[\w+\])?)\](?!\()"
)
ALLOW_CONFIG = "ALLOW:config"
TO_VERIFY = "USER:verify"  # on a criterion that was left to the person
QUESTION = re.compile(r"(?:[-*+]\s+)?\[(ASKED|HOLD|ANSWER)\](?![(\[]):?\s*(.*)")
RULED_OUT = re.compile(r"(?:[-*+]\s+)?\[RULEDOUT\]:?\s*(.*)")


def box_in(line: str) -> re.Match[str] | None:
    return HEADING_TASK.match(line) if line.startswith("##") else TASK.match(line)


def heading_indent(level: int) -> int:
    """Return the indent that a heading counts as. It is negative, so any list nests under it."""
    return level - 7


def without_code(text: str) -> str:
    """Return the text with spaces in place of its code spans."""
    return _CODE.sub(lambda match: " " * len(match[0]), text) if "`" in text else text


def without_last_comments(title: str) -> str:
    """Return the title without the comments that end it, such as McLoop's `created_at`."""
    while title.endswith("-->") and (start := title.rfind("<!--")) > 0:
        if "-->" in title[start:-3]:
            break
        title = title[:start].rstrip()
    return title


def indent_of(line: str) -> int:
    margin = line[: len(line) - len(line.lstrip())]
    return len(margin.expandtabs(4).replace("\u3000", "  "))
