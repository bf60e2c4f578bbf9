"""The pictures in snapshots/screens/."""

import pytest

from tests.support import scenes
from tests.support.scenes import asked, attempt, call, job, say
from tests.support.snapshots import LARGE, SMALL, START, compare, matches, started, svg_of
from tui_loop.config.screen import Screen
from tui_loop.protocol import events as ev
from tui_loop.ui.tui.welcome import Welcome


def lanes():
    yield from scenes.opening()
    for label in ("4.3", "5.1", "5.2"):
        yield job(label)
        yield from attempt(label)
    yield say("4.3", "This belongs to the first lane.")
    yield say("5.1", "A retry must not charge twice, so each order gets an idempotency key.")
    yield from call("5.1", "Write", "shop/payments.py +72")
    yield from call("5.1", "Bash", "pytest -q", "ImportError: no module named stripe", failed=True)


def approving_a_diff():
    yield from scenes.working()
    why = "it changes a CI workflow"
    yield asked("1", "Allow this Edit call?", scenes.DIFF, "diff", why)
    yield asked("2", "Allow this Bash call?", "curl -s localhost:8000/cart", "bash", why)


def limited():
    yield from scenes.opening()
    yield job("4.3")
    yield ev.Notice("The usage limit is reached. Waiting until 00:43.", "warning", "4.3")
    yield ev.StateChanged("limited", "4.3", START + 9000)


def user_task():
    options = (
        ev.Option("done", "Done", "y"),
        ev.Option("observed", "Done, with an observation", "o", "What did you observe?"),
        ev.Option("failed", "It failed", "n", "What went wrong?"),
    )
    steps = "1. Start the shop with `make serve`.\n2. Pay with the test card."
    yield from scenes.opening()
    yield job("6")
    yield asked(
        "1",
        "Buy something on a phone",
        steps,
        "markdown",
        "This task is yours.",
        "user",
        options,
        "6",
    )


def ended():
    yield from scenes.failed()
    yield ev.RunEnded(1, "Task 4.3 failed and is marked [!]: Apply discount codes", 320)


def odd_text():
    titles = ("[bold]日本語[/bold] 対応 🎉", "[/] \x1b[31mnot red\x1b[0m", "שלום and é́")
    items = tuple(ev.Item(str(n), title, str(n)) for n, title in enumerate(titles, 1))
    yield from (started(project="/src/[b]店[/b]"), ev.OnBranch("[/red]"), ev.Board(items))
    yield ev.JobStarted("1", "1", titles[0], ("1",))
    yield say("1", "[link=x]幅の広い文字も、途中で切れずに次の行へ折り返されます。[/link]")
    yield say("1", "\x1b]0;title\x07\x1b[2Jcleared\tnothing [@click=app.quit]here[/]")
    yield ev.CheckEnded("1", "[/x]", "echo '[/x]'", "full", "failed", 1, "[/bold]")


SCREENS = {
    "working-small": (scenes.working, SMALL, [], {}),
    "working-large": (scenes.working, LARGE, [], {}),
    "approval-small": (scenes.approving, SMALL, [], {}),
    "approval-large-light": (approving_a_diff, LARGE, [], {"screen": {"theme": "light"}}),
    "failed-small": (scenes.failed, SMALL, [], {}),
    "selected-large": (scenes.failed, LARGE, ["down", "up"], {}),
    "lanes-small": (lanes, SMALL, ["]"], {"later": 75}),
    "limited-filtered-small-light": (limited, SMALL, ["t", *"/car"], {}),
    "search-zoomed-small": (scenes.working, SMALL, ["tab", "z", *"/total"], {}),
    "output-small": (scenes.failed, SMALL, ["o"], {}),
    "user-task-small": (user_task, SMALL, [], {}),
    "describe-small": (scenes.failed, SMALL, ["d", *"Use UTC"], {}),
    "quit-small": (scenes.working, SMALL, ["q"], {}),
    "summary-small": (ended, SMALL, [], {}),
    "help-large": (scenes.working, LARGE, ["?"], {}),
    "odd-text-small": (odd_text, SMALL, [], {}),
}


@pytest.mark.parametrize("name", SCREENS)
async def test_screen(name, project, snapshot):
    events, size, keys, options = SCREENS[name]
    await matches(snapshot, name, project, events(), size, keys, **options)


async def test_without_colour(project, snapshot):
    project.env["NO_COLOR"] = "1"
    await matches(snapshot, "no-color-small", project, scenes.approving())


async def test_welcome(snapshot, monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)
    app = Welcome(Screen(), "/src/shop")
    async with app.run_test(size=SMALL) as pilot:
        await pilot.pause()
        compare(snapshot, "welcome-small", svg_of(app))


async def test_welcome_with_other_tools_plans(snapshot, monkeypatch):
    for name in ("NO_COLOR", "COLORFGBG"):
        monkeypatch.delenv(name, raising=False)
    plans = {
        "prd.json": True,
        "openspec/changes/add-a-chart-of-spending-by-category/tasks.md": False,
    }
    plans |= {f".kiro/specs/part-{n}/tasks.md": False for n in range(7)}
    app = Welcome(Screen(), "/src/shop", plans)
    async with app.run_test(size=SMALL) as pilot:
        await pilot.pause()
        compare(snapshot, "welcome-plans-small", svg_of(app))
        await pilot.press("1")
    assert app.return_value == ("import", "prd.json")
