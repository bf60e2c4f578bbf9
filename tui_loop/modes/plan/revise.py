"""`revise`: a follow-up commit on a task that has landed, from the person's note."""

from __future__ import annotations

from pathlib import Path

from tui_loop.engine.job import steps
from tui_loop.engine.job.converge import converge
from tui_loop.engine.job.job import Attempt, Job
from tui_loop.engine.job.message import subject_for
from tui_loop.engine.job.starting_checks import ready_to_commit
from tui_loop.engine.run.run import Run
from tui_loop.engine.tasks import briefing
from tui_loop.engine.tasks.board import TaskDisplay
from tui_loop.engine.tasks.jobs import choice_for
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.turn.request import ladder
from tui_loop.engine.workspace.startup import open_workspace
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.errors import BadInput, Stop
from tui_loop.modes.plan import past
from tui_loop.modes.plan.past import TaskCommit
from tui_loop.modes.plan.undo import require_all_landed
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.labels import boxes_called
from tui_loop.protocol.events import REVISE
from tui_loop.repo import follow_ups
from tui_loop.repo.git import Git
from tui_loop.text import head, one_line


async def commit_to_revise(git: Git, state_dir: Path, file: PlanFile, label: str) -> TaskCommit:
    """Return the commit of the task with this label. Raises `BadInput` if it has none."""
    boxes = boxes_called(file.read(), label)
    name = select.label_of(boxes)
    if not (done := [box for box in boxes if box.state == "done"]):
        raise BadInput(
            f"Task {name} is not done, so it cannot be revised yet. To run it with a note: "
            f"tui-loop redo {name} -m NOTE"
        )
    if landed := await past.commit_of(git, state_dir, file, done):
        return landed
    raise BadInput(
        f"No commit of tui-loop's on this branch ticked task {name}, so there is nothing to "
        "revise. Add a task that makes the change."
    )


async def run_revise(run: Run, file: PlanFile, label: str, note: str) -> str:
    run.record.covers_only_a_part()
    TaskDisplay(run).show(file.read())
    space = await open_workspace(run, file, fill=False)
    await require_all_landed(space, "revised")
    landed = await commit_to_revise(run.git, run.record.folder.parents[1], file, label)
    job = await _revision(space, file, landed, note)
    await check_agents(run, job.rungs[:1])
    await ready_to_commit(space)
    outcome = await converge(job)
    if outcome.failure:
        raise Stop(f"Task {job.label} was not revised, and stays done. {outcome.failure.reason}.")
    if outcome.last and outcome.last.commit:
        return f"Task {job.label} is revised in {outcome.last.commit[:7]}."
    return f"Task {job.label} is revised."


async def _revision(space: Workspace, file: PlanFile, landed: TaskCommit, note: str) -> Job:
    run, plan, tasks = space.run, file.read(), landed.tasks
    commits = await past.with_follow_ups(run.git, landed.id)
    title = f"Revise: {one_line(select.title_of(plan, tasks), 150)}"
    task = head(briefing.brief(plan, tasks), 100_000)
    description = briefing.cut(
        space, plan.description, steps.DESCRIPTION_KEPT, "The plan's description"
    )

    def prompt(attempt: Attempt) -> str:
        return run.prompts.render(
            "revise",
            description=description,
            label=landed.label,
            task=task,
            commits="\n".join(f"- {each.id} {each.subject}" for each in commits),
            note=note,
            feedback=steps.feedback_text(attempt),
            orders=steps.orders_text(space),
        )

    def background() -> str:
        return run.prompts.render(
            "judge-background", description=description, section="", ancestors="", ruled_out=""
        ).strip()

    async def describe(attempt: Attempt) -> None:
        attempt.notes.append(f"The person asked: {one_line(note, 1000)}")

    return Job(
        space=space,
        kind="revise",
        item=f"{REVISE}{commits[-1].id}",  # so a second try takes the place of a failed one
        label=landed.label,
        title=title,
        brief=(
            f"{title}\nMake this change: {note}\n\nIt revises the task below, which is committed "
            f"already. Where the two disagree, the change wins.\n\n{task}"
        ),
        background=background,
        steps=[steps.session(prompt), describe],
        narrows_tests=True,
        title_has_prefix=True,
        subject=subject_for(run.config, landed.label, title, has_prefix=True),
        revises=follow_ups.reference_to(commits[0]),
        ladder=ladder(run.config, choice_for(run.config, tasks[0])),
    )
