"""Pictures of the screen, from a list of events. `pytest --snapshot-update` rewrites them.

async def test_it(project, snapshot):
    await matches(snapshot, "name", project, [started(mode="audit"), Board(...)], keys=["down"])

Events come a second apart from START, unless `at` gives one a time; the clock stops after the last.
"""

import asyncio
import re
import time
import warnings
from contextlib import asynccontextmanager
from pathlib import Path

from msgspec.structs import replace
from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from tests.support.live import open_run, until
from tests.support.pilot import screen_on
from tui_loop.protocol import events as ev

FOLDER = Path(__file__).parents[2] / "snapshots"
START = 1_700_000_000.0
SMALL, LARGE = (80, 24), (200, 60)


def started(mode="plan", title="PLAN.md", **fields):
    given = {"project": "/src/shop", "agent": "claude", "model": "sonnet"} | fields
    return ev.RunStarted(run="1", mode=mode, title=title, **{"billing": "subscription"} | given)


def at(seconds, event):
    return replace(event, time=START + seconds)


def _stamped(events):
    now = START - 1
    for event in events:
        now = event.time if abs(event.time - START) < 1e6 else now + 1
        yield replace(event, time=now)


async def settle(pilot):
    """Let the layout and all that follows from it finish."""
    for _ in range(2):
        await pilot.app.repaint()
        await pilot.pause(0.01)


@asynccontextmanager
async def showing(project, events, size=SMALL, *, later=1, **settings):
    """A pilot on an app that has heard these events, `later` seconds after the last."""
    events = list(_stamped(events))
    if not any(isinstance(event, ev.RunStarted) for event in events):
        events.insert(0, at(0, started()))
    heard = []

    async def replay(run):
        for event in events:
            run.emit(event)
        if events[0].mode == "plan":
            run.emit(ev.PlanEditable(str(run.project / "PLAN.md")))
        heard.append(True)
        await asyncio.Future()

    project.env["TZ"] = "UTC"
    try:
        async with open_run(project, **settings) as run:
            time.tzset()
            async with screen_on(run, replay, size, clock=lambda: events[-1].time + later) as pilot:
                await until(lambda: heard)
                await settle(pilot)
                yield pilot
    finally:
        time.tzset()


def svg_of(app):
    """Rich's ids depend on the process, and its font on the network: neither is wanted."""
    svg = re.sub(r"terminal-\d+", "t", app.export_screenshot(title="tui-loop", simplify=True))
    svg = re.sub(r"\s*@font-face \{.*?\}", "", svg, flags=re.DOTALL)
    svg = svg.replace("Fira Code, monospace", "Menlo, DejaVu Sans Mono, Consolas, monospace")
    svg = svg.replace("<text ", '<text xml:space="preserve" ').replace("20px", "20.26px")
    return "\n".join(line.rstrip() for line in svg.splitlines()) + "\n"


async def picture(project, events, size=SMALL, keys=(), **options):
    async with showing(project, events, size, **options) as pilot:
        for key in keys:
            await pilot.press(key)
            await settle(pilot)
        return svg_of(pilot.app)


def compare(snapshot, name, svg):
    class Svg(SingleFileSnapshotExtension):
        file_extension = "svg"
        _write_mode = WriteMode.TEXT

        @classmethod
        def dirname(cls, *, test_location):
            return str(FOLDER / test_location.basename.removeprefix("test_"))

        @classmethod
        def get_snapshot_name(cls, *, test_location, index=0):
            return name

        @classmethod
        def write_snapshot(cls, **given):
            with warnings.catch_warnings(action="ignore"):  # that the name is not the test's
                super().write_snapshot(**given)

    same = svg == snapshot(extension_class=Svg)
    assert same, f"{name}.svg has changed: run pytest --snapshot-update, and look at the picture"


async def matches(snapshot, name, project, events, size=SMALL, keys=(), **options):
    compare(snapshot, name, await picture(project, events, size, keys, **options))
