"""One session of an agent: start it, pass on its events, watch the clocks, and end it."""

from __future__ import annotations

import asyncio
import json
import os
import time
from pathlib import Path

from msgspec.structs import replace

from tui_loop.agents.base import Decoder, Fault, Invocation
from tui_loop.agents.conversation import Conversation
from tui_loop.agents.environment import METERED_KEYS, dropped_in, how_to_keep
from tui_loop.checks.detect import with_project_tools
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import tell_of_dropped
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.engine.turn.trust import require_trusted_settings
from tui_loop.gate.call import Call, Decision
from tui_loop.process.child import uninterrupted
from tui_loop.protocol.activity import Usage
from tui_loop.protocol.events import Allowance, Output, SessionEnded, SessionStarted
from tui_loop.repo.worktrees import linked_git_dir, tools_of
from tui_loop.secret_filter import mask
from tui_loop.text import clean, duration, join_nonempty, one_line

_CANNOT_START = (126, 127)  # a shell's exit codes for a program that it cannot run or find
_LINGER = 1.0  # seconds that a CLI gets to exit once it has reported its result
_TICK = 0.2


class Session:
    def __init__(self, run: Run, request: Request) -> None:
        self._run = run
        self._request = request
        self._agent = run.agent(request.choice.cli)
        self._scratch = run.scratch.of(request.place.root) if request.has_scratch else None
        self._approvals: Approvals | None = None
        can = self._agent.can
        if can.gate:
            self._approvals = Approvals(
                run, request, self._scratch, changes_calls=can.changes_calls
            )
        self._env = self._environment()

    async def run(self) -> Reply:
        run, request = self._run, self._request
        self._agent.find_program(request.place.project)
        await require_trusted_settings(run, request.choice.cli, request.place)
        invocation = self._invocation()
        if self._agent.is_confined:
            invocation = await self._in_sandbox(invocation)
        prompt, log = invocation.prompt_file, invocation.log_file
        conversation = self._agent.open(invocation, self._decide)
        state = conversation.state
        who = request.role, request.choice.cli, request.choice.model
        run.emit(
            SessionStarted(
                request.item, request.label, *who, request.attempt, str(log), str(prompt)
            )
        )
        began = time.monotonic()
        fault: Fault | None = Fault("failed", "Stopped.")
        try:
            fault = await self._follow(conversation, log)
        finally:
            usage = self._spent(state)
            run.budget.add(usage, self)
            if state.windows:
                run.emit(Allowance(request.choice.cli, tuple(state.windows)))
            problem = one_line(fault.message, 300) if fault else ""
            run.emit(SessionEnded(request.item, *who, time.monotonic() - began, usage, problem))
        return Reply(
            request.choice,
            clean(state.message).strip(),
            state.structured,
            fault,
            state.session,
            usage,
            state.context,
            self._approvals.denied if self._approvals else [],
            log,
            state.has_last_word,
        )

    def _invocation(self) -> Invocation:
        run, request = self._run, self._request
        writable = [*run.git.folders()] if request.may_commit else []
        # Codex keeps a worktree's own git folder read-only, unless that one is named too.
        if writable and (own := linked_git_dir(request.place.root)):
            writable.append(own)
        if self._scratch:
            writable.append(self._scratch.folder)
        tools = tools_of(request.place.root)
        if tools.exists():
            writable.append(tools)
        return Invocation(
            prompt=mask(request.prompt),
            cwd=request.place.project,
            env=self._env,
            model=request.choice.model,
            effort=request.choice.effort,
            read_only=request.read_only,
            web=request.web,
            schema=request.schema,
            system=request.system and mask(request.system),
            resume=request.resume,
            files=run.record.new_log(request.label, request.title, request.attempt),
            hooks=run.gate,
            mcp_servers={} if request.read_only else run.rules.mcp_servers,
            also_writes=tuple(writable),
            max_cost=None if request.in_background else run.budget.cost_for_a_session(),
        )

    def _is_over_budget(self, state: Decoder) -> bool:
        earlier = self._run.budget.totals_of(self._request.resume)
        self._run.budget.note_running(self, (state.usage - earlier).cost or 0)
        if state.finished or self._request.in_background:
            return False
        return bool(self._run.budget.spent())

    async def _in_sandbox(self, invocation: Invocation) -> Invocation:
        sandbox, request = self._run.sandbox, self._request
        root, env = request.place.root, invocation.env
        temporary = self._scratch.folder if self._scratch else sandbox.private_folder(root, "tmp")
        confinement = sandbox.for_session(root, env, may_commit=request.may_commit)
        installs = self._agent.can.limits_hosts and not request.read_only
        return replace(
            invocation,
            env=env | {"TMPDIR": str(temporary)},
            confinement=confinement.giving("write", temporary),
            indexes=tuple(await sandbox.index_hosts()) if installs else (),
        )

    async def _decide(self, call: Call) -> Decision:
        if self._approvals is None:
            return Decision(False, "Denied: this session has no gate.")
        return await self._approvals.decide(call)

    async def _follow(self, conversation: Conversation, log: Path) -> Fault | None:
        """Follow the conversation to its end, and return what went wrong, if anything."""
        relay = asyncio.ensure_future(self._relay(conversation))
        try:
            cut_short = await self._watch(conversation, relay)
        finally:
            conversation.cancel()
            await uninterrupted(_close(conversation, relay))
        code, state = conversation.exit_code, conversation.state
        note = {"type": "tui_loop", "exit_code": code, "stopped": cut_short and cut_short.message}
        with log.open("a") as file:
            file.write(json.dumps(note) + "\n")
        fault = self._objection(conversation) or cut_short or state.fault(code)
        return fault and self._with_dropped_variables(fault, conversation)

    async def _relay(self, conversation: Conversation) -> None:
        item, emit = self._request.item, self._run.emit
        async for activity in conversation.events():
            emit(Output(item, activity))
            if activity.failed:
                tell_of_dropped(self._run, item, dropped_in(activity.text, self._env))

    def _with_dropped_variables(self, fault: Fault, conversation: Conversation) -> Fault:
        """Name the variables that the session did not get, where they may explain the fault."""
        if fault.kind not in ("setup", "failed"):
            return fault
        dropped = dropped_in(f"{fault.message}\n{conversation.state.message[-4000:]}", self._env)
        if fault.cause == "signed_out":
            dropped = [name for name in dropped if name not in METERED_KEYS]
        cannot_start = conversation.exit_code in _CANNOT_START
        if cannot_start or (fault.kind == "setup" and not conversation.state.session):
            dropped = list(dict.fromkeys([*dropped, *self._agent.dropped_by_launcher()]))
        if dropped and (cannot_start or fault.kind == "setup"):
            said = ""
            if fault.kind == "failed":
                said = one_line(conversation.state.message[-300:], 300)
            return Fault("setup", join_nonempty("\n", fault.message, said, how_to_keep(dropped)))
        tell_of_dropped(self._run, self._request.item, dropped)
        return fault

    def _environment(self) -> dict[str, str]:
        request = self._request
        env = {**self._agent.environment(), **request.place.env}
        env["PATH"] = with_project_tools(request.place.project, env.get("PATH", os.defpath))
        ours = {
            "TUI_LOOP_TASK": request.title.replace("\0", "")[:30_000],
            "TUI_LOOP_TASK_LABEL": request.label,
            "TUI_LOOP_ATTEMPT": str(request.attempt),
            "TUI_LOOP_ROLE": request.role,
        }
        if self._scratch:
            ours |= self._scratch.variables
        return env | ours | dict(request.env)

    def _objection(self, conversation: Conversation) -> Fault | None:
        if self._approvals and self._approvals.refusal:
            return Fault("failed", self._approvals.refusal)
        return conversation.state.abort

    async def _watch(self, conversation: Conversation, relay: asyncio.Future[None]) -> Fault | None:
        """Wait for the session's end. Return the time-out's fault, if that came first."""
        state, limits = conversation.state, self._run.config.timeouts
        working = idle = lingering = 0.0
        progress, last = state.progress, time.monotonic()
        while not (await asyncio.wait([relay], timeout=_TICK))[0]:
            if conversation.exit_code is not None or self._objection(conversation):
                return None
            if self._is_over_budget(state):
                return Fault("budget", "Stopped, since a budget of the run is spent.")
            passed, last = time.monotonic() - last, time.monotonic()
            if self._approvals and self._approvals.waiting:
                continue
            working += passed
            idle += passed
            if state.progress != progress:
                idle, progress = 0, state.progress
            lingering = lingering + passed if state.finished else 0
            if lingering >= _LINGER:
                return None
            if state.finished:
                continue
            if state.retrying and (idle > limits.idle or working > limits.session):
                return Fault("transient", f"The service did not answer: {state.retrying}")
            if idle > limits.idle:
                what = f"did nothing for {duration(limits.idle)} (the idle time-out)"
                return Fault("failed", f"The agent {what} and was stopped.", timed_out=True)
            if working > limits.session:
                what = f"ran for {duration(limits.session)} (the session time-out)"
                message = f"The agent {what} and was stopped."
                return Fault("failed", message, timed_out=True, cause="out_of_time")
        return None

    def _spent(self, state: Decoder) -> Usage:
        """Return this session's own usage. A resumed one reports some figures as running totals."""
        budget = self._run.budget
        if not state.session or state.totals == Usage():
            return state.usage
        before = budget.totals_of(state.session) if self._request.resume else Usage()
        budget.note_totals(state.session, state.totals)
        return state.usage - before


async def _close(conversation: Conversation, relay: asyncio.Future[None]) -> None:
    try:
        await conversation.close()
    finally:
        await relay
