"""The session that builds the plan's result and uses it, in a throw-away copy."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from tui_loop import limits
from tui_loop.checks.detect import detect
from tui_loop.config.model import Config
from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.judge_prompt import shown_patch
from tui_loop.engine.job.read_only import answer_of_job
from tui_loop.engine.turn.verdict import verdict
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.files import decode, read_bytes, write_atomic
from tui_loop.modes.audit.answers import UseFindings
from tui_loop.modes.audit.bugs import Bug
from tui_loop.modes.audit.plan_work import PlanWork
from tui_loop.observe.web import browser_for_scripts
from tui_loop.prompts import Prompts
from tui_loop.protocol.events import AuditRemark, Item
from tui_loop.repo import patches
from tui_loop.repo.git import Git
from tui_loop.text import fenced, head, slug

_PICTURES = "tui-loop-screenshots"  # a folder in the copy
_MOST_PICTURES = 30
_LARGEST_PICTURE = 10 * limits.MB
_PNG = b"\x89PNG\r\n\x1a\n"
_PLAN_SHOWN = 100_000
_MOST_NAMED = 500  # a command line has a limit


async def use_prompt(
    prompts: Prompts,
    config: Config,
    git: Git,
    project: Path,
    plan: bytes,
    work: PlanWork,
    known: Sequence[Bug],
) -> str:
    """Return the prompt for a session in `project`, which has the newest commit."""
    paths = sorted(work.files) if len(work.files) <= _MOST_NAMED else []
    diff = shown_patch(await patches.patch_of_paths(git, work.base, "HEAD", paths))
    found = detect(project, config)
    python, browser = browser_for_scripts(config.observe) or ("", "")
    return prompts.render(
        "audit-use",
        plan=fenced(head(decode(plan), _PLAN_SHOWN)),
        base=work.base[:12],
        diff=fenced(diff),
        build=found.build or "",
        run=found.run or "",
        python=python,
        browser=browser,
        no_browser=not python,
        pictures=_PICTURES,
        known="\n".join(f"- {bug.where}: {bug.title}" for bug in known),
    )


async def use_product(
    space: Workspace, item: Item, work: PlanWork, known: Sequence[Bug]
) -> UseFindings | Failure:
    """Return what a session found by using the product, in a job that can be retried or skipped."""
    run, guard = space.run, space.plan_guard

    async def use(attempt: Attempt, told: list[str]) -> UseFindings | Failure:
        async with space.throwaway(item=item.id) as copy:
            plan = guard.file.data if guard else b""
            prompt = await use_prompt(
                run.prompts, run.config, copy.git, copy.project, plan, work, known
            )
            request = steps.request_for(
                attempt, "\n".join([prompt, *told]).strip(), role="find", place=space.place(copy)
            )
            answer = await verdict(run, request, UseFindings)
            saved = _save_pictures(copy.project / _PICTURES, run.record.folder, item.label)
        for path in saved:
            run.emit(AuditRemark(item.id, "screenshot", str(path)))
        attempt.usage += answer.reply.usage
        if answer.value is None:
            reason, _, detail = answer.problem.partition("\n")
            return Failure(reason.rstrip("."), detail)
        return answer.value

    return await answer_of_job(space, item, "find", use)


def _save_pictures(folder: Path, run_folder: Path, label: str) -> list[Path]:
    """Copy the session's pictures to the run's record. No link is followed."""
    if folder.is_symlink() or not folder.is_dir():
        return []
    saved: list[Path] = []
    for name in sorted(os.listdir(folder)):
        file = folder / name
        if file.is_symlink() or not file.is_file() or file.stat().st_size > _LARGEST_PICTURE:
            continue
        data = read_bytes(file)
        if data.startswith(_PNG) and len(saved) < _MOST_PICTURES:
            place = run_folder / "screenshots" / f"{label}-{len(saved) + 1}-{slug(file.stem)}.png"
            place.parent.mkdir(exist_ok=True)
            write_atomic(place, data, sync=False)
            saved.append(place)
    return saved
