"""A run does not warn of what is in order."""

import os

from tests.support.project import HONEST


def test_an_empty_project_is_told_that_checks_may_still_come(project):
    project.plan("- [ ] One\n")
    project.agent(HONEST, checks=None)
    assert "Each task looks for them again" in project.run().text


def test_the_folder_that_claudes_sandbox_makes_is_no_lost_work(project):
    project.plan("- [ ] One\n")
    project.write(".gitignore", ".cc-writes/\n")
    project.agent(f"{HONEST}; mkdir -p .claude/.cc-writes; touch .claude/.cc-writes/lock")
    project.commit()
    assert "git ignores" not in project.run().text


def test_a_commit_that_fails_does_not_blame_the_session_for_the_tick(project):
    project.plan("- [ ] One\n")
    project.agent(HONEST)
    project.commit()
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "false")
    assert "Reopened" not in project.run(code=3).text
    assert project.read("PLAN.md") == "- [ ] One\n"


def test_doctor_names_a_stale_index_lock(project):
    project.plan("- [ ] One\n")
    project.agent(HONEST)
    project.commit()
    os.utime(project.write(".git/index.lock", ""), (1, 1))
    assert f"rm {project.root}/.git/index.lock" in project.run("doctor", code=3).out
