import asyncio
import dataclasses
from functools import partial

from msgspec.structs import replace

from tests.support.live import open_run, until
from tests.support.snapshots import matches, started
from tests.support.workflows import llm, phase, visits, write_example, write_workflow
from tui_loop.agents.choice import Choice
from tui_loop.modes.workflow.main import Order, run_workflow
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.protocol import events as ev
from tui_loop.protocol.controls import Steer


def mode(path):
    workflow = dataclasses.replace(read_workflow(path), configured=Choice("mine"))
    return partial(run_workflow, order=Order(workflow, "There is no answer."))


async def test_phases_steps_and_iterations_are_in_plan_and_validation_in_checks(project, snapshot):
    write_example(project, implement={"model": "small"})
    project.agent("""
        echo "Working on $TUI_LOOP_STEP."
        test $TUI_LOOP_PHASE = analyze || echo $((40 + TUI_LOOP_ITERATION)) > answer.txt
    """)
    heard = []
    async with open_run(project, "workflow") as run:
        run.subscribe(heard.append)
        await run.execute(mode(project.root / ".macrocycle/workflows/fix.json"))
    validations = [e for e in heard if isinstance(e, ev.CheckStarted) and e.scope == "validation"]
    events = [
        replace(event, seconds=2) if hasattr(event, "seconds") else event
        for event in heard[: heard.index(validations[1]) + 1]
        if not isinstance(event, ev.RunStarted | ev.Notice)  # these hold this machine's paths
    ]
    await matches(snapshot, "workflow", project, [started("workflow", "fix"), *events], (110, 30))


async def test_a_skipped_phase_is_passed_and_the_run_does_not_claim_success(project):
    project.agent("test $TUI_LOOP_PHASE = b || sleep 60")
    path = write_workflow(project, phase("a", llm("s"), then="b"), phase("b", llm("s")))
    async with open_run(project, "workflow") as run:
        running = asyncio.ensure_future(run.execute(mode(path)))
        await until(lambda: project.sessions)
        assert run.controls.send(Steer("skip"))
        ended = await running
    assert ended.code == 1 and "you skipped 'a'" in ended.message
    assert visits(project) == ["a skipped 1", "b converged 1"]
