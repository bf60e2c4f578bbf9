"""Running git. It, and not pygit2, does all that touches the work tree, index or network."""

from __future__ import annotations

import asyncio
import copy
import os
import re
import shutil
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from tui_loop.errors import SetupFault
from tui_loop.files import as_on_disk, state_home
from tui_loop.process.descendants import inherited
from tui_loop.process.run import SHELL_OUTPUT_KEPT, Finished, run
from tui_loop.repo import config, locks
from tui_loop.text import trim

OLDEST = (2, 31)  # it added --diff-merges=first-parent
# Set when we are started from a hook, these would point git at another repository.
_REDIRECTING = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
_PLACES = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--git-path", "hooks")
PATHS_FROM_STDIN = ("--pathspec-from-file=-", "--pathspec-file-nul")  # see `nul_separated`
STAND_IN_IDENTITY = {
    f"GIT_{role}_{part}": value
    for role in ("AUTHOR", "COMMITTER")
    for part, value in (("NAME", "tui-loop"), ("EMAIL", "tui-loop@localhost"))
}


HookRoute = Callable[["Git", Sequence[str], Mapping[str, str]], Awaitable[list[str]]]


class GitFault(SetupFault):
    pass


def project_environment() -> dict[str, str]:
    """Return the person's environment, for git and for programs that run no code of an agent's."""
    return {name: value for name, value in inherited().items() if name not in _REDIRECTING}


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split_at_nul(output: bytes) -> list[str]:
    """Return the paths that a git command with `-z` printed."""
    return os.fsdecode(output).split("\0")[:-1]


def require_own_folder(folder: Path) -> None:
    """Raise SetupFault for a folder that must not be made a repository."""
    if folder in (Path.home().resolve(), folder.parent):
        raise SetupFault(
            f"{folder} is no git repository, and making one would take in all that is under "
            "it. Run this in a project's own folder."
        )


class Git:
    # These are set during a run, and change the arguments of every git command of this process.
    with_confined_hooks: ClassVar[HookRoute | None] = None
    with_plain_hooks: ClassVar[HookRoute | None] = None  # where there is no sandbox
    _supported: ClassVar[set[str]] = set()  # the programs whose version has been checked

    def __init__(self, root: Path, timeout: float = 1200) -> None:
        program = shutil.which("git")
        if not program:
            raise SetupFault("git is not on PATH. Install git and run again.")
        self.program = program
        self.root = root
        self.dir = self.common = root / ".git"  # they differ in a linked worktree
        self.exists = True  # False in a folder that is no repository, and is to stay none
        self.hooks = self.dir / "hooks"
        self._options: tuple[str, ...] = ()  # for every command
        self._first_config = config.GitConfig()
        self._config: config.GitConfig | None = None
        self.timeout = timeout
        self.env = project_environment() | {"GIT_TERMINAL_PROMPT": "0", "LANGUAGE": "en"}

    @classmethod
    async def find(cls, folder: Path, timeout: float = 1200) -> Git | None:
        """Return the repository that holds the folder, if any."""
        git = cls(folder, timeout)
        found, settings, _ = await asyncio.gather(
            git.run("rev-parse", *_PLACES), git.run(*config.ARGUMENTS), git._require_supported()
        )
        if not found.ok:
            if "not a git repository" in found.text:
                return None
            raise GitFault(f"git cannot work in {folder}:\n{found.text}")
        git.root, git.dir, common, hooks = map(Path, os.fsdecode(found.out).splitlines())
        git.common, git.hooks = (folder / common).resolve(), (folder / hooks).resolve()
        git._first_config = git._note_config(settings.out)
        # A worktree shares the checkout's setting, but may be on another kind of disk.
        if git.ignores_case and not git._first_config.ignores_case:
            git._options = ("-c", "core.ignoreCase=true")
        return git

    async def _require_supported(self) -> None:
        if self.program not in Git._supported:
            require_supported(self.program, (await self.run("--version")).text)
            Git._supported.add(self.program)

    @classmethod
    async def find_or_create(cls, folder: Path, timeout: float = 1200) -> Git:
        if git := await cls.find(folder, timeout):
            return git
        require_own_folder(folder)
        git = cls(folder, timeout)
        await git.out("init", "-q")
        return await cls.find(folder, timeout) or git

    @classmethod
    async def find_or_do_without(cls, folder: Path, timeout: float = 1200) -> Git:
        """Return the folder's repository, or else a stand-in whose state is in the person's home.

        This is for work that needs no repository.
        """
        if git := await cls.find(folder, timeout):
            return git
        from hashlib import blake2s

        git = cls(folder, timeout)
        git.exists = False
        git.dir = state_home() / "folders" / blake2s(os.fsencode(folder), digest_size=8).hexdigest()
        return git

    def in_worktree(self, root: Path, git_dir: Path) -> Git:
        """Return a Git for a linked worktree. It runs the hooks that this one began with."""
        linked = copy.copy(self)
        linked.root, linked.dir, linked.exists, linked._config = root, git_dir, True, None
        linked.env = {name: value for name, value in self.env.items() if name not in _REDIRECTING}
        if self.hooks.is_relative_to(self.root) and not self.hooks.is_relative_to(self.common):
            linked.hooks = root / self.hooks.relative_to(self.root)
        if linked.ignores_case and not self._first_config.ignores_case:
            linked._options = ("-c", "core.ignoreCase=true")
        return linked

    def with_variables(self, variables: Mapping[str, str]) -> Git:
        """Return a Git whose hooks and filters get these variables too."""
        changed = copy.copy(self)
        changed.env = self.env | dict(variables)
        return changed

    def inside(self, path: Path) -> str | None:
        """Return the file's path from the root, with links followed; None if it is outside."""
        real = as_on_disk(Path(os.path.realpath(path)))
        return str(real.relative_to(self.root)) if real.is_relative_to(self.root) else None

    def folders(self) -> tuple[Path, ...]:
        """Return what a commit writes to: the git directory and a worktree's shared one."""
        return tuple(dict.fromkeys((self.dir, self.common))) if self.exists else ()

    @property
    def state_dir(self) -> Path:
        """Our own folder, where neither `git add` nor `git clean` reaches."""
        return self.dir / "tui-loop"

    @property
    def aside(self) -> Path:
        """The folder for files that a ref must not hold. It outlasts any worktree."""
        return self.common / "tui-loop/aside"

    async def run(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> Finished:
        """Run git. If another git command holds a lock that it needs, wait for that."""
        if self.dir != self.common:  # a workspace, where new objects are made
            await locks.wait_for_pruning(self.common, self.timeout)
        deadline = time.monotonic() + self._patience
        env = {**self.env, **env} if env else self.env
        words = await self._with_hook_options(args, env)
        while True:
            finished = await run(
                [self.program, *self._options, *words],
                cwd=self.root,
                env=env,
                stdin=stdin,
                timeout=self.timeout,
                keep_errors=SHELL_OUTPUT_KEPT,  # git sends a hook's output there too
                gentle=True,
            )
            lock = locks.named_in(finished.err) if finished.code == 128 else None
            if not lock or time.monotonic() > deadline:
                return finished
            if not await locks.released(self.root / lock, self._patience):
                return finished

    async def _with_hook_options(self, args: Sequence[str], env: Mapping[str, str]) -> list[str]:
        route = Git.with_confined_hooks or Git.with_plain_hooks
        return await route(self, args, env) if route else list(args)

    async def hook_variables(self, env: Mapping[str, str]) -> dict[str, str]:
        """Return the variables with which a git that another program starts runs hooks as ours do.

        GIT_CONFIG_PARAMETERS is how git itself hands its `-c` options down. Our hooks unset it.
        """
        *options, _ = await self._with_hook_options(["commit"], env)
        quoted = ["'" + setting.replace("'", r"'\''") + "'" for setting in options[1::2]]
        earlier = env.get("GIT_CONFIG_PARAMETERS", "")
        return {"GIT_CONFIG_PARAMETERS": " ".join(filter(None, [earlier, *quoted]))}

    @property
    def _patience(self) -> float:
        return min(locks.PATIENCE, self.timeout)

    async def require_unlocked(self) -> None:
        """Wait for the index's lock, and raise GitFault if it stays."""
        if not await locks.released(lock := self.dir / "index.lock", self._patience):
            raise GitFault(locks.advice(lock))

    @contextmanager
    def temporary_index(self) -> Iterator[dict[str, str]]:
        """Yield the variables that make git use a throw-away copy of the index."""
        self.state_dir.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.state_dir, prefix="index-") as folder:
            with suppress(FileNotFoundError):
                shutil.copy2(self.dir / "index", f"{folder}/index")
            yield {"GIT_INDEX_FILE": f"{folder}/index"}

    async def raw(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> bytes:
        finished = await self.run(*args, stdin=stdin, env=env)
        if not finished.ok:
            raise fault(next(word for word in args if word[0].isalpha()), finished)
        return finished.out

    async def out(
        self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None
    ) -> str:
        return os.fsdecode(await self.raw(*args, stdin=stdin, env=env)).rstrip("\n")

    async def paths(self, *args: str) -> list[str]:
        """Run a git command that was given `-z`, and return the paths that it prints."""
        return split_at_nul(await self.raw(*args))

    async def setting(self, key: str) -> str | None:
        found = await self.run("config", "--get", key)
        return os.fsdecode(found.out).strip() if found.ok else None

    async def ensure_identity(self) -> bool:
        """Commit as tui-loop when git has no name and address. Return whether it had them."""
        for role in ("AUTHOR", "COMMITTER"):
            if not (await self.run("var", f"GIT_{role}_IDENT")).ok:
                self.env |= STAND_IN_IDENTITY
                return False
        return True

    async def current_config(self) -> config.GitConfig:
        """Return git's config, and read it again only if one of its files has changed."""
        if self._config is None or self._config.is_outdated():
            return self._note_config(await self.raw(*config.ARGUMENTS))
        return self._config

    def _note_config(self, listed: bytes) -> config.GitConfig:
        self._config = config.parse(listed, self.root, self.folders(), self.env)
        return self._config

    @property
    def config_files(self) -> list[Path]:
        """The files that git's config was or could be read from, when the run began."""
        return list(self._first_config.files)

    @property
    def ignores_case(self) -> bool:
        """Whether this work tree's disk ignores case, or git is told that it does."""
        return self._first_config.ignores_case or os.path.lexists(f"{self.root}/.GIT")

    def has_hooks(self) -> bool:
        """Return whether a hook may run: there are some, or git's config has changed."""
        first = self._first_config
        return bool(first.hooks) or self._has_hook_files() or first.is_outdated()

    async def has_hooks_now(self) -> bool:
        """Return whether there are hooks. Unlike `has_hooks`, this reads a changed config."""
        return self._has_hook_files() or bool((await self.current_config()).hooks)

    def _has_hook_files(self) -> bool:
        try:
            return not all(name.endswith(".sample") for name in os.listdir(self.hooks))
        except OSError:
            return False

    async def pinned_hook_options(self) -> list[str]:
        """Return the options that make git run the hooks that the run began with.

        A session may have set another hooks folder, or turned off a hook that the config names.
        """
        options = ["-c", f"core.hooksPath={self.hooks}"] if self._has_hook_files() else []
        if self._first_config.hooks:
            options += self._first_config.options_to_return_from(await self.current_config())
        return options

    def unfinished(self) -> str | None:
        """Return the merge, rebase or the like that is in progress."""
        folder = os.fspath(self.dir)
        found = (word for name, word in _UNFINISHED.items() if os.path.exists(f"{folder}/{name}"))
        return next(found, None)


def fault(command: str, finished: Finished) -> GitFault:
    said = trim(finished.text, 2000)
    if "No space left" in said or "quota exceeded" in said.lower():
        return GitFault(f"The disk is full: git {command} failed. Free some space and run again.")
    if lock := locks.named_in(finished.err):
        return GitFault(locks.advice(lock))
    why = "did not finish in time" if finished.timed_out else "failed"
    return GitFault(f"git {command} {why}. Fix this and run again:\n{said}")


def require_supported(program: str, printed: str) -> None:
    """Raise SetupFault if `printed`, from `git --version`, names a git that is too old."""
    found = re.search(r"git version ((\d+)\.(\d+)\S*)", printed)
    if found and (int(found[2]), int(found[3])) < OLDEST:
        raise SetupFault(
            f"{program} is git {found[1]}, and tui-loop needs {OLDEST[0]}.{OLDEST[1]} or newer. "
            "Install a newer git, put it first on PATH, and run again."
        )
