"""The title and the description of a pull request."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import Struct

from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.turn.request import Request, ladder
from tui_loop.engine.turn.verdict import verdict
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import decode
from tui_loop.forges.base import Forge
from tui_loop.repo import commits, contents, patches
from tui_loop.repo.git import Git
from tui_loop.repo.log import BranchCommit
from tui_loop.text import head, one_line, plural

_DIFF_KEPT = 100_000
_TEXT_KEPT = 20_000
_LONGEST_TITLE = 120
_MOST_LISTED = 50


class Description(Struct):
    title: str
    description: str


def from_subjects(work: Sequence[BranchCommit]) -> Description:
    """Return what a pull request says until a session has described it."""
    subjects = [commit.subject for commit in work if not commit.is_a_merge] or ["Merge"]
    title = one_line(subjects[0], _LONGEST_TITLE)
    if subjects[1:]:
        title += f", and {plural(len(subjects) - 1, 'more commit')}"
    return Description(title, "\n".join(f"- {subject}" for subject in subjects[:_MOST_LISTED]))


async def by_a_session(
    space: Workspace, forge: Forge, base: str, work: Sequence[BranchCommit], tasks: str
) -> Description | None:
    """Return a read-only session's description of the branch. `base` is its base's commit."""
    run, git = space.run, space.target.git
    patch = await patches.branch_patch(git, base, space.target.branch)
    prompt = run.prompts.render(
        "pull-request",
        tasks=head(tasks, _TEXT_KEPT),
        commits=head("\n\n".join(commit.message for commit in work), _TEXT_KEPT),
        diff=head(patch.decode(errors="replace"), _DIFF_KEPT),
        template=head(await _template(git, forge, base), _TEXT_KEPT),
        log="\n".join(await commits.recent_subjects(run.checkout.git)),
    )
    choice = ladder(run.config)[0]
    await check_agents(run, [choice])  # a run with no task left has not done that
    async with space.reading() as place:
        request = Request(
            prompt=prompt,
            choice=choice,
            place=place,
            label="describe",
            title="Describe the pull request",
            role="describe",
            read_only=True,
        )
        answer = await verdict(run, request, Description, tries=1, objection=_needs_both)
    if answer.value is None:
        run.warn(f"The pull request's description only lists its commits. {answer.problem}")
        return None
    text = space.without_its_path(answer.value.description)
    return Description(one_line(answer.value.title, _LONGEST_TITLE), head(text, _TEXT_KEPT))


def _needs_both(answer: Description) -> str | None:
    if answer.title.strip() and answer.description.strip():
        return None
    return "the title or the description is empty"


async def _template(git: Git, forge: Forge, commit: str) -> str:
    paths = {path.lower(): path for path in await contents.tracked_files(git)}
    for name in filter(paths.__contains__, forge.templates):
        return decode(await contents.content_in(git, commit, paths[name]))
    return ""
