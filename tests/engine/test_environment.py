"""What a session is given, and what is said when that or the account causes a failure."""

import json

import pytest

from tests.support.project import HONEST
from tui_loop.agents.account import host_of
from tui_loop.agents.claude.events import ClaudeDecoder
from tui_loop.agents.registry import agent_named
from tui_loop.config.model import Config, Environment
from tui_loop.errors import SetupFault

GATEWAY = {"ANTHROPIC_BASE_URL": "https://me:hunter2@llm.invalid/v1"}
TOKEN, KEY = {"ANTHROPIC_AUTH_TOKEN": "key-gateway"}, {"ANTHROPIC_API_KEY": "key-api"}
LOGIN = {"CLAUDE_CODE_OAUTH_TOKEN": "key-login"}


@pytest.fixture
def account(project, monkeypatch):
    def account(cli, exported, **settings):
        monkeypatch.setattr("os.environ", project.env | exported)
        return agent_named(cli, Config(**settings), project.root).account()

    return account


def keys(account):
    return {value for value in account.env.values() if value.startswith("key-")}


@pytest.mark.parametrize(
    ("exported", "billing", "given", "sends_login"),
    [
        (GATEWAY | TOKEN | KEY | LOGIN, "subscription", {"key-gateway"}, False),
        (GATEWAY | KEY | LOGIN, "subscription", {"key-login"}, True),
        (GATEWAY | KEY | LOGIN, "api", {"key-api"}, False),
        (GATEWAY | {"ANTHROPIC_AUTH_TOKEN": ""}, "api", set(), True),
        (TOKEN | LOGIN, "subscription", {"key-login"}, False),
        (
            TOKEN | {"ANTHROPIC_BASE_URL": "https://API.anthropic.com/"},
            "subscription",
            set(),
            False,
        ),
    ],
)
def test_an_address_and_its_key_travel_together(account, exported, billing, given, sends_login):
    found = account("claude", exported, billing=billing)
    assert (keys(found), found.sends_login) == (given, sends_login)
    assert "hunter2" not in found.route


def test_one_gateways_key_does_not_go_to_another(project, account):
    settings = {"env": {"ANTHROPIC_BASE_URL": "https://other.invalid"}}
    project.write(".claude/settings.json", "\ufeff" + json.dumps(settings))
    found = account("claude", GATEWAY | TOKEN)
    assert (keys(found), found.gateway, found.sends_login) == (set(), "other.invalid", True)
    with pytest.raises(SetupFault, match=r"other\.invalid"):
        account("claude", {"OPENROUTER_API_KEY": "key-r"}, billing="openrouter")


def test_openrouter_gets_no_header_of_another_gateway(account):
    exported = GATEWAY | {"ANTHROPIC_CUSTOM_HEADERS": "key-h", "OPENROUTER_API_KEY": "key-r"}
    assert keys(account("claude", exported, billing="openrouter")) == {"key-r"}


@pytest.mark.parametrize(
    ("provider", "given", "sends_login"),
    [
        ('env_key = "TEAM_KEY"', {"key-team"}, False),
        ('env_key = "OPENAI_API_KEY"', set(), False),
        ("requires_openai_auth = true", set(), True),
        ("", set(), False),
    ],
)
def test_a_codex_provider_names_its_key(project, account, provider, given, sends_login):
    text = f'model_provider = "t"\n[model_providers.t]\nbase_url = "https://t.invalid"\n{provider}'
    project.write(
        project.home / ".codex/config.toml", f"\ufeff{text}".replace("\n", "\r\n").encode()
    )
    found = account("codex", {"TEAM_KEY": "key-team", "OPENAI_API_KEY": "key-api"})
    assert (keys(found), found.gateway, found.sends_login) == (given, "t.invalid", sends_login)


def test_a_login_goes_to_no_gateway_that_is_not_trusted(project):
    project.plan("- [ ] one")
    project.agent(f"""{HONEST}; echo '{{"type": "result", "result": "ok"}}'""", output="claude")
    project.commit()
    project.env |= GATEWAY
    assert 'env.trusted_gateways = ["llm.invalid"]' in project.run(code=3).err
    assert not project.sessions
    project.configure(env={"trusted_gateways": ["https://LLM.invalid/"]})
    assert "the gateway at llm.invalid, with your login" in project.run().out
    assert host_of("llm.invalid:8443/v1") == "llm.invalid:8443"


def test_toolchain_variables_are_passed_on_but_for_secrets(account):
    plain = dict.fromkeys(["ASDF_DATA_DIR", "MISE_DATA_DIR", "GEM_HOME", "PYTHONPATH"], "/a")
    plain |= {"GOPROXY": "https://go.invalid,direct", "NIX_LDFLAGS": "-L/a", "VOLTA_HOME": "/a"}
    secret = {
        "MISE_GITHUB_TOKEN": "a",
        "NIX_CONFIG": "access-tokens = a.invalid=b",
        "PIP_INDEX_URL": "https://me:hunter2@pip.invalid",
        "DATABASE_URL": "a",
    }
    env = account("cursor", plain | secret).env
    assert plain.items() <= env.items() and not secret.keys() & env.keys()
    kept = account("cursor", secret, env=Environment(keep=["PIP_*"])).env
    assert secret.keys() & kept.keys() == {"PIP_INDEX_URL"}


def test_a_shim_that_needs_a_dropped_variable_is_a_set_up_fault(project):
    project.plan("- [ ] one")
    project.write(project.outside / "real", f"#!/bin/sh\n{HONEST}", executable=True)
    project.tool("shim", 'exec "${TEAM_TOOLS:-/nowhere}/real"')
    project.env["TEAM_TOOLS"] = str(project.outside)
    project.configure(cli="shim", agents={"shim": {"command": ["shim"]}})
    project.commit()
    assert 'env.keep = ["TEAM_TOOLS"]' in project.run(code=3).err
    assert project.read("PLAN.md") == "- [ ] one"
    project.configure(env={"keep": ["TEAM_TOOLS"]})
    project.run()


@pytest.mark.parametrize(
    "script",
    [
        "echo KeyError: DATABASE_URL or NEVER_SET; exit 1",
        """echo '{"status": "blocked", "reason": "No DATABASE_URL."}' > $TUI_LOOP_REPORT""",
    ],
)
def test_a_failure_that_names_a_dropped_variable_names_env_keep(project, script):
    project.plan("- [ ] one")
    project.env["DATABASE_URL"] = "hunter2"
    project.agent(script, max_retries=1)
    project.commit()
    said = project.run(code=1).text
    assert 'env.keep = ["DATABASE_URL"]' in said and "hunter2" not in said


@pytest.mark.parametrize(
    ("answered", "result", "kind"),
    [
        (False, {"api_error_status": 400, "result": "Organisation gesperrt"}, "setup"),
        (False, {"result": "API Error: 402 no credit"}, "setup"),
        (True, {"api_error_status": 403, "result": "no"}, "setup"),
        (True, {"api_error_status": 400, "result": "bad tool result"}, "failed"),
        (False, {"api_error_status": 400, "result": "maximum context length is 8192"}, "failed"),
        (False, {"api_error_status": 413, "result": "no"}, "failed"),
        (False, {"result": "You're out of extra usage · resets 11pm"}, "limit"),
    ],
)
def test_a_refusal_is_told_by_its_kind(tmp_path, answered, result, kind):
    answer = {"type": "assistant", "message": {"usage": {"output_tokens": 1}, "content": []}}
    decoder = ClaudeDecoder(tmp_path, wrapped=True)
    for event in [answer] * answered + [{"type": "result", "is_error": True, **result}]:
        list(decoder.feed(json.dumps(event).encode()))
    assert decoder.fault(1).kind == kind


@pytest.mark.parametrize("command", [["./agent.sh"], ["sh", "agent.sh"]])
def test_an_agent_named_by_a_relative_path_need_not_be_committed(project, command):
    project.plan("- [ ] One\n")
    project.configure(cli="mine", agents={"mine": {"command": command}})
    project.commit()
    project.write("agent.sh", "#!/bin/sh\npwd > where.txt\n", executable=True)

    project.run()

    assert project.files_in() == ["PLAN.md", "where.txt"] and project.dirty == ["?? agent.sh"]
    assert project.read("where.txt") != f"{project.root}\n"
