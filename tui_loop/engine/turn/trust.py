"""Before a session: its agent's settings, as the session's folder has them, must be trusted.

They can differ from those that the run began with. A pull or a merge may have brought new ones,
and a line that the person has taken out is still there until they commit that.
"""

from __future__ import annotations

from tui_loop.config import project_files
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.request import Place
from tui_loop.errors import SetupFault
from tui_loop.records import settings_files
from tui_loop.records.settings_files import HINT, SettingsFile


async def require_trusted_settings(run: Run, agent: str, place: Place) -> None:
    """Ask about the settings that wait for trust. Raise SetupFault without a yes."""
    readers = project_files.agents_readers(place.project, place.root, run.config, [agent])
    files = [SettingsFile.of(path, read) for path, read in readers]
    if not (wanted := settings_files.by_name(files, place.root)):
        return
    git = run.checkout.git
    if waiting := await settings_files.unaccepted(git, files, place.root):
        listed = settings_files.describe(waiting)
        answer = await run.questions.ask(
            "trust",
            f"Accept the project's settings for {agent}?",
            default="no",
            wait=run.config.timeouts.approval,
            detail=listed,
        )
        if answer.option != "yes":
            raise SetupFault(
                f"{listed}\nThe session of {agent} was not started. {HINT} Or take them out, and "
                "commit that."
            )
    await settings_files.accept(git, wanted)
