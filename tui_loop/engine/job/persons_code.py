"""The person's last commit of code. Only that may be tried outside the sandbox, to compare."""

from __future__ import annotations

import re
from dataclasses import dataclass

from tui_loop.config.load import PROJECT_FILE
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.repo.history import History

_BY_AN_AGENT = re.compile(r"^(Checked-with|Unchecked|Evidence):", re.MULTILINE)
_BY_THE_TOOL = re.compile(r"tui-loop: (?!initial commit)|chore: (tui-loop|checkpoint)")
_COMMITS_READ = 200


@dataclass(frozen=True, slots=True)
class PersonsCode:
    commit: str  # "" if there is none
    message: str
    is_newest: bool  # no agent's commit is newer
    can_be_held: bool  # the clean folder can go back to it, and no branch moves with that


async def persons_code(space: Workspace) -> PersonsCode:
    clean, is_newest = space.clean, True
    is_free = isinstance(clean, PrivateFolder) and not clean.is_on_a_branch
    for commit, message, paths in await History(clean.git).recent(_COMMITS_READ):
        is_code = any(
            path != space.target.plan_path and not path.endswith(PROJECT_FILE) for path in paths
        )
        if _BY_AN_AGENT.search(message):
            is_newest = False
        elif is_code and not _BY_THE_TOOL.match(message):
            return PersonsCode(commit, message, is_newest, is_free)
    return PersonsCode("", "", is_newest, can_be_held=False)
