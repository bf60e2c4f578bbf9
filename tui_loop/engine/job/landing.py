"""Committing an attempt that passed: exactly the checked work, and its tick, in one commit."""

from __future__ import annotations

from functools import partial

from tui_loop.engine.job import exact
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.message import Messages, trailers
from tui_loop.engine.job.pipeline import verify
from tui_loop.engine.workspace.commands import OUTPUT_KEPT
from tui_loop.engine.workspace.folding import fold_failing_checkpoint
from tui_loop.errors import SetupFault
from tui_loop.protocol.events import Committed, StateChanged
from tui_loop.repo import commits
from tui_loop.repo.commits import NewCommit
from tui_loop.text import listing, trim

_MOST_ROUNDS = 3
_MOST_TESTS_NAMED = 100


async def land(attempt: Attempt) -> Failure | None:
    """Commit the verified work.

    If a hook or the person changes a file meanwhile, the commit is taken back, and what is then
    in the tree goes through the pipeline too.
    """
    job, tree, messages = attempt.job, attempt.job.space.tree, Messages(attempt)
    # A hook may publish the commit, so with hooks the tree is also compared beforehand.
    is_outdated = tree.git.has_hooks() and await exact.has_changed(attempt)
    if is_outdated and (failure := await verify(attempt)):
        return failure
    for _ in range(_MOST_ROUNDS):
        made = await _commit(attempt, messages)
        if _is_as_verified(attempt, made):
            break
        who = "A commit hook rewrote files" if tree.git.has_hooks() else "Files changed meanwhile"
        job.run.notice(f"{who}; checking them again.", item=job.item)
        left_out = _left_out(attempt)
        await _take_back(attempt, made)
        committed = exact.digests(tree, attempt.changes.paths), trailers(attempt)
        if failure := await verify(attempt):
            return failure
        # A hook may write something new each time, so a commit that is now verified is reused.
        is_verified = committed == (attempt.verified, trailers(attempt))
        if isinstance(made, NewCommit) and is_verified and not left_out:
            _tick(attempt)
            await commits.move_branch(tree.git, made.id)
            await tree.status()
            break
    else:
        made = (
            made
            if isinstance(made, Failure)
            else Failure("The work keeps changing as it is committed")
        )
    if isinstance(made, Failure):
        return made
    if made.id != tree.baseline.head:
        made = NewCommit(await fold_failing_checkpoint(job.space, made.id), made.paths)
    _conclude(attempt, made, messages)
    return None


def _own_paths(attempt: Attempt) -> set[str]:
    job = attempt.job
    return {job.space.tree.plan or "", job.own_edit.path if job.own_edit else ""}


def _left_out(attempt: Attempt) -> set[str]:
    """Return the changes that are in the work tree, just after a commit, and not in the commit."""
    now = attempt.job.space.tree.latest
    new = set(now.untracked).intersection(attempt.changes.added)
    return {*now.tracked_changes, *new} - _own_paths(attempt)


def _is_as_verified(attempt: Attempt, made: NewCommit | Failure) -> bool:
    tree, verified = attempt.job.space.tree, attempt.verified
    if isinstance(made, NewCommit) and _left_out(attempt):
        return False
    paths = made.paths if isinstance(made, NewCommit) else tree.latest.tracked_changes
    now = exact.digests(tree, {*paths, *verified} - _own_paths(attempt))
    return all(verified.get(path) == digest for path, digest in now.items())


async def _commit(attempt: Attempt, messages: Messages) -> NewCommit | Failure:
    """Commit with the first message that the hooks accept."""
    job, tree = attempt.job, attempt.job.space.tree
    async for message in messages:
        job.run.emit(StateChanged("committing", job.item))
        new = list(attempt.changes.added)
        if tree.plan and (tree.plan in tree.latest.untracked or tree.plan in tree.latest.deleted):
            new.append(tree.plan)
        # The tick waits for the disk, so git adds the new files meanwhile, unless it needs one.
        is_tick_first = bool(job.own_edit) or tree.plan in new
        if is_tick_first:
            _tick(attempt)
        try:
            tick = None if is_tick_first else partial(_tick, attempt)
            return await commits.commit(tree, message, new, meanwhile=tick)
        except commits.MessageRefused as refused:
            _untick(attempt)
            messages.refusal = str(refused)
        except commits.HookRefused as refused:
            _untick(attempt)
            return Failure("A commit hook refused the commit", trim(str(refused), OUTPUT_KEPT))
        except SetupFault:
            if job.own_edit:  # the journal takes back the plan's tick, unless the commit was made
                job.own_edit.undo()
            raise
    tried = listing([f"'{subject}'" for subject in messages.subjects_tried])
    raise SetupFault(
        f"The commit-msg hook refused every message that was tried: {tried}. Set commit_subject in "
        'tui-loop.toml to a form that it accepts, such as "feat: {title}", and run again. It said:'
        f"\n{trim(messages.refusal, 2000)}"
    )


def _tick(attempt: Attempt) -> None:
    job, space = attempt.job, attempt.job.space
    if space.plan_guard:
        space.plan_guard.current()
    space.journal.note(phase="commit")
    if space.plan_guard:
        space.plan_guard.tick(job.ticks)
    if job.own_edit:
        job.own_edit.make()


def _untick(attempt: Attempt) -> None:
    job, space = attempt.job, attempt.job.space
    if job.own_edit:
        job.own_edit.undo()
    if space.plan_guard:
        space.plan_guard.untick()
    space.journal.note(phase="checks")


async def _take_back(attempt: Attempt, made: NewCommit | Failure) -> None:
    job, space = attempt.job, attempt.job.space
    if isinstance(made, NewCommit):
        space.journal.note(phase="checks")
        await commits.move_branch(space.git, space.tree.baseline.head)
        _untick(attempt)
    attempt.changes = await space.settle(job.item, job.label)


def _conclude(attempt: Attempt, made: NewCommit, messages: Messages) -> None:
    job, space = attempt.job, attempt.job.space
    is_new = made.id != space.tree.baseline.head
    if attempt.checks.results:
        space.checks.memory.note(attempt.checks, made.id, parent=space.tree.baseline.head)
    space.ownership.name_adopted(attempt.changes.added, job.item)
    space.end()
    space.checks.adopt()
    for path, why in attempt.changes.held.items():
        job.run.notice(
            f"{path} was left out of the commit: it {why}. To commit it, name it in "
            "'commit_anyway'.",
            "warning",
            item=job.item,
            summary=True,
        )
    if is_new:
        files, checked = tuple(attempt.changes.paths), attempt.checked or bool(attempt.validated_by)
        attempt.committed = Committed(
            item=job.item,
            commit=made.id,
            subject=messages.subject,
            files=files,
            checked=checked,
            evidence=attempt.evidence,
            changed_tests=tuple(attempt.changed_tests),
            verdicts=tuple(dict.fromkeys(attempt.verdicts)),
            flaky=tuple(attempt.checks.flaky[:_MOST_TESTS_NAMED]),
            known_failing=tuple(attempt.checks.known_failing[:_MOST_TESTS_NAMED]),
        )
        job.run.emit(attempt.committed)
