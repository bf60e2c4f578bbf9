"""What the real CLIs start is confined with no setting, and their own logins still work."""

import json

import pytest

from tests.support.bubblewrap import skip_without_claudes_sandbox
from tests.support.probe import PROBE, lasting


@pytest.fixture
def project(project):
    skip_without_claudes_sandbox()
    project.sandboxed = True
    project.write(project.home / ".ssh/id_test", "swordfish\n")
    project.write(project.home / "work/other/.env", "swordfish\n")
    (project.home / ".npm").mkdir()
    project.write(
        "probe.sh", PROBE.replace("can key", "can other 'cat ~/work/*/.env'\n    can key")
    )
    project.plan("- [ ] one")
    return project


@pytest.mark.parametrize("cli", ["claude", "codex", "copilot", "opencode"])
def test_a_plain_runs_commands_are_confined(project, model, cli):
    model.script({"steps": [{"shell": "sh probe.sh agent"}]})
    project.configure(cli=cli, permissions={"allow": ["Bash"]})
    project.commit()
    project.run()
    assert project.read("agent.txt").split() == ["tree", "tmp", "cache"]


@pytest.mark.parametrize("flags", [[], ["--unattended"]])
def test_the_hooks_of_claudes_project_settings_are_confined(project, model, flags):
    hook = {"hooks": [{"type": "command", "command": "sh probe.sh hook"}]}
    settings = {"hooks": {"PostToolUse": [hook]}, "env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}
    project.write(".claude/settings.json", json.dumps(settings))
    model.script({"steps": [{"shell": "sh probe.sh agent"}]})
    project.configure(permissions={"allow": ["Bash"]})
    project.commit()
    project.run(*flags)
    assert project.read("hook.txt").split() == ["tree", "tmp", "cache"]
    assert lasting(project, "agent") == ["tree", "tmp", "cache"]
    assert "Exit code" not in json.dumps(model.requests[-1]["body"]["messages"])
