"""Whatever the plan's shape, each job closes its boxes, so that none is started again."""

import random
from pathlib import Path

import pytest

from tui_loop.config.model import PlanSettings
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard

TAGS = ["", "", "", "", "[USER] ", "[AUTO:run_cli] ", "[BATCH] ", "[RED] ", "Task: ", "(SKIPPED) "]


def jobs_of(text):
    """Tick each job's boxes as a run does, and return the labels of the jobs."""
    file = PlanFile(Path("PLAN.md"), PlanSettings()).in_memory(text.encode())
    guard, started = PlanGuard(file, print), []
    while task := next(select.pending(guard.plan), None):
        assert task.label not in started, text
        started.append(task.label)
        boxes = [task] if select.observed(task) else select.with_batch(guard.plan, task)
        guard.tick(box.key for box in boxes)
    return started


@pytest.mark.parametrize(
    ("criteria", "jobs"),
    [
        ("- [ ] [USER] Try it", ["1", "1.1"]),
        ("- [ ] [AUTO:run_cli] make demo", ["1", "1.1"]),
        ("- [ ] Fast\n  - [ ] [AUTO:run_cli] make demo", ["1", "1.2"]),
        ("- [ ] Browsers\n    - [ ] [USER] Safari", ["1", "1.1.1"]),
        ("- [ ] Browsers\n    - [ ] Chrome\n    - [ ] [USER] Safari", ["1", "1.1.2"]),
    ],
)
def test_a_task_gets_one_session_whoever_checks_its_criteria(criteria, jobs):
    assert jobs_of(f"- [ ] Search\n  Done when:\n  {criteria}\n") == jobs


def test_no_job_of_a_random_plan_is_started_twice():
    chance = random.Random(1)
    for _ in range(500):
        lines, depth = ["# Plan", ""], -1
        for name in "abcde":
            depth = chance.randint(0, min(depth + 1, 2))
            margin = "  " * depth
            if chance.random() < 0.25:
                lines.append(f"{margin}Done when:")
            bullet = chance.choice(["-"] * 5 + ["-" if depth else "###"])
            mark = chance.choice("    x")
            lines.append(f"{margin}{bullet} [{mark}] {chance.choice(TAGS)}{name}")
        jobs_of("\n".join(lines))
