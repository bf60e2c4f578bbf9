"""One CLI process: start it, stream and log its output, watch the clocks, end its tree."""

from __future__ import annotations

import asyncio
import json
import os
import time
from contextlib import AsyncExitStack
from pathlib import Path
from typing import BinaryIO

from tui_loop.agents.base import Activity, Fault, Invocation, Usage
from tui_loop.agents.probe import require_program
from tui_loop.checks.detect import with_project_tools
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.engine.turn.request import Reply, Request
from tui_loop.process.child import Child
from tui_loop.process.terminal import on_terminal
from tui_loop.protocol.events import Allowance, Output, SessionEnded, SessionStarted
from tui_loop.text import clean, duration, encodable, one_line

LONGEST_EVENT = 8 * 1024 * 1024  # a longer line is logged whole, but not decoded
_LINGER = 1.0  # seconds that a CLI gets to exit once it has reported its result
_TICK = 0.2


class Session:
    def __init__(self, run: Run, request: Request) -> None:
        self._run = run
        self._request = request
        self._agent = run.agent(request.choice.cli)
        self._decoder = self._agent.decoder(request.place.project)
        self._scratch = None if request.read_only else run.scratch.of(request.place.root)
        self._approvals = Approvals(run, request, self._scratch) if self._agent.gated else None
        self._files = run.record.new_log(request.label, request.title, request.attempt)
        self._line = bytearray()
        self._overlong = False
        self._error: Exception | None = None

    async def run(self) -> Reply:
        run, request, decoder = self._run, self._request, self._decoder
        require_program(self._agent, request.place.project)
        prompt, log = Path(f"{self._files}.prompt.md"), Path(f"{self._files}.log")
        text = self._agent.prompt(request.prompt, request.place.project)
        prompt.write_bytes(encodable(text).encode())
        who = request.role, request.choice.cli, request.choice.model
        run.emit(
            SessionStarted(
                request.item, request.label, *who, request.attempt, str(log), str(prompt)
            )
        )
        began = time.monotonic()
        fault: Fault | None = Fault("failed", "Stopped.")
        try:
            fault = await self._converse(prompt, log)
        finally:
            usage = self._spent()
            run.usage += usage
            if decoder.windows:
                run.emit(Allowance(request.choice.cli, tuple(decoder.windows)))
            problem = one_line(fault.message, 300) if fault else ""
            run.emit(SessionEnded(request.item, *who, time.monotonic() - began, usage, problem))
        return Reply(
            request.choice,
            clean(decoder.message).strip(),
            decoder.structured,
            fault,
            decoder.session,
            usage,
            decoder.context,
            self._approvals.denied if self._approvals else [],
            log,
        )

    async def _converse(self, prompt: Path, log_path: Path) -> Fault | None:
        request = self._request
        async with AsyncExitStack() as stack:
            log = stack.enter_context(log_path.open("wb"))
            hook = None
            if self._approvals:
                hook = await stack.enter_async_context(
                    self._run.gate.session(self._approvals.decide)
                )
            invocation = Invocation(
                model=request.choice.model,
                effort=request.choice.effort,
                read_only=request.read_only,
                web=request.web,
                schema=request.schema,
                system=request.system,
                resume=request.resume,
                hook=hook,
                files=self._files,
                mcp_config=self._approvals.mcp_config() if self._approvals else None,
                also_writes=self._writable_folders(),
            )
            async with on_terminal(
                self._agent.command(invocation),
                cwd=request.place.project,
                env=self._environment(),
                stdin=prompt,
                on_output=lambda chunk: self._receive(log, chunk),
            ) as child:
                cut_short = await self._watch(child)
                code = child.exit.result() if child.exit.done() else None
            self._decode(bytes(self._line))
            if self._error:
                raise self._error
            note = {
                "type": "tui_loop",
                "exit_code": code,
                "stopped": cut_short and cut_short.message,
            }
            log.write(b"\n" * bool(self._line) + json.dumps(note).encode() + b"\n")
        return self._objection() or cut_short or self._decoder.fault(code)

    def _writable_folders(self) -> tuple[Path, ...]:
        """Return the folders outside the project that the agent's sandbox must open."""
        git = self._run.git.folders() if self._request.may_commit else ()
        return (*git, self._scratch.folder) if self._scratch else git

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
            ours |= self._scratch.variables | {"TMPDIR": str(self._scratch.folder)}
        return env | ours | dict(request.env)

    def _objection(self) -> Fault | None:
        refusal = self._approvals.refusal if self._approvals else None
        return Fault("failed", refusal) if refusal else self._decoder.abort

    async def _watch(self, child: Child) -> Fault | None:
        """Wait for the end. Gives the time-out, if one came first."""
        decoder, limits = self._decoder, self._run.config.timeouts
        working = idle = lingering = 0.0
        progress, last = decoder.progress, time.monotonic()
        while not await child.wait(_TICK):
            if self._error or self._objection():
                return None
            passed, last = time.monotonic() - last, time.monotonic()
            if self._approvals and self._approvals.waiting:
                continue
            working += passed
            idle = idle + passed if decoder.progress == progress else 0
            progress = decoder.progress
            lingering = lingering + passed if decoder.finished else 0
            if lingering >= _LINGER:
                return None
            if decoder.finished:
                continue
            if decoder.retrying and (idle > limits.idle or working > limits.session):
                return Fault("transient", f"The service did not answer: {decoder.retrying}")
            if idle > limits.idle:
                what = f"did nothing for {duration(limits.idle)} (the idle time-out)"
                return Fault("failed", f"The agent {what} and was stopped.", timed_out=True)
            if working > limits.session:
                what = f"ran for {duration(limits.session)} (the session time-out)"
                return Fault("failed", f"The agent {what} and was stopped.", timed_out=True)
        await asyncio.sleep(0)
        return None

    def _receive(self, log: BinaryIO, chunk: bytes) -> None:
        try:
            log.write(chunk)
            log.flush()
            *lines, rest = chunk.split(b"\n")
            if lines:
                lines[0] = bytes(self._line) + lines[0]
                self._line.clear()
                for line in lines:
                    self._decode(line)
            if not self._overlong:
                self._line += rest
                if len(self._line) > LONGEST_EVENT:
                    self._overlong = True
                    del self._line[1024:]
            # Dots and progress bars are signs of life from an agent that prints plain text.
            self._decoder.progress += self._agent.family is None
        except Exception as error:  # raised from `run`, since nothing awaits this callback
            self._error = self._error or error

    def _decode(self, line: bytes) -> None:
        item, emit = self._request.item, self._run.emit
        if self._overlong:
            self._overlong = False
            self._decoder.progress += 1
            emit(Output(item, Activity("note", "A line too long to show is in the log.")))
        elif line:
            for activity in self._decoder.feed(line):
                emit(Output(item, activity))

    def _spent(self) -> Usage:
        """This session's own usage: a resumed one reports some figures as running totals."""
        decoder, totals = self._decoder, self._run.session_totals
        if not decoder.session or decoder.totals == Usage():
            return decoder.usage
        before = totals.pop(decoder.session, Usage()) if self._request.resume else Usage()
        totals[decoder.session] = decoder.totals
        if len(totals) > 100:
            del totals[next(iter(totals))]
        return decoder.usage - before
