"""Workflow mode from start to end: visit a phase, follow its route, and note where we are."""

from __future__ import annotations

import asyncio
import shlex
from dataclasses import dataclass, field, replace

from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.as_it_stands import WorkTreeCopy, look_at_checkout, take_copy
from tui_loop.engine.workspace.startup import lend_checkout, open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.modes.workflow import manifest as manifests
from tui_loop.modes.workflow.as_it_stands import CopiedPhases
from tui_loop.modes.workflow.board import PhaseDisplay
from tui_loop.modes.workflow.carried_work import take_from_checkout
from tui_loop.modes.workflow.commit_phases import CommittingPhases
from tui_loop.modes.workflow.manifest import Manifest, PhaseRun, file_name
from tui_loop.modes.workflow.model import Phase, Workflow
from tui_loop.modes.workflow.phases import Phases
from tui_loop.modes.workflow.visit import Visit
from tui_loop.protocol.events import Option
from tui_loop.repo import fingerprint, refs
from tui_loop.text import clean, listing, one_line, plural, trim

_OUTPUT_SHOWN = 12_000
_APPROVAL = (
    Option("approve", "Approve", "y"),
    Option("revise", "Revise", "r", "What should change?"),
    Option("stop", "Stop here", "n"),
)


@dataclass(frozen=True, slots=True)
class Order:
    """What the person asked for: a new run on this text, or more of an earlier one."""

    workflow: Workflow
    text: str = ""
    resume: str | None = None
    until: str | None = None
    flags: dict[str, str | bool] = field(default_factory=dict)
    approve: bool = False  # the phase that is waiting
    yes: bool = False  # approve every phase, also after a pause


def short_title(text: str) -> str:
    return one_line(text.strip().partition("\n")[0], 60)


async def run_workflow(run: Run, order: Order) -> str:
    workflow, state = order.workflow, run.git.state_dir
    for warning in workflow.warnings:
        run.notice(warning, "warning")
    # Read again, now that we hold the lock.
    earlier = manifests.find(state, order.resume) if order.resume else None
    ahead = workflow.reachable(earlier.next_phase if earlier else None)
    if choices := [each for phase in ahead for each in workflow.choices(phase)]:
        await check_agents(run, choices)
    if earlier and workflow.commits:
        await take_from_checkout(run, earlier)
    space = await _workspace(run, workflow, is_new=earlier is None)
    manifest = earlier or manifests.create(state, workflow, order.text)
    if run.git.exists and not manifest.persons_commits:
        manifest.persons_commits = await refs.all_tips(run.git)
    manifest.status, manifest.finished_at, manifest.failure_reason = "running", None, None
    manifest.until, manifest.flags = order.until or manifest.until, order.flags
    manifest.runs.append(run.record.id)
    manifest.yes |= order.yes
    if order.approve and manifest.awaits_approval:
        manifest.awaits_approval = False
        run.notice(f"'{manifest.phase_runs[-1].phase_id}' is approved, as --approve asks.")
    elif order.approve:
        run.notice("No phase is waiting for approval, so --approve does nothing.", "warning")
    manifest.save()
    command = ("workflow", "resume", manifest.id)
    run.record.resumes_with(*command, series=manifest.id, description=order.text)
    run.set_resume_command(f"tui-loop {shlex.join(command)}")
    run.notice(f"Run folder: {manifest.folder}")
    return await WorkflowRunner(space, workflow, manifest).to_the_end()


async def _workspace(run: Run, workflow: Workflow, *, is_new: bool) -> Workspace:
    if workflow.commits:
        return await open_workspace(run)
    shared = await look_at_checkout(run)
    if run.config.in_place:  # a resumed run finds the changes of its earlier phases there
        return await lend_checkout(shared, must_be_clean=is_new and run.git.exists)
    return await take_copy(shared)


class WorkflowRunner:
    def __init__(self, space: Workspace, workflow: Workflow, manifest: Manifest) -> None:
        self._run = space.run
        self._workflow = workflow
        self._manifest = manifest
        self._display = PhaseDisplay(space.run, workflow, manifest)
        self._phases: Phases
        if workflow.commits:
            self._phases = CommittingPhases(space, manifest, self._record_visit)
        elif isinstance(space, WorkTreeCopy):
            self._phases = CopiedPhases(space, manifest, self._record_visit)
        else:
            self._phases = Phases(space, manifest, self._record_visit)

    async def to_the_end(self) -> str:
        manifest = self._manifest
        try:
            await self._prepare()
            if not (manifest.phase_runs or manifest.files_before):
                manifest.files_before = await fingerprint.of_files(self._run.git)
                manifest.save()
            closing = await self._follow_routes()
        except (Paused, asyncio.CancelledError):
            manifest.status = "paused"
            raise
        except Exception as error:
            manifest.status, manifest.failure_reason = "failed", str(error).partition("\n")[0]
            raise
        else:
            manifest.status = "completed"
            self._run.record.info.has_more = manifest.can_resume
            return closing
        finally:
            self._phases.tell_where_work_is()
            manifest.finished_at = manifests.now()
            manifest.save()
            self._display.close(whole=not manifest.can_resume)
            self._run.notice(f"Run folder: {manifest.folder}", summary=True)

    async def _prepare(self) -> None:
        await self._phases.start(needs_checks=any(p.checks for p in self._workflow.reachable()))
        self._manifest.owes_push = False  # starting has pushed what was there

    async def _follow_routes(self) -> str:
        workflow, manifest = self._workflow, self._manifest
        while True:
            if manifest.awaits_approval:
                self._phases.tell_where_work_is()
                await self._approval()
            if manifest.next_phase is None:
                return await self._conclusion()
            self._require_a_visit_left()
            await self._run.between_jobs()
            phase = workflow.phases[manifest.next_phase]
            is_last = phase.id == manifest.until
            reason = await self._visit(phase)
            self._run.budget.count_jobs()
            result = manifest.phase_runs[-1]
            if result.outcome == "exhausted" and (is_last or not phase.on_exhausted):
                raise Stop(
                    f"Phase '{phase.id}' is exhausted after "
                    f"{plural(result.iteration, 'iteration')}: {reason}.\n{self._run.resume_hint}"
                )
            self._phases.require_no_conflict()
            if result.outcome == "exhausted":
                text = f"Phase '{phase.id}' is exhausted; going on with '{phase.on_exhausted}'."
                self._run.notice(text, "warning")
            elif is_last and (manifest.next_phase or manifest.awaits_approval):
                self._show_output()
                self._require_none_skipped()
                return f"Stopped after '{phase.id}', as --until asks.\n{self._run.resume_hint}"

    def _require_a_visit_left(self) -> None:
        manifest, most = self._manifest, self._workflow.max_phase_visits
        if len(manifest.phase_runs) - manifest.visits_before >= most:
            manifest.visits_before = len(manifest.phase_runs)
            raise Stop(
                f"Stopped before '{manifest.next_phase}': max_phase_visits is {most}, and the "
                f"workflow has not reached its end. Resuming allows {most} more.\n"
                f"{self._run.resume_hint}"
            )

    async def _visit(self, phase: Phase) -> str:
        """Visit one phase. Return the reason if it did not converge, or else ""."""
        visit = Visit(self._phases.space, self._workflow, phase, self._manifest, self._display)
        job = visit.job()
        if phase.commit:
            job = replace(
                job, subject=f"{self._workflow.id}: {short_title(visit.text) or phase.id}"
            )
        outcome = await self._phases.converge(job, visit.result)
        if visit.result.finished_at is None:
            if not outcome.passed:
                visit.result.outcome = "skipped" if outcome.ending == "skipped" else "exhausted"
            self._record_visit(visit.result)
        if outcome.failure and outcome.failure.only_old:
            return f"{outcome.failure.reason}. Fix that, or pass --accept-failures"
        return outcome.failure.reason if outcome.failure else ""

    def _record_visit(self, result: PhaseRun, commit: str | None = None) -> None:
        """Record the finished visit and the next phase, so that no resumed run repeats it."""
        manifest, phase = self._manifest, self._workflow.phases[result.phase_id]
        result.finished_at, result.commit = manifests.now(), commit
        manifest.add(result)
        manifest.revision, manifest.pending = "", None
        if result.outcome != "exhausted" or phase.on_exhausted:
            exhausted = result.outcome == "exhausted"
            manifest.next_phase = phase.on_exhausted if exhausted else phase.on_complete
            manifest.awaits_approval = phase.approve
            if manifest.until == phase.id:
                manifest.until = None
        manifest.save()
        self._display.finished(phase, result)

    async def _approval(self) -> None:
        manifest = self._manifest
        result = manifest.phase_runs[-1]
        phase = self._workflow.phases[result.phase_id]
        if manifest.yes:
            self._run.notice(f"'{phase.id}' is approved, as --yes asks.")
            manifest.awaits_approval = False
            return manifest.save()
        onward = f"go on to '{manifest.next_phase}'" if manifest.next_phase else "finish"
        answer = await self._run.questions.ask(
            "phase",
            f"Approve '{phase.id}' and {onward}?",
            _APPROVAL,
            default="stop",
            detail=result.output,
            syntax="markdown",
            why="" if result.outcome == "converged" else f"The phase was {result.outcome}.",
            item=self._display.item(phase),
            label=self._display.label(phase),
        )
        if answer.unanswered:
            self._show_output()
            raise Paused(
                f"'{phase.id}' needs your approval, at a terminal or from your phone.\n"
                f"{self._run.resume_hint} (--approve approves it; --yes approves every phase)"
            )
        if answer.option == "stop":
            raise Paused(f"Stopped: '{phase.id}' is not approved.\n{self._run.resume_hint}")
        if answer.option == "revise":
            manifest.next_phase, manifest.revision = phase.id, answer.text
        manifest.awaits_approval = False
        return manifest.save()

    def _show_output(self) -> None:
        """Put the output of the last phase that had any into the summary."""
        said = [each for each in self._manifest.phase_runs if each.output.strip()]
        if not said:
            return
        name, output = said[-1].phase_id, clean(said[-1].output).strip()
        text = f"The output of '{name}':\n\n{trim(output, _OUTPUT_SHOWN)}\n"
        if len(output) > _OUTPUT_SHOWN:
            text += f"\nAll of it is in {self._manifest.folder / file_name(name) / 'output.md'}"
        self._run.notice(text, summary=True)

    def _ended(self, outcome: str) -> list[str]:
        return [
            f"'{name}'" for name, run in self._manifest.latest.items() if run.outcome == outcome
        ]

    def _require_none_skipped(self) -> None:
        if skipped := self._ended("skipped"):
            raise Stop(f"The workflow is not complete: you skipped {listing(skipped)}.")

    async def _conclusion(self) -> str:
        await self._phases.finish()
        self._show_output()
        self._phases.require_no_conflict()
        self._require_none_skipped()
        phases = plural(len(self._manifest.latest), "phase")
        closing = f"Workflow '{self._workflow.id}' reached its end, through {phases}."
        if exhausted := self._ended("exhausted"):
            closing += f" Exhausted on the way, and routed onward: {listing(exhausted)}."
        is_here = refs.branch_now(self._run.git) == self._phases.space.target.branch
        if self._manifest.branch or (self._run.git.exists and not is_here):
            return closing
        if self._manifest.files_before == await fingerprint.of_files(self._run.git):
            closing += " It changed nothing: every file is as it was."
        return closing
