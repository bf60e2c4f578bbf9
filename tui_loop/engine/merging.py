"""The end of work in a worktree: show the diff, and offer to merge it."""

from __future__ import annotations

import shutil
from contextlib import ExitStack
from typing import Literal

from tui_loop.engine import lock
from tui_loop.engine.events import Option
from tui_loop.engine.workspace import Workspace
from tui_loop.errors import SetupFault, Stop
from tui_loop.process.child import uninterrupted
from tui_loop.process.run import run as run_command
from tui_loop.repo.git import Git
from tui_loop.text import head, listing, trim

Fate = Literal["merge", "pr", "keep", "empty"]

_DIFF_SHOWN = 200_000


async def offer_merge(space: Workspace, branch: str, title: str, report: str = "") -> Fate:
    """Nobody's answer keeps the branch. A merge that cannot be made raises Stop, losing nothing."""
    run, main = space.run, space.run.git
    patch = await main.raw(
        "diff", "--no-color", "--no-ext-diff", "--stat", "-p", f"HEAD...{branch}"
    )
    if not patch:
        return "empty"
    target = await main.out("rev-parse", "--abbrev-ref", "HEAD")
    options = [Option("merge", f"Merge into {target}", "m")]
    if shutil.which("gh") and await main.out("remote"):
        options.append(Option("pr", "Open a pull request", "p"))
    answer = await run.questions.ask(
        "merge",
        f"What should become of {branch}?",
        [*options, Option("keep", "Keep the branch", "k")],
        default="keep",
        detail=head(patch.decode(errors="replace"), _DIFF_SHOWN),
        syntax="diff",
    )
    if answer.option == "merge":
        await merge(space, branch)
        run.notice(f"{branch} is merged into {target}.", summary=True)
        return "merge"
    if answer.option == "pr":
        run.notice(await _pull_request(space, branch, target, title, report), summary=True)
        return "pr"
    run.notice(f"The work is on {branch}. To take it: git merge {branch}", summary=True)
    return "keep"


async def merge(space: Workspace, branch: str) -> None:
    """Combine and check in the worktree, so that the checkout only ever moves forward."""
    run, main, git = space.run, space.run.git, space.git
    safe = f"Nothing was merged; the work is on {branch}, in {git.root}."
    with ExitStack() as stack:
        if not run.exclusive:
            stack.enter_context(lock.held(main.state_dir / "lock", "merge"))
        tip = await main.out("rev-parse", "HEAD")
        if not (await git.run("merge-base", "--is-ancestor", tip, branch)).ok:
            before = await git.out("rev-parse", "HEAD")
            if problem := await uninterrupted(_combine(git, tip)):
                raise Stop(f"{problem} {safe}")
            try:
                if failure := await space.checks.run_all(""):
                    raise Stop(f"Together with your newer commits: {failure.reason}. {safe}")
            except BaseException:
                await uninterrupted(git.run("reset", "-q", "--keep", before))
                raise
        moved = await main.run("merge", "-q", "--ff-only", branch)
        if not moved.ok:
            raise Stop(f"git would not merge into your checkout. {safe}\n{trim(moved.text, 1000)}")


async def _combine(git: Git, tip: str) -> str | None:
    merged = await git.run("merge", "-q", "--no-edit", tip)
    if merged.ok:
        return None
    conflicts = await git.paths("diff", "--name-only", "--diff-filter=U", "-z")
    await git.run("merge", "--abort")
    return f"The merge conflicts in {listing(conflicts)}." if conflicts else trim(merged.text, 1000)


async def _pull_request(space: Workspace, branch: str, base: str, title: str, body: str) -> str:
    git = space.git
    remotes = (await git.out("remote")).split()
    await git.raw("push", "-q", "-u", "origin" if "origin" in remotes else remotes[0], branch)
    words = ["gh", "pr", "create", f"--head={branch}", f"--title={title}", "--body-file=-"]
    opened = await run_command(
        words + [f"--base={base}"] * (base != "HEAD"),
        cwd=git.root,
        env=git.env | {"GH_PROMPT_DISABLED": "1"},
        stdin=body.encode(errors="replace"),
        timeout=120,
        gentle=True,
    )
    if not opened.ok:
        raise SetupFault(f"{branch} is pushed, but gh failed:\n{trim(opened.text, 1000)}")
    return f"Opened a pull request: {opened.out.decode(errors='replace').strip()}"
