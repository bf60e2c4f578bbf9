"""The parts of GitHub's REST and GraphQL APIs that tui-loop uses, on an Enterprise host."""

import re
import time
from urllib.parse import unquote

from tests.support.forge.routes import Routes, route
from tests.support.forge.world import FORK, PROJECT, Note, Refused

HOST = "github.forge.test"
PAGE = f"https://{HOST}/{PROJECT}"
REPO = f"repos/{PROJECT}"
CONCLUSIONS = {"running": None, "passed": "success", "failed": "failure"}


def as_comment(note):
    return {
        "id": note.id,
        "node_id": f"C_{note.id}",
        "user": {"login": note.author},
        "body": note.body,
        "updated_at": note.time,
        "html_url": f"{PAGE}#comment-{note.id}",
    }


def as_issue(issue):
    return {
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "html_url": f"{PAGE}/issues/{issue.number}",
        "user": {"login": issue.author},
        "state": "open" if issue.is_open else "closed",
        "labels": [{"name": name} for name in issue.labels],
        "comments": len(issue.notes),
    }


def as_pull(pull):
    return {
        "number": pull.number,
        "node_id": f"PR_{pull.number}",
        "html_url": f"{PAGE}/pull/{pull.number}",
        "state": "open" if pull.state == "open" else "closed",
        "merged_at": "2020-01-01T00:00:00Z" if pull.state == "merged" else None,
        "draft": pull.is_draft,
        "title": pull.title,
        "body": pull.body or None,
        "head": {"ref": pull.branch, "sha": pull.head, "repo": {"full_name": pull.source}},
        "base": {"ref": pull.base},
        "auto_merge": {"merge_method": "merge"} if pull.auto_merge else None,
    }


def as_job(job):
    found = {"id": job.id, "name": job.name, "conclusion": CONCLUSIONS[job.state]}
    return found | {"html_url": f"{PAGE}/actions/runs/7/job/{job.id}"}


class GitHub(Routes):
    prefix = r"/api/(v3/)?"

    def next_page(self, number):
        return {"Link": f'<https://{HOST}/api/v3/{self.request.path}?page={number}>; rel="next"'}

    def rate_limit(self):
        self.request.headers["X-RateLimit-Remaining"] = "0"
        self.request.headers["X-RateLimit-Reset"] = str(int(time.time()))
        if self.request.path == "graphql":
            return {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
        raise Refused(403, "API rate limit exceeded")

    @route("GET repos/{}/{}")
    def repository(self, owner, name):
        path, world = f"{owner}/{name}", self.world
        if path not in world.repositories:
            raise Refused(404, "Not Found")
        rights = {"pull": True, "push": world.can_push(world.me, path)}
        found = {"full_name": path, "default_branch": "main", "permissions": rights}
        if path == FORK:
            found |= {"parent": {"full_name": PROJECT}, "has_issues": False}
        return found | {"allow_merge_commit": True, "owner": {"type": "Organization"}}

    @route(f"GET {REPO}/collaborators/{{}}/permission")
    def permission(self, login):
        if self.world.me not in self.world.writers:
            raise Refused(403, "Must have push access to view collaborator permission.")
        return {"permission": "write" if unquote(login) in self.world.writers else "read"}

    @route(f"GET {REPO}/assignees/{{}}")
    def assignee(self, login):
        if unquote(login) not in self.world.writers | self.world.readers:
            raise Refused(404, "Not Found")

    @route(f"GET {REPO}/pulls")
    def pulls(self):
        state, head = self.query.get("state", "open"), self.query.get("head")
        found = [pull for pull in self.world.pulls if state in ("all", pull.state)]
        if head and ":" in head:  # GitHub ignores one that has no owner
            found = [p for p in found if head == f"{p.source.partition('/')[0]}:{p.branch}"]
        return self.page([as_pull(pull) for pull in found])

    @route(f"POST {REPO}/pulls")
    def create(self):
        fields = self.fields
        owner, _, branch = fields["head"].rpartition(":")
        source = FORK if FORK.startswith(f"{owner}/") else PROJECT
        if fields.get("head_repo", source) != source:
            raise Refused(422, "Validation Failed: head_repo")
        texts = fields["title"], fields["body"], fields.get("draft", False)
        return as_pull(self.world.open_pull(source, branch, fields["base"], *texts))

    @route(f"GET {REPO}/pulls/{{}}")
    def pull(self, number):
        pull = self.world.pull(number)
        return as_pull(pull) | {"mergeable": not pull.has_conflict}

    @route(f"PATCH {REPO}/pulls/{{}}")
    def edit(self, number):
        pull = self.world.pull(number)
        if len(self.fields["body"]) > 65_536:
            raise Refused(422, "Body is too long (maximum is 65536 characters)")
        pull.title, pull.body = self.fields["title"], self.fields["body"]
        return as_pull(pull)

    @route(f"GET {REPO}/pulls/{{}}/reviews")
    def reviews(self, number):
        reviews = []
        for thread in self.world.pull(number).threads:
            if thread.is_review or thread.path:  # a comment on a line is part of a review
                review = as_comment(thread.notes[0]) | {"state": "COMMENTED"}
                review["submitted_at"] = review.pop("updated_at")
                reviews.append(review if thread.is_review else review | {"body": ""})
        return self.page(reviews)

    def line_threads(self, number):
        return [thread for thread in self.world.pull(number).threads if thread.path]

    @route(f"GET {REPO}/pulls/{{}}/comments")
    def line_comments(self, number):
        found = []
        for thread in self.line_threads(number):
            first, *replies = thread.notes
            place = {"path": thread.path, "line": 1, "diff_hunk": "@@ -0,0 +1 @@\n+x"}
            found.append(as_comment(first) | place)
            found += (as_comment(note) | place | {"in_reply_to_id": first.id} for note in replies)
        return self.page(found)

    @route(f"POST {REPO}/pulls/{{}}/comments/{{}}/replies")
    def reply(self, number, first):
        (thread,) = (each for each in self.line_threads(number) if each.notes[0].id == int(first))
        thread.notes.append(Note(self.world.me, self.fields["body"]))
        return as_comment(thread.notes[-1])

    @route(f"GET {REPO}/issues")
    def issues(self):
        found = [as_issue(each) for each in self.world.open_issues(self.query.get("labels", ""))]
        if "labels" not in self.query:  # every pull request is an issue too
            found += (as_pull(pull) | {"pull_request": {}} for pull in self.world.pulls)
        return self.page(found if self.query.get("direction") == "asc" else found[::-1])

    @route(f"GET {REPO}/issues/{{}}")
    def issue(self, number):
        return as_issue(self.world.issue(number))

    @route(f"GET {REPO}/issues/{{}}/comments")
    def comments(self, number):
        if int(number) in self.world.issues:
            notes = self.world.issue(number).notes
        else:
            threads = self.world.pull(number).threads
            notes = [each.notes[0] for each in threads if not (each.path or each.is_review)]
        return self.page([as_comment(note) for note in notes])

    @route(f"POST {REPO}/issues/{{}}/comments")
    def comment(self, number):
        world, body = self.world, self.fields["body"]
        if int(number) not in world.issues:
            return as_comment(world.pull(number).say(world.me, body).notes[0])
        world.issue(number).notes.append(Note(world.me, body))
        return as_comment(world.issue(number).notes[-1])

    @route(f"GET {REPO}/issues/{{}}/events")
    def events(self, number):
        return self.page(
            [
                {"event": "labeled", "label": {"name": name}}
                | {"actor": {"login": note.author}, "created_at": note.time}
                for name, note in self.world.issue(number).labels.items()
            ]
        )

    @route(f"GET {REPO}/commits/{{}}/check-runs")
    def check_runs(self, commit):
        if not self.world.may_read_checks:
            raise Refused(403, "Resource not accessible by personal access token")
        origin = {"app": {"slug": "github-actions"}, "check_suite": {"id": 7}}
        found = [as_job(job) | origin for job in self.world.jobs_at(commit)[::-1]]
        return {"total_count": len(found), "check_runs": self.page(found)}

    @route(f"GET {REPO}/commits/{{}}/status")
    def statuses(self, commit):
        return {"state": "pending", "statuses": []}

    @route(f"GET {REPO}/actions/runs")
    def runs(self):
        run = {"id": int(self.query["head_sha"], 16), "check_suite_id": 7, "name": "CI"}
        return {"total_count": 1, "workflow_runs": [run]}

    @route(f"GET {REPO}/actions/runs/{{}}/jobs")
    def jobs(self, run):
        found = [as_job(job) for job in self.world.latest_jobs(f"{int(run):040x}")]
        return {"total_count": len(found), "jobs": self.page(found)}

    @route(f"GET {REPO}/actions/jobs/{{}}/logs")
    def log_address(self, job):
        self.request.headers["Location"] = f"/api/v3/logs/{job}"
        raise Refused(302, "Found")

    @route("GET logs/{}")
    def log(self, job):
        lines = [
            "\x1b[36;1mmake test\x1b[0m",  # a runner shows each command in colour
            *self.world.job(job).log.splitlines(),
            "##[error]Exit code 1.",
            "Post job cleanup.",
        ]
        return "".join(f"2026-01-01T00:00:00.0000000Z {line}\n" for line in lines)

    @route("POST graphql")
    def graphql(self):
        name = re.search(r"(?:query|mutation) (\w+)", self.fields["query"])[1]
        try:
            return {"data": self.operation(name, **self.fields["variables"])}
        except Refused as refused:
            return {"data": None, "errors": [{"message": refused.message}]}

    def operation(self, operation, /, number=0, after=None, **variables):
        world = self.world
        if operation == "Viewer":
            return {"viewer": {"login": world.me}}
        if operation == "LastEdit":
            return {"repository": {"issue": {"lastEditedAt": world.issue(number).edited}}}
        if operation == "Reviews":
            return {"search": {"nodes": self.reviewed_by(variables["login"])[:1]}}
        if operation == "Threads":
            return {"repository": {"pullRequest": {"reviewThreads": self.states(number, after)}}}
        pull = world.pull(variables["id"].removeprefix("PR_"))
        if operation != "AutoMerge":
            pull.is_draft = {"Draft": True, "Ready": False}[operation]
        elif world.me not in world.writers:
            raise Refused(200, "You do not have permission to enable auto-merge")
        elif world.is_mergeable(pull):
            raise Refused(200, "Pull request is in clean status")
        else:
            pull.auto_merge = True
        return {}

    def reviewed_by(self, login):
        review = {"authorCanPushToRepository": login in self.world.writers}
        return [
            {"reviews": {"nodes": [review]}}
            for pull in self.world.pulls
            for thread in pull.threads
            if (thread.is_review or thread.path) and thread.notes[0].author == login
        ]

    def states(self, number, after):
        threads, start = self.line_threads(number), int(after or 0)
        end = start + self.world.page_size
        nodes = [
            {"id": f"T_{each.notes[0].id}", "isResolved": each.is_resolved, "isOutdated": False}
            | {"comments": {"nodes": [{"id": f"C_{each.notes[0].id}"}]}}
            for each in threads[start:end]
        ]
        more = {"hasNextPage": end < len(threads), "endCursor": str(end)}
        return {"pageInfo": more, "nodes": nodes}
