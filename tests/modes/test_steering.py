"""Controls, sent as a front end sends them."""

import asyncio

import pytest

from tests.support.live import open_run, plan_mode, until
from tests.support.project import HONEST
from tui_loop.plan.parse import parse
from tui_loop.protocol.controls import AddMessage, AddTask, Steer, Tick
from tui_loop.protocol.traits import Traits

# The first session of task 1 leaves half of its work, and hangs.
HANGS_ONCE = f"""
if [ ! -f "$OUT/hung" ]; then echo half > half.txt; touch "$OUT/hung"; sleep 300; fi
{HONEST}
"""


async def steered(project, *controls, plan="- [ ] one\n- [ ] two\n"):
    project.plan(plan)
    project.agent(HANGS_ONCE)
    project.commit()
    async with open_run(project) as run:
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until((project.outside / "hung").exists)
        for control in controls:
            assert run.controls.send(control)
        return await running


async def test_skip_keeps_the_work_marks_the_task_and_goes_on(project):
    ended = await steered(project, Steer("skip"))
    assert ended.code == 1 and project.read("PLAN.md") == "- [!] one\n- [x] two\n"
    assert not project.has("half.txt") and project.git("show", f"{project.kept[0]}:half.txt")


async def test_describe_rules_the_approach_out_and_retries(project):
    ended = await steered(project, AddMessage("be brief"), Steer("describe", text="halves"))
    assert ended.code == 0 and project.read("PLAN.md").startswith(
        "- [x] one\n  [RULEDOUT] halves\n"
    )
    assert "- halves" in project.prompts[1] and "be brief" in project.prompts[1]
    assert "half.txt" not in project.git("ls-files")


async def test_what_the_person_ticks_or_adds_during_a_session_stands(project):
    two = parse("- [ ] two").tasks[0].key
    ended = await steered(project, Tick(two), AddTask("three"), Steer("retry"))
    assert ended.code == 0 and project.sessions == ["1/1", "1/1", "3/1"]


async def test_on_screen_a_failure_waits_for_the_person(project):
    project.plan("- [ ] one")
    project.agent(f'grep -q "be bolder" "$PROMPT" && {HONEST}', max_retries=1)
    project.commit()
    async with open_run(project) as run:
        run.questions.attend("test", watching=True)
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until(lambda: "failed" in [e["state"] for e in project.events("state_changed")])
        await asyncio.sleep(0)
        assert project.read("PLAN.md") == "- [!] one"
        run.controls.send(Steer("describe", text="be bolder"))
        assert (await running).code == 0


async def test_a_run_that_starts_no_session_takes_no_message(project):
    async def send(run):
        run.record.declare(Traits(starts_agent=False))
        assert not run.controls.send(AddMessage("be brief")) and not run.messages
        return "Refused."

    async with open_run(project) as run:
        assert (await run.execute(send)).message == "Refused."


@pytest.mark.slow
async def test_a_control_that_meets_a_damaged_plan_says_so_and_leaves_it(project):
    project.plan("- [ ] one\n")
    project.agent(HANGS_ONCE)
    project.commit()
    async with open_run(project) as run:
        running = asyncio.ensure_future(run.execute(plan_mode(run)))
        await until((project.outside / "hung").exists)
        damaged = "- [ ] one\n- [ ] Café\n".encode("latin-1")
        plan = project.write("PLAN.md", damaged)
        run.controls.send(AddTask("two"))
        running.cancel()  # as the screen does when it is torn down
        ended = await running
    assert ended.code == 4 and plan.read_bytes() == damaged
    notices = [event["text"] for event in project.events("notice")]
    assert any("The plan was not changed" in text and "0xE9" in text for text in notices)
