"""A commit that waits on a branch is never shown as landed."""

import pytest

from tests.support.project import start


@pytest.mark.slow
@pytest.mark.parametrize("by_hand", [False, True], ids=["next run", "by hand"])
def test_waiting_work_counts_as_landed_only_once_it_has(project, by_hand):
    start(project, "- [ ] One\n- [ ] Two\n")
    project.write("task-2.txt", "mine\n")

    said = [project.run(code=4), project.run("status"), project.run("report")]

    assert all("1 landed, 1 not landed yet, 0 failed" in each.out for each in said)
    tasks = project.run("report", "--json").json()["tasks"]
    waits = {task["label"]: task["waits_on"] for task in tasks}
    assert waits == {"1": None, "2": "tui-loop/waiting/main"}

    (project.root / "task-2.txt").unlink()
    if by_hand:
        assert "waits on tui-loop/waiting/main" in project.run("doctor", code=None).out
        project.git("reset", "-q", "--hard", "tui-loop/waiting/main")
    else:
        project.run()
    assert "2 landed, 0 failed" in project.run("report").out
