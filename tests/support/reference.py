"""Write the reference's generated pages from the code. `make reference` runs this."""

import argparse
import ast
import inspect
import json
from functools import cache
from itertools import pairwise

import msgspec

from tests.support.manual import ROOT
from tui_loop import limits
from tui_loop.cli.main import whole_parser
from tui_loop.config import agent_settings, rights, screen
from tui_loop.config.base import Seconds
from tui_loop.config.model import Config
from tui_loop.plan.parse import MAX_DEPTH, MAX_LINE, MAX_TASKS
from tui_loop.protocol.wire import MOST_CLIENTS
from tui_loop.ui.tui.commands import GROUPS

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
KEYS_INTRO = """\
# Keys

`make reference` writes this page from the code. To change a key, give its name:

```toml
[screen.keys]
retry = "ctrl+r"
tick = ""          # no key; the action stays in the palette
```

Copying uses the terminal's clipboard sequence, OSC 52. tmux needs `set-clipboard on` for it. macOS
Terminal does not have it, so there set `screen.mouse = false` and select text as usual. `NO_COLOR`
turns colours off."""
LIMITS_INTRO = """\
# Limits

`make reference` writes this page from the code. Past a limit, tui-loop names the input and the
limit. A command that needs the input exits with 2. A test report that is too large, or has more
than 500,000 results, proves nothing. The gate cannot follow a shell line of more than 200,000
characters, 20 levels or 2,000 commands.

A prompt holds 100,000 characters of the task, 60,000 of the description, and 60,000 of the task's
own section. When text is cut, you get a warning, and the session is told where to read the rest."""
TRUST_INTRO = """\
# Settings that need trust

`make reference` writes this page from the code. These settings
[need your trust](../security.md#a-repository-cannot-give-itself-rights) if they came with a clone,
a pull or an archive. A table's name stands for its keys, except a few harmless ones, such as
`notify.events`. You are also asked about each server in `.mcp.json` that `permissions.allow` names,
and about [a workflow's lines that get your keys](workflow-format.md#commands-and-the-sandbox)."""
AGENTS_TRUST_INTRO = """\
## The agents' own files

In Claude Code's files, `env`, `sandbox` and helper commands such as `apiKeyHelper` need trust. In
those of any other agent, all but the model and the theme does. A file that tui-loop cannot parse
needs trust as a whole."""
# The words of the generated pages that do not come from the code.
INTROS = (COMMANDS_INTRO, SETTINGS_INTRO, KEYS_INTRO, LIMITS_INTRO, TRUST_INTRO, AGENTS_TRUST_INTRO)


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


def keys_page():
    meanings = {name: meaning for group in GROUPS.values() for name, meaning in group.items()}
    rows = [
        (f"`{screen.DEFAULT_KEYS[name]}`", f"`{name}`", text) for name, text in meanings.items()
    ]
    parts = [KEYS_INTRO, "## A run", table(("Press", "Name", "Action"), rows)]
    for heading, keys in (("The report", screen.REPORT_KEYS), ("The history", screen.HISTORY_KEYS)):
        rows = [(f"`{key}`", f"`{name}`") for name, key in keys.items()]
        parts += [f"## {heading}", table(("Press", "Name"), rows)]
    return "\n\n".join(parts) + "\n"


def limits_page():
    sizes = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    rows = [(each.kind[0].upper() + each.kind[1:], each.in_words) for each in sizes]
    counts = {
        "Tasks in a plan": MAX_TASKS,
        "Levels of tasks": MAX_DEPTH,
        "Characters on a line of a plan": MAX_LINE,
        "Levels in JSON, TOML, YAML and XML": limits.DEEPEST,
        "Values in JSON": limits.MOST_VALUES,
        "Clients of one run": MOST_CLIENTS,
    }
    rows += [(kind, f"{count:,}") for kind, count in counts.items()]
    return f"{LIMITS_INTRO}\n\n{table(('Input', 'Limit'), rows)}\n"


def trust_page():
    no_settings = (rights.WHOLE_FILE, rights.WORKFLOW_COMMANDS)
    keys = sorted(rights.NEEDS_TRUST.keys() - no_settings)
    settings = [(f"`{key}`", sentence(f"it {rights.NEEDS_TRUST[key]}")) for key in keys]
    files = [
        (f"`{agent}`", ", ".join(f"`{name}`" for name in names.split()))
        for agent, names in agent_settings.READ_BY.items()
    ]
    parts = [TRUST_INTRO, table(("Setting", "Why"), settings)]
    parts += [AGENTS_TRUST_INTRO, table(("Agent", "Files"), files)]
    return "\n\n".join(parts) + "\n"


def generated():
    """Return the text of each generated page, under its name."""
    return {
        "docs/reference/commands.md": commands_page(),
        "docs/reference/settings.md": settings_page(),
        "docs/reference/keys.md": keys_page(),
        "docs/reference/limits.md": limits_page(),
        "docs/reference/trust.md": trust_page(),
    }


if __name__ == "__main__":
    for name, text in generated().items():
        (ROOT / name).write_text(text, "utf-8")
