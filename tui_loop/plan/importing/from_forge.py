"""A forge's issues, failing CI jobs and review comments as tasks."""

from __future__ import annotations

import re

from tui_loop.errors import SetupFault
from tui_loop.forges.base import Forge
from tui_loop.forges.model import Comment, Thread
from tui_loop.plan.importing.model import ForeignList, ForeignTask
from tui_loop.secret_filter import mask
from tui_loop.text import last_lines, one_line, trim

JOB_TITLE_START = "Make this CI job pass: "
_TEXT_KEPT = 20_000
_LOG_LINES = 60
_HUNK_LINES = 8
_CLOSING_WORDS = re.compile(
    r"\b((?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+)(?=\S*#\d|https?://\S+/issues/)", re.I
)


async def issues(forge: Forge, labels: list[str]) -> ForeignList:
    """Return the open issues, the oldest first."""
    tasks = []
    for issue in await forge.issues(labels):
        comments = await forge.issue_comments(issue.number) if issue.comment_count else []
        details = _details(issue.url, issue.body, *map(_said, comments))
        title = safe_title(issue.title)
        tasks.append(ForeignTask(f"#{issue.number}", title, details, closes=issue.number))
    return ForeignList(f"{type(forge).__name__} issues", tasks, has_lasting_ids=True)


async def pull_request(forge: Forge, branch: str) -> ForeignList:
    """Return the failing CI jobs and the unresolved review threads of the branch's pull request."""
    found = await forge.pull_requests(branch)
    if not found:
        raise SetupFault(f"{branch} has no pull request. Name another branch with --branch.")
    request = min(found, key=lambda each: each.state != "open")
    tasks = [
        ForeignTask(
            f"job {job.name} at {request.head}",
            safe_title(JOB_TITLE_START + job.name),
            _details(job.url, last_lines(await forge.log(job), _LOG_LINES)),
        )
        for job in await forge.jobs_of(request)
        if job.state == "failed"
    ]
    threads = await forge.threads(request)
    tasks += (_review_task(each) for each in threads if each.place and not each.is_resolved)
    return ForeignList(f"Pull request {request.number}", tasks, has_lasting_ids=True)


def _review_task(thread: Thread) -> ForeignTask:
    first = thread.comments[0]
    return ForeignTask(
        f"thread {thread.id}",
        safe_title(f"Address the review of {thread.place}: {one_line(first.body, 100)}"),
        _details(
            first.url,
            "The code has changed since this comment was written." if thread.is_outdated else "",
            last_lines(thread.hunk, _HUNK_LINES),
            *map(_said, thread.comments),
        ),
    )


def _said(comment: Comment) -> str:
    return f"{comment.author or 'Someone'} wrote:\n{comment.body}"


def safe_title(text: str) -> str:
    """Return a title that closes no other issue when it becomes a commit's subject."""
    return _CLOSING_WORDS.sub(r"\1issue ", mask(text))


def _details(*parts: str) -> str:
    text = "\n\n".join(part.strip("\r\n") for part in parts if part.strip())
    return trim(mask(text), _TEXT_KEPT)
