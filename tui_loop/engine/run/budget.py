"""What a run has spent in money, time, quota and tasks, and whether a limit is reached."""

from __future__ import annotations

import time
from collections.abc import Callable

from tui_loop.config.model import Config
from tui_loop.engine.run.quota import Quota
from tui_loop.protocol.activity import Usage
from tui_loop.text import duration, plural

_MOST_SESSIONS_KEPT = 100


class Budget:
    def __init__(self, config: Config, warn: Callable[[str], None]) -> None:
        self.quota = Quota(config.max_quota, warn)
        self.usage = Usage()  # of the sessions that have ended
        self.jobs_done = 0
        self._config = config
        self._began = time.time()
        self._running_costs: dict[object, float] = {}  # by session, until `usage` has it
        self._totals: dict[str, Usage] = {}  # by the agent's id for a session

    @property
    def seconds_spent(self) -> float:
        return time.time() - self._began

    def count_jobs(self, count: int = 1) -> None:
        self.jobs_done += count

    def note_running(self, session: object, cost: float) -> None:
        """Note what a session has cost so far."""
        self._running_costs[session] = cost

    def add(self, usage: Usage, session: object = None) -> None:
        """Add the usage of work that has ended. It replaces what was noted of that session."""
        self._running_costs.pop(session, None)
        self.usage += usage

    def totals_of(self, session_id: str | None) -> Usage:
        """Return the running totals that the agent last reported for a session."""
        return self._totals.get(session_id or "", Usage())

    def note_totals(self, session_id: str, totals: Usage) -> None:
        self._totals.pop(session_id, None)
        self._totals[session_id] = totals
        if len(self._totals) > _MOST_SESSIONS_KEPT:
            del self._totals[next(iter(self._totals))]

    def spent(self, at: float | None = None) -> str:
        """Return a sentence if the money is spent, or if the time is, now or by `at`."""
        config, cost = self._config, self._cost_so_far()
        if config.max_cost and cost >= config.max_cost:
            return f"Paused: ${cost:.2f} is spent, and --max-cost is ${config.max_cost:.2f}."
        if config.max_time and (at or time.time()) - self._began >= config.max_time:
            return f"Paused at --max-time, {duration(config.max_time)}."
        return ""

    def tasks_spent(self) -> str:
        """Return a sentence if --max-tasks allows no more."""
        if self._config.max_tasks and self.jobs_done >= self._config.max_tasks:
            return f"Paused after {plural(self.jobs_done, 'task')}, as --max-tasks asks."
        return ""

    def cost_for_a_session(self) -> float | None:
        """Return one lane's share of the money that is left, if there is a limit."""
        if not self._config.max_cost:
            return None
        return max(self._config.max_cost - self._cost_so_far(), 0.0001) / self._config.jobs

    def _cost_so_far(self) -> float:
        return (self.usage.cost or 0) + sum(self._running_costs.values())
