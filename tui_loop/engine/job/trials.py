"""Finding out at the start what `setup` or a commit hook needs: variables, or an opening."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Literal

from tui_loop.engine.folders.failure import Failure
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.job.needed_variables import fewest, named_in
from tui_loop.engine.job.needs import Needs, offer_what_is_named, require
from tui_loop.engine.job.persons_code import PersonsCode
from tui_loop.engine.run.sandbox_openings import NO_SANDBOX, find_fix
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.text import last_lines

# For a commit, it returns the commit to try in its place.
Version = Callable[[str], Awaitable[str]]
# It runs a command on that version of the code, and returns its output if it fails.
Trial = Callable[[Version], Awaitable[str | None]]
Finding = Literal["offered", "fails outside too", "not tried"]


async def as_it_is(commit: str) -> str:
    return commit


async def set_up_in_sandbox(space: Workspace) -> Failure | None:
    """Run the setup, and return its failure. Offer a variable or an opening that it needs."""
    run, clean = space.run, space.clean
    failure = await clean.set_up()
    if not failure or clean.checks.awaits_a_project or not is_restricted(space):
        return failure
    tip = await space.target.tip()

    async def trial(version: Version) -> str | None:
        if (commit := await version(tip)) != tip:
            await clean.reset(commit)
        lines, _ = await clean.checks.setup_lines(first=run.config.worktree.setup)
        failed = await clean.checks.run_setup("", lines)
        if isinstance(clean, PrivateFolder):  # or what the try has made would pass for a setup
            await clean.reset(tip)
        return failed.detail if failed else None

    finding = await offer_what_helps(space, "The setup command", failure.detail, trial)
    if finding == "offered":
        return await clean.set_up()
    if finding == "fails outside too" and run.config.confines_checks:
        raise SetupFault(
            f"{failure.reason}, and fails outside the sandbox too. Fix it and run again.\n"
            f"{failure.detail}".strip()
        )
    return failure


def is_restricted(space: Workspace) -> bool:
    """Return whether the project's commands get less than they do in the person's shell."""
    return space.run.config.confines_checks or bool(space.run.variables.undecided)


async def offer_what_helps(space: Workspace, who: str, output: str, trial: Trial) -> Finding:
    """Ask for the variables and the opening with which a trial passes that failed with `output`."""
    persons = await PersonsCode.of(space, await space.target.tip())
    if persons.can_run_apart:
        apart = partial(trial, persons.without_agents_work)
        said = await apart()
        if said is not None and await _offer_after_trying(space, who, said, apart):
            return "offered"
    if not persons.is_all:
        if await offer_what_is_named(space, who, output) == "yes":
            still = await trial(as_it_is)
            return "offered" if still is None else await offer_what_helps(space, who, still, trial)
        answer = await persons.ask_to_try_all(f"{who} fails.", last_lines(output, 20))
        if answer.option != "yes":
            return "not tried"
    if await _offer_after_trying(space, who, output, partial(trial, as_it_is)):
        return "offered"
    return "fails outside too"


async def _offer_after_trying(
    space: Workspace, who: str, output: str, trial: Callable[[], Awaitable[str | None]]
) -> bool:
    """Return False if the trial also fails with every variable, outside the sandbox."""
    run, names = space.run, space.run.variables.undecided

    async def works() -> bool:
        return await trial() is None

    async def works_with(some: list[str]) -> bool:
        with run.variables.trying(some):
            return await works()

    variables: list[str] = []
    with run.sandbox.trying(NO_SANDBOX.opening):
        if not await works():
            if not (names and await works_with(names)):
                return False
            if not await works():  # or the failure was by chance
                variables = await fewest(names, named_in(output, names), works_with)
    fix = None
    with run.variables.trying(variables):
        if run.config.confines_checks and (inside := await trial()) is not None:
            fix = await find_fix(run, space.clean.git.root, inside, works) or NO_SANDBOX
            output = inside
    if needs := Needs(variables, fix):
        await require(run, needs, who, last_lines(output, 20))
    return True
