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
_SHARED_KEYS = {action: DEFAULT_KEYS[action] for action in ("quit", "search", "copy")}
REPORT_KEYS = _SHARED_KEYS | {
    "next_pane": "tab",
    "previous_pane": "shift+tab",
    "reviewed": "space",
    "undo": "u",
    "revise": "v",
    "redo": "r",
    "redo_from_kept": "R",
    "accept": "a",
}
HISTORY_KEYS = _SHARED_KEYS | {
    "open": "o",
    "resume": "r",
    "resume_with_message": "m",
    "rename": "n",
    "pin": "p",
    "archive": "a",
    "show_archived": "A",
    "export": "e",
    "delete": "d",
}
_KEY = re.compile(
    r"[^\s]|((ctrl|alt|shift)\+)+[a-z0-9]"
    r"|((ctrl|alt|shift)\+)*(f\d\d?|tab|space|backspace|delete|insert|home|end|pageup|pagedown)"
    r"|((ctrl|alt|shift)\+)+(up|down|left|right|enter)"
)
_RESERVED = ("ctrl+c", "ctrl+z")


class Screen(ConfigSection, frozen=True):
    theme: str | None = None
    """Any theme that the palette lists, such as `nord`. Unset, it is `dark`, or `light` if
    `COLORFGBG` says so."""
    mouse: bool = True
    """`false` leaves the mouse to the terminal."""
    bell: bool = True
    """Ring for a question or a failure."""
    keys: dict[str, str] = {}
    """The key of each named action: one character, a name such as `ctrl+r`, or `""` for none. An
    action whose default key you give to another on the same screen has no key."""

    def __post_init__(self) -> None:
        known = [*(DEFAULT_KEYS | REPORT_KEYS | HISTORY_KEYS)]
        for action, key in self.keys.items():
            name = f"'screen.keys.{action}'"
            if action not in known:
                raise ValueError(f"unknown key {name}.{did_you_mean(action, known)}")
            if key in _RESERVED:
                raise ValueError(f"{name} cannot be {key}, which always stops the run")
            if key and not _KEY.fullmatch(key):
                examples = '"R", "ctrl+r" or "f5", or "" for none'
                raise ValueError(f"{name} must be a key such as {examples}, not {key!r}")
        for defaults in (DEFAULT_KEYS, REPORT_KEYS, HISTORY_KEYS):
            taken: dict[str, str] = {}
            for action, key in self.keymap(defaults).items():
                if key and taken.setdefault(key, action) != action:
                    both = f"'screen.keys.{action}' and 'screen.keys.{taken[key]}'"
                    raise ValueError(f"{both} are both {key!r}")

    def keymap(self, defaults: dict[str, str]) -> dict[str, str]:
        """Return the key of each action of one screen.

        An action whose default key was given to another action of that screen has none.
        """
        given = {action: key for action, key in self.keys.items() if action in defaults}
        free = {action: "" if key in given.values() else key for action, key in defaults.items()}
        return free | given
