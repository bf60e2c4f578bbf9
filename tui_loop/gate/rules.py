"""One permission rule in Claude Code's syntax, and what it matches."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

_RULE = re.compile(r"([\w*-]+)(?:\((.+)\))?", re.DOTALL)
_PATH_TOKEN = re.compile(r"\\.|\*\*/|\*\*|\[!?[\w.-]+\]|.", re.DOTALL)
_PATH_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


@dataclass(frozen=True)
class Rule:
    text: str
    tool: str
    pattern: str | None  # None: any use of the tool

    @classmethod
    def parse(cls, text: str) -> Rule | None:
        found = _RULE.fullmatch(text.strip())
        if not found:
            return None
        return cls(found[0], found[1], None if found[2] in ("*", ":*") else found[2])

    def is_for(self, *tools: str) -> bool:
        """Return whether the rule is for one of these tools.

        `mcp__server` is for all of that server's.
        """
        whole_server = self.tool == f"mcp__{self.server}"
        return any(
            fnmatchcase(tool, self.tool) or (whole_server and tool.startswith(f"{self.tool}__"))
            for tool in tools
        )

    @cached_property
    def server(self) -> str | None:
        """The MCP server that it names. A wildcard names none."""
        kind, server, *_ = [*self.tool.split("__"), ""]
        return server if kind == "mcp" and server and "*" not in server else None

    @cached_property
    def _pieces(self) -> list[str]:
        """The literal text between a command pattern's wildcards."""
        pattern = re.sub(r":\*$", " *", (self.pattern or "*").strip())
        return [re.sub(r"\\([*()])", r"\1", piece) for piece in re.split(r"(?<!\\)\*", pattern)]

    def is_exactly(self, line: str) -> bool:
        return self._pieces == [line]

    def matches_command(self, command: str) -> bool:
        first, *rest = self._pieces
        if not rest:
            return command == first
        *middle, last = rest
        if not command.endswith(last):
            return False
        # `ls *` covers a bare `ls`, and not `lsof`.
        text = command[: -len(last)] if last else f"{command} "
        if not text.startswith(first):
            return False
        position = len(first)
        for piece in middle:
            if (position := text.find(piece, position)) < 0:
                return False
            position += len(piece)
        return True

    def might_match_command(self, start: str) -> bool:
        """Return whether the rule could match a command of which only the start is known."""
        first, *rest = self._pieces
        return first.startswith(start) or (bool(rest) and start.startswith(first))

    def matches_host(self, host: str) -> bool:
        if self.pattern is None:
            return True
        kind, _, domain = self.pattern.lower().partition(":")
        domain = domain.strip().rstrip(".")
        return kind == "domain" and any(fnmatchcase(host, d) for d in (domain, f"*.{domain}"))

    def matches_path(self, path: str, projects: Iterable[Path], *, widely: bool = False) -> bool:
        """Return whether the rule's gitignore pattern matches the path.

        `widely` is for rules that forbid: it takes every way to read the pattern.
        """
        if self.pattern is None:
            return True
        flags = re.DOTALL | (re.IGNORECASE if widely else 0)
        return any(
            re.fullmatch(f"{re.escape(base.rstrip('/'))}/{_regex(rest)}(?:/.*)?", f"{path}/", flags)
            for project in projects
            for base, rest in self._anchored(project, widely)
        )

    def _anchored(self, project: Path, widely: bool) -> list[tuple[str, str]]:
        pattern = self.pattern or ""
        if pattern.startswith("//"):
            return _through_links("/", pattern[2:])
        if pattern == "~" or pattern.startswith("~/"):
            return _through_links(str(Path.home()), pattern[2:])
        if pattern.startswith("/"):
            # To Claude Code one slash is the project; to McLoop, and to most people, the disk.
            folder = re.split(r"[*?\[]", pattern)[0].rpartition("/")[0]
            plainly = folder == "/tmp" or (folder.count("/") > 1 and os.path.isdir(folder))
            on_disk = _through_links("/", pattern[1:]) if widely or plainly else []
            return [(str(project), pattern[1:]), *on_disk]
        if "/" not in pattern.rstrip("/") or pattern.startswith("**/"):
            return [("/" if widely else str(project), f"**/{pattern.removeprefix('**/')}")]
        if pattern.startswith("../"):
            return _through_links(str(project), pattern)
        return [(str(project), pattern.removeprefix("./"))]

    def examples(self) -> list[str]:
        """Return sample paths that the pattern spells out, not all that it happens to cover."""
        pattern = os.path.expanduser(re.sub(r"^//", "/", self.pattern or ""))
        return [re.sub(r"[*?]+", filler, pattern) for filler in ("", "x")]


def _through_links(base: str, pattern: str) -> list[tuple[str, str]]:
    """Return the pattern as written, and with its folder's symlinks resolved like a path's."""
    folder = re.split(r"[*?\[\\]", pattern)[0].rpartition("/")[0]
    real = os.path.realpath(os.path.join(base, folder))
    return [(base, pattern), (real, pattern[len(folder) :].lstrip("/"))]


def _regex(pattern: str) -> str:
    def translated(token: str) -> str:
        if token in _PATH_WILDCARDS:
            return _PATH_WILDCARDS[token]
        if len(token) > 2:
            characters = token[1:-1].replace("!", "^")
            ranges = re.findall(r"(.)-(.)", characters)
            return f"[{characters}]" if all(a <= b for a, b in ranges) else re.escape(token)
        return re.escape(token[-1])

    return "".join(map(translated, _PATH_TOKEN.findall(pattern.rstrip("/") or "**")))
