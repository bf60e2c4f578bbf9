"""Refusing the common options that a command would otherwise ignore."""

from __future__ import annotations

import argparse

from tui_loop.errors import BadInput

_ONLY_FOR_A_PLAN = ("jobs", "all_stages", "reviewer", "fallback_model")


def refuse_plan_options(args: argparse.Namespace, *more: str) -> None:
    for name in (*_ONLY_FOR_A_PLAN, *more):
        if args.settings.get(name) or getattr(args, name, None):
            flag = f"--{name.replace('_', '-')}"
            raise BadInput(f"{flag} does not apply to {args.command}. Leave it out.")
