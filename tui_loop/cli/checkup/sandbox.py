"""The sandbox, which is tried with a real command."""

from __future__ import annotations

from collections.abc import AsyncIterator

from tui_loop.cli.checkup.result import DoctorResult
from tui_loop.cli.context import Context
from tui_loop.errors import SetupFault
from tui_loop.process.sandbox import try_out


async def sandbox(context: Context) -> AsyncIterator[DoctorResult]:
    config = context.config
    is_needed = config.confines_agents or config.confines_checks
    if config.unattended and not config.sandbox.enabled:
        yield DoctorResult("sandbox", "off", "turned off, so the gate asks as usual")
        return
    try:
        await try_out(context.project)
    except SetupFault as fault:
        if is_needed:
            yield DoctorResult.of("sandbox", "fault", fault)
        else:
            yield DoctorResult(
                "sandbox", "off", f"--unattended would stop. {' '.join(str(fault).split())}"
            )
        return
    when = "" if is_needed else "; --unattended turns it on"
    yield DoctorResult("sandbox", "ok", f"a command ran in it, and could not write{when}")
