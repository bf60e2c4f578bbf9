"""The audit's two rounds of finding, verifying and fixing."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress

from tui_loop.engine.folders.rounds import only_old_failures
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.given_commands import run_given_command
from tui_loop.engine.job.job import Failure
from tui_loop.engine.job.read_only import consult, show
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.modes.audit.answers import AuditFinding, AuditFindings, Verification, needs_reason
from tui_loop.modes.audit.bugs import NAMES, Bug, BugList, BugsFile
from tui_loop.modes.audit.coverage import AuditScope, Coverage
from tui_loop.modes.audit.declined import Declined
from tui_loop.modes.audit.fix import Fix, about, verify_prompt
from tui_loop.modes.audit.focus import Focus
from tui_loop.modes.audit.plan_work import PlanWork
from tui_loop.modes.audit.resume import AuditProgress
from tui_loop.modes.audit.tally import AuditTally
from tui_loop.modes.audit.trial_use import use_product
from tui_loop.protocol.events import AUDIT_FIX, AuditRemark, Item, ItemState
from tui_loop.text import one_line, plural

_KNOWN_LISTED = 200
_MOST_NOT_TRIED = 20


class Audit:
    def __init__(
        self,
        space: Workspace,
        *,
        report_only: bool = False,
        afresh: bool = False,
        forget: bool = False,
        work: PlanWork | None = None,
    ) -> None:
        """`work` is that of the plan which the audit follows."""
        self._space = space
        self._work = work
        self._wants_use = False  # a fix may have opened the way to more of the product
        self._run = space.run
        self._report_only = report_only
        checkout = space.run.checkout
        self._file = BugsFile.of(checkout.project)
        self._focus = Focus(space.run.config, checkout.project)
        self._coverage = Coverage(
            checkout, space.git, space.target.plan_path, self._file.data, self._focus
        )
        self._declined = Declined(self._coverage.declined_path, self._file)
        if forget:
            self._declined.forget()
        if afresh or forget:
            self._coverage.start_afresh()
        self._trail = AuditProgress(space)
        self._round = Item("", "")
        self._items: dict[str, Item] = {}  # by the bug's id
        self._tried: set[str] = set()  # bugs that a second round would not help
        self._dropped: list[Bug] = []
        self._tally = AuditTally()
        self._problem = ""  # why some code was not read
        self.unread = 0  # files beyond `audit_parts`

    async def run(self) -> str:
        """Run the audit and return a sentence on the result.

        Raises Stop for an open bug or no verdict.
        """
        if self._file.path.name != NAMES[0]:
            self._run.notice(f"{NAMES[0]} is left alone; the audit uses {self._file.path.name}.")
        self._look_for_declined()
        with self._trail.kept():
            survey = await self._rounds()
        self.unread = len(survey.due)
        self._tally.tell_coverage(self._run, survey)
        self._tally.tell_left_out(self._run, self._focus, self._file.read().bugs)
        return await self._conclude(survey)

    async def _rounds(self) -> AuditScope:
        resumed = bool(self._to_fix()) and not self._report_only
        if resumed:
            count = plural(len(self._to_fix()), "bug")
            self._run.notice(f"Going on with the {count} in {self._file.path.name}.")
        survey = await self._survey()
        parts = [] if resumed else survey.parts
        changed = await self._one_round(1, parts, survey)
        survey = await self._survey()
        if self._problem or not (changed or resumed):
            return survey
        # Unless round one skipped the search, this one is only for what the fixes changed.
        parts = survey.parts if resumed else _only(changed, survey)
        changed = await self._one_round(2, parts, survey)
        read = {path for part in parts for path in part if not self._problem}
        unread = {*survey.due, *survey.too_large} - read
        survey = await self._survey()
        # The last fixes were reviewed, and must not by themselves call for another audit.
        vouched = (changed - unread) & survey.files.keys()
        self._coverage.marker.read |= {path: survey.files[path] for path in vouched}
        return await self._survey() if vouched else survey

    async def _survey(self) -> AuditScope:
        """Look at the code that sessions get, which the person's checkout may not have."""
        await self._space.refresh()
        parts = self._run.config.audit_parts
        return await self._coverage.survey(parts, with_uncommitted=self._report_only)

    async def _one_round(self, number: int, parts: list[list[str]], survey: AuditScope) -> set[str]:
        """Find, verify and fix bugs once. Return the files that the fixes changed."""
        work = self._work_to_use()
        if not (parts or work or self._open()):
            return set()
        self._round = Item(f"audit-{number}", f"Audit, round {number}", group=True)
        show(self._run, self._round)
        searches = [self._search_item(part, len(parts), n) for n, part in enumerate(parts, 1)]
        for item, part in zip(searches, parts, strict=True):
            if not self._problem:
                await self._find(item, {path: survey.files[path] for path in part})
        if work and not self._problem:
            await self._use(work)
        for bug in self._open():
            self._item(bug)
        for bug in [bug for bug in self._open() if bug.unverified]:
            await self._verify(bug)
        changed: set[str] = set()
        while not self._report_only and (bugs := self._open()):
            if bugs[0].unverified:
                await self._verify(bugs[0])
            else:
                changed |= await self._fix(bugs[0])
        return changed

    def _listed(self) -> list[Bug]:
        return [bug for bug in self._file.read().bugs if self._focus.wants(bug)]

    def _to_fix(self) -> list[Bug]:
        return [bug for bug in self._listed() if bug.unverified or not self._is_older(bug)]

    def _open(self) -> list[Bug]:
        return [bug for bug in self._to_fix() if bug.id not in self._tried]

    def _is_older(self, bug: Bug) -> bool:
        """Return whether the audit follows a plan, and the bug is not in that plan's work."""
        if self._work is None:
            return False
        if bug.is_marked_older or bug.reproduction:  # what was never wired in has touched no file
            return bug.is_marked_older
        space = self._space
        path = os.path.relpath(space.project / bug.file_and_title[0], space.git.root)
        return path not in self._work.files

    def _work_to_use(self) -> PlanWork | None:
        work = self._work
        if work and work.last and (self._wants_use or work.last != self._coverage.marker.used):
            return work
        return None

    def _look_for_declined(self) -> None:
        for bug in self._declined.look():
            what = one_line(f"{bug.title} ({bug.where})", 200)
            self._run.notice(f"You deleted '{what}', so it is declined.", summary=True)

    def _search_item(self, part: list[str], parts: int, number: int) -> Item:
        self._tally.parts += 1
        which = f" (part {number} of {parts})" if parts > 1 else ""
        item = Item(
            f"audit-part-{self._tally.parts}",
            f"Find bugs in {plural(len(part), 'file')}{which}",
            f"A{self._tally.parts}",
            parent=self._round.id,
            detail="\n".join(one_line(path, 300) for path in part),
        )
        show(self._run, item)
        return item

    def _item(self, bug: Bug) -> Item:
        if bug.id not in self._items:
            self._items[bug.id] = item = Item(
                bug.id,
                f"{bug.title} ({bug.where})",
                f"{AUDIT_FIX}{len(self._items) + 1}",
                parent=self._round.id,
                tags=(bug.severity,) if bug.severity else (),
                detail=bug.report,
            )
            show(self._run, item)
        return self._items[bug.id]

    async def _begin(self, item: Item, phase: str) -> None:
        await self._run.between_jobs()
        self._trail.enter(item, phase)

    async def _find(self, item: Item, files: dict[str, str]) -> None:
        await self._begin(item, "find")
        prompt = self._run.prompts.render(
            "audit-find",
            description=about(self._space),
            files="\n".join(f"- {path}" for path in files),
            known="\n".join(f"- {bug.where}: {bug.title}" for bug in self._known()),
        )
        answer = await consult(self._space, item, "find", prompt, AuditFindings)
        if isinstance(answer, Failure):
            self._problem = answer.reason
            show(self._run, item, "failed")
            return
        self._tally.read |= files.keys()
        self._coverage.marker.read |= files
        self._add(item, [self._entry(finding) for finding in answer.bugs])

    async def _use(self, work: PlanWork) -> None:
        self._tally.uses += 1
        run, number = self._run, self._tally.uses
        item = Item(f"audit-use-{number}", "Use the product", f"U{number}", parent=self._round.id)
        show(run, item)
        await self._begin(item, "find")
        answer = await use_product(self._space, item, work, self._known())
        if isinstance(answer, Failure):
            self._problem = answer.reason
            show(run, item, "failed")
            return
        for text in answer.not_tried[:_MOST_NOT_TRIED]:
            run.emit(AuditRemark(item.id, "not_tried", one_line(text, 500)))
        found = []
        for finding in answer.bugs:
            bug = self._entry(finding)
            if finding.reproduction.strip():
                # It will run in the project's folder of any copy.
                script = finding.reproduction.replace(str(self._space.clean.project), ".")
                found.append(bug.with_reproduction(script))
            else:
                run.notice(f"'{bug.title}' has no reproduction, and does not count.", item=item.id)
        self._coverage.marker.used, self._wants_use = work.last, False
        self._add(item, found)

    def _known(self) -> list[Bug]:
        return [*self._declined.bugs, *self._file.read().bugs, *self._dropped][-_KNOWN_LISTED:]

    def _entry(self, found: AuditFinding) -> Bug:
        def short(text: str) -> str:
            return self._space.without_its_path(text).replace(f"{self._space.clean.project}/", "")

        return Bug.reported(
            short(found.file),
            found.line,
            short(found.title),
            found.severity,
            short(found.description),
        )

    def _add(self, item: Item, found: list[Bug]) -> None:
        """List those of a session's findings that are new and wanted."""
        self._look_for_declined()
        self._tally.skipped |= {bug.file_and_title for bug in found if self._declined.has(bug)}
        self._tally.outside |= {bug.file_and_title for bug in found if not self._focus.wants(bug)}
        found = [bug for bug in found if self._focus.wants(bug) and not self._declined.has(bug)]
        seen = {bug.file_and_title for bug in (*self._dropped, *self._file.read().bugs)}
        new = list({bug.id: bug for bug in found if bug.file_and_title not in seen}.values())
        self._edit(lambda report: report.add(new))
        show(self._run, item, "done")
        self._run.notice(f"{plural(len(new), 'new finding')} to verify.", item=item.id)
        for bug in new:
            self._tried.discard(bug.id)  # its fix did not hold
            show(self._run, self._item(bug))

    async def _verify(self, bug: Bug) -> None:
        run, item = self._run, self._item(bug)
        job = Item(item.id, f"Verify: {bug.title}", item.label)
        await self._begin(job, "verify")
        failure = await self._reproduced(bug) if bug.reproduction else None
        if bug.reproduction and not failure:
            return
        base = self._work.base if self._work else ""
        prompt = verify_prompt(self._space, bug, failure, base)
        answer = await consult(self._space, job, "verify", prompt, Verification, needs_reason)
        if isinstance(answer, Failure):
            self._tried.add(bug.id)
            show(run, item, "failed")
        elif answer.real:
            is_older = (bool(base) and answer.is_older) or self._is_older(bug)
            self._edit(lambda report: report.confirm(bug, is_older=is_older))
            self._tell(bug, "Confirmed", answer.reason)
            state: ItemState = "skipped" if is_older else "open"
            show(run, item, state, detail=f"{item.detail}\n\nConfirmed: {answer.reason}")
            if is_older:
                text = f"Not fixed, and listed in {self._file.path.name} at {bug.where}"
                run.emit(AuditRemark(item.id, "older", text))
        else:
            await self._drop(bug, answer.reason)

    async def _reproduced(self, bug: Bug) -> Failure | None:
        """Return how the bug's reproduction fails. If it does not, drop the bug."""
        item = self._item(bug)
        ran = await run_given_command(self._space, bug.reproduction, item=item.id, label=item.label)
        if ran.why_not_run:
            self._tally.not_run += 1
            await self._drop(bug, f"its reproduction was not run: {ran.why_not_run}")
            text = (
                f"'{bug.title}' was reported at {bug.where}, but not reproduced: {ran.why_not_run}."
                f" The session said: {one_line(bug.description, 1000)}"
            )
            self._run.emit(AuditRemark(f"audit-use-{self._tally.uses}", "not_tried", text))
        elif not ran.failure:
            await self._drop(bug, "its reproduction passes")
        return ran.failure

    async def _drop(self, bug: Bug, why: str) -> None:
        item = self._item(bug)
        self._dropped.append(bug)
        self._edit(lambda report: report.remove(bug))
        self._tell(bug, "Removed", why)
        show(self._run, item, "skipped", detail=f"{item.detail}\n\nRemoved: {why}")

    def _tell(self, bug: Bug, verb: str, why: str) -> None:
        item = self._item(bug)
        text = f"{verb} {item.label}, {one_line(item.title, 200)}: {one_line(why, 400)}"
        self._run.notice(self._space.without_its_path(text), item=item.id, summary=True)

    async def _fix(self, bug: Bug) -> set[str]:
        space, item = self._space, self._item(bug)
        await self._begin(item, "fix")
        self._tried.add(bug.id)
        self._look_for_declined()
        if self._declined.has(bug):  # while the run was paused
            show(self._run, item, "skipped")
            return set()
        fix = Fix(space, self._file, bug)
        self._declined.note(is_in_use=True)
        try:
            outcome = await converge(fix.job(item))
        finally:
            with suppress(Stop, OSError):
                self._declined.note()
        if not outcome.passed:
            if outcome.failure and outcome.failure.only_old:  # every other fix would end so too
                show(self._run, item, "open")
                raise only_old_failures(f"The fix for {item.label}", outcome.failure)
            show(self._run, item, "failed")
            return set()
        if fix.gone:
            await self._drop(bug, fix.gone)
            return set()
        self._tally.fixed.add(bug.file_and_title)
        self._wants_use |= bool(bug.reproduction)
        self._run.budget.count_jobs()
        self._edit(lambda report: report.remove(bug))
        show(self._run, item, "done")
        paths = [
            space.git.root / path for path in (outcome.last.changes.paths if outcome.last else ())
        ]
        return {str(p.relative_to(space.project)) for p in paths if p.is_relative_to(space.project)}

    def _edit(self, change: Callable[[BugList], None]) -> None:
        """Change BUGS.md in the checkout. It is the person's to commit."""
        report = self._file.read()
        self._look_for_declined()
        self._declined.note(is_in_use=True)
        change(report)
        self._file.write(report)
        self._declined.note()
        self._coverage.save(self._file.data)

    async def _conclude(self, survey: AuditScope) -> str:
        file, troubles = self._file, []
        if self._problem:
            troubles.append(f"The audit did not finish. {self._problem}.")
        if bugs := self._to_fix():
            doubtful = sum(bug.unverified for bug in bugs)
            of_which = f", {doubtful:,} of them not verified" if doubtful else ""
            troubles.append(f"{file.path.name} lists {plural(len(bugs), 'open bug')}{of_which}.")
        if troubles:
            self._coverage.save(file.data)
            raise Stop(" ".join(troubles))
        if file.data and not file.read().bugs:  # McLoop's "No bugs found."
            self._edit(lambda report: None)
        self._coverage.save(file.data, succeeded=True)
        older = self._tally.older = len(self._listed())
        result = self._tally.closing_sentence(survey, self._focus, had_bugs=bool(self._items))
        if older:
            count = plural(older, "older bug")
            result += f" {file.path.name} lists {count}, which 'tui-loop audit' fixes."
        if self._tally.not_run:
            count = plural(self._tally.not_run, "finding")
            result += f" The gate did not let the reproduction of {count} run; see the report."
        return result


def _only(paths: set[str], survey: AuditScope) -> list[list[str]]:
    parts = ([path for path in part if path in paths] for part in survey.parts)
    return [part for part in parts if part]
