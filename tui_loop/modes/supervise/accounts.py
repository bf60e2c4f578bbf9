"""Pinning the account that a task runs on."""

from __future__ import annotations

import asyncio

from tui_loop.engine.run.run import Run
from tui_loop.errors import Paused
from tui_loop.modes.supervise.task import SupervisedTask


async def introduce(run: Run, task: SupervisedTask) -> None:
    """Say who will plan and who will work, in which version, and on whose account."""
    sessions = (task.planner, task.executor)
    for name in dict.fromkeys(session.choice.cli for session in sessions):
        version, account = await asyncio.gather(run.agent(name).version(), _account(run, name))
        _compare(task, name, account)
        for session in sessions:
            if session.choice.cli == name:
                run.notice(
                    f"{session.role.title()}: {session.choice}, {session.choice.effort} effort; "
                    f"version {version or 'unknown'}; account: {account or 'unknown'}."
                )


async def require_pinned(run: Run, task: SupervisedTask, name: str) -> None:
    _compare(task, name, await _account(run, name))


async def _account(run: Run, name: str) -> str:
    """Return the account that the agent is signed in to, or "".

    An unreadable answer is asked again.
    """
    agent = run.agent(name)
    login = await agent.login()
    if login and login.signed_in is None:
        login = await agent.login()
    return login.account if login and login.signed_in else ""


def _compare(task: SupervisedTask, name: str, account: str) -> None:
    pinned = task.accounts.get(name)
    if not pinned:
        task.accounts[name] = account
    elif account != pinned:
        raise Paused(
            f"Paused: the account of {name} has changed. The task began on '{pinned}', and now it "
            f"is {repr(account) if account else 'signed out or unreadable'}.\nSign in as before "
            f"and run '{task.resume_command}', or add --accept-account to go on with this one."
        )
