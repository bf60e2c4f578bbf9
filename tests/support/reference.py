"""Write the reference of commands, flags and settings from the code. `make reference` runs this."""

import argparse
import ast
import inspect
import json
from functools import cache
from itertools import pairwise

import msgspec

from tests.support.manual import ROOT
from tui_loop.cli.main import whole_parser
from tui_loop.config.base import Seconds
from tui_loop.config.model import Config

COMMANDS_INTRO = """\
# Commands and flags

`make reference` writes this page from the code. `tui-loop COMMAND --help` says the same.
The [exit codes](../stopped.md) are on a page of their own.

Flags that a command shares with a run of the plan are explained under [`tui-loop`](#tui-loop)."""
SETTINGS_INTRO = """\
# Settings

`make reference` writes this page from the code. The guide says
[which files hold the settings](../running.md#changing-settings), and which file wins. A setting
with no default is unset or empty. `NAME` stands for a name that you choose."""


def table(heads, rows):
    def line(cells):
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(heads), "|---" * len(heads) + "|", *map(line, rows)])


def sentence(text):
    return text[0].upper() + text[1:].removesuffix(".") + "."


@cache
def parsers():
    """Return the parser of each command, under the words that start it."""

    def walk(words, parser):
        yield words, parser
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for name, each in action.choices.items():
                    yield from walk(f"{words} {name}", each)

    return dict(walk("tui-loop", whole_parser()))


def summaries():
    """Return what the help of each parser's parent says about it."""
    found = {"tui-loop": "run the plan"}
    for words, parser in parsers().items():
        for action in parser._actions:
            if isinstance(action, argparse._SubParsersAction):
                for choice in action._choices_actions:
                    found[f"{words} {choice.dest}"] = choice.help
    return found


def shown_arguments(parser):
    """Yield each argument that the parser's help shows, as its spelling and its meaning."""
    for action in parser._actions:
        is_plumbing = isinstance(action, argparse._SubParsersAction | argparse._HelpAction)
        if is_plumbing or action.help == argparse.SUPPRESS:
            continue
        yield spelling(action), (action.help or "") % vars(action)


def spelling(action):
    """Spell the argument here, since each version of argparse does it differently."""
    value = action.metavar or action.dest.upper()
    if action.choices and not action.metavar:
        value = "|".join(action.choices)
    if action.nargs in ("*", "+"):
        value = f"{value} ..."
    if action.nargs in ("?", "*"):
        value = f"[{value}]"
    words = list(action.option_strings)
    if not words:
        words = [value]
    elif action.nargs != 0:
        words[-1] += f" {value}"
    return ", ".join(f"`{word}`" for word in words)


def commands_page():
    common = list(shown_arguments(parsers()["tui-loop"]))
    summary = summaries()
    parts = [COMMANDS_INTRO]
    for words, parser in parsers().items():
        parts.append(f"## `{words}`")
        if summary.get(words):
            parts.append(sentence(summary[words]))
        own, shared = [], []
        for spelled, meaning in shown_arguments(parser):
            if words != "tui-loop" and (spelled, meaning) in common:
                shared.append(spelled)
            else:
                own.append((spelled, meaning))
        if own:
            parts.append(table(("Argument", "Meaning"), own))
        if shared:
            verb = "also takes" if own else "takes"
            parts.append(f"It {verb} {', '.join(shared)}.")
    return "\n\n".join(parts) + "\n"


@cache
def docstrings(section):
    """Return the docstring under each field of a class. Python itself does not keep them."""
    (definition,) = ast.parse(inspect.getsource(section)).body
    return {
        field.target.id: " ".join(after.value.value.split())
        for field, after in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }


def default_of(field):
    value = field.default
    if field.default_factory is not msgspec.NODEFAULT:
        value = field.default_factory()
    if value in (msgspec.NODEFAULT, None, "", {}):
        return ""
    if isinstance(value, Seconds) and value % 60 == 0:
        value = f"{value / 60:g}m"
    elif isinstance(value, Seconds):
        value = f"{value:g}s"
    return f"`{json.dumps(value)}`"


def choices_of(kind):
    for each in getattr(kind, "types", [kind]):
        if isinstance(each, msgspec.inspect.LiteralType):
            return [f"`{value}`" for value in sorted(each.values)]
    return []


def setting_rows(section, prefix=""):
    """Yield the key, the default and the meaning of each setting in this section and below it."""
    info = msgspec.inspect
    for field in section.fields:
        key, kind = prefix + field.name, field.type
        if isinstance(kind, info.StructType):
            yield from setting_rows(kind, f"{key}.")
        elif isinstance(kind, info.DictType) and isinstance(kind.value_type, info.StructType):
            yield from setting_rows(kind.value_type, f"{key}.NAME.")
        else:
            meaning = docstrings(section.cls).get(field.name)
            if not meaning:
                raise ValueError(f"Write a docstring under {section.cls.__name__}.{field.name}.")
            choices = choices_of(kind)
            if len(choices) > 1:
                meaning += f" It is one of {', '.join(choices)}."
            yield key, default_of(field), meaning


def settings_page():
    sections = {}
    for key, default, meaning in setting_rows(msgspec.inspect.type_info(Config)):
        name, dot, _ = key.partition(".")
        heading = f"`[{name}]`" if dot else "The top level"
        sections.setdefault(heading, []).append((f"`{key}`", default, meaning))
    parts = [SETTINGS_INTRO]
    for heading, rows in sections.items():
        parts += [f"## {heading}", table(("Key", "Default", "Meaning"), rows)]
    return "\n\n".join(parts) + "\n"


def generated():
    """Return the text of each generated page, under its name."""
    return {
        "docs/reference/commands.md": commands_page(),
        "docs/reference/settings.md": settings_page(),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, "utf-8")
