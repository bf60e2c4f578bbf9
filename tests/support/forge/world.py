"""What the stand-in forge holds, and what it does by itself: CI, conflicts and auto-merge."""

import itertools
import subprocess
import threading
from dataclasses import dataclass, field
from datetime import UTC, datetime

PROJECT, FORK = "team/project", "me/project"
TOKEN = "dummy-token"  # it signs in as `World.me`
_IDS = itertools.count(1000)
_GIT = {"PATH": "/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM": "1"} | {
    f"GIT_{role}_{part}": "forge" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


class Refused(Exception):
    def __init__(self, status, message):
        self.status, self.message = status, message


def new_id():
    return next(_IDS)


def now():
    return datetime.now(UTC).isoformat().replace("+00:00", "Z")


@dataclass
class Note:
    author: str
    body: str
    id: int = field(default_factory=new_id)
    time: str = field(default_factory=now)
    is_internal: bool = False  # on GitLab


@dataclass
class Thread:
    """With a path it is about a line. Otherwise it is a review's summary, or a comment."""

    notes: list
    path: str = ""
    is_review: bool = False
    is_resolved: bool = False


@dataclass
class Job:
    name: str
    state: str  # running, passed or failed
    log: str = ""
    is_in_a_child: bool = False  # of GitLab's pipeline
    id: int = field(default_factory=new_id)


@dataclass
class Issue:
    number: int
    title: str
    body: str
    author: str
    is_open: bool = True
    labels: dict = field(default_factory=dict)  # each with a Note of who gave it, and when
    notes: list = field(default_factory=list)
    edited: str | None = None

    def label(self, name, by="maintainer"):
        self.labels[name] = Note(by, name)


@dataclass
class Pull:
    number: int
    source: str
    branch: str
    base: str
    title: str
    body: str
    is_draft: bool
    state: str = "open"
    head: str = ""
    has_conflict: bool = False
    auto_merge: bool = False
    is_approved: bool = False
    threads: list = field(default_factory=list)
    compared: tuple = ()

    def say(self, author, body, **kind):
        self.threads.append(Thread([Note(author, body)], **kind))
        return self.threads[-1]

    @property
    def notes(self):
        return [note for thread in self.threads for note in thread.notes]


class World:
    def __init__(self, repositories):
        """`repositories` has a bare repository's folder for each path."""
        self.repositories = repositories
        self.lock = threading.RLock()
        self.me = "me"
        self.writers = {"me", "maintainer"}  # of PROJECT
        self.readers = {"reader"}  # members of its organisation or group
        self.may_read_checks = True  # a fine-grained token of GitHub's may not
        self.issues = {}
        self.pulls = []  # the newest first
        self.jobs = {}  # by commit, with those that were run again
        self.ci = lambda commit: []  # gives the jobs of a commit that is new
        self.team = lambda pull: None  # what people do; it is called at each request
        self.page_size = 2  # at most, so that short lists have pages too
        self.limited = 0  # so many of the next requests meet a rate limit
        self.failing = []  # patterns of "METHOD path" that get a 502
        self.requests = []
        self.commands = []  # the quick actions that GitLab has run
        self._numbers = itertools.count(101)

    def git(self, *words, repository=PROJECT):
        command = ["git", "--git-dir", str(self.repositories[repository]), *words]
        return subprocess.run(command, capture_output=True, text=True, env=_GIT)

    def tip(self, branch, repository=PROJECT):
        loose = self.repositories[repository] / "refs/heads" / branch
        if loose.is_file():
            return loose.read_text().strip()
        found = self.git("rev-parse", "-q", "--verify", f"heads/{branch}", repository=repository)
        return found.stdout.strip()

    def can_push(self, login, repository):
        return login in self.writers if repository == PROJECT else login == self.me

    def add_issue(self, number, title, body="", labels=(), author="reporter"):
        issue = Issue(number, title, body, author)
        for label in labels:
            issue.label(label)
        self.issues[number] = issue
        return issue

    def issue(self, number):
        if int(number) not in self.issues:
            raise Refused(404, "Not Found")
        return self.issues[int(number)]

    def open_issues(self, labels):
        wanted = set(filter(None, labels.split(",")))
        return [i for _, i in sorted(self.issues.items()) if i.is_open and wanted <= set(i.labels)]

    def pull(self, number):
        for pull in self.pulls:
            if pull.number == int(number):
                return pull
        raise Refused(404, "Not Found")

    def open_pull(self, source, branch, base, title, body, is_draft):
        if not (self.tip(branch, source) and self.tip(base)):
            raise Refused(422, "Validation Failed: no such branch")
        if any((p.source, p.branch, p.state) == (source, branch, "open") for p in self.pulls):
            raise Refused(422, "A pull request already exists")
        pull = Pull(next(self._numbers), source, branch, base, title, body, is_draft)
        self.pulls.insert(0, pull)
        self._look_at(pull)
        return pull

    def jobs_at(self, commit):
        if commit not in self.jobs:
            self.jobs[commit] = self.ci(commit)
        return self.jobs[commit]

    def latest_jobs(self, commit):
        return list({job.name: job for job in self.jobs_at(commit)}.values())

    def job(self, number):
        (job,) = (j for jobs in self.jobs.values() for j in jobs if j.id == int(number))
        return job

    def is_mergeable(self, pull):
        is_green = all(job.state == "passed" for job in self.latest_jobs(pull.head))
        return is_green and pull.is_approved and not (pull.is_draft or pull.has_conflict)

    def advance(self):
        for pull in self.pulls[::-1]:
            if pull.state == "open":
                self._look_at(pull)
                self.team(pull)
                if pull.auto_merge and self.is_mergeable(pull):
                    self.merge(pull)

    def _look_at(self, pull):
        tips = self.tip(pull.base), self.tip(pull.branch, pull.source)
        if tips != pull.compared:
            if pull.source != PROJECT:
                self.git("fetch", str(self.repositories[pull.source]), pull.branch)
            pull.compared, pull.head = tips, tips[1]
            pull.has_conflict = self.git("merge-tree", "--write-tree", *tips).returncode == 1

    def merge(self, pull):
        self._look_at(pull)
        if pull.has_conflict:
            return
        base, head = pull.compared
        tree = self.git("merge-tree", "--write-tree", base, head).stdout.strip()
        made = self.git("commit-tree", tree, "-p", base, "-p", head, "-m", pull.title)
        self.git("update-ref", f"refs/heads/{pull.base}", made.stdout.strip(), base)
        pull.state = "merged"
        for number, issue in self.issues.items():
            if f"Closes #{number}" in pull.body.splitlines():
                issue.is_open = False
