"""Which new files stay out of commits: litter, secrets and huge files."""

from __future__ import annotations

import os
import re
import stat
from fnmatch import fnmatch

from tui_loop.files import TEMPORARY
from tui_loop.repo.git import Git
from tui_loop.secret_filter import new_in, source_of

_LITTER = re.compile(
    r"(^|/)(__pycache__|node_modules|\.venv|\.tox|\.nox|\.gradle|\.build|\.hypothesis|\.mcloop"
    r"|\.bundle|\.claude/\.cc-writes"
    r"|\.(pytest|mypy|ruff)_cache|[^/]+\.egg-info|\.macrocycle/runs)/"
    r"|(^|/)(\.DS_Store|\.coverage|\.#[^/]*|\.[^/]*\.sw[a-p]|\.tui-loop/errors\.json[^/]*)$"
    rf"|(\.py[co]|~|{re.escape(TEMPORARY)})$"
)
_SECRET_NAME = re.compile(
    r"(\.env(rc|\..+)?|.+\.env|.+\.(pem|key|p12|pfx|jks|keystore|ppk|kdbx|tfstate)"
    r"|id_(rsa|dsa|ecdsa|ed25519)|\.netrc|\.pypirc|\.pgpass|\.git-credentials|\.htpasswd"
    r"|credentials|\.?(credentials|secrets?)\.(json|ya?ml|toml|ini|txt)"
    r"|(service[-_]?account|client_secret).*\.json)",
    re.IGNORECASE,
)
_TEMPLATE_NAME = re.compile(r"(^|[._-])(example|sample|template|dist|defaults)($|\.)", re.I)
BUILD_OUTPUT = ("build", "dist", "target", "out", "venv", "coverage", "htmlcov", ".next", "logs")
_COMPILED = (".o", ".a", ".so", ".dylib", ".class", ".log")


def is_litter(path: str) -> bool:
    """Return whether this is a cache, a dependency or an editor's file, which is never work."""
    return _LITTER.search(path) is not None


def is_output(path: str) -> bool:
    """Return whether this is a compiled file, a log, or (with a final slash) a build's folder."""
    if path.endswith("/"):
        return path[:-1].rpartition("/")[2] in BUILD_OUTPUT
    return path.endswith(_COMPILED)


def without_litter(paths: list[str]) -> list[str]:
    """Return the paths without litter, and without marked caches and virtual environments."""
    signs = ("/pyvenv.cfg", "/CACHEDIR.TAG")
    folders = tuple(path.rpartition("/")[0] + "/" for path in paths if path.endswith(signs))
    return [path for path in paths if not is_litter(path) and not path.startswith(folders)]


def has_secret_name(path: str) -> bool:
    name = path.rpartition("/")[2]
    return bool(_SECRET_NAME.fullmatch(name)) and not _TEMPLATE_NAME.search(name)


class CommitFilter:
    def __init__(self, git: Git, max_mb: int = 25, anyway: list[str] | None = None) -> None:
        self._git = git
        self.largest = max_mb << 20  # bytes
        self._anyway = anyway or []

    async def objection(self, path: str) -> str | None:
        """Return why this untracked file must not be committed, or None if it may be."""
        if path.endswith("/"):
            return "is a git repository of its own"
        if self.is_exempt(path):
            return None
        if why := await self.objection_to_name(path, "HEAD"):
            return why
        full = os.path.join(self._git.root, path)
        try:
            info = os.lstat(full)
            if not stat.S_ISREG(info.st_mode):
                return None
            if await self.is_too_large(path, info.st_size):
                return f"is over {self.largest >> 20} MB"
            with open(full, "rb") as file:
                data = file.read(self.largest)
        except OSError as error:
            return f"cannot be read ({error.strerror})"
        if line := await self.line_of_new_secret(data, None, "HEAD"):
            return f"looks like it holds a secret{source_of(data, line)}"
        return None

    async def objection_to_name(self, path: str, base: str) -> str | None:
        """Return why no file of this name may be added to the commit `base`, or None."""
        if has_secret_name(path):
            return "looks like a secret"
        if await self._names_a_new_secret(os.fsencode(path), base):
            return "has a secret in its name"
        return None

    async def _names_a_new_secret(self, path: bytes, base: str) -> bool:
        if not new_in(path, None):
            return False
        names = (await self._git.run("ls-tree", "-rz", "--name-only", base)).out
        return bool(await self.line_of_new_secret(path, names, base))

    async def line_of_new_secret(self, data: bytes, before: bytes | None, base: str) -> int | None:
        """Return the number of the first line with a secret that is new to the repository.

        `before` is the file's earlier version, and `base` is the commit that has it.
        """
        for secret, line in sorted(new_in(data, before).items(), key=lambda each: each[1]):
            if not await self._is_held(secret, base):
                return line
        return None

    async def _is_held(self, secret: bytes, commit: str) -> bool:
        # git looks for single lines. It gets them on stdin, since others can read its arguments.
        longest = max(secret.splitlines(), key=len)
        return (await self._git.run("grep", "-qF", "-f", "-", commit, "--", stdin=longest)).ok

    def is_exempt(self, path: str) -> bool:
        return any(fnmatch(path, pattern) for pattern in self._anyway)

    async def is_too_large(self, path: str, size: int) -> bool:
        return size > self.largest and not await self._in_lfs(path)

    async def _in_lfs(self, path: str) -> bool:
        return (await self._git.out("check-attr", "filter", "--", path)).endswith(": lfs")
