"""The starting comparison: telling the project's faults from those of how we run its checks.

A test that fails or is skipped only there would be excused for the whole run, and guard nothing.
"""

from __future__ import annotations

import time

from msgspec.structs import replace

from tui_loop.checks.changed_failures import messages
from tui_loop.checks.differences import has_a_failure, shared_shortfalls, shortfalls, tests_among
from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.job.checkout_comparison import compare_with_checkout
from tui_loop.engine.job.needs import Needs, offer_what_is_named, require
from tui_loop.engine.job.persons_code import PersonsCode, accepted_commit, last_commit
from tui_loop.engine.job.restrictions import TriedCheck, offer_what_it_needs
from tui_loop.engine.job.trials import is_restricted
from tui_loop.engine.run.private_paths import docker_paths, service_sockets
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX, fix_named_by
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.records import compared
from tui_loop.repo import contents
from tui_loop.text import last_lines, listing, one_line

# In seconds. What failed everywhere last night may fail only here tonight, as when a server is up.
_FAILURES_HOLD_FOR = 12 * 3600


async def compare_elsewhere(space: Workspace, report: CheckReport, commit: str) -> None:
    """Raise SetupFault if a check of this report does better outside the sandbox or the copy.

    A failure that does not repeat is replaced in the report.
    """
    with_skips = is_restricted(space)
    if not any(shortfalls(each, with_skips=with_skips) for each in report.results):
        return
    stored, comparison = await _recall(space, report), None
    for number, result in enumerate(report.results):
        known = stored.same_elsewhere.get(result.line, set())
        if shortfalls(result, with_skips=with_skips) - known:
            if comparison is None:
                comparison = _Comparison(space, await PersonsCode.of(space, commit), stored)
            check = TriedCheck(space, commit, result)
            await comparison.compare(check)
            report.results[number] = check.result


async def _recall(space: Workspace, report: CheckReport) -> compared.StoredComparisons:
    """Return what earlier starts found, as far as it holds for this code, settings and machine."""
    run, config = space.run, space.run.config
    red = [result for result in report.results if not result.passed]
    output = "\n".join(space.checks.failure_of(result).detail for result in red)
    conditions = repr(
        [
            (await last_commit(space)).id,
            await accepted_commit(space),
            config.in_place,
            config.sandbox,
            run.variables.undecided,
            docker_paths(),
            service_sockets(),
            fix_named_by(run, space.clean.git.root, output),
        ]
    )
    stored, now = compared.load(run.checkout.git.state_dir), time.time()
    is_too_old = bool(red) and now - stored.time > _FAILURES_HOLD_FOR
    if stored.conditions == conditions and not is_too_old:
        return stored
    return replace(stored, conditions=conditions, time=now, same_elsewhere={}, same_for_persons={})


class _Comparison:
    def __init__(
        self, space: Workspace, persons: PersonsCode, stored: compared.StoredComparisons
    ) -> None:
        self._space = space
        self._run = space.run
        self._persons = persons
        self._has_asked = False
        self._stored = stored

    def _save(self) -> None:
        compared.save(self._run.checkout.git.state_dir, self._stored)

    async def compare(self, check: TriedCheck) -> None:
        clean, untried, is_whole = self._space.clean, set[str](), True
        if is_restricted(self._space):
            untried = await self._without_restrictions(check)
        if not check.result.passed and isinstance(clean, PrivateFolder):
            is_whole = await compare_with_checkout(check, clean, self._persons)
        if untried := untried & check.shortfalls:  # it may have passed since
            await self._warn(check, untried)
        elif is_whole:
            self._stored.same_elsewhere[check.line] = check.shortfalls
            self._save()

    async def _without_restrictions(self, check: TriedCheck) -> set[str]:
        """Return the failures and skips that could not be tried without the restrictions."""
        persons, stored = self._persons, self._stored
        if persons.can_run_apart and check.line not in stored.same_for_persons:
            stored.same_for_persons[check.line] = await self._on_the_persons_files(check)
            self._save()
        same = stored.same_for_persons.get(check.line, set())
        if not persons.is_all:
            await self._offer_what_it_names(check, same)
            same = same | await self._with_an_earlier_run(check)
            await self._ask_to_try_all(check, same)
        if not persons.is_all:
            return check.shortfalls - same
        await offer_what_it_needs(check, same)
        return set()

    async def _on_the_persons_files(self, check: TriedCheck) -> set[str]:
        """Compare without any agent's work. Return the shortfalls that no restriction causes."""
        run, before = self._run, self._run.config
        run.notice(f"Trying {check.name} on your own files, without the agents' work, to compare.")
        own_files = await self._persons.without_agents_work(check.commit)
        own = TriedCheck(self._space, own_files, check.result)
        await own.update()
        await offer_what_it_needs(own, same=own.shortfalls - check.shortfalls)
        await self._space.clean.hold(check.commit, check.commit)
        if run.config != before:
            await check.update()
        return shared_shortfalls(check.result, own.result)

    async def _offer_what_it_names(self, check: TriedCheck, same: set[str]) -> None:
        while has_a_failure(unknown := check.shortfalls - same):
            who, output = f"The check {check.name}", _said_of(check, unknown)
            answer = await offer_what_is_named(self._space, who, output, check.line)
            if answer == "nothing to ask":
                return
            self._has_asked = True
            if answer == "no":
                self._decline(check, unknown)
                return
            await check.update()

    async def _with_an_earlier_run(self, check: TriedCheck) -> set[str]:
        """Compare with what a run with no sandbox found on this commit. Return its shortfalls."""
        run, checks = self._run, self._space.clean.checks
        earlier = checks.memory.unconfined_results(check.commit, checks.commands)
        if not (run.config.confines_checks and check.line in earlier):
            return set()

        async def there() -> CheckResult:
            return earlier[check.line]

        if worse := await check.confirmed_worse(await there(), there):
            fix = fix_named_by(run, self._space.clean.git.root, check.output()) or NO_SANDBOX
            await require(run, Needs(fix=fix), f"The check {check.name}", check.describe(worse))
            await check.update()
        return shortfalls(await there(), with_skips=True)

    async def _ask_to_try_all(self, check: TriedCheck, same: set[str]) -> None:
        """Ask about new failures. Skips are worth at most the first question in a clone."""
        new = check.shortfalls - same - self._stored.declined.get(check.line, set())
        is_first_in_a_clone = self._persons.is_a_copy and not self._has_asked
        if not (has_a_failure(new) or is_first_in_a_clone):
            return
        if not (new and await self._may_be_our_fault(check, new)):
            return
        problem = f"The check {check.name} {_what_it_does(new)}."
        answer = await self._persons.ask_to_try_all(problem, last_lines(_said_of(check, new), 20))
        self._has_asked = True
        if answer.option == "no" and not answer.unanswered:
            self._decline(check, new)

    async def _may_be_our_fault(self, check: TriedCheck, found: set[str]) -> bool:
        """Most skips are meant. One is suspect if a server or a variable is kept from the check."""
        run, git = self._run, self._space.clean.git
        if has_a_failure(found):
            return True
        if run.config.confines_checks and (docker_paths() or service_sockets()):
            return True
        return bool(await contents.words_in(git, check.commit, run.variables.undecided))

    def _decline(self, check: TriedCheck, new: set[str]) -> None:
        self._stored.declined[check.line] = self._stored.declined.get(check.line, set()) | new
        self._save()

    async def _warn(self, check: TriedCheck, unknown: set[str]) -> None:
        run, declined = self._run, self._stored.declined.get(check.line, set())
        if unknown <= declined and not has_a_failure(unknown):
            return
        if run.config.confines_checks:
            how = "outside the sandbox"
        elif has_a_failure(unknown):
            how = "with your other variables"
        else:
            return
        text = (
            f"{check.name} {_what_it_does(unknown)}, and was not tried {how}, since that would run "
            f"{self._persons.the_rest}. {self._persons.how_to_accept}"
        )
        is_suspect = await self._may_be_our_fault(check, unknown)
        run.notice(text, "warning" if is_suspect else "info", summary=is_suspect)


def _said_of(check: TriedCheck, found: set[str]) -> str:
    """Return what these failures say, without the code that they quote."""
    tests = check.result.tests.tests if check.result.tests else {}
    failed = [tests[name] for name in tests_among(found, "failed") if name in tests]
    return "\n".join(line for test in failed for line in messages(test.text)) or check.output()


def _what_it_does(found: set[str]) -> str:
    if not has_a_failure(found):
        return f"skips {one_line(listing(tests_among(found, 'skipped'), 3), 400)}"
    if failed := tests_among(found, "failed"):
        return f"fails in {one_line(listing(failed, 3), 400)}"
    return "fails"
