"""An investigation from start to end."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tui_loop import errors
from tui_loop.engine.job.branch import Branch
from tui_loop.engine.job.starting_checks import set_up_checks, starting_checks
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.startup import use_an_identity
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Stop
from tui_loop.modes.investigate import ending, named_files, replay, worktree
from tui_loop.modes.investigate.cannot_start import could_not_start
from tui_loop.modes.investigate.case import FILE, Case, branch_of, slug_of, worktree_of
from tui_loop.modes.investigate.evidence import Clues
from tui_loop.modes.investigate.findings import ReproductionStep
from tui_loop.modes.investigate.runner import Investigation
from tui_loop.modes.investigate.squash import restore_steps
from tui_loop.protocol.events import OnBranch
from tui_loop.records import lock
from tui_loop.records.branches import Finish
from tui_loop.repo import refs
from tui_loop.text import listing

_CANNOT_START = (
    " If it needs a file that git lacks, commit that file, or name it in the command."
    " If a missing module is the bug, say so in the description."
)


class _NoReproduction(BadInput):
    """The command that --repro gives does not show the bug."""


@dataclass(frozen=True, slots=True)
class BugReport:
    description: str
    evidence: Clues
    repro: str | None  # the person's own command
    their_plan: Path
    given: Clues  # the part of the evidence that was named or piped in
    finish: Finish | None = None
    yes: bool = False
    approve: bool = False


async def investigate(run: Run, bug: BugReport) -> str:
    name = slug_of(bug.description)
    run.set_resume_command(ending.how_to_resume(bug.description))
    given = [f"--repro={bug.repro}"] if bug.repro else []
    run.record.resumes_with(
        *("investigate", *given, "--", bug.description), series=name, description=bug.description
    )
    with lock.held(run.git.state_dir / "investigations" / f"{name}.lock", "investigate"):
        await check_agents(run)
        await use_an_identity(run)
        branch = Branch(run, branch_of(bug.description), worktree_of(run.git.root, bug.description))
        space = await worktree.open_for(run, branch, bug.repro)
        run.emit(OnBranch(branch.name))
        is_new = not (space.git.state_dir / FILE).exists()
        runner = await _open_case(space, bug)
        try:
            await _begin(runner)
        except _NoReproduction:
            if is_new:  # or a typing slip would leave a worktree, which --resume would then pick
                await ending.remove(space, branch)
            raise
        closing = None
        while closing is None:
            await _prove_a_fix(runner)
            closing = await ending.conclude(
                space, runner.case, branch, runner.spared, approved=bug.approve
            )
        return closing


async def _begin(runner: Investigation) -> None:
    with runner.attending():
        await set_up_checks(runner.space)
        await starting_checks(runner.space)
        await runner.reread()
        if runner.case.repro:
            await _adopt(runner, ReproductionStep("run_cli", runner.case.repro))


async def _prove_a_fix(runner: Investigation) -> None:
    try:
        with runner.attending():
            await runner.resolve()
    except Stop as stop:
        if stop.code != errors.FAILED:
            raise
        raise await ending.unresolved(runner.space, runner.case, stop) from None


async def _open_case(space: Workspace, bug: BugReport) -> Investigation:
    run, path = space.run, space.git.state_dir / FILE
    if case := Case.load(path):
        if not bug.description and not bug.given.items() <= case.evidence.items():
            raise BadInput(
                f"An investigation with no description is open in {space.git.root}, and this log "
                'may be about another bug. Describe this one (tui-loop investigate "it hangs"), '
                "or give no log to go on with that one."
            )
        await restore_steps(space, case)
        run.notice(f"Resuming the investigation in {space.git.root}.")
    else:
        case = Case(bug.description, await refs.merge_base(run.git, "HEAD", space.target.branch))
        run.notice(f"Investigating in {space.git.root}.")
    case.repro, case.finish = bug.repro or case.repro, bug.finish or case.finish
    case.yes |= bug.yes
    case.add_evidence(bug.evidence)
    if case.evidence:
        run.notice(f"Evidence: {'; '.join(case.evidence)}.")
    plans = map(run.git.inside, (bug.their_plan, run.project / "PLAN.md"))
    runner = Investigation(space, case, path, [plan for plan in plans if plan])
    runner.save()
    return runner


async def _adopt(runner: Investigation, step: ReproductionStep) -> None:
    """Take the person's command as the reproduction, once it has failed on the code as it was."""
    space, case = runner.space, runner.case
    if case.reproduction == [step]:
        case.repro = ""
        return
    if brought := await named_files.copy_in(space, step.args):
        space.run.notice(f"Copied into the worktree, since git lacks them: {listing(brought)}.")
    seen = await runner.replayed([step], True, fixed=False)
    case.repro = ""
    if seen.ok or could_not_start(seen, case):
        runner.save()
        what, hint = ("passes", "") if seen.ok else ("cannot start", _CANNOT_START)
        raise _NoReproduction(
            f"--repro {what} on your last commit, so it does not show the bug. Give a command that "
            f"fails for as long as the bug is there.{hint}{replay.printed(seen)}"
        )
    tip = await space.target.tip()
    await space.folder.reset(tip, case.base)
    await replay.freeze(space, [step])
    await space.folder.reset(tip)
    replay.announce(space, seen)
    case.reproduction, case.trusted, case.symptom = [step], True, str(seen)
    runner.save()
