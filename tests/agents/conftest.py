"""The real Claude Code and Codex, from the project's own npm install, on a scripted model."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.project import Project
from tests.support.scripted_model import ScriptedModel

CLIS = Path(__file__).parents[2] / ".agent-clis/node_modules/.bin"
_CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
wire_api = "responses"
env_key = "{key}"
{provider}
[analytics]
enabled = false
[features]
plugins = false
apps = false
"""


class Model:
    """The scripted model that the project's sessions talk to."""

    def __init__(self, project):
        self._project = project
        self._log = project.outside / "requests.jsonl"
        self.server = ScriptedModel({"rules": []}, log=self._log)
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    def script(self, *rules):
        self.server.rules = list(rules)

    def configure_codex(self, provider="", key="CODEX_API_KEY"):
        text = _CODEX_CONFIG.format(url=self.server.url, provider=provider, key=key)
        self._project.write(self._project.home / ".codex/config.toml", text)

    @property
    def requests(self):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [entry for entry in map(json.loads, lines) if "body" in entry]


@pytest.fixture
def project(tmp_path):
    """Every run here starts cold, as a user's does."""
    made = Project(tmp_path)
    yield made
    made.close()


@pytest.fixture
def model(project):
    assert (CLIS / "claude").exists(), "run these tests with: make test-agents"
    scripted = Model(project)
    scripted.configure_codex()
    tools = project.home / "bin"
    for name, target in (("claude", CLIS / "claude"), ("codex", CLIS / "codex")):
        (tools / name).unlink(missing_ok=True)
        (tools / name).symlink_to(target)
    (tools / "node").symlink_to(shutil.which("node"))
    scratch = project.home / "tmp"
    scratch.mkdir()
    project.env |= {
        "ANTHROPIC_BASE_URL": scripted.server.url,
        "ANTHROPIC_API_KEY": "dummy",
        "CODEX_API_KEY": "dummy",
        "CLAUDE_CODE_TMPDIR": str(scratch),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "DISABLE_TELEMETRY": "1",
    }
    project.configure(billing="api")
    yield scripted
    scripted.server.shutdown()
    scripted.server.server_close()
