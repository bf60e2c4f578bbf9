"""GitHub's issues, failing CI jobs and review comments as tasks."""

from __future__ import annotations

import re

from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.repo import github
from tui_loop.repo.git import Git
from tui_loop.secret_filter import mask
from tui_loop.text import last_lines, one_line, trim

JOB_TITLE_START = "Make this CI job pass: "
_TEXT_KEPT = 20_000
_LOG_LINES = 60
_HUNK_LINES = 8
_CLOSING_WORDS = re.compile(
    r"\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+)(?=\S*#\d|https?://\S+/issues/)", re.I
)


async def issues(git: Git, labels: list[str]) -> ForeignList:
    """Return the open issues, the oldest first."""
    found = await github.open_issues(git, labels)
    tasks = [
        ForeignTask(
            f"#{issue.number}",
            _title(issue.title),
            _details(issue.url, issue.body or "", *map(_said, issue.comments)),
            closes=issue.number,
        )
        for issue in sorted(found, key=lambda issue: issue.number)
    ]
    is_cut = len(found) >= github.MOST_ISSUES
    left_out = [f"Only the newest {len(found):,} issues were read. --label picks others."] * is_cut
    return ForeignList("GitHub issues", tasks, left_out=left_out, has_lasting_ids=True)


async def pull_request(git: Git, branch: str | None) -> ForeignList:
    """Return the failing CI jobs and the unresolved review threads of the branch's pull request."""
    request = await github.pull_request_with_jobs(git, branch)
    failing = {_name(job): job for job in request.status_check_rollup or () if job.has_failed}
    tasks = []
    for name, job in failing.items():
        log = last_lines(await github.failure_log(git, job), _LOG_LINES)
        tasks.append(
            ForeignTask(
                f"job {name} at {request.head_ref_oid}",
                _title(JOB_TITLE_START + name),
                _details(job.details_url or job.target_url or "", log),
            )
        )
    threads = await github.review_threads(git, request.number)
    tasks += (
        _review_task(each) for each in threads if each.comments.nodes and not each.is_resolved
    )
    return ForeignList(f"Pull request {request.number}", tasks, has_lasting_ids=True)


def _name(job: github.CiJob) -> str:
    return " / ".join(filter(None, (job.workflow_name, job.name or job.context)))


def _review_task(thread: github.ReviewThread) -> ForeignTask:
    first = thread.comments.nodes[0]
    place = f"{thread.path}:{thread.line}" if thread.line else thread.path
    return ForeignTask(
        f"thread {thread.id}",
        _title(f"Address the review of {place}: {one_line(first.body, 100)}"),
        _details(
            first.url,
            "The code has changed since this comment was written." * thread.is_outdated,
            last_lines(first.diff_hunk, _HUNK_LINES),
            *map(_said, thread.comments.nodes),
        ),
    )


def _said(comment: github.Comment) -> str:
    return f"{comment.author.login if comment.author else 'Someone'} wrote:\n{comment.body}"


def _title(text: str) -> str:
    """Return a title that closes no other issue when it becomes a commit's subject."""
    return _CLOSING_WORDS.sub(r"\1issue ", mask(text))


def _details(*parts: str) -> str:
    text = "\n\n".join(part.strip("\r\n") for part in parts if part.strip())
    return trim(mask(text), _TEXT_KEPT)
