"""GitLab, hosted or self-managed, through `glab api`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any, Literal
from urllib.parse import quote

from tui_loop.forges.api import ForgeFault, seconds_of
from tui_loop.forges.base import Forge
from tui_loop.forges.model import CiJob, Comment, Issue, Labelling, PullRequest, Thread

_DEVELOPER = 30  # the lowest role that can push
_DRAFT = "Draft: "  # a title that starts so makes it a draft
_DRAFT_MARKS = re.compile(r"^(\s*(draft:|\[draft\]|\(draft\)))+\s*", re.IGNORECASE)
# GitLab runs a line such as /merge or /approve as a command of whoever posted it.
_QUICK_ACTION = re.compile(r"(?m)^(?=[ \t]*/)")
_WORD_JOINER = "\u2060"
_EDITS = ("changed the description", "changed title")
_RUNNING = ("pending", "preparing", "running", "waiting_for_resource", "waiting_for_callback")
_WAITS_FOR_PEOPLE = ("not_approved", "requested_changes", "discussions_not_resolved")
_REQUEST_STATES: dict[str, Literal["merged", "closed"]] = {"merged": "merged", "closed": "closed"}


class GitLab(Forge):
    program = "glab"
    login_words = ("config", "get", "token", "--host")
    templates = (".gitlab/merge_request_templates/default.md",)
    _base_id = 0
    _head_id = 0

    @property
    def _root(self) -> str:
        return f"projects/{self._base_id}"

    def _path_of(self, request: PullRequest) -> str:
        return f"{self._root}/merge_requests/{request.number}"

    def outgoing(self, text: str) -> str:
        return _QUICK_ACTION.sub(_WORD_JOINER, super().outgoing(text))

    async def connect(self) -> None:
        base = head = await self.api.get(f"projects/{quote(self.base.path, safe='')}")
        if self.head.path != self.base.path:
            head = await self.api.get(f"projects/{quote(self.head.path, safe='')}")
        self._base_id, self._head_id = base["id"], head["id"]
        self.default_branch = base["default_branch"]
        user = await self.api.get("user")
        self.me = user["username"]
        if (parent := base.get("forked_from_project")) and not base.get("mr_default_target_self"):
            self.parent = parent["path_with_namespace"]
        self.may_push = user.get("is_admin") or await self._is_developer(self._head_id, user["id"])

    async def _is_developer(self, project: int, user: int) -> bool:
        """A project's own `permissions` would leave out a role that an invited group gives."""
        try:
            member = await self.api.get(f"projects/{project}/members/all/{user}")
        except ForgeFault as fault:
            if fault.status != 404:
                raise
            return False
        return bool(member["access_level"] >= _DEVELOPER)

    async def _has_write_access(self, login: str) -> bool:
        for user in await self.api.get("users", username=login):
            if await self._is_developer(self._base_id, user["id"]):
                # A bot counts only if the person names it.
                return not (await self.api.get(f"users/{user['id']}")).get("bot")
        return False

    def _failing_part(self, log: str) -> str:
        script = re.split(r"section_end:\d+:step_script", log)[0]
        return re.sub(r"section_(start|end):\d+:\S+", "", script)

    async def pull_requests(self, branch: str) -> list[PullRequest]:
        return await self._listed(source_branch=branch)

    async def open_pull_requests(self) -> list[PullRequest]:
        return await self._listed(state="opened")

    async def _listed(self, **query: str) -> list[PullRequest]:
        found = await self.api.pages(f"{self._root}/merge_requests", **query)
        return [_pull_request(each) for each in found if each["source_project_id"] == self._head_id]

    async def pull_request(self, number: int) -> PullRequest:
        return _pull_request(await self.api.get(f"{self._root}/merge_requests/{number}"))

    async def create(
        self, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest:
        made = await self.api.send(
            "POST",
            f"projects/{self._head_id}/merge_requests",
            source_branch=branch,
            target_branch=base,
            target_project_id=self._base_id,
            title=_marked(self.outgoing(title), draft),
            description=self.outgoing(body),
        )
        return _pull_request(made)

    async def edit(self, request: PullRequest, title: str, body: str) -> None:
        title, body = _marked(self.outgoing(title), request.is_draft), self.outgoing(body)
        await self.api.send("PUT", self._path_of(request), title=title, description=body)

    async def set_draft(self, request: PullRequest, is_draft: bool) -> None:
        title = (await self.pull_request(request.number)).title
        await self.api.send("PUT", self._path_of(request), title=_marked(title, is_draft))

    async def enable_auto_merge(self, request: PullRequest) -> None:
        # With nothing to wait for, this call would merge at once.
        pipeline = await self._pipeline_of(request)
        status = (await self.api.get(self._path_of(request))).get("detailed_merge_status")
        is_running = pipeline and pipeline["status"] in ("created", *_RUNNING)
        if not is_running and status not in _WAITS_FOR_PEOPLE:
            raise ForgeFault("GitLab waits for no pipeline, approval or thread here.", 422)
        await self.api.send(
            "PUT",
            f"{self._path_of(request)}/merge",
            sha=request.head,
            auto_merge=True,
            merge_when_pipeline_succeeds=True,  # its name before GitLab 17.11
        )

    async def _pipeline_of(self, request: PullRequest) -> Any:
        """Return the pipeline of its newest commit. For a moment after a push, there is none."""
        pipeline = (await self.api.get(self._path_of(request))).get("head_pipeline")
        if not pipeline or pipeline["sha"] == request.head:
            return pipeline
        # A pipeline of merged results runs on a merge of that commit.
        path = f"projects/{pipeline['project_id']}/repository/commits/{pipeline['sha']}"
        return pipeline if request.head in (await self.api.get(path))["parent_ids"] else None

    async def jobs_of(self, request: PullRequest) -> list[CiJob]:
        pipeline = await self._pipeline_of(request)
        return await self._jobs(pipeline) if pipeline else []

    async def jobs_at(self, commit: str) -> list[CiJob]:
        newest_first = await self.api.get(f"{self._root}/pipelines", sha=commit)
        return await self._jobs(newest_first[0]) if newest_first else []

    async def _jobs(self, pipeline: Any, prefix: str = "") -> list[CiJob]:
        """Return the latest run of its jobs, and of the jobs of its child pipelines."""
        root, run = f"projects/{pipeline['project_id']}", str(pipeline["id"])
        jobs = []
        for job in await self.api.pages(f"{root}/pipelines/{run}/jobs"):
            log = f"{root}/jobs/{job['id']}/trace"
            jobs.append(CiJob(prefix + job["name"], _state_of(job), job["web_url"], run, log))
        for trigger in await self.api.pages(f"{root}/pipelines/{run}/bridges"):
            name, child = prefix + trigger["name"], trigger["downstream_pipeline"] or {}
            state = _state_of(trigger)
            if state != "skipped" and child.get("project_id") == pipeline["project_id"]:
                jobs += await self._jobs(child, f"{name} / ")
            else:
                jobs.append(CiJob(name, state, trigger["web_url"], run))
        return jobs

    async def threads(self, request: PullRequest) -> list[Thread]:
        threads = []
        for discussion in await self.api.pages(f"{self._path_of(request)}/discussions"):
            notes = [note for note in discussion["notes"] if _is_public_comment(note)]
            if not notes:
                continue
            position = notes[0].get("position") or {}
            place = [position.get("new_path"), position.get("new_line")]
            threads.append(
                Thread(
                    discussion["id"],
                    tuple(_comment(note, request.url) for note in notes),
                    bool(notes[0].get("resolved")),
                    ":".join(str(part) for part in place if part),
                )
            )
        return threads

    async def comment(self, request: PullRequest, text: str, thread: Thread | None = None) -> None:
        under = f"discussions/{thread.id}/notes" if thread else "notes"
        await self.api.send("POST", f"{self._path_of(request)}/{under}", body=self.outgoing(text))

    async def issues(self, labels: Sequence[str]) -> list[Issue]:
        query = {"labels": ",".join(labels)} if labels else {}
        found = await self.api.pages(f"{self._root}/issues", state="opened", sort="asc", **query)
        return list(map(_issue, found))

    async def issue(self, number: int) -> Issue:
        return _issue(await self.api.get(f"{self._root}/issues/{number}"))

    async def _notes(self, number: int) -> list[Any]:
        """Return an issue's notes, the oldest first. The API of notes leaves out threads."""
        discussions = await self.api.pages(f"{self._root}/issues/{number}/discussions")
        notes = [note for discussion in discussions for note in discussion["notes"]]
        return sorted(notes, key=lambda note: note["id"])

    async def issue_comments(self, number: int) -> list[Comment]:
        return [_comment(note) for note in await self._notes(number) if _is_public_comment(note)]

    async def comment_on_issue(self, number: int, text: str) -> None:
        await self.api.send("POST", f"{self._root}/issues/{number}/notes", body=self.outgoing(text))

    async def labelling(self, number: int, label: str) -> Labelling | None:
        events = await self.api.pages(f"{self._root}/issues/{number}/resource_label_events")
        added = [
            each
            for each in events
            if each["action"] == "add" and (each["label"] or {}).get("name") == label
        ]
        if not added:
            return None
        last = max(added, key=lambda each: seconds_of(each["created_at"]))
        # GitLab notes each edit itself, in English whatever the reader's language is.
        edits = [
            seconds_of(note["updated_at"])
            for note in await self._notes(number)
            if note["system"] and any(words in note["body"] for words in _EDITS)
        ]
        last_edit = max(edits, default=0)
        return Labelling(_login(last["user"]), seconds_of(last["created_at"]), last_edit)


def _marked(title: str, is_draft: bool) -> str:
    return _DRAFT + title if is_draft else title


def _state_of(job: Any) -> Literal["running", "passed", "failed", "skipped"]:
    if job["status"] == "success":
        return "passed"
    if job["status"] == "failed" and not job["allow_failure"]:
        return "failed"
    if job["status"] in _RUNNING:
        return "running"
    return "skipped"


def _is_public_comment(note: Any) -> bool:
    """An internal note is not for the public, and a commit or a pull request could repeat it."""
    return not (note["system"] or note.get("internal"))


def _login(account: Any) -> str:
    return str(account["username"]) if account else ""


def _comment(note: Any, page: str = "") -> Comment:
    url = f"{page}#note_{note['id']}" if page else ""
    time = seconds_of(note["updated_at"])
    return Comment(f"note-{note['id']}", _login(note["author"]), note["body"], time, url)


def _issue(found: Any) -> Issue:
    return Issue(
        number=found["iid"],
        title=found["title"],
        body=found["description"] or "",
        url=found["web_url"],
        author=_login(found["author"]),
        is_open=found["state"] == "opened",
        labels=tuple(found["labels"]),
        comment_count=found["user_notes_count"],
    )


def _pull_request(found: Any) -> PullRequest:
    return PullRequest(
        number=found["iid"],
        url=found["web_url"],
        id=str(found["id"]),
        state=_REQUEST_STATES.get(found["state"]) or "open",
        is_draft=found["draft"],
        title=_DRAFT_MARKS.sub("", found["title"]),
        body=found["description"] or "",
        branch=found["source_branch"],
        head=found["sha"] or "",
        base=found["target_branch"],
        has_conflict=found.get("has_conflicts", False),
        merges_itself=found.get("merge_when_pipeline_succeeds", False),
    )
