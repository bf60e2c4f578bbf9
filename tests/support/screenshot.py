"""`make screenshot`: the README's picture, drawn by the app from an invented run."""

import asyncio
import tempfile
from pathlib import Path

from tests.support import scenes
from tests.support.project import Project
from tests.support.snapshots import picture

TARGET = Path(__file__).parents[2] / "docs" / "screenshot.svg"


async def draw(project):
    return await picture(project, scenes.approving(), (116, 38))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        TARGET.parent.mkdir(exist_ok=True)
        TARGET.write_text(asyncio.run(draw(Project(Path(folder)))), encoding="utf-8")
    print(f"Wrote {TARGET}")
