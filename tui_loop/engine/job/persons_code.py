"""The person's own code. Only that may be tried outside the sandbox, or with their variables.

A commit of theirs is not enough, since it also holds all the earlier work of agents.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

from tui_loop.config.load import GUARDED_FILES, PROJECT_FILE
from tui_loop.engine.folders.private import PrivateFolder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.protocol.events import Answer
from tui_loop.records import trusted, unmarked_commits
from tui_loop.repo import agents_work, origins, refs, settings, shelf
from tui_loop.repo.history import History

_ACCEPTED = "tui-loop.ownCode"  # in git's config: a commit that the person takes for their own
_BY_THE_TOOL = re.compile(r"tui-loop: (?!initial commit)|chore: (tui-loop|checkpoint)")
_COMMITS_READ = 200


@dataclass(frozen=True, slots=True)
class LastCommit:
    """The person's last commit of code."""

    id: str  # "" if there is none
    message: str
    is_newest: bool  # no agent's commit is newer
    can_be_held: bool  # the clean folder can go back to it


async def last_commit(space: Workspace) -> LastCommit:
    is_newest = True
    for commit, message, paths in await History(space.clean.git).recent(_COMMITS_READ):
        is_code = any(
            path != space.target.plan_path and not path.endswith(PROJECT_FILE) for path in paths
        )
        if agents_work.is_by_an_agent(message):
            is_newest = False
        elif is_code and not _BY_THE_TOOL.match(message):
            return LastCommit(commit, message, is_newest, _can_hold_any_commit(space))
    return LastCommit("", "", is_newest, can_be_held=False)


def _can_hold_any_commit(space: Workspace) -> bool:
    """Return whether the clean folder is a copy, and no branch moves with its HEAD."""
    return isinstance(space.clean, PrivateFolder) and not space.clean.is_on_a_branch


async def accepted_commit(space: Workspace) -> str:
    """Return the commit up to which the person takes all code for their own, or ""."""
    return await space.run.checkout.git.setting(_ACCEPTED) or ""


def _has_a_config(space: Workspace, paths: list[str]) -> bool:
    """Return whether one can name the checks. Those are the checkout's, whatever is tried."""
    checkout = space.run.checkout
    return any(checkout.git.inside(checkout.project / name) in paths for name in GUARDED_FILES)


class PersonsCode:
    """How much of one commit is the person's own."""

    def __init__(self, space: Workspace, commit: str, accepted: str, *, is_a_copy: bool) -> None:
        self._space = space
        self._commit = commit
        self._accepted = accepted
        self.is_a_copy = is_a_copy  # it came with a clone or an archive, so none of it is
        self.is_all = False
        self._has_own_commands = False
        self._own_versions: dict[str, str] = {}  # by commit; finding one reads the agents' history

    @classmethod
    async def of(cls, space: Workspace, commit: str) -> PersonsCode:
        checkout = space.run.checkout
        git = checkout.git
        answer = await accepted_commit(space)
        accepted = await refs.resolve(git, f"{answer}^{{commit}}") if answer else None
        has_run_freely = answer or (await trusted.load(git)).earlier_commit
        is_a_copy = not has_run_freely and await origins.is_only_a_copy(git, checkout.project)
        code = cls(space, commit, accepted or "", is_a_copy=is_a_copy)
        if not is_a_copy:
            own = await code.without_agents_work(commit)
            changed = await shelf.differing(git, own, commit)
            code.is_all = not changed
            code._has_own_commands = not _has_a_config(space, changed)
        return code

    @property
    def can_run_apart(self) -> bool:
        """Whether it is a part of the commit, and that part can be tried by itself."""
        return not self.is_all and self._has_own_commands and _can_hold_any_commit(self._space)

    @property
    def the_rest(self) -> str:
        return "code that came with a clone or an archive" if self.is_a_copy else "an agent's work"

    @property
    def how_to_accept(self) -> str:
        return (
            f"If it does better in your own shell, run 'git config {_ACCEPTED} "
            f"{self._commit[:12]}'. The next start then runs that code with no sandbox and all "
            "your variables, to find out why."
        )

    async def without_agents_work(self, commit: str) -> str:
        """Return a commit in which each file is as it was before an agent changed it."""
        if commit not in self._own_versions:
            self._own_versions[commit] = await self._make_own_version(commit)
        return self._own_versions[commit]

    async def _make_own_version(self, commit: str) -> str:
        git = self._space.clean.git
        unmarked = unmarked_commits.load(git)
        entries = await agents_work.entries_before(git, commit, self._accepted, unmarked)
        entries.pop(self._space.target.plan_path or "", None)
        if not entries:
            return commit
        tree = await shelf.tree_with(git, commit, [], entries)
        if not await shelf.differing(git, commit, tree):
            return commit
        return await shelf.commit_tree(git, tree, commit, "Only your own files")

    async def ask_to_try_all(self, problem: str, detail: str) -> Answer:
        """Ask whether the whole commit may be tried as the person's own. A yes is remembered."""
        run = self._space.run
        answer = await run.questions.ask(
            "outside",
            f"{problem} Try it with your full rights, to compare?",
            default="no",
            wait=run.config.timeouts.approval,
            detail=detail,
            why=f"That runs {self.the_rest} as your shell would: with no sandbox, with all your "
            "variables, and perhaps in your checkout. A yes holds for the code up to this commit.",
        )
        if answer.option == "yes":
            await settings.remember(run.checkout.git, _ACCEPTED, self._commit)
            self._accepted, self.is_a_copy, self.is_all = self._commit, False, True
        return answer
