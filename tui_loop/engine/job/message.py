"""The message of a job's commit, and the other messages to try if a hook refuses it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import AsyncIterator
from dataclasses import replace

from msgspec import Struct

from tui_loop.config.model import DEFAULT_SUBJECT, Config
from tui_loop.engine.job.job import Attempt, Job
from tui_loop.engine.job.steps import request_for
from tui_loop.engine.turn.report import SessionReport
from tui_loop.engine.turn.verdict import verdict
from tui_loop.plan.titles import plain_title
from tui_loop.repo import commits, inert
from tui_loop.repo.log import PERSONS_EDITS, REVISES, edits_mentioning
from tui_loop.secret_filter import mask
from tui_loop.text import clean, head, listing, one_line, trim

_LONGEST_LINE = 100  # commitlint's limit
_WRAPPED_AT = 72
_BULLET = re.compile(r"\s*(?:[-*>]\s+|\d+[.)]\s+)?")


class CommitMessage(Struct):
    subject: str
    body: str = ""


def subject_for(
    config: Config, label: str, title: str, proposed: str = "", *, has_prefix: bool = False
) -> str:
    """Return `commit_subject` filled in. With no proposal, `{subject}` is the title.

    A title with a prefix of ours, such as "Revise:", does not get the default's prefix too.
    """
    template = config.commit_subject
    if has_prefix and template == DEFAULT_SUBJECT:
        template = "{title}"
    title = plain_title(title) or label
    values = {"label": label, "title": title, "subject": plain_title(proposed) or title}
    filled = re.sub(r"\{(label|title|subject)\}", lambda m: values[m[1]], template)
    return one_line(filled, 200) or one_line(title, 200)


def trailers(attempt: Attempt) -> list[str]:
    job = attempt.job
    checks = attempt.checks.passed_commands if attempt.checked else []
    checks = list(dict.fromkeys(filter(None, (attempt.validated_by, *checks))))
    lines = []
    if job.label:
        lines.append(f"Task: {job.label}")
    if job.revises:
        lines.append(f"{REVISES}: {job.revises}")
    lines += [f"Checked-with: {one_line(line, 2000)}" for line in checks] or ["Unchecked: true"]
    if attempt.findings.evidence:
        lines.append(f"Evidence: {attempt.findings.evidence}")
    if attempt.findings.judgment:
        lines.append(f"Judged: {attempt.findings.judgment.judged}")
    if attempt.persons_plan:
        lines.append(f"{PERSONS_EDITS}: {attempt.persons_plan}")
    return lines + attempt.checks.trailers()


class Messages:
    """The messages to try for one commit, best first."""

    def __init__(self, attempt: Attempt) -> None:
        self.refusal = ""  # what the hook said of the latest one
        self._attempt = attempt
        self._tried: list[str] = []
        self._has_asked = False
        # A branch is for others to merge, and its report has the doubts.
        self._doubts = () if attempt.job.run.own_branch else attempt.doubts
        self._persons_closings: set[str] = set()

    async def __aiter__(self) -> AsyncIterator[str]:
        attempt, self._tried = self._attempt, []
        report = attempt.reply.report if attempt.reply else SessionReport()
        self._persons_closings = await _closed_by_the_person(attempt.job)
        proposed = report.subject if mask(report.subject) == report.subject else ""
        for subject in self._subjects(proposed):
            if message := self._untried(subject, report.body):
                yield message
        if attempt.reply and not self._has_asked:
            self._has_asked = True
            fitted = await self._ask(report.body)
            if fitted and (message := self._untried(fitted.subject, fitted.body)):
                attempt.reply.report = replace(report, subject=fitted.subject, body=fitted.body)
                yield message

    def _subjects(self, proposed: str) -> list[str]:
        job, config = self._attempt.job, self._attempt.job.run.config
        usual = one_line(job.subject or "", 200)
        if self._attempt.parts:  # the task's title would claim all of the task
            title = proposed or f"Part of: {job.title}"
            own = subject_for(config, job.label, title, has_prefix=not proposed)
            return [*filter(None, [own, plain_title(proposed)]), own, commits.in_lower_case(own)]
        if usual.startswith(commits.OWN_PREFIX):
            return [usual, commits.as_chore(usual)]
        configured = subject_for(
            config, job.label, job.title, proposed, has_prefix=job.title_has_prefix
        )
        first = configured if proposed and "{subject}" in config.commit_subject else usual
        # The first comes again with its trailers folded. Most hooks want a lower-case start.
        subjects = [first, plain_title(proposed), first, configured]
        return [*filter(None, subjects), commits.in_lower_case(configured)]

    def _untried(self, subject: str, body: str) -> str | None:
        attempt = self._attempt
        doubts = [f"- {doubt}" for doubt in self._doubts]
        closes = () if attempt.parts else attempt.job.closes
        parts = [body, *dict.fromkeys(attempt.notes)]
        if attempt.findings.judgment:
            parts.append(attempt.findings.judgment.note)
        if doubts:
            parts.append("\n".join(["Doubts:", *doubts]))
        # Wrapping comes first, since it may bring any word to the start of a line.
        words = "\n\n".join(_wrapped(mask(part)) for part in parts if part)
        words = inert.without_ci_skips(words)
        paragraphs = [
            self._inert_subject(mask(subject)),
            inert.without_trailers(inert.without_closings(words), trailers(attempt)),
            "\n".join(f"Closes #{number}" for number in closes),
        ]
        # git reads an indented line as part of the trailer above it.
        last = trailers(attempt)
        if self._tried:
            last = [_wrapped(line, "  ") for line in last]
        message = "\n\n".join([*filter(None, paragraphs), "\n".join(last)])
        if message in self._tried:
            return None
        self._tried.append(message)
        return message

    def _inert_subject(self, subject: str) -> str:
        """Return a subject that closes no issue, unless the person's task does."""
        job = self._attempt.job
        if not inert.closings_in(subject) <= self._persons_closings:
            subject = inert.without_closings(subject)
        template = job.run.config.commit_subject
        if inert.without_ci_skips(template) == template:
            subject = inert.without_ci_skips(subject)
        persons_start = template.partition("{")[0]
        if persons_start and subject.startswith(persons_start):
            return subject
        return inert.without_trailers(subject)

    async def _ask(self, body: str) -> SessionReport | None:
        """Ask a read-only session for a message that the hook accepts."""
        attempt, job = self._attempt, self._attempt.job
        job.run.notice("A hook refused the commit's message; asking for another.", item=job.item)
        prompt = job.run.prompts.render(
            "commit-message",
            task=head(job.title, 2000),
            files=listing(attempt.changes.paths, 40),
            body=body,
            refused="\n".join(f"- {subject}" for subject in self.subjects_tried),
            refusal=trim(self.refusal, 4000),
            log="\n".join(await commits.recent_subjects(job.space.git)),
        )
        async with job.space.reading(attempt.candidate) as place:
            request = request_for(
                attempt, prompt, role="message", read_only=True, may_report=True, place=place
            )
            answer = await verdict(job.run, request, CommitMessage, tries=1)
        attempt.usage += answer.reply.usage
        report = answer.reply.report  # an agent with no structured answers may write this instead
        if said := answer.value:
            report = SessionReport(subject=said.subject, body=head(clean(said.body), 10_000))
        subject = one_line(plain_title(report.subject), 200)
        return replace(report, subject=subject, body=report.body.strip()) if subject else None

    @property
    def subject(self) -> str:
        """The subject of the latest message."""
        return self._tried[-1].partition("\n")[0]

    @property
    def subjects_tried(self) -> list[str]:
        return list(dict.fromkeys(message.partition("\n")[0] for message in self._tried))


async def _closed_by_the_person(job: Job) -> set[str]:
    """Return the issues that the task's title closes, unless a session wrote them into the plan."""
    issues, plan = inert.closings_in(job.title), job.space.target.plan_path
    if not (issues and job.ticks and plan):
        return set()
    for patch, is_from_a_job in await edits_mentioning(job.space.git, "[0-9]", plan):
        if is_from_a_job:
            added, removed = ("\n".join(re.findall(rf"(?m)^\{sign}.*", patch)) for sign in "+-")
            issues -= inert.closings_in(added) - inert.closings_in(removed)
    return issues


def _wrapped(text: str, indent: str | None = None) -> str:
    """Wrap the lines that are too long. A list item goes on under its own text."""

    def wrap(line: str) -> str:
        if len(line) <= _LONGEST_LINE:
            return line
        bullet = _BULLET.match(line)
        under_bullet = " " * bullet.end() if bullet else ""
        return textwrap.fill(
            line,
            _WRAPPED_AT,
            subsequent_indent=indent or under_bullet,
            break_long_words=False,
            break_on_hyphens=False,
        )

    return "\n".join(wrap(line) for line in text.split("\n"))
