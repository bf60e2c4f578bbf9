"""Pushing each commit, once the person has agreed to it for this repository."""

from __future__ import annotations

import asyncio
import shutil

from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import SetupFault
from tui_loop.process.run import run as run_command
from tui_loop.protocol.events import Committed
from tui_loop.repo import settings
from tui_loop.repo.remotes import has_upstream, push_head, push_remote, remote_names
from tui_loop.text import trim

# Answers live in the repository's own git config, so they outlast the run state.
AGREED = "tui-loop.push"
_OFFERED = "tui-loop.remoteOffered"
_WAITS = (1, 3)  # seconds between tries


class Remote:
    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._run = space.run
        self._git = space.git
        self._remote = ""
        self._needs_upstream = False

    async def start(self) -> None:
        """Settle whether to push. If so, push what is there now, and then after every commit."""
        run, branch = self._run, self._space.tree.latest.branch
        if run.config.push is False:
            return
        remotes = await remote_names(self._git) or await self._offer_to_create()
        if not remotes or branch == "(detached)":
            why = "HEAD is detached" if remotes else "this repository has no remote"
            run.notice(f"Nothing is pushed: {why}.")
            return
        remote = await push_remote(self._git, branch, remotes)
        if not await self._agreed(remote, branch):
            return
        self._remote, self._needs_upstream = remote, not await has_upstream(self._git, branch)
        await self.push()
        self._space.after_commit.append(self.push)

    async def _agreed(self, remote: str, branch: str) -> bool:
        run = self._run
        stored = await self._git.setting(AGREED)
        if run.config.push or stored == "true":
            return True
        if stored is None:
            answer = await run.questions.ask(
                "push",
                f"Push each commit on {branch} to {remote}?",
                default="no",
                wait=run.config.timeouts.approval,
                why=f"Asked once for this repository; 'git config --unset {AGREED}' asks again.",
            )
            if not answer.unanswered:
                await settings.remember(self._git, AGREED, str(answer.option == "yes").lower())
            if answer.option == "yes":
                return True
        run.notice("Nothing is pushed. To push each commit, set push = true in tui-loop.toml.")
        return False

    async def _offer_to_create(self) -> list[str]:
        run, git = self._run, self._git
        if not run.questions.attended or not shutil.which("gh") or await git.setting(_OFFERED):
            return []
        answer = await run.questions.ask(
            "remote",
            f"Create the private GitHub repository '{git.root.name}' and push each commit to it?",
            default="no",
            wait=run.config.timeouts.approval,
            why="This repository has no remote. You are asked once.",
        )
        if not answer.unanswered:
            await settings.remember(git, _OFFERED, "true")
        if answer.option != "yes":
            return []
        created = await run_command(
            ["gh", "repo", "create", git.root.name, "--private", "--source=.", "--remote=origin"],
            cwd=git.root,
            env=git.env | {"GH_PROMPT_DISABLED": "1"},
            timeout=120,
            gentle=True,
        )
        if not created.ok:
            await settings.forget(git, _OFFERED)
            raise SetupFault(f"gh could not create the repository:\n{trim(created.text, 1000)}")
        await settings.remember(git, AGREED, "true")
        return await remote_names(git)

    async def push(self, _: Committed | None = None) -> None:
        for wait in (*_WAITS, None):
            pushed = await push_head(self._git, self._remote, set_upstream=self._needs_upstream)
            if pushed.ok:
                return
            if wait:
                await asyncio.sleep(wait)
        said = "It did not finish in time." if pushed.timed_out else trim(pushed.text, 1500)
        self._run.notice("The push failed.", "error", topic="git")
        raise SetupFault(
            "The push failed; the work is safe in local commits. Mend the remote and run again, "
            f"or pass --no-push.\n{said}"
        )
