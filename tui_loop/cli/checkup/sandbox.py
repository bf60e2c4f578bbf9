"""The sandbox, which is tried with a real command."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator

from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.engine.run.private_paths import machine_confinement
from tui_loop.engine.run.sandbox import TURNED_OFF, was_turned_off
from tui_loop.errors import SetupFault
from tui_loop.process.caches import removing_unused
from tui_loop.process.sandbox import try_out
from tui_loop.repo.git import Git
from tui_loop.toolchains.registry import SHARED_CACHES


async def sandbox(context: Context) -> AsyncIterator[DoctorResult]:
    config = context.config
    if not config.sandbox.enabled:
        yield DoctorResult("sandbox", "off", "turned off, so the gate asks as usual")
        return
    try:
        with removing_unused(SHARED_CACHES, os.environ):
            await try_out(machine_confinement(config, os.environ), context.project, os.environ)
    except SetupFault as fault:
        if config.requires_sandbox:
            yield DoctorResult.of("sandbox", "fault", fault)
        else:
            text = "A plain run goes on without it, and --unattended would stop."
            yield DoctorResult("sandbox", "off", f"{text} {fault}")
        return
    yield DoctorResult("sandbox", "ok", "a command ran in it, and could not write")
    git = await Git.find(context.project)
    if not config.sandbox.confine_checks:
        yield DoctorResult("sandbox", "off", "not for checks, setup and hooks: see confine_checks")
    elif git and await was_turned_off(git):
        yield DoctorResult("sandbox", "warning", TURNED_OFF)
