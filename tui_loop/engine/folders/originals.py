"""Which of the checkout's untracked files a private folder gets."""

from __future__ import annotations

import asyncio
import glob
import os
from pathlib import Path

from tui_loop.checks.detect import detect
from tui_loop.config import agent_settings
from tui_loop.engine.folders import signatures, slots
from tui_loop.engine.folders.local_files import SHARED
from tui_loop.engine.folders.signatures import FOLDER, Signatures
from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput
from tui_loop.protocol.events import Option
from tui_loop.repo import checkouts, contents, settings, worktrees
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.screening import is_litter
from tui_loop.repo.status import covers, own_output
from tui_loop.toolchains.base import Original, Outside
from tui_loop.toolchains.registry import CACHES, NEVER_COPIED, OUTPUTS, find_outside

_SHARING = "tui-loop.largeFolders"  # in the repository's git config
_OPTIONS = (
    Option("share", "Share it", "s"),
    Option("copy", "Copy it anyway", "c"),
    Option("omit", "Leave it out", "l"),
)


class Originals:
    def __init__(self, run: Run, git: Git, *, with_untracked: bool = False) -> None:
        """`git` is that of the checkout. `with_untracked` adds all that is not committed yet."""
        self._run = run
        self.git = git
        self.with_untracked = with_untracked
        self._large_folders: str | None = None
        self._asking = asyncio.Lock()
        self.spare = worktrees.home_for(git) / slots.SPARE
        self.outside = Outside()

    async def look_outside(self) -> None:
        """Ask the toolchains what the project uses outside the repository."""
        config, project = self._run.config, self._run.checkout.project
        checks = detect(project, config).checks.values()
        original = Original(
            root=self.git.root,
            project=project,
            files=await contents.unignored_files(self.git),
            env=project_environment() | config.env.set,
            lines=[*checks, *filter(None, [config.setup, config.worktree.setup])],
            spare=self.spare,
            most_bytes=config.worktree.max_copy_mb << 20,
        )
        self.outside = await find_outside(original)
        self._run.sandbox.show(*self.outside.libraries)

    async def scan(self, *, with_untracked: bool = False) -> Signatures:
        """Return the signature of each file that is to be copied or shared."""
        entries = await self._entries(with_untracked or self.with_untracked)
        limit = self._run.config.worktree.max_copy_mb << 20
        found, too_large = await asyncio.to_thread(self._scan, entries, limit)
        if not too_large:
            return found
        async with self._asking:
            answer = self._large_folders = self._large_folders or await self._ask(too_large[0])
        if answer == "copy":
            found |= (await asyncio.to_thread(self._scan, too_large, None))[0]
        elif answer == "share":
            shared = [entry.rstrip("/") for entry in too_large]
            found |= dict.fromkeys(shared, SHARED)
            self._run.sandbox.share(*(self.git.root / path for path in shared))
        else:
            for entry in too_large:
                self._run.notice(
                    f"{entry} is too large to copy, so sessions and checks do not have it. To "
                    f"share it with them: git config {_SHARING} share",
                    "warning",
                    summary=True,
                    once=True,
                )
        return found

    async def _entries(self, with_untracked: bool) -> list[str]:
        untracked, ignored = await checkouts.other_files(self.git)
        if with_untracked:
            return [*untracked, *ignored]
        installed = [path for path in untracked if path.endswith("/") and self._is_installed(path)]
        named = [path for path in self.named() if covers(untracked, path)]
        return [*ignored, *installed, *named]

    def _is_installed(self, folder: str) -> bool:
        return is_litter(folder) or signatures.is_marked_as_packages(self.git.root / folder)

    def named(self) -> list[str]:
        """Return what is wanted even if not ignored: hooks, settings and `worktree.copy`."""
        root, project = self.git.root, self._run.checkout.project
        files = [project / name for name in (*agent_settings.GUARDED, "CLAUDE.local.md")]
        files += [project / ".claude" / name for name in agent_settings.CLAUDE_FOLDERS]
        files.append(self.git.hooks)
        for pattern in self._run.config.worktree.copy:
            if not pattern.strip("./") or pattern.startswith("/") or ".." in Path(pattern).parts:
                raise BadInput(f"[worktree] copy: '{pattern}' must name files inside the project.")
            names = glob.glob(pattern, root_dir=project, recursive=True, include_hidden=True)
            files += [project / name for name in names]
        inside = (file for file in files if file.is_relative_to(root) and os.path.lexists(file))
        return [str(file.relative_to(root)) + ("/" if file.is_dir() else "") for file in inside]

    def _scan(self, entries: list[str], limit: int | None) -> tuple[Signatures, list[str]]:
        found, too_large = scan_originals(self.git.root, entries, limit)
        for path in own_output(self.git.root):
            found.pop(path, None)
        return found, too_large

    async def _ask(self, entry: str) -> str:
        """Return what to do with a folder that is too large to copy."""
        run, config = self._run, self._run.config
        if stored := await self.git.setting(_SHARING):
            return stored
        if config.confines_checks and run.agent(config.cli).is_confined:
            return "share"  # the sandbox keeps it read-only
        answer = await run.questions.ask(
            "large-folder",
            f"{entry} is over {config.worktree.max_copy_mb:,} MB. Share it, in place of a copy?",
            _OPTIONS,
            default="omit",
            wait=config.timeouts.approval,
            why="With no sandbox, what an agent or a check writes there changes your own files. "
            f"You are asked once; 'git config --unset {_SHARING}' asks again.",
        )
        if not answer.unanswered:
            await settings.remember(self.git, _SHARING, answer.option)
        return answer.option


def scan_originals(
    root: Path, entries: list[str], limit: int | None = None
) -> tuple[Signatures, list[str]]:
    """Return the signatures, and the entries that were left out for being over the limit."""
    found: Signatures = {}
    too_large = []
    walker = signatures.Walker(root, (*CACHES, *OUTPUTS))
    for entry in entries:
        files, size = {}, 0
        for path, info in walker.walk(entry):
            if info is None:
                files[path] = FOLDER
            elif not path.endswith(NEVER_COPIED):
                files[path] = signatures.of_original(info)
                size += info.st_size
            if limit is not None and size > limit:
                too_large.append(entry)
                break
        else:
            found |= files
    return found, too_large
