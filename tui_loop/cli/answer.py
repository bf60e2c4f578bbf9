"""`tui-loop answer`: answer a live run's question from a script or a plain terminal."""

from __future__ import annotations

import argparse
import asyncio
from pathlib import Path

from tui_loop.cli import live_run, options
from tui_loop.cli.context import print_json
from tui_loop.errors import BadInput, Stop
from tui_loop.protocol.controls import GiveAnswer
from tui_loop.protocol.events import Option, Question
from tui_loop.protocol.socket_client import SocketClient
from tui_loop.records import lookup, record
from tui_loop.text import clean, one_line


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("option", metavar="OPTION", help="an option's letter or name, as 'status' shows them")
    add("text", nargs="*", default=[], metavar="TEXT", help="your words, if the option asks")
    add("--question", metavar="ID", help="the question (default: the only one that waits)")
    options.add(parser, "--file", "--json", "--dry-run")


def main(args: argparse.Namespace) -> int:
    live = record.alive(live_run.runs_here(args))
    if not live:
        raise BadInput("No run is alive here, so no question waits. See 'tui-loop status'.")
    return asyncio.run(_answer(args, live))


async def _answer(args: argparse.Namespace, folders: list[Path]) -> int:
    clients = [SocketClient("command", folder) for folder in folders]
    for client in clients:
        await live_run.join(client)
        client.follow()
    asked_by = {
        question: client for client in clients for question in client.view.questions.values()
    }
    question = _question(list(asked_by), args.question)
    option, text = _option(question, args.option), clean(" ".join(args.text)).strip()
    if text and not option.text:
        raise BadInput(f"'{option.id}' takes no text. Leave it out, or choose another option.")
    if not args.dry_run:
        control = GiveAnswer(question.id, option.id, text or option.draft)
        if not (reply := await asked_by[question].send(control)):
            raise Stop(reply.text)
    if args.json:
        print_json({"question": question.id, "option": option.id, "text": text})
    else:
        verb = "Would answer" if args.dry_run else "Answered"
        print(f"{verb} '{one_line(question.title, 200)}': {one_line(option.label)}")
    return 0


def _question(waiting: list[Question], wanted: str | None) -> Question:
    if not waiting:
        raise BadInput("No question is waiting. 'tui-loop status' shows what the run is doing.")
    found = waiting if wanted is None else lookup.matching(wanted, waiting, lambda each: [each.id])
    if len(found) == 1:
        return found[0]
    listed = "".join(f"\n  {each.id}  {one_line(each.title, 100)}" for each in found or waiting)
    problem = "Several questions wait" if found else f"No question '{one_line(wanted or '')}' waits"
    raise BadInput(f"{problem}. Name one of these with --question ID:{listed}")


def _option(question: Question, typed: str) -> Option:
    if option := question.option_called(typed):
        return option
    offered = ", ".join(f"{each.id} ({each.key})" for each in question.options)
    raise BadInput(f"That question has no option '{one_line(typed, 40)}'. It offers: {offered}.")
