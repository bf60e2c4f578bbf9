"""The options that work before or after any command."""

from __future__ import annotations

import argparse
from collections.abc import Callable

DEFAULT_PLAN = "PLAN.md"
# Options that are not settings, and their defaults. Every other option sets the key of its name.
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


def add_common(parser: argparse.ArgumentParser) -> None:
    # No defaults here: a command's parser would overwrite what came before the command's name.
    group = parser.add_argument_group("what to run", argument_default=argparse.SUPPRESS)

    def setting(flag: str, text: str, metavar: str, kind: Callable[[str], object] = str) -> None:
        key = flag[2:].replace("-", "_")
        group.add_argument(flag, dest=_SETTING + key, metavar=metavar, type=kind, help=text)

    def switch(flag: str, key: str, value: bool, text: str) -> None:
        group.add_argument(flag, dest=_SETTING + key, action="store_const", const=value, help=text)

    def flag(name: str, text: str) -> None:
        group.add_argument(name, action="store_true", help=text)

    group.add_argument("--file", metavar="PLAN", help="the plan (default: PLAN.md)")
    group.add_argument("--task", dest="only_task", metavar="LABEL", help="run only this task")
    group.add_argument(
        "--branch",
        nargs="?",
        const="",
        metavar="NAME",
        help="work on this branch, in a worktree (default: tui-loop/ and the plan's name)",
    )
    flag("--dry-run", "show what would be done, and do nothing")
    switch("--all-stages", "all_stages", True, "go on past the end of a stage")
    switch("--keep-going", "keep_going", True, "when a task fails, go on with the others")
    switch("--accept-failures", "accept_failures", True, "excuse tests that failed before the run")
    switch("--require-proof", "require_proof", True, "commit code only with a test that proves it")
    setting("--judge", "when a change is judged: auto, needed, always or never", "WHEN")
    switch(
        "--unattended",
        "unattended",
        True,
        "for a night: --keep-going, --accept-failures and a sandbox",
    )
    switch(
        "--in-place", "in_place", True, "work in your checkout, for a project that no copy can run"
    )
    setting("--jobs", "run up to N tasks at once, where the plan allows", "N", int)
    flag("--detach", "start the run in the background; 'attach' shows it")
    flag("--watch", "when the plan is done, wait for more tasks")
    switch("--no-audit", "audit", False, "skip the audit that follows a finished plan")
    switch("--reviewer", "reviewer.enabled", True, "have a second model review each commit")
    switch("--no-push", "push", False, "push nothing")

    group = parser.add_argument_group("the agent", argument_default=argparse.SUPPRESS)
    setting(
        "--cli",
        "claude (default), codex, opencode, copilot, gemini, qwen, cursor, or one of [agents]",
        "NAME",
    )
    setting("--model", "the model (default: the agent's own)", "NAME")
    setting("--fallback-model", "start afresh with this when the retries run out", "NAME")
    setting("--fallback-cli", "continue with this agent during a usage limit", "NAME")
    switch("--allow-web-tools", "allow_web_tools", True, "let sessions search and fetch the web")

    group = parser.add_argument_group("limits", argument_default=argparse.SUPPRESS)
    setting("--max-retries", "attempts per model (default: 3)", "N", int)
    setting("--max-cost", "pause once this many dollars are spent", "USD", float)
    setting("--max-time", "pause after this long, such as 90m or 8h", "TIME")
    setting("--max-tasks", "pause after this many tasks", "N", int)
    setting("--max-quota", "pause at this share of the weekly usage limit", "PERCENT", percent)

    group = parser.add_argument_group("output", argument_default=argparse.SUPPRESS)
    flag("--no-tui", "print lines, as when stdout is no terminal")
    flag("--json", "print data only; for a run, its events as JSON lines")
    flag("--verbose", "also print what the agent says")
    flag("--quiet", "print only warnings, failures and the summary")
    flag("--no-notify", "send no notices")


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


def split_common(words: list[str]) -> tuple[dict[str, str], list[str]]:
    """Return the common options, each as one word under its flag; and the other words."""
    parser = argparse.ArgumentParser(prog="tui-loop", add_help=False, allow_abbrev=False)
    add_common(parser)
    known, rest = parser.parse_known_args(words)
    found = {}
    for action in parser._actions:
        if action.dest in known:
            flag = action.option_strings[0]
            found[flag] = flag if action.nargs == 0 else f"{flag}={getattr(known, action.dest)}"
    return found, rest
