"""Talking to a CLI that reads its prompt on stdin, and prints until it is done."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from tui_loop.agents.base import Invocation
from tui_loop.agents.conversation import Conversation
from tui_loop.process.terminal import on_terminal


async def talk_on_terminal(
    argv: Sequence[str], env: Mapping[str, str], request: Invocation, conversation: Conversation
) -> None:
    async with on_terminal(
        argv, cwd=request.cwd, env=env, stdin=request.prompt_file, on_output=conversation.receive
    ) as child:
        await child.wait(None)
        conversation.exit_code = child.exit.result()
