"""The two themes of our own, and the sixteen colours that follow whichever theme is chosen."""

from __future__ import annotations

import os

from rich.terminal_theme import TerminalTheme
from textual.color import Color
from textual.theme import Theme

DARK = Theme(
    name="dark",
    primary="#7aa7ff",
    secondary="#6fd0d8",
    accent="#c9a0f5",
    success="#86d391",
    warning="#f0c36a",
    error="#ff7f87",
    foreground="#d9dee8",
    background="#14171f",
    surface="#1c202b",
    panel="#2a3040",
)
LIGHT = Theme(
    name="light",
    primary="#1f58c7",
    secondary="#0a6d78",
    accent="#7a3fb8",
    success="#1c7436",
    warning="#8f5c00",
    error="#c02636",
    foreground="#20242e",
    background="#fbfbf9",
    surface="#f0f1f3",
    panel="#dde1e9",
    dark=False,
)


def preferred() -> str:
    """Return "light" or "dark".

    Some terminals tell their background in COLORFGBG; 7 and 15 are white.
    """
    return "light" if os.environ.get("COLORFGBG", "").endswith((";7", ";15")) else "dark"


def terminal_colours(theme: Theme, variables: dict[str, str]) -> TerminalTheme:
    background, foreground = (Color.parse(variables[name]) for name in ("background", "foreground"))
    # Other themes choose these for backgrounds, and derive the ones that can be read as text.
    prefix = "" if theme.name in (DARK.name, LIGHT.name) else "text-"
    names = ("error", "success", "warning", "primary", "accent", "secondary")
    hues = [(background + Color.parse(variables[prefix + name])).rgb for name in names]
    muted = background.blend(foreground, 0.6 if theme.dark else 0.68).rgb
    normal, bright = [background.rgb, *hues, foreground.rgb], [muted, *hues, foreground.rgb]
    return TerminalTheme(background.rgb, foreground.rgb, normal, bright)
