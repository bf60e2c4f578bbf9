"""Deciding whether to push, and where. The person is asked once for a branch."""

from __future__ import annotations

import shutil

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.landing.push import Pusher
from tui_loop.engine.landing.target import Target
from tui_loop.engine.landing.unpushed import Unpushed
from tui_loop.errors import SetupFault
from tui_loop.forges import github
from tui_loop.forges.api import ForgeFault
from tui_loop.repo import push_answers, refs, settings
from tui_loop.repo.remotes import push_remote, remote_names
from tui_loop.repo.status import DETACHED

_OFFERED = "tui-loop.remoteOffered"


async def publish(target: Target, clean: Folder) -> None:
    """Push the branch once, as the person has just asked, if its commit has passed."""
    remote = await push_remote(target.git, target.branch, await remote_names(target.git))
    await Pusher(target, remote).push_if_passed(clean, may_check=True)


class Remote:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._run = target.run
        self._git = target.git
        self._unpushed = Unpushed(target.run, target.branch)

    async def start(self, clean: Folder) -> None:
        """Decide whether to push. If so, push each commit from now on, once it has passed."""
        if pusher := await self.pusher():
            await pusher.start(clean)

    async def pusher(self) -> Pusher | None:
        """Decide whether to push, and return what does it."""
        run, branch = self._run, self._target.branch
        if run.config.push is False:
            return None
        remotes = await remote_names(self._git) or await self._offer_to_create()
        if not remotes or refs.branch_now(self._git) == DETACHED:
            why = "HEAD is detached" if remotes else "this repository has no remote"
            run.notice(f"Nothing is pushed: {why}.")
            return None
        remote = await push_remote(self._git, branch, remotes)
        if not await self._agreed(remote, branch):
            return None
        return Pusher(self._target, remote)

    async def _agreed(self, remote: str, branch: str) -> bool:
        run = self._run
        stored = await push_answers.answer_for(self._git, remote, branch)
        if run.config.push or stored:
            await self._unpushed.ask(await self._unpushed.commits())  # after a no, the push waits
            return True
        if stored is None:
            theirs = await self._unpushed.commits()
            along = f"{self._unpushed.described(theirs)} They go along. " if theirs else ""
            answer = await run.questions.ask(
                "push",
                f"Push each commit on {branch} to {remote}?",
                default="no",
                wait=run.config.timeouts.approval,
                why=f"{along}A yes holds for this branch and remote. A no holds for the "
                f"repository, until 'git config --unset {push_answers.NO}'.",
            )
            if not answer.unanswered:
                await push_answers.remember(
                    self._git, remote, branch, is_yes=answer.option == "yes"
                )
            if answer.option == "yes":
                self._unpushed.allow(theirs)
                return True
        if stored is False:
            unset = f"git config --unset {push_answers.NO}"
            run.notice(f"Nothing is pushed, as you once answered. '{unset}' asks again.")
            return False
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
        try:
            await github.create_private_repository(git)
        except ForgeFault as fault:
            await settings.forget(git, _OFFERED)
            raise SetupFault(f"gh could not create the repository:\n{fault}") from None
        await push_answers.remember(git, "origin", self._target.branch, is_yes=True)
        self._unpushed.allow(await self._unpushed.commits())
        return await remote_names(git)
