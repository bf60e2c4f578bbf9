"""Starting the app again, to see whether a repair has held."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from tui_loop.checks.detect import detect
from tui_loop.crash import captured, entry
from tui_loop.crash.model import Crash
from tui_loop.crash.redaction import HIDDEN
from tui_loop.engine.events import CheckEnded, CheckStarted, StateChanged
from tui_loop.engine.run import Run
from tui_loop.engine.workspace import Workspace
from tui_loop.observe.monitor import Watched, run_app
from tui_loop.text import trim

_NOT_STARTED = (126, 127)
_TRACEBACK = re.compile(
    r"^(Traceback \(most recent call last\)|\w*(Syntax|Indentation)Error)", re.M
)
_WANTED_INPUT = "EOFError: EOF when reading a line"


@dataclass(frozen=True, slots=True)
class Relaunch:
    line: str
    watched: Watched
    seen: list[Crash]  # what the app captured meanwhile

    @property
    def could_not_tell(self) -> bool:
        """It did not start, or it wanted a person to type."""
        return self.watched.code in _NOT_STARTED or _WANTED_INPUT in self.watched.output

    def recurrence(self, crash: Crash, others: list[Crash]) -> str | None:
        """Why the repair is not confirmed. That another known crash is left says nothing of it."""
        if any(each.id == crash.id for each in self.seen):
            return "it happened again"
        known = {each.id for each in others}
        if new := next((each for each in self.seen if each.id not in known), None):
            return f"the app now fails with {new.summary}"
        watched = self.watched
        if self.seen:
            return None
        # Turning a crash on bad input into an error message is a repair, whatever the exit code.
        refused = crash.argv[1:] and 0 < (watched.code or 0) < 126
        if (watched.ok or refused) and not _TRACEBACK.search(watched.output):
            return None
        return "the app printed a traceback" if watched.ok else f"the app {watched.why}"


def command_for(run: Run, crash: Crash) -> str | None:
    """The program is always the project's own. Only its arguments come from the report."""
    project, configured = run.project, detect(run.project, run.config).run
    arguments = crash.argv[1:]
    if any(HIDDEN in word or "\0" in word for word in arguments):
        return configured  # the crash cannot be replayed without its secret
    if configured and not arguments:
        return configured
    cwd = Path(crash.cwd) if arguments and os.path.isdir(crash.cwd) else project
    launcher = _launcher_in(configured, crash) if configured and cwd == project else None
    launcher = launcher or _python_launcher(project, cwd, run.config.run)
    return f"{launcher} {shlex.join(arguments)}".strip() if launcher else configured


def _launcher_in(line: str, crash: Crash) -> str | None:
    """`uv run app.py --demo` up to the program that crashed."""
    program = Path(crash.argv[0])
    name = program.parent.name if program.name == "__main__.py" else program.name
    found = re.search(rf"(?<![\w-]){re.escape(name)}(?=\s|$)", line) if name else None
    return line[: found.end()] if found else None


def _python_launcher(project: Path, cwd: Path, run: str | None) -> str | None:
    files = entry.sources(project)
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


async def relaunch(space: Workspace, line: str) -> Relaunch:
    run, began = space.run, time.monotonic()
    before = {crash.id: crash.count for crash in captured.load(space.project)}
    run.emit(StateChanged("checking"))
    run.emit(CheckStarted("", line, line, "relaunch"))
    status: Literal["passed", "failed", "stopped"] = "stopped"
    output = ""
    try:
        env = space.checks.env | {"TUI_LOOP_CAPTURE": "1"}
        watched = await run_app(line, space.project, env, run.config.observe)
        seen = [c for c in captured.load(space.project) if c.count > before.get(c.id, 0)]
        # The app has no keyboard here, and that is no crash of its own.
        ours = [c for c in seen if c.exception_type == "EOFError" and c.id not in before]
        captured.forget(space.project, [crash.id for crash in ours])
        status = "passed" if watched.ok and not seen else "failed"
        output = trim(f"{watched.detail}\nIt {watched.why}.".strip(), 4000)
    finally:
        run.emit(CheckEnded("", line, line, "relaunch", status, time.monotonic() - began, output))
    return Relaunch(line, watched, [crash for crash in seen if crash not in ours])
