"""Keeping the plan true while sessions run: only the tool and the person may close a box."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from tui_loop.errors import BadInput
from tui_loop.files import decode, write_atomic
from tui_loop.plan import actions, parts
from tui_loop.plan.file import PlanFile
from tui_loop.plan.match import carry_over, match
from tui_loop.plan.merge import with_new_tasks
from tui_loop.plan.model import BoxState, Plan, Task
from tui_loop.plan.select import completed_parents, is_open
from tui_loop.text import listing, one_line


class PlanGuard:
    def __init__(
        self, file: PlanFile, warn: Callable[[str, bool], None], trusted: bytes | None = None
    ) -> None:
        """Read the plan, or take it to be as `trusted` has it.

        `warn` takes a message, and whether the run's summary should repeat it.
        """
        self.file = file
        self.plan = file.read() if trusted is None else file.load(trusted)
        self.in_editor = False  # the person has the plan open from our screen
        self._loans = 0  # while above zero, sessions can write the file, so it is not trusted
        self._warn = warn
        self._followed: dict[str, str | None] = {}  # key when first followed -> key now
        self._ticked_behind_editor: set[str] = set()

    def lend(self, trusted: bytes | None = None) -> None:
        """Distrust what changes in the file from now on, or has changed since it was `trusted`."""
        if trusted is not None:
            self.rewind(trusted)
        self._loans += 1

    def take_back(self) -> None:
        """Undo what a session may not do, and trust the file again."""
        try:
            self.current()
        finally:
            self._loans -= 1

    def current(self, *, trust: bool = False) -> Plan:
        """Reread the file. Unless its changes are trusted, undo what a session may not do."""
        trust = trust or self.in_editor or not self._loans
        old, old_data = self.plan, self.file.data
        try:
            new = self.file.read()
            if not new.tasks and old.tasks and not trust:
                raise BadInput("it has no tasks left")
        except BadInput:
            if trust:
                raise
            return self._restore(old_data)
        if new is not old:
            pairs = match(old, new)
            if not trust and (removed := _taken_out(old, pairs)):
                new = self._bring_back(removed, old_data)
                pairs = match(old, new)
            self._follow_through(old, new, pairs)
            if not trust:
                self._review(old, pairs)
                self._distrust_new_actions(old)
            elif self.in_editor:
                self._tick_again(pairs)
        if not self.in_editor:
            self._ticked_behind_editor.clear()
        return self.plan

    def _tick_again(self, pairs: dict[Task, Task]) -> None:
        """Tick again the boxes that an editor reopened by saving its older copy."""
        ours = {now: was for was, now in pairs.items() if was.key in self._ticked_behind_editor}
        self._ticked_behind_editor = {now.key for now in ours}
        if lost := [now for now, was in ours.items() if (was.state, now.state) == ("done", "open")]:
            self.file.set_state(lost, "done")
            labels = listing([task.label for task in lost])
            self._warn(
                f"Ticked again what was finished while the editor was open: {labels}.", False
            )

    def rewind(self, data: bytes) -> None:
        """Take these bytes as the last version that was trusted."""
        self.plan = self.file.load(data)

    def _restore(self, data: bytes) -> Plan:
        path = self.file.path
        what = "deleted"
        if path.exists():
            what = "emptied"
            if path.is_dir() or path.stat().st_size:
                rejected = path.rename(path.with_name(f"{path.name}.rejected~"))
                what = f"damaged (that version is {rejected.name})"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, data)
        self.rewind(data)
        self._warn(f"{path.name} was {what} during a session; it is restored.", True)
        return self.plan

    def _bring_back(self, removed: list[Task], trusted: bytes) -> Plan:
        """Go back to the trusted text, with the tasks that the session has added at its end."""
        before, edited = decode(trusted), decode(self.file.data)
        self.file.load(trusted)
        titles = listing([f"'{one_line(task.title)}'" for task in removed], 20)
        self._warn(f"A session took open tasks out of the plan; they are back: {titles}.", True)
        return self.file.replace_text(with_new_tasks(before, edited, before))

    def _follow_through(self, old: Plan, new: Plan, pairs: dict[Task, Task]) -> None:
        for first, key in self._followed.items():
            task = old.by_key.get(key or "")
            self._followed[first] = pairs[task].key if task in pairs else None
        self.plan = new

    def _review(self, old: Plan, pairs: dict[Task, Task]) -> None:
        closed = [
            (was, now)
            for was, now in pairs.items()
            if was.state != "done" and now.state != "open" and now.marker != was.marker
        ]
        reopened: list[tuple[Task, str, BoxState]] = [
            (now, was.marker, was.state) for was, now in closed
        ]
        reopened += ((task, " ", "open") for task in self._new_and_ticked(old, pairs))
        if reopened:
            self.file.set_markers(reopened)
            self.rewind(self.file.data)  # a marker also decides whether a task is skipped
            labels = listing([task.label for task, _, _ in reopened])
            self._warn(f"Reopened what was ticked or marked during the session: {labels}.", False)

    def _new_and_ticked(self, old: Plan, pairs: dict[Task, Task]) -> list[Task]:
        """Return the new boxes that are already ticked, except steps under the running task."""
        known, running = set(pairs.values()), set(self._followed.values())
        born = [
            task
            for task in self.plan.tasks
            if task.state == "done"
            and task not in known
            and not any(each.key in running for each in task.ancestors())
        ]
        rewritten = sum(task.state == "done" and task not in pairs for task in old.tasks)
        return born if len(born) > rewritten else []

    def _distrust_new_actions(self, old: Plan) -> None:
        if tasks := actions.newly_runnable(old, self.plan):
            self.plan = self.file.tag(tasks, actions.GATED)
            labels = listing([task.label for task in tasks])
            self._warn(f"Written during a session, and so marked {actions.GATED}: {labels}.", False)

    def follow(self, tasks: Iterable[Task]) -> list[str]:
        """Keep track of these tasks through edits. Return the names to `find` them by."""
        keys = [task.key for task in tasks]
        self._followed |= {key: key for key in keys}
        return keys

    def unfollow(self, names: Iterable[str]) -> None:
        for name in names:
            self._followed.pop(name, None)

    def name_of(self, task: Task) -> str:
        return next((name for name, key in self._followed.items() if key == task.key), task.key)

    def find(self, names: Iterable[str]) -> list[Task]:
        """Return those of the followed tasks that are still in the plan."""
        plan = self.current()
        found = (plan.by_key.get(self._followed.get(name, name) or "") for name in names)
        return [task for task in found if task]

    def edit(self, change: Callable[[PlanFile], object]) -> None:
        """Make an edit of our own, or of the person's."""
        old = self.current()
        change(self.file)
        if (new := self.file.read()) is not old:
            self._follow_through(old, new, match(old, new))

    def adopt_edits(self, base: bytes, edited: bytes) -> bool:
        """Make the edits that turned `base` into `edited` here too. Return False if they clash."""
        self.current()
        merged = carry_over(*map(decode, (base, edited, self.file.data)))
        if merged is not None:
            self.edit(lambda file: file.replace_text(merged))
        return merged is not None

    def rule_out(self, name: str, approach: str) -> None:
        if found := self.find([name]):
            self.edit(lambda file: file.rule_out(found[0], approach))

    def add_parts(self, new: parts.Parts) -> None:
        if new:
            self.edit(lambda file: parts.add(file, new))

    def to_tick(self, names: Iterable[str], *, despite_criteria: bool = False) -> list[Task]:
        """Return those of the tasks that can be ticked, and the parents that they complete."""

        def waits_for(task: Task, box: Task) -> bool:
            if box.criterion_of and (despite_criteria or task.is_observation):
                return False
            if task.is_leaf:  # it would run again, which closes no box but its open criteria
                return box.criterion_of in task.criteria and box.is_leaf and is_open(box)
            return box.is_unfinished

        # A task that gained open children meanwhile waits for them, like any parent.
        tasks = [
            task
            for task in self.find(names)
            if task.state != "done" and not any(waits_for(task, box) for box in task.descendants())
        ]
        parents = {parent: None for task in tasks for parent in completed_parents(task, tasks)}
        return [*tasks, *parents]

    def tick(self, names: Iterable[str]) -> None:
        self.set_marks({task.key: "done" for task in self.to_tick(names)})

    def with_marks(self, marks: Mapping[str, BoxState]) -> bytes:
        """Return the plan's content as it would be with these states, by the tasks' keys."""
        return self.file.with_states(self._states(marks))

    def set_marks(self, marks: Mapping[str, BoxState]) -> None:
        states = self._states(marks)
        self.file.set_states(states)
        if self.in_editor:
            self._ticked_behind_editor |= {task.key for task in states if task.state == "done"}

    def _states(self, marks: Mapping[str, BoxState]) -> dict[Task, BoxState]:
        plan = self.current()
        found = ((plan.by_key.get(self._followed.get(key) or key), to) for key, to in marks.items())
        return {task: state for task, state in found if task and task.state != state}


def _taken_out(old: Plan, pairs: Mapping[Task, Task]) -> list[Task]:
    """Return the unfinished tasks that are gone, or that an edit keeps from getting a session."""

    def is_taken_out(was: Task) -> bool:
        if (now := pairs.get(was)) is None:
            return True
        if now.marker != was.marker:
            return False  # it is reopened
        return bool(
            (now.skipped and not was.skipped) or (now.criterion_of and not was.criterion_of)
        )

    return [task for task in old.tasks if task.state != "done" and is_taken_out(task)]
