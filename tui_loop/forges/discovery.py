"""Finding a repository's forge from its remotes."""

from __future__ import annotations

import re
import shutil
from collections.abc import Callable

from tui_loop.errors import SetupFault
from tui_loop.forges.api import run_program
from tui_loop.forges.base import Forge
from tui_loop.forges.github import GitHub
from tui_loop.forges.gitlab import GitLab
from tui_loop.forges.model import Repository
from tui_loop.repo import refs, remotes
from tui_loop.repo.git import Git

FORGES: dict[str, type[Forge]] = {"github": GitHub, "gitlab": GitLab}
_SETTING = "tui-loop.forge"
_HOST, _PATH = r"(?:[^/]*@)?(?P<host>\w[\w.-]*)", r"(?P<path>[\w.-]+(?:/[\w.-]+?)+?)(?:\.git)?/?"
_ADDRESSES = (
    re.compile(rf"(?:https?|git|(?:git\+)?ssh)://{_HOST}(?::\d+)?/{_PATH}"),
    re.compile(rf"{_HOST}:/?{_PATH}"),
)
# These are for ssh on the port of https, and have no API.
_SSH_HOSTS = {"ssh.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}


async def connect(git: Git, tell: Callable[[str], None] = lambda _: None) -> Forge:
    """Return the repository's forge, with its login tested. `tell` is told of each wait."""
    forge = await find(git, tell)
    await forge.connect()
    if parent := await _parent_of_own_fork(git, forge):
        forge.base = parent
        await forge.connect()
    return forge


async def _parent_of_own_fork(git: Git, forge: Forge) -> Repository | None:
    """Return the project that the person has forked, if no remote says where pull requests go.

    A team's fork is the team's project, and its work is not offered to others unasked.
    """
    fork = forge.base
    is_own = fork.path.partition("/")[0].casefold() == forge.me.casefold()
    if not (forge.parent and is_own) or "upstream" in await remotes.remote_names(git):
        return None
    for url in await remotes.addresses(git, fork.remote):
        if found := _parts_of(url):
            address = url[: found.start("path")] + forge.parent + url[found.end("path") :]
            return Repository(address, fork.host, forge.parent)
    return None


async def find(git: Git, tell: Callable[[str], None] = lambda _: None) -> Forge:
    """Return the forge, with no use of the network. Raises SetupFault if there is none.

    Branches go where `git push` sends a new one. Pull requests go to `upstream`, if there is such
    a remote on the same host, or else to the remote that the current branch follows, or `origin`.
    """
    names = await remotes.remote_names(git)
    if not names:
        raise SetupFault("The repository has no remote. Add one on GitHub or GitLab.")
    pushed_to = await remotes.push_remote(git, "", names)
    head = await _repository(git, pushed_to)
    if head is None:
        raise SetupFault(f"The remote {pushed_to} is on no host. Use one on GitHub or GitLab.")
    base, followed = head, await git.setting(f"branch.{refs.branch_now(git)}.remote")
    for name in ("origin", followed, "upstream"):
        other = await _repository(git, name) if name in names else None
        if other and other.host == head.host:
            base = other
    kind = await _kind_of(git, base.host)
    if not shutil.which(kind.program):
        raise SetupFault(
            f"{base.host} is reached through '{kind.program}'. Install it, and sign in: "
            f"{kind.program} auth login --hostname {base.host}"
        )
    return kind(git, base, head, tell)


async def is_there(git: Git) -> bool:
    try:
        await find(git)
    except SetupFault:
        return False
    return True


def _parts_of(url: str) -> re.Match[str] | None:
    return next(filter(None, (shape.fullmatch(url) for shape in _ADDRESSES)), None)


async def _repository(git: Git, remote: str) -> Repository | None:
    for url in await remotes.addresses(git, remote):
        if found := _parts_of(url):
            host = found["host"].lower()
            if not url.startswith(("http", "git://")):
                host = await _behind_ssh_alias(git, host)
            return Repository(remote, _SSH_HOSTS.get(host, host), found["path"])
    return None


async def _behind_ssh_alias(git: Git, host: str) -> str:
    if not shutil.which("ssh"):
        return host
    settings = await run_program(git, "ssh", "-G", host)  # it prints them, and does not connect
    named = re.search(r"(?m)^hostname (\S+)$", settings.text)
    return named[1] if named else host


async def _kind_of(git: Git, host: str) -> type[Forge]:
    """Return the host's kind. Asking the host would send one forge's token to another."""
    if chosen := await git.setting(_SETTING):
        kinds = [FORGES[chosen]] if chosen in FORGES else []
    else:
        kinds = [kind for name, kind in FORGES.items() if name in host.split(".")]
        kinds = kinds or [kind for kind in FORGES.values() if await _has_login(git, kind, host)]
    if len(kinds) != 1:
        raise SetupFault(
            f"It is not known whether {host} is GitHub or GitLab. Sign in there with gh or glab, "
            f"or say which: git config {_SETTING} github (or gitlab)"
        )
    return kinds[0]


async def _has_login(git: Git, kind: type[Forge], host: str) -> bool:
    if not shutil.which(kind.program):
        return False
    asked = await run_program(git, kind.program, *kind.login_words, host)
    return asked.ok and bool(asked.out.strip())
