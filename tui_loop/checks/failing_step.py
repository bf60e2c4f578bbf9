"""Learning whether a failed check of several steps got as far as its last one."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from pathlib import Path

from msgspec.structs import replace

from tui_loop.checks.findings import explain_a_failure, new_findings
from tui_loop.checks.report import CheckResult
from tui_loop.checks.steps import Step, steps_of


async def account_for_steps(
    result: CheckResult, project: Path, run_alone: Callable[[str], Awaitable[CheckResult]]
) -> CheckResult:
    """Return the failed result, with `unsure_steps` set unless it tells of every step.

    The output does not say which step failed. So the last one is run alone: if the check has
    reported the same failures, it got that far.
    """
    steps = steps_of(result.command, project)
    if not _can_hide_a_step(steps, result):
        return result
    *earlier, last = steps
    unsure = replace(result, unsure_steps=list(dict.fromkeys(step.line for step in steps)))
    if any(step.on_failure == "fails later" for step in earlier):
        return unsure
    if result.failed_tests and last.kinds:
        if "test" not in last.kinds:
            return unsure
        if all(step.kinds and "test" not in step.kinds for step in earlier):
            return result
    if result.timed_out or not last.may_run_alone:
        return unsure
    alone = await run_alone(last.line)
    if alone.passed or not _is_reported_in(result, alone):
        return unsure
    if result.failed_tests:
        return result
    # The earlier steps passed, so what they printed holds no finding. One with the same kind of
    # tool may have printed the last step's findings and stopped, so then all of it counts.
    if any(step.kinds & last.kinds for step in earlier):
        return replace(result, findings=[*result.findings, *alone.findings])
    tests = result.tests and replace(result.tests, complete=True)
    return replace(result, findings=alone.findings, tests=tests)


def _can_hide_a_step(steps: list[Step], result: CheckResult) -> bool:
    if result.failed_tests:  # only the tests are compared, so no other step's findings would be
        return len(steps) > 1
    return any(step.on_failure == "stops" for step in steps[:-1])


def _is_reported_in(whole: CheckResult, part: CheckResult) -> bool:
    if set(whole.failed_tests) != set(part.failed_tests):
        return False
    if whole.failed_tests and whole.tests and part.tests:
        return part.tests.tests.keys() <= whole.tests.tests.keys()
    return explain_a_failure(part.findings) and not new_findings(part.findings, whole.findings)
