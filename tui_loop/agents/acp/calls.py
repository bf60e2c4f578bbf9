"""An ACP tool call, and the same call in the gate's terms."""

from __future__ import annotations

import json
import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tui_loop.agents.base import Json
from tui_loop.gate.call import Call

UNKNOWN = "Unknown"  # no rule can name this tool, so the person is always asked
CHANGING = ("execute", "edit", "delete", "move")
HOOKED = {"Bash": "execute", "Write": "edit", "Edit": "edit", "Read": "read"}
HOOKED |= {"Grep": "search", "Glob": "search"}

_PATH_KEYS = ("file_path", "filePath", "filepath", "fileName", "absolute_path", "path", "paths")
_FOLDER_KEYS = ("workdir", "cwd", "directory", "dir_path")
_FOLDER_NOTE = re.compile(r"\[(?:current working directory|in) (.+?)\](?: \(|$)")
_PATCHED_FILE = re.compile(r"^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$", re.MULTILINE)


@dataclass(slots=True)
class ToolCall:
    """All that the agent has said of one call. It comes in pieces."""

    kind: str = "other"
    name: str = ""  # the gate's name for the tool, where the agent tells which it is
    title: str = ""  # may be the model's own words, so it is never taken for the command
    status: str = "pending"
    input: Json = field(default_factory=dict)
    first_input: str = ""  # as JSON: a hook knows the call only by this
    locations: list[str] = field(default_factory=list)
    diffs: list[Json] = field(default_factory=list)
    allowed: list[Call] = field(default_factory=list)
    denied: bool = False
    shown: str = ""  # the tool's name, once the call is on the screen

    def update(self, fields: Json) -> None:
        if fields.get("kind") not in (None, "other"):
            self.kind = str(fields["kind"])
        self.title = self.title or str(fields.get("title") or "")
        given = fields.get("rawInput") or {}
        self.input |= given if isinstance(given, dict) else {"text": given}
        self.first_input = self.first_input or (identity(self.input) if given else "")
        places = [str(each["path"]) for each in fields.get("locations") or ()]
        self.locations = places or self.locations
        diffs = [each for each in fields.get("content") or () if each.get("type") == "diff"]
        self.diffs = diffs or self.diffs

    def take_command_from_title(self, fields: Json) -> None:
        """Read a command as Gemini CLI gives it: in the title, with its folder in the content."""
        content = [each.get("content") or {} for each in fields.get("content") or ()]
        said = "".join(part.get("text", "") for part in content)
        if self.kind == "execute" and not self.input and (found := _FOLDER_NOTE.match(said)):
            self.input = {"command": self.title, "cwd": found[1]}

    def text(self, *keys: str) -> str | None:
        """Return the first of these inputs that is text."""
        return next((v for key in keys if isinstance(v := self.input.get(key), str)), None)

    @property
    def command(self) -> str:
        command, more = self.input.get("command") or self.input.get("cmd"), self.input.get("args")
        line = shlex.join(map(str, command)) if isinstance(command, list) else str(command or "")
        return f"{line} {shlex.join(map(str, more))}" if line and more else line

    def gate_calls(self, cwd: Path) -> list[Call]:
        """Return the calls that the gate must allow: one for each file, if there are several."""
        return list(self._known_calls(cwd)) or [self.as_unknown(cwd)]

    def as_unknown(self, cwd: Path) -> Call:
        said = {"kind": self.kind, "input": self.input, "paths": self.locations}
        return Call(UNKNOWN, {**said, "described_by_the_agent_as": self.title}, cwd)

    def _known_calls(self, cwd: Path) -> Iterator[Call]:
        if self.kind == "execute":
            if self.command:
                folder = cwd / os.path.expanduser(self.text(*_FOLDER_KEYS) or ".")
                yield Call("Bash", {"command": self.command}, folder)
        elif self.kind in CHANGING:
            yield from self._edits(cwd)
        elif self.kind in ("read", "search") and (pattern := self.text("pattern")) is not None:
            given = {"pattern": pattern, "glob": self.text("include", "glob") or ""}
            for path in self._paths(cwd, *_FOLDER_KEYS) or [str(cwd)]:
                yield Call("Glob" if self.name == "Glob" else "Grep", {**given, "path": path}, cwd)
        elif self.kind == "read":
            yield from (Call("Read", {"file_path": path}, cwd) for path in self._paths(cwd))
        elif self.kind == "fetch" and (url := self.text("url")):
            yield Call("WebFetch", {"url": url}, cwd)
        elif self.name == "Skill":
            yield Call("Skill", {"skill": self.text("name")}, cwd)
        elif self.name and self.name not in HOOKED:
            yield Call(self.name, dict(self.input), cwd)

    def _paths(self, cwd: Path, *more_keys: str) -> list[str]:
        named: list[Any] = list(self.locations)
        for value in map(self.input.get, (*_PATH_KEYS, *more_keys)):
            named += value if isinstance(value, list) else [value]
        return list(dict.fromkeys(_absolute(cwd, path) for path in named if path))

    def _edits(self, cwd: Path) -> Iterator[Call]:
        patch = self.text("patchText", "patch", "input", "text") or ""
        if patched := _PATCHED_FILE.findall(patch):
            for path in dict.fromkeys(_absolute(cwd, name.strip()) for name in patched):
                yield Call("MultiEdit", {"file_path": path, "patch": patch.splitlines()}, cwd)
            return
        diffs = {_absolute(cwd, diff["path"]): diff for diff in self.diffs}
        for path in dict.fromkeys([*diffs, *self._paths(cwd)]):
            old = self.text("oldString", "old_str", "old_string")
            new = self.text("newString", "new_str", "new_string", "content", "file_text")
            if path in diffs:
                old, new = diffs[path].get("oldText"), diffs[path].get("newText")
            if os.path.isdir(path):  # deleting or moving a folder is more than an edit
                yield self.as_unknown(cwd)
            elif new is None:
                yield Call("MultiEdit", {**self.input, "kind": self.kind, "file_path": path}, cwd)
            elif old:
                change = {"file_path": path, "old_string": old, "new_string": new}
                yield Call("Edit", {**change, "replace_all": self.input.get("replaceAll")}, cwd)
            else:
                yield Call("Write", {"file_path": path, "content": new}, cwd)


def identity(given: Json) -> str:
    return json.dumps(given, sort_keys=True)


def _absolute(cwd: Path, path: object) -> str:
    return str(cwd / os.path.expanduser(str(path)))
