"""BUGS.md, in McLoop's format. Every edit rereads it, and leaves the other entries as written."""

from __future__ import annotations

import os
import re
import textwrap
from dataclasses import dataclass, field
from hashlib import blake2s
from pathlib import Path

from tui_loop import limits
from tui_loop.errors import BadInput
from tui_loop.files import (
    as_on_disk,
    decode,
    decode_or_refuse,
    encode_like,
    read_file,
    write_atomic,
)
from tui_loop.plan.syntax import LINE_END
from tui_loop.text import clean, head, one_line

NAMES = ("BUGS.md", "BUGS.tui-loop.md")  # the second is for when the first is the person's own

_TITLE = re.compile(r"\s*#[ \t]+Bugs[ \t]*(\r?\n|$)", re.IGNORECASE)
_HEADING = re.compile(r"##[ \xa0]++(.+?)(?<![ \xa0])[ \xa0]++(?:--|—|–)[ \xa0]+(\S.*)")
_LINE_NUMBER = re.compile(r":~?\d[\d,~ –-]*`?$")
_SEVERITY = re.compile(r"^\*\*Severity(?:\*\*:|:\*\*) *(\w+)", re.MULTILINE | re.IGNORECASE)
_UNVERIFIED = re.compile(r"^\*\*Status\*\*: unverified *\r?\n?", re.MULTILINE)
_OLDER = "**Status**: older than the plan\n"
_REPRODUCTION = re.compile(r"^\*\*Reproduction\*\*:\s*\n((?: {4}.*\n?|\r?\n)+)", re.MULTILINE)
_NONE_FOUND = re.compile(r"^No bugs found\.[ \t]*\r?\n?", re.MULTILINE)
_FEEDBACK = "## Post-fix "


@dataclass(frozen=True, slots=True)
class Bug:
    where: str  # file:line
    title: str
    text: str  # the whole entry

    @classmethod
    def reported(cls, file: str, line: int, title: str, severity: str, description: str) -> Bug:
        """Make an entry from a model's report.

        Nothing in its words may start an entry or a fence.
        """
        name = re.sub(r" (--|—|–)(?= |$)", " -", one_line(file, 300)) or "unknown"
        where, title = f"{name}:{max(line, 0)}", one_line(title, 200) or "Untitled"
        prose = head(clean(description).strip(), 8000)
        prose = re.sub(r"^(?=#|```|~~~|\*\*[SR])", "    ", prose, flags=re.MULTILINE)
        facts = f"**Severity**: {severity}\n**Status**: unverified"
        return cls(where, title, f"## {where} -- {title}\n{facts}\n\n{prose}\n\n")

    def with_reproduction(self, script: str) -> Bug:
        """Return the entry with the script as an indented block, which nothing in it can end."""
        block = "".join(f"    {line}\n" for line in clean(script).strip().split("\n"))
        return Bug(self.where, self.title, f"{self.text}**Reproduction**:\n\n{block}\n")

    @property
    def description(self) -> str:
        return _REPRODUCTION.sub("", self.text).partition("\n\n")[2].strip()

    @property
    def reproduction(self) -> str:
        """A shell script that fails while the bug is there; empty if the entry has none."""
        found = _REPRODUCTION.search(self.text)
        return textwrap.dedent(found[1].replace("\r\n", "\n")).strip() if found else ""

    @property
    def is_marked_older(self) -> bool:
        return f"\n{_OLDER}".rstrip() in self.text

    @property
    def id(self) -> str:
        digest = blake2s(f"{self.where} {self.title}".encode(errors="replace"), digest_size=5)
        return f"bug-{digest.hexdigest()}"

    @property
    def file_and_title(self) -> tuple[str, str]:
        """What two reports of one bug share, even after its line has moved."""
        return _LINE_NUMBER.sub("", self.where).strip("`"), self.title.casefold()

    @property
    def severity(self) -> str:
        found = _SEVERITY.search(self.text)
        return found[1].lower() if found else ""

    @property
    def unverified(self) -> bool:
        return _UNVERIFIED.search(self.text) is not None

    @property
    def report(self) -> str:
        return _UNVERIFIED.sub("", self.text).strip()


@dataclass(slots=True)
class BugList:
    top: str = "# Bugs\n\n"
    bugs: list[Bug] = field(default_factory=list)
    feedback: str = ""  # what McLoop appended after fixes that failed

    def add(self, bugs: list[Bug]) -> None:
        if bugs:
            self.top = _NONE_FOUND.sub("", self.top)
        self.bugs += bugs

    def confirm(self, bug: Bug, *, is_older: bool = False) -> None:
        status = _OLDER if is_older else ""
        self.bugs = [
            Bug(each.where, each.title, _UNVERIFIED.sub(status, each.text))
            if each.id == bug.id
            else each
            for each in self.bugs
        ]

    def remove(self, bug: Bug) -> None:
        self.bugs = [each for each in self.bugs if each.id != bug.id]

    def text(self) -> str:
        """Return the file's text; empty when nothing is left that is worth a file."""
        if not self.bugs:
            return self.top if _has_prose(self.top) else ""
        *blocks, last = filter(None, [self.top, *(bug.text for bug in self.bugs), self.feedback])
        return "".join(each if each.endswith("\n") else f"{each}\n\n" for each in blocks) + last


def parse(text: str) -> BugList | None:
    """Return the bugs in the text, or None for a file in any other shape."""
    top, *sections = _sections(text)
    if not _TITLE.match(top) or (not sections and (_has_prose(top) or not _NONE_FOUND.search(top))):
        return None
    report = BugList(top)
    for section in sections:
        heading = _HEADING.match(section)
        if section.startswith(_FEEDBACK):
            report.feedback += section
        elif heading and (_LINE_NUMBER.search(heading[1]) or _SEVERITY.search(section)):
            report.bugs.append(Bug(heading[1], heading[2].strip(), section))
        else:
            return None
    return report


def _ends_lines_with_cr(text: str) -> bool:
    """Return whether the first line ends with a CR alone. Elsewhere, one is part of its line."""
    first = LINE_END.search(text)
    return first is not None and first[0] == "\r"


def _has_prose(top: str) -> bool:
    return bool(_NONE_FOUND.sub("", _TITLE.sub("", top, 1)).strip())


def _sections(text: str) -> list[str]:
    sections: list[list[str]] = [[]]
    fenced = False
    for line in re.findall(r".*\n|.+", text):
        heading = _HEADING.match(line)
        # An entry's heading also ends a fence that was left open, which would hide it.
        if (heading and _LINE_NUMBER.search(heading[1])) or (line[:3] == "## " and not fenced):
            sections.append([])
            fenced = False
        fenced ^= line.startswith(("```", "~~~"))
        sections[-1].append(line)
    return ["".join(lines) for lines in sections]


class BugsFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._emptied = ""  # the person's words, once we have taken the last entry from under them

    @classmethod
    def of(cls, project: Path) -> BugsFile:
        """Return the project's bugs file: the first of ours with bugs, or else a free name."""
        files = [cls(as_on_disk(project / name)) for name in NAMES]
        usable = [file for file in files if file._parsed()]
        if not usable:
            raise BadInput(
                f"{' and '.join(NAMES)} in {project} are both in a shape that the audit does not "
                "write. Rename one of them."
            )
        return next((file for file in usable if file.read().bugs), usable[0])

    @property
    def data(self) -> bytes:
        return read_file(self.path, limits.PLAN) if self.path.is_file() else b""

    def _parsed(self) -> BugList | None:
        if not os.path.lexists(self.path):
            return BugList()
        text = decode_or_refuse(self.data, self.path)
        if _ends_lines_with_cr(text):
            text = LINE_END.sub("\n", text)
        if self._emptied and text == self._emptied:
            return BugList(text)
        return None if self.path.is_symlink() else parse(text)

    def read(self) -> BugList:
        if report := self._parsed():
            return report
        raise BadInput(
            f"{self.path} was changed into a shape that the audit cannot read, so it was left "
            "alone. Start each entry with '## file:line -- title', and run again."
        )

    def write(self, report: BugList) -> None:
        old, text = self.data, report.text()
        saved = LINE_END.sub("\r", text) if _ends_lines_with_cr(decode(old)) else text
        self.put(encode_like(old, saved) if text else b"")
        self._emptied = "" if report.bugs else text

    def put(self, data: bytes) -> None:
        if not data:
            self.path.unlink(missing_ok=True)
        elif data != self.data:
            write_atomic(self.path, data)
