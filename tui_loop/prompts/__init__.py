"""Prompts are Markdown files. One of the same name in `.tui-loop/prompts/` replaces ours.

`{{name}}` is a value, and `{{#name}} ... {{/name}}` is left out when that value is empty.
Such blocks may be nested. Values are put in in one pass, so text that holds `{{...}}` stays text.
"""

from __future__ import annotations

import re
from pathlib import Path

from tui_loop.errors import BadInput
from tui_loop.files import read_file, read_text
from tui_loop.text import did_you_mean

_OURS = Path(__file__).parent
_BLOCK = re.compile(r"\{\{#(\w+)\}\}\n?(.*?)\{\{/\1\}\}\n?", re.DOTALL)
_VALUE = re.compile(r"\{\{(\w+)\}\}")
_NAME = re.compile(r"\{\{#?(\w+)\}\}")


class Prompts:
    def __init__(self, project: Path) -> None:
        """Read the overrides now, so that no session can change the next one's prompt."""
        self._templates: dict[str, str] = {}
        for path in sorted((project / ".tui-loop/prompts").glob("*.md")):
            names = [ours.name for ours in _OURS.glob("*.md")]
            if path.name not in names:
                raise BadInput(f"{path} replaces no prompt.{did_you_mean(path.name, names)}")
            text = read_text(path).replace("\r\n", "\n")
            known = sorted(set(_NAME.findall(read_text(_OURS / path.name))))
            for name in _NAME.findall(text):
                if name not in known:
                    raise BadInput(
                        f"{path}: no value is named '{name}'.{did_you_mean(name, known)}"
                    )
            self._templates[path.stem] = text

    def render(self, name: str, /, **values: object) -> str:
        if name not in self._templates:
            self._templates[name] = read_file(_OURS / f"{name}.md").decode()
        text, blocks = self._templates[name], 1
        while blocks:  # each pass opens or drops the outermost blocks
            text, blocks = _BLOCK.subn(lambda m: m[2] if values[m[1]] else "", text)
        return _VALUE.sub(lambda m: str(values[m[1]]), text)
