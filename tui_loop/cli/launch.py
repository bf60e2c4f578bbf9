"""Running a mode behind the right front ends, to its exit code."""

from __future__ import annotations

import asyncio
import signal
import sys
from collections.abc import Callable

from tui_loop.cli.context import Context
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.engine.run.run import Mode, Run, opened
from tui_loop.errors import FAILED, BadInput
from tui_loop.protocol.controls import Attend
from tui_loop.protocol.events import RunEnded
from tui_loop.repo.git import Git
from tui_loop.repo.nested import require_one_project
from tui_loop.ui import headless, terminal
from tui_loop.ui.channels import Channels
from tui_loop.ui.summary import Line

_SIGNALS = (signal.SIGINT, signal.SIGTSTP, signal.SIGTERM, signal.SIGHUP)


def launch(
    context: Context,
    name: str,
    title: str,
    mode: Mode,
    *,
    exclusive: bool = True,
    needs_git: bool = True,
) -> int:
    """`exclusive` takes the checkout's lock; a mode that works only elsewhere needs none.

    `needs_git` makes a repository of a folder that is none.
    """
    return asyncio.run(_launch(context, name, title, mode, exclusive, needs_git))


async def _launch(
    context: Context, name: str, title: str, mode: Mode, exclusive: bool, needs_git: bool
) -> int:
    config, project = context.config, context.project
    if not project.is_dir():
        raise BadInput(f"There is no folder {project}. Check the path given to --file.")
    if needs_git:
        require_one_project(project)
    find = Git.find_or_create if needs_git else Git.find_or_do_without
    git = await find(project, config.timeouts.git or config.timeouts.check)
    with opened(project, config, git, name, title, exclusive=exclusive) as run:
        _on_signals(run.interrupt)
        view = run.view
        channels = Channels(LocalClient(run, "telegram"), config)

        async def with_channels(run: Run) -> str:
            if not context.args.no_notify:
                channels.open(project.name)
            return await mode(run)

        ended = await _behind_front_end(context, run, with_channels)
    if not context.args.json:
        headless.print_summary(view)
    headless.print_last_word(ended, to_stderr=context.args.json or ended.code in (2, 3))
    _on_signals(lambda _: channels.hurry())
    if missed := await channels.close():
        text = f"Not everything reached {', '.join(missed)}. 'tui-loop doctor --notify' tests that."
        headless.Printer(sys.stderr)(Line(text, "yellow"))
    return ended.code


def _on_signals(handler: Callable[[int], None]) -> None:
    for number in _SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
            asyncio.get_running_loop().add_signal_handler(number, handler, number)


async def _behind_front_end(context: Context, run: Run, mode: Mode) -> RunEnded:
    args = context.args
    if context.wants_screen:
        from tui_loop.ui.tui.app import LoopApp, show

        app = LoopApp(LocalClient(run, "screen"), context.config, passes_on=_SIGNALS)
        app.client.send(Attend(watching=True))
        execution = asyncio.ensure_future(run.execute(mode))
        try:
            await show(app)
        finally:
            run.stop(FAILED, f"{app.fault}\nThe work is kept; go on with --no-tui.")
        return await execution
    lines = headless.Headless(run.view, verbose=args.verbose, quiet=args.quiet)
    run.subscribe(headless.print_json if args.json else lines)
    with terminal.asking(LocalClient(run, "terminal")):
        return await run.execute(mode)
