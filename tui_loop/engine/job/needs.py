"""Finding out at the start what `setup` or a commit hook needs: variables, or an opening."""

from __future__ import annotations

from collections.abc import Awaitable, Callable

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.job.needed_variables import ask_for, fewest, named_in
from tui_loop.engine.job.persons_code import persons_code
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX, find_fix, offer
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.text import last_lines, listing

# It runs a command, and returns its output if it fails.
Trial = Callable[[], Awaitable[str | None]]


async def set_up_in_sandbox(space: Workspace) -> Failure | None:
    """Run the setup, and return its failure. Offer a variable or an opening that it needs."""
    run, clean = space.run, space.clean
    failure = await clean.set_up()
    if not failure or clean.checks.awaits_a_project or not is_restricted(space):
        return failure
    if not (await persons_code(space)).is_newest:
        return failure

    async def trial() -> str | None:
        lines, _ = await clean.checks.setup_lines(first=run.config.worktree.setup)
        failed = await clean.checks.run_setup("", lines)
        if isinstance(clean, PrivateFolder):  # or what the try has made would pass for a setup
            await clean.reset(await space.target.tip())
        return failed.detail if failed else None

    if await offer_what_helps(space, "The setup command", failure.detail, trial):
        return await clean.set_up()
    if run.config.confines_checks:
        raise SetupFault(
            f"{failure.reason}, and fails outside the sandbox too. Fix it and run again.\n"
            f"{failure.detail}".strip()
        )
    return failure


def is_restricted(space: Workspace) -> bool:
    """Return whether the project's commands get less than they do in the person's shell."""
    return space.run.config.confines_checks or bool(space.run.variables.undecided)


async def offer_what_helps(space: Workspace, who: str, output: str, trial: Trial) -> bool:
    """Ask for the variables and the opening with which the trial passes.

    Return False if it also fails with every variable, outside the sandbox.
    """
    run, names = space.run, space.run.variables.undecided

    async def works() -> bool:
        return await trial() is None

    async def works_with(some: list[str]) -> bool:
        with run.variables.trying(some):
            return await works()

    with run.sandbox.trying(NO_SANDBOX.opening):
        needed: list[str] = []
        if not await works():
            if not (names and await works_with(names)):
                return False
            if not await works():  # or the failure was by chance
                needed = await fewest(names, named_in(output, names), works_with)
    problem = f"{who} works only with {listing(needed)}."
    if needed and not await ask_for(run, needed, problem, last_lines(output, 20)):
        return True
    if run.config.confines_checks and (inside := await trial()) is not None:
        fix = await find_fix(run, space.clean.git.root, inside, works)
        problem = f"{who} does worse in the sandbox than outside."
        await offer(run, fix or NO_SANDBOX, problem, last_lines(inside, 20))
    return True
