"""Work must not pass only because of a file that its commit lacks."""

import pytest

from tests.support.modes import WORK, Plan, every_mode

TOKEN = "ghp_" + "a1B2" * 9
NEEDS = "[ ! -f work.txt ] || grep -q needed {}"
SUPPLY = "echo needed > "
MARK = "git update-index --"
LACKING = {
    "ignored": ("local/data.ini", "mkdir local; echo needed > local/data.ini"),
    "newly ignored": ("data.ini", "echo needed > data.ini; echo data.ini >> .gitignore"),
    "excluded": ("data.ini", "echo needed > data.ini; echo data.ini >> .git/info/exclude"),
    "in build output": ("build/old.ini", "echo needed > build/old.ini"),
    "backdated": ("build/old.ini", f"{SUPPLY}build/old.ini; touch -t 200101010000 build/old.ini"),
    "a secret's name": (".env", "echo needed > .env"),
    "a secret inside": ("keys.ini", f"echo needed {TOKEN} > keys.ini"),
    "too large": ("big.bin", "{ echo needed; head -c 1100000 /dev/zero; } > big.bin"),
    "assume-unchanged": ("code.txt", f"{MARK}assume-unchanged code.txt; {SUPPLY}code.txt"),
    "skip-worktree": ("code.txt", f"{MARK}skip-worktree code.txt; {SUPPLY}code.txt"),
    "the person's": ("mine.ini", "echo 'read mine.ini' > app.sh"),
    "imported": ("helper.py", "echo 'import helper' > app.py"),
    "linked": ("link", "ln -s mine.ini link"),
}  # fmt: skip


def lacking(project, name, work, **settings):
    project.write(".gitignore", "local/\nbuild/\n")
    project.write("build/old.ini", "")
    trial = Plan(project, f"{WORK}; {work}", checks=[NEEDS.format(name)], max_file_mb=1, **settings)
    project.write("mine.ini", "needed\n")
    project.write("helper.py", "needed = 1\n")
    return trial


@pytest.mark.parametrize(("name", "work"), LACKING.values(), ids=LACKING)
def test_work_that_needs_a_file_which_the_commit_lacks_fails(project, name, work):
    lacking(project, name, work).fails()
    (reason,) = (event["reason"] for event in project.events("job_ended"))
    assert "fresh clone" in reason and name.replace("link", "mine.ini") in reason
    assert len(project.git("worktree", "list").splitlines()) == 1


@every_mode
def test_no_mode_commits_work_that_needs_an_ignored_file(project, mode):
    project.write(".gitignore", "*.ini\n")
    mode(project, f"{WORK}; echo needed > data.ini", checks=[NEEDS.format("data.ini")]).fails()


def test_work_that_only_mentions_such_a_file_lands(project):
    lacking(project, "app.sh", "echo 'needed, or else mine.ini' > app.sh").succeeds()


def test_a_file_that_worktree_copy_names_may_be_needed(project):
    work = "echo 'read mine.ini' > app.sh"
    lacking(project, "mine.ini", work, worktree={"copy": ["mine.ini"]}).succeeds()


def test_an_ignored_file_is_blamed_when_it_makes_a_red_project_green(project):
    project.write(".gitignore", "*.ini\n")
    trial = Plan(project, f"{WORK}; echo needed > data.ini", checks=["grep -q needed data.ini"])
    assert "lacks data.ini" in trial.fails().out


def test_a_project_that_never_passes_in_a_clean_worktree_is_told_once(project):
    project.write(".gitignore", "*.ini\n")
    project.write("data.ini", "needed")
    project.plan("- [ ] one\n- [ ] two\n")
    project.agent('echo "read data.ini" > "$TUI_LOOP_TASK.sh"', checks=["grep -q needed data.ini"])
    project.commit()
    project.run()
    assert sum("worktree.copy" in event["text"] for event in project.events("notice")) == 1
    assert [event["scope"] for event in project.events("check_ended")].count("clean") == 2
