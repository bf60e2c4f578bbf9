import pytest

from tui_loop.agents.registry import agent_named
from tui_loop.config.model import Config
from tui_loop.errors import SetupFault

KEYS = {"ANTHROPIC_API_KEY": "key-a", "OPENAI_API_KEY": "key-o", "OPENROUTER_API_KEY": "key-r"}


@pytest.fixture(autouse=True)
def keys(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env | KEYS | {"TELEGRAM_BOT_TOKEN": "key-t"})
    monkeypatch.chdir(project.root)


@pytest.mark.parametrize(
    ("cli", "billing", "expected"),
    [
        ("claude", "subscription", {}),
        ("codex", "subscription", {}),
        ("claude", "api", {"ANTHROPIC_API_KEY": "key-a"}),
        ("codex", "api", {"CODEX_API_KEY": "key-o"}),
        ("claude", "openrouter", {"ANTHROPIC_AUTH_TOKEN": "key-r"}),
        ("codex", "openrouter", {"OPENROUTER_API_KEY": "key-r"}),
    ],
)
def test_a_session_gets_the_key_that_it_is_billed_by_and_no_other(cli, billing, expected):
    env = agent_named(cli, Config(billing=billing)).environment()
    assert {name: value for name, value in env.items() if value.startswith("key-")} == expected


def test_openrouter_without_its_key_is_a_set_up_fault(monkeypatch):
    monkeypatch.delenv("OPENROUTER_API_KEY")
    with pytest.raises(SetupFault, match="OPENROUTER_API_KEY"):
        agent_named("claude", Config(billing="openrouter")).environment()


def test_an_unknown_model_only_warns(project):
    assert agent_named("claude", Config()).knows_model("opus[1m]")
    project.plan("- [ ] one")
    project.scripted_claude([{"steps": [{"write": "a.txt", "content": "a"}]}])
    assert "'sonet' is not a model known" in project.run("--model", "sonet").out
