"""A supervised task that gets nowhere, is reopened, or meets a conflict."""

import pytest

from tests.support.in_process import run_here
from tests.support.roles import Roles, finish, instruct, writes


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


def test_cycles_that_fail_the_same_check_pause_the_task(project):
    words = ["heron", "otter", "badger", "stoat"]
    roles = Roles(
        project,
        [*map(instruct, words), instruct("Mend it"), finish()],
        [
            *(writes(f"{word}.txt", "BROKEN") for word in words[:1]),
            *(writes(f"{w}.md") for w in words[1:]),
            writes("heron.txt"),
        ],
    )
    paused = project.run("supervise", "Greet", code=4)
    assert "cycles 1 to 4 failed in the same way. The check `! grep" in paused.text
    project.run("supervise", "--resume")
    assert "Try another way" in roles.prompts("planner")[4]
