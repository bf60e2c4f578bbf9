"""What an agent's own files and output hold never crashes its backend."""

import resource
import sys

import pytest

from tests.support.attaching import release
from tests.support.project import start, wait_for
from tui_loop.agents.account import gateway_of
from tui_loop.agents.registry import agent_named
from tui_loop.config.model import AgentSettings, Config


def test_an_address_that_cannot_be_parsed_is_a_gateway_and_keeps_its_password():
    gateway = gateway_of("https://me:hunter2@[broken/v1", "api.openai.com")
    assert "broken" in gateway and "hunter2" not in gateway


def test_a_broken_config_is_left_for_codex_to_report(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)
    project.write(project.home / ".codex/config.toml", "model_provider = ")
    assert not agent_named("codex", Config(), project.root).account().gateway


def test_a_command_with_an_open_quote_is_shown_as_it_is(tmp_path):
    item = {"id": "1", "type": "command_execution", "command": "bash -lc 'echo"}
    decoder = agent_named("codex", Config()).decoder(tmp_path)
    (shown,) = decoder.handle({"type": "item.started", "item": item})
    assert shown.text == "bash -lc 'echo"


def test_a_program_that_is_gone_names_no_variable(project, monkeypatch):
    monkeypatch.setattr("os.environ", project.env)
    config = Config(agents={"mine": AgentSettings(command=["./gone"])})
    assert agent_named("mine", config, project.root).dropped_by_launcher() == []


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits another process's files")
def test_a_disk_that_fills_under_the_sessions_log_keeps_the_work_and_blames_no_task(project):
    floods = """
        echo half > draft.txt
        until [ -e "$OUT/go" ]; do sleep 0.05; done
        head -c 3000000 /dev/zero | tr '\\0' x; sleep 300
    """
    start(project, "- [ ] One\n", floods)
    process = project.start()
    wait_for(lambda: project.sessions)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))
    release(project)
    result = project.finish(process)
    assert result.code == 3 and "The disk is full" in result.err, result
    assert project.read("PLAN.md") == "- [ ] One\n"
    assert project.git("show", f"{project.kept[0]}:draft.txt") == "half"
