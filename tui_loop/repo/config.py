"""One reading of git's config: the hooks that it names, and whether it may have changed since."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from msgspec import Struct

from tui_loop.errors import SetupFault
from tui_loop.files import signature

ARGUMENTS = ("config", "--list", "--show-origin", "-z")
_HOOK_KEY = re.compile(r"hook\.(.+)\.(command|event|enabled)", re.DOTALL)
_INCLUDE_KEY = re.compile(r"include(if\..*)?\.path", re.DOTALL)
_FALSE = ("false", "no", "off", "0", "")


class NamedHook(Struct):
    """A hook that `hook.NAME.event` and `hook.NAME.command` describe. git 2.54 added them."""

    command: str = ""
    events: list[str] = []
    enabled: bool = True


class GitConfig(Struct):
    named: dict[str, NamedHook] = {}
    ignores_case: bool = False
    files: dict[Path, str] = {}  # each that it was or could be read from, with its signature

    @property
    def hooks(self) -> dict[str, NamedHook]:
        """The named hooks that some event would start."""
        return {name: hook for name, hook in self.named.items() if hook.events and hook.enabled}

    def is_outdated(self) -> bool:
        return any(signature(path) != then for path, then in self.files.items())

    def options_to_return_from(self, now: GitConfig) -> list[str]:
        """Return git's options that run our hooks as they were, where `now` has changed them."""
        options = []
        for name, hook in self.hooks.items():
            if now.named.get(name) != hook:
                options += hook_option(name, "command", hook.command)
                options += hook_option(name, "enabled", "true")
                for event in ("", *hook.events):  # an empty one clears the list
                    options += hook_option(name, "event", event)
            for event in hook.events:  # `hook.EVENT.enabled` turns off all of an event's hooks
                if now.named.get(event) != self.named.get(event) and event not in self.named:
                    options += hook_option(event, "enabled", "true")
        return options


def hook_option(name: str, key: str, value: str) -> list[str]:
    """Return git's option that changes a named hook for one command."""
    if "=" in name:  # git would take the rest of the name for the value
        raise SetupFault(
            f"tui-loop cannot control the git hook '{name}', since its name has an '='. Give it "
            "another name in git's config, and run again."
        )
    return ["-c", f"hook.{name}.{key}={value}"]


def parse(output: bytes, root: Path, folders: Iterable[Path], env: Mapping[str, str]) -> GitConfig:
    """Read what `ARGUMENTS` prints in the work tree `root`, which has these git directories."""
    config, fields = GitConfig(), os.fsdecode(output).split("\0")
    files = {folder / name for folder in folders for name in ("config", "config.worktree")}
    heads = {path.with_name("HEAD") for path in files}
    home = env.get("HOME", "/")
    files |= {Path(env.get("GIT_CONFIG_GLOBAL") or f"{home}/.gitconfig")}
    files |= {Path(env.get("XDG_CONFIG_HOME") or f"{home}/.config", "git/config")}
    for origin, entry in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = entry.partition("\n")
        is_true = not has_value or value.lower() not in _FALSE
        file = root / origin.removeprefix("file:")
        if origin.startswith("file:"):
            files.add(file)
        if _INCLUDE_KEY.fullmatch(key):
            files.add(file.parent / os.path.expanduser(value))
            if key.startswith("includeif.onbranch:"):
                files |= heads
        elif key == "core.ignorecase":
            config.ignores_case = is_true
        elif found := _HOOK_KEY.fullmatch(key):
            hook = config.named.setdefault(found[1], NamedHook())
            if found[2] == "command":
                hook.command = value
            elif found[2] == "enabled":
                hook.enabled = is_true
            else:
                hook.events = [*hook.events, value] if value else []
    # A config file is often a link into a repository of dotfiles.
    config.files = {path: signature(path) for file in files for path in (file, _real(file))}
    return config


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path)) if os.path.islink(path) else path
