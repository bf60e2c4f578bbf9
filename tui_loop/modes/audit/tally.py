"""What an audit has read, fixed and left out, and the sentences that say so."""

from __future__ import annotations

from dataclasses import dataclass, field

from tui_loop.engine.run.run import Run
from tui_loop.modes.audit.bugs import Bug
from tui_loop.modes.audit.coverage import AuditScope
from tui_loop.modes.audit.focus import Focus
from tui_loop.repo.code_files import LARGEST
from tui_loop.text import listing, plural


@dataclass(slots=True)
class AuditTally:
    parts: int = 0  # the sessions that were to find bugs
    uses: int = 0  # and those that were to use the product
    older: int = 0  # bugs that are listed, and not the plan's
    not_run: int = 0  # findings whose reproduction the gate did not let run
    read: set[str] = field(default_factory=set)  # files
    fixed: set[tuple[str, str]] = field(default_factory=set)  # one may be found and fixed again
    skipped: set[tuple[str, str]] = field(default_factory=set)  # findings declined before
    outside: set[tuple[str, str]] = field(default_factory=set)  # findings outside the focus

    def tell_coverage(self, run: Run, survey: AuditScope) -> None:
        unread = {*survey.due, *survey.too_large}
        if not self.parts and not unread:
            return
        read = len(self.read & survey.files.keys())
        before = len(survey.files.keys() - self.read - unread)
        text = f"The audit read {read:,} of {plural(len(survey.files), 'file')}"
        if before:
            text += f"; {before:,} had been audited or reviewed as they are"
        if survey.due:
            text += f"; {len(survey.due):,} remain"
        if survey.too_large:
            text += f"; over {LARGEST // 10**6} MB, and not read: {listing(survey.too_large, 5)}"
        run.notice(f"{text}.", "warning" if unread else "info", summary=True)

    def tell_left_out(self, run: Run, focus: Focus, listed: list[Bug]) -> None:
        outside = self.outside | {bug.file_and_title for bug in listed if not focus.wants(bug)}
        if limits := focus.limits:
            left = f" It left {plural(len(outside), 'other finding')} alone." if outside else ""
            run.notice(f"The audit was limited to: {limits}.{left}", summary=True)
        if self.skipped:
            run.notice(
                f"Skipped {plural(len(self.skipped), 'finding')} that you had declined. "
                "'tui-loop audit --forget-declined' looks again.",
                summary=True,
            )

    def closing_sentence(self, survey: AuditScope, focus: Focus, *, had_bugs: bool) -> str:
        """Return the result of an audit that left no bug open."""
        too_large = plural(len(survey.too_large), "file")
        but = f", but for {too_large} too large to read" if survey.too_large else ""
        if not (self.parts or self.uses or had_bugs):
            return f"There is no new code to audit{but}."
        verb = "confirmed" if self.not_run else "found"
        none = f"{verb} no bugs"
        if self.skipped or self.outside or self.older:
            none = f"{verb} no other bugs"
        result = f"fixed {plural(len(self.fixed), 'bug')}" if self.fixed else none
        if survey.due:
            return (
                f"The audit {result} in what it read, and left {plural(len(survey.due), 'file')} "
                f"unread; '{focus.command}' goes on."
            )
        if survey.too_large:
            return f"The audit {result} in what it read, and left {too_large} too large to read."
        return f"The audit {result}."
