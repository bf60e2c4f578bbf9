"""Judging one use of one path, whether by a file tool or by a shell command."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from tui_loop.gate.call import EDITS, READS, TOO_MANY_FILES, Ruling
from tui_loop.gate.effects import Access, ShellStep, Use
from tui_loop.gate.paths import DEVICES, Paths, TooLarge, entries
from tui_loop.gate.removal import removal_objections
from tui_loop.gate.rulebook import Rulebook
from tui_loop.gate.rules import Rule

_WRITING = ("edit", "move")
_IN_TMP = re.compile(r"(/private)?/tmp/[^/]+")


def forbidden(book: Rulebook, matches: Callable[[Rule], bool]) -> Ruling | None:
    if rule := next(filter(matches, book.deny), None):
        return Ruling("deny", f"the rule {rule.text} forbids it")
    if rule := next(filter(matches, book.ask), None):
        return Ruling("ask", f"the rule {rule.text} asks first")
    return None


def _up_to_limit(objections: Iterator[Ruling]) -> Iterator[Ruling]:
    """Make a folder that is too large one objection, so that the rest of a line is still judged."""
    try:
        yield from objections
    except TooLarge:
        yield TOO_MANY_FILES


class Files:
    def __init__(self, book: Rulebook, paths: Paths, project: Path) -> None:
        # Most of a long list of rules is about commands, and a search asks about every file.
        allow, ask, deny = (
            [rule for rule in rules if rule.is_for(*READS, *EDITS)]
            for rules in (book.allow, book.ask, book.deny)
        )
        self._book = Rulebook(allow, ask, deny)
        self._paths = paths
        self._made: set[str] = set()  # by this session's calls
        self._project = os.path.realpath(project)
        self._projects = [Path(self._project)]
        self._originals = [Path(paths.original_of(self._project))]

    def note_made(self, accesses: Iterable[Access]) -> None:
        """Remember the files that an allowed call will make, which are then the session's own."""
        for access in accesses:
            if access.use == "edit":
                real = os.path.realpath(access.path)
                entry = _IN_TMP.match(real)
                names = (real, entry[0]) if entry else (real,)
                self._made.update(name for name in names if not os.path.lexists(name))

    def _in_own_tmp(self, path: str) -> bool:
        """Return whether the path is under a name in /tmp that is free or the session's own."""
        if not (entry := _IN_TMP.match(path)) or re.search(r"[*?\[]", entry[0]):
            return False
        if not os.path.lexists(entry[0]):
            return True
        return entry[0] in self._made and os.lstat(entry[0]).st_uid == os.getuid()

    def removal_objections(self, step: ShellStep, *, sandboxed: bool) -> Iterator[Ruling]:
        is_own = self._made.__contains__
        return _up_to_limit(removal_objections(step, self._paths, is_own, sandboxed=sandboxed))

    def secret_objections(self, paths: Iterable[str]) -> Iterator[Ruling]:
        """Yield the objections to reading those files, wherever they are."""
        for path in sorted(paths):
            yield from self.objections(Access("read", path), "Bash", vouched=True)

    def objections(self, access: Access, tool: str, *, vouched: bool = False) -> Iterator[Ruling]:
        """Yield the objections to this use of a path.

        `vouched` means that a rule allows the command, which then may work outside the project.
        """
        use, path = access.use, access.path
        if DEVICES.fullmatch(path):
            return
        written, real = os.path.normpath(path), os.path.realpath(path)
        # The tools of Claude Code take `..` off the path as written; the system follows links.
        reals = dict.fromkeys([real, os.path.realpath(written)])
        link = os.path.join(os.path.realpath(os.path.dirname(written)), os.path.basename(written))
        for name in dict.fromkeys([*reals, link, written]):
            if verdict := self._by_name(use, name, tool):
                yield verdict
        for name in [*reals, link] if use in _WRITING else reals:
            if use not in _WRITING and name == self._paths.original_of(written):
                name = written  # a folder that is too large to copy is a link to the checkout's
            if not vouched and (verdict := self._by_place(use, name, tool)):
                yield verdict
        if path.startswith(("/dev/", "/proc/")) and not self._paths.inside(written):
            yield Ruling("ask", f"{path} is no ordinary file")
        if use == "move" and self._paths.holds_config_files(real):
            yield Ruling("ask", f"{self._paths.shown(real)} holds files that configure the run")
        elif use in ("copy", "move"):
            yield from _up_to_limit(self._contents(use, real, tool, vouched))

    def _tools(self, use: Use, tool: str) -> tuple[str, ...]:
        if use in _WRITING:
            return ("Edit", "Write") if tool == "Bash" else ("Edit", tool)
        return ("Read",) if tool == "Bash" else ("Read", tool)

    def _allowing(self, use: Use, path: str, tool: str) -> list[Rule]:
        tools = self._tools(use, tool)
        rules = (rule for rule in self._book.allow if rule.is_for(*tools))
        if self._paths.in_checkout(path):  # `Read(docs/**)` means the copy
            return [rule for rule in rules if rule.matches_path(path, self._projects)]
        return [rule for rule in rules if self._matches(rule, path)]

    def _matches(self, rule: Rule, path: str, *, widely: bool = False) -> bool:
        """Return whether the rule is about the path. The person wrote it for their checkout."""
        original = self._paths.original_of(path)
        if rule.matches_path(original, self._originals, widely=widely):
            return True
        return original != path and rule.matches_path(path, self._projects, widely=widely)

    def _by_name(self, use: Use, path: str, tool: str) -> Ruling | None:
        paths, tools = self._paths, self._tools(use, tool)

        def covers(rule: Rule) -> bool:
            # What may not be read may not be edited or moved either: both give it away.
            concerned = rule.is_for(*tools) or (rule.is_for("Read") and rule.pattern is not None)
            return concerned and self._matches(rule, path, widely=True)

        def named(is_such: Callable[[str], bool]) -> bool:
            """Return whether an allow rule names such a file.

            `Read(.env)` names a secret; `Read(**)` does not.
            """
            examples = (e for rule in self._allowing(use, path, tool) for e in rule.examples())
            return any(is_such(paths.copy_of(os.path.join(self._project, e))) for e in examples)

        if verdict := forbidden(self._book, covers):
            return verdict
        if use in (*_WRITING, "work") and paths.in_checkout(path):
            return self._outside_the_copy(path)
        if use in (*_WRITING, "work") and paths.is_config(path) and not named(paths.is_config):
            return Ruling("ask", f"{paths.shown(path)} configures the run, git or an agent")
        if use in _WRITING and os.path.basename(path).startswith("-"):
            return Ruling("ask", f"{paths.shown(path)} could be taken for an option")
        opens = use not in ("list", "work") and (use != "edit" or os.path.lexists(path))
        if opens and paths.is_secret(path) and not named(paths.is_secret):
            return Ruling("ask", f"{paths.shown(path)} looks like a secret")
        return None

    def _outside_the_copy(self, path: str) -> Ruling:
        where = "is outside the project, in the person's checkout"
        return Ruling("ask", f"{path} {where}; the session works on {self._paths.copy_of(path)}")

    def _by_place(self, use: Use, path: str, tool: str) -> Ruling | None:
        if self._paths.inside(path) or (use != "work" and self._allowing(use, path, tool)):
            return None
        if use != "work" and (self._paths.in_scratch(path) or self._in_own_tmp(path)):
            return None
        if use not in (*_WRITING, "work") and self._paths.is_public(path):
            return None
        if self._paths.in_checkout(path):
            return self._outside_the_copy(path)
        exact = use != "work" and not any(character in path for character in "*?[\\")
        rule = f"{'Edit' if use in _WRITING else 'Read'}(/{path})"
        # A rule for a folder would open all that is in it.
        fit = exact and not os.path.isdir(path) and not os.path.basename(path).startswith(".")
        fit = fit and not self._paths.is_secret(path)
        return Ruling("ask", f"{path} is outside the project", rules=(rule,) if fit else ())

    def _contents(self, use: Use, folder: str, tool: str, vouched: bool) -> Iterator[Ruling]:
        is_open = self._paths.inside(folder) or self._paths.in_scratch(folder)
        is_open = is_open or self._in_own_tmp(folder)
        if not (is_open or vouched or self._allowing(use, folder, tool)):
            return
        for entry in entries(folder, everything=use == "move" and not vouched):
            if verdict := self._by_name(use, entry.path, tool):
                yield verdict
            elif entry.is_symlink() and not vouched:
                yield Ruling("ask", f"{self._paths.shown(entry.path)} is a link")

    def hidden_from_search(self, path: str, tool: str) -> Iterator[os.DirEntry[str]]:
        """Yield the files that a search of this folder would open, and that may not be read."""
        book, hidden = self._book, list[str]()
        ruled = any(rule.is_for("Read", tool) and rule.pattern for rule in (*book.deny, *book.ask))
        repositories = []
        for entry in entries(os.path.realpath(path)):
            if entry.name == ".git":
                repositories.append(entry)
            if entry.path.startswith(tuple(hidden)):
                continue
            suspect = ruled or self._paths.is_secret(entry.path)
            if suspect and self._by_name("read", entry.path, tool):
                hidden.append(f"{entry.path}/")
                yield entry
        if hidden:  # files that were moved aside are kept there
            yield from repositories
