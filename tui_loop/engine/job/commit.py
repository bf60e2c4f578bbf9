"""Committing a candidate that has passed: exactly its tree, and its tick, in one commit.

The commit is made in the clean folder, through the person's hooks.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from tui_loop.checks.proof import may_hold_code
from tui_loop.engine.folders.commands import OUTPUT_KEPT
from tui_loop.engine.folders.hook_hints import suggest_settings
from tui_loop.engine.job.hook_trials import fault_of_the_hooks
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.message import Messages, trailers
from tui_loop.engine.work.candidate import Candidate
from tui_loop.errors import SetupFault
from tui_loop.plan.model import BoxState
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.events import Committed, StateChanged
from tui_loop.repo import changes, checkouts, commits, refs, shelf
from tui_loop.text import listing, one_line, trim

_MOST_REWRITES = 3
_MOST_TESTS_NAMED = 100


@dataclass(frozen=True, slots=True)
class Commit:
    """A commit that is not on the branch yet."""

    id: str  # that of its base, if there was nothing to commit
    base: str
    tree: str  # its files, with the base's plan
    trailers: list[str]
    marks: dict[str, BoxState]
    parts: dict[str, list[str]]  # the subtasks that it adds to the plan, by their task's key
    plan: bytes  # as it was given to the hooks


class Committer:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._job = attempt.job
        self._space = attempt.job.space
        self._messages = Messages(attempt)
        self._rewritten: Commit | None = None  # the latest that a hook has changed
        self._rewrites = 0

    async def commit(self, candidate: Candidate) -> Commit | Candidate | Failure:
        """Commit the candidate. If a hook rewrites it, return the new one, which needs checking."""
        # A hook may write something new each time, so a commit that has passed since is reused.
        if self._rewritten and self._is_of(self._rewritten, candidate):
            return self._rewritten
        try:
            made = await self._through_hooks(candidate)
        except commits.ObjectLost:  # a ref holds the candidate, and the plan is written again
            made = await self._through_hooks(candidate)
        if not self._space.clean.git.has_hooks():
            return made
        files = await self._with_plan_of(
            candidate, await self._space.clean.rewritten(candidate.tree)
        )
        is_exact = isinstance(made, Commit) and made.tree == candidate.tree
        if files == candidate.tree and is_exact:
            return made
        if files == candidate.tree and isinstance(made, Failure):
            return replace(made, fault=await fault_of_the_hooks(self._space, candidate.base))
        self._rewrites += 1
        if self._rewrites >= _MOST_REWRITES:
            if is_exact or isinstance(made, Failure):
                return made
            return Failure("The work keeps changing as it is committed")
        self._job.run.notice(
            "A commit hook rewrote files; checking them again.", item=self._job.item
        )
        if isinstance(made, Commit) and not is_exact:
            self._rewritten, files = made, made.tree
            await self._job.work.pin("rewritten", made.id)
        return await candidate.with_tree(files)

    def _is_of(self, commit: Commit, candidate: Candidate) -> bool:
        is_same_work = (commit.base, commit.tree) == (candidate.base, candidate.tree)
        says_the_same = (commit.trailers, commit.marks) == (trailers(self._attempt), self._marks())
        return is_same_work and says_the_same

    def _marks(self) -> dict[str, BoxState]:
        guard, job = self._space.plan_guard, self._job
        if guard is None or self._attempt.parts:
            return {}
        reopened: dict[str, BoxState] = {task.key: "open" for task in guard.find(job.reopens)}
        unverified = self._attempt.unverified
        names = [name for name in job.ticks if name not in unverified]
        ticked = guard.to_tick(names, despite_criteria=bool(unverified))
        return reopened | {task.key: "done" for task in ticked}

    def _parts(self) -> dict[str, list[str]]:
        guard, parts = self._space.plan_guard, self._attempt.parts
        if guard is None:
            return {}
        return {task.key: parts[name] for name in parts for task in guard.find([name])}

    async def _through_hooks(self, candidate: Candidate) -> Commit | Failure:
        """Commit with the first message that the hooks accept."""
        job, clean, plan = self._job, self._space.clean, self._space.target.plan
        if plan and plan.path and await plan.adds_orders_to(candidate.base):
            self._attempt.persons_plan = plan.path
        async for message in self._messages:
            job.run.emit(StateChanged("committing", job.item))
            await self._prepare(candidate)
            marks, parts = self._marks(), self._parts()
            staged = await plan.stage(clean, candidate.base, marks, parts) if plan else b""
            commit, tree = candidate.base, candidate.tree
            try:
                if staged or candidate.changes.paths:
                    job.work.note_committing(marks)
                    branch = self._space.target.branch
                    commit = await commits.commit(clean.git, message, for_branch=branch)
                    if clean.is_on_a_branch:  # a hook may have changed it, so it cannot stay yet
                        await refs.put_head_back(clean.git, clean.branch, candidate.base)
                    tree = await self._with_plan_of(candidate, commit)
            except commits.MessageRefused as refused:
                self._messages.refusal = str(refused)
                continue
            except commits.HookRefused as refused:
                suggest_settings(job.run, clean, "A commit hook", str(refused))
                return Failure("A commit hook refused the commit", trim(str(refused), OUTPUT_KEPT))
            said = trailers(self._attempt)
            return Commit(commit, candidate.base, tree, said, marks, parts, staged)
        tried = listing([f"'{subject}'" for subject in self._messages.subjects_tried])
        raise SetupFault(
            f"The commit-msg hook refused every message that was tried: {tried}. Set "
            'commit_subject in tui-loop.toml to a form that it accepts, such as "feat: {title}", '
            f"and run again. It said:\n{trim(self._messages.refusal, 2000)}"
        )

    async def _prepare(self, candidate: Candidate) -> None:
        clean = self._space.clean
        if clean.git.has_hooks() or clean.is_on_a_branch:
            await clean.hold(candidate.base, candidate.tree, self._job.item)
        else:  # nothing will look at any file but those that git tracks
            await checkouts.overwrite(clean.git, clean.branch, candidate.base, candidate.tree)

    async def _with_plan_of(self, candidate: Candidate, files: str) -> str:
        """Return the tree of these files, with the plan as the candidate has it."""
        entries = dict((await changes.between(candidate.git, candidate.tree, files)).entries)
        entries.pop(self._space.target.plan_path or "", None)
        if not entries:
            return candidate.tree
        return await shelf.tree_with(candidate.git, candidate.tree, [], entries)

    async def land(self, commit: Commit, checked_on: str) -> None:
        """Bring the commit to the branch. `checked_on` differs from its base only in the plan."""
        await uninterrupted(self._land(commit, checked_on))

    async def _land(self, commit: Commit, checked_on: str) -> None:
        attempt, job, space = self._attempt, self._job, self._space
        await job.work.note_commit(commit.id, commit.base, commit.marks, commit.parts)
        if attempt.checks.results:
            space.checks.memory.note(attempt.checks, commit.id, parent=checked_on)
        aside = space.folder.set_aside(attempt.changes.held, shelf.new_name("held", job.label))
        await space.land(commit.id, commit.base)
        job.has_landed = True
        if space.target.plan:
            await space.target.plan.follow_hooks(commit.plan, commit.id)
        space.clean.checks.adopt()
        for path, place in aside.items():
            job.run.notice(
                f"{path} was left out of the commit: it {attempt.changes.held[path]}. It is now "
                f"{place}. To have such a file committed, name it in 'commit_anyway'.",
                "warning",
                item=job.item,
                summary=True,
            )
        if commit.id != commit.base:
            attempt.committed = self._event(commit)
            job.run.emit(attempt.committed)

    def _event(self, commit: Commit) -> Committed:
        attempt, judgment = self._attempt, self._attempt.findings.judgment
        return Committed(
            item=self._job.item,
            commit=commit.id,
            subject=self._messages.subject,
            files=tuple(attempt.changes.paths),
            checked=attempt.checked or bool(attempt.validated_by),
            evidence=attempt.findings.evidence,
            changed_tests=attempt.findings.changed_tests,
            verdicts=_verdicts(attempt),
            flaky=tuple(attempt.checks.flaky[:_MOST_TESTS_NAMED]),
            known_failing=tuple(attempt.checks.known_failing[:_MOST_TESTS_NAMED]),
            changes_code=any(map(may_hold_code, attempt.changes.paths)),
            reverts=tuple(self._job.reverts),
            judged=judgment.judged if judgment else None,
            no_verdict=judgment.no_verdict if judgment else "",
            left_out=dict(attempt.changes.held),
        )


def _verdicts(attempt: Attempt) -> tuple[str, ...]:
    """Return the sentences that say who let the work pass, where the checks alone could not."""
    findings, said = attempt.findings, list(attempt.approvals)
    if findings.unjudged:
        said.append(findings.unjudged.warning)
    if judgment := findings.judgment:
        if findings.checked.changed_failures and judgment.judged != "approved":
            names = one_line(listing(list(findings.checked.changed_failures), 5), 500)
            said.append(f"Excused with no verdict, but not failing as before: {names}.")
        if judgment.reasons and judgment.note:
            said.append(judgment.note)
    return tuple(dict.fromkeys(said))
