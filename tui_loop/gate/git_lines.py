"""Shell lines that only call git or a forge's CLI, and so run none of the project's code.

git's hooks are the exception. Whoever runs such a line outside the sandbox must confine them.
"""

from __future__ import annotations

import re

from tui_loop.gate.effects import Effects, ShellStep
from tui_loop.gate.git import without_global_options
from tui_loop.gate.options import abbreviates

FORGE_PROGRAMS = ("gh", "glab")
_OF_A_REMOTE = ("push", "fetch", "pull", "ls-remote")
# Any other name may be an alias or an extension, or start a program, as `bisect run` does.
_GIT_COMMANDS = """
    add branch checkout cherry-pick clean commit describe diff fetch init log ls-remote merge mv
    notes pull push rebase remote reset restore revert rm show stash status switch symbolic-ref tag
""".split()
_FORGE_COMMANDS = """
    api auth ci gist issue label mr pr project release repo run search status workflow
""".split()
_STARTS_A_PROGRAM = "--exec --receive-pack --upload-pack --template"
_PLAIN_SETTING = re.compile(r"user\.(name|email)|(commit|tag)\.gpgsign", re.IGNORECASE)


def only_calls_git(effects: Effects) -> bool:
    """Return whether the line calls git or a forge's CLI, and no other program."""
    return bool(effects.steps) and not effects.unclear and all(map(_is_plain_call, effects.steps))


def only_looks(effects: Effects) -> bool:
    """Return whether the gate takes each command for an everyday one, and none is redirected."""
    return not (effects.redirects or any(step.doubt for step in effects.steps))


def remote_call(effects: Effects) -> str:
    """Return the start of a command in the line that may need a login, or ""."""
    for step in effects.steps:
        program = step.words[0]
        if program in FORGE_PROGRAMS:
            return program
        if program == "git":
            name = "".join(without_global_options([*step.words])[1:2])
            if name in _OF_A_REMOTE:
                return f"git {name}"
    return ""


def split_push(arguments: list[str]) -> tuple[list[str], list[str]] | None:
    """Return git's arguments before and after `push`, or None if it does not push with them."""
    command = without_global_options(["git", *arguments])[1:]
    if command[:1] != ["push"]:
        return None
    return arguments[: -len(command)], command[1:]


def _is_plain_call(step: ShellStep) -> bool:
    program, *words = map(str, step.words)
    if step.settings or not words:
        return False
    if program in FORGE_PROGRAMS:
        # What follows `--` goes to git, and `gh auth` can also change git's config.
        is_known = words[0] in _FORGE_COMMANDS and "--" not in words
        return is_known and (words[0] != "auth" or words[1:2] == ["status"])
    if program != "git":
        return False
    # Any other of git's own options can name a program, or a repository that the agent has made.
    while words[1:] and words[0] == "-c" and _PLAIN_SETTING.fullmatch(words[1].partition("=")[0]):
        words = words[2:]
    name, *rest = [word for word in words if word != "--no-pager"] or [""]
    if name == "config":
        return bool(rest and _PLAIN_SETTING.fullmatch(rest[0]))
    if name not in _GIT_COMMANDS:
        return not (step.doubt or name.startswith("-"))
    options = f"{_STARTS_A_PROGRAM} -x" if name == "rebase" else _STARTS_A_PROGRAM
    # A word with a variable in it is not known, but its start can be seen in the source.
    written = re.findall(r"""(?<=\s)["']?(-[\w-]+)""", step.source)
    return not any(abbreviates(word, options) for word in (*rest, *written))
