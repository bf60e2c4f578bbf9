"""The files of a project that can grant a right, each with its reader."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from tui_loop import limits
from tui_loop.config import mcloop
from tui_loop.config.base import Table
from tui_loop.config.load import PROJECT_FILE, read_toml
from tui_loop.config.model import Config
from tui_loop.documents import parse_json
from tui_loop.files import read_text

Reader = Callable[[Path], Table]

# Claude Code takes these from a project with no question of its own, when it runs for us.
_OF_CLAUDE_CODE = (
    *("env", "sandbox", "apiKeyHelper", "otelHeadersHelper"),
    *("awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
)


def readers(project: Path, config: Config) -> dict[Path, Reader]:
    """Return those of the files that are there. A reader also takes an earlier version's path."""
    found: dict[Path, Reader] = {
        project / PROJECT_FILE: read_toml,
        **mcloop.project_readers(project),
        project / ".mcp.json": partial(_started_servers, config.permissions.allow),
    }
    if project != Path.home():
        found[project / ".claude/settings.json"] = _claude_settings
        found[project / ".claude/settings.local.json"] = _claude_settings
    return {path: reader for path, reader in found.items() if path.is_file()}


def _json(path: Path) -> Table:
    try:
        data = parse_json(read_text(path, limits.SETTINGS))
    except (OSError, ValueError):  # the rulebook warns that nothing in it applies
        return {}
    return data if isinstance(data, dict) else {}


def _claude_settings(path: Path) -> Table:
    return {key: value for key, value in _json(path).items() if key in _OF_CLAUDE_CODE}


def _started_servers(allow: list[str], path: Path) -> Table:
    """Return the MCP servers that an allow rule names. No other is started."""
    named = {rule.strip().split("__")[1] for rule in allow if rule.strip().startswith("mcp__")}
    servers = _json(path).get("mcpServers") if named else None
    if not isinstance(servers, dict):
        return {}
    started = {name: how for name, how in servers.items() if re.sub(r"[^\w-]", "_", name) in named}
    return {"mcpServers": started}
