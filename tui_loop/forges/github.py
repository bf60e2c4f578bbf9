"""GitHub and GitHub Enterprise, through `gh api`. It needs gh 2.23 or newer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import quote

from tui_loop.forges.api import ForgeFault, run_program, seconds_of
from tui_loop.forges.base import Forge
from tui_loop.forges.model import CiJob, Comment, Issue, Labelling, PullRequest, Thread
from tui_loop.repo.git import Git
from tui_loop.text import trim

_STATES: dict[str | None, Literal["running", "passed", "failed"]] = {
    None: "running",
    "pending": "running",
    "success": "passed",
    "failure": "failed",
    "error": "failed",
    "timed_out": "failed",
    "startup_failure": "failed",
}
_ACTIONS = "github-actions"  # the app whose checks are the jobs of workflows
_MERGE_METHODS = {
    "allow_merge_commit": "MERGE",
    "allow_squash_merge": "SQUASH",
    "allow_rebase_merge": "REBASE",
}
# Only GraphQL tells which threads are resolved. The comments themselves come from REST.
_THREADS = """
query Threads($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes { id isResolved isOutdated comments(first: 1) { nodes { id } } }
      }
    }
  }
}"""
_LAST_EDIT = """
query LastEdit($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) { issue(number: $number) { lastEditedAt } }
}"""
_REVIEWS = """
query Reviews($search: String!, $login: String!) {
  search(type: ISSUE, query: $search, first: 1) {
    nodes {
      ... on PullRequest {
        reviews(author: $login, last: 1) { nodes { authorCanPushToRepository } }
      }
    }
  }
}"""
_VIEWER = "query Viewer { viewer { login } }"  # REST's /user refuses an app's token
_READY = """
mutation Ready($id: ID!) {
  markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId }
}"""
_DRAFT = """
mutation Draft($id: ID!) {
  convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId }
}"""
_AUTO_MERGE = """
mutation AutoMerge($id: ID!, $method: PullRequestMergeMethod!) {
  enablePullRequestAutoMerge(input: {pullRequestId: $id, mergeMethod: $method}) {
    clientMutationId
  }
}"""


async def create_private_repository(git: Git) -> None:
    """Create a repository that is named after the folder, and make it the remote `origin`."""
    words = ("repo", "create", git.root.name, "--private", "--source=.", "--remote=origin")
    finished = await run_program(git, "gh", *words)
    if not finished.ok:
        raise ForgeFault(f"'gh auth status' tests the login.\n{trim(finished.text, 1000)}")


class GitHub(Forge):
    program = "gh"
    login_words = ("auth", "token", "--hostname")
    templates = tuple(f"{folder}pull_request_template.md" for folder in (".github/", "", "docs/"))
    _is_of_an_organisation = True

    @property
    def _root(self) -> str:
        return f"repos/{self.base.path}"

    async def _graphql(self, query: str, **variables: object) -> Any:
        answer = await self.api.send("POST", "graphql", query=query, variables=variables)
        if errors := answer.get("errors"):
            said = " ".join(error["message"] for error in errors)
            raise ForgeFault(f"{self.base.host} refused: {trim(said, 1000)}", 422)
        return answer["data"]

    async def _query(self, query: str, **variables: object) -> Any:
        owner, _, name = self.base.path.partition("/")
        return (await self._graphql(query, owner=owner, name=name, **variables))["repository"]

    async def connect(self) -> None:
        base = head = await self.api.get(self._root)
        if self.head.path != self.base.path:
            head = await self.api.get(f"repos/{self.head.path}")
        # A remote may still have the name from before a repository was moved.
        self.base = self.base.renamed(base["full_name"])
        self.head = self.head.renamed(head["full_name"])
        self.default_branch = base["default_branch"]
        # A fork has no issues, unless its owner has turned them on for a project of their own.
        if (parent := base.get("parent")) and not base["has_issues"]:
            self.parent = parent["full_name"]
        self._is_of_an_organisation = base["owner"]["type"] != "User"
        rights = head.get("permissions", {})  # an app's token has none of a person's
        self.may_push = rights.get("push", False) or not rights.get("pull")
        self.me = (await self._graphql(_VIEWER))["viewer"]["login"]

    async def _has_write_access(self, login: str) -> bool:
        path = f"{self._root}/collaborators/{quote(login, safe='')}/permission"
        try:
            return (await self.api.get(path))["permission"] in ("admin", "write")
        except ForgeFault as fault:
            if fault.status != 403:
                raise
        # Only a writer may ask that, and the owner of a fork is none. Anybody may ask who can be
        # given an issue: the writers, and an organisation's members who can only read.
        await self.api.text(f"{self._root}/assignees/{quote(login, safe='')}")
        return not self._is_of_an_organisation or await self._has_reviewed_as_a_writer(login)

    async def _has_reviewed_as_a_writer(self, login: str) -> bool:
        """A review tells anybody whether its author can push."""
        search = f"repo:{self.base.path} is:pr reviewed-by:{login}"
        found = await self._graphql(_REVIEWS, search=search, login=login)
        return any(
            review["authorCanPushToRepository"]
            for request in found["search"]["nodes"]
            for review in request["reviews"]["nodes"]
        )

    def _failing_part(self, log: str) -> str:
        before, error, after = log.rpartition("##[error]")
        return before + error + after.partition("\n")[0] if error else log

    async def pull_requests(self, branch: str) -> list[PullRequest]:
        return await self._listed(state="all", head=self._with_owner(branch))

    async def open_pull_requests(self) -> list[PullRequest]:
        return await self._listed(state="open")

    async def _listed(self, **query: str) -> list[PullRequest]:
        found = await self.api.pages(f"{self._root}/pulls", **query)
        return [
            _pull_request(each)
            for each in found
            if (each["head"]["repo"] or {}).get("full_name") == self.head.path
        ]

    def _with_owner(self, branch: str) -> str:
        return f"{self.head.path.partition('/')[0]}:{branch}"

    async def pull_request(self, number: int) -> PullRequest:
        return _pull_request(await self.api.get(f"{self._root}/pulls/{number}"))

    async def create(
        self, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest:
        fields = {"title": self.outgoing(title), "body": self.outgoing(body)}
        fields |= {"head": self._with_owner(branch), "base": base}
        if self.head.path != self.base.path:  # the owner alone may name both repositories
            fields["head_repo"] = self.head.path
        try:
            made = await self.api.send("POST", f"{self._root}/pulls", draft=draft, **fields)
        except ForgeFault as fault:
            if not draft or fault.status != 422:
                raise
            # Not every plan of GitHub's has drafts.
            made = await self.api.send("POST", f"{self._root}/pulls", **fields)
        return _pull_request(made)

    async def edit(self, request: PullRequest, title: str, body: str) -> None:
        path = f"{self._root}/pulls/{request.number}"
        await self.api.send("PATCH", path, title=self.outgoing(title), body=self.outgoing(body))

    async def set_draft(self, request: PullRequest, is_draft: bool) -> None:
        await self._graphql(_DRAFT if is_draft else _READY, id=request.id)

    async def enable_auto_merge(self, request: PullRequest) -> None:
        settings = await self.api.get(self._root)
        allowed = [method for key, method in _MERGE_METHODS.items() if settings.get(key)]
        await self._graphql(_AUTO_MERGE, id=request.id, method=[*allowed, "MERGE"][0])

    async def jobs_of(self, request: PullRequest) -> list[CiJob]:
        return await self.jobs_at(request.head)

    async def jobs_at(self, commit: str) -> list[CiJob]:
        root = f"{self._root}/commits/{commit}"
        try:
            checks = await self.api.pages(f"{root}/check-runs", "check_runs")
            runs = await self._runs_at(commit) if any(map(_is_of_actions, checks)) else []
        except ForgeFault as fault:
            if fault.status != 403:
                raise
            # A fine-grained token cannot be given the right to read a private repository's checks.
            runs = await self._runs_at(commit)
            checks = [check for run in runs for check in await self._jobs_as_checks(run)]
        workflows = {run["check_suite_id"]: run["name"] for run in runs}
        jobs: dict[str, CiJob] = {}
        for check in sorted(checks, key=lambda check: check["id"]):  # the latest run stays
            suite = (check["check_suite"] or check)["id"]
            name = " / ".join(filter(None, (workflows.get(suite), check["name"])))
            log = f"{self._root}/actions/jobs/{check['id']}/logs" if _is_of_actions(check) else ""
            state = _STATES.get(check["conclusion"]) or "skipped"
            jobs[name] = CiJob(name, state, check["html_url"] or "", str(suite), log)
        for status in await self.api.pages(f"{root}/status", "statuses"):
            name, state = status["context"], _STATES.get(status["state"]) or "skipped"
            jobs[name] = CiJob(name, state, status["target_url"] or "", name)
        return list(jobs.values())

    async def _runs_at(self, commit: str) -> list[Any]:
        return await self.api.pages(f"{self._root}/actions/runs", "workflow_runs", head_sha=commit)

    async def _jobs_as_checks(self, run: Any) -> list[Any]:
        jobs = await self.api.pages(f"{self._root}/actions/runs/{run['id']}/jobs", "jobs")
        origin = {"app": {"slug": _ACTIONS}, "check_suite": {"id": run["check_suite_id"]}}
        return [job | origin for job in jobs]

    async def threads(self, request: PullRequest) -> list[Thread]:
        reviews = await self.api.pages(f"{self._root}/pulls/{request.number}/reviews")
        given = [each for each in reviews if each["state"] not in ("PENDING", "DISMISSED")]
        lone = [_comment(each, "review") for each in given if each["body"]]
        lone += await self.issue_comments(request.number)
        threads = await self._line_threads(request.number) if reviews else []
        return threads + [Thread(comment.id, (comment,)) for comment in lone]

    async def _line_threads(self, number: int) -> list[Thread]:
        by_first: dict[int, list[Any]] = {}
        for each in await self.api.pages(f"{self._root}/pulls/{number}/comments"):
            by_first.setdefault(each.get("in_reply_to_id") or each["id"], []).append(each)
        states = await self._thread_states(number) if by_first else {}
        threads = []
        for comments in by_first.values():
            first = comments[0]
            if state := states.get(first["node_id"]):
                threads.append(
                    Thread(
                        state["id"],
                        tuple(_comment(each, "line") for each in comments),
                        state["isResolved"],
                        f"{first['path']}:{first['line']}" if first.get("line") else first["path"],
                        first["diff_hunk"],
                        state["isOutdated"],
                    )
                )
        return threads

    async def _thread_states(self, number: int) -> dict[str, Any]:
        """Return what GraphQL knows of each thread, by the id of its first comment."""
        states, after = {}, None
        while True:
            found = await self._query(_THREADS, number=number, after=after)
            page = found["pullRequest"]["reviewThreads"]
            for thread in page["nodes"]:
                for first in thread["comments"]["nodes"]:
                    states[first["id"]] = thread
            if not page["pageInfo"]["hasNextPage"]:
                return states
            after = page["pageInfo"]["endCursor"]

    async def comment(self, request: PullRequest, text: str, thread: Thread | None = None) -> None:
        if not (thread and thread.place):
            await self.comment_on_issue(request.number, text)
            return
        first = thread.comments[0].id.removeprefix("line-")
        path = f"{self._root}/pulls/{request.number}/comments/{first}/replies"
        await self.api.send("POST", path, body=self.outgoing(text))

    async def issues(self, labels: Sequence[str]) -> list[Issue]:
        query = {"labels": ",".join(labels)} if labels else {}
        found = await self.api.pages(f"{self._root}/issues", state="open", direction="asc", **query)
        return [_issue(each) for each in found if "pull_request" not in each]

    async def issue(self, number: int) -> Issue:
        found = await self.api.get(f"{self._root}/issues/{number}")
        if "pull_request" in found:
            raise ForgeFault(f"#{number} is a pull request. Give the number of an issue.", 404)
        return _issue(found)

    async def issue_comments(self, number: int) -> list[Comment]:
        found = await self.api.pages(f"{self._root}/issues/{number}/comments")
        return [_comment(each, "comment") for each in found]

    async def comment_on_issue(self, number: int, text: str) -> None:
        path = f"{self._root}/issues/{number}/comments"
        await self.api.send("POST", path, body=self.outgoing(text))

    async def labelling(self, number: int, label: str) -> Labelling | None:
        events = await self.api.pages(f"{self._root}/issues/{number}/events")
        labelled = [
            each
            for each in events
            if each["event"] == "labeled" and each["label"]["name"].casefold() == label.casefold()
        ]
        if not labelled:
            return None
        last = max(labelled, key=lambda each: seconds_of(each["created_at"]))
        edits = [each["created_at"] for each in events if each["event"] == "renamed"]
        edits.append((await self._query(_LAST_EDIT, number=number))["issue"]["lastEditedAt"])
        last_edit = max(map(seconds_of, edits))
        return Labelling(_login(last["actor"]), seconds_of(last["created_at"]), last_edit)


def _is_of_actions(check: Any) -> bool:
    return (check["app"] or {}).get("slug") == _ACTIONS


def _login(account: Any) -> str:
    return str(account["login"]) if account else ""


def _comment(found: Any, kind: str) -> Comment:
    """`kind` goes into the id, since each kind of comment is numbered by itself."""
    time = seconds_of(found.get("updated_at") or found.get("submitted_at"))
    author, body = _login(found["user"]), found["body"] or ""
    return Comment(f"{kind}-{found['id']}", author, body, time, found["html_url"])


def _issue(found: Any) -> Issue:
    return Issue(
        number=found["number"],
        title=found["title"],
        body=found["body"] or "",
        url=found["html_url"],
        author=_login(found["user"]),
        is_open=found["state"] == "open",
        labels=tuple(label["name"] for label in found["labels"]),
        comment_count=found["comments"],
    )


def _pull_request(found: Any) -> PullRequest:
    return PullRequest(
        number=found["number"],
        url=found["html_url"],
        id=found["node_id"],
        state="merged" if found["merged_at"] else found["state"],
        is_draft=found.get("draft", False),
        title=found["title"],
        body=found["body"] or "",
        branch=found["head"]["ref"],
        head=found["head"]["sha"],
        base=found["base"]["ref"],
        has_conflict=found.get("mergeable") is False,  # it is null until GitHub has tried
        merges_itself=bool(found.get("auto_merge")),
    )
