"""`make screenshot`: the README's picture, drawn by the app from an invented run."""

import asyncio
import tempfile
from pathlib import Path

from msgspec.structs import replace

from tests.support import scenes
from tests.support.project import Project
from tests.support.snapshots import at, picture
from tui_loop.protocol import events as ev

TARGET = Path(__file__).parents[2] / "docs" / "screenshot.svg"


def proven_commit_then_a_question():
    tests = "pytest -q tests/test_cart.py"
    for event in scenes.opening():
        if isinstance(event, ev.AttemptEnded):
            name = f"without the change: {tests}"
            yield ev.CheckStarted("4.2", name, tests, "old code")
            yield ev.CheckEnded("4.2", name, tests, "old code", "failed", 1.9, "3 failed in 1.52s")
        yield replace(event, evidence="proven") if isinstance(event, ev.Committed) else event
    command = "alembic upgrade head"
    yield scenes.job("4.3")
    yield from scenes.attempt("4.3")
    yield at(206, scenes.say("4.3", "Codes need a table of their own."))
    yield from scenes.call("4.3", "Write", "shop/discounts.py +64")
    yield from scenes.call("4.3", "Bash", command, "")
    yield scenes.asked("1", "Allow this Bash call?", command, "bash", "no rule allows alembic")


async def draw(project):
    return await picture(project, proven_commit_then_a_question(), (128, 33))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        TARGET.parent.mkdir(exist_ok=True)
        TARGET.write_text(asyncio.run(draw(Project(Path(folder)))), encoding="utf-8")
    print(f"Wrote {TARGET}")
