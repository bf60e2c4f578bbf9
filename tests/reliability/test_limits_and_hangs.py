import json
import os
import signal
import time
from datetime import UTC, datetime

import pytest

from tests.support import macos
from tests.support.project import HONEST, is_alive, wait_for
from tui_loop.agents.claude.events import ClaudeDecoder
from tui_loop.agents.limits import reset_time
from tui_loop.config.model import Logs
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import RunEnded
from tui_loop.records import record
from tui_loop.records.pruning import prune


def emit(**event):
    return f"echo '{json.dumps(event)}'"


def result(**fields):
    said = {} if fields.get("is_error") else {"result": "Done."}
    return emit(**{"type": "result", "is_error": False, "session_id": "s1"} | said | fields)


def limited(resets_at=None):
    info = {"status": "rejected", "resetsAt": resets_at}
    return f"{emit(type='rate_limit_event', rate_limit_info=info)}; {result(is_error=True)}; exit 1"


def start(project, agent, plan="- [ ] one\n", **settings):
    project.plan(plan)
    project.agent(agent, **settings)
    project.commit()


def once(first):
    return f'if [ ! -f "$OUT/once" ]; then touch "$OUT/once"; {first}; fi; {HONEST}; {result()}'


@pytest.mark.parametrize(
    "fault",
    [
        limited(),
        f"{result(is_error=True, result='Claude usage limit reached.')}; exit 1",
        f"{result(is_error=True, api_error_status=529)}; exit 1",
    ],
    ids=["limit", "older wording", "529"],
)
def test_a_limit_or_an_outage_spends_no_attempt(project, fault):
    timeouts = {"limit_poll": 0.1, "backoff": 0.1}
    start(project, once(fault), output="claude", max_retries=1, timeouts=timeouts)
    project.run()
    assert project.sessions == ["1/1", "1/1"] and project.subjects[1:] == ["Complete: one"]


def test_words_in_prose_or_tool_output_are_no_limit(project):
    words = "429 rate limit: usage limit reached, Not logged in"
    said = emit(type="assistant", message={"content": [{"type": "text", "text": words}]})
    healthy = emit(
        type="rate_limit_event", rate_limit_info={"status": "allowed", "overageStatus": "rejected"}
    )
    start(
        project,
        f"{HONEST}; {said}; {healthy}; echo {words}; {result(result=words)}",
        output="claude",
    )
    project.run()
    assert project.sessions == ["1/1"]


@pytest.mark.slow
def test_the_wait_survives_a_restart_and_the_fallback_agent_works_meanwhile(project):
    reset = int(time.time()) + 3600
    start(project, f"echo half > half.txt; {limited(reset)}", output="claude")
    process = project.start()
    wait_for(lambda: "limited" in [event["state"] for event in project.events("state_changed")])
    process.send_signal(signal.SIGKILL)
    project.finish(process)

    project.run("--max-time", "10m", code=4)
    assert project.sessions == ["1/1"] and project.subjects == ["start"]

    project.agent(name="other")
    project.git("stash", "-q")
    project.write(
        project.home / ".config/tui-loop/config.toml", project.git("show", "stash:tui-loop.toml")
    )
    project.run("--fallback-cli", "other")
    assert project.files_in() == ["PLAN.md", "half.txt", "task-1.txt"]


NOW = datetime(2026, 12, 25, 10, 0, tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("You've hit your 5-hour limit · resets 12:55pm (Europe/Berlin)", "2026-12-25 11:55"),
        ("weekly limit · resets Dec 28, 9:55am (UTC)", "2026-12-28 09:55"),
        ("Your limit will reset at 3am (America/Chicago).", "2026-12-26 09:00"),
        ("You've hit your limit · resets Jan 2 at 4pm (America/Recife)", "2027-01-02 19:00"),
        ("Claude AI usage limit reached|1798200000", "2026-12-25 12:00"),
        ("try again in 2 days 17 hours 14 minutes.", "2026-12-28 03:14"),
    ],
)
def test_reset_times(message, expected):
    stated = datetime.fromisoformat(expected).replace(tzinfo=UTC).timestamp()
    assert 0 <= reset_time(message, NOW) - stated < 60


@pytest.mark.parametrize(
    ("message", "seconds"),
    [
        ("Please retry in 35.5s.", 35.5),
        ("Please try again in 6m0s. Visit the page in 3 days.", 360),
        ("Try again in 250ms", 0.25),
        ("Your quota will reset after 2h3m4s.", 7384),
        ("Please retry after 30 seconds.", 30),
        ('"retryDelay": "12s"', 12),
        ("It resets in 1 hour and 5 minutes", 3900),
    ],
)
def test_a_stated_wait_is_a_reset_time(message, seconds):
    assert reset_time(message, NOW) == NOW + seconds


@pytest.mark.parametrize(
    ("on_overage", "status", "kind", "until"),
    [
        (True, 500, "transient", None),
        (True, 429, "limit", None),
        (True, 413, "failed", None),
        (False, 500, "transient", None),
        (False, 429, "limit", NOW),
    ],
)
def test_a_spent_allowance_makes_no_other_error_a_limit(tmp_path, on_overage, status, kind, until):
    info = {"status": "rejected", "resetsAt": NOW, "isUsingOverage": on_overage}
    decoder = ClaudeDecoder(tmp_path, wrapped=True)
    list(decoder.handle({"type": "rate_limit_event", "rate_limit_info": info}))
    list(decoder.handle({"type": "result", "is_error": True, "api_error_status": status}))
    assert (decoder.ending.kind, decoder.ending.until) == (kind, until)


def test_codex_states_its_reset_in_local_time():
    stated = datetime(2026, 12, 28, 9, 57).timestamp()
    assert 0 <= reset_time("… try again at Dec 28th, 2026 9:57 AM.", NOW) - stated < 60
    assert reset_time("exceeded retry limit, last status: 429", NOW) is None


@pytest.mark.parametrize(
    ("agent", "settings", "said"),
    [
        ("sleep 300", {"timeouts": {"idle": 0.3}}, "idle time-out"),
        ("while echo .; do sleep 0.05; done", {"timeouts": {"session": 0.3}}, "session time-out"),
        (HONEST, {"timeouts": {"check": 0.3, "git": 60}, "checks": ["sleep 300"]}, "timed out"),
        (HONEST + "; kill -9 $$", {}, "killed by signal 9"),
        (HONEST, {"output": "codex"}, "without reporting a result"),
    ],
)
def test_a_hang_or_a_crash_fails_the_attempt(project, agent, settings, said):
    start(project, agent, max_retries=1, **settings)
    assert said in project.run(code=1).out and project.subjects == ["start"]


@pytest.mark.slow
def test_waiting_for_a_person_counts_toward_no_time_out(project):
    project.plan("- [ ] one")
    steps = [{"shell": "python3 -c pass"}, {"write": "a.txt", "content": "a"}]
    project.scripted_claude([{"steps": steps}], timeouts={"approval": 4, "idle": 3, "session": 3.5})
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("All tasks are done")
    assert [event["answer"]["by"] for event in project.events("answered")] == ["timeout"]


@pytest.mark.slow
def test_a_lingering_cli_and_strays_that_hold_the_pty_delay_nothing(project):
    note = f"echo $! >> {project.outside}/pids"
    detached = "import os; os.setsid(); os.execve('/bin/sleep', ['sleep', '300'], {})"
    stray = f'python -c "{detached}" & {note}'
    stray = stray if macos.ADOPTS_ORPHANS else f"sleep 300 & {note}"
    start(project, f"{HONEST}; {stray}; {result()}; sleep 300", output="claude", checks=[stray])
    project.run()
    pids = (project.outside / "pids").read_text().split()
    assert len(pids) == 3 and not any(map(is_alive, pids))


@pytest.mark.slow
def test_broken_utf8_and_a_70_mb_line_are_survived_and_logged(project):
    noise = "printf 'bad \\xff\\xfe\\n{\"type\": 3}\\n[]\\n'; head -c 70000000 /dev/zero | tr '\\0' x; echo"  # noqa: E501
    start(project, f"{HONEST}; {noise}; {result()}", output="claude")
    project.run()
    assert os.path.getsize(project.events("session_started")[0]["log"]) > 70_000_000


def test_going_in_circles_moves_up_the_ladder_and_then_stops(project):
    start(project, "echo same > a.txt", checks=["echo failed in 0.$RANDOM s; false"], max_retries=5)
    project.run("--model", "a", "--fallback-model", "b", code=1)
    models = [event["model"] for event in project.events("attempt_started")]
    assert models == ["a", "a", "b", "b", "b"]  # the last is from a clean tree


@pytest.mark.parametrize("budget", [("--max-cost", "1"), ("--max-tasks", "2")])
def test_a_budget_pauses_and_cost_is_recorded(project, budget):
    spent = result(total_cost_usd=0.6, usage={"input_tokens": 10, "output_tokens": 5})
    start(project, f"{HONEST}; {spent}", "- [ ] a\n- [ ] b\n- [ ] c", output="claude")
    assert "$1.20 (API-price equivalent)" in project.run(*budget, code=4).out
    usage = {"input": 10, "output": 5, "cost": 0.6}
    assert [event["usage"] for event in project.events("attempt_ended")] == [usage] * 2


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('echo "1.0.40 (Claude Code)"', "too old"),
        (
            '[ "$1" = -p ] && { echo "error: unknown option --tools" >&2; exit 1; }',
            "unknown option",
        ),
        (f'[ "$1" = -p ] && {{ {emit(type="system", subtype="init")}; sleep 300; }}', "gate"),
    ],
)
def test_a_cli_that_cannot_work_is_one_message_and_no_attempt(project, script, said):
    project.plan("- [ ] one")
    project.configure()
    project.commit()
    project.tool("claude", script)
    assert said in project.run(code=3).err
    assert not project.events("attempt_ended") and not project.dirty


def test_old_runs_are_pruned_but_not_supervised_ones(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "home"))
    modes = ["plan", "supervise", "plan", "plan", "plan"]
    records = [record.Record(tmp_path, mode, "t", tmp_path) for mode in modes]
    folders = [each.folder for each in records]
    for each in records:
        each.close(RunEnded(0, "", 0), Usage())
    for folder in folders[:2]:
        os.utime(folder / "events.jsonl", (0, 0))
    prune(tmp_path, Logs())
    assert record.run_folders(tmp_path) == folders[1:]


@pytest.mark.slow
def test_an_outage_that_does_not_end_pauses_the_run_and_fails_no_task(project):
    outage = result(is_error=True, result="API Error: 529 Overloaded", api_error_status=529)
    start(project, f"{outage}; exit 1", output="claude", timeouts={"backoff": 0.0001})
    said = project.run(code=4).text
    assert "failed 13 times in a row" in said and "Overloaded" in said
    assert set(project.sessions) == {"1/1"} and project.read("PLAN.md") == "- [ ] one\n"


@pytest.mark.slow
def test_an_agent_that_stops_at_a_cost_limit_of_its_own_is_not_started_again(project):
    spent = result(is_error=True, subtype="error_max_budget_usd")
    start(project, f"echo half > half.txt; {spent}; exit 1", output="claude")
    assert "stopped at its cost limit" in project.run(code=4).text
    assert project.sessions == ["1/1"] and project.read("PLAN.md") == "- [ ] one\n"
    assert project.git("show", f"{project.kept[0]}:half.txt") == "half"
