"""Listing the captured crashes, and asking whether to repair them."""

from __future__ import annotations

from tui_loop.crash import captured
from tui_loop.crash.model import MOST_REPAIRS, Crash
from tui_loop.engine.run.run import Run
from tui_loop.modes.heal.relaunch import command_for
from tui_loop.modes.heal.tasks import recount, tasks_for
from tui_loop.plan.model import Plan
from tui_loop.protocol.events import Option
from tui_loop.text import listing

_OPTIONS = (
    Option("yes", "Yes, fix now", "y"),
    Option("no", "No, keep", "n"),
    Option("discard", "Discard", "d"),
)


def counted(crashes: list[Crash]) -> str:
    return f"{len(crashes)} {'crash' if len(crashes) == 1 else 'crashes'}"


def give_up(run: Run, crash: Crash) -> None:
    captured.mark(
        run.checkout.project, crash.id, fix_attempts=crash.fix_attempts, unresolvable=True
    )
    run.notice(
        f"Crash {crash.id} is unresolvable after {MOST_REPAIRS} repairs, and is no longer offered: "
        f"{crash.summary}. Try 'tui-loop investigate'; the report is in {crash.file}.",
        "warning",
        summary=True,
    )


async def offer(run: Run, plan: Plan | None) -> list[Crash]:
    """Return the crashes to repair in this run.

    An agreed repair that was cut short is not asked again.
    """
    captured.tidy(run.checkout.project)
    tried = [crash for crash in captured.load(run.checkout.project) if tasks_for(plan, crash)]
    captured.merge_repeats(run.checkout.project, tried)
    crashes = captured.load(
        run.checkout.project, lambda text: run.notice(text, "warning", once=True)
    )
    for crash in crashes:
        recount(plan, crash)
        if crash.unresolvable:
            give_up(run, crash)
    crashes = [crash for crash in crashes if not crash.unresolvable]
    if agreed := [crash for crash in crashes if crash.repairing]:
        run.notice(f"Repairing {counted(agreed)}, as agreed.")
        return agreed
    if not crashes:
        return []
    rows = "\n".join(f"{number}. {crash.summary}" for number, crash in enumerate(crashes, 1))
    lines = dict.fromkeys(filter(None, (command_for(run, crash) for crash in crashes)))
    commands = "".join(f"\n$ {line}" for line in lines)
    how = f"\n\nThe app is started before and after the repair:{commands}" if lines else ""
    them = "it" if len(crashes) == 1 else "them"
    answer = await run.questions.ask(
        "crashes",
        f"The app has captured {counted(crashes)}. Fix {them} now?",
        _OPTIONS,
        default="no",
        wait=run.config.timeouts.approval,
        detail=rows + how,
        why="Each is diagnosed and fixed, and no other work is done in this run.",
    )
    if answer.option == "discard":
        captured.forget(run.checkout.project, [crash.id for crash in crashes])
        run.notice(f"Discarded {counted(crashes)}.")
    elif answer.option == "no":
        if answer.unanswered:
            run.notice(f"The app has captured {counted(crashes)}:\n{rows}", "warning")
        files = listing(sorted({crash.file for crash in crashes}))
        hint = "Run tui-loop at a terminal to fix" if answer.unanswered else "The next run offers"
        text = f"{counted(crashes)} kept in {files}. {hint} {them}."
        run.notice(text, "warning", summary=True)
    return crashes if answer.option == "yes" else []
