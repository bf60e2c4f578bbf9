"""The Checks pane while a check runs, and after it has failed."""

from tests.support import scenes
from tests.support.pilot import Person
from tests.support.snapshots import showing
from tui_loop.protocol import events as ev
from tui_loop.ui.tui.trail import ItemHistory


async def test_output_is_shown_as_it_comes_and_failing_tests_replace_it(project):
    async with showing(project, scenes.working()) as pilot:
        person, emit = Person(pilot), Person(pilot).run.emit
        emit(ev.CheckStarted("4.3", "make test", "make test", "full"))
        emit(ev.CheckOutput("4.3", "make test", "collected 12 "))
        emit(ev.CheckOutput("4.3", "make test", "items\n....F"))
        await person.sees("collected 12 items", "....F")
        failing = ("tests/in/a/deep/folder/test_cart.py::test_total[/bold]",)
        emit(ev.CheckEnded("4.3", "make test", "make test", "full", "failed", 1, "....F", failing))
        await person.sees("Failing tests:", "✗ …", "test_cart.py::test_total[/bold]")
        assert "....F" not in person.text


async def test_a_failure_on_the_old_code_is_not_shown_as_one_of_the_work(project):
    async with showing(project, scenes.working(), size=(160, 50)) as pilot:
        person, check = Person(pilot), ("4.3", "make test", "make test", "old code")
        person.run.emit(ev.CheckStarted(*check))
        person.run.emit(ev.CheckEnded(*check, "failed", 1, "F", ("test_new",)))
        await person.sees("Failing without the change:", "test_new")


def test_setting_a_worktree_up_does_not_make_a_passed_check_look_unrun():
    shown = ItemHistory()
    for item, name, scope in (("1", "test", "full"), ("", "ci", "setup"), ("1", "old", "old code")):
        shown.note(ev.CheckStarted(item, name, name, scope), 1 if item else 0)
        shown.note(ev.CheckEnded(item, name, name, scope, "passed", 1, ""), 1 if item else 0)
    assert shown.checks["test"].status == "passed" and shown.checked == ("1", 1)
