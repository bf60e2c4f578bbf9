"""The run's own process: it executes a mode, with its socket, its channels and its output."""

from __future__ import annotations

import asyncio
import signal
import socket
import sys
from collections.abc import Callable

from tui_loop.cli.branch import live_on_its_branch
from tui_loop.cli.project_rights import ProjectRights
from tui_loop.config.rights import settings_in
from tui_loop.engine.run.lifetime import opened
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.engine.run.run import Mode, Run
from tui_loop.engine.run.server import RunServer
from tui_loop.errors import BadInput, SetupFault, explain
from tui_loop.process.signals import ENDING_SIGNALS
from tui_loop.protocol.controls import Attend
from tui_loop.protocol.traits import Traits
from tui_loop.repo.git import Git
from tui_loop.repo.nested import require_one_project
from tui_loop.text import listing
from tui_loop.ui import headless, terminal
from tui_loop.ui.channels import Channels
from tui_loop.ui.summary import Line


async def serve(
    rights: ProjectRights,
    name: str,
    title: str,
    mode: Mode,
    traits: Traits,
    exclusive: bool,
    needs_git: bool,
    starter: socket.socket | None,
) -> int:
    """Execute the mode as a run in this process, and return the exit code.

    `starter` is the socket to the process that forked this one. With it, the run has no terminal.
    """
    context = rights.context
    args, config, project = context.args, context.config, context.project
    if not project.is_dir():
        raise BadInput(f"There is no folder {project}. Check the path given to --file.")
    if needs_git:
        require_one_project(project)
    find = Git.find_or_create if needs_git else Git.find_or_do_without
    git = await find(project, config.timeouts.git or config.timeouts.check)
    if traits.runs_plan and (other := live_on_its_branch(context, git)):
        raise SetupFault(
            f"This plan is running on {other.own_branch}, as pid {other.pid}. 'tui-loop attach "
            f"{other.id}' shows it, and 'tui-loop stop {other.id}' ends it."
        )
    branch = context.own_branch
    if git.exists:
        await rights.accept(branch.checkout.git if branch else git)
    with opened(project, config, git, name, title, exclusive=exclusive, own_branch=branch) as run:
        run.record.declare(traits)
        _on_signals(run.interrupt, outlives_terminal=config.unattended and not starter)
        server = RunServer(run)
        channels = Channels(LocalClient(run, "telegram", remote=True), config)

        flagged = dict(settings_in(args.settings))

        async def reachable(run: Run) -> str:
            await _listen(run, server, is_needed=args.detach)
            if not args.no_notify:
                channels.open(context.persons_project.name)
            if ignored := [key for key in rights.overruled if key not in flagged]:
                run.notice(f"Your own choice holds over the project's {listing(ignored)}.")
            return await mode(run)

        if starter:
            # Whoever left can come back, so questions wait whether or not a client is there.
            LocalClient(run, "screen").send(Attend(watching=True))
            await server.adopt(starter)
            if not args.detach:
                await server.let_the_screen_paint()
            ended = await run.execute(reachable)
        else:
            lines = headless.Headless(run.view, verbose=args.verbose, quiet=args.quiet)
            run.subscribe(headless.print_json if args.json else lines)
            with terminal.asking(LocalClient(run, "terminal")):
                ended = await run.execute(reachable)
        server.stop_listening()
    if not starter:
        headless.print_ending(run.view, as_json=args.json)
    _on_signals(lambda _: channels.hurry())
    warnings = [await follow() for follow in run.after_end]
    if missed := await channels.close():
        names = ", ".join(missed)
        warnings.append(f"Not everything reached {names}. 'tui-loop doctor --notify' tests that.")
    if warning := "\n".join(filter(None, warnings)):
        headless.Printer(sys.stderr)(Line(warning, "yellow"))
    await server.close(warning)
    return ended.code


async def _listen(run: Run, server: RunServer, *, is_needed: bool) -> None:
    try:
        await server.listen()
    except (SetupFault, OSError) as error:
        fault = explain(error) if isinstance(error, OSError) else error
        text = f"Nothing can attach to this run. {fault}"
        if is_needed:
            raise SetupFault(text) from None
        run.notice(text, "warning")


def _on_signals(handler: Callable[[int], None], *, outlives_terminal: bool = False) -> None:
    loop = asyncio.get_running_loop()
    for number in ENDING_SIGNALS:
        if signal.getsignal(number) is not signal.SIG_IGN or number != signal.SIGHUP:  # nohup
            loop.add_signal_handler(number, handler, number)
            if number == signal.SIGHUP and outlives_terminal:
                loop.add_signal_handler(number, lambda: None)  # children would inherit SIG_IGN
