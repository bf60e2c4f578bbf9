"""Which calls pass unasked, which never pass, and which go to the person."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from tui_loop.config.model import Config
from tui_loop.gate.access import Files, forbidden
from tui_loop.gate.call import EDITS, READS, TO_DO, TOO_MANY_FILES, Call, Ruling
from tui_loop.gate.commands import CommandRules, as_pattern, worst
from tui_loop.gate.effects import Access, Use
from tui_loop.gate.paths import Paths, TooLarge
from tui_loop.gate.rulebook import Rulebook, claude_home
from tui_loop.gate.rules import Rule

_WEB = ("WebFetch", "WebSearch")
_SUBAGENT = ("Agent", "Task")
_USES: dict[str, Use] = {"Read": "read", "Glob": "list", "Grep": "search"}


class Policy:
    def __init__(
        self,
        config: Config,
        root: Path,
        project: Path,
        plan: Path | None,
        checks: Sequence[str],
        read_only: bool = False,
        web: bool = False,
        rules: Rulebook | None = None,
        may_commit: bool = False,
        scratch: Path | None = None,
        variables: Mapping[str, str] | None = None,
        changes_calls: bool = True,
        checkout: Path | None = None,
    ) -> None:
        """Set up one session's policy.

        `root` is the work tree's root, and `checkout` that of the person's, which it is a copy of.
        `rules` are the run's; without them they are read now.

        `scratch` is the session's own folder, and `variables` are those known to be in its shell.
        Without `changes_calls` the agent cannot be handed a search that leaves secrets out.
        """
        self._book = rules or Rulebook.load(config, project)
        self._with_rules = partial(
            Policy,
            *(config, root, project, plan, checks, read_only, web),
            scratch=scratch,
            checkout=checkout,
        )
        paths = Paths(root, project, plan, claude_home(config), scratch, checkout)
        self._files = Files(self._book, paths, project)
        checks = [*checks, *filter(None, [config.build])]
        self._commands = CommandRules(
            self._book,
            self._files,
            project,
            checks,
            may_commit,
            variables or {},
            sandboxed=config.confines_agents,
        )
        self._sandboxed = config.sandbox.enabled
        self._read_only = read_only
        self._web = web
        self._changes_calls = changes_calls
        self._offered: set[tuple[str, Path]] = set()  # lines that the agent was told to run instead

    def judge(self, call: Call) -> Ruling:
        if call.tool == "StructuredOutput":
            return Ruling("allow", "it is the session's answer")
        if self._read_only and call.tool not in (*READS, *_WEB):
            return Ruling("deny", "this session only reads")
        try:
            if call.tool == "Bash":
                return self._shell(call)
            if call.tool in (*READS, *EDITS):
                return self._file(call)
            return self._other(call)
        except TooLarge:
            return TOO_MANY_FILES
        except (ValueError, OSError, RecursionError) as error:
            return Ruling("deny", f"it cannot be judged ({error})")

    def ignored_rules(self, call: Call) -> list[str]:
        """Return the allow rules in the project's Claude Code settings that would pass the call."""

        def passes(rules: list[Rule]) -> bool:
            book = replace(self._book, allow=[*self._book.allow, *rules])
            return self._with_rules(rules=book).judge(call).action == "allow"

        needed = list(self._book.ignored_rules)
        if not needed or not passes(needed):
            return []
        for rule in self._book.ignored_rules:
            rest = [each for each in needed if each is not rule]
            if passes(rest):
                needed = rest
        return [rule.text for rule in needed]

    def _shell(self, call: Call) -> Ruling:
        verdict = self._commands.judge(call)
        if verdict.input and not self._changes_calls:
            verdict = self._offer(call, str(verdict.input["command"]))
        if not call.input.get("dangerouslyDisableSandbox") or verdict.action == "deny":
            return verdict
        return Ruling("deny" if self._sandboxed else "ask", "it would leave the sandbox")

    def _offer(self, call: Call, safe_line: str) -> Ruling:
        """Deny a search that would open secrets, and pass the line that the denial offers."""
        if (call.text("command").strip(), call.cwd) in self._offered:
            return Ruling("allow", "secret files are left out")
        self._offered.add((safe_line.strip(), call.cwd))
        return Ruling("deny", f"it would open secret files. Run `{safe_line}` instead")

    def _file(self, call: Call) -> Ruling:
        accesses = [Access(_USES.get(call.tool, "edit"), call.path)]
        if call.tool == "Glob":  # its pattern can lead out of its folder
            pattern = os.path.expanduser(call.text("pattern"))
            folder = re.split(r"[*?\[{]", pattern)[0].rpartition("/")
            up = [".."] * pattern[len(folder[0]) :].count("..")
            accesses.append(Access("list", os.path.join(call.path, "".join(folder[:2]), *up)))
        found = [each for access in accesses for each in self._files.objections(access, call.tool)]
        if verdict := worst(found):
            return verdict
        if call.tool == "Grep" and (hidden := [*self._files.hidden_from_search(call.path, "Grep")]):
            if not self._changes_calls:
                return _search_as_it_is(call.text("glob"), hidden)
            names = sorted({f"!{as_pattern(entry.name)}" for entry in hidden})
            glob = " ".join([call.text("glob"), *names]).strip()
            return Ruling("allow", "secret files are left out", call.input | {"glob": glob})
        return Ruling("allow", "the rules allow that path")

    def _other(self, call: Call) -> Ruling:
        tools = _SUBAGENT if call.tool in _SUBAGENT else (call.tool,)
        url = call.text("url")
        # Browsers and Python disagree on where the host ends when there is a backslash.
        host = (urlsplit(url.replace("\\", "/")).hostname or "").rstrip(".")

        def matches(rule: Rule) -> bool:
            if call.tool == "WebFetch":
                return rule.is_for(*tools) and rule.matches_host(host)
            named = call.text("skill") or call.text("subagent_type")
            return rule.is_for(*tools) and rule.pattern in (None, named)

        is_mcp = call.tool.startswith("mcp__")
        allowing = [rule for rule in self._book.allow if matches(rule)]
        if is_mcp and not any(rule.server for rule in allowing):
            return Ruling("deny", "MCP tools are off unless an allow rule names them")
        if call.tool in _SUBAGENT and call.input.get("isolation"):
            return Ruling("deny", "a subagent must work in this folder: leave `isolation` out")
        if verdict := forbidden(self._book, matches):
            return verdict
        if allowing:
            return Ruling("allow", f"the rule {allowing[0].text} allows it")
        if call.tool in _SUBAGENT:
            return Ruling("allow", "a subagent's calls pass the gate too")
        if call.tool == "Skill":
            return Ruling("allow", "a skill is only instructions")
        if call.tool in TO_DO:
            return Ruling("allow", "it is the agent's own to-do list")
        if self._web and call.tool in _WEB:
            return Ruling("allow", "web tools are allowed")
        rules = (f"WebFetch(domain:{host})",) if call.tool == "WebFetch" and host else ()
        return Ruling("ask", "no rule allows it", rules=rules)


def _search_as_it_is(glob: str, hidden: Sequence[os.DirEntry[str]]) -> Ruling:
    """Pass a search only if its file pattern, such as `*.{py,md}`, fits none of those files."""
    found = re.fullmatch(r"(?:\*\*/)?\*\.(?:(\w+)|\{([\w,]+)\})", glob)
    endings = tuple(f".{each}" for each in (found[1] or found[2]).split(",")) if found else ("",)
    for entry in hidden:
        if entry.name != ".git" and (entry.is_dir() or entry.name.endswith(endings)):
            hint = "Give a file pattern such as *.py, or a folder further in, or use grep -r"
            return Ruling("deny", f"the search would open {entry.name}, which is secret. {hint}")
    return Ruling("allow", "its file pattern fits no secret file")
