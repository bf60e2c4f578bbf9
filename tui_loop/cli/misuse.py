"""Refusing the common options that a command would otherwise ignore."""

from __future__ import annotations

import argparse

from tui_loop.config.model import Config
from tui_loop.errors import BadInput

_ONLY_FOR_A_PLAN = ("jobs", "all_stages", "reviewer", "fallback_model")


def refuse_plan_options(args: argparse.Namespace, *more: str) -> None:
    for name in (*_ONLY_FOR_A_PLAN, *more):
        if args.settings.get(name) or getattr(args, name, None):
            flag = f"--{name.replace('_', '-')}"
            raise BadInput(f"{flag} does not apply to {args.command}. Leave it out.")


def refuse_in_place(args: argparse.Namespace, config: Config) -> None:
    if config.in_place:
        raise BadInput(
            f"--in-place does not apply to {args.command}, which always works in a worktree. Leave "
            "it out, and take 'in_place' out of your settings if it is there."
        )
