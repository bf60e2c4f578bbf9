"""The flags that several commands share. Each command's `configure` adds those that it takes."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence

TYPE_CHECKING = False  # importing typing would slow --help down
if TYPE_CHECKING:
    from typing import Any

    _Keywords = dict[str, Any]

DEFAULT_PLAN = "PLAN.md"
# The shared flags that are not settings, and the value of each when it is not given.
_DEFAULTS = {
    "file": DEFAULT_PLAN,
    "dry_run": False,
    "json": False,
    "no_tui": False,
    "verbose": False,
    "quiet": False,
    "no_notify": False,
    "watch": False,
    "detach": False,
    "branch": None,
    "pr": False,
    "follow": False,
    "auto_merge": False,
    "issue": None,
    "issue_label": None,
    "fate": None,
    "approvals": (),
    "only_task": None,
}
_SETTING = "setting:"


def percent(text: str) -> float:
    return float(text.removesuffix("%"))


def positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 10**9:
        raise argparse.ArgumentTypeError(f"give a whole number above zero, and not '{text}'")
    return int(text)


def _setting(key: str, text: str, metavar: str, kind: Callable[[str], object] = str) -> _Keywords:
    """Describe a flag that gives its value to this config key."""
    return {"dest": _SETTING + key, "metavar": metavar, "type": kind, "help": text}


def _sets(key: str, value: bool, text: str) -> _Keywords:
    """Describe a flag that turns this config key on or off."""
    return {"dest": _SETTING + key, "action": "store_const", "const": value, "help": text}


def _switch(text: str) -> _Keywords:
    return {"action": "store_true", "help": text}


# Each flag's keywords for argparse, under its heading in the help.
_SHARED: dict[str, dict[str, _Keywords]] = {
    "what to run": {
        "--file": {"metavar": "PLAN", "help": "the plan (default: PLAN.md)"},
        "--task": {"dest": "only_task", "metavar": "LABEL", "help": "run only this task"},
        "--branch": {
            "nargs": "?",
            "const": "",
            "metavar": "NAME",
            "help": "work on this branch, in a worktree (default: tui-loop/ and the plan's name)",
        },
        "--dry-run": _switch("show what would be done, and do nothing"),
        "--all-stages": _sets("all_stages", True, "go on past the end of a stage"),
        "--keep-going": _sets("keep_going", True, "when a task fails, go on with the others"),
        "--accept-failures": _sets(
            "accept_failures", True, "excuse tests that failed before the run"
        ),
        "--require-proof": _sets(
            "require_proof", True, "commit code only with a test that proves it"
        ),
        "--judge": _setting(
            "judge", "when a change is judged: auto, needed, always or never", "WHEN"
        ),
        "--unattended": _sets(
            "unattended", True, "for a night: --keep-going, --accept-failures and a sandbox"
        ),
        "--in-place": _sets(
            "in_place", True, "work in your checkout, for a project that no copy can run"
        ),
        "--jobs": _setting("jobs", "run up to N tasks at once, where the plan allows", "N", int),
        "--detach": _switch("start the run in the background; 'attach' shows it"),
        "--watch": _switch("when the plan is done, wait for more tasks"),
        "--no-audit": _sets("audit", False, "skip the audit that follows a finished plan"),
        "--reviewer": _sets("reviewer.enabled", True, "have a second model review each commit"),
        "--no-push": _sets("push", False, "push nothing"),
    },
    "the agent": {
        "--cli": _setting(
            "cli",
            "claude (default), codex, opencode, copilot, gemini, qwen, cursor, or one of [agents]",
            "NAME",
        ),
        "--model": _setting("model", "the model (default: the agent's own)", "NAME"),
        "--fallback-model": _setting(
            "fallback_model", "start afresh with this when the retries run out", "NAME"
        ),
        "--fallback-cli": _setting(
            "fallback_cli", "continue with this agent during a usage limit", "NAME"
        ),
        "--allow-web-tools": _sets(
            "allow_web_tools", True, "let sessions search and fetch the web"
        ),
    },
    "limits": {
        "--max-retries": _setting("max_retries", "attempts per model (default: 3)", "N", int),
        "--max-cost": _setting("max_cost", "pause once this many dollars are spent", "USD", float),
        "--max-time": _setting("max_time", "pause after this long, such as 90m or 8h", "TIME"),
        "--max-tasks": _setting("max_tasks", "pause after this many tasks", "N", int),
        "--max-quota": _setting(
            "max_quota", "pause at this share of the weekly usage limit", "PERCENT", percent
        ),
    },
    "output": {
        "--no-tui": _switch("print lines, as when stdout is no terminal"),
        "--json": _switch("print data only; for a run, its events as JSON lines"),
        "--verbose": _switch("also print what the agent says"),
        "--quiet": _switch("print only warnings, failures and the summary"),
        "--no-notify": _switch("send no notices"),
    },
}

ALL = frozenset(flag for flags in _SHARED.values() for flag in flags)
# For a command that shows a run.
OUTPUT = frozenset({"--no-tui", "--json", "--verbose", "--quiet"})
# For one that starts a run.
RUN = OUTPUT | {"--file", "--dry-run", "--detach", "--no-notify", "--unattended", "--max-time"}
# For one whose run has sessions.
SESSIONS = RUN | {
    "--cli",
    "--model",
    "--allow-web-tools",
    "--max-retries",
    "--max-cost",
    "--max-quota",
}
# For one whose sessions' work is checked and committed.
COMMITS = SESSIONS | {"--max-tasks", "--accept-failures", "--require-proof", "--judge", "--no-push"}
FALLBACKS = frozenset({"--fallback-cli", "--fallback-model"})


def add(parser: argparse.ArgumentParser, *flags: str) -> None:
    """Give the command these shared flags."""
    if unknown := set(flags) - ALL:
        raise ValueError(f"{unknown} are not shared flags")
    for title, shared in _SHARED.items():
        # With no default, a setting that is not given stays as the config files have it.
        group = parser.add_argument_group(title, argument_default=argparse.SUPPRESS)
        for flag, keywords in shared.items():
            if flag in flags:
                group.add_argument(flag, **keywords)


def add_delivery(parser: argparse.ArgumentParser) -> None:
    """Add the options that only a run of the plan takes."""
    group = parser.add_argument_group("delivering a branch", argument_default=argparse.SUPPRESS)
    group.add_argument(
        "--pr", action="store_true", help="--branch, pushed, with one pull request kept up to date"
    )
    add_following(group)
    group.add_argument(
        "--issue", type=positive, metavar="N", help="--pr for this issue, with no plan"
    )
    group.add_argument(
        "--label",
        dest="issue_label",
        metavar="L",
        help="with --issue, read only what was written before it got this label",
    )
    group.add_argument(
        "--finish",
        dest="fate",
        choices=("merge", "pr", "keep"),
        help="what to do with the branch at the end, unasked",
    )
    for flags, text in (
        (["--approve"], "approve a session that resolves a merge conflict"),
        (["-y", "--yes"], "as --approve, but remembered; also publish your unpushed commits"),
    ):
        group.add_argument(
            *flags, dest="approvals", action="append_const", const=flags[-1], help=text
        )


def add_following(group: argparse._ArgumentGroup) -> None:
    for flag, text in (
        ("--follow", "--pr, and fix its CI, reviews and conflicts until it is merged"),
        ("--auto-merge", "--pr, and turn on the forge's own auto-merge"),
    ):
        group.add_argument(flag, action="store_true", help=text)


def with_defaults(args: argparse.Namespace) -> argparse.Namespace:
    """Fill in the defaults, and gather the options that are settings into `args.settings`."""
    given = vars(args)
    settings: dict[str, object] = {}
    for name in [name for name in given if name.startswith(_SETTING)]:
        table, _, key = name.removeprefix(_SETTING).rpartition(".")
        value = given.pop(name)
        settings[table or key] = {key: value} if table else value
    filled = argparse.Namespace(**(_DEFAULTS | given), settings=settings)
    filled.pr = filled.pr or filled.follow or filled.auto_merge or bool(filled.issue)
    return filled


def split_shared(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """Return the shared flags, each as one word under its flag; and the other words."""
    parser = argparse.ArgumentParser(prog="tui-loop", add_help=False, allow_abbrev=False)
    add(parser, *ALL)
    known, rest = parser.parse_known_args(words)
    found = {}
    for action in parser._actions:
        if action.dest in known:
            flag = action.option_strings[0]
            found[flag] = flag if action.nargs == 0 else f"{flag}={getattr(known, action.dest)}"
    return found, rest
