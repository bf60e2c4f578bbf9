"""The starting checks: learning whether the project is green before the first session."""

from __future__ import annotations

from contextlib import suppress

import tomli_w

from tui_loop.checks.report import CheckReport, CheckResult
from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.install_command import holds_packages
from tui_loop.engine.folders.rounds import CheckRound
from tui_loop.engine.job.comparison import compare_elsewhere
from tui_loop.engine.job.hook_trials import try_commit_hooks
from tui_loop.engine.job.leaks import probe_by_breaking, probe_origins
from tui_loop.engine.job.note_files import has_no_code, note_if_from_nothing
from tui_loop.engine.job.repair import repair
from tui_loop.engine.job.trials import set_up_in_sandbox
from tui_loop.engine.landing.remote import Remote
from tui_loop.engine.run.sandbox import TURNED_OFF, was_turned_off
from tui_loop.engine.workspace.startup import hold_newest
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Paused, SetupFault, Stop
from tui_loop.protocol.events import Option
from tui_loop.repo import changes, checkouts, commits, shelf
from tui_loop.repo.tracked_screening import unfit_changes
from tui_loop.text import last_lines, listing, one_line, plural

_CHECKS_OUTPUT = "tui-loop: checkpoint\n\nChanges that the checks made before the first task."
_OPTIONS = (
    Option("mend", "Make them pass first", "m"),
    Option("accept", "Accept these failures", "a"),
    Option("go", "Go on as it is", "g"),
    Option("stop", "Stop", "s"),
)


async def ready_to_commit(space: Workspace) -> None:
    """Decide whether to push, install the tools, and run the starting checks."""
    pusher = await Remote(space.target).pusher()  # it may ask, so it comes before what takes long
    if await has_no_code(space.run.git):
        await space.clean.checks.shared.installer.ask_ahead()
    await set_up_checks(space)
    if pusher:
        await pusher.start(space.clean)
    await starting_checks(space)


async def set_up_checks(space: Workspace) -> None:
    """Install the tools, and see that every check can start. Call it before the first session."""
    await hold_newest(space)
    await note_if_from_nothing(space)
    settings = space.run.config.sandbox
    if settings.enabled and not settings.confine_checks and await was_turned_off(space.run.git):
        space.run.notice(TURNED_OFF, "warning", once=True)
    with space.run.sandbox.comparing():
        space.clean.checks.require_ready(await set_up_in_sandbox(space))
    await probe_origins(space)


async def starting_checks(space: Workspace) -> None:
    """Run the full checks, unless this tree is known to pass. If they fail, ask what to do."""
    await try_commit_hooks(space)
    checks, commit = space.clean.checks, await space.target.tip()
    if not checks.commands or checks.awaits_a_project:
        return
    if await checks.memory.is_green(commit, checks.commands):
        await probe_by_breaking(space, checks.memory.known.latest.values(), commit)
        return
    with space.run.sandbox.comparing():
        report = await _survey(space, commit, commit)
        rewritten = await _rewritten(space, commit)
        if rewritten != commit:
            report, commit = await _after_rewrite(space, report, commit, rewritten)
        await compare_elsewhere(space, report, commit)
    await probe_by_breaking(space, report.results, commit)
    checks.memory.note(report, commit)
    if red := [result for result in report.results if not result.passed]:
        await _ask_what_to_do(space, red)
    await space.target.announce(space.clean, None)


async def rehearse(space: Workspace) -> CheckReport:
    """Do what a start does with the setup and the checks, but commit and ask nothing."""
    await set_up_checks(space)
    await try_commit_hooks(space)
    checks, commit = space.clean.checks, await space.target.tip()
    report = await _survey(space, commit, commit)
    if not checks.awaits_a_project:
        with space.run.sandbox.comparing():
            await compare_elsewhere(space, report, commit)
        await probe_by_breaking(space, report.results, commit)
    await space.clean.give_up(commit)
    return report


async def _survey(space: Workspace, commit: str, tree: str) -> CheckReport:
    await space.clean.hold(commit, tree)
    round_ = CheckRound(space.clean, commit)
    await round_.survey()
    return round_.report


async def _rewritten(space: Workspace, tree: str) -> str:
    """Return the tree with what the checks have written to its files, except to the plan."""
    clean = space.clean
    written = dict((await changes.between(clean.git, tree, await clean.rewritten(tree))).entries)
    written.pop(space.target.plan_path or "", None)
    return await shelf.tree_with(clean.git, tree, [], written) if written else tree


async def _after_rewrite(
    space: Workspace, first: CheckReport, commit: str, rewritten: str
) -> tuple[CheckReport, str]:
    """Check what a formatter has written, and give it a commit of its own unless it is worse.

    Return the results, and the commit that they are for.
    """
    run, clean = space.run, space.clean
    second = await _survey(space, commit, rewritten)
    paths = await shelf.differing(clean.git, commit, rewritten)
    changed = f"{listing(paths, 5)} changed while the starting checks ran"
    pairs = zip(first.results, second.results, strict=False)
    if all(now.passed or not was.passed for was, now in pairs):
        await clean.hold(commit, rewritten)
        if not await unfit_changes(clean.git, clean.screen, commit, paths):
            with suppress(commits.HookRefused):
                made = await commits.commit_own(
                    clean.git, _CHECKS_OUTPUT, for_branch=space.target.branch
                )
                if not await shelf.differing(clean.git, rewritten, made):
                    await space.add(made, commit)
                    run.notice(f"{changed}. That has a commit of its own.", summary=True)
                    return second, made
    name = shelf.new_name("rewritten", "start")
    ref = await shelf.keep_tree(clean.git, name, rewritten, commit, _CHECKS_OUTPUT)
    await clean.reset(commit)
    run.warn(f"{changed}, and that could not be committed. It is undone, and kept on {ref}.")
    return first, commit


async def _ask_what_to_do(space: Workspace, red: list[CheckResult]) -> None:
    run, known = space.run, space.clean.checks.memory.known
    told = "; ".join(map(what_fails, red))
    run.notice(f"The checks fail before any work: {told}.", "warning", summary=True)
    if hint := await _how_to_install(space, red):
        run.notice(hint, "warning", summary=True)
    failures = [space.clean.checks.failure_of(result) for result in red]
    outputs = [f"{each.reason}.\n{last_lines(each.detail, 40)}".strip() for each in failures]
    if len(red) > 1:
        outputs.insert(0, "\n".join(f"- {what_fails(result)}" for result in red))
    detail = "\n\n".join(outputs)
    if not known.accepted:
        answer = await run.questions.ask(
            "red-start",
            "The checks fail before any work. What now?",
            _OPTIONS,
            default="go",
            wait=run.config.timeouts.approval,
            detail=detail,
            why="Unless you accept these failures, work is committed only if it fixes them.",
        )
        if answer.option == "stop":
            raise Paused("Nothing was run. Fix the checks, or pass --accept-failures.")
        if answer.option == "mend":
            to_fix = Failure(f"{len(red)} checks fail", detail) if len(red) > 1 else failures[0]
            if not await repair(space, to_fix, "mend", "Fix the failing checks"):
                raise Stop(
                    f"The checks could not be fixed: {told}. Fix them, or pass --accept-failures."
                )
            return
        known.accepted = answer.option == "accept"
    if not known.accepted:
        run.notice("Going on, since the work may be the fix. --accept-failures would excuse them.")
        return
    if unsure := [result for result in red if result.unsure_steps]:
        raise SetupFault(_how_to_split(unsure, space.clean.checks.commands))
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


async def _how_to_install(space: Workspace, red: list[CheckResult]) -> str:
    """Return a hint if the checks ran no test, and nothing installs the project's packages."""
    from tui_loop.checks.propose import setup_for

    checks = space.clean.checks
    if any(result.failed_tests for result in red) or (await checks.setup_lines())[0]:
        return ""
    if any(map(holds_packages, (await checkouts.other_files(space.clean.git)).ignored)):
        return ""
    if not (line := setup_for(checks.project, checks.commands)):
        return ""
    setting = tomli_w.dumps({"setup": line}).strip()
    return f"If packages are missing, install them, or set {setting} in {PROJECT_FILE}."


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


def what_fails(result: CheckResult) -> str:
    line, failing = f"`{one_line(result.line, 200)}`", result.failed_tests
    if not failing and result.timed_out:
        return f"{line} times out"
    if not failing:
        return f"{line} exits with code {result.code}"
    return (
        f"{line} has {plural(len(failing), 'failing test')} ({one_line(listing(failing, 3), 400)})"
    )
