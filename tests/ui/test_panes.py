"""Moving about the panes, on a run that is only events."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from textual.geometry import Size

from tests.support import scenes
from tests.support.pilot import Person
from tests.support.scenes import say
from tests.support.snapshots import settle, showing, started
from tui_loop.config.load import load
from tui_loop.config.screen import DEFAULT_KEYS
from tui_loop.errors import BadInput
from tui_loop.protocol import events as ev
from tui_loop.protocol.controls import SetApproval
from tui_loop.ui.tui.commands import GROUPS
from tui_loop.ui.tui.layout import arrange
from tui_loop.ui.tui.paragraphs import as_text, highlighted, lines_of, wrap
from tui_loop.ui.tui.trail import KEPT


async def test_the_plan_follows_until_moved_and_folds_and_filters(project):
    async with showing(project, scenes.working()) as pilot:
        person, plan = Person(pilot), pilot.app.dashboard.plan
        assert plan.selected == "4.3" and "Paginate" not in person.text
        await person.press("home", "right")
        await person.sees("Paginate")
        person.run.emit(ev.JobEnded("4.3", "4.3", "", "done", 1))
        person.run.emit(scenes.job("5.1"))
        await settle(pilot)
        assert plan.selected == "Stage 1: Catalogue"
        await person.press("/", *"user", "enter")
        assert plan.selected == "6" and "Cart" not in person.text
        await person.press("f")
        assert plan.selected == "5.1" and "Cart" in person.text
        await person.press("left", "left")
        assert plan.selected == "5"
        await person.sees("▸ 5 Payment")


@pytest.mark.slow
async def test_the_session_holds_its_place_and_its_size_under_a_flood(project):
    async with showing(project, scenes.working()) as pilot:
        person, session = Person(pilot), pilot.app.dashboard.session
        await person.press("tab", "home")
        person.run.emit(say("4.3", "the newest line"))
        await person.sees("The cart lives", "more")
        await person.press("c")
        assert "● Edit shop/cart.py +21 -6" in pilot.app.clipboard
        await person.press("end")
        for batch in range(5):
            person.run.emit(say("4.3", "\n".join(f"line {batch} {n}" for n in range(KEPT))))
            await person.sees(f"line {batch} {KEPT - 1}")
        assert len(session.paragraphs) < 4 * KEPT and len(pilot.app.state.log.paragraphs) < 2 * KEPT
        await person.press("/", *"3 777", "enter")
        await person.sees("line 3 777")


async def test_selected_text_is_what_is_copied(project):
    async with showing(project, [*scenes.working(), say("4.3", "pick these words")]) as pilot:
        rows = Person(pilot).text.split("\n")
        y = next(y for y, row in enumerate(rows) if "pick these" in row)
        x = rows[y].index("these")
        await pilot.mouse_down(offset=(x, y))
        await pilot.hover(offset=(x + 20, y))
        await pilot.mouse_up(offset=(x + 20, y))
        await pilot.press("c")
        assert pilot.app.clipboard == "these words"


async def test_an_items_detail_and_the_supervised_modes(project):
    board = ev.Board((ev.Item("c", "Cycle 1", detail="# Findings\n- a leak"),))
    async with showing(project, [started("supervise"), board]) as pilot:
        person, heard = Person(pilot), []
        person.run.controls.add(lambda control: not heard.append(control))
        await person.press("down")
        await person.sees("# Findings", "- a leak")
        await person.press("ctrl+p")
        await person.sees("Mode: review every step")
        await person.press("enter")
        await person.sees("The mode is now review.")
        assert heard == [SetApproval("review")]


async def test_a_failure_beside_a_running_job_is_one_key_away(project):
    events = [*scenes.failed(), scenes.job("5.1"), *scenes.attempt("5.1")]
    events.append(ev.StateChanged("checking", "5.1"))
    async with showing(project, events) as pilot:
        person = Person(pilot)
        await person.sees("f Go to it", "Session · 5.1")
        await person.press("f")
        await person.sees("r Retry", "Session · 4.3")
        await person.press("]", "up")
        await person.sees("▌ 5 Payment", "  ○ 5.2 Email a receipt  ")


async def test_any_size_and_an_unknown_theme(project):
    async with showing(project, scenes.approving(), screen={"theme": "nrod"}) as pilot:
        person = Person(pilot)
        assert "Did you mean 'nord'?" in person.text
        for size in ((12, 4), (40, 12), (170, 24), (80, 24)):
            await pilot.resize_terminal(*size)
            await settle(pilot)
        await person.sees("Plan", "Session", "Checks", "Approvals", "y Approve", "head")


@given(st.integers(80, 260), st.integers(21, 80), st.integers(0, 30), st.integers(0, 500))
def test_the_panes_tile_the_screen(width, height, checks, rows):
    size = Size(width, height)
    regions = arrange(size, checks, bool(rows), lambda _, most: min(rows or 1, most)).values()
    assert sum(region.area for region in regions) == size.area
    assert all(region.height >= 3 and region in size.region for region in regions)
    assert not any(a.overlaps(b) for a in regions for b in regions if a is not b)


@given(st.text("ab 日🎉\u0301", max_size=80), st.integers(2, 20))
def test_wrapping_loses_nothing_and_fits(text, width):
    rows = [text[start:end] for start, end in wrap(text, width)]
    assert "".join(rows) == text
    assert all(cell_len(row.rstrip(" ")) <= width for row in rows)


@given(
    st.text("a+-@#`* [/]$'\n\t", max_size=60), st.sampled_from(["bash", "diff", "markdown", "x"])
)
def test_highlighting_changes_no_character(text, syntax):
    assert as_text(highlighted(text, syntax)) == "\n".join(lines_of(text.rstrip("\n")))


def test_every_key_is_in_the_help_and_the_palette():
    assert sorted(action for group in GROUPS.values() for action in group) == sorted(DEFAULT_KEYS)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"retyr": "R"}, "unknown key 'screen.keys.retyr'. Did you mean 'retry'?"),
        ({"retry": "control-r"}, "must be a key such as"),
        ({"retry": "ctrl+c"}, "always stops the run"),
        ({"retry": "k", "skip": "k"}, "are both 'k'"),
    ],
)
def test_a_bad_binding_names_its_file_and_its_hint(project, monkeypatch, keys, message):
    monkeypatch.setattr("os.environ", project.env)
    project.configure(screen={"keys": keys})
    with pytest.raises(BadInput) as raised:
        load(project.root)
    assert message in str(raised.value) and "tui-loop.toml" in str(raised.value)
