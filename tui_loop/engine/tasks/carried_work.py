"""Work that cannot pass until the next box is done, and so is carried into that box's job.

It waits on a ref, whose message says which boxes it has done. So it outlasts the run.
"""

from __future__ import annotations

from contextlib import suppress
from hashlib import blake2s

import msgspec

from tui_loop.engine.job.job import Attempt
from tui_loop.engine.workspace.workspace import Workspace
from tui_loop.plan import select
from tui_loop.plan.model import Plan, Task
from tui_loop.repo import shelf
from tui_loop.text import encodable

MOST_CARRIES = 5  # so that one commit has the work of six sessions at most
_FOLDER = "carried"


class Carried(msgspec.Struct):
    keys: list[str]  # of the boxes that the work has done
    next_key: str
    count: int  # how often it has been carried
    name: str  # of its ref
    has_idle_box: bool  # a session changed nothing for one of those boxes
    joined: list[str] = []  # the names of the refs with more of this work, from other lanes

    @property
    def names(self) -> list[str]:
        return [self.name, *self.joined]

    @property
    def refs(self) -> list[str]:
        return [f"refs/tui-loop/{name}" for name in self.names]

    @property
    def message(self) -> str:
        said = encodable(msgspec.json.encode(self).decode())
        return f"tui-loop: carried, not yet checked\n\n{said}"

    def followed_by(self, later: Carried) -> Carried:
        return Carried(
            [*self.keys, *later.keys],
            later.next_key,
            self.count + later.count,
            self.name,
            self.has_idle_box or later.has_idle_box,
            [*self.joined, later.name],
        )

    def boxes(self, plan: Plan) -> list[Task]:
        found = (plan.by_key.get(key) for key in self.keys)
        return [box for box in found if box and box.state == "open"]


class Carrier:
    """The carried work of one plan on one branch."""

    def __init__(self, space: Workspace) -> None:
        self._git = space.git
        place = f"{space.target.branch}\0{space.target.plan_path}".encode(errors="replace")
        self._folder = f"{_FOLDER}/{blake2s(place, digest_size=4).hexdigest()}"
        self._carried: dict[str, Carried] = {}  # by the name of the ref
        self._is_loaded = False

    async def load(self) -> None:
        """Find what earlier runs have left."""
        if self._is_loaded:
            return
        self._is_loaded = True
        for name in await shelf.names_under(self._git, self._folder):
            text = await shelf.body_of(self._git, f"refs/tui-loop/{name}")
            with suppress(ValueError, msgspec.DecodeError):  # its boxes then get sessions again
                self._carried[name] = msgspec.json.decode(text, type=Carried)

    def of(self, plan: Plan, task: Task) -> Carried | None:
        """Return the work that has done this box, if all of its boxes are still to land.

        Another lane may have done the next box and carried that too. Both are then one work.
        """
        carried = self._with_box(plan, task.key)
        while carried and (later := self._with_box(plan, carried.next_key)):
            if not set(later.keys).isdisjoint(carried.keys):
                break
            carried = carried.followed_by(later)
        return carried

    def _with_box(self, plan: Plan, key: str) -> Carried | None:
        for carried in self._carried.values():
            if key in carried.keys and len(carried.boxes(plan)) == len(carried.keys):
                return carried
        return None

    async def carry(
        self,
        attempt: Attempt,
        boxes: list[Task],
        following: Task,
        earlier: Carried | None,
        *,
        has_idle_box: bool,
    ) -> None:
        """End the attempt, and keep its work for the job of the following box."""
        if earlier:
            name, count = earlier.name, earlier.count + 1
        else:
            name, count = f"{self._folder}/{select.work_in(boxes)[0].key}", 1
        carried = Carried([box.key for box in boxes], following.key, count, name, has_idle_box)
        await attempt.job.work.keep_for_next_job(name, carried.message)
        self._carried[name] = carried
        if earlier:
            await self._drop(earlier.joined)
        attempt.ending = "carried"

    async def keep_boxes(self, carried: Carried) -> None:
        """Go on carrying only the boxes of work that has landed in a part, which ticks none."""
        left = Carried(carried.keys, "", carried.count, carried.name, has_idle_box=True)
        ref = carried.refs[0]
        await shelf.keep_tree(self._git, left.name, f"{ref}^{{tree}}", ref, left.message)
        self._carried[left.name] = left
        await self._drop(carried.joined)

    async def end(self, carried: Carried, label: str, *, has_landed: bool) -> None:
        """Stop carrying the work. Unless it has landed, it is kept as a failed attempt is."""
        if has_landed:
            await self._drop(carried.names)
            return
        for name in carried.names:
            del self._carried[name]
            await shelf.rename(self._git, name, shelf.new_name("failed", f"{label}-start"))

    async def _drop(self, names: list[str]) -> None:
        for name in names:
            del self._carried[name]
            await shelf.drop(self._git, f"refs/tui-loop/{name}")
