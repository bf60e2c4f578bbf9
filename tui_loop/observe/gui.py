"""Telling whether a project puts windows on a desktop."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

_FILES_READ = 40
_BYTES_READ = 8192
_MANIFESTS = ("pyproject.toml", "setup.py", "requirements.txt", "package.json", "Cargo.toml")
_OTHER_MANIFESTS = ("go.mod", "CMakeLists.txt", "meson.build", "pom.xml", "build.gradle")
_PYTHON = r"tkinter|customtkinter|pyqt\d|pyside\d|wxpython|wx|kivy|pygame|toga|dearpygui"
_DEPENDS = re.compile(
    rf"(?<![\w-])({_PYTHON}|pygobject|electron|tauri|eframe|egui|iced|slint|gtk[34]?|qt[56]|fyne"
    r"|javafx)(?![\w-])",
    re.IGNORECASE,
)
_IMPORTS = re.compile(
    rf"^\s*(import|from)\s+({_PYTHON}|SwiftUI|AppKit|Cocoa)\b", re.IGNORECASE | re.MULTILINE
)
_DESCRIBES = re.compile(
    r"\b(GUI|SwiftUI|AppKit|tkinter|PyQt\d?|PySide\d?|GTK\d?|Tauri"
    r"|(desktop|menu ?bar|Electron|Qt) app(lication)?)\b",
    re.IGNORECASE,
)
_NOT_SOURCE = ("node_modules", "venv", "tests", "Tests", "build", "dist", "docs", "target")


def is_gui(project: Path, description: str = "") -> bool:
    """Return whether the project is a desktop app.

    `description` tells of one that has no code yet.
    """
    if _DESCRIBES.search(description[:20_000]):
        return True
    manifests = (_start(f"{project}/{name}") for name in (*_MANIFESTS, *_OTHER_MANIFESTS))
    sources = map(_start, islice(_sources(str(project), 3), _FILES_READ))
    return any(map(_DEPENDS.search, manifests)) or any(map(_IMPORTS.search, sources))


def _sources(folder: str, depth: int) -> Iterator[str]:
    """Yield a sample of the source files. It is small, since this is asked before every session."""
    with suppress(OSError), os.scandir(folder) as listing:
        entries = list(islice(listing, 200))
        yield from (each.path for each in entries if each.name.endswith((".py", ".swift")))
        below = (each for each in entries if each.name[0] != "." and each.name not in _NOT_SOURCE)
        for each in islice((each for each in below if each.is_dir()), 8 if depth > 1 else 0):
            yield from _sources(each.path, depth - 1)


def _start(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            return file.read(_BYTES_READ).decode(errors="replace")
    return ""


def appshot_command() -> str:
    """Return the `appshot` command as a session would type it."""
    ours = ["tui-loop"] if shutil.which("tui-loop") else [sys.executable, "-m", "tui_loop"]
    return shlex.join([*ours, "appshot"])
