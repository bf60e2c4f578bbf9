"""What a path is to the gate: inside the project or not, a secret, a configuration file."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from tui_loop.config import agent_settings
from tui_loop.config.load import GUARDED_FILES
from tui_loop.files import config_home
from tui_loop.repo.screening import has_secret_name

DEVICES = re.compile(r"/dev/(null|stdin|stdout|stderr|fd/[012])")
_MOST_ENTRIES = 300_000
# At any depth, and in any case: on macOS `.GIT` is `.git`.
_STEERING = re.compile(
    rf"/({'|'.join(map(re.escape, agent_settings.PLACES))}|\.claude\.json|\.copilot"
    r"|\.git|\.gitconfig|\.tui-loop|\.mcloop|\.macrocycle|tui-loop\.toml|mcloop\.json"
    r"|\.?venv/bin|node_modules/\.bin)(/|$)",
    re.IGNORECASE,
)
_SECRET = re.compile(
    r"/(\.ssh|\.aws|\.gnupg|\.kube|\.azure|\.config/(gh|glab-cli|gcloud|tui-loop)|Keychains)(/|$)"
    r"|/(\.docker/config\.json|\.codex/auth\.json|\.mcloop/config\.json|\.claude\.json|\.\w+_history)$"
    r"|/(opencode/auth\.json|\.copilot/config\.json|\.(gemini|qwen)/oauth_creds\.json)$"
    r"|/\.git/(.*/)?tui-loop/(spares[\w-]*|aside)(/|$)"  # copies of untracked files, secrets too
    r"|^(/private)?/etc/(g?shadow|master\.passwd)|^/proc/.*/environ$",
    re.IGNORECASE,
)
_SYSTEM = ("/usr/lib", "/usr/include", "/usr/share", "/usr/local/lib", "/opt/homebrew/lib")
_LIBRARIES = (".cargo/registry", ".rustup/toolchains", "go/pkg/mod", ".pyenv/versions")
_NOT_OURS = (".git", "node_modules", ".venv", "venv", ".tox", "__pycache__")


class TooLarge(Exception):
    pass


def within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


class Paths:
    def __init__(
        self,
        root: Path,
        project: Path,
        plan: Path | None,
        claude_home: Path,
        scratch: Path | None = None,
        checkout: Path | None = None,
    ) -> None:
        """`checkout` is the root of the person's work tree, of which `root` is a copy."""
        real = os.path.realpath
        self.root = real(root)
        self._checkout = real(checkout or root)
        self._scratch = real(scratch) if scratch else None
        self._claude = real(claude_home)
        self._config = real(config_home())
        # Where these are links, their targets configure the run just as much.
        names = (
            *GUARDED_FILES,
            ".git",
            ".claude",
            ".claude/settings.json",
            ".mcp.json",
            ".tui-loop",
        )
        config_files = [folder / name for folder in (root, project) for name in names]
        config_files += [claude_home, config_home(), *([plan] if plan else [])]
        self._config_files = {real(path).lower() for path in config_files}
        homes = [Path.home() / folder for folder in _LIBRARIES]
        self._libraries = [*map(real, (*_SYSTEM, *map(str, homes), f"{sys.base_prefix}/lib"))]

    def inside(self, path: str) -> bool:
        return within(path, self.root)

    def in_checkout(self, path: str) -> bool:
        """Return whether the path is among the person's own files, and not among the copies."""
        is_theirs = within(path.lower(), self._checkout.lower())
        return is_theirs and not self.inside(path) and not self.in_scratch(path)

    def original_of(self, path: str) -> str:
        """Return the place in the checkout of a path in the copy. Any other path stays."""
        return self._checkout + path[len(self.root) :] if self.inside(path) else path

    def copy_of(self, path: str) -> str:
        """Return the place in the copy of a path in the checkout. Any other path stays."""
        return self.root + path[len(self._checkout) :] if self.in_checkout(path) else path

    def in_scratch(self, path: str) -> bool:
        return self._scratch is not None and within(path, self._scratch)

    def shown(self, path: str) -> str:
        return os.path.relpath(path, self.root) if self.inside(path) else path

    def _own_part(self, path: str) -> str:
        """Return the path without the folders above the project, whose names do not count."""
        return f"/.{path[len(self.root) :]}" if self.inside(path) else path

    def is_config(self, path: str) -> bool:
        if _STEERING.search(self._own_part(path)):
            return True
        root = self.root.lower()
        return any(
            within(path.lower(), each) and not (self.inside(path) and within(root, each))
            for each in self._config_files
        )

    def holds_config_files(self, folder: str) -> bool:
        return any(within(each, folder.lower()) for each in self._config_files)

    def is_secret(self, path: str) -> bool:
        if _SECRET.search(self._own_part(path)):
            return True
        is_setting = within(path.lower(), self._config.lower()) or path.lower().endswith("/.npmrc")
        if is_setting and not self.inside(path):
            return True
        return has_secret_name(path) and not os.path.isdir(path)

    def is_public(self, path: str) -> bool:
        """Return whether it is an installed library, a skill, or a tool's long output."""
        if within(path, f"{self._claude}/skills"):
            return True
        if within(path, f"{self._claude}/projects") and "/tool-results/" in path:
            return True
        return any(within(path, folder) for folder in self._libraries)


def entries(folder: str, *, everything: bool = False) -> Iterator[os.DirEntry[str]]:
    """Yield all that is under the folder, without following links.

    By default, skip its dependencies.
    """
    pending, count = [folder], 0
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                found = list(listing)
        except OSError:
            continue
        if (count := count + len(found)) > _MOST_ENTRIES:
            raise TooLarge
        for entry in found:
            yield entry
            if entry.is_dir(follow_symlinks=False) and (everything or entry.name not in _NOT_OURS):
                pending.append(entry.path)
