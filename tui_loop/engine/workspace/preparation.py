"""What a run does before its first job."""

from __future__ import annotations

from collections.abc import Iterable

from tui_loop.agents.choice import Choice
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agent
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace import lending
from tui_loop.engine.workspace.recovery import recover
from tui_loop.engine.workspace.scratch_tree import remove_abandoned
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import OnBranch
from tui_loop.repo import commits
from tui_loop.repo.status import own_output
from tui_loop.text import listing


async def use_an_identity(run: Run) -> None:
    """Commit as tui-loop, and say so, if git has no name and address for the person."""
    if not await run.git.ensure_identity():
        run.notice(
            "git has no user.name or user.email, so commits are made as tui-loop. Set yours with "
            "'git config --global user.email ...'.",
            "warning",
        )


async def own_checkout(run: Run, plan: PlanFile | None = None) -> Workspace:
    """Return the run's checkout or worktree: with a commit, and cleaned up after a killed run."""
    env = lending.environment(run, run.git.root) if run.own_branch else None
    space = Workspace(run, run.project, run.git, plan, env)
    await use_an_identity(run)
    await space.wait_for_index()
    await recover(space)
    await remove_abandoned(run)
    status = await space.tree.status(recent_will_do=True)
    space.tree.require_steady(status)
    if not status.head:
        await _first_commit(space)
    run.emit(OnBranch(space.tree.latest.branch))
    if not run.own_branch:
        run.notice("Edits that you make here while a session or a check runs count as the agent's.")
    if output := own_output(run.git.root):
        run.notice(f"This run's output goes to {listing(output)}, which stays out of every commit.")
    return space


async def _first_commit(space: Workspace) -> None:
    try:
        committed, left_out = await commits.first_commit(space.tree)
    except commits.HookRefused as refused:
        raise SetupFault(f"A hook refused the first commit. Make it yourself.\n{refused}") from None
    without = listing([f"{path} ({why})" for path, why in left_out.items()])
    space.run.notice(f"Made the repository's first commit{without and ', without '}{without}.")
    if committed:
        space.run.notice(f"It holds your {listing(committed)}.")


async def check_agents(run: Run, choices: Iterable[Choice] = ()) -> None:
    """Stop now, and not hours in, for an agent that is missing or too old."""
    config = run.config
    wanted = [*choices] or ladder(config)
    wanted += [Choice(config.fallback_cli)] if config.fallback_cli else []
    if config.judge_cli and config.judge != "never":
        wanted.append(Choice(config.judge_cli, config.judge_model))
    for choice in dict.fromkeys(wanted):
        if choice.model and not run.agent(choice.cli).knows_model(choice.model):
            text = f"'{choice.model}' is not a model known for {choice.cli}; trying it anyway."
            run.notice(text, "warning", once=True)
    for name in dict.fromkeys(choice.cli for choice in wanted):
        await check_agent(run, name)
