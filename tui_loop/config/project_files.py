"""The files of a project that can grant a right, each with its reader."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import product
from pathlib import Path

from tui_loop import limits
from tui_loop.config import agent_settings, mcloop
from tui_loop.config.base import Table
from tui_loop.config.load import PROJECT_FILE, read_toml
from tui_loop.config.model import Config
from tui_loop.config.rights import WHOLE_FILE
from tui_loop.documents import parse_json, parse_toml
from tui_loop.files import open_file, read_text

Reader = Callable[[Path], Table]

# Claude Code takes these from a project with no question of its own, when it runs for us.
_OF_CLAUDE_CODE = (
    *("env", "sandbox", "apiKeyHelper", "otelHeadersHelper"),
    *("awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"),
)
# In the settings of any other agent, all but these keys need trust.
_HARMLESS_ELSEWHERE = ("$schema", "version", "theme", "model", "model_reasoning_effort")


def own_readers(project: Path, config: Config) -> list[tuple[Path, Reader]]:
    """Return the files that tui-loop reads. A reader also takes an earlier version's path."""
    found: dict[Path, Reader] = {
        project / PROJECT_FILE: read_toml,
        **mcloop.project_readers(project),
        project / ".mcp.json": partial(_started_servers, config.permissions.allow),
    }
    return [(path, reader) for path, reader in found.items() if path.is_file()]


def agents_readers(
    project: Path, root: Path, config: Config, agents: Iterable[str]
) -> list[tuple[Path, Reader]]:
    """Return the files that these agents read, in the project and in the folders up to `root`."""
    above = (folder for folder in project.parents if folder.is_relative_to(root))
    folders = [folder for folder in (project, *above) if folder != Path.home()]
    kinds = {kind for agent in agents for kind in _kinds_of(agent, config)}
    found: list[tuple[Path, Reader]] = []
    for kind, patterns in agent_settings.READ_BY.items():
        if kind in kinds:
            for folder, pattern in product(folders, patterns.split()):
                files = filter(Path.is_file, sorted(folder.glob(pattern)))
                found += ((file, partial(_agents_settings, kind, file.suffix)) for file in files)
    return found


def configured_agents(config: Config) -> list[str]:
    roles = (config.supervise.planner, config.supervise.executor, config.reviewer)
    named = (config.cli, config.fallback_cli, config.judge_cli, *(role.cli for role in roles))
    return [name for name in named if name]


def _kinds_of(agent: str, config: Config) -> set[str]:
    """Return the built-in agents that this name may stand for."""
    if settings := config.agents.get(agent):
        programs = (Path(word).name for word in settings.command)
        return {agent, settings.drop_in or settings.output, *programs}
    return {agent}


def _agents_settings(kind: str, suffix: str, path: Path) -> Table:
    """Return what needs trust in an agent's own file.

    A program, or a file that we cannot parse, is accepted as a whole: the agent may still read it.
    """
    parse = parse_toml if suffix == ".toml" else parse_json
    try:
        with suppress(ValueError):
            text = read_text(path, limits.SETTINGS)
            if not text.strip():
                return {}
            if isinstance(table := parse(text), dict):
                return _needing_trust(kind, table)
        from hashlib import file_digest

        with open_file(path) as file:
            return {WHOLE_FILE: file_digest(file, "sha256").hexdigest()[:32]}
    except OSError:  # then the agent cannot read it either
        return {}


def _needing_trust(kind: str, table: Table) -> Table:
    if kind == "claude":
        return {key: value for key, value in table.items() if key in _OF_CLAUDE_CODE}
    # They go under the agent's name, so that none passes for one of ours.
    return {kind: {key: value for key, value in table.items() if key not in _HARMLESS_ELSEWHERE}}


def _json(path: Path) -> Table:
    try:
        data = parse_json(read_text(path, limits.SETTINGS))
    except (OSError, ValueError):  # the rulebook warns that nothing in it applies
        return {}
    return data if isinstance(data, dict) else {}


def _started_servers(allow: list[str], path: Path) -> Table:
    """Return the MCP servers that an allow rule names. No other is started."""
    named = {rule.strip().split("__")[1] for rule in allow if rule.strip().startswith("mcp__")}
    servers = _json(path).get("mcpServers") if named else None
    if not isinstance(servers, dict):
        return {}
    started = {name: how for name, how in servers.items() if re.sub(r"[^\w-]", "_", name) in named}
    return {"mcpServers": started}
