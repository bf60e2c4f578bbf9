"""Replaying a reproduction. The tool does it, so that no session's word decides."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from tui_loop.engine.job.job import Attempt
from tui_loop.engine.tasks.observer import Observer
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.investigate import named_files
from tui_loop.modes.investigate.findings import FINDINGS, FOLDER, PICTURES, PLAN, ReproductionStep
from tui_loop.observe.probe import Observation
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import NOTES
from tui_loop.repo import contents
from tui_loop.repo.status import GitStatus
from tui_loop.text import last_lines, listing, one_line

_FROZEN = "reproduction"


async def replay(
    attempt: Attempt, steps: Sequence[ReproductionStep], *, trusted: bool
) -> Observation:
    """Replay the steps, and return what the first failing one showed, or else the last.

    It starts afresh, and leaves nothing behind.
    """
    space = attempt.job.space
    observer, seen = Observer.of(space), Observation(True, "")
    await observer.probe.close()
    async with _leaving_no_trace(space):
        for step in steps:
            if action := step.parsed():
                seen = await observer.act(attempt, action, gated=not trusted, is_replay=True)
            else:
                why = "This is a step of the reproduction. If the bug shows, it failed"
                seen = await observer.ask(attempt, step.args, why=why)
            if seen.ok and action and step.expect not in seen.detail:
                seen = replace(seen, ok=False, headline=f"It did not show '{step.expect}'")
            if not seen.ok:
                return replace(seen, headline=f"{one_line(str(step), 200)}: {seen.headline}")
    return seen


@asynccontextmanager
async def _leaving_no_trace(space: Workspace) -> AsyncIterator[None]:
    """After the block, move aside the files that the app wrote.

    They could make the next replay pass.
    """
    before = await space.tree.status()
    try:
        yield
    finally:
        await uninterrupted(_move_aside(space, before))


async def _move_aside(space: Workspace, before: GitStatus) -> None:
    await Observer.of(space).probe.close()
    now = await space.tree.status()
    changed = [path for path in now.tracked_changes if path not in before.tracked_changes]
    written = [*changed, *(path for path in now.untracked if path not in before.untracked)]
    if not written:
        return
    aside = Path(tempfile.mkdtemp(prefix="replay-", dir=space.run.record.folder))
    for path in written:
        if os.path.lexists(space.git.root / path):
            (aside / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(space.git.root / path, aside / path)
    if changed:
        await contents.restore_with_index(space.git, "HEAD", changed)
    await space.tree.status()
    space.run.notice(f"What the replay wrote in the worktree was moved to {aside}.")


def freeze(space: Workspace, steps: Sequence[ReproductionStep]) -> None:
    """Keep the reproduction's own files as they are now, so that no session can soften them."""
    named_files.keep_copies(space, steps)
    frozen = space.git.state_dir / _FROZEN
    shutil.rmtree(frozen, ignore_errors=True)
    ours = shutil.ignore_patterns(PLAN, FINDINGS, PICTURES, NOTES, "__pycache__")
    shutil.copytree(space.project / FOLDER, frozen, symlinks=True, ignore=ours)


def printed(seen: Observation) -> str:
    """Return the end of a replay's output, as quoted lines to add to a message."""
    return "".join(f"\n  | {line}" for line in last_lines(seen.detail, 25).splitlines())


def announce(space: Workspace, seen: Observation, item: str = "") -> None:
    """Show what the reproduction printed, so that the person can see that it is their bug."""
    space.run.notice(f"Reproduced: {seen.headline}.{printed(seen)}", item=item)
    if names := named_files.frozen(space):
        space.run.notice(
            f"Frozen with the reproduction, so that no fix can change them: {listing(names, 5)}. "
            "If the bug is in one of these, name it in 'run' in tui-loop.toml.",
            item=item,
        )


def thaw(space: Workspace) -> None:
    frozen = space.git.state_dir / _FROZEN
    for path in frozen.rglob("*"):
        if path.is_symlink() or path.is_file():
            copy = space.project / FOLDER / path.relative_to(frozen)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(path, copy, follow_symlinks=False)
