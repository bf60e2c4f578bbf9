"""What the tables of parsers are made of."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tui_loop.errors import Stop
from tui_loop.files import read_text


class Parser(NamedTuple):
    file: str  # where the input goes, in an empty project
    read: Callable[[Path], object]
    sample: str
    refusal: type[Exception] = Stop  # the error that its callers turn into a message


def text(function):
    return lambda path: function(read_text(path))


def pretty(value):
    return json.dumps(value, indent=2) + "\n"


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)
