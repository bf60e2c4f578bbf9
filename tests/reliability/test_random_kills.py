"""kill -9 at seeded points, while a person works in the checkout. `make soak` runs 200 rounds.

The rounds take turns: one lane, three lanes, one lane, and --in-place, which has no person.
"""

import json
import os
import random
from contextlib import nullcontext

import pytest

from tests.support.kills import kill_somewhere, leftovers, wait_until_gone
from tests.support.person import Person
from tui_loop.records import store

ROUNDS = int(os.environ.get("KILL_ROUNDS", "4"))
TASKS = 4
ARGUMENTS = [(), ("--jobs", "3"), (), ("--in-place",)]
AGENT = """
echo $$ >> "$OUT/pids"
(nohup sleep 300 >/dev/null 2>&1 & echo $! >> "$OUT/pids")
git log --branches --format=%s | grep -qxF "Complete: task $TUI_LOOP_TASK_LABEL" &&
    touch "$OUT/ran-again"
echo half > "task-$TUI_LOOP_TASK_LABEL.txt"; echo half > "tracked-$TUI_LOOP_TASK_LABEL.txt"
sleep 0.02
echo whole > "task-$TUI_LOOP_TASK_LABEL.txt"; echo whole > "tracked-$TUI_LOOP_TASK_LABEL.txt"
"""


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_kill_at_any_moment(project, seed):
    chance, arguments = random.Random(seed), ARGUMENTS[seed % len(ARGUMENTS)]
    has_a_person = "--in-place" not in arguments
    project.plan("".join(f"- [ ] [P] task {n}\n" for n in range(1, TASKS + 1)))
    for n in range(1, TASKS + 1):
        project.write(f"tracked-{n}.txt", "old\n")
    person = Person(project, random.Random(seed))
    wreck = "echo wrecked > local.ini" if has_a_person else ""
    project.agent(AGENT + wreck, checks=["! grep -s half *.txt"])
    project.commit()

    with person.working() if has_a_person else nullcontext():
        for _ in range(2):  # the second kill may land in the recovery from the first
            kill_somewhere(project, chance, 13 * TASKS, *arguments)
            wait_until_gone(project.outside / "pids")
            assert project.read("PLAN.md").count("] [P] task") == TASKS
        code = project.run(*arguments, code=None).code
    if has_a_person and code == 4:  # the last commits waited, as the person was too quick for them
        code = project.run(*arguments).code
    assert code == 0, project.events("run_ended")

    log = [line.split(" ", 1) for line in project.git("log", "--format=%H %s").splitlines()[:-1]]
    ours = {commit: subject for commit, subject in log if subject not in person.subjects}
    assert sorted(ours.values()) == [f"Complete: task {n}" for n in range(1, TASKS + 1)]
    for age, (commit, subject) in enumerate(ours.items()):
        n = subject[-1]
        assert project.files_in(commit) == ["PLAN.md", f"task-{n}.txt", f"tracked-{n}.txt"]
        assert project.git("show", f"{commit}:PLAN.md").count("[x]") == TASKS - age
    assert "+half" not in project.git("log", "-p", "--", "*.txt")
    assert not (project.outside / "ran-again").exists()
    person.require_all_is_as_they_left_it()
    assert not leftovers(project)
    assert len(project.git("worktree", "list").splitlines()) <= 1 + 2 * 3
    project.git("fsck", "--no-dangling")
    for path in (project.root / ".git/tui-loop").glob("**/*.json"):
        assert json.loads(path.read_text())["version"] == store.FORMAT
