"""The judge's prompt: what the worker was told, what it changed, and what the checks said."""

from __future__ import annotations

import textwrap

from tui_loop.engine.job.job import Attempt
from tui_loop.engine.job.judgment import Concerns
from tui_loop.engine.work.candidate import Candidate
from tui_loop.prompts.notes import NOTES
from tui_loop.text import clean, fenced, head, listing, one_line, plural, trim, unbroken

_DIFF_SHOWN = 120_000
_LEAST_OF_A_FILE = 2000
_FAILURES_SHOWN = 6000
_SAID_SHOWN = 3000
_MOST_HELD_NAMED = 40


async def judge_prompt(attempt: Attempt, concerns: Concerns, *, whole_task: bool) -> str:
    job, refusal = attempt.job, attempt.job.binding_refusal
    diff = await diff_of(attempt.work)
    failures = trim("\n\n".join(concerns.failures), _FAILURES_SHOWN)
    criteria = (
        f"{number}. {textwrap.indent(criterion.text, '   ').lstrip()}"
        for number, criterion in enumerate(job.criteria, 1)
    )
    held = [f"- {unbroken(path)}: it {why}" for path, why in attempt.changes.held.items()]
    is_a_step = job.model_wrote_title and (bool(attempt.parts) or not job.is_last_part)
    asked = job.asked if job.title not in job.brief else job.brief
    return job.run.prompts.render(
        "judge",
        background=job.background() if job.background else "",
        task=head(asked or job.title, 100_000).strip(),
        # One cycle, or one phase, does only a part of what the person asked for.
        part=job.title if is_a_step and asked else "",
        left="\n".join(f"- {title}" for titles in attempt.parts.values() for title in titles),
        completes="" if attempt.parts else job.completes,
        criteria="" if attempt.parts else "\n".join(criteria),
        notes="\n\n".join(dict.fromkeys(job.persons_notes)),
        claim=attempt.claim,
        concerns="\n".join(f"- {reason}" for reason in concerns.reasons[:40]),
        failures=failures,
        checks=_results(attempt),
        changed_failures=_changed_failures(attempt.findings.checked.changed_failures),
        said=_authors_words(attempt),
        diff=fenced(diff) if diff else "Nothing was changed.",
        unchanged=not diff,
        held="\n".join(held[:_MOST_HELD_NAMED]),
        earlier=refusal.problems if refusal else "",
        refused_tree=refusal.tree[:12] if refusal else "",
        whole_task=whole_task,
    )


def _results(attempt: Attempt) -> str:
    lines = []
    for result in attempt.checks.results:
        told = "passed"
        if result.excused:
            told = f"fails, as it did before ({listing(result.failed_tests, 5) or 'findings'})"
        elif not result.passed:
            told = "failed"
        elif result.tests:
            told = f"passed {plural(len(result.tests.with_status('passed')), 'test')}"
            if skipped := result.tests.with_status("skipped"):
                told += f", and skipped {len(skipped)}"
        lines.append(f"- `{one_line(result.command, 200)}` {told}.")
    if attempt.in_slow_check.is_set():
        lines.append("- Some checks are still running. The work is committed only if they pass.")
    if not lines and attempt.job.space.checks.commands:
        lines.append("- They run after your verdict. The work counts only if they pass.")
    return "\n".join(lines) or "- The project has no checks, so nothing has run this code."


def _changed_failures(changes: dict[str, str]) -> str:
    told = "\n\n".join(f"{one_line(name, 200)}\n{text}" for name, text in changes.items())
    return fenced(trim(told, _FAILURES_SHOWN)) if told else ""


def _authors_words(attempt: Attempt) -> str:
    if attempt.reply is None:
        return ""
    said = trim(f"{attempt.reply.message}\n\n{attempt.reply.report.reason}".strip(), _SAID_SHOWN)
    doubts = (f"A doubt: {one_line(doubt, 500)}" for doubt in attempt.doubts)
    return textwrap.indent("\n".join([said, *doubts]).strip(), "> ", lambda _: True)


async def diff_of(candidate: Candidate) -> str:
    return shown_patch(await candidate.patch("--no-textconv"))


def shown_patch(patch: str) -> str:
    """Return the patch for a prompt, without the worker's notes. No file can crowd out another."""
    patch = clean(patch)
    files = [f"diff --git {each}" for each in f"\n{patch}".split("\ndiff --git ")[1:]]
    files = [each for each in files if not each.partition("\n")[0].endswith(f"/{NOTES}")] or files
    room, shown = _DIFF_SHOWN, {}
    for done, each in enumerate(sorted(files, key=len)):  # a short one leaves its room to the rest
        if room > 0:
            shown[each] = head(each, max(room // (len(files) - done), _LEAST_OF_A_FILE))
            room -= len(shown[each])
    unshown = [each.partition("\n")[0][11:] for each in files if each not in shown]
    parts = [shown[each] for each in files if each in shown]
    if unshown:
        parts.append(f"[Also changed, and too long to show: {listing(unshown, 200)}]")
    return "\n".join(parts)
