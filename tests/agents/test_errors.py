"""Each error that a service can give, as the real CLIs report it."""

import signal
import time

import psutil
import pytest

from tests.support.macos import DETACHED
from tests.support.project import is_alive, wait_for

WRITE = {"write": "a.txt", "content": "a\n"}
SECOND = {"write": "b.txt", "content": "b\n"}


def anthropic(status, kind, message="scripted", **more):
    body = {"type": "error", "error": {"type": kind, "message": message}}
    return {"status": status, "body": body, **more}


def openai(status, **error):
    return {"status": status, "body": {"error": {"message": "scripted", **error}}}


def usage_limit(cli, resets_in):
    at = int(time.time() + resets_in)
    if cli == "codex":
        return openai(429, type="usage_limit_reached", resets_at=at) | {"times": 1}
    headers = {
        "anthropic-ratelimit-unified-status": "rejected",
        "anthropic-ratelimit-unified-reset": at,
        "anthropic-ratelimit-unified-representative-claim": "five_hour",
    }
    return anthropic(429, "rate_limit_error", headers=headers, times=1)


def start(project, model, cli, *steps, **timeouts):
    project.plan("- [ ] Do it")
    timeouts = {"limit_poll": 0.2, "backoff": 0.2} | timeouts
    project.configure(cli=cli, max_retries=1, timeouts=timeouts)
    project.commit()
    project.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    model.configure_codex("request_max_retries = 0\nstream_max_retries = 0")
    resumed = {"match": "cut short by the service", "steps": [SECOND]}
    model.script(resumed, {"match": "Do it", "steps": list(steps)})


def on_subscription(project):
    trusted = {"trusted_gateways": [project.env["ANTHROPIC_BASE_URL"]]}
    project.configure(billing="subscription", env=trusted)
    project.commit()
    project.env["CLAUDE_CODE_OAUTH_TOKEN"] = "dummy"


@pytest.mark.parametrize(
    ("cli", "error", "said"),
    [
        ("claude", anthropic(401, "authentication_error", "invalid x-api-key"), "_API_KEY"),
        (
            "claude",
            anthropic(400, "invalid_request_error", "Your credit balance is too low"),
            "credit",
        ),
        ("claude", anthropic(404, "not_found_error", "model: nonesuch"), "--model"),
        ("codex", openai(401), "the key in CODEX_API_KEY"),
        ("codex", openai(429, type="insufficient_quota", code="insufficient_quota"), "credit"),
        (
            "codex",
            openai(400, code="model_not_found", message="The model x does not exist"),
            "--model",
        ),
    ],
)
def test_a_set_up_fault_is_exit_3_and_spends_no_attempt(project, model, cli, error, said):
    start(project, model, cli, {"error": error})
    assert said in project.run(code=3).err
    assert not project.events("attempt_ended") and not project.dirty


def test_a_refused_key_is_not_retried_for_three_minutes(project, model):
    start(project, model, "claude", {"error": anthropic(401, "authentication_error")})
    del project.env["CLAUDE_CODE_MAX_RETRIES"]
    assert "the key is right" in project.run(code=3).err and len(model.requests) < 5


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_logged_out_even_with_a_key_in_the_environment(project, model, cli):
    start(project, model, cli, WRITE)
    project.configure(billing="subscription")
    assert 'billing = "api"' in project.run(code=3).err and not model.requests


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_rejected_flag(project, model, cli):
    start(project, model, cli, WRITE)
    project.tool("wrapper", f'exec {cli} "$@" --no-such-flag')
    project.configure(agents={cli: {"command": ["wrapper"]}})
    assert "--no-such-flag" in project.run(code=3).err


@pytest.mark.parametrize(
    ("cli", "error", "state"),
    [
        ("claude", anthropic(429, "rate_limit_error"), "limited"),
        ("claude", anthropic(529, "overloaded_error"), "retrying"),
        ("claude", anthropic(500, "api_error"), "retrying"),
        ("codex", openai(429), "limited"),
        ("codex", openai(500), "retrying"),
        ("codex", openai(503, code="server_is_overloaded"), "retrying"),
    ],
)
def test_a_limit_or_an_outage_is_waited_out_in_the_same_session(project, model, cli, error, state):
    start(project, model, cli, WRITE, {"error": error})
    project.run()
    assert state in [event["state"] for event in project.events("state_changed")]
    assert project.files_in() == ["PLAN.md", "a.txt", "b.txt"]
    assert len(project.events("attempt_started")) == 1
    assert "a.txt" in str(model.requests[-1]["body"])


def test_claudes_usage_limit_is_waited_out_across_a_restart(project, model):
    start(project, model, "claude", WRITE, {"error": usage_limit("claude", 12)}, limit_poll=600)
    on_subscription(project)
    process = project.start()
    until = wait_for(lambda: [e["until"] for e in project.events("state_changed") if e["until"]])[0]
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130 and not project.dirty

    project.run()
    assert project.events("session_started")[0]["time"] >= until
    assert project.files_in() == ["PLAN.md", "a.txt", "b.txt"]
    assert "a.txt" in str(model.requests[-1]["body"])


@pytest.mark.parametrize("cli", ["claude", "codex"])
@pytest.mark.parametrize("hours", [2, 72])
def test_the_stated_reset_time_is_read(project, model, cli, hours):
    expected = time.time() + hours * 3600
    start(project, model, cli, {"error": usage_limit(cli, hours * 3600)})
    if cli == "claude":
        on_subscription(project)
    process = project.start()
    until = wait_for(lambda: [e["until"] for e in project.events("state_changed") if e["until"]])[0]
    assert abs(until - expected) < 60
    process.terminate()
    project.finish(process)


def test_the_other_agent_carries_on_during_a_limit(project, model):
    start(project, model, "codex", WRITE | {"error": usage_limit("codex", 7200)})
    project.run("--fallback-cli", "claude")
    assert [event["agent"] for event in project.events("session_started")] == ["codex", "claude"]


@pytest.mark.parametrize(
    ("cli", "error"),
    [
        (
            "claude",
            anthropic(400, "invalid_request_error", "prompt is too long: 300000 tokens > 200000"),
        ),
        ("codex", openai(400, code="context_length_exceeded")),
    ],
)
def test_a_prompt_that_is_too_long_fails_the_attempt(project, model, cli, error):
    start(project, model, cli, {"error": error})
    project.refuses({"claude": "too long", "codex": "context window"}[cli])
    assert project.read("PLAN.md") == "- [!] Do it"


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_silent_service_meets_the_idle_time_out(project, model, cli):
    start(project, model, cli, {"stall": 60}, idle=5)
    assert "idle time-out" in project.run(code=1).out


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_a_refused_connection_backs_off(project, model, cli):
    start(project, model, cli, WRITE, idle=8)
    model.server.shutdown()
    model.server.server_close()
    process = project.start()
    wait_for(lambda: "retrying" in [event["state"] for event in project.events("state_changed")])
    assert not project.events("attempt_ended")
    process.terminate()
    project.finish(process)


@pytest.mark.parametrize("cli", ["claude", "codex"])
def test_nothing_survives_kill_nine(project, model, cli):
    running = project.outside / "running"
    command = f"{DETACHED} & touch {running}; sleep 300"
    start(project, model, cli, {"shell": "./slow.sh"})
    project.write("slow.sh", f"#!/bin/sh\n{command}\n", executable=True)
    project.configure(checks=["./slow.sh"])
    project.commit()
    process = project.start()
    wait_for(running.exists)
    family = [child.pid for child in psutil.Process(process.pid).children(recursive=True)]
    process.kill()
    assert len(family) > 3
    wait_for(lambda: not any(map(is_alive, family)))
