import json
import os

import pytest

from tui_loop.config.model import Config, Permissions
from tui_loop.gate.call import Call
from tui_loop.gate.policy import Policy

FILES = {
    "PLAN.md": "- [ ] Task\n",
    "README.md": "x\n",
    "tui-loop.toml": "",
    ".env": "x=swordfish\n",
    ".env.example": "x=\n",
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/config": "",
    "run_tests.sh": "",
    "src/a.py": "x = 1\n",
    "src/b.py": "x = 2\n",
    "src/__pycache__/a.pyc": "",
    "sub/c.txt": "x\n",
    "tests/test_a.py": "",
    "certs/server.key": "x swordfish\n",
    "node_modules/.bin/vitest": "",
}


class Scene:
    """A project with secrets and links in it, and a folder beside it."""

    def __init__(self, folder):
        self.root, self.home, self.outside = (folder / n for n in ("project", "home", "outside"))
        for name, text in FILES.items():
            self.write(self.root / name, text)
        self.write(self.outside / "notes.txt", "x swordfish\n")
        self.write(self.home / ".ssh/config", "x swordfish\n")
        (self.root / "links").mkdir()
        for name, target in (("out", self.outside), ("env", "../.env"), ("plan", "../PLAN.md")):
            os.symlink(target, self.root / "links" / name)

    def write(self, path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(text))

    def policy(self, allow=(), deny=(), checks=(), **options):
        config = Config(permissions=Permissions(allow=list(allow), deny=list(deny)))
        return Policy(config, self.root, self.root, self.root / "PLAN.md", checks, **options)

    def shell(self, line, **options):
        return self.tool("Bash", {"command": line}, **options)

    def verdicts(self, lines, **options):
        judge = self.policy(**options).judge
        return {line: judge(Call("Bash", {"command": line}, self.root)) for line in lines}

    def tool(self, name, given, **options):
        return self.policy(**options).judge(Call(name, given, self.root))


@pytest.fixture
def scene(tmp_path, monkeypatch):
    made = Scene(tmp_path.resolve())
    monkeypatch.setenv("HOME", str(made.home))
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME"):
        monkeypatch.delenv(name, raising=False)
    return made
