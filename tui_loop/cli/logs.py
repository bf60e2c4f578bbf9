"""`tui-loop logs`: list a run's session logs, or print those of one task."""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from tui_loop.cli.context import Context, print_json
from tui_loop.cli.status import state_dir
from tui_loop.errors import BadInput
from tui_loop.protocol import events as ev
from tui_loop.records import lookup, record
from tui_loop.text import clean, duration, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", nargs="?", help="print the attempts at this task, such as 3.2")
    parser.add_argument(
        "--run",
        metavar="ID",
        help="a run (default: the latest with sessions)",
    )
    parser.add_argument("--raw", action="store_true", help="print the CLI's output as it came")
    parser.add_argument("--prompt", action="store_true", help="print the prompts that were sent")


def main(args: argparse.Namespace) -> int:
    state = state_dir(Context.of(args))
    folders = record.run_folders(state) if state else []
    if args.run and not (folders := lookup.matching(args.run, folders, lambda f: [f.name])):
        raise BadInput(f"There is no run '{args.run}' here. 'tui-loop history' lists the runs.")
    found = ((folder, _sessions(folder, args.label)) for folder in reversed(folders))
    folder, sessions = next((pair for pair in found if pair[1]), (None, []))
    if folder is None and args.label:
        raise BadInput(f"No session is on record for '{args.label}'. 'tui-loop logs' lists them.")
    if args.json:
        print_json(msgspec.to_builtins(sessions))
    elif folder is None:
        print("No session is on record here.")
    elif args.raw or args.prompt:
        for session in sessions:
            _print_file(folder / "logs" / Path(session.prompt if args.prompt else session.log).name)
    else:
        lines = _transcript(folder, sessions) if args.label else _listing(folder, sessions)
        for line in lines:
            print(clean(line))
    return 0


def _sessions(folder: Path, label: str | None) -> list[ev.SessionStarted]:
    events = record.read_events(folder, [ev.Output, ev.Board])
    sessions = [event for event in events if isinstance(event, ev.SessionStarted)]
    return [each for each in sessions if label in (None, each.label, *each.label.split("-"))]


def _print_file(path: Path) -> None:
    print(f"==> {path} <==")
    with path.open("rb") as file:
        while chunk := file.readline(1 << 20):
            print(clean(chunk.decode(errors="replace")), end="")


def _listing(folder: Path, sessions: list[ev.SessionStarted]) -> Iterator[str]:
    yield f"Run {folder.name}; 'tui-loop logs LABEL' prints one task."
    for each in sessions:
        clock = time.strftime("%H:%M:%S", time.localtime(each.time))
        yield f"{clock}  {each.label:<7} attempt {each.attempt}  {each.log}"


def _transcript(folder: Path, sessions: list[ev.SessionStarted]) -> Iterator[str]:
    items = {session.item for session in sessions}
    for event in record.read_events(folder, [ev.Board]):
        if getattr(event, "item", None) not in items:
            continue
        match event:
            case ev.JobStarted():
                yield f"{event.label} {event.title}"
            case ev.SessionStarted():
                yield f"\n== Attempt {event.attempt}, {event.model or event.agent}: {event.log}"
            case ev.Output(activity=activity):
                margin = "  " * (activity.depth + (activity.kind == "result"))
                tool = f"{activity.tool} " if activity.kind == "tool" else ""
                yield f"{margin}{tool}{activity.text}"
            case ev.CheckEnded():
                yield f"-- {event.status}: {event.command} ({duration(event.seconds)})"
                yield from [event.output] if event.status == "failed" else ()
            case ev.AttemptEnded(passed=False):
                yield f"-- {event.reason}"
            case ev.Committed():
                yield f"-- Committed {event.commit[:7]}: {one_line(event.subject)}"
