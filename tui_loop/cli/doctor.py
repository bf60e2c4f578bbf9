"""`tui-loop doctor`: is everything ready for a run? It changes nothing of the project."""

from __future__ import annotations

import argparse
import asyncio
import shutil
import sys
import textwrap
from collections.abc import AsyncIterator, Callable
from functools import partial

from tui_loop import errors
from tui_loop.cli import mcloop, options
from tui_loop.cli.checkup import agents, channels, checks, project, refusals, sandbox
from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context, print_json
from tui_loop.cli.project_rights import ProjectRights
from tui_loop.cli.run import refuse_clashing_flags
from tui_loop.records.settings_files import HINT
from tui_loop.text import clean, listing, plural
from tui_loop.ui.headless import Printer
from tui_loop.ui.summary import Line

Inspection = Callable[[Context], AsyncIterator[DoctorResult]]

_LOOKS: tuple[tuple[str, Inspection], ...] = (
    ("git", project.repository),
    ("git", refusals.in_place),
    ("flags", refusals.flags),
    ("flags", refusals.named_tasks),
    ("plan", project.plan),
    ("plan", refusals.plan),
    ("prompts", refusals.prompts),
    ("agents", agents.agents),
    ("gate", agents.gate),
    ("gate", agents.rules),
    ("sandbox", sandbox.sandbox),
    ("checks", project.unreadable_files),
    ("checks", checks.checks),
    ("checks", refusals.checks),
    ("copies", project.workspaces),
    ("remote", project.remote),
    ("channels", channels.channels),
)
_MARKS = {
    "ok": ("✓", "green"),
    "off": ("-", "dim"),
    "warning": ("!", "yellow"),
    "fault": ("✗", "red"),
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--notify", action="store_true", help="send a test to each channel")
    parser.add_argument(
        "--rehearse", action="store_true", help="also run the setup and the checks, as a run will"
    )
    # It takes the flags of a run, to find what that run would refuse.
    options.add(parser, *(options.ALL - {"--no-tui", "--verbose", "--detach"}))
    options.add_delivery(parser)
    mcloop.add_flags(parser)


def main(args: argparse.Namespace) -> int:
    refuse_clashing_flags(args)
    context = Context.of(args)
    context.require_plans_folder()
    findings = asyncio.run(_examine(context))
    faults, warnings = (sum(f.state == state for f in findings) for state in ("fault", "warning"))
    if args.json:
        print_json({"ok": not faults, "findings": [finding.as_json() for finding in findings]})
    else:
        verdict = f"Not ready: {plural(faults, 'fault')}" if faults else "No faults"
        verdict += f", {plural(warnings, 'warning')}." if warnings else "."
        Printer(sys.stdout)(Line(f"\n{verdict}", "bold red" if faults else "bold green"))
    return errors.SETUP_FAULT if faults else errors.OK


async def _examine(context: Context) -> list[DoctorResult]:
    """Run all the doctor's checks at once, as several wait on a network.

    Show the results in order.
    """
    # The other looks start the project's programs and call its hosts, so this one comes first.
    chosen = _LOOKS
    try:
        rights = await ProjectRights.of(context)
    except errors.SetupFault as fault:  # it cannot be told where the settings came from
        chosen = (("git", partial(_failed, fault)),)
    else:
        context = rights.context
        if rights.unaccepted:
            chosen = (("trust", partial(_untrusted, rights)),)
    looks = [asyncio.create_task(_look(context, area, look)) for area, look in chosen]
    findings: list[DoctorResult] = []
    for look in looks:
        for finding in await look:
            if any((finding.text, finding.state) == (seen.text, "fault") for seen in findings):
                continue  # one cause, such as a missing git, is one fault
            findings.append(finding)
            quiet = context.args.quiet and finding.state in ("ok", "off")
            if not context.args.json and not quiet:
                _show(finding)
    return findings


async def _failed(fault: errors.SetupFault, _: Context) -> AsyncIterator[DoctorResult]:
    yield DoctorResult.of("git", "fault", fault)


async def _untrusted(rights: ProjectRights, _: Context) -> AsyncIterator[DoctorResult]:
    keys = [right.key for listed in rights.unaccepted.values() for right in listed]
    text = f"Settings that came from elsewhere are not accepted: {listing(keys)}."
    yield DoctorResult("trust", "fault", text, f"{HINT} Until then, nothing else is examined.")


async def _look(context: Context, area: str, look: Inspection) -> list[DoctorResult]:
    findings = []
    try:
        async for finding in look(context):
            findings.append(finding)
    except (errors.Stop, OSError) as error:
        stop = errors.explain(error) if isinstance(error, OSError) else error
        findings.append(DoctorResult.of(area, "fault", stop))
    return findings


def _show(finding: DoctorResult) -> None:
    mark, style = _MARKS[finding.state]
    out, lead = Printer(sys.stdout), f"{mark} {clean(finding.area):<8}  "
    width = shutil.get_terminal_size().columns - 1 if sys.stdout.isatty() else 10_000

    def wrapped(text: str, first: str) -> str:
        indent = " " * len(first)
        lines = (
            textwrap.fill(
                line,
                max(width, 40),
                initial_indent=indent if number else first,
                subsequent_indent=indent,
                break_long_words=False,
                break_on_hyphens=False,
            )
            for number, line in enumerate(clean(text).splitlines())
        )
        return "\n".join(lines)

    out(Line(wrapped(finding.text, lead), style))
    if finding.hint:
        out(Line(wrapped(finding.hint, f"{'':<{len(lead)}}→ ")))
