"""The git commands that only look, or that do what `mv` and `rm` do."""

from __future__ import annotations

import os
import re

from tui_loop.gate.effects import UNKNOWN, Arg, Doubt, ShellStep, Use
from tui_loop.gate.options import abbreviates, fixed, split
from tui_loop.gate.programs import PROGRAMS

_NAMES_ONLY = ("status", "ls-files", "ls-tree", "check-ignore", "rev-parse", "merge-base")
_SHOWING = (
    *("diff", "log", "show", "blame", "grep", "shortlog", "describe", "rev-list", "cat-file"),
    *("diff-tree", "show-ref", "for-each-ref"),
)
# These write a file, start a program, or read what git does not track.
_ACTING = (
    "--output --ext-diff --textconv --filters --open-files-in-pager --show-signature --help "
    "--no-index --untracked --no-exclude-standard --contents --exclude-from --ignore-revs-file "
    "--exclude-per-directory --pathspec-from-file --stdin --batch --batch-command"
)
_HARMLESS = ("--text", "--exclude", "--filter", "--no-exclude")  # only the start of one of those
_ACTING_IN = {"grep": "-O -f", "blame": "-S", "ls-files": "-X", "diff": "-O", "log": "-O"}
_LISTING = {
    "branch": ("alrv", "all list remotes show-current contains= merged no-merged sort= format="),
    "tag": ("ln", "list sort= contains= points-at="),
}
_FIXED = re.compile(
    r"remote( -v| get-url \w+)?|stash (list|show( -p| --stat)?)|worktree list|(--)?version"
    r"|reflog( -n ?[0-9]+| -[0-9]+| --oneline)*"
    r"|config( --get)? (user\.(name|email)|remote\.\w+\.url)"
)
_HARMLESS_CONFIG = re.compile(r"color\.\w+=\w+|core\.pager=cat|core\.quote[pP]ath=\w+")

# Short options, long options, and the most operands.
_COMMITTING = {
    "add": ("Auv", "all update", None),
    "commit": ("am:qs", "all message= quiet signoff", None),
    "switch": ("c:q", "create=", 1),
    "checkout": ("b:q", "", 0),
    "branch": ("", "", 1),
}


def only_commits(step: ShellStep) -> bool:
    """Return whether the step only stages, commits or branches.

    It may not skip a hook or lose work.
    """
    program, name, *rest = *step.words, Arg()
    if program != "git" or name not in _COMMITTING or step.settings or UNKNOWN in step.text:
        return False
    short, long, most = _COMMITTING[name]
    try:
        operands = split(rest[:-1], short, long).operands
    except Doubt:
        return False
    return most is None or len(operands) <= most


def without_global_options(words: list[str]) -> list[str]:
    """Return the command without git's own options, so a rule on `git push` sees `git -C .

    push`.
    """
    rest = words[1:]
    while rest and rest[0].startswith("-"):
        rest = rest[2 if rest[0] in ("-C", "-c", "--git-dir", "--work-tree") else 1 :]
    return ["git", *rest]


def _change_files(step: ShellStep, name: str, words: list[Arg]) -> None:
    if name == "mv":
        PROGRAMS["mv"](step, words)
        return
    files = split(words, "fq").operands
    if any(re.search(r"^:|[*?\[\\]", file) for file in files):
        raise Doubt("has a pattern, which git matches by itself")
    step.uses("edit", *files)


def read_git(step: ShellStep, words: list[Arg]) -> None:
    folder = "."
    while words and words[0] in ("-C", "-c", "--no-pager", "-P", "--no-optional-locks"):
        if words[0] == "-c":
            if not (words[1:] and _HARMLESS_CONFIG.fullmatch(words[1])):
                raise Doubt("is given a setting, which can make it run a program")
            words = words[1:]
        elif words[0] == "-C" and words[1:]:
            folder, words = os.path.join(folder, fixed(words[1])), words[1:]
        words = words[1:]
    step.uses("work", folder)
    if not words or _FIXED.fullmatch(" ".join(words)):
        return
    name, *rest = words
    if fixed(name) in _LISTING:
        given = split(rest, *_LISTING[name])
        step.uses("list", *given.operands)
        if given.operands and not given.has("-l", "--list"):
            raise Doubt(f"makes a {name}")
        return
    if name in ("mv", "rm") and folder == ".":
        _change_files(step, name, rest)
        return
    if name not in (*_NAMES_ONLY, *_SHOWING):
        raise Doubt(f"may do more than look with `{name[:40]}`")
    for word in rest:
        if word.startswith("/") and name in ("grep", "log") and not os.path.lexists(word):
            continue  # a pattern such as /api/
        if not word.startswith("-"):
            # REVISION:PATH, and :(magic)PATH
            paths = {word, re.sub(r"^.*:(\(.*\))?", "", word)}
            use: Use = "list" if name in _NAMES_ONLY else "read"
            step.uses(use, *(os.path.join(folder, path) for path in sorted(paths)))
        elif word.partition("=")[0] not in _HARMLESS and abbreviates(
            word, f"{_ACTING} {_ACTING_IN.get(name, '')}"
        ):
            raise Doubt(f"has the option {word.partition('=')[0]}")
        elif word.startswith("-L"):
            step.uses("read", os.path.join(folder, word.rpartition(":")[2]))
