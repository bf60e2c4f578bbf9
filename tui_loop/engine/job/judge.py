"""The judge: a fresh session that decides whether a candidate is what its task asked for."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

from tui_loop.agents.choice import Choice
from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.job import steps
from tui_loop.engine.job.agent_question import with_persons_answer
from tui_loop.engine.job.config_guard import hold_for_person
from tui_loop.engine.job.given_commands import run_given_command
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.job.judge_prompt import diff_of, judge_prompt
from tui_loop.engine.job.judgment import (
    Concerns,
    Criterion,
    JudgeVerdict,
    Judgment,
    LaterVerdict,
    Refusal,
)
from tui_loop.engine.turn.verdict import verdict
from tui_loop.prompts.notes import MANIFEST, NOTES
from tui_loop.protocol.events import Option
from tui_loop.secret_filter import mask
from tui_loop.text import clean, listing, one_line, trim

_MOST_UNJUDGED = 3  # tasks in a row with no verdict, before the run goes on without the judge
_ONLY_INSTRUCTIONS = f"only {MANIFEST} or {NOTES} was changed, which every session may add to"
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[^a-z])|(?<=[。！？])")
_ADVICE = (
    "Fix that. If only a person can, report `needs_person`. If the task cannot be done as it is "
    "written, report `blocked`."
)
_OVERRULED = Judgment("overruled", note="The judge did not approve this; the person accepted it.")
_ON_CRITERIA = (Option("approve", "They hold", "y"), Option("deny", "Leave them open", "n"))


def is_judged_anyway(attempt: Attempt) -> bool:
    """Return whether the judge is asked about this work even if nothing in it causes concern."""
    job, setting = attempt.job, attempt.job.run.config.judge
    if setting == "never" or job.is_accepted or "judge" in job.waived:
        return False
    if attempt.parts:
        return bool(attempt.changes.paths)
    if attempt.claim or job.criteria or job.completes:
        return True
    if setting == "needed" and not attempt.findings.checked.changed_failures:
        return False
    return bool(attempt.changes.paths)


async def judge(attempt: Attempt, concerns: Concerns, folder: Folder) -> Judgment | Failure:
    """Return why the attempt's candidate may land, or why not. The judge may use up `folder`."""
    job, setting = attempt.job, attempt.job.run.config.judge
    if job.is_accepted:
        return _OVERRULED
    files = attempt.work.own_files  # a check may rewrite the work while the judge looks at it
    known = attempt.judgments.get(files)
    if known and set(concerns.reasons) <= set(known.reasons):
        return known
    if concerns.reasons or attempt.claim or (setting == "always" and is_judged_anyway(attempt)):
        result = await _require_verdict(attempt, concerns, folder)
    elif is_judged_anyway(attempt):
        result = await _try_for_verdict(attempt, folder)
    elif job.criteria:
        result = Judgment(met=await _met_by_persons_word(attempt))
    else:
        return Judgment()
    if isinstance(result, Failure):
        return replace(result, is_verdict=True)
    attempt.judgments[files] = result
    return result


async def judge_claim(attempt: Attempt, claim: str) -> Failure | None:
    """Put a session's claim to the judge now, such as that its task needs no change.

    The pipeline does not ask again about the same files.
    """
    attempt.claim = claim
    result = await judge(attempt, Concerns(), attempt.job.space.clean)
    return result if isinstance(result, Failure) else None


async def is_work_in_instructions(attempt: Attempt) -> bool:
    """Return whether a change to the shared notes alone is what the task asked for."""
    job = attempt.job
    names = [path.rpartition("/")[2] for path in attempt.changes.paths]
    is_named = any(name in f"{job.title}\n{job.brief}" for name in names)
    if attempt.claim or attempt.changes.held or not (is_named or MANIFEST in names):
        return False
    if job.run.config.judge == "never" and not is_named:
        return False
    claim = f"The task is done, although {_ONLY_INSTRUCTIONS}."
    return await judge_claim(attempt, claim) is None


async def _try_for_verdict(attempt: Attempt, folder: Folder) -> Judgment | Failure:
    """Ask the judge. If no verdict can be had, the work may land without one."""
    job, unjudged = attempt.job, attempt.job.space.shared.unjudged
    if len(unjudged) >= _MOST_UNJUDGED:
        return Judgment(no_verdict=f"The judge gave no verdict on {len(unjudged)} tasks in a row")
    answer = await _ask(attempt, Concerns(), folder)
    if isinstance(answer, JudgeVerdict):
        return await _follow(attempt, answer, Concerns(), folder)
    if job.refusal:  # silence must not undo a refusal
        return await _ask_the_person(attempt, Concerns(), answer)
    unjudged[job.item] = job.label
    if len(unjudged) == _MOST_UNJUDGED:
        job.run.notice(
            f"The judge gave no verdict on {listing(list(unjudged.values()))}, so the run goes on "
            f"without it. {answer}. Set judge_cli or judge_model to one that can answer.",
            "warning",
            summary=True,
        )
    return Judgment(no_verdict=answer)


async def _require_verdict(
    attempt: Attempt, concerns: Concerns, folder: Folder
) -> Judgment | Failure:
    """Ask the judge. If no verdict can be had, ask the person."""
    if attempt.job.run.config.judge == "never":
        return await _ask_the_person(attempt, concerns, "")
    answer = await _ask(attempt, concerns, folder)
    if isinstance(answer, JudgeVerdict):
        return await _follow(attempt, answer, concerns, folder)
    return await _ask_the_person(attempt, concerns, answer)


async def _ask_the_person(attempt: Attempt, concerns: Concerns, why: str) -> Judgment | Failure:
    told = (
        _reasons_text(concerns)
        or one_line(attempt.claim, 300).rstrip(".")
        or "no verdict could be had"
    )
    failures = "\n\n".join(concerns.failures)
    title = "Commit a change that the checks cannot confirm?"
    shown = f"{await diff_of(attempt.work)}\n\n{failures}".strip()
    if not attempt.changes.paths:
        title, shown = "Tick a task for which nothing was changed?", _last_message(attempt)
    if failure := await hold_for_person(attempt, title, told, shown):
        return replace(failure, detail=failures or why)
    return Judgment(met=await _met_by_persons_word(attempt), reasons=concerns.reasons)


async def _met_by_persons_word(attempt: Attempt) -> frozenset[Criterion]:
    """Ask the person about the criteria, in the judge's place. With no yes, they stay open."""
    job = attempt.job
    if not job.criteria:
        return frozenset()
    listed = "\n".join(f"* {one_line(each.text, 300)}" for each in job.criteria)
    answer = await job.run.questions.ask(
        "approval",
        f"Tick the criteria of {job.label}?",
        _ON_CRITERIA,
        default="deny",
        wait=job.run.config.timeouts.approval,
        detail=f"{listed}\n\n{await diff_of(attempt.work)}".strip(),
        syntax="diff",
        why="no judge has verified them",
        item=job.item,
        label=job.label,
    )
    return frozenset(job.criteria if answer.option == "approve" else ())


async def _ask(attempt: Attempt, concerns: Concerns, folder: Folder) -> JudgeVerdict | str:
    """Return the judge's verdict, or else why there is none."""
    job, run, config = attempt.job, attempt.job.run, attempt.job.run.config
    since = f", since {_reasons_text(concerns)}" if concerns.reasons else ""
    run.notice(f"Asking the judge{since}.", item=job.item)
    prompt = await judge_prompt(attempt, concerns, whole_task=is_judged_anyway(attempt))
    choice = attempt.choice
    if config.judge_cli or config.judge_model:
        choice = Choice(config.judge_cli or config.cli, config.judge_model, config.effort)
    shape = LaterVerdict if job.binding_refusal else JudgeVerdict
    async with job.space.throwaway(attempt.work, folder, job.item) as copy:
        place = job.space.place(copy)
        request = steps.request_for(attempt, prompt, role="judge", choice=choice, place=place)
        answer = await verdict(
            run, request, shape, tries=2, objection=lambda said: _objection(job, said)
        )
    attempt.usage += answer.reply.usage
    said = answer.value or _refusal_among(answer.unfit)
    if said is None:
        why = one_line(answer.problem.partition("\n")[0], 300).rstrip(".")
        run.notice(f"The judge gave no verdict. {why}.", "warning", item=job.item)
        return why
    if len(job.space.shared.unjudged) < _MOST_UNJUDGED:
        job.space.shared.unjudged.clear()
    return said


def _refusal_among(answers: tuple[Any, ...]) -> JudgeVerdict | None:
    """Return the last of these unusable answers that speaks against the work, as a refusal.

    A wrong form must not turn it into no verdict, with which the work would land.
    """
    for answer in reversed(answers):
        if not isinstance(answer, dict):
            continue
        listed = answer.get("problems") or []
        if not isinstance(listed, list):
            listed = [listed]
        problems = [str(each) for each in listed if str(each).strip()]
        if problems or str(answer.get("approved")).lower() == "false":
            return JudgeVerdict(False, problems, str(answer.get("reason", "")))
    return None


def _objection(job: Job, said: JudgeVerdict) -> str | None:
    if not said.approved:
        if isinstance(said, LaterVerdict) and said.noticed and not said.problems:
            return "it refuses with no problem listed, and what is in `noticed` refuses nothing"
        return None
    if any(map(str.strip, said.problems)):
        return "it approves the change, and lists problems"
    for number in (*said.for_person, *(command.criterion for command in said.commands)):
        if job.criteria and not 1 <= number <= len(job.criteria):
            return f"it names criterion {number}, and they go from 1 to {len(job.criteria)}"
    return None


async def _follow(
    attempt: Attempt, said: JudgeVerdict, concerns: Concerns, folder: Folder
) -> Judgment | Failure:
    """Return what the verdict comes to, once the criteria's commands have run."""
    job = attempt.job
    if said.asks_person and not attempt.has_work:
        asked = Failure("The session changed nothing, and asked a question", _last_message(attempt))
        return await with_persons_answer(attempt, asked)
    if isinstance(said, LaterVerdict):
        noticed = [one_line(each, 500) for each in said.noticed[:20] if each.strip()]
        job.note_doubts(attempt.number, [f"The judge also noticed: {each}" for each in noticed])
    if not said.approved:
        problems = [one_line(each, 2000) for each in said.problems[:20] if each.strip()]
        return _refuse(attempt, problems or [clean(said.reason) or "It gave no reason."], concerns)
    unverified, problems = await _run_commands(attempt, said, folder)
    if problems:
        return _refuse(attempt, problems, concerns)
    met = (each for number, each in enumerate(job.criteria, 1) if number not in unverified)
    note = _note(said, concerns)
    is_notable = bool(concerns.reasons)
    said_of_it = f"{job.label or job.title}: {note}"
    job.run.notice(said_of_it, item=job.item, summary=is_notable, names=(note,))
    return Judgment("approved", frozenset(met), note, concerns.reasons)


async def _run_commands(
    attempt: Attempt, said: JudgeVerdict, folder: Folder
) -> tuple[set[int], list[str]]:
    """Run the criteria's commands. Return the criteria left to the person, and the problems."""
    job, unverified = attempt.job, set(said.for_person)
    problems: list[str] = []
    if not job.criteria:
        return unverified, problems
    passed = {result.command for result in attempt.checks.results if result.passed}
    for command in said.commands:
        line = command.line.strip()
        if not line or line in passed:
            continue
        ran = await run_given_command(
            job.space, line, attempt.work, item=job.item, label=job.label, folder=folder
        )
        criterion = one_line(job.criteria[command.criterion - 1].text, 200)
        if ran.why_not_run:
            unverified.add(command.criterion)
            text = f"`{one_line(line, 200)}` was not run for '{criterion}': {ran.why_not_run}."
            job.run.notice(text, "warning", item=job.item, summary=True, once=True)
        elif ran.failure:
            output = trim(ran.failure.detail, 2000)
            problems.append(f"'{criterion}' is not met. {ran.failure.reason}.\n{output}".strip())
        else:
            passed.add(line)
    return unverified, problems


def _refuse(attempt: Attempt, problems: list[str], concerns: Concerns) -> Failure:
    listed = "\n".join(f"- {problem}" for problem in problems)
    attempt.job.refusal = Refusal(attempt.work.tree, listed, tuple(attempt.job.persons_notes))
    reason = "The judge refused the change"
    if not attempt.has_work:
        reason = "The session changed nothing, and the judge refused its claim"
    elif concerns.reasons:
        reason += f", when asked because {_reasons_text(concerns)}"
    return Failure(reason, "\n\n".join([listed, *concerns.failures]), _ADVICE, is_refusal=True)


def _note(said: JudgeVerdict, concerns: Concerns) -> str:
    """Return the one sentence that the commit's body gets."""
    asked = f", when asked because {_reasons_text(concerns)}" if concerns.reasons else ""
    sentence = one_line(_SENTENCE_END.split(one_line(said.reason, 2000), maxsplit=1)[0], 300)
    if not sentence or mask(said.reason) != said.reason:
        return f"The judge approved this{asked}."
    return f"The judge approved this{asked}: {sentence}"


def _reasons_text(concerns: Concerns) -> str:
    return "; ".join(concerns.reasons[:10])


def _last_message(attempt: Attempt) -> str:
    reply = attempt.reply
    return trim(f"{reply.message}\n\n{reply.report.reason}".strip(), 4000) if reply else ""
