"""Trying a failing starting check in the person's checkout, to see whether the copy is at fault."""

from __future__ import annotations

from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.report import CheckResult
from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.folders.project_checks import Checks
from tui_loop.engine.job.persons_code import PersonsCode
from tui_loop.engine.job.restrictions import Rerun, TriedCheck
from tui_loop.engine.run.sandbox import Opening
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX
from tui_loop.engine.workspace.checkout import uncommitted
from tui_loop.errors import SetupFault
from tui_loop.repo import shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.status import GitStatus
from tui_loop.text import listing

_CAUSE = (
    "The likely cause is something that a copy does not have: a path that leaves the project, a "
    "service that is tied to your folder, or a folder that was too large to copy. Make the check "
    "work from any folder, or pass --in-place."
)


async def compare_with_checkout(
    check: TriedCheck, clean: PrivateFolder, persons: PersonsCode
) -> bool:
    """Raise SetupFault if the check does better there. Return whether it could be compared."""
    run = check.space.run
    status = await statuses.read(run.checkout.git)
    changed = uncommitted(run.checkout, status, check.space.target.plan_path)
    why_not = await _why_not(check, status, changed, persons)
    if not why_not:
        await _in_checkout(check, persons)
        return True
    if untracked := [path for path in changed if path in status.untracked]:
        await _with_untracked(check, clean, listing(untracked, 5))
    text = f"{check.name} was not compared with your checkout, since {why_not}"
    run.notice(text, "warning", summary=True)
    return False


async def _why_not(
    check: TriedCheck, status: GitStatus, changed: list[str], persons: PersonsCode
) -> str:
    space = check.space
    if changed:
        return f"that has uncommitted changes ({listing(changed, 3)})."
    differing = await shelf.differing(space.clean.git, status.head, check.commit)
    if set(differing) - {space.target.plan_path}:
        return "that is on another commit."
    rewrites = purpose_of(check.line, space.clean.project).rewrites
    if rewrites and await space.clean.rewritten(check.commit) != check.commit:
        return "it would change your files."
    if not (persons.is_all or space.run.config.confines_checks):
        return f"that would run {persons.the_rest} among your files. {persons.how_to_accept}"
    return ""


async def _in_checkout(check: TriedCheck, persons: PersonsCode) -> None:
    """The person's own code runs there as in their shell. Any other cannot write to their files."""
    run, line = check.space.run, check.line
    checkout = run.checkout
    checks = Checks(check.space.clean.checks.shared, checkout.project, checkout.git, {})
    opening, how = NO_SANDBOX.opening, ""
    if not persons.is_all:
        opening, how = Opening("readable", (str(checkout.git.root),)), ", read-only"

    async def there() -> CheckResult:
        run.notice(f"Running {check.name} in your checkout{how}, to compare.")
        with run.sandbox.trying(opening):
            return await checks.run_check("", line, line, scope="start", thorough=True)

    await _require_same(check, there, "in your checkout", _CAUSE)


async def _with_untracked(check: TriedCheck, clean: PrivateFolder, names: str) -> None:
    """Try the check in the copy, with the files that are the likeliest thing that it lacks."""
    commit, line = check.commit, check.line

    async def there() -> CheckResult:
        clean.run.notice(f"Trying {check.name} with copies of {names}, to compare.")
        await clean.hold(commit, commit)
        await clean.add_untracked()
        result = await clean.checks.run_check("", line, line, scope="start", thorough=True)
        await clean.hold(commit, commit)
        return result

    cause = (
        f"It needs one of {names}. Commit that file, or make git ignore it, or name it under "
        f"[worktree] copy in {PROJECT_FILE}."
    )
    await _require_same(check, there, "with your untracked files", cause)


async def _require_same(check: TriedCheck, there: Rerun, place: str, cause: str) -> None:
    if worse := await check.confirmed_worse(await there(), there):
        raise SetupFault(
            f"The check {check.name} does worse in the workspace than {place}, on the same "
            f"commit.\n{check.describe(worse, cause)}"
        )
