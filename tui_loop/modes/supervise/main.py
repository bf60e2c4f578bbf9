"""The supervised loop: Planner, approval, Executor, checks, and back to the Planner."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from tui_loop.engine.folders.rounds import check_commit
from tui_loop.engine.job.branch import Branch, Offer
from tui_loop.engine.job.starting_checks import set_up_checks, starting_checks
from tui_loop.engine.run.run import Run
from tui_loop.engine.turn.agents import check_agents
from tui_loop.engine.workspace.startup import use_an_identity
from tui_loop.errors import SetupFault
from tui_loop.modes.supervise import accounts, loops, sessions, timeline, worktree
from tui_loop.modes.supervise.answers import PlannerDecision
from tui_loop.modes.supervise.context import SuperviseContext
from tui_loop.modes.supervise.cycle import Cycle
from tui_loop.modes.supervise.person import Person
from tui_loop.modes.supervise.task import LOCK, OVER, CycleRecord, SupervisedTask, folder_of, load
from tui_loop.process.watchdog import watched
from tui_loop.protocol.events import Board, OnBranch, Option, StateChanged
from tui_loop.records import lock
from tui_loop.repo import refs
from tui_loop.text import clean, listing, one_line, plural, trim

_MOST_REFUSALS = 3
_FOLLOW_UP = Option("follow-up", "Follow up", "f", "Your message to the Planner")


@dataclass(frozen=True, slots=True)
class SuperviseOptions:
    """What the command line asks of this run."""

    amend: Callable[[SupervisedTask], None]
    approve: bool = False


async def supervise(run: Run, task: SupervisedTask, options: SuperviseOptions) -> str:
    """Start the task, or carry it on if it has an id."""
    is_new = not task.id
    task = replace(task, id=task.id or run.record.id)
    folder = folder_of(run.git.state_dir, task.id)
    # A watchdog holds the lock too, until a killed run's sessions are ended.
    with lock.held(folder / LOCK, "supervise") as descriptor, watched([descriptor]):
        if not is_new:
            task = load(folder)
        options.amend(task)
        task.save(run.git.state_dir)
        run.record.resumes_with(
            "supervise", "--resume", task.id, series=task.id, description=task.text
        )
        run.set_resume_command(task.resume_command)
        run.emit(Board(timeline.board(task)))
        run.emit(OnBranch(task.branch))
        try:
            return await Supervisor(await _set_up(run, task), options).run()
        finally:
            for line in timeline.cost_by_role(task):
                run.notice(line, summary=True)


async def _set_up(run: Run, task: SupervisedTask) -> SuperviseContext:
    await check_agents(run, [task.planner.choice, task.executor.choice])
    await accounts.introduce(run, task)
    await use_an_identity(run)
    if task.step not in OVER and any(cycle.commit for cycle in task.cycles):
        await _require_branch(run, task)
    branch = Branch(run, task.branch, worktree.path_of(run, task))
    if task.step in OVER:
        await _catch_up(run, task, branch)
    space = await worktree.open_for(run, task, branch)
    run.notice(f"Working on {task.branch}, in {space.project}; approval: {task.approval}.")
    await set_up_checks(space)
    changes = (await worktree.unfinished(space)).changes
    if changes.paths or changes.held:  # the starting checks may commit, and so reset the worktree
        names = listing([*changes.paths, *changes.held], 5)
        run.notice(f"The worktree's uncommitted changes are the task's unfinished work: {names}.")
        space.checks.memory.load_last_results(space.clean.checks.commands)
    else:
        await starting_checks(space)
    task.messages += run.take_messages()
    return SuperviseContext(run, task, space, branch)


async def _catch_up(run: Run, task: SupervisedTask, branch: Branch) -> None:
    """Give a task that was merged today's code, for a follow-up."""
    if not (moved := await branch.catch_up()):
        return
    old, tip = moved
    run.notice(f"{branch.name} was merged, so it goes on from today's code, at {tip[:7]}.")
    task.news.append(
        "# The code has changed\n\nThe task's work was merged, and the worktree now has the "
        f"person's newer commits ({old[:7]}..{tip[:7]}). Read files again before you rely on "
        "them, and tell the Executor to do so."
    )
    task.save(run.git.state_dir)


async def _require_branch(run: Run, task: SupervisedTask) -> None:
    """Raise SetupFault if the task's branch is gone, and with it the task's commits."""
    last = next(cycle.commit for cycle in reversed(task.cycles) if cycle.commit)
    has_branch = await refs.has_branch(run.git, task.branch)
    if not has_branch and not await refs.is_ancestor(run.git, last, "HEAD"):
        raise SetupFault(
            f"The task's branch is gone. Bring it back with 'git branch {task.branch} {last[:12]}'."
        )


class Supervisor:
    def __init__(self, context: SuperviseContext, options: SuperviseOptions) -> None:
        self._context = context
        self._task = context.task
        self._may_resolve = options.approve and context.task.step in OVER
        self._person = Person(context, options.approve)

    async def run(self) -> str:
        context, task = self._context, self._task
        steps = {
            "plan": self._plan,
            "approve": self._approve,
            "question": self._person.answer,
            "execute": self._execute,
            "check": self._execute,
            "verify": self._verify,
            "offer": self._offer,
        }
        if task.step == "finished" and not task.messages:
            task.step = "offer"
        context.run.subscribe(context.note_event)
        with context.run.controls.handled_by(self._person.take):
            while task.step != "finished" or task.messages:
                self._apply_messages()
                await steps[task.step]()
        commits = plural(sum(bool(cycle.commit) for cycle in task.cycles), "commit")
        return f"The task is done: {plural(len(task.cycles), 'cycle')}, {commits}."

    def _apply_messages(self) -> None:
        """Act on the person's messages.

        One overrides a decision not yet acted on, and reopens a task.
        """
        context, task = self._context, self._task
        if not task.messages or task.step in ("plan", "check"):
            return
        entry, news = context.entry, ""
        if task.step == "execute" and entry.base:
            return  # half done: the Planner hears of it with the report
        if task.step in OVER:
            task.follow_up, news = True, "# The task was finished, and the person has reopened it"
        elif task.step == "question":
            entry.state, entry.approval = "done", "\n\n".join(task.messages)
        else:
            entry.state, entry.approval = "skipped", "Set aside for your message."
            news = "# Your last answer was not acted on, because the person wrote"
        context.move("plan", news)

    async def _plan(self) -> None:
        context, run, task = self._context, self._context.run, self._task
        await run.between_jobs()
        if task.refusals >= _MOST_REFUSALS and not task.messages:
            task.refusals = 0
            failure = context.entry.failure
            why = f"the Planner's last {_MOST_REFUSALS} answers led to no work. {failure}"
            raise context.pause(why.strip(), '(--message "..." writes to the Planner)')
        if not task.entries or context.entry.kind != "planning":
            task.entries.append(CycleRecord(f"step-{len(task.entries) + 1}", len(task.cycles) + 1))
        entry = context.entry
        if task.messages:
            task.refusals, task.loops_seen = 0, len(task.cycles)
        task.news += [f"# A message from the person\n\n{message}" for message in task.messages]
        entry.heard, task.messages = [*entry.heard, *task.messages], []
        context.save()
        context.show(running=True)
        prompt = run.prompts.render(
            "supervise-decide",
            news="\n\n".join(task.news),
            cycles=len(task.cycles),
            most=self._most_cycles,
            plan_first=self._needs_plan,
        )
        async with worktree.only_read(context.space, task):
            answer = await sessions.ask(
                context, task.planner, prompt, PlannerDecision, self._objection
            )
        if answer.value is None:
            raise context.pause(f"the Planner did not decide. {one_line(answer.problem, 600)}")
        self._note(answer.value)

    @property
    def _most_cycles(self) -> int:
        return self._task.max_cycles or self._context.run.config.supervise.max_cycles

    @property
    def _needs_plan(self) -> bool:
        return self._task.approval == "plan-first" and not self._task.plan_approved

    def _objection(self, decision: PlannerDecision) -> str | None:
        if not decision.text:
            return f"the status {decision.status} needs a `{decision.needed_field}`"
        if self._needs_plan and decision.status in ("continue", "done"):
            return "no plan is approved yet; answer plan_ready, with the plan in `question`"
        return None

    def _note(self, decision: PlannerDecision) -> None:
        context, task, entry = self._context, self._task, self._context.entry
        entry.text, entry.reasoning = decision.text, decision.reasoning_summary.strip()
        task.news = []
        task.executor.must_hand_off |= decision.request_executor_rollover
        if decision.status == "continue":
            entry.kind, entry.skills, task.refusals = "cycle", decision.use_skills, 0
            context.move("approve")
        elif decision.status == "plan_ready":
            entry.kind, task.refusals = "plan", task.refusals + 1
            context.move("approve")
        elif decision.status == "done":
            entry.kind = "done"
            context.move("verify")
        else:
            entry.kind = "question"
            context.move("question")
        if entry.reasoning:
            context.run.notice(f"The Planner: {one_line(entry.reasoning, 400)}", item=entry.id)

    async def _approve(self) -> None:
        context, task, entry = self._context, self._task, self._context.entry
        if entry.kind == "cycle" and entry.number > self._most_cycles:
            why = f"the cap of {plural(self._most_cycles, 'cycle')} is reached."
            raise context.pause(why, f"--max-cycles {len(task.cycles) * 2}")
        if entry.kind == "cycle" and not entry.may_repeat and not entry.heard:
            entry.may_repeat = loops.repeats(entry.text, task.cycles)
            if entry.may_repeat:
                raise context.pause(
                    "this looks like a loop: the Planner gave the same instruction again "
                    f"({timeline.title(entry)}).",
                    '(that sends it anyway; --message "..." writes to the Planner instead)',
                )
        await self._person.approve()

    async def _execute(self) -> None:
        if self._task.step == "execute":
            await self._context.run.between_jobs()
            if self._task.messages and not self._context.entry.base:
                return
        await Cycle(self._context).run()

    async def _verify(self) -> None:
        """Run the full checks on the committed work.

        They end the task; the Planner's word does not.
        """
        context, space, entry = self._context, self._context.space, self._context.entry
        entry.checks = []
        context.show(running=True)
        left, tip = (await worktree.unfinished(space)).changes.paths, await space.target.tip()
        failure = await check_commit(space.clean, tip, entry.id)
        if failure:
            entry.failure, entry.output = failure.reason, failure.detail
        elif left:
            entry.failure = f"Work that did not pass is still uncommitted: {listing(left)}"
        else:
            entry.state, self._task.refusals = "done", 0
            self._task.verified = tip
            return context.move("offer")
        entry.state, self._task.refusals = "failed", self._task.refusals + 1
        context.run.notice(f"'Done' is refused. {entry.failure}.", "warning", item=entry.id)
        output = trim(entry.output, 6000)
        news = context.run.prompts.render("supervise-refused", reason=entry.failure, output=output)
        return context.move("plan", news)

    async def _offer(self) -> None:
        context, space, task = self._context, self._context.space, self._task
        branch, report = context.branch, clean(context.entry.text)
        context.run.emit(StateChanged("idle"))
        context.run.notice(f"Final report: {report}", item=context.entry.id, summary=True)
        branch.answer(task.finish)
        answer = await self._person.unless_withdrawn(branch.ask(more=[_FOLLOW_UP], why=report))
        if answer is None or answer.option == _FOLLOW_UP.id:
            if answer and answer.text:
                task.messages.append(answer.text)
            return context.save()
        is_leaving = answer.option in ("merge", "pr")
        if is_leaving and await refs.commit_id(space.git, task.branch) != task.verified:
            context.run.notice(f"{task.branch} has changed since it was checked; checking again.")
            return context.move("verify")
        offer = Offer(
            title=task.title,
            report=report,
            task=task.text,
            resume_command=task.resume_command,
            choice=task.executor.choice,
            may_resolve=self._may_resolve or (task.yes and task.approval == "auto"),
        )
        outcome = await branch.finish(space, offer, answer)
        if outcome == "resolved":
            return context.move("verify")
        task.finish = None
        context.move("finished")
        if outcome in ("merge", "empty") and not task.messages:
            await branch.remove(keep_branch=True)  # for a follow-up
        return None
