"""Which of a project's settings need the person's trust, and which of theirs it cannot loosen.

Every setting is in one of the first two lists. One that is in neither needs trust.
"""

from __future__ import annotations

import json
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tui_loop.config.base import Seconds, Table

# These say how the work is done and checked. The commands among them run the project's own code,
# and the sandbox confines them. A table's name stands for all of it, so name only those that can
# never hold a right.
HARMLESS = frozenset(
    """
    cli model effort fallback_model fallback_cli max_retries max_cost max_time max_tasks max_quota
    keep_going accept_failures jobs check_jobs batch all_stages audit audit_parts audit_scope
    audit_paths audit_min_severity wrap commit_subject notes manifest
    checks detect targeted_tests require_proof guard_tests judge judge_cli judge_model max_file_mb
    setup build run timeouts plan logs screen permissions.deny worktree.setup worktree.max_copy_mb
    reviewer.model reviewer.cli reviewer.temperature reviewer.timeout reviewer.wait
    forge.poll forge.bot_rounds observe.limit observe.silence observe.watch
    telegram.events notify.events notify.imessage.events
    supervise.max_cycles supervise.handoff_percent supervise.planner supervise.executor
    """.split()
)
WHOLE_FILE = "sha256"  # the key of a file that is accepted by its content
WORKFLOW_COMMANDS = "commands"  # the key of a workflow's lines that only call git or a forge
# For each of these, what it does, in words for the person who is asked.
NEEDS_TRUST = {
    WHOLE_FILE: "stands for the whole file, which may start a program; read it first",
    WORKFLOW_COMMANDS: "runs outside the sandbox, with your keys",
    "agents": "starts a program as you",
    "forge.bots": "lets that account's comments become tasks",
    "observe.browser": "starts a program as you",
    "billing": "chooses which of your keys is used",
    "env.keep": "passes on a variable of yours",
    "env.set": "sets a variable, which can redirect an agent or start a program",
    "env.trusted_gateways": "lets that host have your agent's login",
    "permissions.allow": "passes the gate with no question",
    "allow_web_tools": "lets sessions use the web",
    "unattended": "passes more calls with no question",
    "supervise.approval": "asks you less often",
    "in_place": "lends your checkout to the agent",
    "worktree.copy": "copies files of yours to the agent",
    "commit_anyway": "lets secrets and huge files be committed",
    "crash_values": "saves the text of your app's users in crash reports",
    "push": "pushes with no question",
    "sandbox": "opens the sandbox",
    "sandbox.unconfined_steps": "lets a workflow run this command as you",
    "reviewer.enabled": "sends each commit to a reviewer",
    "reviewer.base_url": "gets your code, and your OpenRouter key",
    "telegram": "chooses who hears from your bot, and who may answer it",
    "notify": "chooses where notices go",
}
# A setting's values, the strictest first. The strictest needs no trust.
_STRICTEST_FIRST: dict[str, Sequence[object]] = {
    "push": (False, True),
    "allow_web_tools": (False, True),
    "in_place": (False, True),
    "unattended": (False, True),
    "accept_failures": (False, True),
    "require_proof": (True, False),
    "wrap": (False, True),
    "crash_values": (False, True),
    "guard_tests": ("ask", "warn", "off"),
    "judge": ("always", "auto", "needed", "never"),
    "billing": ("subscription", "api", "openrouter"),
    "supervise.approval": ("review", "plan-first", "auto"),
    "sandbox.enabled": (True, False),
    "sandbox.required": (True, False),
    "sandbox.confine_checks": (True, False),
    "sandbox.codex_network": (False, True),
    "reviewer.enabled": (False, True),
    "telegram.enabled": (False, True),
    "notify.enabled": (False, True),
}
_CEILINGS = ("max_cost", "max_time", "max_tasks", "max_quota", "max_file_mb")


@dataclass(frozen=True, slots=True)
class Right:
    """One setting that needs trust, or one entry of it if it is a list."""

    key: str
    value: str  # as JSON

    def __str__(self) -> str:
        return f"{self.key} = {self.value}"


def entry_for(key: str) -> str | None:
    """Return the name under which the two lists have this key. The longest one counts."""
    while key and key not in HARMLESS and key not in NEEDS_TRUST:
        key = key.rpartition(".")[0]
    return key or None


def effect_of(right: Right) -> str:
    return NEEDS_TRUST.get(entry_for(right.key) or "", "may grant a right, or start a program")


def settings_in(table: Table, above: str = "") -> Iterator[tuple[str, Any]]:
    """Yield each value with its dotted key."""
    for name, value in table.items():
        if isinstance(value, dict):
            yield from settings_in(value, f"{above}{name}.")
        else:
            yield f"{above}{name}", value


def rights_in(table: Table) -> list[Right]:
    found = []
    for key, value in settings_in(table):
        is_strictest = key in _STRICTEST_FIRST and value == _STRICTEST_FIRST[key][0]
        if is_strictest or entry_for(key) in HARMLESS:
            continue
        # A list's entries count one by one, so that adding yours does not accept the others.
        is_list = isinstance(value, list) and not key.endswith((".command", ".args"))
        for each in [[entry] for entry in value] if is_list else [value]:
            found.append(Right(key, json.dumps(each, ensure_ascii=False, default=str)))
    return found


def loosened_by(project: Table, persons: Table) -> list[str]:
    """Return the keys in which the project's settings allow what the person's forbid."""
    theirs = dict(settings_in(persons))
    return [
        key
        for key, value in settings_in(project)
        if theirs.get(key) is not None and value is not None and _is_looser(key, value, theirs[key])
    ]


def _is_looser(key: str, value: Any, than: Any) -> bool:
    if key == "unattended":  # it also confines the agent, so either way something is lost
        return bool(value != than)
    if key == "max_time":
        return Seconds.parse(value) > Seconds.parse(than)
    if key in _CEILINGS:
        return bool(value > than)
    order = _STRICTEST_FIRST.get(key, ())
    return value in order and than in order and order.index(value) > order.index(than)


def without(table: Table, keys: Collection[str], above: str = "") -> Table:
    """Return the table without these dotted keys."""
    kept = {}
    for name, value in table.items():
        if isinstance(value, dict):
            kept[name] = without(value, keys, f"{above}{name}.")
        elif f"{above}{name}" not in keys:
            kept[name] = value
    return kept
