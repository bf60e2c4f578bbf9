"""Fixing one bug: a session, a review by another, the full checks, and a commit."""

from __future__ import annotations

from tui_loop.engine.job import steps
from tui_loop.engine.job.attempt import nothing_changed
from tui_loop.engine.job.given_commands import run_given_command
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.job.opinions import second_opinion
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.audit.answers import FixReview, Verification, needs_problems, needs_reason
from tui_loop.modes.audit.bugs import Bug, BugsFile
from tui_loop.protocol.events import Item
from tui_loop.text import fenced, head, one_line, trim

_DIFF_KEPT = 120_000


def about(space: Workspace) -> str:
    return head(space.plan_guard.plan.description, 20_000) if space.plan_guard else ""


def verify_prompt(space: Workspace, bug: Bug, failure: Failure | None, base: str = "") -> str:
    """`failure` is that of its reproduction. `base` is the commit before the plan's work."""
    output = fenced(f"{failure.reason}.\n{trim(failure.detail, 4000)}".strip()) if failure else ""
    return space.run.prompts.render(
        "audit-verify", description=about(space), bug=bug.report, output=output, base=base[:12]
    )


class Fix:
    def __init__(self, space: Workspace, file: BugsFile, bug: Bug) -> None:
        self._space = space
        self._file = file
        self._bug = bug
        self._feedback = file.read().feedback
        self.gone = ""  # why there turned out to be nothing to fix

    def job(self, item: Item) -> Job:
        config, title = self._space.run.config, f"Fix: {self._bug.title}"
        path = self._space.run.checkout.git.inside(self._file.path) or ""
        return Job(
            space=self._space,
            item=item.id,
            label=item.label,
            title=title,
            kind="audit",
            steps=[self._afresh, steps.session(self._prompt, role="fix")],
            model_wrote_title=True,
            background=lambda: f"# The bug, as a session reported it\n\n{self._bug.report}",
            validators=[self._reproduce, self._review],  # a fix that fails it costs no session
            last_validators=[self._describe],
            subject=subject_for(config, item.label, title),
            if_unchanged=self._verify_again,
            spared=[path],  # only a fix that lands takes a bug off the list
        )

    def _prompt(self, attempt: Attempt) -> str:
        return self._space.run.prompts.render(
            "audit-fix",
            description=about(self._space),
            bug=self._bug.report,
            earlier=trim(self._feedback, steps.FEEDBACK_KEPT),
            file=self._file.path.name,
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(self._space),
        )

    async def _afresh(self, _: Attempt) -> None:
        self.gone = ""

    async def _verify_again(self, attempt: Attempt) -> Failure | None:
        """Ask whether the bug still exists, after a session that changed nothing.

        An entry may be old, or an earlier change may have fixed this bug too.
        """
        failure = await self._reproduce(attempt)
        if self._bug.reproduction and not failure:
            self.gone = "its reproduction passes now"
            return None
        prompt = verify_prompt(self._space, self._bug, failure)
        answer = await second_opinion(attempt, "verify", prompt, Verification, needs_reason)
        if isinstance(answer, Failure) or answer.real:
            return await nothing_changed(attempt)
        self.gone = answer.reason
        return None

    async def _reproduce(self, attempt: Attempt) -> Failure | None:
        """Run the bug's reproduction on the attempt's work, where it must pass."""
        job, script = attempt.job, self._bug.reproduction
        if self.gone or not script:
            return None
        ran = await run_given_command(
            self._space, script, attempt.work, item=job.item, label=job.label
        )
        # The checks run there next, and must not see what the script wrote.
        await self._space.clean.hold(attempt.work.base, attempt.work.tree, job.item)
        if ran.why_not_run:
            return Failure(f"The reproduction was not run: {ran.why_not_run}", final=True)
        if ran.failure:
            return Failure("The reproduction still fails", ran.failure.detail, "Make it pass.")
        return None

    async def _review(self, attempt: Attempt) -> Failure | None:
        if self.gone:
            return None
        prompt = self._space.run.prompts.render(
            "audit-review",
            bug=self._bug.report,
            diff=head(await attempt.work.patch(), _DIFF_KEPT),
            said=trim(attempt.reply.message, 4000) if attempt.reply else "",
        )
        answer = await second_opinion(attempt, "review", prompt, FixReview, needs_problems)
        if isinstance(answer, Failure):
            return Failure("The fix could not be reviewed", f"{answer.reason}.", final=True)
        if answer.problems:
            problems = "\n".join(f"- {problem}" for problem in answer.problems)
            return Failure("The review of the fix found problems", problems, "Fix each of them.")
        return None

    async def _describe(self, attempt: Attempt) -> None:
        """Say in the commit's message what the audit found."""
        note = f"The audit found this at {self._bug.where}. A separate session reviewed the fix."
        if self._bug.reproduction:
            note += " Its reproduction failed before the fix, and passes with it."
        if self.gone:
            note = f"Nothing to fix: {one_line(self._space.without_its_path(self.gone), 1000)}"
        attempt.notes.append(note)
