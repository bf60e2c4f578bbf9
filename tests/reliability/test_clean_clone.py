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


def test_an_ignored_file_is_blamed_when_it_makes_a_red_project_green(project):
    project.write(".gitignore", "*.ini\n")
    trial = Plan(project, f"{WORK}; echo needed > data.ini", checks=["grep -q needed data.ini"])
    trial.fails("lacks data.ini")


def test_a_project_that_never_passes_in_a_clean_worktree_is_told_once(project):
    project.write(".gitignore", "*.ini\n")
    project.write("data.ini", "needed")
    project.plan("- [ ] one\n- [ ] two\n")
    project.agent('echo "read data.ini" > "$TUI_LOOP_TASK.sh"', checks=["grep -q needed data.ini"])
    project.commit()
    project.run()
    assert sum("worktree.copy" in event["text"] for event in project.events("notice")) == 1
    assert [event["scope"] for event in project.events("check_ended")].count("clean") == 2
