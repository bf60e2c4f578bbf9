"""The stages that keep work from passing only because of a file that its commit lacks."""

from __future__ import annotations

import shutil
from weakref import WeakKeyDictionary

from tui_loop.checks.report import CheckResult
from tui_loop.checks.select import NO_TESTS
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.run.run import Run
from tui_loop.engine.workspace.scratch_tree import scratch_tree
from tui_loop.errors import SetupFault
from tui_loop.repo import shelf
from tui_loop.repo.status import covers
from tui_loop.text import listing, one_line

# The checks that each run has found to fail in any clean worktree.
_never_clean: WeakKeyDictionary[Run, set[str]] = WeakKeyDictionary()


async def find_uncommitted(attempt: Attempt) -> None:
    """Note the files that the work may depend on, before the checks write any of their own."""
    space = attempt.job.space
    if attempt.uncommitted is None and space.checks.commands:
        attempt.uncommitted = await space.uncommitted.involved(attempt.changes)


async def check_clean(attempt: Attempt) -> Failure | None:
    """If the work may depend on a file that the commit lacks, check again without that file."""
    space, report, suspects = attempt.job.space, attempt.checks, attempt.uncommitted
    if not suspects:
        return None
    never_clean = _never_clean.setdefault(space.run, set())
    tree = await shelf.snapshot(space.git, attempt.changes.paths)
    for passed in report.results:
        if passed.command not in report.passed_commands or passed.line in never_clean:
            continue
        try:
            clean = await _run(attempt, tree, passed, passed.command)
            if _is_as_good(clean, passed):
                continue
            if await _is_the_works_fault(attempt, tree, passed):
                return _failure(attempt, clean, suspects)
            why = "fails in a clean worktree, even on the last commit"
        except SetupFault as fault:
            why = f"cannot run in a clean worktree ({one_line(str(fault), 200)})"
        never_clean.add(passed.line)
        space.run.notice(
            f"`{one_line(passed.line, 80)}` {why}, so tui-loop cannot tell whether a commit has "
            "all that it needs. Name the files that git lacks in worktree.copy, or make them with "
            "worktree.setup.",
            "warning",
            summary=True,
            once=True,
        )
    return None


async def _run(
    attempt: Attempt, tree: str, passed: CheckResult, command: str, *, with_suspects: bool = False
) -> CheckResult:
    job = attempt.job
    async with scratch_tree(job.space, tree) as clean:
        for path in (attempt.uncommitted or []) if with_suspects else []:
            source, target = job.space.git.root / path, clean.git.root / path
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, dirs_exist_ok=True, ignore_dangling_symlinks=True)
            elif source.is_file():
                target.unlink(missing_ok=True)
                shutil.copy(source, target)
        name = f"in a clean worktree: {passed.line}"
        return await clean.checks.run_check(
            job.item,
            name,
            command,
            scope="clean",
            thorough=passed.excused,
            is_excused=lambda result: _is_as_good(result, passed),
        )


def _is_as_good(clean: CheckResult, passed: CheckResult) -> bool:
    """Return whether a check did as well in the clean worktree as it did in the checkout."""
    if clean.passed or clean.code == passed.code == NO_TESTS:
        return True
    is_complete = bool(clean.tests and clean.tests.complete)
    return passed.excused and is_complete and set(clean.failed_tests) <= set(passed.failed_tests)


async def _is_the_works_fault(attempt: Attempt, tree: str, passed: CheckResult) -> bool:
    """Return False if the check would fail in a clean worktree whatever the session had done."""
    space = attempt.job.space
    before = (await space.checks.memory.results_at(space.tree.baseline.head)).get(passed.line)
    if before and before.passed and before.code == 0:
        last_commit = f"{space.tree.baseline.head}^{{tree}}"
        return (await _run(attempt, last_commit, passed, passed.line)).passed
    # The last commit was not green in the checkout either, so its failure would say nothing.
    supplied = await _run(attempt, tree, passed, passed.command, with_suspects=True)
    return _is_as_good(supplied, passed)


def _failure(attempt: Attempt, clean: CheckResult, suspects: list[str]) -> Failure:
    space = attempt.job.space
    failure = space.checks.failure_of(clean)
    told = f"{failure.detail}\n{clean.output}"
    named = [path for path in suspects if _stem(path) in told] or suspects
    space.uncommitted.blamed.update(named)
    files = listing([f"{path} ({_why_lacking(attempt, path)})" for path in named], 5)
    return Failure(
        f"The checks pass here, but fail in a fresh clone, as the commit lacks {files}",
        f"{failure.reason} in a clean worktree.\n{failure.detail}".strip(),
        "Keep what the work needs in ordinary files that git will commit, or have the tests make "
        "it. Do not rely on a file that is ignored, untracked or hidden from git.",
    )


def _stem(path: str) -> str:
    name = path.rstrip("/").rpartition("/")[2]
    return name.partition(".")[0] or name


def _why_lacking(attempt: Attempt, path: str) -> str:
    now = attempt.job.space.tree.latest
    if path in attempt.changes.held:
        return f"it {attempt.changes.held[path]}"
    if path in now.untracked:
        return "it is untracked, and not part of this work"
    return "git ignores it" if covers(now.ignored, path) else "git is told not to see its changes"
