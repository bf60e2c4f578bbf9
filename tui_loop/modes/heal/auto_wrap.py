"""Wrapping an app that the loop has built from nothing, as soon as it can be started."""

from __future__ import annotations

from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Failure, Job
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput
from tui_loop.files import write_atomic
from tui_loop.protocol.events import Committed, Event
from tui_loop.repo import contents, log, refs
from tui_loop.repo.commits import as_chore

SUBJECT = "tui-loop: make the app report its crashes"
_COMMITS_READ = 5000  # a longer history is no new project's


class AutoWrap:
    """Wraps the app once it can run. It does nothing after a task that wrote no Python or Swift."""

    def __init__(self, space: Workspace) -> None:
        self._space = space
        self._is_decided = not space.run.config.wrap
        self._is_new = False
        self._due = False
        space.run.subscribe(self._on_event)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, Committed):
            self._due |= any(path.endswith((".py", ".swift")) for path in event.files)

    async def if_runnable(self, *, at_the_end: bool = False) -> None:
        """Wrap the app if it can now be started.

        Call it between jobs, and at the end in case of a kill.
        """
        if self._is_decided or not (self._due or at_the_end):
            return
        has_committed, self._due = self._due, False
        await self._space.keep_current()
        self._is_new = self._is_new or await was_built_from_nothing(self._space)
        if not self._is_new:
            self._is_decided = has_committed
            return
        try:
            path = await self._entry_point()
        except OSError as error:
            self._is_decided, path = True, None
            self._space.run.notice(f"The app was not wrapped: {error}.", "warning")
        if path:
            self._is_decided = True
            await _wrap(self._space, path)

    async def _entry_point(self) -> str | None:
        from tui_loop.crash import entry, markers

        space = self._space
        files = entry.sources(space.project)
        if entry.wrapped(space.project, files):
            self._is_decided = True
            return None
        # A helper script does not make a Go or JavaScript project a Python app.
        if sum(path.endswith(markers.SUFFIXES) for path in files) * 2 < len(files):
            return None
        found = entry.candidates(space.project, files, space.run.config.run)
        if len(found) != 1:
            return None
        is_ours = await log.was_added_by_a_job(space.git, str(space.project / found[0]))
        return found[0] if is_ours else None


async def was_built_from_nothing(space: Workspace) -> bool:
    """Return whether the project had no code before the loop's first commit, and was never wrapped.

    Only the history is asked. So a wrap that the person has taken out stays out.
    """
    from tui_loop.crash.entry import is_source

    git, inside = space.git, space.git.inside(space.project) or "."
    commits = await log.latest_commits(git, _COMMITS_READ)
    ours = [commit.parents for commit in commits if commit.is_from_a_job]
    if (
        not ours
        or not ours[-1]
        or any(subject in (SUBJECT, as_chore(SUBJECT)) for _, subject, _ in commits)
    ):
        return False
    before = f"{ours[-1][0]}:{inside.removesuffix('.')}"
    files = await contents.files_in(git, before) if await refs.resolve(git, before) else []
    return not any(is_source(file.path) and file.size for file in files)


async def _wrap(space: Workspace, path: str) -> None:
    from tui_loop.crash import wrap

    async def put_in(_: Attempt) -> Failure | None:
        keeps_values = space.run.config.crash_values
        try:
            files = wrap.wrapped_files(space.project, path, keeps_values=keeps_values)
            for name, data in files.items():
                write_atomic(space.project / name, data)
        except (BadInput, OSError) as error:
            return Failure(str(error))
        return None

    run = space.run
    outcome = await converge(
        Job(
            space=space,
            item="wrap",
            label="wrap",
            title=f"Make {path} report its crashes",
            kind="wrap",
            steps=[put_in],
            subject=SUBJECT,
            waived=[
                "proof",
                "judge",
            ],  # no agent wrote this
            ladder=ladder(run.config)[:1],
            attempts=1,
        )
    )
    if outcome.passed:
        text = f"{path} now reports its crashes, and the next run offers to repair them."
        run.notice(f"{text} To undo that: tui-loop wrap --remove", summary=True)
        if note := wrap.note_on_inline_handler(space.project, path):
            run.notice(note, summary=True)
    else:
        run.notice(
            f"{path} was not wrapped, so it does not report its crashes; the run goes on without. "
            "Set wrap = false in tui-loop.toml to stop trying.",
            "warning",
            summary=True,
        )
