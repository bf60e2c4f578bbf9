"""What sync and draft share: an edit to the plan is worked out on a copy, shown, then written."""

from __future__ import annotations

import difflib
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tui_loop import limits
from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput, Paused
from tui_loop.files import decode, read_file, write_atomic
from tui_loop.plan.file import PlanFile
from tui_loop.plan.model import Plan
from tui_loop.plan.syntax import ALLOW_CONFIG, LINE_END
from tui_loop.protocol.events import Proposed
from tui_loop.text import visible


@dataclass(frozen=True, slots=True)
class Proposal:
    path: Path
    before: bytes
    after: bytes
    was: Plan
    plan: Plan

    @classmethod
    def of(cls, file: PlanFile, edit: Callable[[PlanFile], object]) -> Proposal:
        """Make the edit to a copy of the plan as it is now, and return the proposal."""
        before = _content(file.path)
        was = PlanFile(file.path, file.settings).load(before)
        with tempfile.TemporaryDirectory(prefix="tui-loop-") as folder:
            copy = PlanFile(Path(folder, file.path.name), file.settings)
            copy.path.write_bytes(before)
            copy.read()
            edit(copy)
            return cls(file.path, before, copy.data, was, copy.read())

    @property
    def diff(self) -> str:
        before, after = (lines_of(data) for data in (self.before, self.after))
        name = self.path.name
        return visible("\n".join(difflib.unified_diff(before, after, name, name, lineterm="")))

    def announce(self, run: Run) -> None:
        run.emit(Proposed(str(self.path), self.diff))

    def write(self, run: Run) -> bool:
        """Write the edited plan.

        Return False, and write nothing, if the person has edited it since.
        """
        if _content(self.path) != self.before:
            run.notice(f"{self.path.name} has changed meanwhile; here is the new edit.", "warning")
            return False
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(self.path, self.after)
        return True

    async def confirmed(self, run: Run, kind: str, title: str, why: str = "") -> bool:
        """Show the edit and ask. With nobody to ask, the run pauses."""
        answer = await run.questions.ask(
            kind, title, default="no", detail=self.diff, syntax="diff", why=why
        )
        if answer.unanswered:
            raise self.unconfirmed()
        return answer.option == "yes"

    def unconfirmed(self) -> Paused:
        return Paused(
            f"Nothing was written to {self.path.name}: nobody is here to confirm. Run this at a "
            "terminal, or pass --yes."
        )


def _content(path: Path) -> bytes:
    return read_file(path, limits.PLAN) if path.exists() else b""


def lines_of(data: bytes) -> list[str]:
    lines = LINE_END.split(decode(data))
    return lines if lines[-1] else lines[:-1]


def require_closed_fences(file: PlanFile) -> None:
    """Raise BadInput if the plan ends inside a fence or a comment, which would hide added lines."""
    if warning := file.read().unclosed:
        raise BadInput(f"{file.path}, line {warning.line}: {warning.message}. Close it first.")


def append(file: PlanFile, lines: list[str]) -> None:
    """Add the lines at the end of the file, after one blank line."""
    old = lines_of(file.data)
    file.insert(len(old), ["", *lines] if old and old[-1].strip() else lines)


def plain(text: str) -> str:
    """Return a model's words as one line that opens no comment and grants no right."""
    line = " ".join(visible(" ".join(text.split())).split())
    return line.replace("<!--", "<! --").replace(f"[{ALLOW_CONFIG}]", f"({ALLOW_CONFIG})")
