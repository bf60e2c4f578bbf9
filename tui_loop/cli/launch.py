"""Starting a mode: in this process, or apart from it behind a screen or detached."""

from __future__ import annotations

import asyncio
import signal
import socket
from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING

from tui_loop.cli.context import Context
from tui_loop.cli.project_rights import ProjectRights, require_trust
from tui_loop.errors import Stop
from tui_loop.protocol.traits import Traits
from tui_loop.records.settings_files import SettingsFile

if TYPE_CHECKING:
    from tui_loop.engine.run.run import Mode

PLAN_RUN = Traits(is_on_plan=True, runs_plan=True, ends_with_report=True)
TASK_CHANGE = Traits(is_on_plan=True, ends_with_report=True)


def launch(
    context: Context,
    name: str,
    title: str,
    mode: Mode,
    traits: Traits,
    *,
    exclusive: bool = True,
    needs_git: bool = True,
    more_files: Iterable[SettingsFile] = (),
) -> int:
    """Run the mode, and return the exit code.

    `traits` tell the records and the front ends how to treat the run.
    `exclusive` takes the checkout's lock; a mode that works only elsewhere needs none. With
    `needs_git`, a folder that is not a repository is made one. `more_files` ask for rights, beside
    the project's settings.
    """
    rights = require_trust(context, more_files)
    context = rights.context
    # On macOS this is pickled, so a mode must be no closure or lambda.
    serve = partial(_serve, rights, name, title, mode, traits, exclusive, needs_git)
    if not (context.args.detach or context.wants_screen):
        return asyncio.run(serve(None))
    from tui_loop.cli.background import start_forked

    outlives = context.config.unattended or signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
    try:
        return start_forked(context, serve, outlives_terminal=outlives)
    except Stop:
        from tui_loop.cli.attach import attach, offer_to_attach

        if exclusive and not context.args.detach and (folder := offer_to_attach(context)):
            return attach(context.args, folder)
        raise


async def _serve(
    rights: ProjectRights,
    name: str,
    title: str,
    mode: Mode,
    traits: Traits,
    exclusive: bool,
    needs_git: bool,
    starter: socket.socket | None,
) -> int:
    from tui_loop.cli import run_process  # the engine, which a screen's process need not load

    if rights.context.own_branch:
        from tui_loop.cli.branch_report import delivering

        mode = delivering(rights.context, mode)
    return await run_process.serve(rights, name, title, mode, traits, exclusive, needs_git, starter)
