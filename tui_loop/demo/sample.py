"""The demo's sample project."""

from __future__ import annotations

import shlex
import shutil
import sys
from pathlib import Path

import tomli_w

_HERE = Path(__file__).parent


def create(project: Path, *, on_screen: bool) -> None:
    project.mkdir()
    shutil.copyfile(_HERE / "plan.md", project / "PLAN.md")
    (project / ".gitignore").write_text("__pycache__/\n")
    python = "python3" if shutil.which("python3") else shlex.quote(sys.executable)
    pause = "0.7" if on_screen else "0.02"
    agent = [sys.executable, "-I", str(_HERE / "agent.py"), str(_HERE / "script.toml"), pause]
    config = {
        "cli": "scripted",
        "checks": [f"{python} -B -m unittest -q"],
        "audit": False,
        "wrap": False,
        "push": False,
        "sandbox": {"enabled": False},  # its agent is a script, and it must run on any machine
        "timeouts": {"approval": "2m" if on_screen else "8s"},
        "agents": {"scripted": {"command": agent, "drop_in": "claude"}},
    }
    (project / "tui-loop.toml").write_text(tomli_w.dumps(config))
