"""Trying a starting check with more variables and outside the sandbox, to see what it needs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from tui_loop.checks.differences import WHOLE_CHECK, shortfalls, worse_here
from tui_loop.checks.report import CheckResult
from tui_loop.engine.job.needed_variables import fewest, named_in
from tui_loop.engine.job.needs import Needs, require
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX, Fix, find_fix
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.repo import contents
from tui_loop.text import last_lines, listing, one_line

_LINES_SHOWN = 8  # of a failure; with more, its end is below a small screen's edge
Rerun = Callable[[], Awaitable[CheckResult]]


class TriedCheck:
    """One check on one commit, with its latest result in the clean folder."""

    def __init__(self, space: Workspace, commit: str, result: CheckResult) -> None:
        self.space = space
        self.commit = commit
        self.result = result
        self.line = result.line
        self.name = f"`{one_line(result.line, 200)}`"

    @property
    def shortfalls(self) -> set[str]:
        return shortfalls(self.result, with_skips=True)

    def output(self, tests: list[str] | None = None) -> str:
        """Return what the check has said of these failing tests, or of all that failed."""
        if self.result.passed:
            return ""
        return self.space.checks.failure_of(self.result, tests or ()).detail

    async def run(self) -> CheckResult:
        clean = self.space.clean
        await clean.hold(self.commit, self.commit)
        return await clean.checks.run_check("", self.line, self.line, scope="start", thorough=True)

    async def update(self) -> None:
        self.result = await self.run()

    async def confirmed_worse(self, first: CheckResult, there: Rerun) -> set[str]:
        """Return what does better there, twice. A difference that shows once was flakiness."""
        if not (worse := worse_here(self.result, first)):
            return worse
        await self.update()
        worse &= worse_here(self.result, first)
        if worse:
            worse &= worse_here(self.result, await there())
        return worse

    def describe(self, worse: set[str], cause: str = "") -> str:
        """Return the tests that fail or are skipped only here, and the end of their output."""
        names = sorted(worse - {WHOLE_CHECK})
        failed = [name for name in names if name in self.result.failed_tests]
        skipped = [name for name in names if name not in failed]
        lines = []
        if failed:
            lines.append(f"Failing only there: {listing(failed)}.")
        if skipped:
            lines.append(f"Skipped only there: {listing(skipped)}.")
        if cause:
            lines.append(cause)
        if failed or not skipped:
            lines.append(last_lines(self.output(failed), _LINES_SHOWN))
        return "\n".join(lines).strip()


async def offer_what_it_needs(check: TriedCheck, same: set[str]) -> None:
    """Try the check with fewer restrictions, and ask once for all that helps it.

    Call it only for the person's own code. `same` has the shortfalls that are known to stay.
    """
    run = check.space.run
    if not check.shortfalls - same:
        return
    detail = last_lines(check.output(), _LINES_SHOWN)
    variables, fix = await _needed_variables(check), None
    with run.variables.trying(variables):
        if variables:
            await check.update()
        if run.config.confines_checks and check.shortfalls - same:
            fix, worse = await _needed_opening(check)
            if fix:
                detail = check.describe(worse)
    if needs := Needs(variables, fix):
        is_given = await require(run, needs, f"The check {check.name}", detail)
        await check.update()
        if fix and not is_given:  # without the variables, the sandbox may still make a difference
            await offer_what_it_needs(check, same)


async def _needed_variables(check: TriedCheck) -> list[str]:
    run, names = check.space.run, check.space.run.variables.undecided
    if not names:
        return []
    named = named_in(f"{check.line}\n{check.output()}\n{check.result.output}", names)
    in_files = await contents.words_in(check.space.clean.git, check.commit, names)
    likely = list(dict.fromkeys([*named, *in_files]))
    # A test that skips itself names its variable. Only a failure is worth trying them all.
    needed = await _fewest_of(check, likely if check.result.passed else names, likely)
    if likely and not needed and run.config.confines_checks:
        # A server may need both its address, and a socket that the sandbox hides.
        with run.sandbox.trying(NO_SANDBOX.opening):
            outside = TriedCheck(check.space, check.commit, await check.run())
            needed = await _fewest_of(outside, likely, likely)
    return needed


async def _fewest_of(check: TriedCheck, names: list[str], likely: list[str]) -> list[str]:
    run = check.space.run

    async def with_only(some: list[str]) -> CheckResult:
        with run.variables.trying(some):
            return await check.run()

    async def works(some: list[str]) -> bool:
        return not worse_here(await with_only(some), best)

    if not names:
        return []
    run.notice(f"Trying {check.name} with more of your variables, to compare.")
    best = await with_only(names)
    if not await check.confirmed_worse(best, lambda: with_only(names)):
        return []
    return await fewest(names, likely, works)


async def _needed_opening(check: TriedCheck) -> tuple[Fix | None, set[str]]:
    """Return the setting that makes the check do as well inside, and what it does worse without."""
    run, clean = check.space.run, check.space.clean

    async def outside() -> CheckResult:
        run.notice(f"Trying {check.name} outside the sandbox, to compare.")
        with run.sandbox.trying(NO_SANDBOX.opening):
            return await check.run()

    async def works() -> bool:
        return not worse_here(await check.run(), best)

    best = await outside()
    if not (worse := await check.confirmed_worse(best, outside)):
        return None, worse
    output = f"{check.line}\n{check.output()}\n{check.result.output}"
    return await find_fix(run, clean.git.root, output, works) or NO_SANDBOX, worse
