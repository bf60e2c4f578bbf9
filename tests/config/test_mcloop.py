import json

import pytest

from tui_loop.config import mcloop
from tui_loop.config.load import load


@pytest.fixture
def settings(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)

    def read(data):
        project.write(project.home / ".mcloop/config.json", json.dumps(data))
        return load(project.root), " ".join(mcloop.warnings(project.root))

    return read


def test_a_chain_becomes_the_agent_and_its_fallbacks(settings):
    chain = [
        {"cli": "claude", "model": "off", "enabled": False},
        {"cli": "claude", "model": "opus", "comment": "first"},
        {"cli": "codex", "model": "gpt-5"},
        {"cli": "claude", "model": "sonnet"},
    ]
    config, warned = settings({"chain": chain, "env_passthrough": ["X"]})
    assert (config.model, config.fallback_model, config.fallback_cli) == ("opus", "sonnet", "codex")
    assert config.env.keep == ["X"]
    assert "does not support chain[2].model, and" in warned


def test_another_providers_model_is_named_and_not_sent_to_the_agent(settings):
    config, warned = settings({"model": "sonnet", "executor": {"model": "a/b", "provider": "a"}})
    assert config.model == "sonnet" and "executor.model, executor.provider" in warned


@pytest.mark.parametrize(("backend", "cli"), [("claude_code", "claude"), ("rest", None)])
def test_reviewer_backends(settings, backend, cli):
    config, warned = settings({"reviewer": {"enabled": True, "backend": backend, "model": "m"}})
    assert (config.reviewer.cli, warned) == (cli, "")


def test_orchestra_is_named_as_not_used(settings, project):
    project.write(project.home / ".orchestra/config.json", "{}")
    assert "does not use Orchestra" in settings({})[1]
