"""Starting the app again, to see whether a repair has held."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui_loop.checks.detect import detect
from tui_loop.crash import captured, entry
from tui_loop.crash.model import Crash
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.observe.monitor import WatchResult, run_app
from tui_loop.protocol.events import CheckEnded, CheckStarted, StateChanged
from tui_loop.secret_filter import HIDDEN
from tui_loop.text import trim

_NOT_STARTED = (126, 127)
_CANNOT_TELL = re.compile(r"EOFError: EOF when reading a line|python[\d.]*: (can't open|No module)")
_TRACEBACK = re.compile(r"^(Traceback \(most recent call|\w*(Syntax|Indentation)Error)", re.M)
_ENVIRONMENT = {"TUI_LOOP_CAPTURE": "1", "PYTHONDONTWRITEBYTECODE": "1"}


@dataclass(frozen=True, slots=True)
class Relaunch:
    watched: WatchResult
    seen: list[Crash]  # what the app captured meanwhile
    replays_input: bool
    wanted_input: bool  # the app captured an EOFError

    @property
    def could_not_tell(self) -> bool:
        """Whether the app did not start, or wanted a person to type."""
        return self.watched.code in _NOT_STARTED or bool(_CANNOT_TELL.search(self.watched.output))

    @property
    def went_well(self) -> bool:
        """Whether the app ran without a crash.

        An error message for bad input counts, with any exit code.
        """
        watched = self.watched
        refused = self.replays_input and 0 < (watched.code or 0) < min(_NOT_STARTED)
        return (watched.ok or refused) and not (self.seen or _TRACEBACK.search(watched.output))

    def shows(self, crash: Crash) -> bool:
        """Return whether the app captured this crash, or printed its traceback."""
        last_line = f"{crash.exception_type}: {crash.description}"
        printed = crash.source_file and crash.source_file in self.watched.output
        return any(each.id == crash.id for each in self.seen) or bool(
            printed and not self.seen and not self.watched.ok and last_line in self.watched.output
        )

    def other_trouble(self, known: list[Crash]) -> str | None:
        """Return what went wrong, apart from the `known` crashes, which are judged one by one."""
        if new := [each for each in self.seen if each.id not in {other.id for other in known}]:
            return f"the app now fails with {new[0].summary}"
        if self.seen or self.went_well:
            return None
        return "the app printed a traceback" if self.watched.ok else f"the app {self.watched.why}"


def command_for(run: Run, crash: Crash) -> str | None:
    """Return the line that replays the crash, with its arguments and its input, if there is one.

    The program is always the project's own. Without the input that was piped in, an app may crash
    in the same way for another cause, so only a `run` that brings its own input then counts.
    """
    configured = detect(run.checkout.project, run.config).run
    if crash.stdin and not crash.input_file:
        return configured if configured and "<" in configured else None
    line = _with_arguments(run, crash, configured)
    if not (line and crash.stdin):
        return line
    file = Path(crash.input_file)
    if file.is_relative_to(run.checkout.project):
        file = file.relative_to(run.checkout.project)
    return f"{f'( {line} )' if re.search('[|;&]', line) else line} < {shlex.quote(str(file))}"


def _with_arguments(run: Run, crash: Crash, configured: str | None) -> str | None:
    project, arguments = run.checkout.project, crash.argv[1:]
    if any(HIDDEN in word or "\0" in word for word in arguments):
        return configured  # the crash cannot be replayed without its secret
    if configured and not arguments:
        return configured
    cwd = Path(crash.cwd) if arguments and os.path.isdir(crash.cwd) else project
    launcher = _launcher_in(configured, crash) if configured and cwd == project else None
    launcher = launcher or _python_launcher(project, cwd, run.config.run, crash)
    return f"{launcher} {shlex.join(arguments)}".strip() if launcher else configured


def _launcher_in(line: str, crash: Crash) -> str | None:
    """Return the start of the line, up to the program that crashed, such as `uv run app.py`."""
    program = Path(crash.argv[0])
    name = program.parent.name if program.name == "__main__.py" else program.name
    found = re.search(rf"(?<![\w-]){re.escape(name)}(?=\s|$)", line) if name else None
    return line[: found.end()] if found else None


def _is_own_program(program: str, files: list[str], scripts: Collection[str]) -> bool:
    """Return whether the app was started by itself, and not by a tool such as uvicorn."""
    path = Path(program)
    if "site-packages" in path.parts or "dist-packages" in path.parts:
        return False
    return path.name in ("-c", "-m", *scripts, *(Path(file).name for file in files))


def _python_launcher(project: Path, cwd: Path, run: str | None, crash: Crash) -> str | None:
    files = entry.sources(project)
    if crash.argv and not _is_own_program(crash.argv[0], files, entry.scripts(project)):
        return None
    found = entry.wrapped(project, files) or entry.candidates(project, files, run)
    if len(found) != 1 or not found[0].endswith(".py"):
        return None
    own = (project / folder / "bin/python" for folder in (".venv", "venv"))
    python = "python3" if shutil.which("python3") or any(map(Path.exists, own)) else "python"
    file = top = project / found[0]
    while top.parent != project and (top.parent / "__init__.py").exists():
        top = top.parent
    here = project if cwd == project else None
    moved = "" if here else f"cd {shlex.quote(str(cwd))} && "

    def named(path: Path) -> str:
        return shlex.quote(str(path.relative_to(here) if here else path))

    module = ".".join(file.with_suffix("").relative_to(top.parent).parts)
    path = "" if top.parent == here else f"PYTHONPATH={named(top.parent)} "
    if function := entry.script_function(project, module.removesuffix(".__init__")):
        code = f"import sys, {module} as app; sys.exit(app.{function}())".replace(".__init__", "")
        return f"{moved}{path}{python} -c {shlex.quote(code)}"
    if top == file:
        return f"{moved}{python} {named(file)}"
    return f"{moved}{path}{python} -m {shlex.quote(module.removesuffix('.__main__'))}"


async def relaunch(
    space: Workspace, crash: Crash, line: str, agreed: list[Crash], *, is_repaired: bool
) -> Relaunch:
    """Start the app with the crash's command, and return what came of it."""
    name = line if is_repaired else f"before the repair: {line}"
    run, began = space.run, time.monotonic()
    before = {each.id: each.count for each in captured.load(run.checkout.project)}
    run.emit(StateChanged("checking"))
    run.emit(CheckStarted("", name, line, "relaunch"))
    status: Literal["passed", "failed", "stopped"] = "stopped"
    output = ""
    try:
        watched = await _run_newest_code(space, crash, line)
        captured.merge_repeats(run.checkout.project, agreed)
        seen = [c for c in captured.load(run.checkout.project) if c.count > before.get(c.id, 0)]
        # Nobody types here. What that, or a wrong command, causes is no crash of its own.
        new = (each for each in seen if each.id not in before)
        ours = [each for each in new if each.exception_type == "EOFError" or not is_repaired]
        captured.forget(run.checkout.project, [each.id for each in ours])
        arguments = shlex.join(crash.argv[1:])
        replays = bool(crash.stdin or (arguments and line.endswith(arguments)))
        wanted_input = any(each.exception_type == "EOFError" for each in ours)
        seen = [each for each in seen if each not in ours]
        result = Relaunch(watched, seen, replays, wanted_input)
        status = "passed" if result.went_well and not result.could_not_tell else "failed"
        output = trim(f"{watched.detail}\nIt {watched.why}.".strip(), 4000)
    finally:
        run.emit(CheckEnded("", name, line, "relaunch", status, time.monotonic() - began, output))
    return result


async def _run_newest_code(space: Workspace, crash: Crash, line: str) -> WatchResult:
    """Run the line in the sessions' folder. What the app captures there goes to the checkout."""
    run, checks = space.run, space.checks
    is_a_copy = space.project != run.checkout.project
    async with space.reading():
        if is_a_copy:
            captured.remove(space.project)
            _copy_input_files(space, crash)
        env = checks.env | _ENVIRONMENT
        inputs = (Path(word) for word in crash.argv[1:] if word.startswith("/"))
        wrap = run.sandbox.app_wrapper(space.git.root, *filter(os.path.isfile, inputs))
        watched = await run_app(checks.relocate(line), space.project, env, run.config.observe, wrap)
        if is_a_copy:
            back = Relocation({str(space.git.root): str(run.checkout.git.root)})
            captured.take_from(space.project, run.checkout.project, back.in_text)
    return watched


def _copy_input_files(space: Workspace, crash: Crash) -> None:
    """Give the workspace the untracked files that the app crashed on, and the folder it ran in."""
    root, cwd = space.run.checkout.git.root, Path(crash.cwd or space.run.checkout.project)
    named = [crash.input_file, *(word.rpartition("=")[2] for word in crash.argv[1:])]
    if cwd.is_relative_to(root) and ".." not in cwd.parts and os.path.isdir(cwd):
        (space.git.root / cwd.relative_to(root)).mkdir(parents=True, exist_ok=True)
    for name in named:
        file = Path(os.path.normpath(cwd / name))
        if not (file.is_relative_to(root) and os.path.isfile(file)):
            continue
        copy = space.git.root / file.relative_to(root)
        if not os.path.lexists(copy):
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(file, copy)
