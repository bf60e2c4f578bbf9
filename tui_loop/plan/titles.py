"""A task's title without the parts that only steer the run."""

from __future__ import annotations

import re

from tui_loop.plan import acceptance

_CODE_OR_STEERING = re.compile(
    r"(?P<code>(?P<ticks>`{1,4})(?!`).+?(?P=ticks))"
    r"|<!--.*?(?:-->|$)"
    r'|\[(?:feat|fix): "[^"]*"\]'  # McLoop's notes of what a task is for
    r"|\[(?:USER(?::verify)?|BATCH|P|PARALLEL|RED|TASK|PART|ALLOW:config|US\d+"
    r"|(?:AUTO|MODEL|CLI):[^\s\[\]]{1,200}(?:\[\w+\])?)\](?!\()"
    r"|(?i:\(\s*depends\s+on:?\s+[A-Za-z]{0,8}[-#]?\d[^()]*\)|@deps:?[ \t]+[^@(<\[]*)"
)


def plain_title(title: str) -> str:
    """Return the title without tags, comments and dependencies. Code spans stay as they are."""
    plain = _CODE_OR_STEERING.sub(
        lambda match: match["code"] or " ", acceptance.without_annotation(title[:4000])
    )
    return " ".join(plain.split())
