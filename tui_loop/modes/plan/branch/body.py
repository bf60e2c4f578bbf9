"""A pull request's body: a description that a person may edit, and our report folded beneath.

A hidden line says what we last wrote, so any machine can tell a person's words from ours.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from tui_loop.forges.marks import digest

_BLOCK = re.compile(
    r"<!-- tui-loop report (\w+) (\w+) (\w+) -->(.*?)<!-- end of the report -->", re.DOTALL
)
_PART = re.compile(r"<!-- part (\w+) -->\n\n(.*?)\n\n<!-- end of the part -->", re.DOTALL)
_LONGEST = 64_000  # GitHub takes 65,536 characters
_CUT = "\n\nThe rest does not fit here. `tui-loop report` shows all of it."


@dataclass(slots=True)
class Body:
    description: str = ""
    below: str = ""  # what a person wrote under the report
    our_description: str = digest("")  # digests of what we last wrote
    our_title: str = "none"
    described: str = "none"  # the commit that a session last described
    reports: dict[str, str] = field(default_factory=dict)  # one from each clone that did work

    @classmethod
    def read(cls, text: str) -> Body:
        text = text.replace("\r\n", "\n")  # as a browser sends it
        found = _BLOCK.search(text)
        if not found:
            return cls(text.strip())
        above, below = text[: found.start()].strip(), text[found.end() :].strip()
        return cls(above, below, found[1], found[2], found[3], dict(_PART.findall(found[4])))

    @property
    def is_edited(self) -> bool:
        return digest(self.description) != self.our_description

    def written(self, closes: list[int], other_commits: str) -> str:
        room = _LONGEST - len(self.description) - len(self.below) - len(other_commits)
        room = max(room // max(len(self.reports), 1) - 200, 0)
        parts = [
            self.description,
            f"<!-- tui-loop report {self.our_description} {self.our_title} {self.described} -->",
            "\n".join(f"Closes #{number}" for number in closes),
            "<details><summary>The report of tui-loop</summary>",
            *(
                f"<!-- part {clone} -->\n\n{_cut(report, room)}\n\n<!-- end of the part -->"
                for clone, report in self.reports.items()
            ),
            other_commits,
            "</details>",
            "<!-- end of the report -->",
            self.below,
        ]
        return "\n\n".join(filter(None, parts))


def _cut(report: str, room: int) -> str:
    if len(report) <= room:
        return report.strip()
    return report[:room].rpartition("\n")[0] + _CUT
