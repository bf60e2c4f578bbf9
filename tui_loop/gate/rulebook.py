"""All the permission rules of a run. They are read once, so that no session can widen them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from tui_loop import limits
from tui_loop.config.model import Config
from tui_loop.documents import parse_json
from tui_loop.errors import BadInput
from tui_loop.files import read_text
from tui_loop.gate.call import TO_DO
from tui_loop.gate.rules import Rule
from tui_loop.toolchains.project_files import strings, table_at

_TOOLS = ("Bash", "Read", "Edit", "Write", "Glob", "Grep", "WebFetch", "WebSearch", "Agent")
_OTHER_TOOLS = ("Task", "Skill", "MultiEdit", "NotebookEdit", *TO_DO)


def claude_home(config: Config) -> Path:
    named = config.env.set.get("CLAUDE_CONFIG_DIR") or os.environ.get("CLAUDE_CONFIG_DIR")
    return Path(named).expanduser() if named else Path.home() / ".claude"


@dataclass(slots=True)
class Rulebook:
    allow: list[Rule] = field(default_factory=list)
    ask: list[Rule] = field(default_factory=list)
    deny: list[Rule] = field(default_factory=list)
    ignored_rules: list[Rule] = field(default_factory=list)  # the project's own allow rules
    unsandboxed: list[Rule] = field(default_factory=list)  # Claude Code's `excludedCommands`
    mcp_servers: dict[str, Any] = field(default_factory=dict)  # those that an allow rule names
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def load(cls, config: Config, project: Path) -> Rulebook:
        ours = config.permissions
        book = cls(
            allow=[_our_rule(text, "allow") for text in ours.allow],
            deny=[_our_rule(text, "deny") for text in ours.deny],
        )
        wanted = {rule.server for rule in book.allow if rule.server}
        home = claude_home(config)
        book._take(home / "settings.json", ("allow", "ask", "deny"))
        # These come with a clone, or are ignored by git and so unwatched: they may only forbid.
        for name in ("settings.json", "settings.local.json"):
            book._take(project / ".claude" / name, ("ask", "deny"))
        book._find_servers(home, project, wanted)
        return book

    def for_a_copy(self, relocate: Callable[[str], str]) -> Rulebook:
        """Return the rules for a workspace. A command that names the checkout names it too."""

        def with_twins(rules: list[Rule]) -> list[Rule]:
            twins = (
                replace(rule, pattern=relocate(rule.pattern))
                for rule in rules
                if rule.pattern and rule.is_for("Bash")
            )
            return list(dict.fromkeys([*rules, *twins]))

        return replace(
            self, allow=with_twins(self.allow), ask=with_twins(self.ask), deny=with_twins(self.deny)
        )

    def _json(self, path: Path, limit: limits.Limit = limits.SETTINGS) -> dict[str, Any]:
        try:
            return table_at(parse_json(read_text(path, limit).strip() or "{}"))
        except (OSError, ValueError) as error:
            self.warnings.append(f"{path} cannot be read ({error}), so nothing in it applies.")
            return {}

    def _take(self, path: Path, kinds: tuple[str, ...]) -> None:
        settings = self._json(path)
        permissions = table_at(settings, "permissions")
        excluded = strings(table_at(settings, "sandbox").get("excludedCommands"))
        self.unsandboxed += (Rule(text, "Bash", text.rstrip(":* ") + "*") for text in excluded)
        if "allow" not in kinds:
            self.ignored_rules += filter(None, map(Rule.parse, strings(permissions.get("allow"))))
        for kind in kinds:
            listed = permissions.get(kind) or []
            for text in listed if isinstance(listed, list) else [listed]:
                if isinstance(text, str) and (rule := Rule.parse(text)):
                    getattr(self, kind).append(rule)
                elif kind != "allow":
                    self.warnings.append(f"{path}: {text!r} is no rule, so it forbids nothing.")

    def _find_servers(self, home: Path, project: Path, wanted: set[str]) -> None:
        named = {rule.server for rule in self.allow if rule.server}
        if not named:
            return
        beside = home / ".claude.json"
        state = beside if beside.exists() else Path.home() / ".claude.json"
        account = self._json(state, limits.ANY_FILE)  # it grows with each project
        local = table_at(account, "projects", str(project))
        # A rule that the user keeps for all projects must not start a program that a clone names.
        shared = self._json(project / ".mcp.json") if wanted else {}
        for source, names in ((account, named), (shared, wanted), (local, named)):
            servers = table_at(source, "mcpServers").items()
            self.mcp_servers |= {name: how for name, how in servers if _in_rules(name) in names}
        for name in sorted(wanted - set(map(_in_rules, self.mcp_servers))):
            self.warnings.append(
                f"[permissions] allow names the MCP server '{name}', which Claude Code does not "
                "have. Add it with 'claude mcp add'."
            )


def _in_rules(server: str) -> str:
    return re.sub(r"[^\w-]", "_", server)


def _our_rule(text: str, kind: str) -> Rule:
    """Parse a rule of our config, or raise BadInput. A mistyped deny rule would forbid nothing."""
    rule = Rule.parse(text)
    if rule is None:
        fault = "is no rule"
    elif not rule.tool.startswith("mcp__") and not rule.is_for(*_TOOLS, *_OTHER_TOOLS):
        fault = f"names no tool ({', '.join(_TOOLS)} or mcp__SERVER)"
    elif rule.tool == "WebFetch" and not (rule.pattern or "domain:").startswith("domain:"):
        fault = "names no domain"
    else:
        return rule
    raise BadInput(
        f"[permissions] {kind}: {text!r} {fault}. Write it like Bash(ruff check:*), Edit(docs/**) "
        "or WebFetch(domain:python.org)."
    )
