"""What a run does in the person's checkout, other than to land its commits."""

from __future__ import annotations

import os

from tui_loop.config.load import GUARDED_FILES
from tui_loop.engine.folders.project_checks import Checks, ProjectChecks
from tui_loop.engine.landing.target import Target
from tui_loop.engine.run.own_branch import Checkout
from tui_loop.engine.run.run import Run
from tui_loop.errors import SetupFault, Stop
from tui_loop.repo import commits, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.screening import CommitFilter, without_litter
from tui_loop.repo.status import GitStatus, covers, own_output
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.text import last_lines, listing
from tui_loop.toolchains.registry import is_manifest

_PERSONS_COMMIT = "tui-loop: checkpoint\n\nChanges that were made before a run."
_REPORTS = ("BUGS.md", "BUGS.tui-loop.md", ".tui-loop/errors.json", ".mcloop/")


def persons_paths(checkout: Checkout) -> list[str]:
    """Return the paths that tui-loop reads and writes in the checkout, committed or not."""
    return _in_project(checkout, (*GUARDED_FILES, *_REPORTS))


def reports_paths(checkout: Checkout) -> list[str]:
    """Return those of `persons_paths` that tui-loop or the person's app writes."""
    return _in_project(checkout, _REPORTS)


def _in_project(checkout: Checkout, names: tuple[str, ...]) -> list[str]:
    inside = os.path.relpath(checkout.project, checkout.git.root)
    return [f"{inside}/{name}".removeprefix("./") for name in names]


def uncommitted(checkout: Checkout, status: GitStatus, plan: str | None) -> list[str]:
    """Return the person's uncommitted files, without those that count uncommitted."""
    usual = [*persons_paths(checkout), *filter(None, [plan])]
    paths = [*status.tracked_changes, *status.dirty_submodules, *without_litter(status.untracked)]
    return [path for path in dict.fromkeys(paths) if not covers(usual, path)]


def require_steady(git: Git, status: GitStatus) -> None:
    if operation := git.unfinished():
        raise GitFault(
            f"A {operation} is in progress in {git.root}. Finish it, or give it up with "
            f"'git {operation} --abort', and run again."
        )
    if status.conflicted:
        raise GitFault(f"Resolve the conflicts in {listing(status.conflicted)} and run again.")


def _screen(run: Run) -> CommitFilter:
    return CommitFilter(run.git, run.config.max_file_mb, run.config.commit_anyway)


async def make_first_commit(run: Run) -> None:
    try:
        committed, left_out = await commits.first_commit(run.git, _screen(run))
    except commits.HookRefused as refused:
        raise SetupFault(f"A hook refused the first commit. Make it yourself.\n{refused}") from None
    text = "Made the repository's first commit"
    if left_out:
        text += ", without " + listing([f"{path} ({why})" for path, why in left_out.items()])
    run.notice(f"{text}.")
    if committed:
        run.notice(f"It holds your {listing(committed)}.")


async def offer_to_commit(run: Run, status: GitStatus, plan: str | None) -> None:
    """Say that the agent will not see the person's uncommitted changes, and offer a commit."""
    if output := own_output(run.git.root):
        run.notice(f"This run's output goes to {listing(output)}, which stays out of every commit.")
    if not (paths := uncommitted(run.checkout, status, plan)):
        return
    screen, offered = _screen(run), set(paths)
    unfit = await unfit_changes(run.git, screen, status.head, status.modified)
    for path in (*status.staged_new, *status.untracked):
        is_offered = path in offered and os.path.lexists(run.git.root / path)
        if is_offered and (why := await screen.objection(path)):
            unfit[path] = why
    fit = [path for path in paths if path not in unfit and path not in status.dirty_submodules]
    if fit and await _wants_a_commit(run, fit):
        try:
            commit = await commits.commit_files(run.git, _PERSONS_COMMIT, fit)
        except commits.HookRefused as refused:
            raise SetupFault(
                f"A commit hook refused your changes to {listing(fit)}. Commit them yourself, or "
                f"leave them as they are, and run again.\n{refused}"
            ) from None
        run.notice(f"Committed your changes as {commit[:7]}: {listing(fit, 5)}.")
        paths = [path for path in paths if path not in fit]
    if paths:
        text = f"The agent does not see your uncommitted changes to {listing(paths, 5)}."
        run.notice(f"{text} It starts from your last commit.", "warning")


async def _wants_a_commit(run: Run, paths: list[str]) -> bool:
    answer = await run.questions.ask(
        "uncommitted",
        "Commit your changes first?",
        default="no",
        wait=run.config.timeouts.approval,
        detail="\n".join(paths[:200]),
        why="The agent works in a copy of your last commit, so it does not see these. If you do "
        "not commit them, they stay as they are.",
    )
    return answer.option == "yes"


class FinalCommands:
    """Runs `setup` and `build` in the checkout, for what the person will run themselves."""

    def __init__(self, target: Target, shared: ProjectChecks) -> None:
        self._target = target
        self._run = target.run
        self._checks = Checks(shared, target.run.checkout.project, target.git, {})
        self._set_up_at = ""

    async def note_start(self, commit: str | None = None) -> None:
        """Note the commit that the person's branch is on, or was on, before anything lands."""
        self._set_up_at = commit or (await self._target.tips())[0]

    async def run(self, build: str | None = None) -> None:
        """Run `setup` if a manifest has changed, and then this build command, if there is one."""
        run, git = self._run, self._target.git
        landed, waits = await self._target.tips()
        lines: list[str] = []
        if not run.config.in_place:
            changed = await shelf.differing(git, self._set_up_at, landed)
            if any(map(is_manifest, changed)):
                lines, _ = await self._checks.setup_lines()
        self._set_up_at = landed
        if not lines and not build:
            return
        status = await statuses.read(git)
        if why := self._why_not(status, waits):
            skipped = " and ".join(f"`{line}`" for line in filter(None, (*lines, build)))
            run.notice(f"Skipped in your checkout, as {why}: {skipped}.", "warning", summary=True)
            return
        failure = await self._checks.run_setup("", lines)
        if build and not failure:
            failure = await self._checks.run_line("", build, scope="build")
        after = await statuses.read(git)
        if written := sorted(set(after.tracked_changes) - set(status.tracked_changes)):
            text = f"That changed tracked files, which are not committed: {listing(written)}."
            run.notice(
                f"The setup or the build ran in your checkout. {text}", "warning", summary=True
            )
        if failure:
            raise Stop(f"{failure.reason}.\n{last_lines(failure.detail, 20)}".strip())

    def _why_not(self, status: GitStatus, waits: str | None) -> str:
        if status.branch != self._target.branch:
            return f"it is not on {self._target.branch}"
        if paths := uncommitted(self._run.checkout, status, self._target.plan_path):
            return f"it has uncommitted changes ({listing(paths, 3)})"
        return "work is waiting to land" if waits else ""
