"""Every call of GitHub's `gh` command. They need gh 2.23 or newer."""

from __future__ import annotations

import re
import shutil
from typing import Any, TypeVar

import msgspec

from tui_loop.errors import SetupFault
from tui_loop.process.run import run
from tui_loop.repo.git import Git
from tui_loop.secret_filter import mask
from tui_loop.text import trim

MOST_ISSUES = 1000
_TIMEOUT = 120
_FAILED = ("FAILURE", "ERROR", "TIMED_OUT", "STARTUP_FAILURE")
_THREADS = """
query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id isResolved isOutdated path line
          comments(first: 100) { nodes { author { login } body url diffHunk } }
        }
      }
    }
  }
}"""

_Answer = TypeVar("_Answer")


class GitHubFault(SetupFault):
    pass


class _Fields(msgspec.Struct, rename="camel"):
    pass


class GitHubAccount(_Fields):
    login: str = ""


class Comment(_Fields):
    body: str = ""
    author: GitHubAccount | None = None  # a deleted account has none
    url: str = ""
    diff_hunk: str = ""


class Issue(_Fields):
    number: int
    title: str
    body: str | None = None
    url: str = ""
    comments: list[Comment] = []


class CiJob(_Fields):
    """A check run of GitHub's own, or a status that another service has set."""

    name: str = ""
    workflow_name: str | None = None
    conclusion: str | None = None
    details_url: str | None = None
    context: str = ""
    state: str = ""
    target_url: str | None = None

    @property
    def has_failed(self) -> bool:
        return (self.conclusion or self.state).upper() in _FAILED


class PullRequest(_Fields):
    url: str
    number: int = 0
    state: str = "OPEN"
    is_draft: bool = False
    is_cross_repository: bool = False
    head_ref_oid: str = ""
    status_check_rollup: list[CiJob] | None = None


class _Comments(_Fields):
    nodes: list[Comment] = []


class ReviewThread(_Fields):
    id: str
    comments: _Comments
    is_resolved: bool = False
    is_outdated: bool = False
    path: str = ""
    line: int | None = None


class _PageInfo(_Fields):
    has_next_page: bool = False
    end_cursor: str | None = None


class _ThreadPage(_Fields):
    nodes: list[ReviewThread]
    page_info: _PageInfo = msgspec.field(default_factory=_PageInfo)


def is_installed() -> bool:
    return shutil.which("gh") is not None


async def _gh(git: Git, *words: str, stdin: str = "") -> str:
    if not is_installed():
        raise GitHubFault("This needs GitHub's 'gh'. Install it, and sign in: gh auth login")
    finished = await run(
        ["gh", *words],
        cwd=git.root,
        env=git.env | {"GH_PROMPT_DISABLED": "1", "GH_FORCE_TTY": "", "CLICOLOR_FORCE": "0"},
        stdin=mask(stdin).encode(errors="replace"),
        timeout=_TIMEOUT,
        gentle=True,
    )
    if not finished.ok:
        said = "It did not finish in time." if finished.timed_out else trim(finished.text, 1000)
        raise GitHubFault(
            f"'gh {words[0]} {words[1]}' failed. 'gh auth status' tests the login.\n{said}"
        )
    return finished.out.decode(errors="replace")


async def _read(git: Git, kind: type[_Answer], *words: str, under: tuple[str, ...] = ()) -> _Answer:
    """Return gh's JSON, or the part of it that these keys lead to, as a `kind`."""
    text = await _gh(git, *words)
    try:
        data: Any = msgspec.json.decode(text)
        for key in under:
            data = data[key]
        return msgspec.convert(data, kind)
    except (msgspec.MsgspecError, LookupError, TypeError):
        raise GitHubFault(
            f"The answer of 'gh {words[0]} {words[1]}' is not the JSON that was asked for. "
            f"Upgrade gh, and try again.\n{trim(text, 300)}"
        ) from None


async def create_private_repository(git: Git) -> None:
    """Create a repository that is named after the folder, and make it the remote `origin`."""
    await _gh(git, "repo", "create", git.root.name, "--private", "--source=.", "--remote=origin")


async def pull_requests_from(git: Git, branch: str) -> list[PullRequest]:
    """Return the branch's pull requests, open or not, the newest first."""
    fields = "number,url,state,isDraft,isCrossRepository"
    words = ("pr", "list", "--head", branch, "--state", "all", "--json", fields)
    return await _read(git, list[PullRequest], *words)


async def create_pull_request(
    git: Git, branch: str, base: str, title: str, body: str, *, draft: bool = False
) -> str:
    """Open a pull request and return its address. A `base` of HEAD means the default branch."""
    words = ["pr", "create", f"--head={branch}", f"--title={mask(title)}", "--body-file=-"]
    words += [f"--base={base}"] * (base != "HEAD") + ["--draft"] * draft
    return (await _gh(git, *words, stdin=body)).strip().rpartition("\n")[2]


async def set_body(git: Git, url: str, body: str) -> None:
    await _gh(git, "pr", "edit", url, "--body-file=-", stdin=body)


async def mark_ready(git: Git, url: str) -> None:
    await _gh(git, "pr", "ready", url)


async def mark_draft(git: Git, url: str) -> None:
    await _gh(git, "pr", "ready", url, "--undo")


async def open_issues(git: Git, labels: list[str]) -> list[Issue]:
    """Return the newest open issues that have all of these labels."""
    words = ["issue", "list", "--state", "open", "--limit", str(MOST_ISSUES)]
    words += (word for label in labels for word in ("--label", label))
    return await _read(git, list[Issue], *words, "--json", "number,title,body,url,comments")


async def pull_request_with_jobs(git: Git, branch: str | None) -> PullRequest:
    """Return the pull request of this branch, or of the one that is checked out."""
    fields = "number,url,state,headRefOid,statusCheckRollup"
    return await _read(git, PullRequest, "pr", "view", *filter(None, [branch]), "--json", fields)


async def failure_log(git: Git, job: CiJob) -> str:
    """Return the output of the job's failed steps, or nothing if GitHub does not have it."""
    found = re.search(r"/actions/runs/\d+/jobs?/(\d+)", job.details_url or "")
    try:
        log = await _gh(git, "run", "view", "--job", found[1], "--log-failed") if found else ""
    except GitHubFault:  # it has expired, or other jobs are still running
        return ""
    return re.sub(r"(?m)^[^\t\n]*\t[^\t\n]*\t\ufeff?(\d{4}-\S+Z )?", "", log)


async def review_threads(git: Git, number: int) -> list[ReviewThread]:
    """Return every thread of review comments. Only GraphQL tells which are resolved."""
    words = ["api", "graphql", "-F", "owner={owner}", "-F", "name={repo}", "-F", f"number={number}"]
    words += ["-f", f"query={_THREADS}"]
    under = ("data", "repository", "pullRequest", "reviewThreads")
    threads: list[ReviewThread] = []
    after: list[str] = []
    while True:
        page = await _read(git, _ThreadPage, *words, *after, under=under)
        threads += page.nodes
        if not page.page_info.has_next_page:
            return threads
        after = ["-f", f"after={page.page_info.end_cursor}"]
