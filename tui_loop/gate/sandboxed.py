"""What is still asked when commands run in a sandbox, where all else passes."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.shell_words import without_launchers
from tui_loop.gate.effects import UNKNOWN, Effects, ShellStep
from tui_loop.gate.shell import SECRET_VARIABLE, effects_of
from tui_loop.gate.system import LOOPBACK_URL
from tui_loop.gate.wrappers import SHELLS

# They act on git, on other machines or on this one, or they show keys.
_REACHING_OUT = re.compile(
    r"git|git-\w+|gh|glab|hub|jj|sudo|su|doas|docker(-compose)?|podman|systemctl|launchctl|crontab"
    r"|at|apt(-get)?|brew|dnf|yum|shutdown|reboot|sftp|ftp|telnet|terraform|helm|security|gpg"
    r"|ngrok|cloudflared|tailscale|osascript|open|xdg-open|claude|codex|tui-loop|printenv|ps"
)
_FETCHING = ("curl", "wget", "http", "xh", "nc", "rsync")
_ADDRESS = re.compile(r"(\w+://\S+|[\w.@-]+\.[a-z]{2,}[:/]\S*|[0-9]+(\.[0-9]+){3}\S*)")
_SHOWS_VARIABLES = re.compile(r"env( -\S+)*|set|(export|declare|typeset)( -[px]+)?")
_ACCOUNT = re.compile(r"(npm|pnpm|yarn|bun|cargo|gem) (unpublish|deprecate|yank|owner|token|login)")


def still_asked(step: ShellStep) -> bool:
    """Return whether a command that is not an everyday one needs a person in a sandbox too."""
    words = [word.replace(UNKNOWN, "?") for word in step.words]
    if _SHOWS_VARIABLES.fullmatch(" ".join(words)):
        return True
    if not (inner := without_launchers(words[words[0] in ("setsid", "builtin") :])):
        return False
    program = os.path.basename(inner[0])
    if program in _FETCHING:
        addresses = [word for word in inner[1:] if _ADDRESS.fullmatch(word)]
        near = [word for word in inner[1:] if LOOPBACK_URL.fullmatch(word)]
        return bool({*addresses} - {*near}) or not (
            near or UNKNOWN in step.text or program == "rsync"
        )
    if _REACHING_OUT.fullmatch(program) or _ACCOUNT.match(" ".join(inner)):
        return True
    return purpose_of(shlex.join(words), Path(step.cwd)).publishes


def quoted_steps(line: str, effects: Effects, cwd: Path) -> Iterator[ShellStep]:
    """Yield the commands in text that the line may hand to a shell, as `eval` and `| sh` do."""
    starts = [step.words for step in effects.steps if step.words]
    feeds = any(w[0] in SHELLS and all(each[:1] == "-" for each in w[1:]) for w in starts)
    texts = [" ".join(words[1:]) for words in starts if words[0] in ("eval", "exec", "trap")]
    if feeds or texts or (effects.unclear and any(words[0] in SHELLS for words in starts)):
        texts += (word for words in starts for word in words[1:] if " " in word)
        if feeds:
            texts += line.splitlines()[1:]
    for text in list(dict.fromkeys(texts))[:100]:
        yield from effects_of(text.replace(UNKNOWN, "x"), cwd).steps


def secret_variable(line: str) -> str | None:
    """Return a variable that the line uses, does not set itself, and that may hold a secret."""
    used = (name for name in re.findall(r"\$\{?(\w+)", line) if SECRET_VARIABLE.search(name))
    return next((name for name in used if not re.search(rf"\b{name}=", line)), None)


def files_named(line: str, effects: Effects, cwd: Path) -> set[str]:
    """Return the existing files whose names stand anywhere in the line, inline code included."""
    folders = {str(cwd), *(step.cwd for step in effects.steps)}
    names = {*re.findall(r"(?:~/)?[\w./-]{2,200}", line.replace("$HOME/", "~/")[:20_000])}
    paths = (os.path.join(folder, os.path.expanduser(name)) for name in names for folder in folders)
    return set(filter(os.path.isfile, paths))
