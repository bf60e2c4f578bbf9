"""Settings for the screen."""

from __future__ import annotations

import re

from tui_loop.config.base import ConfigSection
from tui_loop.text import did_you_mean

DEFAULT_KEYS = {
    "retry": "r",
    "skip": "s",
    "describe": "d",
    "tick": "x",
    "add": "+",
    "edit": "e",
    "pause": "p",
    "message": "m",
    "quit": "q",
    "approve": "y",
    "deny": "n",
    "allow": "a",
    "answer": "w",
    "diff": "v",
    "output": "o",
    "prompt": "i",
    "log": "l",
    "search": "/",
    "copy": "c",
    "follow": "f",
    "next_job": "]",
    "previous_job": "[",
    "next_pane": "tab",
    "previous_pane": "shift+tab",
    "zoom": "z",
    "theme": "t",
    "palette": "ctrl+p",
    "help": "?",
}
_KEY = re.compile(
    r"[^\s]|((ctrl|alt|shift)\+)+[a-z0-9]"
    r"|((ctrl|alt|shift)\+)*(f\d\d?|tab|space|backspace|delete|insert|home|end|pageup|pagedown)"
    r"|((ctrl|alt|shift)\+)+(up|down|left|right|enter)"
)
_RESERVED = ("ctrl+c", "ctrl+z")


class Screen(ConfigSection, frozen=True):
    theme: str | None = None
    mouse: bool = True
    bell: bool = True
    keys: dict[str, str] = {}

    def __post_init__(self) -> None:
        taken: dict[str, str] = {}
        for action, key in self.keys.items():
            name = f"'screen.keys.{action}'"
            if action not in DEFAULT_KEYS:
                raise ValueError(f"unknown key {name}.{did_you_mean(action, list(DEFAULT_KEYS))}")
            if key in _RESERVED:
                raise ValueError(f"{name} cannot be {key}, which always stops the run")
            if key and not _KEY.fullmatch(key):
                examples = '"R", "ctrl+r" or "f5", or "" for none'
                raise ValueError(f"{name} must be a key such as {examples}, not {key!r}")
            if key and taken.setdefault(key, action) != action:
                raise ValueError(f"{name} and 'screen.keys.{taken[key]}' are both {key!r}")

    @property
    def keymap(self) -> dict[str, str]:
        """The key of each action. An action whose default key was given to another has none."""
        given = set(self.keys.values())
        return {name: "" if key in given else key for name, key in DEFAULT_KEYS.items()} | self.keys
