"""kill -9 at seeded points, every other round with lanes. `make soak` runs 200 rounds."""

import json
import os
import random

import pytest

from tests.support.kills import kill_somewhere, wait_until_gone

ROUNDS = int(os.environ.get("KILL_ROUNDS", "6"))
TASKS = 4
AGENT = """
echo $$ >> "$OUT/pids"
(nohup sleep 300 >/dev/null 2>&1 & echo $! >> "$OUT/pids")
git log main --format=%s | grep -qxF "Complete: task $TUI_LOOP_TASK_LABEL" && touch "$OUT/ran-again"
echo half > "task-$TUI_LOOP_TASK_LABEL.txt"; echo half > "tracked-$TUI_LOOP_TASK_LABEL.txt"
sleep 0.02
echo whole > "task-$TUI_LOOP_TASK_LABEL.txt"; echo whole > "tracked-$TUI_LOOP_TASK_LABEL.txt"
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_kill_at_any_moment(project, seed):
    chance = random.Random(seed)
    titles = [f"[P] task {n}" for n in range(1, TASKS + 1)]
    project.plan("".join(f"- [ ] {title}\n" for title in titles))
    for n in range(1, TASKS + 1):
        project.write(f"tracked-{n}.txt", "old\n")
    project.agent(AGENT, checks=["! grep -s half *.txt"])
    project.commit()
    project.write("mine.md", "untracked\n")
    arguments = ("--jobs", "3") if seed % 2 else ()

    for _ in range(2):  # the second kill may land in the recovery from the first
        kill_somewhere(project, chance, 13 * TASKS, *arguments)
        wait_until_gone(project.outside / "pids")
        assert project.read("PLAN.md").count("] [P] task") == TASKS
    project.run(*arguments)

    assert sorted(project.subjects[1:]) == [f"Complete: task {n}" for n in range(1, TASKS + 1)]
    assert "+half" not in project.git("log", "-p", "--", "*.txt")
    assert not (project.outside / "ran-again").exists()
    for age in range(TASKS):
        assert project.git("show", f"HEAD~{age}:PLAN.md").count("[x]") == TASKS - age
    assert project.dirty == ["?? mine.md"]
    assert len(project.git("worktree", "list").splitlines()) == 1
    project.git("fsck", "--no-dangling")
    for path in (project.root / ".git/tui-loop").glob("**/*.json"):
        assert json.loads(path.read_text())["version"] == 1
