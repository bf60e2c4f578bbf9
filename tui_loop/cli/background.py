"""Starting a run in a process of its own, with this process as its screen or not at all."""

from __future__ import annotations

import asyncio
import os
import pickle
import signal
import socket
import sys
import tempfile
import traceback
from collections.abc import Callable, Coroutine, Iterable
from contextlib import suppress
from typing import Any, NoReturn

from tui_loop import errors
from tui_loop.cli import live_run
from tui_loop.cli.context import Context, learn_secrets_of, print_json
from tui_loop.process.signals import ENDING_SIGNALS
from tui_loop.protocol import events as ev
from tui_loop.protocol import wire
from tui_loop.protocol.socket_client import SocketClient
from tui_loop.ui import headless, terminal
from tui_loop.ui.summary import Line, question_lines

Serve = Callable[[socket.socket], Coroutine[Any, Any, int]]
# macOS's own libraries, such as the one that finds proxies, can crash in a fork with no exec.
FORK_IS_SAFE = sys.platform != "darwin"


def start_forked(context: Context, serve: Serve, *, outlives_terminal: bool) -> int:
    """Start a child that runs `serve` with a socket to this process, and return the exit code."""
    forwarded = [each for each in ENDING_SIGNALS if each != signal.SIGHUP or not outlives_terminal]
    ours, theirs = socket.socketpair()
    sys.stdout.flush()
    sys.stderr.flush()
    held = signal.pthread_sigmask(signal.SIG_BLOCK, ENDING_SIGNALS)
    if not FORK_IS_SAFE:
        pid = _spawn(serve, theirs, held)
    elif (pid := os.fork()) == 0:
        ours.close()
        _detach_and_serve(serve, theirs, held)
    theirs.close()

    def forward_signal(number: int, _: object = None) -> None:
        os.kill(pid, number)  # the pid stays our child's until we have waited for it

    for number in ENDING_SIGNALS:
        signal.signal(number, forward_signal if number in forwarded else signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, held)

    async def attend() -> int:
        client = SocketClient("terminal" if context.args.detach else "screen")
        if context.args.detach:
            await client.connect(ours)
            code = await _until_started(context, client, pid)
        else:
            app = live_run.screen_for(client, context.config, forwarded)  # while the run starts
            await client.connect(ours)
            code = await live_run.on_screen(app, client)
        if code is not None:
            client.close()
            return code
        for number in forwarded:  # which now end the wait for the last notices
            asyncio.get_running_loop().add_signal_handler(number, forward_signal, number)
        return await live_run.print_when_ended(client, as_json=context.args.json)

    try:
        return asyncio.run(attend())
    finally:
        for number in ENDING_SIGNALS:
            is_interrupt = number == signal.SIGINT
            signal.signal(number, signal.default_int_handler if is_interrupt else signal.SIG_DFL)


def _spawn(serve: Serve, starter: socket.socket, mask: Iterable[int]) -> int:
    """Start a new Python that serves the run, and return its pid."""
    with tempfile.TemporaryFile() as order:
        pickle.dump((serve, list(mask), sys.argv), order)
        order.seek(0)
        descriptors = (order.fileno(), starter.fileno())
        for descriptor in descriptors:
            os.set_inheritable(descriptor, True)
        argv = [sys.executable, "-P", "-m", __name__, *map(str, descriptors)]
        return os.posix_spawn(sys.executable, argv, os.environ)


def _serve_order(order: int, starter: int) -> NoReturn:
    """Be the Python that `_spawn` started."""
    with open(order, "rb") as file:
        serve, mask, argv = pickle.load(file)
    sys.argv[:] = argv  # the run's record names the command that resumes it
    os.set_inheritable(starter, False)
    _detach_and_serve(serve, socket.socket(fileno=starter), mask)


def _detach_and_serve(serve: Serve, starter: socket.socket, mask: Iterable[int]) -> NoReturn:
    """Detach from the terminal and serve the run.

    An error before the hello is sent as a refusal.
    """
    code = errors.FAILED
    try:
        from tui_loop.process.outputs import output_files

        output_files()  # it remembers them, and they cannot be found once we have let go
        os.setsid()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        nothing = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nothing, descriptor)
        code = asyncio.run(serve(starter))
    except BaseException as error:
        stop = errors.explain(error) if isinstance(error, OSError) else error
        if isinstance(stop, errors.Stop):
            text, code = str(stop), stop.code
        elif isinstance(stop, KeyboardInterrupt):
            text, code = "Interrupted by SIGINT.", 128 + signal.SIGINT
        else:
            text = f"tui-loop has a bug. Please report it with this:\n{traceback.format_exc()}"
        with suppress(OSError):
            starter.sendall(wire.as_line(wire.Refusal(text, code)))
    finally:
        os._exit(code)  # the callers' clean-up belongs to the process that started us


async def _until_started(context: Context, client: SocketClient, pid: int) -> int | None:
    """Show a detached run's start. Return 0 once work begins, or None if the run ends first."""
    await learn_secrets_of(context.persons_project)
    args, view = context.args, client.view
    lines = headless.Headless(view, verbose=args.verbose, quiet=args.quiet)
    is_ready, can_ask = asyncio.Event(), terminal.is_ours()

    def on_event(event: ev.Event) -> None:
        if not is_ready.is_set() and not args.json:
            lines(event)
        waits = isinstance(event, ev.StateChanged) and event.state in ("limited", "idle", "paused")
        cannot_ask = isinstance(event, ev.Asked) and not can_ask
        works = isinstance(event, ev.JobStarted | ev.SessionStarted)
        if isinstance(event, ev.RunEnded) or (not view.stopping and (works or waits or cannot_ask)):
            is_ready.set()

    client.subscribe(on_event)
    client.follow()
    with terminal.asking(client):
        await is_ready.wait()
    is_set_up_wrong = view.ended and view.ended.code in (errors.BAD_INPUT, errors.SETUP_FAULT)
    has_ended = is_set_up_wrong or (view.ended and not view.has_worked)
    if args.json:
        code = view.ended.code if view.ended and has_ended else None
        print_json({"id": client.folder.name, "pid": None if has_ended else pid, "code": code})
    elif not has_ended:
        out = headless.Printer(sys.stdout)
        for question in view.questions.values():
            for line in question_lines(question):
                out(line)
        out(Line(live_run.how_to_return(client), "bold"))
    return None if has_ended else errors.OK


if __name__ == "__main__":
    _serve_order(*map(int, sys.argv[1:]))
