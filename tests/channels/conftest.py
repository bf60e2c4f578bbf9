import asyncio
import threading
from contextlib import contextmanager

import pytest
import tomli_w

from tests.support.bot_api import serving
from tests.support.inbox import Inbox
from tests.support.live import open_run
from tui_loop.engine.run.local_client import LocalClient
from tui_loop.ui.channels import Channels


@pytest.fixture
def bot(project):
    yield from serving(project)


@pytest.fixture
def inbox():
    server = Inbox()
    yield server
    server.close()


@pytest.fixture
def user_config(project):
    def write(**settings):
        path = project.home / ".config/tui-loop/config.toml"
        project.write(path, tomli_w.dumps(settings)).chmod(0o600)
        return path

    return write


class Desk:
    """A run with its channels, on a thread of its own, that asks what the test tells it to."""

    def __init__(self, project, settings):
        self.events, self.ready = [], threading.Event()
        self.thread = threading.Thread(target=asyncio.run, args=[self._serve(project, settings)])

    async def _serve(self, project, settings):
        async def idle(_):
            channels.open(project.root.name)
            self.ready.set()
            await asyncio.Event().wait()

        self.loop = asyncio.get_running_loop()
        async with open_run(project, **settings) as self.run:
            self.run.subscribe(self.events.append)
            channels = Channels(LocalClient(self.run, "telegram"), self.run.config)
            await self.run.execute(idle)
            self.missed = await channels.close()

    def do(self, function, *args, **options):
        async def call():
            return function(*args, **options)

        return asyncio.run_coroutine_threadsafe(call(), self.loop).result(60)

    def ask(self, *args, **options):
        return asyncio.run_coroutine_threadsafe(self.run.questions.ask(*args, **options), self.loop)

    @property
    def warnings(self):
        return "\n".join(e.text for e in self.events if getattr(e, "level", "") == "warning")


@pytest.fixture
def desk(project, bot):
    @contextmanager
    def opened(where=project, **settings):
        made = Desk(where, settings)
        made.thread.start()
        assert made.ready.wait(60)
        try:
            yield made
        finally:
            if made.run.ended is None:
                made.do(made.run.stop, 4, "The test is over.")
            made.thread.join(60)

    return opened
