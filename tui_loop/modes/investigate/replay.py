"""Replaying a reproduction. The tool does it, so that no session's word decides."""

from __future__ import annotations

import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from tui_loop.checks.detect import detect
from tui_loop.engine.job.job import Attempt
from tui_loop.engine.tasks.action_runner import Observer
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.modes.investigate import named_files
from tui_loop.modes.investigate.findings import FINDINGS, FOLDER, PICTURES, PLAN, ReproductionStep
from tui_loop.observe.probe import Observation, Probe
from tui_loop.process.child import uninterrupted
from tui_loop.prompts.notes import NOTES
from tui_loop.text import last_lines, listing, one_line

_FROZEN = "reproduction"


async def replay(
    attempt: Attempt,
    observer: Observer,
    steps: Sequence[ReproductionStep],
    tree: str,
    *,
    trusted: bool,
    is_frozen: bool = False,
) -> Observation:
    """Replay the steps on this tree. Return what the first failing one showed, or else the last.

    With `is_frozen`, the reproduction's files are as they were when it first failed.
    """
    space = attempt.job.space
    seen = Observation(True, "")
    async with _afresh(space, observer.probe, tree, attempt.job.item):
        if is_frozen:
            _thaw(space)
        await _build(space, attempt.job.item)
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
async def _afresh(space: Workspace, probe: Probe, tree: str, item: str) -> AsyncIterator[None]:
    """Give the worktree this tree, the person's ignored files and the setup, and nothing else.

    What a session or an earlier replay has left there could make the reproduction pass.
    """
    tip = await space.target.tip()

    async def clean_up() -> None:
        await probe.close()
        await space.folder.reset(tip)

    await probe.close()
    try:
        if failure := await space.folder.hold(tip, tree, item):
            space.run.notice(f"{failure.reason} before the replay.", "warning", item=item)
        yield
    finally:
        await uninterrupted(clean_up())


async def _build(space: Workspace, item: str) -> None:
    """Build the program, or the replay would run a copy of the person's last build."""
    line = detect(space.project, space.run.config).build
    if line and (failure := await space.checks.run_line(item, line, scope="build")):
        space.run.notice(f"{failure.reason} before the replay.", "warning", item=item)


async def freeze(space: Workspace, steps: Sequence[ReproductionStep]) -> None:
    """Keep the reproduction's own files as they are now, so that no session can soften them."""
    await named_files.keep_copies(space, steps)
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


def _thaw(space: Workspace) -> None:
    named_files.restore(space)
    frozen = space.git.state_dir / _FROZEN
    for path in frozen.rglob("*"):
        if path.is_symlink() or path.is_file():
            copy = space.project / FOLDER / path.relative_to(frozen)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(path, copy, follow_symlinks=False)
