"""What the screen states is true of the run, after retries and in every mode."""

import pytest

from tests.support import scenes
from tests.support.pilot import Person, watching
from tests.support.project import HONEST
from tests.support.snapshots import settle, showing, started
from tui_loop.protocol import events as ev
from tui_loop.protocol.activity import Activity
from tui_loop.ui.tui.paragraphs import as_text
from tui_loop.ui.tui.trail import ItemHistory, activity


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ('{"approved": true, "problems": []}', ["approved: yes", "problems: none"]),
        (
            '{"bugs": [{"at_line": 0, "title": "[/b] \\u001b[2J日"}]}',
            ["bugs:", "  - at line: 0", "    title: [/b] 日"],
        ),
        ('{"a": 1} is the shape', ['{"a": 1} is the shape']),
    ],
)
def test_a_verdict_is_not_shown_as_json(said, shown):
    lines = as_text(list(activity(Activity("say", said)))).split("\n")
    assert [line.removeprefix("  ") for line in lines] == shown


def test_a_retry_does_not_inherit_the_results_of_the_checks():
    trail = ItemHistory()
    begun = next(e for e in scenes.attempt("4.3") if isinstance(e, ev.AttemptStarted))
    for names in (["lint", "test"], ["lint"]):
        trail.note(begun, 1)
        for name in names:
            trail.note(ev.CheckStarted(item="4.3", name=name, command=name, scope="full"), 1)
    assert [check.status for check in trail.checks.values()] == ["running", "waiting"]


@pytest.mark.slow
async def test_an_earlier_runs_attempts_keep_their_numbers(project):
    project.plan("- [ ] First\n")
    check = f"test -e {project.outside}/fixed || {{ echo it broke; exit 1; }}"
    project.agent(HONEST, checks=[check], max_retries=2)
    project.commit()
    project.run(code=1)
    project.plan("- [ ] First\n- [ ] Second\n")
    project.commit()
    project.run(code=1)
    async with watching(project) as person:
        await person.sees("Make them pass first")
        await person.answers("escape")
        await person.press("down", "home")
        await person.sees("Checks · 1 · attempt 2")


async def test_an_old_failure_under_a_passed_check_is_called_old(project):
    passed = {"item": "4.3", "name": "only", "command": "make", "scope": "full"}
    events = [started(), scenes.job("4.3")]
    for status, output in (("failed", "it broke"), ("passed", "")):
        events.append(ev.CheckStarted(**passed))
        events.append(ev.CheckEnded(**passed, status=status, seconds=1, output=output))
    async with showing(project, events) as pilot:
        await pilot.resize_terminal(200, 60)
        await Person(pilot).sees("An earlier failure:", "it broke")


async def test_a_workflows_step_has_the_prompt_of_its_phase(project):
    prompt = project.write("prompt.md", "Study the report")
    items = ev.Item("p", "study", "1"), ev.Item("p.1", "read", "1.1", parent="p")
    session = ev.SessionStarted("p", "1", "worker", "mine", None, 1, "log", str(prompt))
    async with showing(project, [started("workflow"), ev.Board(items), session]) as pilot:
        person = Person(pilot)
        await person.press("end")
        await person.sees("▌ 1.1 read", "No check to show for this.")
        await person.press("i")
        await person.sees("Study the report")


async def test_a_limit_counts_down_and_no_estimate_is_nought(project):
    async with showing(project, scenes.working()) as pilot:
        person, state = Person(pilot), pilot.app.state
        person.run.emit(ev.StateChanged("limited", "4.3", until=state.clock() + 401))
        await person.sees("goes on in 6m41s")
        assert " left" not in person.text
        state.view.pace = 0.01
        person.run.emit(ev.StateChanged("working", "4.3"))
        await settle(pilot)
        assert "goes on" not in person.text and "s left" not in person.text
