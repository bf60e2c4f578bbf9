"""What a person can tell a run from the chat."""

from __future__ import annotations

import difflib
import time

from tui_loop.protocol import controls as ct
from tui_loop.protocol.client import Client
from tui_loop.text import clean, did_you_mean, duration, one_line
from tui_loop.ui.summary import cost
from tui_loop.ui.telegram.routing import ChatCommand

COMMANDS = {
    "status": "progress, the current task and open questions",
    "pause": "pause after the current task",
    "resume": "go on after a pause",
    "skip": "give up the current task, or the one whose label follows",
    "retry": "start the current or failed task again, or the one whose label follows",
    "stop": "stop now, and keep the work",
    "mode": "in supervised mode: review, plan-first or auto",
    "help": "list these commands",
}
_MODES = ("review", "plan-first", "auto")
_DONE = {
    "pause": "Pausing after the current task. /resume goes on.",
    "resume": "Going on.",
    "stop": "Stopping and saving the work.",
}
_MOST_LISTED = 8


def is_meant_as_command(command: ChatCommand) -> bool:
    """Return whether this is a command, perhaps mistyped. "/login shows an error" is not."""
    near = difflib.get_close_matches(command.word, [*COMMANDS, "start"], cutoff=0.75)
    return bool(near) or not command.rest


class ChatCommands:
    def __init__(self, client: Client) -> None:
        self._send, self._view = client.send, client.view

    async def run(self, command: ChatCommand, name: str) -> str:
        """Run the command, and return the reply.

        `name` is the run's, which may be the first word.
        """
        word, words = command.word, command.rest.split()
        if words and words[0].lower() == name.lower():
            words = words[1:]
        if word == "status":
            return self._status()
        if word in ("help", "start"):
            lines = [f"/{each}: {text}" for each, text in COMMANDS.items()]
            return "\n".join(["Commands", *lines, "Any other text goes to the agent."])
        if word in ("skip", "retry"):
            return await self._steer("skip" if word == "skip" else "retry", " ".join(words))
        if word == "mode":
            return await self._mode(" ".join(words).lower())
        if word not in _DONE:
            return f"There is no /{word[:32]}.{did_you_mean(word, list(COMMANDS))} See /help."
        if words:  # most likely the name of a run that has ended
            return (
                f"No run is called {one_line(' '.join(words), 40)}. /{word} alone is for this one."
            )
        if word == "resume" and not self._view.pausing:
            return "The run is not paused."
        control = ct.StopRun() if word == "stop" else ct.Pause(word == "pause")
        return _DONE[word] if await self._send(control) else f"It cannot {word} now."

    async def add_message(self, text: str) -> str:
        if not text.strip():
            return "Only text can be read here."
        taken = await self._send(ct.AddMessage(clean(text)))
        return "Passed on: it goes into the next prompt." if taken else "Nothing took that message."

    async def _mode(self, mode: str) -> str:
        if mode not in _MODES:
            return f"Send /mode and one of: {', '.join(_MODES)}."
        taken = await self._send(ct.SetApproval(mode))
        return f"The mode is now {mode}." if taken else "Only a supervised run has modes."

    async def _steer(self, word: ct.Steering, label: str) -> str:
        view = self._view
        known = {each.label: each.id for each in view.items.values() if not each.group}
        known |= {job.label: job.item for job in view.running.values()}
        if label and label not in known:
            return f"No task has the label {one_line(label, 40)}."
        running = [job.label for job in view.running.values()]
        if not label and len(running) > 1:
            return f"{', '.join(running)} are running. Say which: /{word} {running[0]}"
        if not await self._send(ct.Steer(word, known[label] if label else "")):
            return f"There is nothing to {word}{f' in {label}' if label else ' now'}."
        doing = "Skipping" if word == "skip" else "Retrying"
        return f"{doing} {label or ''.join(running) or 'the task'}."

    def _status(self) -> str:
        view, now = self._view, time.time()
        lines = [self._doing()]
        if view.total:
            progress = f"{view.done:,} of {view.total:,} done"
            if view.failed:
                progress += f", {view.failed} failed"
            lines.append(progress)
        for job in list(view.running.values())[:_MOST_LISTED]:
            lines.append(f"▶ {job.label} {one_line(job.title)} ({duration(now - job.time)})")
        for question in list(view.questions.values())[:_MOST_LISTED]:
            lines.append(f"? {one_line(f'{question.label} {question.title}')}")
        if view.started:
            spent = (f"Running for {duration(now - view.started.time)}", cost(view))
            lines.append(", ".join(filter(None, spent)))
        return "\n".join(lines)

    def _doing(self) -> str:
        state = self._view.state
        if failure := self._view.failure:
            return f"{one_line(failure.title, 200)}\nWaiting for /retry, /skip or /stop."
        if self._view.questions:
            return "Waiting for your answer"
        if state is None:
            return "Working" if self._view.has_worked else "Starting"
        if state.state == "paused":
            return "Paused. /resume goes on."
        text = "At a usage limit" if state.state == "limited" else state.state.capitalize()
        if state.until:
            text += f", going on in {duration(state.until - time.time())}"
        if self._view.pausing:
            text += ", and pausing after this task"
        return text
