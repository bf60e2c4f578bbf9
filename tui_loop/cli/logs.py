"""`tui-loop logs`: list a run's session logs, or print those of one task."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from tui_loop.cli import options
from tui_loop.cli.context import Context, print_json, print_text
from tui_loop.cli.status import state_dir
from tui_loop.errors import BadInput
from tui_loop.protocol import events as ev
from tui_loop.protocol.filtering import filtered_line
from tui_loop.protocol.tail import Tail
from tui_loop.records import lookup, record
from tui_loop.text import clean, duration, one_line
from tui_loop.ui.summary import check_status, question_lines

_LOOK_EVERY = 0.1  # seconds between looks at the record of a live run


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("label", nargs="?", help="print the attempts at this task, such as 3.2")
    parser.add_argument(
        "--run",
        metavar="ID",
        help="a run (default: the latest with sessions)",
    )
    parser.add_argument("--raw", action="store_true", help="print the CLI's output as it came")
    parser.add_argument("--prompt", action="store_true", help="print the prompts that were sent")
    parser.add_argument(
        "-f",
        "--follow",
        dest="live",
        action="store_true",
        help="print what the run does, until it ends",
    )
    options.add(parser, "--file", "--json")


def main(args: argparse.Namespace) -> int:
    state = state_dir(Context.of(args), learns_secrets=True)
    folders = record.run_folders(state) if state else []
    if args.run and not (folders := lookup.matching(args.run, folders, lambda f: [f.name])):
        raise BadInput(f"There is no run '{args.run}' here. 'tui-loop history' lists the runs.")
    if args.live:
        return _follow(args, (record.alive(folders) or folders)[-1:])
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
            print_text(line)
    return 0


def _follow(args: argparse.Namespace, folders: list[Path]) -> int:
    if args.raw or args.prompt:
        raise BadInput("--follow does not go with --raw or --prompt. Leave one out.")
    if not folders:
        raise BadInput("No run is on record here, so there is nothing to follow.")
    items: set[str] = set()  # those that have the label
    for event in _live_events(folders[0], whole=bool(args.label)):
        if isinstance(event, ev.JobStarted | ev.SessionStarted) and _is_for(event, args.label):
            items.add(event.item)
        item = event.question.item if isinstance(event, ev.Asked) else getattr(event, "item", "")
        if args.label and item not in items and not isinstance(event, ev.RunEnded):
            continue
        if args.json:
            sys.stdout.buffer.write(filtered_line(event))
        else:
            for line in chain(_event_lines(event), _live_only_lines(event)):
                print_text(line)
        sys.stdout.flush()
    return 0


def _live_events(folder: Path, *, whole: bool) -> Iterator[ev.Event]:
    """Yield the run's events, all or the recent ones, and then each new one until it is over."""
    tail = Tail(folder)
    if not whole:
        yield from (event for event, is_recent in tail.catch_up() if is_recent)
    while record.alive([folder]):
        yield from tail.events()
        time.sleep(_LOOK_EVERY)
    yield from tail.events()
    if (info := record.read_info(folder)) and info.ended is None:
        print("The run was killed. The next run cleans up after it.", file=sys.stderr)


def _is_for(event: ev.JobStarted | ev.SessionStarted, label: str | None) -> bool:
    return label in (None, event.label, *event.label.split("-"))


def _sessions(folder: Path, label: str | None) -> list[ev.SessionStarted]:
    events = record.read_events(folder, [ev.Output, ev.Board])
    sessions = [event for event in events if isinstance(event, ev.SessionStarted)]
    return [each for each in sessions if _is_for(each, label)]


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
        if getattr(event, "item", None) in items:
            yield from _event_lines(event)


def _event_lines(event: ev.Event) -> Iterator[str]:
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
            facts = f"{event.scope}, {duration(event.seconds)}"
            yield f"-- {check_status(event)}: {event.command} ({facts})"
            yield from [event.output] if event.status == "failed" else ()
        case ev.AttemptEnded(passed=False):
            yield f"-- {event.reason}"
        case ev.Committed():
            yield f"-- Committed {event.commit[:7]}: {one_line(event.subject)}"


def _live_only_lines(event: ev.Event) -> Iterator[str]:
    """Yield what only someone who follows a run needs: its notices, questions and end."""
    match event:
        case ev.Notice():
            yield f"-- {event.text}"
        case ev.Asked():
            yield from (line.text for line in question_lines(event.question))
        case ev.Answered(answer=answer) if answer.option:
            yield f"-- Answered ({answer.by}): {answer.option}"
        case ev.RunEnded():
            yield event.message
