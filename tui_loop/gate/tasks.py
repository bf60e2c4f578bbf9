"""A project's own tasks: package scripts, make, just, mise, tox, Maven and Gradle.

One passes if it tests, lints, formats or builds, and nothing that it calls ships the project.
"""

from __future__ import annotations

import os
import re
import shlex
from pathlib import Path

from tui_loop.checks.kinds import is_everyday, kind_of_name
from tui_loop.checks.purpose import purpose_of
from tui_loop.gate.effects import Arg, Doubt, ShellStep
from tui_loop.gate.options import fixed

# Each runner's options that change nothing of what runs. A name with = takes a value.
_OPTIONS = {
    "make": r"-j[0-9]*|[0-9]+|-[knsB]|--(silent|keep-going|no-print-directory)|V(ERBOSE)?=[01]",
    "just": r"-q|--(quiet|verbose|list|summary)",
    "mise": r"-[qf]|--(quiet|force|silent)|:::",
    "tox": r"-[qvpr]+|run|r|run-parallel|p|--parallel|auto",
    "mvn": r"-[BqoeUV]|-am|-ntp|-fae|--(batch-mode|quiet|offline|no-transfer-progress)|clean|-T\w+"
    r"|-D(test|it\.test|skip\w*|(surefire\.)?failIfNo\w+|[\w.]+\.skip)(=[\w.#*,!+]*)?",
    "gradle": r"-[qi]|--(info|quiet|offline|continue|stacktrace|no-daemon|parallel|rerun-tasks)"
    r"|--console=\w+|clean",
}
_TAKES_A_NAME = {"mvn": ("-pl",), "gradle": ("--tests", "-x")}
_RENAMED = {"./gradlew": "gradle", "./mvnw": "mvn"}
RUNNERS = (*_OPTIONS, *_RENAMED)
_NAME = re.compile(r"[\w:][\w:./,-]*")

# A package manager's options that only choose packages or quieten it.
_SELECTING = re.compile(
    r"-r|-s|-ws|--(recursive|silent|parallel|stream|workspaces|if-present|workspace-root)"
    r"|--(filter|workspace)=.+"
)
_SELECTING_ONE = ("--filter", "-F", "--workspace")
_IN_FOLDER = ("-C", "--dir", "--cwd", "--prefix")


def read_runner(step: ShellStep, name: str, rest: list[Arg]) -> None:
    """Read a call of make, just, mise, tox, Maven or Gradle."""
    runner, folder = _RENAMED.get(name, name), "."
    if runner == "make" and rest[:1] == ["-C"] and rest[1:]:
        folder, rest = os.path.expanduser(fixed(rest[1])), rest[2:]
        step.uses("work", folder)
    if runner == "mise":
        if rest in (["tasks"], ["tasks", "ls"], ["ls"]):
            return
        is_run = rest[:1] in (["run"], ["r"])
        if not is_run and kind_of_name("".join(rest[:1])) not in ("test", "lint", "type"):
            raise Doubt("may do more than run one of the project's tasks")
        rest = rest[is_run:]
    tasks: list[str] = []
    for before, word in zip(["", *rest], map(fixed, rest), strict=False):
        if word in _TAKES_A_NAME.get(runner, ()) or (runner, word) == ("tox", "-e"):
            continue
        if before in _TAKES_A_NAME.get(runner, ()) and not word.startswith("-"):
            continue
        if before != "-e" or runner != "tox":
            if re.fullmatch(_OPTIONS[runner], word):
                continue
            if runner == "tox":
                raise Doubt(f"has the argument {word}")
        # With two colons, Maven's goal names a plugin to fetch.
        if not _NAME.fullmatch(word) or (runner == "mvn" and word.count(":") > 1):
            raise Doubt(f"has the argument {word}")
        tasks += word.split(",") if runner == "tox" else [word]
    if runner == "just" and {"--list", "--summary"} & {*rest}:
        return
    start = {"mise": ["mise", "run"], "tox": ["tox", "-e"]}.get(runner, [runner])
    for words in [[*start, task] for task in tasks] or [[runner]]:
        require_everyday_task(words, Path(step.cwd, folder), "".join(words[len(start) :]))


def require_everyday_task(words: list[str], folder: Path, task: str) -> None:
    """Raise Doubt unless the task checks or builds: by its name, or by every tool that it runs."""
    purpose = purpose_of(shlex.join(words), Path(os.path.normpath(folder)))
    shown = f"`{task[:40]}`" if task else "its first target"
    if "ship" in purpose.kinds or kind_of_name(task) == "ship":
        raise Doubt(f"may deploy, publish or install something with {shown}")
    if words[0] == "tox" and re.fullmatch(r"(py|$)[\w.-]*|[0-9.]+", task):
        return  # the tests, on one Python or on all
    by_name = is_everyday(task) or not task
    if not purpose.kinds or not (by_name or not purpose.runs_other_programs):
        raise Doubt(f"may do more than test or build with {shown}")


def after_package_options(step: ShellStep, words: list[Arg]) -> list[Arg]:
    """Return a package manager's arguments from the first that does not choose packages."""
    manager = step.words[0]
    while words:
        takes_one = words[0] in _SELECTING_ONE or (words[0] == "-w" and manager == "npm")
        if words[0] in _IN_FOLDER and words[1:]:
            step.uses("work", os.path.expanduser(fixed(words[1])))
        elif (words[0] == "-w" and not takes_one) or _SELECTING.fullmatch(words[0]):
            words = words[1:]
            continue
        elif not (takes_one or (words[0], manager) == ("workspace", "yarn")):
            break
        words = words[2:]
    return words
