"""Keeping the plan true while sessions run: only the tool and the person may close a box."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from tui_loop.errors import BadInput
from tui_loop.files import decode, write_atomic
from tui_loop.plan import actions
from tui_loop.plan.file import PlanFile
from tui_loop.plan.match import carry_over, match
from tui_loop.plan.model import BoxState, Plan, Task
from tui_loop.plan.select import completed_parents
from tui_loop.text import listing, one_line


class PlanGuard:
    def __init__(self, file: PlanFile, warn: Callable[[str, bool], None]) -> None:
        """Read the plan. `warn` takes a message, and whether the run's summary should repeat it."""
        self.file = file
        self.plan = file.read()
        self.sessions = 0  # while above zero, what changes in the file is not trusted
        self.in_editor = False  # the person has the plan open from our screen
        self.removed = 0  # open tasks that vanished during sessions
        self._warn = warn
        self._followed: dict[str, str | None] = {}  # key when first followed -> key now
        self._ticked: list[str] = []
        self._ticked_behind_editor: set[str] = set()

    def current(self, *, trust: bool = False) -> Plan:
        """Reread the file. Unless its changes are trusted, undo what a session may not do."""
        trust = trust or self.in_editor or not self.sessions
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
                wreck = path.rename(path.with_name(f"{path.name}.rejected~"))
                what = f"wrecked (that version is {wreck.name})"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomic(path, data)
        self.rewind(data)
        self._warn(f"{path.name} was {what} during a session; it is restored.", True)
        return self.plan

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
        removed = [task for task in old.tasks if task.state != "done" and task not in pairs]
        reopened: list[tuple[Task, str, BoxState]] = [
            (now, was.marker, was.state) for was, now in closed
        ]
        reopened += (
            (task, " ", "open") for task in self._new_and_ticked(old, pairs, bool(removed))
        )
        if reopened:
            self.file.set_markers(reopened)
            self.rewind(self.file.data)  # a marker also decides whether a task is passed over
        # Our own tick is taken back too when its commit fails, and that needs no warning.
        theirs = [task for task, _, _ in reopened if self.name_of(task) not in self._ticked]
        if labels := listing([task.label for task in theirs]):
            self._warn(f"Reopened what was ticked or marked during the session: {labels}.", False)
        if removed:
            self.removed += sum(not task.children for task in removed)
            titles = listing([f"'{one_line(task.title)}'" for task in removed], 20)
            self._warn(f"Open tasks were removed from the plan during a session: {titles}.", True)

    def _new_and_ticked(self, old: Plan, pairs: dict[Task, Task], lost_open: bool) -> list[Task]:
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
        return born if lost_open or len(born) > rewritten else []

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

    def tick(self, names: Iterable[str]) -> list[Task]:
        """Tick the tasks, and the parents that they complete. Return all that it ticked."""
        # A task that gained open children meanwhile waits for them, like any parent.
        tasks = [
            task
            for task in self.find(names)
            if task.state != "done"
            and all(each.state == "done" or each.skipped for each in task.descendants())
        ]
        parents = {parent: None for task in tasks for parent in completed_parents(task, tasks)}
        ticked = [*tasks, *parents]
        self.file.set_state(ticked, "done")
        self._ticked = [self.name_of(task) for task in ticked]
        if self.in_editor:
            self._ticked_behind_editor |= {task.key for task in ticked}
        return ticked

    def untick(self) -> None:
        """Take back the last tick, whose commit did not happen."""
        self.file.set_state(self.find(self._ticked), "open")
        self._ticked = []
