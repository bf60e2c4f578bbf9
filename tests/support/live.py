"""A run inside the test's own process, for tests that act as a front end."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import partial

from tui_loop.cli.joined_plan import run_joined_plan
from tui_loop.config.load import load
from tui_loop.engine.run.lifetime import opened
from tui_loop.plan.file import PlanFile
from tui_loop.repo.git import Git


@asynccontextmanager
async def open_run(project, mode="plan", **settings):
    """An opened run, not yet executing, in the project's bare environment."""
    project.choose_sandbox(["--unattended"] if settings.get("unattended") else [])
    saved = dict(os.environ)
    os.environ.clear()
    os.environ.update(project.env)
    try:
        config = load(project.root, settings)
        git = await Git.find_or_create(project.root)
        with opened(project.root, config, git, mode, "PLAN.md") as run:
            yield run
    finally:
        os.environ.clear()
        os.environ.update(saved)


def plan_mode(run):
    return partial(run_joined_plan, file=PlanFile(run.project / "PLAN.md", run.config.plan))


async def until(condition, timeout=60):
    async with asyncio.timeout(timeout):
        while not (result := condition()):
            await asyncio.sleep(0.01)
    return result
