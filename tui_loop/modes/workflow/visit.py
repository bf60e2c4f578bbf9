"""One visit to a phase: a job whose attempts are its iterations."""

from __future__ import annotations

from collections.abc import Awaitable
from dataclasses import replace
from pathlib import Path

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.steps import feedback_text, report_text, request_for, take
from tui_loop.engine.turn.turn import turn
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import read_file, read_text
from tui_loop.modes.workflow.board import VALIDATION, PhaseDisplay
from tui_loop.modes.workflow.manifest import (
    AgentConfig,
    Manifest,
    PhaseRun,
    StepRun,
    file_name,
    now,
)
from tui_loop.modes.workflow.model import Phase, Workflow, WorkflowStep, expand
from tui_loop.modes.workflow.shell_lines import is_git_line, run_line
from tui_loop.modes.workflow.step_commits import StepCommits
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import StateChanged
from tui_loop.repo import refs
from tui_loop.repo.status import DETACHED
from tui_loop.text import listing

_TIMED_OUT = 124  # as timeout(1) and macrocycle report it
_LARGEST_VARIABLE = 100_000  # bytes; Linux starts no process with one above 128 KiB


class Visit:
    def __init__(
        self,
        space: Workspace,
        workflow: Workflow,
        phase: Phase,
        manifest: Manifest,
        display: PhaseDisplay,
    ) -> None:
        self.phase = phase
        self.result = PhaseRun(phase_id=phase.id)
        self.text = read_file(manifest.input_file).decode(errors="replace")
        self._space = space
        self._workflow = workflow
        self._manifest = manifest
        self._display = display
        self._values: dict[str, str] = {}
        self._env: dict[str, str] = {}
        self._is_validating = False
        self._start = ""  # the commit that the iteration began on
        self._branch = DETACHED  # and the branch
        space.run.sandbox.show(manifest.folder)

    def job(self) -> Job:
        """Return the visit's job, in the form for a phase that commits nothing."""
        phase, revision = self.phase, self._manifest.revision
        asked = Failure("The person read the result and wants changes", advice=revision)
        return Job(
            space=self._space,
            item=self._display.item(phase),
            label=self._display.label(phase),
            title=phase.id,
            kind="workflow",
            brief="\n".join([self.text, *(step.prompt for step in phase.steps)]),
            steps=[self._steps],
            validators=[self._own_validation] if phase.validation else [],
            last_validators=[self._passed],
            runs_checks=phase.checks,
            on_failure=self._failed,
            ladder=self._workflow.choices(phase)[:1] or [self._workflow.choice(phase)],
            attempts=phase.max_iterations,
            feedback=asked if revision else None,
        )

    def _failed(self, attempt: Attempt, failure: Failure) -> None:
        if self._is_validating:
            self.result.validation_output = failure.detail
            self._display.step(self.phase, VALIDATION, "failed")
        self._display.iteration_failed(self.phase, attempt.number, failure.reason, failure.detail)

    def _begin(self, number: int) -> None:
        phase, manifest, result = self.phase, self._manifest, self.result
        self._display.iteration(phase, number)
        self._values = {"INPUT": self.text, "ITERATION": str(number)}
        for name, earlier in manifest.latest.items():
            if phase.sees(name):
                self._values[f"PHASE_OUTPUT:{name}"] = earlier.output
        told = ""
        if number > 1:
            told = self._values["VALIDATION_OUTPUT"] = result.validation_output or ""
        result.iteration, result.output, result.validation_output = number, "", None
        feedback = manifest.keep(phase.id, "feedback.txt", told)
        self._env = {
            "TUI_LOOP_WORKFLOW": self._workflow.id,
            "TUI_LOOP_PHASE": phase.id,
            "TUI_LOOP_ITERATION": str(number),
            "TUI_LOOP_RUN_DIR": str(manifest.folder),
            "TUI_LOOP_INPUT_FILE": str(manifest.input_file),
            "TUI_LOOP_VALIDATION_FILE": str(feedback),
        }
        if len(self.text.encode()) <= _LARGEST_VARIABLE and "\0" not in self.text:
            self._env["TUI_LOOP_INPUT"] = self.text

    async def _steps(self, attempt: Attempt) -> Failure | None:
        self._begin(attempt.number)
        self._is_validating = False
        git = self._space.git
        if git.exists:
            self._start = await refs.resolve(git, "HEAD") or ""
            self._branch = refs.branch_now(git)
        for step in self.phase.steps:
            self._display.step(self.phase, step.id, "open", "running")
            if attempt.is_restored:
                self._record(step, now(), read_text(self._output_file(step)), 0)
            elif failure := await self._screened(self._step(attempt, step)):
                self._display.step(self.phase, step.id, "failed")
                return replace(failure, reason=f"Step '{step.id}': {failure.reason}")
        self._is_validating = True
        self._display.step(self.phase, VALIDATION, "open", "running")
        return None

    def _commits_in(self, folder: Folder) -> StepCommits:
        # In a phase with `commit`, the steps' own commits are squashed, and so never land.
        lands_on = "" if self.phase.commit else self._space.target.branch
        git, manifest = folder.git, self._manifest
        return StepCommits(folder.run, git, manifest, self._start, self._branch, lands_on)

    async def _screened(self, work: Awaitable[Failure | None]) -> Failure | None:
        """Do work that may commit. However it ends, no later step finds a commit with a secret."""
        if self.phase.commit:  # the steps' commits become plain changes, which the pipeline screens
            return await work
        try:
            failure = await work
        finally:
            refusal = await uninterrupted(self._commits_in(self._space.folder).take_back_unfit())
        return refusal or failure

    async def _step(self, attempt: Attempt, step: WorkflowStep) -> Failure | None:
        if step.prompt:
            return await self._ask(attempt, step)
        return await self._command(attempt, step)

    async def _ask(self, attempt: Attempt, step: WorkflowStep) -> Failure | None:
        run, phase, began = self._space.run, self.phase, now()
        prompt = expand(step.prompt, self._values)
        if feedback := feedback_text(attempt).strip():
            # A revision is asked for once, and holds for every iteration of this visit.
            prompt = run.prompts.render(
                "workflow-feedback",
                prompt=prompt.rstrip(),
                feedback=feedback,
                iteration=attempt.number,
                most=phase.max_iterations,
                revision=self._manifest.revision if attempt.number > 1 else "",
            )
        if phase.commit:  # any other phase gets its author's prompt and nothing more
            prompt = f"{prompt.rstrip()}\n\n{report_text(self._space)}"
        place = self._space.place()
        request = request_for(
            attempt,
            prompt,
            choice=self._workflow.choice(phase, step),
            place=replace(place, checks=[*place.checks, *filter(None, [phase.validation.strip()])]),
            may_commit=not phase.commit,
            env=self._env | {"TUI_LOOP_STEP": step.id},
        )
        reply = await turn(run, request)
        failure = take(attempt, reply)
        if reply.denied and not phase.is_validated:  # nothing else would show that it fell short
            text = f"{phase.id}, step '{step.id}' did without: {listing(reply.denied, 3)}."
            run.notice(text, "warning", item=attempt.job.item, summary=True)
        agent = AgentConfig(reply.choice.cli, reply.choice.model)
        self._record(step, began, reply.message, 1 if failure else 0, agent)
        return failure

    async def _command(self, attempt: Attempt, step: WorkflowStep) -> Failure | None:
        """Run a command step.

        Its exit code is only passed on, since `pytest` may be meant to fail.
        """
        run, phase, item, began = self._space.run, self.phase, attempt.job.item, now()
        checks, env = self._space.checks, self._env | {"TUI_LOOP_STEP": step.id}
        run.emit(StateChanged("checking", item))
        finished = await run_line(
            checks,
            item,
            step.command,
            scope="step",
            name=f"{phase.id}, step '{step.id}'",
            env=env,
            commits=self._commits_in(self._space.folder),
            may_commit=not phase.commit,
        )
        self._record(
            step, began, finished.text, _TIMED_OUT if finished.timed_out else finished.code
        )
        if finished.ok:
            return None
        failure = checks.failure(step.command, "step", finished)
        is_the_end = step is phase.steps[-1] and not (phase.is_validated or phase.on_complete)
        if finished.timed_out or is_the_end:
            return failure
        text = f"{phase.id}, step '{step.id}': {failure.reason}"
        if not phase.is_validated:
            run.notice(f"{text}; the phase has no validation.", "warning", item=item, summary=True)
        elif is_git_line(step.command):  # tests that pass say nothing of a push
            run.notice(f"{text}.", "warning", item=item, summary=True, once=True)
        return None

    def _output_file(self, step: WorkflowStep) -> Path:
        return self._manifest.folder / file_name(self.phase.id) / f"steps/{file_name(step.id)}.md"

    def _record(
        self,
        step: WorkflowStep,
        began: str,
        output: str,
        code: int,
        agent: AgentConfig | None = None,
    ) -> None:
        phase, result = self.phase, self.result
        result.output = self._values[f"STEP_OUTPUT:{step.id}"] = output
        result.step_runs.append(
            StepRun(
                step_id=step.id,
                phase_id=phase.id,
                iteration=result.iteration,
                started_at=began,
                output=output,
                exit_code=code,
                agent_config=agent,
            )
        )
        self._manifest.keep(phase.id, f"steps/{file_name(step.id)}.md", output)
        self._display.step(phase, step.id, "done", *([f"exit {code}"] if code else []))

    async def _own_validation(self, attempt: Attempt) -> Failure | None:
        return await self._screened(self._validate(attempt))

    async def _validate(self, attempt: Attempt) -> Failure | None:
        checks, item, line = attempt.folder.checks, attempt.job.item, self.phase.validation
        self._space.run.emit(StateChanged("checking", item))
        name = f"The validation of '{self.phase.id}'"
        finished = await run_line(
            checks,
            item,
            line,
            scope="validation",
            name=name,
            env=self._env,
            commits=self._commits_in(attempt.folder),
        )
        self.result.validation_output, attempt.validated_by = finished.text, line
        return None if finished.ok else checks.failure(line, "validation", finished)

    async def _passed(self, attempt: Attempt) -> None:
        phase = self.phase
        if (phase.checks or phase.commit) and not (self._space.checks.commands or phase.validation):
            self._space.run.notice(
                f"UNCHECKED: this project has no checks, so nothing validated '{phase.id}'. "
                'Add checks = ["..."] to tui-loop.toml.',
                "warning",
                summary=True,
                once=True,
            )
        self._display.step(phase, VALIDATION, "done")
