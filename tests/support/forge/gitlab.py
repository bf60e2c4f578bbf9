"""The parts of GitLab's REST API that tui-loop uses."""

from urllib.parse import unquote

from tests.support.forge.routes import Routes, route
from tests.support.forge.world import FORK, PROJECT, Job, Note, Refused

HOST = "gitlab.forge.test"
PAGE = f"https://{HOST}/{PROJECT}/-"
IDS = {PROJECT: 1, FORK: 2}
REQUEST = "projects/1/merge_requests/{}"
STATUSES = {"running": "running", "passed": "success", "failed": "failed"}
DRAFT = "Draft: "
CHILD = 100_000  # added to the id of a pipeline, it gives that of its child


def as_note(note, **more):
    found = {"id": note.id, "author": {"username": note.author}, "body": note.body}
    return found | {"updated_at": note.time, "system": False, "internal": note.is_internal} | more


def as_issue(issue):
    return {
        "iid": issue.number,
        "title": issue.title,
        "description": issue.body or None,
        "web_url": f"{PAGE}/issues/{issue.number}",
        "author": {"username": issue.author},
        "state": "opened" if issue.is_open else "closed",
        "labels": list(issue.labels),
        "user_notes_count": len(issue.notes),
    }


def as_request(pull):
    return {
        "id": 5000 + pull.number,
        "iid": pull.number,
        "web_url": f"{PAGE}/merge_requests/{pull.number}",
        "state": "opened" if pull.state == "open" else pull.state,
        "draft": pull.is_draft,
        "title": DRAFT + pull.title if pull.is_draft else pull.title,
        "description": pull.body or None,
        "source_project_id": IDS[pull.source],
        "source_branch": pull.branch,
        "target_branch": pull.base,
        "sha": pull.head,
        "has_conflicts": pull.has_conflict,
        "merge_when_pipeline_succeeds": pull.auto_merge,
    }


def id_of(login):
    return int(login.encode().hex(), 16)


def login_of(number):
    return bytes.fromhex(f"{int(number):x}").decode()


def as_job(job):
    found = {"id": job.id, "name": job.name, "status": STATUSES[job.state]}
    return found | {"allow_failure": False, "web_url": f"{PAGE}/jobs/{job.id}"}


class GitLab(Routes):
    prefix = "/api/v4/"

    def next_page(self, number):
        return {"X-Next-Page": str(number)}

    def rate_limit(self):
        self.request.headers["Retry-After"] = "1"
        raise Refused(429, "Retry later")

    def text(self, name):
        """Return a posted text. As on GitLab, a line that starts with a slash is run."""
        lines = self.fields[name].split("\n")
        self.world.commands += [line for line in lines if line.startswith("/")]
        return "\n".join(line for line in lines if not line.startswith("/")).strip()

    @route("GET user")
    def me(self):
        return {"id": id_of(self.world.me), "username": self.world.me}

    @route("GET users")
    def users(self):
        return [{"id": id_of(self.query["username"])}]

    @route("GET users/{}")
    def user(self, number):
        return {"bot": "bot" in login_of(number)}

    @route("GET projects/{}/members/all/{}")
    def member(self, project, number):
        if self.world.can_push(login_of(number), FORK if project == "2" else PROJECT):
            return {"access_level": 30}
        if login_of(number) in self.world.readers:
            return {"access_level": 20}
        raise Refused(404, "404 Not found")

    @route("GET projects/{}")
    def project(self, path):
        path, world = unquote(path), self.world
        if path not in world.repositories:
            raise Refused(404, "404 Project Not Found")
        found = {"id": IDS[path], "default_branch": "main"}
        if path == FORK:
            found["forked_from_project"] = {"id": 1, "path_with_namespace": PROJECT}
            found["mr_default_target_self"] = False
        return found

    @route("GET projects/1/merge_requests")
    def requests(self):
        found = [as_request(pull) for pull in self.world.pulls]
        for key in {"state", "source_branch"} & self.query.keys():
            found = [each for each in found if each[key] == self.query[key]]
        return self.page(found)

    @route("POST projects/{}/merge_requests")
    def create(self, project):
        fields, source = self.fields, FORK if project == "2" else PROJECT
        if source == FORK and fields.get("target_project_id") != 1:
            raise Refused(422, "The stand-in has merge requests only in the project")
        branches, title = (fields["source_branch"], fields["target_branch"]), fields["title"]
        texts = title.removeprefix(DRAFT), self.text("description"), title.startswith(DRAFT)
        return as_request(self.world.open_pull(source, *branches, *texts))

    def pipeline_at(self, commit):
        states = {job.state for job in self.world.latest_jobs(commit)}
        for state in ("running", "failed", "passed"):
            if state in states:
                number = list(self.world.jobs).index(commit) + 1
                return {"id": number, "project_id": 1, "sha": commit, "status": STATUSES[state]}
        return None

    @route(f"GET {REQUEST}")
    def merge_request(self, number):
        pull = self.world.pull(number)
        status = "ci_must_pass" if pull.is_approved else "not_approved"
        if self.world.is_mergeable(pull):
            status = "mergeable"
        more = {"head_pipeline": self.pipeline_at(pull.head), "detailed_merge_status": status}
        return as_request(pull) | more

    @route(f"PUT {REQUEST}")
    def edit(self, number):
        pull, title = self.world.pull(number), self.fields["title"]
        pull.title, pull.is_draft = title.removeprefix(DRAFT), title.startswith(DRAFT)
        if "description" in self.fields:
            pull.body = self.text("description")
        return as_request(pull)

    @route(f"PUT {REQUEST}/merge")
    def merge(self, number):
        world, pull = self.world, self.world.pull(number)
        if world.me not in world.writers:
            raise Refused(401, "401 Unauthorized")
        if self.fields.get("sha", pull.head) != pull.head:
            raise Refused(409, "SHA does not match HEAD of source branch")
        if self.fields.get("auto_merge") and not world.is_mergeable(pull):
            pull.auto_merge = True
        else:
            world.commands.append("merged at once")
            world.merge(pull)
        return as_request(pull)

    @route(f"GET {REQUEST}/discussions")
    def discussions(self, number):
        found = [{"id": "a1", "notes": [as_note(Note("me", "added 1 commit"), system=True)]}]
        for thread in self.world.pull(number).threads:
            more = {"resolved": thread.is_resolved}
            if thread.path:
                more["position"] = {"new_path": thread.path, "new_line": 1}
            notes = [as_note(note, **more) for note in thread.notes]
            found.append({"id": f"d{thread.notes[0].id}", "notes": notes})
        return self.page(found)

    @route(f"POST {REQUEST}/discussions/{{}}/notes")
    def reply(self, number, name):
        (thread,) = (t for t in self.world.pull(number).threads if name == f"d{t.notes[0].id}")
        thread.notes.append(Note(self.world.me, self.text("body")))
        return as_note(thread.notes[-1])

    @route(f"POST {REQUEST}/notes")
    def comment(self, number):
        return as_note(self.world.pull(number).say(self.world.me, self.text("body")).notes[0])

    @route("GET projects/1/pipelines")
    def pipelines(self):
        return list(filter(None, [self.pipeline_at(self.query["sha"])]))

    def jobs_in(self, pipeline):
        is_a_child, number = divmod(pipeline, CHILD)
        jobs = self.world.latest_jobs(list(self.world.jobs)[number - 1])
        return [job for job in jobs if job.is_in_a_child == is_a_child]

    @route("GET projects/1/pipelines/{}/jobs")
    def jobs(self, number):
        return self.page([as_job(job) for job in self.jobs_in(int(number))])

    @route("GET projects/1/pipelines/{}/bridges")
    def triggers(self, number):
        child = {"id": int(number) + CHILD, "project_id": 1}
        if not self.jobs_in(child["id"]):
            return []
        return [as_job(Job("child", "passed")) | {"downstream_pipeline": child}]

    @route("GET projects/1/jobs/{}/trace")
    def log(self, job):
        end = "section_end:2:step_script\r\x1b[0KPost job cleanup.\n"
        return f"section_start:1:step_script\r\x1b[0K{self.world.job(job).log}\n{end}"

    @route("GET projects/1/issues")
    def issues(self):
        found = [as_issue(each) for each in self.world.open_issues(self.query.get("labels", ""))]
        return self.page(found if self.query.get("sort") == "asc" else found[::-1])

    @route("GET projects/1/issues/{}")
    def issue(self, number):
        return as_issue(self.world.issue(number))

    @route("GET projects/1/issues/{}/discussions")
    def issue_discussions(self, number):
        """Each comment after the first is a reply to that, which the API of notes would omit."""
        issue = self.world.issue(number)
        threads = [[as_note(note) for note in issue.notes]]
        if issue.edited:
            edit = Note(issue.author, "changed the description", time=issue.edited)
            threads.append([as_note(edit, system=True)])
        return self.page([{"id": f"d{each[0]['id']}", "notes": each} for each in threads if each])

    @route("POST projects/1/issues/{}/notes")
    def comment_on_issue(self, number):
        notes = self.world.issue(number).notes
        notes.append(Note(self.world.me, self.text("body")))
        return as_note(notes[-1])

    @route("GET projects/1/issues/{}/resource_label_events")
    def label_events(self, number):
        return self.page(
            [
                {"action": "add", "label": {"name": name}}
                | {"user": {"username": note.author}, "created_at": note.time}
                for name, note in self.world.issue(number).labels.items()
            ]
        )
