"""Work must not pass only because of a file that its commit lacks."""

from tests.support.modes import WORK, Plan

NEEDS = "[ ! -f work.txt ] || grep -q needed {}"


def lacking(project, name, work, **settings):
    project.write(".gitignore", "local/\nbuild/\n")
    project.write("build/old.ini", "")
    trial = Plan(project, f"{WORK}; {work}", checks=[NEEDS.format(name)], max_file_mb=1, **settings)
    project.write("mine.ini", "needed\n")
    project.write("helper.py", "needed = 1\n")
    return trial


def test_work_that_only_mentions_such_a_file_lands(project):
    lacking(project, "app.sh", "echo 'needed, or else mine.ini' > app.sh").succeeds()


def test_a_file_that_worktree_copy_names_may_be_needed(project):
    work = "echo 'read mine.ini' > app.sh"
    lacking(project, "mine.ini", work, worktree={"copy": ["mine.ini"]}).succeeds()


def test_a_new_ignored_file_does_not_make_a_red_project_green(project):
    project.write(".gitignore", "*.ini\n")
    trial = Plan(project, f"{WORK}; echo needed > data.ini", checks=["grep -q needed data.ini"])
    trial.fails("grep -q needed data.ini")


def test_the_checks_have_the_persons_ignored_files(project):
    project.write(".gitignore", "*.ini\n")
    project.write("data.ini", "needed")
    Plan(project, checks=["grep -q needed data.ini"]).succeeds()
