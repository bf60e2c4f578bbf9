"""One run: what every mode works with, and what the clients of front ends talk to."""

from __future__ import annotations

import asyncio
import math
import signal
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec.structs import replace

from tui_loop import errors
from tui_loop.config.model import Config, Sandbox
from tui_loop.engine.run.budget import Budget
from tui_loop.engine.run.check_slots import CheckSlots
from tui_loop.engine.run.controls import Controls
from tui_loop.engine.run.event_log import EventLog
from tui_loop.engine.run.finishers import Finishers
from tui_loop.engine.run.limits import Limits
from tui_loop.engine.run.own_branch import Checkout, OwnBranch
from tui_loop.engine.run.questions import Questions
from tui_loop.engine.run.scratch import ScratchFolders
from tui_loop.errors import Paused, Stop
from tui_loop.gate.rulebook import Rulebook
from tui_loop.process.child import uninterrupted
from tui_loop.prompts import Prompts
from tui_loop.protocol import controls as ct
from tui_loop.protocol.client import Listener
from tui_loop.protocol.events import (
    Committed,
    Event,
    Notice,
    PauseChanged,
    RunEnded,
    RunStarted,
    StateChanged,
    Stopping,
)
from tui_loop.protocol.filtering import without_secrets
from tui_loop.records.allowances import Allowances
from tui_loop.records.checked import KnownResults
from tui_loop.records.record import Record
from tui_loop.repo.git import Git, GitFault
from tui_loop.repo.secret_files import learn_secrets
from tui_loop.text import clean

if TYPE_CHECKING:  # what is not needed for the first paint is imported after it
    from tui_loop.agents.backend import Backend
    from tui_loop.engine.run.sandbox import Sandboxing
    from tui_loop.engine.run.variables import Variables
    from tui_loop.gate.server import GateServer

# A mode returns its closing sentence when all is done, and raises a Stop when it is not.
Mode = Callable[["Run"], Awaitable[str]]


class Run:
    def __init__(
        self,
        project: Path,
        config: Config,
        git: Git,
        mode: str,
        title: str,
        exclusive: bool,
        own_branch: OwnBranch | None,
        before_work: Callable[[], None],
    ) -> None:
        self.project = project
        self.config = config
        self.git = git
        self.exclusive = exclusive  # it holds the checkout's lock
        self.own_branch = own_branch  # with one, `project` and `git` are those of its worktree
        self.checkout = home = own_branch.checkout if own_branch else Checkout(project, git)
        self.rules = Rulebook.load(config, home.project)
        self.allowances = Allowances(home.git.state_dir, home.project)
        self.limits = Limits(home.git.state_dir)
        self.prompts = Prompts(home.project)
        branch = own_branch.name if own_branch else ""
        self.record = Record(home.git.state_dir, mode, title, home.project, branch)
        self.questions = Questions(self.emit, unattended=config.unattended)
        self.controls = Controls(self.questions.person_is_back)
        self.controls.add(self._control)
        self.scratch = ScratchFolders(git.root)
        self.check_slots = CheckSlots(config.check_jobs or config.jobs)
        self.known_results = KnownResults(config.accept_failures, config.jobs)
        self.budget = Budget(config, partial(self.notice, level="warning", once=True))
        self.finishers = Finishers(self.warn)
        self.gateways_confirmed: set[str] = set()  # by agent
        self.messages: list[str] = []  # from the person, for the next prompt
        self.paused = False
        self.resume_hint = "Run the same command to go on."
        self.diffs: dict[str, Callable[[], Awaitable[str]]] = {}  # live work, by item
        self.cleanup = AsyncExitStack()  # closes what lives as long as the mode, such as a browser
        self.publishable: set[str] = set()  # commits that it made, or that the person said yes to
        # Each is given the commit that led to the push, if one did.
        self.after_push: list[Callable[[Committed | None], Awaitable[None]]] = []
        # These are called when the record is closed. Each returns a warning, or nothing.
        self.after_end: list[Callable[[], Awaitable[str]]] = []
        self.ended: RunEnded | None = None
        self._events = EventLog(self.record, self._cannot_record)
        self._events.subscribe(self.budget.quota.on_event)
        self.view = self._events.view
        self._before_work = before_work
        self._agents: dict[str, Backend] = {}
        self._shown: set[str] = set()
        self._main: asyncio.Future[str] | None = None
        self._stop: tuple[int, str] | None = None

    def subscribe(self, listener: Listener) -> None:
        self._events.subscribe(listener)

    def emit(self, event: Event) -> None:
        self._events.emit(event)

    def _cannot_record(self, error: OSError) -> None:
        fault = errors.explain(error)
        self.stop(fault.code, str(fault))

    def notice(
        self,
        text: str,
        level: Literal["info", "warning", "error"] = "info",
        *,
        item: str = "",
        topic: str = "",
        summary: bool = False,
        once: bool = False,
        names: Sequence[str] = (),
    ) -> None:
        if text not in self._shown:
            self.emit(Notice(clean(text), level, item, topic, summary, tuple(names)))
        if once:
            self._shown.add(text)

    def allow_publishing(self, commits: Iterable[str]) -> None:
        self.publishable.update(commits)

    def warn(self, text: str, summary: bool = True) -> None:
        self.notice(text, "warning", summary=summary)

    @cached_property
    def gate(self) -> GateServer:
        from tui_loop.gate.server import GateServer

        return GateServer()

    @cached_property
    def sandbox(self) -> Sandboxing:
        from tui_loop.engine.run.sandbox import Sandboxing

        return Sandboxing(
            lambda: self.config,
            self._change_sandbox,
            self.checkout.git,
            self.checkout.project,
            self.scratch,
            self.record.folder.parent,
        )

    def _change_sandbox(self, settings: Sandbox) -> None:
        self.config = replace(self.config, sandbox=settings)

    async def _start_sandbox(self) -> None:
        self.cleanup.callback(self.sandbox.close)
        try:
            await self.sandbox.start()
        except errors.SetupFault as fault:
            if self.config.requires_sandbox:
                raise
            self._change_sandbox(replace(self.config.sandbox, enabled=False))
            self._agents.clear()
            self.warn(f"The agent's code runs with all your rights in this run. {fault}", False)

    @cached_property
    def variables(self) -> Variables:
        from tui_loop.engine.run.variables import Variables

        return Variables(lambda: self.config, self._change_keep, self.checkout.git, self.scratch)

    def _change_keep(self, keep: list[str]) -> None:
        self.config = replace(self.config, env=replace(self.config.env, keep=keep))
        self._agents.clear()

    def agent(self, name: str) -> Backend:
        if name not in self._agents:
            from tui_loop.agents.registry import agent_named

            self._agents[name] = agent_named(name, self.config, self.checkout.project)
        return self._agents[name]

    def take_messages(self) -> list[str]:
        taken, self.messages = self.messages, []
        return taken

    def set_resume_command(self, command: str) -> None:
        """Name the command that goes on with this run, if it is not the one that started it."""
        self.resume_hint = f"To go on: {command}"

    def require_budget(self, at: float | None = None) -> None:
        """Pause if the money or the quota is spent, or if the time is, now or by `at`."""
        if reason := self.budget.quota.reason_to_pause():
            raise Paused(f"Paused: {reason} {self.resume_hint}")
        if spent := self.budget.spent(at):
            raise Paused(f"{spent} {self.resume_hint}")

    @asynccontextmanager
    async def within_max_time(self) -> AsyncIterator[None]:
        """Cancel the block, and pause the run, when --max-time is reached."""
        most = self.config.max_time
        limit = asyncio.timeout(most - self.budget.seconds_spent if most else None)
        try:
            async with limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise
            raise Paused(f"{self.budget.spent(math.inf)} {self.resume_hint}") from None

    async def between_jobs(self) -> None:
        """Wait while the run is paused, and raise Paused if a limit is reached.

        Call it before more work.
        """
        if self.paused:
            self.emit(StateChanged("paused"))
            while self.paused:
                await asyncio.sleep(0.1)
            self.emit(StateChanged("working"))
        if spent := self.budget.tasks_spent():
            raise Paused(f"{spent} {self.resume_hint}")
        self.require_budget()

    def stop(self, code: int, message: str) -> None:
        """End the run now. Running work is kept, and its processes are ended."""
        if self._stop is None:
            self._stop = code, message
            if self.view.ended is None:
                self.emit(Stopping())
            if self._main:
                self._main.cancel()

    def interrupt(self, number: int) -> None:
        if self._stop is None and self.ended is None:
            name = signal.Signals(number).name
            self.notice(f"Interrupted by {name}: stopping and saving the work.", "warning")
            self.stop(128 + number, f"Interrupted by {name}. {self.resume_hint}")

    @property
    def stopping(self) -> bool:
        return self._stop is not None

    def _control(self, control: ct.Control) -> bool:
        match control:
            case ct.StopRun():
                self.notice("Stopping and saving the work.", "warning")
                self.stop(errors.PAUSED, f"Stopped on request. {self.resume_hint}")
            case ct.Pause(pausing):
                self.paused = pausing
                self.emit(PauseChanged(pausing))
                self.notice("Pausing after the current task." if pausing else "Going on.")
            case ct.AddMessage(text) if text.strip() and self.record.info.traits.starts_agent:
                self.messages.append(text.strip())
                self.notice("Your message goes into the next prompt.")
            case _:
                return False
        return True

    async def execute(self, mode: Mode) -> RunEnded:
        """Run the mode to its end, whatever that is. Nothing is raised."""
        info, config = self.record.info, self.config
        self.emit(
            RunStarted(
                run=info.id,
                mode=info.mode,
                title=info.title,
                project=info.project,
                agent=config.cli,
                model=config.model,
                billing=config.billing,
                declared_traits=info.traits,
            )
        )
        main = self._main = asyncio.ensure_future(self._work(mode))
        if self._stop:
            main.cancel()
        while not main.done():
            try:
                await asyncio.wait([main])
            except asyncio.CancelledError:  # the screen was torn down
                self.stop(errors.PAUSED, f"Stopped. {self.resume_hint}")
        code, message = self._outcome(main)
        is_git = not main.cancelled() and isinstance(main.exception(), GitFault)
        ended = RunEnded(code, clean(message), self.budget.seconds_spent, "git" if is_git else "")
        ended = without_secrets(ended)
        self.emit(ended)
        self._events.stop_recording()
        self.ended = ended
        self.record.close(ended, self.budget.usage)
        return ended

    async def _work(self, mode: Mode) -> str:
        self._before_work()
        try:
            await learn_secrets(self.checkout.git, self.config.env.set)
            self.cleanup.callback(self.variables.close)
            await self.variables.start()
            if self.config.sandbox.enabled:
                await self._start_sandbox()
            if self.config.in_place and self.exclusive:
                await self.cleanup.enter_async_context(self.checkout.turn(self.notice))
            return await self.finishers.after(mode(self))
        finally:
            await uninterrupted(self.cleanup.aclose())

    def _outcome(self, main: asyncio.Future[str]) -> tuple[int, str]:
        if main.cancelled():
            return self._stop or (errors.PAUSED, "Stopped.")
        error = main.exception()
        if error is None:
            return errors.OK, main.result()
        if isinstance(error, OSError):
            error = errors.explain(error)
        if isinstance(error, Stop):
            return error.code, str(error)
        report = self.record.folder / "crash.txt"
        with suppress(OSError):
            report.write_text("".join(traceback.format_exception(error)), errors="replace")
        return errors.FAILED, f"tui-loop has a bug: {error!r}. Please report it with {report}."
