"""The starting comparison: telling the project's faults from those of how we run its checks.

A test that fails or is skipped only there would be excused for the whole run, and guard nothing.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from tui_loop.checks.differences import WHOLE_CHECK, shortfalls, worse_here
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.folders.project_checks import Checks
from tui_loop.engine.job.needed_variables import ask_for, fewest, named_in
from tui_loop.engine.job.persons_code import persons_code
from tui_loop.engine.run.sandbox import SETTINGS_HINT
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX, find_fix, offer
from tui_loop.engine.workspace.checkout import uncommitted
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.records import compared
from tui_loop.repo import contents, shelf
from tui_loop.repo import status as statuses
from tui_loop.repo.status import GitStatus
from tui_loop.text import last_lines, listing, one_line

_CHECKOUT_CAUSE = (
    "The likely cause is something that a copy does not have: a path that leaves the project, a "
    "service that is tied to your folder, or a folder that was too large to copy. Make the check "
    "work from any folder, or pass --in-place."
)


@dataclass(frozen=True, slots=True)
class _Elsewhere:
    """Another place to run a check."""

    difference: str  # completes "the check does worse ..."
    cause: str
    run: Callable[[str], Awaitable[CheckResult]]


async def compare_elsewhere(space: Workspace, report: CheckReport, commit: str) -> None:
    """Raise SetupFault if a check of this report does better outside the sandbox or the copy.

    A failure that does not repeat is replaced in the report.
    """
    config, state_dir = space.run.config, space.run.checkout.git.state_dir
    undecided = space.run.variables.undecided
    with_skips = config.confines_checks or bool(undecided)
    if not any(shortfalls(each, with_skips=with_skips) for each in report.results):
        return
    persons = await persons_code(space)
    conditions = f"{persons.commit} {config.in_place} {config.sandbox!r} {undecided}"
    stored = compared.load(state_dir)
    if stored.conditions != conditions:
        stored = replace(stored, conditions=conditions, same_elsewhere={}, same_for_persons={})
    for number, result in enumerate(report.results):
        known = stored.same_elsewhere.get(result.line, set())
        if shortfalls(result, with_skips=with_skips) <= known:
            continue
        comparison = _Comparison(space, commit, result, persons.is_newest)
        goes_back = with_skips and persons.can_be_held and not persons.is_newest
        if goes_back and result.line not in stored.same_for_persons:
            stored.same_for_persons[result.line] = await comparison.run_on(persons.commit)
            compared.save(state_dir, stored)
        is_whole = await comparison.run(stored.same_for_persons.get(result.line, set()))
        report.results[number] = comparison.result
        if is_whole:
            same = shortfalls(comparison.result, with_skips=with_skips)
            stored.same_elsewhere[result.line] = same
            compared.save(state_dir, stored)


class _Comparison:
    def __init__(
        self, space: Workspace, commit: str, result: CheckResult, is_persons_code: bool
    ) -> None:
        self._space = space
        self._run = space.run
        self._commit = commit
        self._is_persons_code = is_persons_code  # only then may it run outside the sandbox
        self._name = f"`{one_line(result.line, 200)}`"
        self.result = result

    async def run_on(self, persons_commit: str) -> set[str]:
        """Compare on the person's last commit, since an agent's newer code may not run outside.

        Return the failures and skips that the sandbox and the variables do not cause.
        """
        run, before = self._run, self._run.config
        run.notice(f"Trying {self._name} on your last commit, to compare.")
        older = _Comparison(self._space, persons_commit, self.result, is_persons_code=True)
        older.result = await older._check_again()
        await older._without_restrictions(set())
        await self._space.clean.hold(self._commit, self._commit)
        if run.config != before:
            self.result = await self._check_again()
        return shortfalls(older.result, with_skips=True)

    async def _without_restrictions(self, same: set[str]) -> bool:
        """Try it with more variables, and outside the sandbox. Return False if it may not be."""
        if self._run.variables.undecided and shortfalls(self.result, with_skips=True) - same:
            await self._with_more_variables()
        if self._run.config.confines_checks and shortfalls(self.result, with_skips=True) - same:
            return await self._with_no_sandbox()
        return True

    async def run(self, same: set[str]) -> bool:
        """Return whether the check could be tried in every place that applies.

        `same` has what is known to be no better outside the sandbox, or with more variables.
        """
        is_whole = await self._without_restrictions(same)
        if not self.result.passed and isinstance(self._space.clean, PrivateFolder):
            is_whole &= await self._with_checkout(self._space.clean)
        return is_whole

    async def _with_more_variables(self) -> None:
        """Find out whether the check needs variables that it does not get, and ask for those."""
        run, names = self._run, self._run.variables.undecided
        failure = "" if self.result.passed else self._space.checks.failure_of(self.result).detail
        named = named_in(f"{self.result.line}\n{failure}\n{self.result.output}", names)
        if self._is_persons_code:
            in_files = await contents.words_in(self._space.clean.git, self._commit, names)
            likely = list(dict.fromkeys([*named, *in_files]))
            # A test that skips itself names its variable. Only a failure is worth trying them all.
            needed = await self._needed_of(likely if self.result.passed else names, likely)
            if likely and not needed and run.config.confines_checks:
                needed = await self._needed_outside(likely)
            problem = f"The check {self._name} does better with {listing(needed)}."
        else:  # an agent's code gets no variable unasked, even for a try
            needed = [name for name in named if "_" in name and not self.result.passed]
            problem = f"The check {self._name} fails, and names {listing(needed)}."
        if needed and await ask_for(run, needed, problem, last_lines(failure, 20)):
            self.result = await self._check_again()

    async def _needed_of(self, names: list[str], likely: list[str]) -> list[str]:
        async def with_only(some: list[str]) -> CheckResult:
            with self._run.variables.trying(some):
                return await self._check_again()

        async def works(some: list[str]) -> bool:
            return not worse_here(await with_only(some), best)

        if not names:
            return []
        self._run.notice(f"Trying {self._name} with more of your variables, to compare.")
        best = await with_only(names)
        if not await self._confirmed_worse(best, lambda _: with_only(names)):
            return []
        return await fewest(names, likely, works)

    async def _needed_outside(self, names: list[str]) -> list[str]:
        """A server may need both its address, and a socket that the sandbox hides."""
        inside = self.result
        with self._run.sandbox.trying(NO_SANDBOX.opening):
            self.result = await self._check_again()
            needed = await self._needed_of(names, names)
        self.result = inside
        return needed

    async def _with_no_sandbox(self) -> bool:
        checks = self._space.clean.checks
        earlier = checks.memory.unconfined_results(self._commit, checks.commands)
        if not self._is_persons_code and self.result.line not in earlier:
            self._run.notice(
                f"{self._name} fails or skips tests, and was not tried outside the sandbox, since "
                f"an agent's work is newer than your last commit. If the sandbox is the cause: "
                f"{SETTINGS_HINT}",
                "warning",
                summary=True,
            )
            return False

        async def outside(line: str) -> CheckResult:
            if not self._is_persons_code:
                return earlier[line]
            self._run.notice(f"Trying {self._name} outside the sandbox, to compare.")
            await self._space.clean.hold(self._commit, self._commit)
            return await self._check(checks, line)

        there = await outside(self.result.line)
        if worse := await self._confirmed_worse(there, outside):
            await self._open_the_sandbox(worse, there)
        return True

    async def _open_the_sandbox(self, worse: set[str], outside: CheckResult) -> None:
        """Find the setting that makes these tests do as well inside, and ask for it."""
        run, before = self._run, self.result

        async def works() -> bool:
            return not worse_here(await self._check_again(), outside)

        fix = None
        if self._is_persons_code:  # an agent's code gets no more rights unasked, even for a try
            failure = self._space.checks.failure_of(before)
            output = f"{before.line}\n{failure.detail}\n{before.output}"
            fix = await find_fix(run, self._space.clean.git.root, output, works)
        problem, *details = self._explain("in the sandbox than outside", "", worse)
        await offer(run, fix or NO_SANDBOX, problem, "\n".join(details).strip())
        self.result = await self._check_again()

    async def _check_again(self) -> CheckResult:
        clean, line = self._space.clean, self.result.line
        await clean.hold(self._commit, self._commit)
        return await clean.checks.run_check("", line, line, scope="start", thorough=True)

    async def _with_checkout(self, clean: PrivateFolder) -> bool:
        checkout = self._run.checkout
        status = await statuses.read(checkout.git)
        changed = uncommitted(checkout, status, self._space.target.plan_path)
        why_not = await self._why_not_in_checkout(status, changed)
        if not why_not:
            checks = Checks(clean.checks.shared, checkout.project, checkout.git, {})

            async def in_checkout(line: str) -> CheckResult:
                self._run.notice(f"Running {self._name} in your checkout, to compare.")
                return await self._check(checks, line)

            difference = "in the workspace than in your checkout"
            await self._require_same(_Elsewhere(difference, _CHECKOUT_CAUSE, in_checkout))
            return True
        if untracked := [path for path in changed if path in status.untracked]:
            await self._with_untracked(clean, listing(untracked, 5))
        text = f"{self._name} was not compared with your checkout, since {why_not}."
        self._run.notice(text, "warning", summary=True)
        return False

    async def _why_not_in_checkout(self, status: GitStatus, changed: list[str]) -> str:
        space = self._space
        if changed:
            return f"that has uncommitted changes ({listing(changed, 3)})"
        differing = await shelf.differing(space.clean.git, status.head, self._commit)
        if set(differing) - {space.target.plan_path}:
            return "that is on another commit"
        rewrites = purpose_of(self.result.line, space.clean.project).rewrites
        if rewrites and await space.clean.rewritten(self._commit) != self._commit:
            return "it would change your files"
        return ""

    async def _with_untracked(self, clean: PrivateFolder, names: str) -> None:
        """Try the check in the copy, with the files that are the likeliest thing that it lacks."""

        async def with_them(line: str) -> CheckResult:
            self._run.notice(f"Trying {self._name} with copies of {names}, to compare.")
            await clean.hold(self._commit, self._commit)
            await clean.add_untracked()
            result = await self._check(clean.checks, line)
            await clean.hold(self._commit, self._commit)
            return result

        cause = (
            f"It needs one of {names}. Commit that file, or make git ignore it, or name it under "
            f"[worktree] copy in {PROJECT_FILE}."
        )
        difference = "in the workspace than with your untracked files"
        await self._require_same(_Elsewhere(difference, cause, with_them))

    async def _check(self, checks: Checks, line: str) -> CheckResult:
        confined = not self._is_persons_code
        return await checks.run_check(
            "", line, line, scope="start", thorough=True, confined=confined
        )

    async def _require_same(self, elsewhere: _Elsewhere) -> None:
        first = await elsewhere.run(self.result.line)
        if worse := await self._confirmed_worse(first, elsewhere.run):
            lines = self._explain(elsewhere.difference, elsewhere.cause, worse)
            raise SetupFault("\n".join(lines).strip())

    async def _confirmed_worse(
        self, first: CheckResult, there: Callable[[str], Awaitable[CheckResult]]
    ) -> set[str]:
        """Return what does better there, twice. A difference that shows once was flakiness."""
        line = self.result.line
        if not (worse := worse_here(self.result, first)):
            return worse
        self.result = await self._check_again()
        worse &= worse_here(self.result, first)
        if worse:
            worse &= worse_here(self.result, await there(line))
        return worse

    def _explain(self, difference: str, cause: str, worse: set[str]) -> list[str]:
        result, names = self.result, sorted(worse - {WHOLE_CHECK})
        failed = [name for name in names if name in result.failed_tests]
        skipped = [name for name in names if name not in failed]
        lines = [f"The check {self._name} does worse {difference}, on the same commit."]
        if failed:
            lines.append(f"Failing only there: {listing(failed)}.")
        if skipped:
            lines.append(f"Skipped only there: {listing(skipped)}.")
        if cause:
            lines.append(cause)
        if failed or not skipped:
            lines.append(last_lines(self._space.checks.failure_of(result, failed).detail, 20))
        return lines
