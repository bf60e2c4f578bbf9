"""kill -9 at seeded points, in each mode in turn. `make soak` runs many more rounds."""

import json
import os
import random

import pytest

from tests.support.kills import kill_somewhere, leftovers, wait_until_gone
from tests.support.modes import MODES, every_mode
from tests.support.warm import WarmProject
from tui_loop.records import store

ROUNDS = int(os.environ.get("KILL_ROUNDS", "7")) // len(MODES) or 1
WORK = """
echo $$ >> "$OUT/pids"
(nohup sleep 300 >/dev/null 2>&1 & echo $! >> "$OUT/pids")
git cat-file -e HEAD:work.txt 2>/dev/null && touch "$OUT/ran-again"
echo half > work.txt; echo half > code.txt
sleep 0.02
echo whole > work.txt; echo whole > code.txt
"""


@pytest.fixture(scope="module")
def events_in_a_run(tmp_path_factory):
    """How many events each mode emits when nothing disturbs it."""
    counts = {}

    def count(mode):
        if mode not in counts:
            project = WarmProject(tmp_path_factory.mktemp(mode.name))
            mode(project).succeeds()
            counts[mode] = len(project.events())
        return counts[mode]

    return count


@every_mode
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_kill_at_any_moment(project, mode, seed, events_in_a_run):
    chance = random.Random(f"{mode.name} {seed}")
    trial = mode(project, WORK, tries=2)
    project.write("mine.md", "private\n")

    for _ in range(2):  # the second kill may land in the recovery from the first
        kill_somewhere(project, chance, events_in_a_run(mode), *trial.command())
        wait_until_gone(project.outside / "pids")
    trial.succeeds()

    assert [trial.committed(name) for name in ("work.txt", "code.txt")] == ["whole"] * 2
    assert len(trial.work_commits) == 1
    assert not (mode.knows_its_commit and (project.outside / "ran-again").exists())
    assert not trial.ever_committed("half") and not trial.ever_committed("private")
    assert project.dirty == ["?? mine.md"] and project.read("mine.md") == "private\n"
    assert not leftovers(project)
    project.git("fsck", "--no-dangling")
    for path in project.root.glob(".git/**/tui-loop/**/*.json"):
        assert json.loads(path.read_text())["version"] == store.FORMAT
