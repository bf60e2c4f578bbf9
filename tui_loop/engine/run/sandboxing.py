"""What a run's sandbox holds: which paths are open, read-only or hidden, and for whom."""

from __future__ import annotations

import fnmatch
import os
import re
import shutil
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from tui_loop.config import agent_settings
from tui_loop.config.load import STEERING
from tui_loop.config.model import Config
from tui_loop.engine.run.scratch import ScratchFolders
from tui_loop.files import as_on_disk, config_home, signature, state_home, write_atomic
from tui_loop.process.caches import tool_caches
from tui_loop.process.run import Wrapper, shell
from tui_loop.process.sandbox import Confinement, confined, try_out
from tui_loop.protocol.address import socket_folder
from tui_loop.repo.git import Git, project_environment
from tui_loop.repo.hooks import hook_options
from tui_loop.repo.worktrees import home_for, tools_of

SETTINGS_HINT = (
    'Under [sandbox] in tui-loop.toml, open what it needs with writable = ["PATH"] or '
    'readable = ["PATH"], or set confine_checks = false. A login in a variable needs env.keep.'
)
# Under the home folder: keys, logins, and the sockets of programs that act for the person.
_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .oci .docker .netrc .git-credentials .pypirc .pgpass .vault-token
    .terraform.d/credentials.tfrc.json .cargo/credentials .cargo/credentials.toml .gem/credentials
    .password-store .1password .fly .wrangler .mcloop .claude .claude.json .codex .cursor .copilot
    .gemini .colima .lima .orbstack .rd/docker.sock .local/share/opencode .local/share/keyrings
    .local/share/com.vercel.cli .cache/huggingface/token .bash_history .zsh_history .mozilla
    .qwen Library/Keychains Library/Cookies
""".split()
_IN_CONFIG_HOME = """
    gh glab-cli gcloud doctl heroku netlify op rclone git/credentials cursor github-copilot opencode
    containers/auth.json google-chrome chromium
""".split()
_SOCKETS = """
    /run/docker.sock /var/run/docker.sock /run/docker /run/containerd /run/podman /run/dbus
    /run/systemd/private /run/libvirt /run/screen /run/secrets /run/snapd.socket
""".split()
_NAMING_A_LOGIN = """
    SSH_AUTH_SOCK DOCKER_HOST DOCKER_CONFIG KUBECONFIG GNUPGHOME GH_CONFIG_DIR CLAUDE_CONFIG_DIR
    CODEX_HOME AWS_SHARED_CREDENTIALS_FILE GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG
""".split()
_LOGIN_VARIABLE = re.compile(
    r"(AWS|AZURE|ARM|GOOGLE|GH|GITHUB|GITLAB|CLOUDFLARE|VERCEL|NETLIFY|HEROKU|FLY|DIGITALOCEAN|VAULT"
    r"|TWINE|ANTHROPIC|CLAUDE|OPENAI|CODEX|CURSOR|COPILOT|GEMINI)_(\w*_)?(KEY|TOKEN|SECRET|PASSWORD)\w*"
    r"|SSH_AUTH_SOCK|DBUS_SESSION_BUS_ADDRESS"
)
# What a hook must not change in a git directory, since git would then run it unconfined.
_GIT_SETTINGS = ("config", "config.worktree", "hooks", "info", "modules", "commondir")


class Sandboxing:
    def __init__(
        self, config: Config, git: Git, project: Path, scratch: ScratchFolders, runs: Path
    ) -> None:
        self._runs = runs  # the folder of the runs' logs, which a session may read
        self._config = config
        self._git = git
        self._project = project
        self._scratch = scratch
        self._plans: dict[Path, Path] = {}  # by work tree
        self._caches: dict[tuple[str, str], Confinement] = {}
        self._shared: set[Path] = set()
        self._hosts: list[tuple[str, int]] | None = None

    def protect(self, root: Path, plan: Path) -> None:
        """Keep this plan read-only for what runs in that work tree."""
        self._plans[root] = plan

    def share(self, *paths: Path) -> None:
        """Keep these paths of the checkout readable from the workspaces, which link to them."""
        self._shared.update(paths)

    async def start(self) -> None:
        """Raise SetupFault if the sandbox does not work here. From now on, hooks run in it."""
        await try_out(self._project)
        if self._config.confines_checks:
            Git.with_confined_hooks = self._with_confined_hooks

    def close(self) -> None:
        Git.with_confined_hooks = None

    @cached_property
    def _hidden(self) -> Confinement:
        home, common = Path.home(), self._git.common
        named = (os.environ.get(name, "").removeprefix("unix://") for name in _NAMING_A_LOGIN)
        paths: list[Path | str] = [home / name for name in _CREDENTIALS]
        paths += (config_home().parent / name for name in _IN_CONFIG_HOME)
        paths += [*_SOCKETS, *filter(os.path.isabs, named), config_home(), state_home()]
        paths.append(socket_folder())
        # Our own state holds copies of the person's ignored files, secrets among them.
        paths += [common / "tui-loop", self._git.state_dir]
        return Confinement({}).giving("hide", *paths)

    def confinement(self, root: Path, env: Mapping[str, str]) -> Confinement:
        """Return what the project's code may do in that work tree."""
        # A project's own tools come and go, and their folder is first on PATH.
        path = env.get("PATH", "")
        tools = (path, signature(path.partition(os.pathsep)[0]))
        if tools not in self._caches:
            self._caches[tools] = Confinement({}).giving("write", *tool_caches(env))
        git, settings = self._git, self._config.sandbox
        folders = dict.fromkeys((root, self._project_in(root)))
        names = (".git", ".tui-loop", *STEERING, *agent_settings.PLACES)
        steering = [folder / name for folder in folders for name in names]
        steering += [self._plans[root]] if root in self._plans else []
        # A review works in an empty folder, and may start just as the lanes are removed.
        # bubblewrap fails on a path that has gone, so it is not given those of the lanes.
        is_work_tree = root == git.root or (root / ".git").exists()
        private = git.common.glob("worktrees/*/tui-loop") if is_work_tree else [git.common]
        return (
            self._hidden.giving("read", git.root, *git.folders(), self._runs)
            .giving("hide", *private)
            .joined(self._caches[tools])
            .giving("write", root, *filter(os.path.exists, [tools_of(root)]))
            .giving("read", *map(as_on_disk, filter(os.path.exists, steering)))
            .giving("read", *(self._named(root, each) for each in settings.readable))
            .giving("write", *(self._named(root, each) for each in settings.writable))
        )

    def _for_checks(self, root: Path, env: Mapping[str, str]) -> Confinement:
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
        return self._open_to_git(confinement) if may_commit else confinement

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
    ) -> Wrapper:
        """Return a function that turns a command and its variables into those that run it confined.

        `opens_every_file` is for pre-commit, whose fixers fail on a file that is read-only.
        """

        def wrap(argv: Sequence[str], env: Mapping[str, str]) -> tuple[list[str], dict[str, str]]:
            private = self.private_folder(root, "tmp")
            confinement = self._for_checks(root, env).giving("write", private, *writable)
            if shows_checkout:
                confinement = confinement.giving("read", self._git.root)
            if opens_every_file:
                confinement = self._with_copies(root, confinement)
            kept = {name: value for name, value in env.items() if not self._is_login(name)}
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
        files = [
            file
            for path in inside
            if ".git" not in path.relative_to(root).parts
            for file in ([*path.glob("*.*")] if path.is_dir() else [path])
            if file.is_file() and not file.is_symlink()
        ]
        folder, copies = self.private_folder(root, "copies"), {}
        for number, file in enumerate(files):
            copies[str(file)] = str(copy := folder / str(number))
            write_atomic(copy, file.read_bytes(), mode=file.stat().st_mode & 0o777, sync=False)
        return Confinement(confinement.paths, copies)

    async def _with_confined_hooks(
        self, git: Git, args: Sequence[str], env: Mapping[str, str]
    ) -> list[str]:
        def confine(argv: list[str]) -> list[str]:
            private = self.private_folder(git.root, "tmp")
            index = Path(env.get("GIT_INDEX_FILE", "/")).parent  # a spare one is in our own state
            spare = [index] if index.parent == git.state_dir else []
            confinement = self._open_to_git(self._for_checks(git.root, env))
            confinement = confinement.giving("write", private, *spare)
            if "worktree" in args:  # the hook runs in the new one
                confinement = confinement.giving("write", home_for(self._git))
            unset = [word for name in env if self._is_login(name) for word in ("-u", name)]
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
