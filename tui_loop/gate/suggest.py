"""The allow rule to suggest for a command that the person approved."""

from __future__ import annotations

import os
import re

from tui_loop.gate.effects import ShellStep
from tui_loop.gate.programs import PROGRAMS

# They destroy, reach other machines, or run whatever they are given.
_NEVER = re.compile(
    r"rm|rmdir|mv|dd|shred|truncate|unlink|ln|install|mkfs.*|fdisk|diskutil|u?mount|tar|unzip|patch"
    r"|kill|killall|pkill|shutdown|reboot|halt|poweroff|systemctl|launchctl|crontab|at|defaults"
    r"|chmod|chown|chgrp|chroot|sudo|su|doas|passwd|security|gpg|openssl|printenv|ps"
    r"|curl|wget|nc|ncat|socat|telnet|ssh|scp|sftp|ftp|rsync|docker|podman|kubectl|helm|terraform"
    r"|aws|gcloud|az|psql|mysql|sqlite3|redis-cli|open|xdg-open|claude|codex|tui-loop"
    r"|(ba|da|z|k|c|tc|fi)?sh|pwsh|[gmn]awk|env|xargs|find|eval|exec|watch|setsid|strace|parallel"
    r"|flock|script|tmux|screen|vim?|emacs|less|gdb|lldb|busybox|npx|bunx|uvx|pipx|rtk|osascript"
)
_INTERPRETER = re.compile(
    r"(python|pypy|ipython|node|nodejs|deno|tsx|ts-node|ruby|perl|php|lua|luajit|java|Rscript|R"
    r"|julia|tclsh)[0-9.]*"
)
_NEVER_VERBS = re.compile(
    r"push|reset|clean|checkout|restore|switch|rebase|stash|commit|config|branch|remote|submodule"
    r"|filter-branch|update-ref|gc|bisect|worktree|reflog|apply|rm|remove|delete|destroy|drop|prune"
    r"|uninstall|publish|deploy|release|exec|x|dlx|eval|shell|tool|api|auth|login|repo|secret"
)
_VERB = re.compile(r"[a-z][\w:-]*", re.ASCII)
_WITH_VERBS = re.compile(
    r"git|gh|npm|pnpm|yarn|bun|pip3?|uv|poetry|pdm|cargo|go|swift|make|just|bundle|gem|brew|dotnet"
    r"|apt|apt-get|conda|mvn|gradle|gradlew|rake|ruff"
)


def rule_for(step: ShellStep) -> str | None:
    words = [word if re.fullmatch(r"[\w./:+-]+", word) else "" for word in step.words[:5]]
    prefix = None if step.settings else _prefix([*words, "", "", ""])
    return f"Bash({' '.join(prefix)}:*)" if prefix else None


def _prefix(words: list[str]) -> list[str] | None:
    program, second, third = words[:3]
    name = os.path.basename(program)
    if not name or _NEVER.fullmatch(name) or name in PROGRAMS:
        return None
    if _INTERPRETER.fullmatch(name):
        if second == "-m" and third not in ("timeit", "pdb", "code", "runpy", "cProfile", "trace"):
            inner = _prefix([*words[2:], "", ""])
            return inner and [program, second, *inner]
        return words[:2] if re.fullmatch(r"\w[\w/-]*\.\w+", second) else None
    if not _WITH_VERBS.fullmatch(name):
        return [program]
    if not _VERB.fullmatch(second) or _NEVER_VERBS.fullmatch(second):
        return None
    if second in ("run", "pip") and name != "cargo":
        inner = _prefix([*words[1 if second == "pip" else 2 :], "", ""])
        if not inner or inner[0].startswith("-") or _NEVER_VERBS.fullmatch(inner[-1]):
            return None
        return [program, *inner] if second == "pip" else [program, second, *inner]
    return [program, second]
