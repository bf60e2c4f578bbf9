"""The judge: a fresh read-only session that decides on a change which the checks cannot."""

from __future__ import annotations

from dataclasses import replace

from msgspec import Struct

from tui_loop.agents.choice import Choice
from tui_loop.engine.job.guarding import hold_for_person
from tui_loop.engine.job.job import Attempt, Failure
from tui_loop.engine.job.old_exam import Concerns, examine
from tui_loop.engine.job.opinions import second_opinion
from tui_loop.prompts.notes import MANIFEST, NOTES
from tui_loop.text import clean, head, listing, one_line

_DIFF_SHOWN = 120_000
_LEAST_OF_A_FILE = 2000
_ALWAYS = "every commit is judged"
_ONLY_INSTRUCTIONS = f"only {MANIFEST} or {NOTES} was changed, which every session may add to"


class JudgeVerdict(Struct):
    approved: bool
    problems: list[str] = []
    reason: str = ""


async def judge_change(attempt: Attempt) -> Failure | None:
    """Run the old exam, and ask the judge or the person if the change is in doubt.

    A pipeline stage.
    """
    job, config = attempt.job, attempt.job.run.config
    if not attempt.changes.paths or attempt.judged == attempt.work.tree:
        return None
    if attempt.approved == attempt.work.own_files:
        return None  # it has only moved to a newer commit since its verdict
    concerns = Concerns() if config.guard_tests == "off" else await examine(attempt)
    if concerns.reasons and config.guard_tests == "warn":
        text = f"{job.label}: {_told(concerns)}."
        job.run.notice(text, "warning", item=job.item, summary=True, once=True)
        attempt.verdicts.append(f"No judge was asked, although {_told(concerns)}.")
        concerns = Concerns()
    is_called_for = concerns.reasons or config.judge == "always"
    if is_called_for and (failure := await _decide(attempt, concerns)):
        return failure
    attempt.judged = attempt.work.tree
    if is_called_for:
        attempt.approved = attempt.work.own_files
    return None


async def is_work_in_instructions(attempt: Attempt) -> bool:
    """Return whether a change to the shared notes alone is what the task asked for."""
    job = attempt.job
    names = [path.rpartition("/")[2] for path in attempt.changes.paths]
    is_named = any(name in f"{job.title}\n{job.brief}" for name in names)
    if attempt.changes.held or not (is_named or MANIFEST in names):
        return False
    if job.run.config.judge == "never":
        return is_named and await require_approval(attempt, _ONLY_INSTRUCTIONS) is None
    verdict = await _ask(attempt, Concerns([_ONLY_INSTRUCTIONS]), whole_task=True)
    if isinstance(verdict, Failure) or not verdict.approved:
        return False
    _note_approval(attempt, _ONLY_INSTRUCTIONS, verdict)
    return True


async def require_approval(attempt: Attempt, reason: str) -> Failure | None:
    """Put the change to the judge for this reason, or to the person if there is no verdict."""
    return await _decide(attempt, Concerns([reason]))


def _told(concerns: Concerns) -> str:
    return "; ".join(concerns.reasons[:10]) or _ALWAYS


async def _decide(attempt: Attempt, concerns: Concerns) -> Failure | None:
    job, told = attempt.job, _told(concerns)
    failures = "\n\n".join(concerns.failures)
    if job.run.config.judge != "never":
        job.run.notice(f"Asking the judge, since {told}.", item=job.item)
        verdict = await _ask(attempt, concerns, whole_task=job.run.config.judge == "always")
        if isinstance(verdict, JudgeVerdict) and verdict.approved:
            _note_approval(attempt, told, verdict)
            return None
        if isinstance(verdict, JudgeVerdict):
            problems = "\n".join(f"- {one_line(each, 2000)}" for each in verdict.problems[:20])
            return Failure(
                f"The judge refused the change, when asked because {told}",
                "\n\n".join(filter(None, (failures, problems or clean(verdict.reason)))),
                "Mend that. If the tests contradict the task, report that you are blocked.",
            )
        job.run.notice(f"The judge gave no verdict. {verdict.reason}.", "warning", item=job.item)
    title = "Commit a change that the checks cannot vouch for?"
    shown = f"{await _diff(attempt)}\n\n{failures}".rstrip()
    failure = await hold_for_person(attempt, title, told, shown)
    return failure and replace(failure, detail=failures)


async def _ask(attempt: Attempt, concerns: Concerns, *, whole_task: bool) -> JudgeVerdict | Failure:
    job, config = attempt.job, attempt.job.run.config
    prompt = job.run.prompts.render(
        "judge",
        task=head(job.asked if job.title not in job.brief else job.brief, 100_000).strip(),
        # One cycle, or one phase, does only a part of what the person asked for.
        part=job.title if job.model_wrote_title else "",
        concerns="\n".join(f"- {reason}" for reason in concerns.reasons[:40]),
        failures="\n\n".join(concerns.failures),
        diff=await _diff(attempt),
        whole_task="yes" if whole_task else "",
    )
    choice = None  # the worker's own
    if config.judge_cli or config.judge_model:
        choice = Choice(config.judge_cli or config.cli, config.judge_model, config.effort)
    return await second_opinion(
        attempt, "judge", prompt, JudgeVerdict, _contradiction, choice=choice, tries=2
    )


def _contradiction(verdict: JudgeVerdict) -> str | None:
    is_both = verdict.approved and any(map(str.strip, verdict.problems))
    return "it approves the change, and lists problems" if is_both else None


def _note_approval(attempt: Attempt, told: str, verdict: JudgeVerdict) -> None:
    job, reason = attempt.job, one_line(verdict.reason, 600)
    note = f"The judge approved this. It was asked because {told}. {reason}".strip()
    attempt.notes.append(note)
    is_routine = told == _ALWAYS
    attempt.verdicts += [] if is_routine else [note]
    job.run.notice(f"{job.label}: {note}", item=job.item, summary=not is_routine, names=(note,))


async def _diff(attempt: Attempt) -> str:
    """Return the work as a patch, without the worker's notes. No file can crowd out another."""
    patch = clean(await attempt.work.patch("--no-textconv"))
    files = [f"diff --git {each}" for each in f"\n{patch}".split("\ndiff --git ")[1:]]
    files = [each for each in files if not each.partition("\n")[0].endswith(f"/{NOTES}")]
    room, shown = _DIFF_SHOWN, {}
    for done, each in enumerate(sorted(files, key=len)):  # a short one leaves its room to the rest
        if room > 0:
            shown[each] = head(each, max(room // (len(files) - done), _LEAST_OF_A_FILE))
            room -= len(shown[each])
    unshown = [each.partition("\n")[0][11:] for each in files if each not in shown]
    rest = [f"[Also changed, and too long to show: {listing(unshown, 200)}]"] if unshown else []
    return "\n".join([*(shown[each] for each in files if each in shown), *rest])
