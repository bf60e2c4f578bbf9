"""A run does not warn of what is in order."""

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
