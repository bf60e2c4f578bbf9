"""The `[AUTO:...]` actions, and what each takes as its argument."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tui_loop.text import did_you_mean, join_nonempty

USAGE = {
    "run_cli": "COMMAND",
    "run_gui": "COMMAND | PROCESS_NAME",
    "window_exists": "APP",
    "list_elements": "APP",
    "screenshot": "APP",
    "click_button": "APP | LABEL",
    "navigate": "URL",
    "page_text": "[URL]",
}
PAGE = "page"  # in place of an app's name: the page that `navigate` opened

_IN_WORDS = {
    "run_cli": "Run `{0}`, and see that it succeeds",
    "run_gui": "Launch `{0}`, and see that it stays up",
    "window_exists": "See that {0} has a window",
    "list_elements": "Say which controls the window of {0} shows",
    "screenshot": "Say what the window of {0} shows",
    "click_button": "Click the button '{1}' in {0}",
    "navigate": "Open {0}, and say what it shows",
    "page_text": "Say what the page shows {0}",
}
_LOCAL = re.compile(r"(localhost|127(\.\d+){3}|\[::1\])(:\d+)?([/?#]|$)")


@dataclass(frozen=True, slots=True)
class Action:
    name: str
    target: str  # the command, app or URL
    detail: str = ""  # what follows the bar

    @classmethod
    def parse(cls, name: str, argument: str) -> Action:
        """Parse an action. Raises ValueError, with the hint, for one that no machine could do."""
        if name not in USAGE:
            raise ValueError(
                f"[AUTO:{name}] is not an action.{did_you_mean(name, list(USAGE))} "
                f"The actions are {', '.join(USAGE)}."
            )
        target, detail = _unquoted(argument), ""
        if "|" in USAGE[name]:
            # In `a | b` | name, the first bar belongs to the command.
            parts = re.fullmatch(r"(`[^`]+`\s*|[^|]*)(?:\|(.*))?", target, re.DOTALL)
            assert parts is not None
            target, detail = _unquoted(parts[1]), _unquoted(parts[2] or "")
        if not (target or name == "page_text") or (name == "click_button" and not detail):
            raise ValueError(f"[AUTO:{name}] lacks something. Write: [AUTO:{name}] {USAGE[name]}")
        if "\0" in argument:
            raise ValueError(f"[AUTO:{name}] has a NUL byte in it. Remove that.")
        if target and "URL" in USAGE[name]:
            target = _url(name, target)
        return cls(name, target, detail)

    @property
    def is_web(self) -> bool:
        return "URL" in USAGE[self.name] or ("APP" in USAGE[self.name] and self.target == PAGE)

    @property
    def in_words(self) -> str:
        """The action as a request to a person."""
        return _IN_WORDS[self.name].format(self.target, self.detail).strip()

    def __str__(self) -> str:
        return join_nonempty(" | ", f"{self.name} {self.target}", self.detail).strip()


def _unquoted(text: str) -> str:
    """Return the text without the backticks that people put around a command in Markdown."""
    text = text.strip()
    return text[1:-1].strip() if re.fullmatch(r"`[^`]*`", text) else text


def _url(name: str, text: str) -> str:
    url = text.removeprefix("<").removesuffix(">")
    if _LOCAL.match(url):
        url = f"http://{url}"
    if not re.fullmatch(r"(https?://|file:///)\S+", url, re.IGNORECASE):
        raise ValueError(
            f"[AUTO:{name}] takes one URL, such as http://localhost:8000/, and not '{text}'."
        )
    return url
