"""The gate for actions that a session wrote, and that tui-loop is to run."""

from __future__ import annotations

from pathlib import Path
from urllib.parse import unquote, urlsplit

from tui_loop.engine.job import steps
from tui_loop.engine.job.job import Attempt
from tui_loop.engine.tasks.open_questions import NotAnswered
from tui_loop.engine.turn.approvals import Approvals
from tui_loop.gate.call import Call
from tui_loop.observe.actions import Action
from tui_loop.text import one_line


class ActionDenied(Exception):
    """The gate did not let an action through, so nothing was observed."""


class ActionGate:
    def __init__(self) -> None:
        self._approved: set[Action] = set()

    async def require_approval(self, attempt: Attempt, action: Action) -> None:
        """Raise unless the gate, or the person, allows the action."""
        run, call = attempt.job.run, _call(action, attempt.job.space.project)
        if action in self._approved or call is None:
            return
        approvals = Approvals(run, steps.request_for(attempt, "", web=run.config.allow_web_tools))
        decision = await approvals.decide(call)
        if decision.allowed:
            self._approved.add(action)
        elif approvals.was_unanswered:
            raise NotAnswered(
                f"This needs a person: a session wrote `{one_line(str(action), 300)}`, and no "
                "rule allows it.\nRun the same command at a terminal to approve it, or add a "
                "rule under [permissions] allow."
            )
        else:
            raise ActionDenied(f"It was not run: {one_line(decision.reason, 300).rstrip('.')}")


def _call(action: Action, project: Path) -> Call | None:
    """Return the tool call that a session would need, to do the same itself."""
    if action.name in ("run_cli", "run_gui"):
        return Call("Bash", {"command": action.target}, project)
    if action.name in ("navigate", "page_text") and action.target:
        url = urlsplit(action.target)
        if url.scheme == "file":
            return Call("Read", {"file_path": unquote(url.path)}, project)
        return Call("WebFetch", {"url": action.target}, project)
    if action.name == "window_exists" or (action.is_web and action.name != "click_button"):
        return None  # it only looks at what is open already
    return Call("Desktop", {"action": str(action)}, project)
