"""The starting checks: learning whether the project is green before the first session."""

from __future__ import annotations

from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.engine.job.repairing import repair
from tui_loop.engine.workspace.rounds import CheckRound
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, Stop
from tui_loop.protocol.events import Option
from tui_loop.text import last_lines, listing, one_line, plural

_OPTIONS = (
    Option("mend", "Mend it first", "m"),
    Option("accept", "Accept these failures", "a"),
    Option("go", "Go on as it is", "g"),
    Option("stop", "Stop", "s"),
)
_REWRITTEN = "tui-loop: checkpoint\n\nChanges that the checks made before the first task."


async def starting_checks(space: Workspace) -> None:
    """Run the full checks, unless this tree is known to pass. If they fail, ask what to do."""
    checks = space.checks
    if not checks.commands or checks.awaits_a_project:
        return
    status = await space.tree.status(recent_will_do=True)
    has_unfinished_work = space.tree.base is not None
    is_known = await checks.memory.recall(
        status.head, checks.commands, even_if_red=has_unfinished_work
    )
    if is_known or has_unfinished_work:
        return
    report, rewrote = await _survey(space)
    if rewrote and not report.is_green:  # some formatters fail when they have had to rewrite
        report, rewrote = await _survey(space)
    checks.memory.note(report, space.tree.latest.head, exact=not rewrote)
    if red := [result for result in report.results if not result.passed]:
        await _settle(space, red)


async def _survey(space: Workspace) -> tuple[CheckReport, bool]:
    """Return the results, and whether the checks rewrote files. Those get a commit of their own."""
    round_ = CheckRound(space)
    await round_.survey()
    changed = [p for p in (await space.tree.status()).tracked_changes if p != space.tree.plan]
    if changed:
        await space.checkpoint(_REWRITTEN)
        text = f"{listing(changed, 5)} changed while the checks ran, and got a commit of its own."
        space.run.notice(text, summary=True)
    return round_.report, bool(changed)


async def _settle(space: Workspace, red: list[CheckResult]) -> None:
    run, known = space.run, space.checks.memory.known
    told = "; ".join(map(_what_fails, red))
    run.notice(f"The checks fail before any work: {told}.", "warning", summary=True)
    failures = [space.checks.failure_of(result) for result in red]
    if not known.accepted:
        answer = await run.questions.ask(
            "red-start",
            "The checks fail before any work. What now?",
            _OPTIONS,
            default="go",
            wait=run.config.timeouts.approval,
            detail="\n\n".join(
                f"{f.reason}.\n{last_lines(f.detail, 40)}".strip() for f in failures
            ),
            why="Unless you accept these failures, work is committed only if it mends them.",
        )
        if answer.option == "stop":
            raise Paused("Nothing was run. Mend the checks, or pass --accept-failures.")
        if answer.option == "mend":
            if not await repair(space, failures[0], "mend", "Mend the failing checks"):
                raise Stop(
                    f"The checks could not be mended: {told}. Mend them, or pass --accept-failures."
                )
            return
        known.accepted = answer.option == "accept"
    if not known.accepted:
        run.notice("Going on, since the work may be the fix. --accept-failures would excuse them.")
        return
    run.notice("These failures are accepted. Each commit lists those that it still has.")
    for result in red:
        if result.failed_tests and result.tests and not result.tests.complete:
            run.notice(
                f"`{one_line(result.line, 200)}` does not run to its end, so its failures cannot "
                "be accepted: a new one could hide behind them. Make it go on after a failure, "
                "and give each command of an && chain a check of its own.",
                "warning",
                summary=True,
            )


def _what_fails(result: CheckResult) -> str:
    line, failing = f"`{one_line(result.line, 200)}`", result.failed_tests
    if not failing:
        return f"{line} {'times out' if result.timed_out else f'exits with code {result.code}'}"
    return (
        f"{line} has {plural(len(failing), 'failing test')} ({one_line(listing(failing, 3), 400)})"
    )
