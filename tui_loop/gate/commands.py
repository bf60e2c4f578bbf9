"""Judging a shell line: it passes only if every command in it would."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from tui_loop.gate.access import Files, forbidden
from tui_loop.gate.call import TOO_MANY_FILES, Call, Ruling
from tui_loop.gate.effects import UNKNOWN, Access, Effects, ShellStep
from tui_loop.gate.git import only_commits, without_global_options
from tui_loop.gate.paths import TooLarge
from tui_loop.gate.programs import OPEN_NOTHING, PROGRAMS
from tui_loop.gate.rulebook import Rulebook
from tui_loop.gate.rules import Rule
from tui_loop.gate.sandboxed import files_named, quoted_steps, secret_variable, still_asked
from tui_loop.gate.shell import effects_of
from tui_loop.gate.suggest import rule_for
from tui_loop.gate.toolchains import launched

_PROGRAM = ("tui-loop", "tui_loop")  # the second is for `python -m`
_COMMANDS = ("attach", "answer", "stop", "trust")
_ONLY_READ_THE_WORDS = ("echo", "printf", "grep", "rg", "git", "cat", "ls")
_MOST_EXCLUSIONS = 200
_EVERYDAY_FLAG = re.compile(r"-[vqxk]+|--(verbose|quiet|failfast|fail-fast|check)")


def worst(verdicts: Sequence[Ruling]) -> Ruling | None:
    if denial := next((each for each in verdicts if each.action == "deny"), None):
        return denial
    if not verdicts:
        return None
    reasons = list(dict.fromkeys(each.why for each in verdicts))
    rules = tuple(dict.fromkeys(rule for each in verdicts for rule in each.rules))
    return Ruling("ask", "; ".join(reasons[:3]), rules=rules[:5])


class CommandRules:
    def __init__(
        self,
        book: Rulebook,
        files: Files,
        project: Path,
        checks: Sequence[str],
        may_commit: bool,
        variables: Mapping[str, str],
        sandboxed: bool = False,
    ) -> None:
        """Set up the rules.

        `sandboxed` means that a sandbox holds the commands, so that fewer are asked.
        """
        self._sandboxed = sandboxed
        self._may_commit = may_commit
        self._variables = variables
        self._book = book
        self._files = files
        self._project = project
        self._checks = [check.strip() for check in checks]
        self._allow = [rule for rule in book.allow if rule.is_for("Bash")]
        self._forbid = [rule for rule in (*book.deny, *book.ask) if rule.is_for("Bash")]

    def judge(self, call: Call) -> Ruling:
        line = call.text("command")
        effects = effects_of(line, call.cwd, self._variables)
        ruled = list(self._ruled_out(line.strip(), effects))
        found = [*ruled, *self._objections(effects)]
        if found and self._sandboxed and not self._leaves_sandbox(effects):
            found = [*ruled, *self._objections_in_sandbox(line, effects, call.cwd)]
        at_home = os.path.realpath(call.cwd) == os.path.realpath(self._project)
        if (at_home and line.strip() in self._checks) or self._spelled_out(line.strip()):
            # The person wrote this very line, so only another rule of theirs can stop it.
            # One may be about a file that was not looked at.
            by_rule = [each for each in found if each.action == "deny" or each == TOO_MANY_FILES]
            return worst([*ruled, *by_rule]) or Ruling("allow", "a check or a rule spells it out")
        verdict = worst(found) or self._without_secrets(call, effects)
        if verdict.action == "allow":
            accesses = (access for step in effects.steps for access in step.accesses)
            self._files.note_made([*effects.redirects, *accesses])
        return verdict

    def _leaves_sandbox(self, effects: Effects) -> bool:
        """Return whether Claude Code's own settings take one of the commands out of its sandbox."""
        forms = [form for step in effects.steps for form in _spellings(step)]
        return any(rule.matches_command(form) for rule in self._book.unsandboxed for form in forms)

    def _objections_in_sandbox(self, line: str, effects: Effects, cwd: Path) -> Iterator[Ruling]:
        quoted = Effects(list(quoted_steps(line, effects, cwd)))
        yield from self._ruled_out("", quoted)
        if name := secret_variable(line):
            yield Ruling("ask", f"${name} may hold a secret")
        yield from self._files.secret_objections(files_named(line, effects, cwd))
        for access in dict.fromkeys(effects.redirects):
            yield from self._files.objections(access, "Bash")
        for step in (*effects.steps, *quoted.steps):
            yield from self._step(step, anything=True, sandboxed=True)

    def _spelled_out(self, line: str) -> bool:
        return any(rule.is_exactly(line) for rule in self._allow)

    def _ruled_out(self, line: str, effects: Effects) -> Iterator[Ruling]:
        forms = [line, *(form for step in effects.steps for form in _spellings(step))]

        def matches(rule: Rule) -> bool:
            return rule.is_for("Bash") and any(map(rule.matches_command, forms))

        if any(map(controls_a_run, effects.steps)):
            yield Ruling(
                "deny", "only the person may attach to a run, answer it or stop it, or trust"
            )
        if verdict := forbidden(self._book, matches):
            yield verdict

    def _objections(self, effects: Effects) -> Iterator[Ruling]:
        anything = any(rule.pattern is None for rule in self._allow)
        if effects.unclear and not (anything and not self._book.deny and not self._book.ask):
            yield Ruling("ask", effects.unclear)
        for access in dict.fromkeys(effects.redirects):
            yield from self._files.objections(access, "Bash")
        for step in effects.steps:
            for verdict in self._step(step, anything):
                if verdict.action == "deny" or not effects.unclear or anything:
                    yield verdict

    def _step(self, step: ShellStep, anything: bool, sandboxed: bool = False) -> Iterator[Ruling]:
        texts = {step.text, step.source or step.text}
        ruled = any(rule.matches_command(text) for rule in self._allow for text in texts)
        vouched = ruled or self._is_check(step)
        accesses = list(step.accesses)
        if step.doubt:
            # What it does with its arguments is not known, so any may be a file that it opens.
            program = os.path.basename(step.words[0])
            edits = program in ("sed", "cp", "mv", "rm", "tee", "chmod", "touch", "ln", "truncate")
            guess = replace(step, accesses=accesses)
            words = [word.rpartition("=")[2].removeprefix("@") for word in step.words[1:]]
            real = [w for w in words if w and os.path.lexists(os.path.join(step.cwd, w))]
            guess.uses("edit" if edits else "read", *real if program not in OPEN_NOTHING else ())
            accesses.append(Access("work", step.cwd))
            passes = vouched or self._is_variant(step) or (self._may_commit and only_commits(step))
            if not passes and (not sandboxed or still_asked(step)):
                rule = rule_for(step)
                yield Ruling("ask", step.doubt, rules=(rule,) if rule else ())
        if step.removes and not vouched:
            yield from self._files.removal_objections(step, sandboxed=sandboxed)
        if step.blind and not anything and (not vouched or step.words[0] in PROGRAMS):
            yield Ruling("ask", f"which files `{step.words[0][:60]}` opens is not known yet")
        for form in _spellings(step) if any(UNKNOWN in word for word in step.words) else ():
            start = re.split(f"'?{UNKNOWN}", form)[0].rstrip()
            for forbidding in self._forbid:
                if UNKNOWN in form and forbidding.might_match_command(start):
                    yield Ruling("ask", f"it may turn out to be what {forbidding.text} is about")
        for access in dict.fromkeys(accesses):
            for verdict in self._files.objections(access, "Bash", vouched=vouched):
                yield replace(verdict, rules=()) if step.doubt else verdict

    @cached_property
    def _check_steps(self) -> list[ShellStep]:
        lines = (effects_of(check, self._project) for check in self._checks)
        return [step for effects in lines if not effects.unclear for step in effects.steps]

    def _is_check(self, step: ShellStep) -> bool:
        return UNKNOWN not in step.text and any(
            check.text == step.text and os.path.realpath(check.cwd) == os.path.realpath(step.cwd)
            for check in self._check_steps
        )

    def _is_variant(self, step: ShellStep) -> bool:
        """Return whether the step is one of the checks, but for its files and everyday flags."""

        def is_file(word: str) -> bool:
            path = os.path.join(step.cwd, word.partition("::")[0])
            return bool(word) and UNKNOWN not in word and os.path.exists(path)

        for check in self._check_steps:
            # Where no rule would be suggested, the arguments are the danger.
            is_script = len(check.words) > 1 and check.words[0] in ("sh", "bash")
            if not check.doubt or not (rule_for(replace(check, settings=[])) or is_script):
                continue
            if is_script and not is_file(check.words[1]):
                continue
            kept = len(check.words)
            while (
                kept > 1
                and is_file(check.words[kept - 1])
                and not _runs_next_file(check.words[kept - 2])
            ):
                kept -= 1
            same = (step.settings, step.words[:kept]) == (check.settings, check.words[:kept])
            if same and all(is_file(w) or _EVERYDAY_FLAG.fullmatch(w) for w in step.words[kept:]):
                return True
        return False

    def _without_secrets(self, call: Call, effects: Effects) -> Ruling:
        """Allow a folder's search, with options that leave out the files that may not be read."""
        insertions: dict[int, dict[str, None]] = {}
        for step in effects.steps:
            folders = [access.path for access in step.accesses if access.use == "search"]
            hidden: list[os.DirEntry[str]] = []
            try:
                for path in folders:
                    hidden += self._files.hidden_from_search(path, "Bash")
            except TooLarge:
                return TOO_MANY_FILES
            if not hidden:
                continue
            if not step.exclusion or len({entry.name for entry in hidden}) > _MOST_EXCLUSIONS:
                return Ruling("ask", f"the search would open {hidden[0].name}, which is secret")
            position, for_file, for_folder = step.exclusion
            for entry in hidden:
                option = (for_folder if entry.is_dir() else for_file) + as_pattern(entry.name)
                insertions.setdefault(position, {})[shlex.quote(option)] = None
        line = call.text("command")
        for position, options in sorted(insertions.items(), reverse=True):
            line = f"{line[:position]} {' '.join(options)}{line[position:]}"
        if insertions:
            return Ruling("allow", "secret files are left out", call.input | {"command": line})
        return Ruling("allow", "every command in it passes")


def as_pattern(name: str) -> str:
    """Return a pattern for this name that grep, ripgrep and Claude Code all read alike."""
    return re.sub(r"[^A-Za-z0-9_.-]+", "*", name)


def _runs_next_file(word: str) -> bool:
    """Return whether the file after this word is a script to run, and not one to check."""
    runner = r"(ba)?sh|(python|node|ruby|perl|php|deno|tsx)[0-9.]*|run"
    return bool(re.fullmatch(runner, os.path.basename(word)))


def _spellings(step: ShellStep) -> list[str]:
    """Return the ways to write a command, any of which a forbidding rule may have meant."""
    if not step.words:
        return []
    words: list[str] = [os.path.basename(step.words[0]), *step.words[1:]]
    spellings: list[Sequence[str]] = [words, launched(replace(step, accesses=[]))]
    if words[0] == "git":
        spellings.append(without_global_options(words))
    if words[0] in ("sudo", "doas", "exec", "eval", "builtin", "setsid", "watch"):
        spellings += [words[count:] for count in range(1, min(len(words), 5))]
    joined = (join(each) for each in spellings for join in (" ".join, shlex.join))
    return [step.text, *filter(None, [step.source]), *joined]


def controls_a_run(step: ShellStep) -> bool:
    """Return whether the step runs one of these commands, through any launcher."""
    names = [os.path.basename(word) for word in step.words]
    if not names or names[0] in _ONLY_READ_THE_WORDS:
        return False
    start = next((n for n, name in enumerate(names) if name.removeprefix("-m") in _PROGRAM), None)
    return start is not None and any(word in _COMMANDS for word in step.words[start + 1 :])
