"""The person's part: approvals, answers, messages, and changes of mode."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar, get_args

from tui_loop.config.supervise import Approval
from tui_loop.modes.supervise.context import SuperviseContext
from tui_loop.protocol.controls import AddMessage, Control, SetApproval
from tui_loop.protocol.events import Answer, Option
from tui_loop.text import head

T = TypeVar("T")

MODES: tuple[Approval, ...] = get_args(Approval)
_LATER = Option("later", "Pause", "p")


class Person:
    def __init__(self, context: SuperviseContext, approves: bool) -> None:
        """Start listening.

        `approves` means that the command line has approved whatever is waiting.
        """
        self._context = context
        self._approves = context.entry.id if approves and context.task.step == "approve" else None
        self._asking: asyncio.Future[Any] | None = None

    def take(self, control: Control) -> bool:
        run, task = self._context.run, self._context.task
        wanted = control.mode if isinstance(control, SetApproval) else ""
        mode = next((mode for mode in MODES if mode == wanted), None)
        if isinstance(control, AddMessage) and (text := control.text.strip()):
            task.messages.append(text)
            run.notice("Your message goes to the Planner.")
        elif mode:
            task.approval, task.follow_up = mode, False
            run.notice(f"The approval mode is now {mode}.")
        else:
            return False
        self._context.save()
        if self._asking:
            self._asking.cancel()
        return True

    async def unless_withdrawn(self, question: Awaitable[T]) -> T | None:
        """Return the question's answer, or None if a message or a new mode withdraws it first."""
        asking = self._asking = asyncio.ensure_future(question)
        try:
            await asyncio.wait([asking])
        finally:
            self._asking = None
            asking.cancel()
        return None if asking.cancelled() else asking.result()

    async def approve(self) -> None:
        context, task, entry = self._context, self._context.task, self._context.entry
        is_plan = entry.kind == "plan"
        noun = "plan" if is_plan else "instruction"
        if self._approves == entry.id:
            return self._approved("Approved on the command line.")
        if not self._wants_to_see(is_plan):
            return self._approved(f"Not asked for: the mode is {task.approval}.")
        options = (
            Option("approve", "Approve", "y"),
            Option("edit", "Edit", "e", f"The {noun}", entry.text),
            Option("reject", "Reject", "n", "The reason, for the Planner"),
        )
        title = "Approve this plan?" if is_plan else "Send this instruction to the Executor?"
        answer = await self._ask(noun, title, options)
        if answer is None:
            return None
        if answer.option == "later":
            raise context.pause(
                f"this {noun} needs your approval.\n\n{head(entry.text, 4000)}\n",
                '(at a terminal; or add --approve, --message "..." or --approval auto)',
            )
        task.refusals = 0
        if answer.option == "reject":
            reason = answer.text or "No reason was given."
            entry.state, entry.approval = "skipped", f"Rejected ({answer.by}): {reason}"
            return context.move("plan", f"# The person rejected your {noun}\n\n{reason}")
        if answer.option == "edit" and answer.text and answer.text != entry.text:
            entry.proposed, entry.text = entry.text, answer.text
        return self._approved(f"{'Edited' if entry.proposed else 'Approved'} ({answer.by}).")

    def _wants_to_see(self, is_plan: bool) -> bool:
        task = self._context.task
        if task.follow_up and self._context.run.questions.attended:
            return True
        if task.approval == "plan-first":
            return is_plan or not task.plan_approved
        return task.approval == "review"

    def _approved(self, how: str) -> None:
        context, task, entry = self._context, self._context.task, self._context.entry
        entry.approval, task.follow_up = how, False
        if entry.kind == "cycle":
            return context.move("execute")
        entry.state, task.plan_approved = "done", True
        edited = f"The person edited it to:\n\n{entry.text}\n\n" if entry.proposed else ""
        return context.move(
            "plan", f"# The plan is approved\n\n{edited}Give the first instruction."
        )

    async def answer(self) -> None:
        context, entry = self._context, self._context.entry
        options = (Option("answer", "Answer", "a", "Your answer"),)
        answer = await self._ask("agent", "The Planner has a question", options)
        if answer is None:
            return
        if answer.option == "later":
            why = f"the Planner has a question.\n\n{head(entry.text, 4000)}\n"
            raise context.pause(why, '--message "your answer"')
        entry.state, entry.approval = "done", answer.text or "Decide that yourself."
        context.task.refusals = 0
        context.move("plan", f"# The person answers\n\n{entry.approval}")

    async def _ask(self, kind: str, title: str, options: tuple[Option, ...]) -> Answer | None:
        entry = self._context.entry
        return await self.unless_withdrawn(
            self._context.run.questions.ask(
                kind,
                title,
                (*options, _LATER),
                default=_LATER.id,
                detail=entry.text,
                syntax="markdown",
                why=entry.reasoning,
                item=entry.id,
                label=f"Cycle {entry.number}" if entry.kind == "cycle" else "",
            )
        )
