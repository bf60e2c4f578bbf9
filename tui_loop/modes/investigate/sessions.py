"""One step of the plan as a job: its prompt, and what it takes for it to count."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from tui_loop.checks.detect import detect
from tui_loop.engine.job import steps
from tui_loop.engine.job.attempt import nothing_changed
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.tasks.action_gate import ActionDenied
from tui_loop.engine.tasks.action_runner import Observer
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_text
from tui_loop.modes.investigate import named_files, playbook, replay
from tui_loop.modes.investigate.cannot_start import could_not_start
from tui_loop.modes.investigate.case import Case
from tui_loop.modes.investigate.findings import (
    FINDINGS,
    FOLDER,
    InvestigationFindings,
    ReproductionStep,
    prepare_folder,
)
from tui_loop.prompts.notes import NOTES, is_shared_note
from tui_loop.text import listing, one_line

_FILE = f"{FOLDER}/{FINDINGS}"


def code_among(paths: list[str]) -> list[str]:
    return [path for path in paths if not is_shared_note(path)]


def fix_among(space: Workspace, paths: list[str]) -> list[str]:
    """Return the paths whose change could be a fix: no notes, and nothing that is frozen."""
    frozen = {space.git.inside(space.project / name) for name in named_files.frozen(space)}
    return [path for path in code_among(paths) if path not in frozen]


class Sessions:
    """The sessions that try one step."""

    def __init__(
        self, job: Job, case: Case, save: Callable[[], None], observer: Observer, may_observe: bool
    ) -> None:
        self.findings = InvestigationFindings()
        self._case = case
        self._save = save
        self._observer = observer
        self._may_observe = may_observe
        self._space = job.space
        self._notes = read_text(job.space.project / NOTES)
        topic = one_line(case.description, 80)
        self.job = replace(
            job,
            subject=f"{job.subject}: {topic}" if topic else job.subject,
            steps=[steps.session(self._prompt, web=True), self._take_findings],
            validators=[self._counts],
            last_validators=[*job.last_validators, self._keeps_the_reproduction],
            on_commit=self._note_fix if job.title == playbook.FIX else None,
            waived=[] if job.title == playbook.FIX else ["proof"],  # the others only add probes
            if_unchanged=self._passes_without_changes,
        )

    async def _note_fix(self, attempt: Attempt) -> None:
        """Remember what the one commit of the whole fix will say."""
        case = self._case
        case.subject = attempt.committed.subject if attempt.committed else ""
        case.doubts = list(dict.fromkeys([*case.doubts, *attempt.doubts]))
        self._save()

    def _prompt(self, attempt: Attempt) -> str:
        case, space, job = self._case, self._space, attempt.job
        tasks = space.plan_guard.find([job.item]) if space.plan_guard else []
        for approach in (approach for task in tasks for approach in task.ruled_out):
            case.eliminate(approach)  # what the person rules out holds for every later step
        return space.run.prompts.render(
            "investigate",
            description=case.description,
            evidence="\n\n".join(f"## {name}\n\n{_quoted(t)}" for name, t in case.evidence.items()),
            reproduction="\n".join(f"- {step}" for step in case.reproduction),
            frozen=listing(named_files.frozen(space), 20),
            symptom=_quoted(case.symptom),
            earlier="\n".join(f"- {entry}" for entry in space.shared.earlier),
            eliminated="\n".join(f"- {each}" for each in case.eliminated),
            cause=case.cause,
            label=job.label,
            task=job.brief,
            folder=FOLDER,
            findings=_FILE,
            may_observe=self._may_observe,
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space),
        )

    async def _take_findings(self, attempt: Attempt) -> Failure | None:
        prepare_folder(self._space.project)  # the session may have cleaned it away
        try:
            self.findings = InvestigationFindings.read(self._space.project)
        except ValueError as error:
            return Failure(f"{_FILE} cannot be used: {one_line(str(error), 400).rstrip('.')}")
        if not self._may_observe:
            self.findings = InvestigationFindings(
                self.findings.reproduction, [], self.findings.eliminated, self.findings.cause
            )
        for hypothesis in filter(None, (one_line(each, 1000) for each in self.findings.eliminated)):
            self._case.eliminate(hypothesis)
        self._save()
        return None

    async def _passes_without_changes(self, attempt: Attempt) -> Failure | None:
        """Pass a step that changed no code, if it gave notes or findings.

        Most steps give nothing else.
        """
        title = attempt.job.title
        noted = read_text(self._space.project / NOTES).strip() not in ("", self._notes.strip())
        if title == playbook.CLEAN_UP:
            return None
        if title != playbook.FIX and (noted or self.findings != InvestigationFindings()):
            return None
        return await nothing_changed(attempt)

    async def _counts(self, attempt: Attempt) -> Failure | None:
        title, code = attempt.job.title, code_among(attempt.changes.paths)
        # The bug itself may fail a check, and a step that only takes notes cannot fix that.
        excuse = "though only notes changed. It must pass before a merge."
        attempt.may_fail = {} if code else {"checks": excuse, "full-checks": excuse}
        if title == playbook.FIX and not code:
            return Failure("Only notes changed, and notes fix nothing")
        if title == playbook.FIX and not fix_among(self._space, code):
            return Failure(
                f"Only the reproduction's own files changed ({listing(code)}), which fixes nothing",
                advice="They are replayed as they were. Undo that, and fix what they run.",
            )
        if title in (playbook.RESEARCH, playbook.REPRODUCE) and code:
            return Failure(
                f"{listing(code)} changed, but the bug must first show in the code as it is",
                advice=f"Undo that. Scripts and data of your own go in {FOLDER}/.",
            )
        if title == playbook.REPRODUCE and not self._case.reproduction:
            return await self._reproduces(attempt)
        return self._confirms_cause() if title == playbook.INSPECT else None

    async def _keeps_the_reproduction(self, attempt: Attempt) -> Failure | None:
        """Have a change judged if it is to a file that may be either the program or its test."""
        space = self._space
        guessed = {space.git.inside(space.project / n) for n in named_files.guessed_programs(space)}
        changed = [path for path in attempt.changes.paths if path in guessed]
        if not changed:
            return None
        reason = f"the bug's reproduction runs {listing(changed, 5)}, and the change may weaken it"
        attempt.reasons_to_judge = [reason]
        return None

    def _confirms_cause(self) -> Failure | None:
        case, cause = self._case, one_line(self.findings.cause, 1000)
        if cause and case.is_eliminated(cause):
            return Failure(f"That cause has been eliminated already: {cause}")
        if not cause and not self.findings.observe:
            return Failure("No cause is confirmed", advice=f"Report `cause` in {_FILE}.")
        case.cause = cause
        self._save()
        return None

    async def _reproduces(self, attempt: Attempt) -> Failure | None:
        """Require a reproduction that shows the bug.

        If none was reported, try launching the app.
        """
        run, reported = self._space.run, self.findings.reproduction
        launch = detect(self._space.project, run.config).run
        if not reported and not launch:
            return Failure("No reproduction was reported", advice=f"Write it to {_FILE}.")
        tried = reported or [ReproductionStep("run_gui", f"`{launch}`")]
        await replay.freeze(self._space, tried)
        try:
            seen = await replay.replay(
                attempt, self._observer, tried, attempt.work.tree, trusted=not reported
            )
        except ActionDenied as refused:
            return Failure(f"The reproduction was refused. {refused}", advice="Find another.")
        if seen.ok:
            advice = f"Report in {_FILE} steps that fail for as long as the bug is there."
            return Failure("The reproduction passes before any fix", str(seen), advice)
        if could_not_start(seen, self._case):
            return Failure("The reproduction could not even start", str(seen))
        case = self._case
        case.reproduction, case.trusted, case.symptom = tried, not reported, str(seen)
        self._save()
        replay.announce(self._space, seen, attempt.job.item)
        return None


def _quoted(text: str) -> str:
    """Return the text with a margin on every line, so that none of it can end the quotation."""
    return "\n".join(f"| {line}" for line in text.splitlines())
