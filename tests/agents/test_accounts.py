"""Gateways, keys and account faults, with the real CLIs. The scripted model plays the gateway."""

import json

import pytest

from tests.agents.test_errors import WRITE, anthropic, openai, start
from tests.support.project import exit_code

LOGIN = "dummy-login"


def signed_in(project, model):
    """A stored claude.ai login, a gateway's address, and no key."""
    project.configure(billing=None)
    start(project, model, "claude", WRITE)
    del project.env["ANTHROPIC_API_KEY"]
    login = {"accessToken": LOGIN, "expiresAt": 4102444800000, "scopes": ["user:inference"]}
    project.write(project.home / ".claude/.credentials.json", json.dumps({"claudeAiOauth": login}))


def sent(project):
    log = project.outside / "requests.jsonl"
    return log.read_text() if log.exists() else ""


@pytest.mark.parametrize("address_in", ["environment", "settings"])
def test_a_gateway_gets_its_own_key_model_and_headers(project, model, address_in):
    signed_in(project, model)
    project.env |= {
        "ANTHROPIC_AUTH_TOKEN": "dummy-team",
        "ANTHROPIC_MODEL": "team-small",
        "ANTHROPIC_CUSTOM_HEADERS": "x-team: blue",
    }
    if address_in == "settings":
        env = {"ANTHROPIC_BASE_URL": project.env.pop("ANTHROPIC_BASE_URL")}
        project.write(project.home / ".claude/settings.json", json.dumps({"env": env}))
    route = f"the gateway at 127.0.0.1:{model.server.server_port}, with the key in ANTHROPIC_AUTH"
    assert route in project.run().out
    request = model.requests[0]
    assert request["headers"]["authorization"] == "Bearer dummy-team"
    assert (request["headers"]["x-team"], request["body"]["model"]) == ("blue", "team-small")
    assert f"billed by {route}" in project.run("doctor").out
    assert LOGIN not in sent(project)


def test_a_login_goes_to_a_gateway_only_after_a_yes(project, model):
    signed_in(project, model)
    assert "Your login would go to the gateway" in project.run("doctor").out
    assert "ANTHROPIC_AUTH_TOKEN" in project.run(code=3).err
    assert LOGIN not in sent(project)
    child = project.at_terminal("--no-tui")
    child.expect("Send your claude login")
    child.expect("No")
    child.sendline("y")
    assert exit_code(child) == 0
    assert model.requests[0]["headers"]["authorization"] == f"Bearer {LOGIN}"


def test_a_codex_provider_gets_its_key_and_headers(project, model):
    project.configure(billing=None)
    start(project, model, "codex", {"shell": "echo key=$TEAM_KEY > a.txt"})
    model.configure_codex('env_http_headers = { "x-team" = "TEAM_NAME" }', key="TEAM_KEY")
    assert "Set TEAM_KEY" in project.run("doctor", code=3).out
    said = project.run(code=3).err
    assert "TEAM_KEY" in said and "codex login" not in said

    project.env |= {"TEAM_KEY": "dummy-team", "TEAM_NAME": "blue"}
    assert "with the key in TEAM_KEY" in project.run("doctor").out
    project.run()
    headers = model.requests[0]["headers"]
    assert (headers["authorization"], headers["x-team"]) == ("Bearer dummy-team", "blue")
    assert project.read("a.txt") == "key=\n"


def reached(kind):
    headers = {"x-codex-rate-limit-reached-type": kind}
    return openai(429, type="usage_limit_reached") | {"headers": headers}


@pytest.mark.parametrize(
    ("cli", "error"),
    [
        (
            "claude",
            anthropic(403, "permission_error", "OAuth is not allowed for this organization"),
        ),
        ("claude", anthropic(400, "invalid_request_error", "This organization has been disabled.")),
        ("claude", anthropic(400, "invalid_request_error", "Bitte neue Bedingungen annehmen.")),
        ("claude", anthropic(402, "gateway_error", "The team's budget is spent.")),
        ("codex", openai(429, type="usage_not_included")),
        ("codex", reached("workspace_member_credits_depleted")),
        ("codex", reached("workspace_owner_usage_limit_reached")),
        ("codex", openai(400, code="account_deactivated")),
        ("codex", openai(403)),
    ],
)
def test_an_account_fault_is_one_session_and_leaves_the_box_open(project, model, cli, error):
    start(project, model, cli, {"error": error})
    assert "cannot work" in project.run(code=3).err
    assert len(project.events("session_started")) == 1 and not project.events("attempt_ended")
    assert project.read("PLAN.md") == "- [ ] Do it"
