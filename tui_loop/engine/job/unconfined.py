"""Telling the sandbox's failures from the project's, when the starting checks are red."""

from __future__ import annotations

import re

from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.run.sandboxing import SETTINGS_HINT
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.repo.history import History
from tui_loop.text import last_lines, one_line

_BY_AN_AGENT = re.compile(r"^(Checked-with|Unchecked|Evidence):", re.MULTILINE)
_BY_THE_TOOL = re.compile(r"tui-loop: |chore: (tui-loop|checkpoint)")
_COMMITS_READ = 200


async def compare_unconfined(space: Workspace, report: CheckReport) -> None:
    """Run the red checks outside the sandbox, and raise SetupFault if one does better there."""
    if not await _is_persons_own(space):
        text = (
            "The failing checks were not tried outside the sandbox, since an agent's work is newer "
            f"than your last commit. If the sandbox is the cause: {SETTINGS_HINT}"
        )
        space.run.notice(text, "warning", summary=True)
        return

    async def check(line: str, *, confined: bool) -> CheckResult:
        if not confined:
            space.run.notice(f"Trying `{one_line(line, 80)}` outside the sandbox, to compare.")
        return await space.clean.checks.run_check(
            "", line, line, scope="start", thorough=True, confined=confined
        )

    for number, inside in enumerate(report.results):
        if inside.passed or not _is_better(
            outside := await check(inside.line, confined=False), inside
        ):
            continue
        again = await check(inside.line, confined=True)
        if _is_better(outside, again):
            raise SetupFault(
                f"The check `{one_line(inside.line, 200)}` fails in the sandbox in a way that it "
                f"does not outside. {SETTINGS_HINT}\n"
                f"{last_lines(space.checks.failure_of(again).detail, 20)}".strip()
            )
        report.results[number] = again  # the first failure was flaky


def _is_better(outside: CheckResult, inside: CheckResult) -> bool:
    if outside.passed or inside.passed:
        return not inside.passed
    if outside.failed_tests and not inside.failed_tests:  # it got as far as its tests
        return True
    return bool(outside.failed_tests and {*inside.failed_tests} - {*outside.failed_tests})


async def _is_persons_own(space: Workspace) -> bool:
    """Return whether the person committed code last. Only then may it run outside the sandbox."""
    history = History(space.clean.git)
    for when, message, paths in await history.recent(_COMMITS_READ):
        if _BY_AN_AGENT.search(message):
            return False
        is_code = any(
            path != space.target.plan_path and not path.endswith(PROJECT_FILE) for path in paths
        )
        if is_code and not _BY_THE_TOOL.match(message):
            # A failed attempt may have left programs behind, in folders that git ignores.
            return await history.last_kept() < when
    return not await history.last_kept()
