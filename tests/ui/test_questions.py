"""A question never takes a key that was meant for something else."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest
from textual.events import Key

from tests.support.live import until
from tests.support.pilot import watching
from tests.support.project import start
from tests.support.scenes import APPROVAL
from tui_loop.engine.run.questions import YES_NO
from tui_loop.modes.importing import run_import
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing import formats
from tui_loop.protocol.events import Option


@asynccontextmanager
async def idle(project, **options):
    async with watching(project, lambda run: asyncio.Future(), **options) as person:
        await until(lambda: person.app.state.view.started)
        yield person


async def asks(person, title, kind="approval", options=APPROVAL, **details):
    asking = person.run.questions.ask(kind, title, options, default=options[1].id, **details)
    answer = asyncio.ensure_future(asking)
    await asyncio.sleep(0)
    return answer


async def burst(person, text):
    """As a terminal delivers fast typing: all the keys at once."""
    for char in text:
        await person.app.on_event(Key("enter" if char == "\r" else char, char))


async def test_one_key_answers_one_approval(project):
    async with idle(project) as person:
        first, second = await asks(person, "First?"), await asks(person, "Second?", detail="ls")
        await person.sees("2 waiting", "First?", "Next: ls")
        await until(lambda: person.app.takes_keys)
        await burst(person, "y")
        assert (await first).option == "approve"
        await burst(person, "yy")
        await person.sees("1 waiting", "Second?")
        assert not second.done()
        await person.answers("n")
        assert (await second).option == "deny"


@pytest.mark.slow
async def test_typing_is_not_an_answer(project):
    async with idle(project) as person:
        await person.press("m")
        approval = await asks(person, "Run it?")
        question = await asks(person, "Merge?", "merge", YES_NO)
        await until(lambda: person.app.title.startswith("needs you") and person.app.takes_keys)
        await person.press(*"any", "enter")
        await until(lambda: person.run.messages)
        await person.press("/", *"yna", "escape")
        assert person.run.messages == ["any"]
        assert not approval.done() and not question.done()
        await person.sees("esc Later")
        await person.answers("y")
        assert (await question).option == "yes" and not approval.done()


async def test_letters_that_follow_a_key_at_once_go_to_its_dialog(project):
    async with idle(project) as person:
        await burst(person, "mqp ok\r")
        await until(lambda: person.run.messages)
        assert person.run.messages == ["qp ok"]
        assert not person.run.paused and not person.run.stopping


async def test_nothing_is_approved_while_another_pane_is_zoomed(project):
    async with idle(project) as person:
        await person.press("z")
        answer = await asks(person, "Run it?")
        await person.sees("needs you")
        await person.answers("y")
        await person.sees("Run it?")
        assert not answer.done()
        await until(lambda: person.app.takes_keys)
        await person.clicks("a Allow")
        assert (await answer).option == "allow"


@pytest.mark.slow
async def test_the_box_for_an_answer_shows_the_question(project):
    start(project, "- [ ] Store dates\n  [ASKED] ISO or local time?\n")
    async with watching(project, size=(80, 24)) as person:
        await person.sees("ISO or local time?", "esc Later")
        await person.answers("a")
        await person.sees("Your answer", "Store dates", "ISO or local time?")


@pytest.mark.slow
async def test_a_long_question_can_be_paged_while_the_answer_is_typed(project):
    start(project, f"- [ ] Store dates\n  [ASKED] {'Some background. ' * 60}Which?\n")
    async with watching(project, size=(80, 24)) as person:
        await person.sees("esc Later")
        await person.answers("a")
        await person.sees("Your answer", " more ")
        await person.press(*"ISO", "pagedown")
        await person.sees("Which?", "ISO")


@pytest.mark.slow
async def test_the_import_dialog_shows_what_is_left_out(project):
    tasks = [{"id": 1, "title": "Login"}, {"id": 2, "title": "Cards", "status": "deferred"}]
    found = formats.read(project.write("tasks.json", json.dumps({"tasks": tasks})))
    start(project, "")

    async def importing(run):
        file = PlanFile(project.root / "PLAN.md", run.config.plan)
        return await run_import(run, file, found, "tasks.json", yes=False, dry_run=False)

    async with watching(project, importing, size=(80, 24)) as person:
        await person.sees("esc Later")
        dialog = [each.plain for each in person.app.screen.reader.paragraphs]
        assert dialog[:2] == ["Add 1 task to PLAN.md?", "Left out, as deferred: 2 (Cards)."]


async def test_an_option_whose_key_is_taken_gets_the_capital(project):
    options = (*APPROVAL, Option("note", "Deny with a note", "d", "Why not?"))
    async with idle(project) as person:
        answer = await asks(person, "Run it?", options=options)
        await person.sees("D Deny with a note")
        await person.answers("D")
        await person.press(*"slow", "enter")
        assert ((await answer).option, (await answer).text) == ("note", "slow")


async def test_a_long_command_says_that_there_is_more_and_shows_it(project):
    async with idle(project, size=(80, 24)) as person:
        await asks(person, "Run it?", detail="echo ok\n" * 60 + "rm -r src\x1b[2K", syntax="bash")
        await person.sees("more lines", "y Approve")
        await person.press("shift+tab", "end")
        await person.sees(r"rm -r src\x1b[2K")


@pytest.mark.slow
async def test_a_draft_is_edited_and_an_answer_from_elsewhere_closes_the_dialog(project):
    options = (Option("edit", "Edit", "e", "The instruction", "one\ntwo"), Option("no", "No", "n"))
    async with idle(project) as person:
        answer = await asks(
            person, "Go on?", "plan", options, detail="+x\n" * 60_000, syntax="diff"
        )
        await person.sees("e Edit", "more")
        await person.answers("e")
        await person.press("0", "enter", "ctrl+s")
        assert (await answer).text == "0\none\ntwo"
        await asks(person, "Again?", "plan", options)
        await person.sees("esc Later")
        person.run.questions.answer(person.run.questions.open[0].id, "no", by="telegram")
        await person.sees("no longer waits")
