"""Asking what an unknown character in a task's box means."""

from __future__ import annotations

import json
from typing import Literal

import msgspec

from tui_loop.engine.run.run import Run
from tui_loop.errors import BadInput
from tui_loop.plan.file import PlanFile
from tui_loop.protocol.events import Option
from tui_loop.repo import settings
from tui_loop.repo.git import Git

_Meaning = Literal["open", "done", "skip"]
_MEANINGS: dict[str, _Meaning] = {"open": "open", "done": "done", "skip": "skip"}
_MARKER_OPTIONS = (
    Option("open", "Open: run them", "o"),
    Option("done", "Done", "d"),
    Option("skip", "Skip them", "s"),
)
_REMEMBERED = "tui-loop.markers"


def unknown_marker(file: PlanFile, marker: str, line: int) -> BadInput:
    return BadInput(
        f"{file.path}, line {line}: [{marker}] means different things to different tools. Say "
        'what it means under [plan] markers in tui-loop.toml, as "open", "done" or "skip":\n\n'
        f'[plan]\nmarkers = {{ {json.dumps(marker, ensure_ascii=False)} = "open" }}'
    )


async def remembered_markers(git: Git) -> dict[str, _Meaning]:
    """Return what the person has said that each unknown marker means."""
    try:
        return msgspec.json.decode(await git.setting(_REMEMBERED) or "{}", type=dict[str, _Meaning])
    except ValueError:
        return {}


async def ask_about_markers(run: Run, file: PlanFile) -> None:
    """Ask what each unknown marker means, once for this repository."""
    plan = file.read()
    if not (unknown := plan.unknown_markers) and not plan.has_assumed_markers:
        return
    stored = await remembered_markers(run.git)
    for marker, line in unknown.items():
        if marker in stored:
            continue
        if not run.questions.attended:
            raise unknown_marker(file, marker, line)
        task = next(task for task in file.read().tasks if task.line == line)
        answer = await run.questions.ask(
            "marker",
            f"What does [{marker}] mean in {file.path.name}?",
            _MARKER_OPTIONS,
            default=None,
            detail=f"line {line}: [{marker}] {task.title}",
            why="You are asked once. [plan] markers in tui-loop.toml overrides the answer.",
        )
        stored[marker] = _MEANINGS[answer.option]
        await settings.remember(run.git, _REMEMBERED, json.dumps(stored))
    use_markers(file, stored)


def use_markers(file: PlanFile, stored: dict[str, _Meaning]) -> None:
    """Read the plan with the person's answers. The settings override them."""
    markers = stored | file.settings.markers
    if markers != file.settings.markers:
        file.settings = msgspec.structs.replace(file.settings, markers=markers)
        file.load(file.data)
