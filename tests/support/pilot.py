"""The real screen on a real run, driven by Textual's pilot."""

import asyncio
import time
from contextlib import asynccontextmanager

from tests.support.live import open_run, plan_mode, until
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.ui.tui.app import LoopApp


def text_of(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app
        self.run, self.dashboard = self.app.run_under_test, self.app.dashboard

    @property
    def text(self):
        return text_of(self.app)

    async def sees(self, *words):
        deadline = time.monotonic() + 60
        while not all(each in self.text for each in words):
            assert time.monotonic() < deadline, f"{words} never came:\n{self.text}"
            await asyncio.sleep(0.08)

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def answers(self, key):
        """Press a key once what it answers has been up for long enough."""
        await until(lambda: self.app.takes_keys)
        await self.press(key)

    async def clicks(self, words, times=1):
        await self.sees(words)
        y, line = next((y, line) for y, line in enumerate(self.text.split("\n")) if words in line)
        await self.pilot.click(offset=(line.index(words), y), times=times)

    async def ending(self):
        return await until(lambda: self.run.ended)


@asynccontextmanager
async def screen_on(run, mode, size, **options):
    """A pilot on the screen of this run, which executes the mode for the length of the block."""
    app = LoopApp(LocalClient(run, "screen"), run.config, **options)
    app.run_under_test = run
    async with app.run_test(size=size) as pilot:
        await until(lambda: run.questions.attended)  # as the command sees to before a run starts
        execution = asyncio.ensure_future(run.execute(mode))
        try:
            yield pilot
        finally:
            run.stop(4, "The test is over.")
            await execution


@asynccontextmanager
async def watching(project, mode=None, size=(100, 30), **settings):
    async with (
        open_run(project, **settings) as run,
        screen_on(run, mode or plan_mode(run), size) as pilot,
    ):
        yield Person(pilot)
