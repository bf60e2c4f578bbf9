"""The real agent CLIs, from the project's own npm install, on a scripted model."""

import json
import shutil
import threading
from pathlib import Path

import pytest

from tests.support.scripted_model import ScriptedModel

CLIS = (Path(__file__).parents[2] / ".agent-clis/node_modules/.bin").resolve()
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

    def configure_opencode_and_copilot(self):
        options = {"baseURL": f"{self.server.url}/v1", "apiKey": "{env:TEAM_MODEL_KEY}"}
        config = {
            "model": "anthropic/claude-sonnet-4-5",
            "enabled_providers": ["anthropic"],
            "provider": {"anthropic": {"options": options}},
        }
        project = self._project
        project.write(project.home / ".config/opencode/opencode.json", json.dumps(config))
        off = ("MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        project.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off} | {
            "TEAM_MODEL_KEY": "dummy",
            "npm_config_offline": "true",
            "COPILOT_PROVIDER_BASE_URL": self.server.url,
            "COPILOT_PROVIDER_TYPE": "anthropic",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_MODEL": "claude-sonnet-4.5",
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
        }

    @property
    def requests(self):
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        return [entry for entry in map(json.loads, lines) if "body" in entry]


@pytest.fixture
def model(project, tmp_path_factory):
    assert (CLIS / "claude").exists(), "run these tests with: make test-agents"
    scripted = Model(project)
    scripted.configure_codex()
    scripted.configure_opencode_and_copilot()
    tools = project.home / "bin"
    programs = {name: CLIS / name for name in ("claude", "codex", "copilot")}
    # OpenCode's own launcher is made by an install script, which npm may not have run.
    programs["opencode"] = min(CLIS.parent.glob("opencode-*-*/bin/opencode"))
    for name, target in programs.items():
        (tools / name).unlink(missing_ok=True)
        (tools / name).symlink_to(target)
    (tools / "node").symlink_to(shutil.which("node"))
    # Copilot unpacks 200 MB of itself into its cache, so the tests of one worker share that.
    (unpacked := tmp_path_factory.getbasetemp() / "copilot").mkdir(exist_ok=True)
    (project.home / ".cache").mkdir(exist_ok=True)
    (project.home / ".cache/copilot").symlink_to(unpacked)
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
        "SHELL": shutil.which("bash"),  # or Claude Code takes zsh, on a machine that has it
    }
    project.configure(billing="api")
    yield scripted
    scripted.server.shutdown()
    scripted.server.server_close()
