"""What a run's sandbox holds: which paths are open, read-only or hidden, and for whom."""

from __future__ import annotations

import fnmatch
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from tui_loop.config import agent_settings
from tui_loop.config.load import GUARDED_FILES
from tui_loop.config.model import Config, Sandbox
from tui_loop.engine.run.private_paths import machine_confinement, with_desktop
from tui_loop.engine.run.scratch import ScratchFolders
from tui_loop.engine.run.variables import withheld_from_hooks
from tui_loop.files import as_on_disk, read_file, signature, write_atomic
from tui_loop.process.run import Wrapper, shell
from tui_loop.process.sandbox import Confinement, confined, try_out
from tui_loop.repo import settings as git_settings
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.hooks import hook_options
from tui_loop.repo.worktrees import home_for, tools_of

SETTINGS_HINT = (
    "Under [sandbox] in tui-loop.toml, list the paths that it needs in writable or readable, or "
    "set confine_checks = false. A variable of yours needs env.keep."
)
_LOGIN_VARIABLE = re.compile(
    r"(AWS|AZURE|ARM|GOOGLE|GH|GITHUB|GITLAB|CLOUDFLARE|VERCEL|NETLIFY|HEROKU|FLY|DIGITALOCEAN|VAULT"
    r"|TWINE|ANTHROPIC|CLAUDE|OPENAI|CODEX|CURSOR|COPILOT|GEMINI)_(\w*_)?(KEY|TOKEN|SECRET|PASSWORD)\w*"
    r"|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS"
)
# What a hook must not change in a git directory, since git would then run it unconfined.
_GIT_SETTINGS = ("config", "config.worktree", "hooks", "info", "modules", "commondir")


# In the repository's git config: the answers to the question at the start.
_REMEMBERED = {
    "readable": "tui-loop.sandboxReadable",
    "writable": "tui-loop.sandboxWritable",
    "confine_checks": "tui-loop.sandboxConfineChecks",
}
_REFUSED = "tui-loop.sandboxClosed"
TURNED_OFF = (
    "Checks, setup and hooks run outside the sandbox, as you once answered. To be asked again, run "
    f"'git config --unset-all {_REMEMBERED['confine_checks']}'."
)


async def was_turned_off(git: Git) -> bool:
    """Return whether the person has answered that the checks may run outside the sandbox."""
    return await git.setting(_REMEMBERED["confine_checks"]) == "false"


@dataclass(frozen=True, slots=True)
class Opening:
    """More paths for a key of `[sandbox]`, or else `confine_checks = false`."""

    key: Literal["readable", "writable", "confine_checks"]
    paths: tuple[str, ...] = ()

    def added_to(self, settings: Sandbox) -> Sandbox:
        if self.key == "confine_checks":
            return replace(settings, confine_checks=False)
        return replace(settings, **{self.key: [*getattr(settings, self.key), *self.paths]})


class Sandboxing:
    def __init__(
        self,
        config: Callable[[], Config],
        change: Callable[[Sandbox], None],
        git: Git,
        project: Path,
        scratch: ScratchFolders,
        runs: Path,
    ) -> None:
        """`config` returns the run's config, and `change` replaces its `[sandbox]`."""
        self._runs = runs  # the folder of the runs' logs, which a session may read
        self._current_config = config
        self._change = change
        self._git = git
        self._project = project
        self._scratch = scratch
        self._plans: dict[Path, Path] = {}  # by work tree
        self._machine: dict[tuple[str, str], Confinement] = {}
        self._shared: set[Path] = set()
        self._shown: set[Path] = set()
        self._hosts: list[tuple[str, int]] | None = None
        self.is_being_compared = False
        self.refused: set[str] = set()  # the paths that the person would not open

    def protect(self, root: Path, plan: Path) -> None:
        """Keep this plan read-only for what runs in that work tree."""
        self._plans[root] = plan

    def share(self, *paths: Path) -> None:
        """Keep these paths of the checkout readable from the workspaces, which link to them."""
        self._shared.update(paths)

    def show(self, *paths: Path) -> None:
        """Keep these readable, such as the libraries that the project's environments load."""
        self._shown.update(paths)

    @property
    def _config(self) -> Config:
        return self._current_config()

    async def start(self) -> None:
        """Raise SetupFault if the sandbox does not work here. From now on, hooks run in it."""
        env = project_environment()
        await try_out(self.confinement(self._git.root, env), self._project, env)
        await self._recall()
        Git.with_confined_hooks = self._with_confined_hooks

    def close(self) -> None:
        Git.with_confined_hooks = None

    async def _recall(self) -> None:
        if not self._git.exists:
            return
        stored = await git_settings.all_matching(self._git, "^tui-loop[.]sandbox")
        for key in ("readable", "writable"):
            self._open(Opening(key, tuple(stored.get(_REMEMBERED[key].lower(), ()))))
        if stored.get(_REMEMBERED["confine_checks"].lower()) == ["false"]:
            self._open(Opening("confine_checks"))
        self.refused.update(stored.get(_REFUSED.lower(), ()))

    async def remember(self, opening: Opening) -> None:
        """Open the sandbox so, for this run and for later ones."""
        self._open(opening)
        for value in opening.paths or ["false"]:
            await git_settings.add(self._git, _REMEMBERED[opening.key], value)

    async def remember_refusal(self, opening: Opening) -> None:
        self.refused.update(opening.paths)
        for path in opening.paths:
            await git_settings.add(self._git, _REFUSED, path)

    @contextmanager
    def trying(self, opening: Opening) -> Iterator[None]:
        """Open the sandbox so, until the block ends."""
        before = self._config.sandbox
        self._open(opening)
        try:
            yield
        finally:
            self._change(before)

    @contextmanager
    def comparing(self) -> Iterator[None]:
        """Mark a block that finds out for itself why a command fails, and so needs no hints."""
        self.is_being_compared = True
        try:
            yield
        finally:
            self.is_being_compared = False

    def _open(self, opening: Opening) -> None:
        self._change(opening.added_to(self._config.sandbox))

    def confinement(self, root: Path, env: Mapping[str, str]) -> Confinement:
        """Return what the project's code may do in that work tree."""
        # A project's own tools come and go, and their folder is first on PATH.
        path = env.get("PATH", "")
        tools = (path, signature(path.partition(os.pathsep)[0]))
        if tools not in self._machine:
            self._machine[tools] = machine_confinement(self._config, env)
        git, settings = self._git, self._config.sandbox
        folders = dict.fromkeys((root, self._project_in(root)))
        names = (".git", ".tui-loop", *GUARDED_FILES, *agent_settings.PLACES)
        config_files = [folder / name for folder in folders for name in names]
        if root in self._plans:
            config_files.append(self._plans[root])
        # A review works in an empty folder, and may start just as the lanes are removed.
        # bubblewrap fails on a path that has gone, so it is not given those of the lanes.
        is_work_tree = root == git.root or (root / ".git").exists()
        private = git.common.glob("worktrees/*/tui-loop") if is_work_tree else [git.common]
        # Our own state holds copies of the person's ignored files, secrets among them.
        hidden = [git.common / "tui-loop", git.state_dir, *private]
        return (
            self._machine[tools]
            .without_reading(root, tools_of(root), git.root, home_for(git))
            .giving("read", git.root, *git.folders(), self._runs, *self._shown)
            .giving("hide", *hidden)
            .giving("write", root, *filter(os.path.exists, [tools_of(root)]))
            .giving("read", *map(as_on_disk, filter(os.path.exists, config_files)))
            .giving("read", *(self._named(root, each) for each in settings.readable))
            .giving("write", *(self._named(root, each) for each in settings.writable))
        )

    def for_checks(self, root: Path, env: Mapping[str, str]) -> Confinement:
        """Return what a check or a hook may do.

        The checkout is hidden from a workspace, so that a way back to its code fails loudly.
        """
        confinement, git = self.confinement(root, env), self._git
        if root == git.root:
            return confinement
        return confinement.giving("hide", git.root).giving("read", git.hooks, *self._shared)

    def for_session(self, root: Path, env: Mapping[str, str], *, may_commit: bool) -> Confinement:
        """Return what an agent's commands may do. The caller adds their temporary folder."""
        confinement = self.confinement(root, env)
        return self._for_commits(confinement) if may_commit else confinement

    def _for_commits(self, confinement: Confinement) -> Confinement:
        # git skips an included file that it cannot find, and would commit under another name.
        files = (str(file) for file in self._git.config_files if file.is_file())
        hidden = [file for file in files if confinement.access(os.path.realpath(file)) == "hide"]
        return self._open_to_git(confinement).giving("read", *hidden)

    def _open_to_git(self, confinement: Confinement) -> Confinement:
        common = self._git.common
        folders = [*self._git.folders(), *common.glob("worktrees/*")]
        fixed = (each / name for each in folders for name in _GIT_SETTINGS)
        opened = confinement.giving("write", *self._git.folders())
        return opened.giving("read", *filter(os.path.exists, fixed))

    def _project_in(self, root: Path) -> Path:
        return root / self._project.relative_to(self._git.root)

    def _named(self, root: Path, setting: str) -> Path:
        path = os.path.expanduser(setting)
        original = Path(os.path.normpath(self._project / path))
        if not original.is_relative_to(self._git.root):  # `../data` is beside the checkout
            return original
        return self._project_in(root) / path

    def wrapper(
        self,
        root: Path,
        *writable: Path,
        opens_every_file: bool = False,
        shows_checkout: bool = False,
        may_commit: bool = False,
    ) -> Wrapper:
        """Return a function that turns a command and its variables into those that run it confined.

        `opens_every_file` is for pre-commit, whose fixers fail on a file that is read-only.
        """

        def wrap(argv: Sequence[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
            private = self.private_folder(root, "tmp")
            confinement = self.for_checks(root, env).giving("write", private, *writable)
            if may_commit:
                confinement = self._for_commits(confinement)
            if shows_checkout:
                confinement = confinement.giving("read", self._git.root)
            if opens_every_file:
                confinement = self._with_copies(root, confinement)
            kept = {name: value for name, value in env.items() if not self._is_login(name)}
            kept["TMPDIR"] = str(private)
            return confined(argv, confinement, root, kept), kept

        return wrap

    def app_wrapper(self, root: Path, *readable: Path) -> Wrapper:
        """Return what confines an app that is launched to be watched, if checks are confined."""

        def wrap(argv: Sequence[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
            if not self._config.confines_checks:
                return list(argv), dict(env)
            private = self.private_folder(root, "tmp")
            project = self._project_in(root)
            confinement = with_desktop(self.for_checks(root, env), env).giving("read", *readable)
            confinement = confinement.with_home(self.private_folder(root, "home"))
            # Its crash handler writes beside the prompts and workflows, which stay read-only.
            confinement = confinement.giving("write", private, project / ".tui-loop")
            kept = {
                name: value
                for name, value in env.items()
                if name == "DBUS_SESSION_BUS_ADDRESS" or not self._is_login(name)
            }
            kept["TMPDIR"] = str(private)
            return confined(argv, confinement, root, kept), kept

        return wrap

    def _is_login(self, name: str) -> bool:
        wanted = (*self._config.env.keep, *self._config.env.set)
        is_login = _LOGIN_VARIABLE.fullmatch(name)
        return bool(is_login) and not any(fnmatch.fnmatchcase(name, each) for each in wanted)

    def private_folder(self, root: Path, use: str) -> Path:
        folder = self._scratch.of(root / use).folder
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def _with_copies(self, root: Path, confinement: Confinement) -> Confinement:
        """Put throw-away copies in the place of the work tree's read-only files."""
        inside = (Path(each) for each in confinement.having("read") if each.startswith(f"{root}/"))
        found: list[Path] = []
        for path in inside:
            if ".git" in path.relative_to(root).parts:
                continue
            if path.is_dir():
                found += path.glob("*.*")
            else:
                found.append(path)
        files = [file for file in found if file.is_file() and not file.is_symlink()]
        folder, copies = self.private_folder(root, "copies"), {}
        for number, file in enumerate(files):
            copy = folder / str(number)
            copies[str(file)] = str(copy)
            write_atomic(copy, read_file(file), mode=file.stat().st_mode & 0o777, sync=False)
        return confinement.with_copies(copies)

    async def _with_confined_hooks(
        self, git: Git, args: Sequence[str], env: Mapping[str, str]
    ) -> list[str]:
        if not self._config.confines_checks:
            return await Git.with_plain_hooks(git, args, env) if Git.with_plain_hooks else [*args]

        def confine(argv: list[str]) -> list[str]:
            private = self.private_folder(git.root, "tmp")
            index = Path(env.get("GIT_INDEX_FILE", "/")).parent  # a spare one is in our own state
            spare = [index] if index.parent == git.state_dir else []
            confinement = self._open_to_git(self.for_checks(git.root, env))
            confinement = confinement.giving("write", private, *spare)
            if "GIT_DIR" in env:  # the throw-away one that shows the hook a branch
                confinement = confinement.giving("read", Path(env["GIT_DIR"], "config"))
            if "worktree" in args:  # the hook runs in the new one
                confinement = confinement.giving("write", home_for(self._git))
            lost = {*withheld_from_hooks(self._config, env), *filter(self._is_login, env)}
            unset = [word for name in sorted(lost) for word in ("-u", name)]
            command = [shutil.which("env") or "env", *unset, f"TMPDIR={private}", *argv]
            return confined(command, self._with_copies(git.root, confinement), git.root, env)

        folder = self.private_folder(self._git.root, "hooks")
        return await hook_options(git, args, folder, confine)

    async def index_hosts(self) -> list[tuple[str, int]]:
        """Return the package indexes' hosts. They are asked once, so no session can add one."""
        if self._hosts is None:
            from tui_loop.process.indexes import index_hosts

            env, wrap = project_environment() | self._config.env.set, self.wrapper(self._git.root)

            async def ask(line: str) -> str:
                # Confined, since yarn's settings can name a program to run.
                done = await shell(
                    f"exec 2>/dev/null; {line}", cwd=self._project, env=env, timeout=30, wrap=wrap
                )
                return done.text

            self._hosts = await index_hosts(ask, self._project, env)
        return self._hosts
