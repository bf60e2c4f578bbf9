"""Whole runs, steered from the phone."""

import re
import signal

import psutil
import pytest

from tests.modes.test_statuses import ASKS_ONCE, begin, report
from tests.support.attaching import ending
from tests.support.bot_api import TOKEN
from tests.support.project import HONEST, Project, is_alive, wait_for
from tui_loop.protocol.controls import SetApproval


@pytest.mark.slow
def test_a_plan_is_approved_and_observed_from_the_phone(project, bot):
    project.plan("- [ ] Mark it\n- [ ] [USER] Look at it")
    marker = project.outside / "marker"
    steps = [{"shell": f"env > {marker}"}, {"write": "a.txt", "content": "a"}]
    project.scripted_claude([{"match": "Mark it", "steps": steps}], env={"keep": ["*"]})
    project.commit()
    process = project.start()
    message = bot.question(str(marker))
    assert not marker.exists()
    children = psutil.Process(process.pid).children(recursive=True)
    alive = [child for child in children if is_alive(child.pid)]
    assert alive and not [each.cmdline() for each in alive if TOKEN in str(each.environ())]
    bot.tap(message, "Approve")
    bot.tap(bot.question("Look at it"), "Done, with an observation")
    bot.write("It is blue", reply_to=bot.said("What did you observe?"))
    result = project.finish(process)

    assert result.code == 0 and "It is blue" in project.git("log", "-1")
    assert [e["by"] for e in project.events("decided")] == ["telegram", "rule"]
    assert re.search("✓ 1 Mark it .* 1 of 2 done", bot.transcript)
    assert "2 of 2 done" in bot.messages[-1]["text"]
    stored = [p for top in (project.root, project.home) for p in top.rglob("*") if p.is_file()]
    assert not [path for path in (marker, *stored) if TOKEN.encode() in path.read_bytes()]
    assert TOKEN not in result.text


@pytest.mark.slow
def test_a_sessions_question_is_answered_from_the_phone(project, bot):
    part = f"{HONEST}; {report(status='partial', remaining=['More'])}"
    begin(project, "- [ ] Dates\n- [ ] Store\n", {"1": ASKS_ONCE, "2": part})
    process = project.start("--keep-going")
    question = bot.question("ISO?")
    bot.said("2.1")
    bot.tap(question, "Answer, and let the agent go on")
    bot.write("Yes", reply_to=bot.said("Your answer"))
    assert project.finish(process).code == 0 and project.has("task-1.txt")
    assert "[ANSWER] Yes" in project.read("PLAN.md") and "Part of: Store" in bot.transcript


@pytest.mark.slow
def test_commands_steer_a_plan(project, bot):
    project.plan("- [ ] Slow\n- [ ] Held\n- [ ] Endless")
    project.agent(f'until [ -e "$OUT/go$TUI_LOOP_TASK_LABEL" ]; do sleep 0.05; done; {HONEST}')
    project.configure(telegram={"events": ["finished"]})
    project.commit()
    process = project.start()
    wait_for(lambda: project.sessions and bot.calls.count("getUpdates") > 1)
    status = bot.ask("/status")
    assert "0 of 3 done" in status and "▶ 1 Slow" in status
    assert "Did you mean 'pause'" in bot.ask("/puase")
    assert "No task" in bot.ask("/skip 9") and "not paused" in bot.ask("/resume")
    assert "No run is called" in bot.ask("/stop another-project")
    assert "supervised" in bot.ask("/mode auto")
    assert "Retrying 1" in bot.ask("/retry")
    wait_for(lambda: project.sessions == ["1/1", "1/1"])
    assert "Skipping 1" in bot.ask("/skip")
    wait_for(lambda: "2/1" in project.sessions)
    bot.ask("/pause")
    (project.outside / "go2").touch()
    wait_for(lambda: "paused" in [e["state"] for e in project.events("state_changed")])
    assert "Paused" in bot.ask("/status")
    bot.ask("Mind the zebra")
    bot.ask("/resume")
    wait_for(lambda: "3/1" in project.sessions)
    bot.write("/stop")

    assert project.finish(process).code == 4
    assert "zebra" in project.prompts[-1]
    assert project.read("PLAN.md").splitlines() == ["- [!] Slow", "- [x] Held", "- [ ] Endless"]
    assert "Run stopped" in bot.transcript and not bot.unconfirmed


def test_mode_reaches_a_run_that_has_modes(desk, bot):
    heard = []
    with desk() as at:
        at.do(at.run.controls.add, lambda control: not heard.append(control))
        wait_for(lambda: bot.calls.count("getUpdates") > 1)
        assert "review, plan-first, auto" in bot.ask("/mode fast")
        assert "now plan-first" in bot.ask("/mode Plan-First")
    assert heard == [SetApproval("plan-first")]


@pytest.mark.slow
def test_two_projects_share_a_bot_and_outlive_its_poller(project, bot, tmp_path, request):
    other = Project(tmp_path / "other")
    request.addfinalizer(other.close)
    other.env = project.env
    processes = []
    for each, word in ((project, "Alpha"), (other, "Beta")):
        each.plan(f"- [ ] [USER] {word} one\n- [ ] [USER] {word} two")
        each.agent(telegram={"events": []})
        each.commit()
        processes.append(each.start())
        bot.question(f"{word} one")

    assert "Which run: project, project-2?" in bot.ask("/stop")
    assert "Which run" in bot.ask("it works")
    bot.write("/status")
    bot.said("[project] Waiting")
    bot.said("[project-2] Waiting")
    assert bot.ask("/resume project-2") == "[project-2] The run is not paused."
    bot.tap(bot.question("Beta one"), "Done, with an observation")
    bot.write("seen in beta", reply_to=bot.said("What did you observe?"))
    bot.tap(bot.question("Alpha one"), "Done")
    orphan, last = bot.question("Alpha two"), bot.question("Beta two")
    assert bot.conflicts == 0

    processes[0].send_signal(signal.SIGKILL)
    processes[0].wait()
    assert "no longer open" in bot.tap(orphan, "Done")
    assert bot.ask("/stop", reply_to=orphan) == "project is not running."
    bot.tap(last, "Done")
    assert other.finish(processes[1]).code == 0
    assert "seen in beta" in other.git("log") and "seen in beta" not in project.git("log")


@pytest.mark.slow
def test_only_an_explicit_answer_ticks_the_persons_task(project, bot):
    project.plan("- [ ] [USER] Try it")
    project.agent()
    project.commit()
    process = project.start()
    question = bot.question("Try it")
    assert "buttons" in bot.ask("not yet")
    assert "buttons" in bot.ask("done tomorrow, maybe", reply_to=question)
    assert project.read("PLAN.md") == "- [ ] [USER] Try it"
    bot.write("Done")
    assert project.finish(process).code == 0 and project.read("PLAN.md") == "- [x] [USER] Try it"


def test_a_detached_run_puts_its_failed_task_to_the_phone(project, bot):
    project.plan("- [ ] One")
    project.agent("exit 1", max_retries=1)
    project.commit()
    project.run("--detach")
    bot.tap(bot.question("Task 1 failed"), "Stop")
    assert ending(project) == 1 and "Answered here: Stop" in bot.transcript
