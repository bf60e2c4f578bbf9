"""The stage that holds a change for the person when it weakens the checks or steers the tool."""

from __future__ import annotations

import difflib
import os
import re
from dataclasses import replace

from tui_loop.checks import guards as rules
from tui_loop.checks.findings import Finding
from tui_loop.checks.guards import Edit
from tui_loop.config.load import STEERING
from tui_loop.engine.job.edits import edits_of
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.protocol.events import Option
from tui_loop.repo.contents import tracked_files
from tui_loop.repo.status import covers
from tui_loop.text import head

_OPTIONS = (Option("approve", "Approve", "y"), Option("deny", "Deny", "n"))
# What the tool has quoted under a bug comes from a crash or a model, and can allow nothing.
_QUOTED = re.compile(r"^[ \t]*\| .*", re.MULTILINE)
_AGENT_SETTINGS = """
    .claude/settings.json .claude/settings.local.json .codex/ .mcp.json opencode.json opencode.jsonc
    .github/hooks/ .github/copilot/ .gemini/settings.json .qwen/settings.json
""".split()


async def guards(attempt: Attempt) -> Failure | None:
    job, run = attempt.job, attempt.job.run
    if run.config.guard_tests == "off":
        return None
    steering = _steering(attempt)
    scripts = _check_scripts(attempt)
    paths = sorted({*steering, *scripts, *filter(rules.is_watched, attempt.changes.paths)})
    if not paths:
        return None
    edits = await edits_of(attempt, paths)
    found = [
        Finding("config", f"{path} steers the run, and was changed", (path,)) for path in steering
    ]
    tracked = await tracked_files(job.space.git) if _has_settings(paths) else []
    found += rules.inspect(edits, [path for path in tracked if rules.is_test_file(path)])
    found += rules.weakened_scripts([edit for edit in edits if edit.path in scripts])
    asked = _QUOTED.sub("", job.asked)
    found = [each for each in found if not each.is_asked_for(asked)]
    told = "; ".join(each.text for each in found)
    approved = f"Approved by the person: {told}."
    if not found or approved in attempt.notes:
        return None
    if run.config.guard_tests == "warn":
        run.notice(f"{job.label}: {told}.", "warning", item=job.item, summary=True, once=True)
        return None
    involved = {path for each in found for path in each.paths}
    await job.space.start_wait()
    answer = await run.questions.ask(
        "approval",
        "Commit a change that weakens the checks or steers the run?",
        _OPTIONS,
        default="deny",
        wait=run.config.timeouts.approval,
        detail="".join(_patch(edit) for edit in edits if edit.path in involved),
        syntax="diff",
        why=told,
        item=job.item,
        label=job.label,
    )
    await job.space.end_wait()
    if answer.option == "approve":
        attempt.notes.append(approved)
        return None
    who = "nobody was there to approve it" if answer.unanswered else "the person denied it"
    failure = Failure(f"The change was held, and {who}: {told}")
    return replace(failure, advice="The task does not ask for that. Undo it, and do without.")


def _steering(attempt: Attempt) -> list[str]:
    space = attempt.job.space
    inside = os.path.relpath(space.project, space.git.root)
    prefixes = tuple(
        f"{inside}/{name}".removeprefix("./") for name in (*STEERING, *_AGENT_SETTINGS)
    )
    return [
        path
        for path in (
            *attempt.changes.paths,
            *attempt.changes.held,
            *space.tree.edited_out_of_sight(),
        )
        if covers(prefixes, path)
    ]


def _check_scripts(attempt: Attempt) -> set[str]:
    space, changes = attempt.job.space, attempt.changes
    if not (changed := {*changes.modified, *changes.deleted}):
        return set()
    named = (space.project / name for line in space.checks.commands for name in rules.scripts(line))
    return {os.path.relpath(path, space.git.root) for path in named} & changed


def _has_settings(paths: list[str]) -> bool:
    return not all(map(rules.is_test_file, paths))


def _patch(edit: Edit) -> str:
    before, after = ((text or "").splitlines() for text in (edit.before, edit.after))
    lines = difflib.unified_diff(before, after, f"a/{edit.path}", f"b/{edit.path}", lineterm="")
    return head("\n".join(lines), 100_000) + "\n"
