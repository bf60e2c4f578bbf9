"""Reviewing each commit in the background, and acting on what is found."""

from __future__ import annotations

import asyncio
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from tui_loop.engine.folders.folder import Folder
from tui_loop.engine.tasks.proposal import require_closed_fences
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import Stop
from tui_loop.modes.review.endpoint import Endpoint
from tui_loop.modes.review.excerpt import excerpt
from tui_loop.modes.review.findings import NotReviewed, ReviewFinding, answer_schema
from tui_loop.modes.review.installed import InstalledReviewer
from tui_loop.plan.model import Plan
from tui_loop.protocol.events import Committed, Event, SessionStarted
from tui_loop.records import store
from tui_loop.repo import refs
from tui_loop.text import duration, head, listing, one_line, plural

STALE_AFTER = 24 * 3600
_THRESHOLD = 3  # high-confidence errors in one commit
_AT_ONCE = 2
_MOST_SHOWN = 20
_FIX_TITLE = "Fix the review findings on commit"
_FIX_ADVICE = "Check each first. If none is real, change nothing and say that it is already done."


class Review(store.Stored):
    """One commit's review.

    It stays on disk until its findings have reached the plan or a prompt.
    """

    commit: str
    item: str
    subject: str
    time: float
    may_add_task: bool
    findings: list[ReviewFinding] | None = None

    @property
    def name(self) -> str:
        return f"{self.commit[:7]} ({one_line(self.subject, 60)})"


@asynccontextmanager
async def reviewing(
    space: Workspace, show_plan: Callable[[Plan], None] = lambda _: None
) -> AsyncIterator[Reviewer | None]:
    """Review the commits made in the block, if the reviewer is on."""
    if not space.run.config.reviewer.enabled:
        yield None
        return
    reviewer = Reviewer(space, show_plan)
    try:
        await reviewer.start()
        yield reviewer
        await reviewer.wait_for_reviews()
    finally:
        await reviewer.close()


class Reviewer:
    def __init__(self, space: Workspace, show_plan: Callable[[Plan], None]) -> None:
        self._space = space
        self._run = space.run
        self._show_plan = show_plan
        cli = space.run.config.reviewer.cli
        self._model = InstalledReviewer(space.run, cli) if cli else Endpoint(space.run.config)
        self._is_closed = False
        self._folder = space.target.git.state_dir / "reviews"
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._flying: set[asyncio.Task[None]] = set()
        self._waited_for: set[asyncio.Task[None]] = set()
        self._unheard: list[Review] = []  # in the rolling summary, but in no prompt yet
        self._has_fixed = False
        self._reviewed = 0
        self._found = 0

    async def start(self) -> None:
        self._run.notice(f"Reviewer: {self._model}.")
        self._folder.mkdir(parents=True, exist_ok=True)
        for review in await self._left_over():
            if review.findings is None:
                self._launch(review)
            else:
                await self._act(review)
        self._space.target.after_landing(self._after_landing)
        self._run.subscribe(self._on_event)

    async def _after_landing(self, _: Folder, commit: Committed | None) -> None:
        if commit and not self._is_closed:
            await self._committed(commit)

    async def _left_over(self) -> list[Review]:
        reviews = []
        for path in self._folder.glob("*.json"):
            try:
                review = store.load_if_whole(path, Review)
            except store.NewerFile as error:
                self._run.notice(str(error), "warning")
                continue
            if review is None:
                path.unlink(missing_ok=True)
                continue
            if time.time() - review.time > STALE_AFTER:
                path.unlink()
                if review.findings is None:
                    self._run.notice(f"{review.name} was not reviewed within a day; dropping it.")
            elif await refs.is_ancestor(
                self._space.git, review.commit, await self._space.target.tip()
            ):
                reviews.append(review)  # else it waits for its own branch
        return sorted(reviews, key=lambda review: review.time)

    async def wait_for_reviews(self) -> None:
        """Wait a bounded time for the reviews in flight. Each review is waited for only once."""
        if waiting := self._flying - self._waited_for:
            wait = self._run.config.reviewer.wait
            self._waited_for = set(self._flying)
            self._run.notice(
                f"Waiting up to {duration(wait)} for {plural(len(waiting), 'review')}."
            )
            await asyncio.wait(waiting, timeout=wait)

    async def close(self) -> None:
        self._is_closed = True
        if self._reviewed:
            counts = plural(self._reviewed, "commit"), plural(self._found, "finding")
            self._run.notice("The reviewer read {}: {}.".format(*counts), summary=True)
        if unfinished := [task for task in self._flying if task.cancel()]:
            text = f"{plural(len(unfinished), 'commit')} not reviewed yet; the next run goes on."
            self._run.notice(text, "warning", summary=True)
            await asyncio.wait(unfinished)
        await self._model.close()

    async def _committed(self, commit: Committed) -> None:
        if not commit.files:
            return
        plan_guard = self._space.plan_guard
        task = plan_guard.plan.by_key.get(commit.item) if plan_guard else None
        is_fix = _FIX_TITLE in commit.subject or (task is not None and _FIX_TITLE in task.title)
        self._has_fixed |= is_fix
        # A fix adds no task, nor does a repair that a fix may have caused: so reviews cannot loop.
        may_add_task = not is_fix and (task is not None or not self._has_fixed)
        review = Review(commit.commit, commit.item, commit.subject, time.time(), may_add_task)
        self._save(review)
        self._launch(review)

    def _launch(self, review: Review) -> None:
        task = asyncio.ensure_future(self._review(review))
        self._flying.add(task)
        task.add_done_callback(self._flying.discard)

    def _path(self, review: Review) -> Path:
        return self._folder / f"{review.commit}.json"

    def _save(self, review: Review) -> None:
        with suppress(OSError):  # the run's own record reports a full disk
            store.save(self._path(review), review, sync=False)

    def _forget(self, review: Review) -> None:
        with suppress(OSError):
            self._path(review).unlink()

    def _warn(self, review: Review, text: str) -> None:
        self._run.notice(text, "warning", item=review.item, summary=True)

    async def _review(self, review: Review) -> None:
        try:
            async with self._turns:
                review.findings = await self._ask(review)
            if review.findings:
                self._save(review)
        except Exception as error:  # whatever went wrong, it must not read as a clean review
            why = one_line(str(error), 400).rstrip(".")
            self._warn(review, f"{review.name} was not reviewed: {why}.")
        if review.findings is None:
            self._forget(review)
            return
        self._reviewed += 1
        self._found += len(review.findings)
        count = plural(len(review.findings), "finding")
        self._run.notice(f"Review of {review.name}: {count}.", item=review.item)
        for finding in review.findings[:_MOST_SHOWN]:
            rating = f"{finding.severity}, {finding.confidence} confidence"
            if _is_grave(finding):
                self._warn(review, f"Review of {review.commit[:7]} ({rating}): {finding}")
            else:
                self._run.notice(f"  {finding} ({rating})", item=review.item)
        await self._act(review)

    async def _ask(self, review: Review) -> list[ReviewFinding] | None:
        """Return the model's findings, or None for a commit that has no code in it."""
        space = self._space
        sent = await excerpt(space.git, review.commit)
        if sent.left_out and not sent.text:
            raise NotReviewed(f"nothing could be sent: {listing(sent.left_out, 5)}")
        if not sent.text:
            return None
        if sent.left_out:
            self._warn(
                review, f"Left out of the review of {review.name}: {listing(sent.left_out)}."
            )
        about = head(space.plan_guard.plan.description, 4000) if space.plan_guard else ""
        prompt = self._run.prompts.render(
            "review",
            description=about,
            subject=one_line(review.subject, 300),
            changes=sent.text,
            schema=json.dumps(answer_schema()),
        )
        return await self._model.review(prompt)

    async def _act(self, review: Review) -> None:
        rest = review.findings or []
        grave = list(filter(_is_grave, rest))
        if len(grave) >= _THRESHOLD and await self._add_task(review, grave):
            rest = review.findings = [finding for finding in rest if not _is_grave(finding)]
            self._save(review)
        if not rest:
            self._forget(review)
            return
        rest = sorted(rest, key=_is_grave, reverse=True)[:_MOST_SHOWN]
        said = "; ".join(f"{finding} ({finding.confidence} confidence)" for finding in rest)
        self._space.shared.earlier.append(
            f"A reviewer's doubts on {review.name}: {one_line(said, 3000)}"
        )
        self._unheard.append(review)

    async def _add_task(self, review: Review, grave: list[ReviewFinding]) -> bool:
        space, plan_guard = self._space, self._space.plan_guard
        errors = f"{plural(len(grave), 'error')} in {review.name}"
        if plan_guard is None or not review.may_add_task:
            why = "it follows a fix for review findings" if plan_guard else "there is no plan"
            self._warn(review, f"The reviewer sees {errors}. No task is added, as {why}.")
            return False
        while plan_guard.in_editor:
            await asyncio.sleep(0.05)
        title = f"{_FIX_TITLE} {review.commit[:7]}"
        body = "\n".join([*map(str, grave[:_MOST_SHOWN]), _FIX_ADVICE])
        try:
            if all(task.title != title for task in plan_guard.current().tasks):
                require_closed_fences(plan_guard.file)
                plan_guard.edit(lambda file: file.add_bugs([(title, body)]))
                space.note_plan_edit()
        except (Stop, OSError) as error:
            self._warn(review, f"The reviewer sees {errors}, but no task could be added: {error}")
            return False
        self._show_plan(plan_guard.plan)
        self._warn(review, f"The reviewer sees {errors}; a task is added under Bugs.")
        return True

    def _on_event(self, event: Event) -> None:
        if isinstance(event, SessionStarted) and event.role == "worker":
            while self._unheard:
                self._forget(self._unheard.pop())


def _is_grave(finding: ReviewFinding) -> bool:
    return (finding.severity, finding.confidence) == ("error", "high")
