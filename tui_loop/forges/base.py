"""The forge protocol. A merge request of GitLab's is a pull request here."""

from __future__ import annotations

import functools
import inspect
import re
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, ClassVar

from tui_loop.forges.api import Api, ForgeFault
from tui_loop.forges.model import CiJob, Comment, Issue, Labelling, PullRequest, Repository, Thread
from tui_loop.repo import remotes
from tui_loop.repo.git import Git
from tui_loop.secret_filter import mask
from tui_loop.text import clean, one_line

_TIME_OF_A_LINE = re.compile(r"(?m)^\ufeff?\d{4}-\d\d-\d\dT\S+Z ")


def _refusing_odd_answers(method: Callable[..., Awaitable[Any]]) -> Callable[..., Awaitable[Any]]:
    """Have the method raise ForgeFault for an answer that lacks a field, or has another type."""

    @functools.wraps(method)
    async def checked(forge: Forge, *arguments: Any, **options: Any) -> Any:
        try:
            return await method(forge, *arguments, **options)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise ForgeFault(
                f"An answer of {forge.base.host} is not as its API describes it "
                f"({one_line(repr(error), 200)}). See that no proxy is in the way."
            ) from error

    return checked


class Forge(ABC):
    """One project on a forge. Call `connect` first. Any call may raise ForgeFault."""

    program: ClassVar[str]
    login_words: ClassVar[tuple[str, ...]]  # with a host, they print its token, with no network
    templates: ClassVar[tuple[str, ...]]  # where a pull request's template may be, in lower case

    def __init_subclass__(cls) -> None:
        """Check the answers in each call of the protocol, so that no forge has to."""
        for name in Forge.__abstractmethods__:
            if inspect.iscoroutinefunction(method := vars(cls).get(name)):
                setattr(cls, name, _refusing_odd_answers(method))

    def __init__(
        self, git: Git, base: Repository, head: Repository, tell: Callable[[str], None]
    ) -> None:
        """`base` has the issues and pull requests. Branches go to `head`, which may be a fork."""
        self.base = base
        self.head = head
        self.api = Api(git, self.program, base.host, tell)
        self.default_branch = ""
        self.may_push = True  # to `head`; also if the forge does not say
        self.me = ""  # the login that it acts as
        self.parent = ""  # the path of the project that `base` is a fork of, and contributes to
        self._writers: dict[str, bool] = {"": False}

    async def can_write(self, login: str) -> bool:
        """Return whether this account can write to the repository."""
        if login not in self._writers:
            try:
                self._writers[login] = await self._has_write_access(login)
            except ForgeFault as fault:
                if fault.status != 404:
                    raise
                self._writers[login] = False
        return self._writers[login]

    def forget_writers(self) -> None:
        """Have `can_write` ask again, since access may be taken away while a run waits."""
        self._writers = {"": False}

    async def base_for(self, git: Git, started_from: str) -> str:
        """Return the branch that a pull request is for: this one, if the forge has it."""
        has_it = await remotes.tip_on(git, self.base.remote, f"refs/heads/{started_from}")
        return started_from if has_it else self.default_branch

    async def log(self, job: CiJob) -> str:
        """Return the job's output, or a sentence that says why there is none."""
        if not job.log_path:
            return "Another service ran this job, and has its log."
        try:
            text = await self.api.text(job.log_path)
        except ForgeFault as fault:
            if fault.status not in (403, 404, 410):
                raise
            return f"The forge does not give out this job's log (status {fault.status})."
        return self._failing_part(_TIME_OF_A_LINE.sub("", clean(text)))

    def outgoing(self, text: str) -> str:
        """Return the text as it may be published. Every title, body and comment passes here."""
        return mask(clean(text))

    @abstractmethod
    async def connect(self) -> None:
        """Test the login, and learn `default_branch`, `may_push`, `me` and `parent`."""

    @abstractmethod
    async def _has_write_access(self, login: str) -> bool: ...

    @abstractmethod
    def _failing_part(self, log: str) -> str:
        """Return the log without the runner's cleaning up after the failure."""

    @abstractmethod
    async def pull_requests(self, branch: str) -> list[PullRequest]:
        """Return those from this branch of `head`, open or not, the newest first."""

    @abstractmethod
    async def open_pull_requests(self) -> list[PullRequest]:
        """Return the open ones from any branch of `head`."""

    @abstractmethod
    async def pull_request(self, number: int) -> PullRequest: ...

    @abstractmethod
    async def create(
        self, branch: str, base: str, title: str, body: str, *, draft: bool
    ) -> PullRequest: ...

    @abstractmethod
    async def edit(self, request: PullRequest, title: str, body: str) -> None: ...

    @abstractmethod
    async def set_draft(self, request: PullRequest, is_draft: bool) -> None: ...

    @abstractmethod
    async def enable_auto_merge(self, request: PullRequest) -> None:
        """Have the forge merge it once its rules are met. This call itself must never merge."""

    @abstractmethod
    async def jobs_of(self, request: PullRequest) -> list[CiJob]:
        """Return the latest run of each CI job of its newest commit."""

    @abstractmethod
    async def jobs_at(self, commit: str) -> list[CiJob]:
        """Return the latest run of each CI job of a commit of `base`."""

    @abstractmethod
    async def threads(self, request: PullRequest) -> list[Thread]:
        """Return its review threads, the summaries of its reviews, and its comments."""

    @abstractmethod
    async def comment(self, request: PullRequest, text: str, thread: Thread | None = None) -> None:
        """Add a comment. It goes in the thread, if the forge can put one there."""

    @abstractmethod
    async def issues(self, labels: Sequence[str]) -> list[Issue]:
        """Return the open issues that have all of these labels, the oldest first."""

    @abstractmethod
    async def issue(self, number: int) -> Issue: ...

    @abstractmethod
    async def issue_comments(self, number: int) -> list[Comment]: ...

    @abstractmethod
    async def comment_on_issue(self, number: int, text: str) -> None: ...

    @abstractmethod
    async def labelling(self, number: int, label: str) -> Labelling | None:
        """Return how the issue got this label, if it ever did."""
