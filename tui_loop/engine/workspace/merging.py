"""The end of work in a worktree: show the diff, and offer to merge it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from typing import Literal

from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.landing.persons_plan import PersonsPlan
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault, Stop
from tui_loop.plan.merging import merge_plans
from tui_loop.process.child import uninterrupted
from tui_loop.process.run import Finished
from tui_loop.protocol.events import Answer, Option
from tui_loop.records import lock
from tui_loop.repo import github, merges, patches, refs
from tui_loop.repo.git import Git
from tui_loop.repo.remotes import base_for_pull_request, publish_branch, remote_names
from tui_loop.repo.worktrees import base_of, current_branch
from tui_loop.text import head, trim

BranchOutcome = Literal["merge", "pr", "keep", "empty"]

_DIFF_SHOWN = 200_000
# Exists from a merge in the worktree until its checks pass, so a kill lets nothing unchecked in.
_UNCHECKED = "merge-unchecked"


class MergeConflict(Stop):
    """The branch and its base changed the same lines. Both are as they were."""

    def __init__(self, message: str, branch: str) -> None:
        super().__init__(message)
        self.branch = branch


async def offer_merge(
    space: Workspace,
    branch: str,
    title: str,
    report: str = "",
    *,
    given: BranchOutcome | None = None,
) -> BranchOutcome:
    """Ask whether to merge the branch, and do as answered. With no answer the branch is kept.

    A merge that cannot be made raises Stop, and loses nothing.
    """
    answer = await ask_outcome(space, branch, given=given)
    return await carry_out(space, branch, answer.option, title, report)


async def ask_outcome(
    space: Workspace,
    branch: str,
    *,
    given: BranchOutcome | None = None,
    more: Sequence[Option] = (),
    why: str = "",
) -> Answer:
    """Show the diff, and ask. `given` is an answer from the command line."""
    run, main = space.run, space.run.checkout.git
    base = await base_commit(main, branch)
    patch = await patches.branch_patch(main, base, branch)
    if not patch:
        return Answer("empty")
    if given or not run.questions.attended:
        run.notice(await patches.branch_summary(main, base, branch), summary=True)
    if given:
        return Answer(given)
    options = [Option("merge", f"Merge into {await base_of(main, branch)}", "m")]
    if await can_open_pull_request(main):
        options.append(Option("pr", "Open a pull request", "p"))
    return await run.questions.ask(
        "merge",
        f"What should become of {branch}?",
        [*options, Option("keep", "Keep the branch", "k"), *more],
        default="keep",
        detail=head(patch.decode(errors="replace"), _DIFF_SHOWN),
        syntax="diff",
        why=why,
    )


async def carry_out(
    space: Workspace, branch: str, fate: str, title: str, report: str
) -> BranchOutcome:
    run, target = space.run, await base_of(space.run.checkout.git, branch)
    if fate == "empty":
        run.notice(f"{branch} has nothing that {target} lacks.", summary=True)
        return "empty"
    if fate == "merge":
        await merge(space, branch)
        run.notice(f"{branch} is merged into {target}.", summary=True)
        return "merge"
    if fate == "pr":
        run.notice(await _pull_request(space, branch, target, title, report), summary=True)
        return "pr"
    run.notice(f"The work is on {branch}. To take it: git merge {branch}", summary=True)
    return "keep"


async def base_commit(main: Git, branch: str) -> str:
    """Return the tip of the branch that this one was made from, or HEAD if that is gone."""
    tip = await refs.resolve(main, f"refs/heads/{await base_of(main, branch)}")
    return tip or await refs.commit_id(main, "HEAD")


async def can_open_pull_request(git: Git) -> bool:
    return bool(github.is_installed() and await remote_names(git))


async def merge(space: Workspace, branch: str) -> None:
    """Merge the branch into the one that it was made from, whatever is checked out by now.

    The two are combined and checked in the worktree, so that the base only ever moves forward.
    """
    run, main, git = space.run, space.run.checkout.git, space.target.git
    safe = f"Nothing was merged; the work is on {branch}, in {git.root}."
    unchecked = git.state_dir / _UNCHECKED
    theirs = PersonsPlan.of(run)
    with ExitStack() as stack:
        if run.own_branch or not run.exclusive:
            stack.enter_context(lock.held(main.state_dir / "lock", "merge"))
        base = await base_of(main, branch)
        if not await refs.has_branch(main, base) and base != await current_branch(main):
            where = "a detached HEAD" if base == "HEAD" else f"the branch {base}, which is gone"
            raise Stop(f"The work began on {where}. {safe} To take it here: git merge {branch}")
        tip, before = await base_commit(main, branch), await refs.commit_id(git, "HEAD")
        if unchecked.exists() or not await refs.is_ancestor(git, tip, branch):
            unchecked.parent.mkdir(parents=True, exist_ok=True)
            unchecked.touch()
            try:
                mergers = await plan_merger(space, theirs)
                if problem := await uninterrupted(merges.merge_in(git, tip, mergers=mergers)):
                    if problem.startswith(merges.CONFLICT):
                        raise MergeConflict(f"{problem} {safe}", branch)
                    raise Stop(f"{problem} {safe}")
                if failure := await check_commit(space.clean, await refs.commit_id(git, "HEAD")):
                    raise Stop(f"Together with your newer commits: {failure.reason}. {safe}")
            except BaseException:
                await uninterrupted(refs.try_to_go_back(git, before))
                raise
            unchecked.unlink()
        if base == await current_branch(main):
            async with theirs.allowing_merge() if theirs else nullcontext():
                _require_moved(await uninterrupted(merges.fast_forward(main, branch)), base, safe)
        else:
            _require_moved(await merges.fast_forward_other(main, base, branch), base, safe)


def _require_moved(moved: Finished, base: str, safe: str) -> None:
    if not moved.ok:
        raise Stop(f"git would not merge into {base}. {safe}\n{trim(moved.text, 1000)}")


async def plan_merger(
    space: Workspace, theirs: PersonsPlan | None = None
) -> dict[str, merges.TextMerger]:
    """Return how to merge the plan, where git takes a tick beside a new line for a conflict."""
    taken = await theirs.last_taken() if theirs else None

    def merger(base: str, edited: str, current: str) -> str | None:
        return merge_plans(taken if edited == taken else base, edited, current)

    return {space.target.plan_path: merger} if space.target.plan_path else {}


async def _pull_request(space: Workspace, branch: str, base: str, title: str, body: str) -> str:
    git = space.git
    if not await can_open_pull_request(git):
        raise SetupFault(f"A pull request needs 'gh' and a git remote. The work is on {branch}.")
    remotes = await remote_names(git)
    await publish_branch(git, "origin" if "origin" in remotes else remotes[0], branch)
    base = await base_for_pull_request(git, branch, base)
    try:
        url = await github.create_pull_request(git, branch, base, title, body)
    except github.GitHubFault as fault:
        raise SetupFault(f"{branch} is pushed, but gh failed:\n{fault}") from None
    return f"Opened a pull request: {url}"
