"""Following a shell line: every command that it may run, where, and on which files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tui_loop.gate import syntax
from tui_loop.gate.effects import UNKNOWN, Access, Arg, Doubt, Effects, ShellStep, Use
from tui_loop.gate.git import read_git
from tui_loop.gate.listed_files import names_printed, only_filters
from tui_loop.gate.nodes import (
    Command,
    Compound,
    Loop,
    Node,
    ReadLoop,
    Redirect,
    Unclear,
    Word,
    WordPart,
)
from tui_loop.gate.programs import OPEN_NOTHING, PROGRAMS
from tui_loop.gate.system import SYSTEM_PROGRAMS
from tui_loop.gate.toolchains import read_tool
from tui_loop.gate.words import expand, value_of
from tui_loop.gate.wrappers import unwrap

_MOST_COMMANDS = 2000
_DEEPEST = 8
_HARMLESS_SETTING = re.compile(
    r"CI|([A-Z_]+_)?DEBUG|VERBOSE|TZ|LANG|LC_[A-Z]+|TERM|COLUMNS|NO_COLOR|FORCE_COLOR|NODE_ENV|RAILS_ENV"
    r"|RUST_(BACKTRACE|LOG)|CGO_ENABLED|PYTHON(UNBUFFERED|DONTWRITEBYTECODE|HASHSEED|UTF8)"
)
# Names that mean something to zsh, or that programs read although they are in lower case.
_MEANINGFUL = re.compile(r".*(path|_proxy)|npm_config.*|argv|options|commands|functions|aliases")
SECRET_VARIABLE = re.compile("KEY|TOKEN|SECRET|PASS|AUTH|CRED|PROXY|_proxy|_URL|DSN|WEBHOOK|_PAT$")
_OWN_NAME = re.compile(r"OUT|OUTPUT|RESULT|RC|STATUS|EXIT_CODE|FILES?|DIR|(?!GIT_)(\w+_)?COUNT")

Folders = frozenset[str]


@dataclass(frozen=True, slots=True)
class _After:
    """Where the shell may be once a command has succeeded, and once it has failed."""

    passed: Folders
    failed: Folders

    @property
    def either(self) -> Folders:
        return self.passed | self.failed


def effects_of(line: str, cwd: Path, variables: Mapping[str, str] | None = None) -> Effects:
    """Return what the line may do. `variables` are those known to be set in its shell."""
    effects = Effects()
    try:
        _Walk(effects, 0, placed=True, variables=variables).line(line, str(cwd))
    except Unclear as unclear:
        effects.unclear = f"the gate cannot follow {unclear}"
    if effects.takes_names and effects.makes_files and not effects.unclear:
        effects.unclear = "it goes through files' names, and makes new files too"
    if effects.unclear:
        for text in islice(syntax.visible_commands(line), 100):
            seen = Effects([ShellStep([Arg(word) for word in text.split()], str(cwd), text)])
            with suppress(Unclear):
                _Walk(seen, 1).line(text, str(cwd))
            effects.steps += seen.steps
    return effects


class _Walk:
    def __init__(
        self,
        effects: Effects,
        depth: int,
        *,
        placed: bool = False,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        self._effects = effects
        self._depth = depth
        self._placed = placed  # its words stand in the line itself, and not in a quoted one
        self._variables = {"HOME": str(Path.home()), **(variables or {})}
        self._piped: Node | None = None  # what feeds the command that comes next
        self._count = 0
        self._sure: list[Node] = []  # the commands that run whatever the others do

    def line(self, text: str, cwd: str) -> None:
        whole = syntax.parse(text)
        for first in whole.nodes if isinstance(whole, Compound) else ():
            while isinstance(first, Compound) and first.kind == "&&":
                first = first.nodes[0]
            self._sure.append(first)
        self.node(whole, frozenset([cwd]))

    def node(self, node: Node, folders: Folders) -> _After:
        piped, self._piped = self._piped, None
        self._count += 1
        if max(self._count, len(self._effects.steps)) > _MOST_COMMANDS or len(folders) > 16:
            raise Unclear("so many commands")
        if isinstance(node, Loop):
            values = [arg for cwd in sorted(folders) for arg in self._args(node.words, cwd)]
            return self._loop(node.variable, values, node.body, folders)
        if isinstance(node, ReadLoop):
            return self._read_loop(node, folders, piped)
        if isinstance(node, Compound):
            self._redirects(node.redirects, folders)
            return self._compound(node, folders)
        return _merged(self._command(node, cwd, piped) for cwd in sorted(folders))

    def _compound(self, node: Compound, folders: Folders) -> _After:
        after = _After(folders, folders)
        if node.kind == ";":
            for each in node.nodes:
                after = self.node(each, after.either)
            return after
        if node.kind == "|":
            feeder = None
            for each in node.nodes:
                self._piped = feeder
                after = self.node(each, folders)
                feeder = feeder if feeder and self._filters(feeder, each, folders) else each
            # zsh runs the last stage in the shell itself.
            return _After(folders | after.either, folders | after.either)
        first = self.node(node.nodes[0], folders)
        if node.kind == "!":
            return _After(first.failed, first.passed)
        if node.kind == "&&":
            second = self.node(node.nodes[1], first.passed)
            return _After(second.passed, first.failed | second.failed)
        if node.kind == "||":
            second = self.node(node.nodes[1], first.failed)
            return _After(first.passed | second.passed, second.failed)
        if node.kind == "if":
            _, then, otherwise = node.nodes
            return _merged([self.node(then, first.passed), self.node(otherwise, first.failed)])
        return after

    def _filters(self, feeder: Node, stage: Node, folders: Folders) -> bool:
        if not (isinstance(feeder, Command) and isinstance(stage, Command)):
            return False

        def words(command: Command, cwd: str) -> list[Arg]:
            return [arg for word in command.words for arg in expand(word, cwd, self._variables)]

        return not (stage.assignments or stage.redirects) and all(
            only_filters(words(stage, cwd)) and not {"-print0", "-z"} & {*words(feeder, cwd)}
            for cwd in folders
        )

    def _read_loop(self, loop: ReadLoop, folders: Folders, piped: Node | None) -> _After:
        """Follow the body for each name that `find` or the like feeds it, or for unknown text."""
        first, *others = loop.variables
        values: list[Arg] = []
        for cwd in sorted(folders):
            for name in others:
                self._assign(name, UNKNOWN, cwd)
            with suppress(Doubt):
                if not others:
                    values += self.names(piped, cwd)
        count = len(self._effects.steps)
        after = self._loop(first, values or [Arg(UNKNOWN)], loop.body, folders)
        # One of these may take a part of a name, and leave the rest of it to `read`.
        nibblers = ("head", "od", "xxd", "hexdump")
        if any(s.words[0] in nibblers and not s.accesses for s in self._effects.steps[count:]):
            self._loop(first, [Arg(UNKNOWN)], loop.body, folders)
        return after

    def _loop(self, variable: str, values: list[Arg], body: Node, folders: Folders) -> _After:
        self._effects.takes_names |= any(value.globbed for value in values)
        self._assign(variable, UNKNOWN, min(folders, default="/"))
        for value in dict.fromkeys(values):
            self._variables[variable] = value
            assigned = dict(self._variables)
            if not self.node(body, folders).either <= folders:
                raise Unclear("a loop that changes folder")
            if self._variables != assigned:
                raise Unclear("a loop that changes a loop's variable")
        self._variables.pop(variable, None)
        return _After(folders, folders)

    def _inside(self, word: Word, cwd: str) -> None:
        for part in word.parts:
            if part.output_of:
                self.node(part.output_of, frozenset([cwd]))
            if SECRET_VARIABLE.search(part.variable):
                self._effects.unclear = f"${part.variable} may hold a secret"

    def _args(self, words: Iterable[Word], cwd: str) -> list[Arg]:
        args = []
        for word in words:
            self._inside(word, cwd)
            expanded = expand(word, cwd, self._variables)
            match word.parts:
                case [WordPart(False, output_of=Compound(";", [lister]))] if UNKNOWN in expanded:
                    with suppress(Doubt):
                        expanded = self.names(lister, cwd)
            args += expanded
        for arg in args if not self._placed else ():
            arg.end = None
        return args

    def _redirects(self, redirects: Iterable[Redirect], folders: Folders) -> None:
        for redirect in redirects:
            operator = redirect.operator
            for cwd in sorted(folders):
                if operator.startswith("<<"):
                    self._inside(redirect.target, cwd)
                    continue
                for target in self._args([redirect.target], cwd):
                    if UNKNOWN in target:
                        self._effects.unclear = "it redirects to a file that is not known yet"
                    elif not (operator.endswith("&") and re.fullmatch("[0-9]|-", target)):
                        use: Use = "read" if operator.startswith("<") else "edit"
                        self._effects.redirects.append(Access(use, os.path.join(cwd, target)))

    def _command(self, command: Command, cwd: str, piped: Node | None) -> _After:
        here = frozenset([cwd])
        words = self._args(_with_status_known(command.words), cwd)
        self._redirects(command.redirects, here)
        settings = []
        for name, word in command.assignments:
            self._inside(word, cwd)
            # What PYTHONPATH held before is the person's own, or has been judged.
            earlier = {"PYTHONPATH": "."} if name == "PYTHONPATH" else {}
            value = value_of(word, cwd, self._variables | earlier)
            if words:
                settings += self.setting(name, value, cwd)
                continue
            self._assign(name, value, cwd)
            literal = not any(part.variable or part.output_of for part in word.parts)
            if literal and not command.redirects and any(command is each for each in self._sure):
                self._variables[name] = value
        if not words:
            return _After(here, here)
        source = [f"{name}={word.source}" for name, word in command.assignments]
        source += [word.source for word in command.words]
        step = ShellStep(words, cwd, " ".join(source), settings)
        if words[0] == "cd" and not command.assignments:
            return _After(self._change_folder(step), here)
        redirected = any(each.operator.startswith("<") for each in command.redirects)
        self._run(step, None if redirected else piped)
        return _After(here, here)

    def setting(self, name: str, value: str, cwd: str) -> list[str]:
        """Read `NAME=value`. Return it in a list if it can change what a program does."""
        self._variables.pop(name, None)
        if name == "PYTHONPATH" and UNKNOWN not in value:
            folders = [os.path.join(cwd, folder) for folder in value.split(":")]
            self._effects.redirects += [Access("work", folder) for folder in folders]
            return []
        harmless = _HARMLESS_SETTING.fullmatch(name) and re.fullmatch(r"[\w.,:=+-]*|\w+/\w+", value)
        no_pager = name in ("PAGER", "GIT_PAGER") and value in ("cat", "")
        return [] if harmless or no_pager else [f"{name}={value}"]

    def _assign(self, name: str, value: str, cwd: str) -> None:
        """Read the assignment of a shell variable, which lasts for the rest of the line."""
        own = (name.islower() or len(name) == 1) and name != "_" and not _MEANINGFUL.fullmatch(name)
        if self.setting(name, value, cwd) and not (own or _OWN_NAME.fullmatch(name)):
            self._effects.unclear = f"it sets ${name}, which can change what later commands do"

    def _change_folder(self, step: ShellStep) -> Folders:
        self._effects.steps.append(step)
        target = step.words[-1]
        if len(step.words) != 2 or target.globbed or re.search(f"^[-+]|{UNKNOWN}", target):
            raise Unclear("where `cd` goes")
        # The shell first tries `..` on the path as written, then on the disk.
        path = os.path.join(step.cwd, target)
        written, real = os.path.normpath(path), os.path.realpath(path)
        folders = {written} if os.path.realpath(written) == real else {written, real}
        step.uses("list", *folders)
        return frozenset(folders)

    def _run(self, step: ShellStep, piped: Node | None = None, depth: int = 0) -> None:
        if depth + self._depth > _DEEPEST:
            raise Unclear("so many commands within commands")
        self._effects.steps.append(step)
        name, *words = step.words
        if UNKNOWN in name or name.globbed:
            self._effects.unclear = "the name of a command is not known until it runs"
            return
        program = re.sub(r"^/(usr/)?bin/", "", name)
        try:
            inner = unwrap(self, step, program, words, piped)
        except Doubt as doubt:
            # No rule for the wrapper may stand in for the command that it hides.
            self._effects.unclear = f"`{program}` {doubt}"
            return
        for command in inner or ():
            self._run(command, piped, depth + 1)
        if inner is None:
            _read(step, program, words)
            if step.settings and not step.doubt:
                step.doubt = f"it sets ${step.settings[0].partition('=')[0]}"

    def inner_line(self, text: str, cwd: str) -> None:
        """Follow a line that is quoted in this one, as with `sh -c`."""
        _Walk(self._effects, self._depth + 1).line(text, cwd)

    def names(self, lister: Node | None, cwd: str, *, whole: bool = False) -> list[Arg]:
        """Return the file names that a command prints.

        Unless passed `whole`, they are split at blanks.
        """
        if not isinstance(lister, Command) or lister.assignments:
            return [Arg(UNKNOWN)]
        words = [arg for word in lister.words for arg in expand(word, cwd, self._variables)]
        plain = all(each.target.source == "/dev/null" for each in lister.redirects)
        if not plain or whole != ("-print0" in words or "-z" in words):
            return [Arg(UNKNOWN)]
        names = names_printed(words, cwd)
        self._effects.takes_names |= not whole and UNKNOWN not in names
        if not whole and not all(re.fullmatch(r"[\w./@+=,-]+", name, re.ASCII) for name in names):
            return [Arg(UNKNOWN)]
        return names


def _read(step: ShellStep, program: str, words: list[Arg]) -> None:
    reader = read_git if program == "git" else PROGRAMS.get(program) or SYSTEM_PROGRAMS.get(program)
    try:
        if reader is None:
            read_tool(step)
        else:
            reader(step, words)
    except Doubt as doubt:
        step.doubt = f"`{program[:60]}` {doubt}"
    if program in PROGRAMS and program not in OPEN_NOTHING:
        step.blind |= any(UNKNOWN in word for word in words)


def _with_status_known(words: list[Word]) -> list[Word]:
    """Return the words of `test` with 0 for `$?`.

    Which number it is does not change what `test` does.
    """
    if not words or words[0].source not in ("[", "test"):
        return words
    number = (WordPart(True, "0"),)
    return [Word(number, w.source) if w.source in ("$?", '"$?"') else w for w in words]


def _merged(afters: Iterable[_After]) -> _After:
    merged = _After(frozenset(), frozenset())
    for after in afters:
        merged = _After(merged.passed | after.passed, merged.failed | after.failed)
    return merged
