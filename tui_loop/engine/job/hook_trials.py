"""Running the commit hooks without a task's work, so that no task is blamed for what they lack."""

from __future__ import annotations

import os
from hashlib import blake2s

from tui_loop.engine.job.persons_code import LastCommit, last_commit
from tui_loop.engine.job.trials import Version, as_it_is, is_restricted, offer_what_helps
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.files import read_bytes
from tui_loop.records import compared
from tui_loop.repo import commits, refs, shelf
from tui_loop.repo.commits import HookHung, HookRefused, MessageRefused
from tui_loop.text import trim

_MESSAGE = "chore: try the hooks"
_OTHER_BRANCH = "tui-loop/hook-trial"
_WORDS_SHOWN = 2000


async def try_commit_hooks(space: Workspace) -> None:
    """Put the person's last commit through the hooks again, and offer what they lack."""
    clean, state_dir = space.clean, space.run.checkout.git.state_dir
    if not (is_restricted(space) and await clean.git.has_hooks_now()):
        return
    stored = compared.load(state_dir)
    if stored.hooks_tried == await _hooks_and_settings(space):
        return
    tip, persons = await space.target.tip(), await last_commit(space)
    if not (persons.can_be_held or persons.is_newest):
        return

    async def trial(version: Version) -> str | None:
        if persons.can_be_held:
            refusal = await _repeat(space, persons, version)
        else:
            files = await version(tip)
            refusal = await _try(space, files, files, persons.message)
        return None if refusal is None else str(refusal)

    space.run.notice("Trying your commit hooks once, on your last commit. Nothing is committed.")
    try:
        if (said := await trial(as_it_is)) is not None:
            finding = await offer_what_helps(space, "A commit hook", said, trial)
            if finding != "offered":
                await _fault_without_work(space, tip)
    finally:
        await clean.reset(tip)
    await clean.set_up()
    stored.hooks_tried = await _hooks_and_settings(space)
    compared.save(state_dir, stored)


async def fault_of_the_hooks(space: Workspace, base: str) -> str:
    """Call it when a hook has refused work. Return the fault, if it refuses without that too.

    Other work may yet satisfy such a hook. Where none can, this raises SetupFault.
    """
    clean, state_dir = space.clean, space.run.checkout.git.state_dir
    given = await shelf.snapshot(clean.git, [])
    work = await clean.rewritten(given)
    clean.note_kept(given)
    clean.note_kept(work)
    try:
        fault = await _fault_without_work(space, base)
    finally:
        await clean.reset(base, work)
    if fault:  # so that the next start looks for a variable or a path that it lacks
        stored = compared.load(state_dir)
        stored.hooks_tried = ""
        compared.save(state_dir, stored)
    return fault


async def _fault_without_work(space: Workspace, base: str) -> str:
    refusal = await _try(space, base, base)
    if not _refuses_the_files(refusal):
        return ""
    branch, words = space.target.branch, f"It said:\n{trim(str(refusal), _WORDS_SHOWN)}"
    fault = (
        "A commit hook refuses a commit that has none of the work too, so no task is blamed. Make "
        "the hook pass, and run again. If it wants another branch, pass --branch with a name that "
        f"it accepts. {words}"
    )
    if isinstance(refusal, HookHung):
        raise SetupFault(fault)
    if not _refuses_the_files(await _try(space, base, base, branch=_OTHER_BRANCH)):
        raise SetupFault(
            f"A commit hook refuses every commit on {branch}, so no task is blamed. Pass --branch, "
            f"or switch to another branch, and run again. {words}"
        )
    persons = await last_commit(space)
    if persons.can_be_held and not _refuses_the_files(await _repeat(space, persons, as_it_is)):
        return ""  # it only fails on a commit that is empty
    return fault


def _refuses_the_files(refusal: HookRefused | None) -> bool:
    """git asks about the message last, so a refusal of that means that the files have passed."""
    return refusal is not None and not isinstance(refusal, MessageRefused)


async def _repeat(space: Workspace, last: LastCommit, version: Version) -> HookRefused | None:
    parent = await refs.resolve(space.clean.git, f"{last.id}^") or last.id
    return await _try(space, await version(parent), await version(last.id), last.message)


async def _try(
    space: Workspace, parent: str, files: str, message: str = "", *, branch: str = ""
) -> HookRefused | None:
    clean = space.clean
    await clean.hold(parent, files)
    return await commits.try_hooks(clean.git, message or _MESSAGE, branch or space.target.branch)


async def _hooks_and_settings(space: Workspace) -> str:
    """Return a hash of the hooks, and of the settings that say what they get."""
    git, config = space.run.git, space.run.config
    files = [
        (file.name, read_bytes(file)) for file in sorted(git.hooks.glob("*")) if file.is_file()
    ]
    named = (await git.current_config()).hooks
    return blake2s(os.fsencode(repr((files, named, config.sandbox, config.env.keep)))).hexdigest()
