"""The starting checks: learning whether the project is green before the first session."""

from __future__ import annotations

import tomli_w

from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.job.repairing import repair
from tui_loop.engine.job.unconfined import compare_unconfined
from tui_loop.engine.workspace.failure import Failure
from tui_loop.engine.workspace.ownership import CHECKS_OUTPUT
from tui_loop.engine.workspace.remote import Remote
from tui_loop.engine.workspace.rounds import CheckRound
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, SetupFault, Stop
from tui_loop.protocol.events import Option
from tui_loop.repo import shelf
from tui_loop.text import last_lines, listing, one_line, plural

_OPTIONS = (
    Option("mend", "Mend it first", "m"),
    Option("accept", "Accept these failures", "a"),
    Option("go", "Go on as it is", "g"),
    Option("stop", "Stop", "s"),
)


async def ready_to_commit(space: Workspace) -> None:
    """Checkpoint the person's changes, decide whether to push, and run the starting checks."""
    await space.checkpoint()
    await space.checks.prepare()
    await space.checkpoint()  # the setup command may have rewritten a lock file
    await Remote(space).start()
    await starting_checks(space)


async def starting_checks(space: Workspace, *, has_unfinished_work: bool = False) -> None:
    """Run the full checks, unless this tree is known to pass. If they fail, ask what to do.

    With unfinished work in the tree they would not tell of the last commit, so the results of the
    run that began that work are used.
    """
    checks = space.checks
    if not checks.commands or checks.awaits_a_project:
        return
    if has_unfinished_work:
        checks.memory.take_up(checks.commands)
        return
    if await checks.memory.is_green((await space.checkpoint()).head, checks.commands):
        return
    report = await _survey(space)
    if await _rewritten(space):
        report = await _after_rewrite(space, report)
    if not report.is_green and space.run.config.confines_checks:
        await compare_unconfined(space, report)
    checks.memory.note(report, space.tree.latest.head)
    if red := [result for result in report.results if not result.passed]:
        await _settle(space, red)
    await space.announce_checked()


async def _survey(space: Workspace) -> CheckReport:
    round_ = CheckRound(space)
    await round_.survey()
    return round_.report


async def _rewritten(space: Workspace) -> list[str]:
    return [path for path in (await space.tree.status()).tracked_changes if path != space.tree.plan]


async def _after_rewrite(space: Workspace, first: CheckReport) -> CheckReport:
    """Check what a formatter has written, and give it a commit of its own unless it is worse."""
    git, second = space.git, await _survey(space)
    paths, head = await _rewritten(space), space.tree.latest.head
    changed = f"{listing(paths, 5)} changed while the starting checks ran"
    if not paths:
        return second
    if all(
        now.passed or not was.passed
        for was, now in zip(first.results, second.results, strict=False)
    ):
        await space.checkpoint(CHECKS_OUTPUT)
        space.run.notice(f"{changed}. That has a commit of its own.", summary=True)
        return second
    name = shelf.new_name("rewritten", "start")
    ref = await shelf.keep_tree(git, name, await shelf.snapshot(git, paths), head, CHECKS_OUTPUT)
    await shelf.restore(git, head, paths)
    await space.tree.status()
    space.warn(f"{changed}, and then a check failed. That is undone, and kept on {ref}.", True)
    return first


async def _settle(space: Workspace, red: list[CheckResult]) -> None:
    run, known = space.run, space.checks.memory.known
    told = "; ".join(map(_what_fails, red))
    run.notice(f"The checks fail before any work: {told}.", "warning", summary=True)
    failures = [space.checks.failure_of(result) for result in red]
    outputs = [f"{each.reason}.\n{last_lines(each.detail, 40)}".strip() for each in failures]
    overview = "\n".join(f"- {_what_fails(result)}" for result in red)
    detail = "\n\n".join([overview, *outputs] if len(red) > 1 else outputs)
    if not known.accepted:
        answer = await run.questions.ask(
            "red-start",
            "The checks fail before any work. What now?",
            _OPTIONS,
            default="go",
            wait=run.config.timeouts.approval,
            detail=detail,
            why="Unless you accept these failures, work is committed only if it mends them.",
        )
        if answer.option == "stop":
            raise Paused("Nothing was run. Mend the checks, or pass --accept-failures.")
        if answer.option == "mend":
            to_mend = Failure(f"{len(red)} checks fail", detail) if len(red) > 1 else failures[0]
            if not await repair(space, to_mend, "mend", "Mend the failing checks"):
                raise Stop(
                    f"The checks could not be mended: {told}. Mend them, or pass --accept-failures."
                )
            return
        known.accepted = answer.option == "accept"
    if not known.accepted:
        run.notice("Going on, since the work may be the fix. --accept-failures would excuse them.")
        return
    if unsure := [result for result in red if result.unsure_steps]:
        raise SetupFault(_how_to_split(unsure, space.checks.commands))
    if any(result.tells_every_failure for result in red):
        run.notice("These failures are accepted. Each commit lists those that it still has.")
    for result in red:
        if not result.tells_every_failure:
            run.notice(
                f"`{one_line(result.line, 200)}` stops early or names no single failure, so it "
                "cannot be accepted: a new failure could hide there. Work is committed only if it "
                "makes that check pass. Fix the check, or make it go on and list its failures.",
                "warning",
                summary=True,
            )


def _how_to_split(unsure: list[CheckResult], checks: list[str]) -> str:
    steps = {result.line: result.unsure_steps for result in unsure}
    lines = dict.fromkeys(step for line in checks for step in steps.get(line, [line]))
    names = listing([f"`{one_line(line, 200)}`" for line in steps])
    return (
        f"The failures of {names} cannot be accepted: a step before the last may be the one that "
        "fails, and new failures of the other steps would hide behind it. Fix the failures, or "
        f"give each step a check of its own in {PROJECT_FILE}:\n\n"
        f"{tomli_w.dumps({'checks': list(lines)}).strip()}"
    )


def _what_fails(result: CheckResult) -> str:
    line, failing = f"`{one_line(result.line, 200)}`", result.failed_tests
    if not failing:
        return f"{line} {'times out' if result.timed_out else f'exits with code {result.code}'}"
    return (
        f"{line} has {plural(len(failing), 'failing test')} ({one_line(listing(failing, 3), 400)})"
    )
