"""What a run holds while it lives: its lock, its watchdog and its private folders."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tui_loop.config.model import Config
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.engine.run.run import Run
from tui_loop.records import lock
from tui_loop.repo.git import Git


@contextmanager
def opened(
    project: Path,
    config: Config,
    git: Git,
    mode: str,
    title: str,
    *,
    exclusive: bool = True,
    own_branch: OwnBranch | None = None,
) -> Iterator[Run]:
    """Yield a run with its lock and its watchdog.

    A mode that only works elsewhere is not `exclusive`.
    """
    with ExitStack() as stack:
        held = [stack.enter_context(lock.held(git.state_dir / "lock", mode))] if exclusive else []

        def keep_watch() -> None:
            """Start the watchdog, keep the machine awake, and prune old runs.

            This waits until the work begins, so that the screen comes up first.
            """
            from tui_loop.process.awake import kept_awake
            from tui_loop.process.caches import removing_unused
            from tui_loop.process.watchdog import watched
            from tui_loop.records.pruning import prune
            from tui_loop.toolchains.registry import SHARED_CACHES

            stack.enter_context(watched(held))
            stack.enter_context(kept_awake())
            stack.enter_context(removing_unused(SHARED_CACHES, os.environ | config.env.set))
            prune(run.checkout.git.state_dir, config.logs)

        run = Run(project, config, git, mode, title, exclusive, own_branch, keep_watch)
        stack.callback(lambda: run.gate.close())
        stack.callback(run.scratch.close)
        yield run
