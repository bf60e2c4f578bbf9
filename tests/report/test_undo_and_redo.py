"""`undo`, `redo` and `--task`."""

import pytest

from tests.support.project import HONEST
from tests.support.verdicts import APPROVE, APPROVED, cast, finding, prompts_of, roles, say
from tui_loop.repo.own_lines import without_change

THREE = "- [ ] One\n- [ ] Two\n- [ ] Three\n"


def night(project, plan=THREE, agent=HONEST, code=0, **settings):
    project.plan(plan)
    project.agent(agent, max_retries=1, **settings)
    project.commit()
    project.run(code=code)


def marks(project):
    return "".join(line.partition("[")[2][:1] for line in project.read("PLAN.md").splitlines())


def state(project):
    return project.git("rev-parse", "HEAD"), project.dirty, project.kept, marks(project)


@pytest.mark.slow
def test_undo_is_one_checked_commit_even_after_the_plan_was_rewritten(project):
    project.write("lines.txt", "a\n\n\n\n\nb\n")
    edits = "case $TUI_LOOP_TASK in Two) e=s/a/A/;; Three) e=s/b/B/;; esac"
    night(project, agent=f'{HONEST}; {edits}; sed "$e" lines.txt > new; mv new lines.txt')
    project.plan("- [ ] New\n- [x] One\n- [x] Two!\n- [x] Three\n")
    project.commit("Mine")
    before = state(project)
    assert "reopen 3" in project.run("undo", "3", "--dry-run").out and state(project) == before
    project.run("undo", "3")
    assert marks(project) == " x x" and project.read("lines.txt") == "a\n\n\n\n\nB\n"
    assert project.files_in() == ["PLAN.md", "lines.txt", "task-2.txt"] and not project.dirty
    assert not project.has("task-2.txt") and len(project.sessions) == 3
    assert project.subjects[-2] == "Mine" and "Checked-with: true" in project.git("show", "-s")
    assert project.run("report").out.startswith("2 landed, 0 failed, 1 undone, 2 waiting")
    latest_run = project.events("run_started")
    assert "has not landed" in project.run("undo", "3", code=2).err
    assert project.events("run_started") == latest_run
    assert "no task '9'" in project.run("undo", "9", code=2).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("plan", "second", "told"),
    [
        ("- [ ] One\n- [ ] Two\n", "echo 'cat task-1.txt' > check.sh", "sh check.sh"),
        ("- [ ] T001 One\n- [ ] Two (depends on T001)\n", HONEST, "as the plan says"),
    ],
)
def test_undo_changes_nothing_when_later_work_depends_on_the_task(project, plan, second, told):
    project.write("check.sh", "true\n")
    agent = f"if [ $TUI_LOOP_TASK_LABEL = 1 ]; then {HONEST}; else {second}; fi"
    night(project, plan, agent, checks=["sh check.sh"], guard_tests="off")
    before = state(project)
    said = project.run("undo", "1", code=1).text.splitlines()[-1]
    assert "Later work depends on task 1" in said and told in said
    project.run("redo", "1", code=1)
    assert state(project) == before and len(project.sessions) == 2


@pytest.mark.slow
def test_undo_reopens_every_box_of_the_commit_and_what_rests_on_them(project):
    plan = "- [ ] [BATCH] Both\n  - [ ] A\n  - [ ] B\n- [ ] Top\n  - [ ] C\n  - [ ] D\n"
    night(project, plan + "- [ ] Last\n  Done when:\n  - [ ] It works\n", APPROVED)
    project.run("undo", "1.2")
    assert marks(project) == "   xxxxx"
    assert "did not land in one commit" in project.run("undo", "2", code=2).err
    project.run("undo", "2.1")
    project.run("undo", "3")
    assert marks(project) == "     x  "


@pytest.mark.slow
def test_undo_leaves_what_is_the_persons(project):
    night(project, "- [ ] One\n- [x] Mine\n")
    assert "change [x] to [ ]" in project.run("undo", "2", code=2).err
    project.write("task-1.txt", "mine\n")
    for _ in range(2):
        assert "uncommitted task-1.txt" in project.run("undo", "1", code=4).text
        assert project.read("task-1.txt") == "mine\n" and len(project.subjects) == 2
    project.git("restore", "task-1.txt")
    assert "Task 1 is undone" in project.run("undo", "1").out
    assert marks(project) == " x" and not project.has("task-1.txt") and not project.dirty


@pytest.mark.slow
@pytest.mark.parametrize("command", ["undo", "redo"])
def test_a_task_whose_commit_waits_is_undone_once_that_has_landed(project, command):
    night(project, "- [ ] One\n", f"{HONEST}; echo mine > {project.root}/task-1.txt", code=4)
    project.agent()
    assert "Nothing more is undone" in project.run(command, "1", code=4).text
    (project.root / "task-1.txt").unlink()
    project.run(command, "1")
    assert project.subjects[1:3] == ["Complete: One", 'Revert "Complete: One"']


@pytest.mark.slow
def test_undo_with_an_ignored_plan_and_a_strict_hook(project):
    project.write(".gitignore", "PLAN.md\n")
    night(project, "- [ ] One\n")
    project.hook("commit-msg", 'grep -q "^revert: " "$1"')
    project.run("undo", "1")
    assert marks(project) == " " and not project.has("task-1.txt")


@pytest.mark.slow
def test_redo_undoes_the_task_and_runs_it_alone_with_the_note(project):
    night(
        project, agent=f'{HONEST}; grep -o "Use 21%" "$PROMPT" >> task-$TUI_LOOP_TASK_LABEL.txt; :'
    )
    project.plan(project.read("PLAN.md") + "- [ ] Four\n")
    project.run("redo", "2", "-m", "Use 21%")
    assert project.sessions[3:] == ["2/1"] and marks(project) == "xxx "
    assert project.read("task-2.txt") == "Two\nUse 21%\n" and "undone it" in project.prompts[-1]
    assert project.subjects[-2].startswith("Revert ") and not project.dirty
    text = project.run("report").out
    assert text.startswith("3 landed, 0 failed, 1 waiting") and "2 Two (undone)" in text


@pytest.mark.slow
def test_redo_from_kept_starts_from_the_failed_work_and_knows_the_failure(project):
    agent = "if [ -e half ]; then touch whole; else touch half; fi"
    check = "test ! -e half || test -e whole || { echo ONLY-HALF; false; }"
    night(project, "- [ ] One\n- [ ] Two\n", agent, code=1, checks=[check])
    assert "No work on task 2" in project.run("redo", "2", "--from-kept", code=2).err
    said = project.run("redo", "1", code=1).out
    assert said.index("tui-loop redo 1 --from-kept\n") < said.index("To get them back")
    project.write("mine", "x")
    project.commit("Mine")
    project.run("redo", "1", "--from-kept")
    assert "\nONLY-HALF\n" in project.prompts[-1] and marks(project) == "x "
    assert project.files_in() == ["PLAN.md", "half", "whole"]


def test_task_runs_one_task_and_says_why_it_cannot(project):
    project.plan(
        "## Stage 1\n- [ ] T001 One\n- [ ] Two (depends on T001)\n"
        "## Stage 2\n- [ ] [BATCH] Both\n  - [!] A\n  - [ ] B\n"
    )
    project.agent()
    project.commit()
    assert "depends on what is not done: 1" in project.run("--task", "2", code=2).err
    assert "3 tasks left" in project.run("--task", "3.1").out
    assert project.sessions == ["3.1/1"] and marks(project) == "   x " and not project.dirty
    assert "tui-loop redo 3.1" in project.run("--task", "3.1", code=2).err
    project.run("--task", "1", "status", code=2)


@pytest.mark.parametrize(
    ("before", "after", "now", "result"),
    [
        ("a|", "a||t1| x|", "a||t1| x||t2| x|", "a||t2| x|"),
        ("a|", "a||t1 {| x|}|", "a||t2 {| x|}||t1 {| x|}|", "a||t2 {| x|}|"),
        ("i0|a|", "i0|i1|a|t1|", "i0|i1|i2|a|t1|t2|", "i0|i2|a|t2|"),
        ("a|b|", "A|b|", "A|B|", "a|B|"),
        ("a|b|c|", "a|c|", "a|C|", "a|b|C|"),
        ("a|", "a|t1| x|", "a|t1| y|", None),
        ("a|", "a|t1| x|", "a|t1| x| y|", None),
        ("a|", "a|t1| x|", "a|t1| y| x|", None),
        ("a", "a|t1|", "a|t1|t2|", None),
    ],
)
def test_own_lines_are_removed_unless_later_work_is_inside_them(before, after, now, result):
    texts = (text.replace("|", "\n").encode() for text in (before, after, now))
    assert without_change(*texts) == (result and result.replace("|", "\n").encode())


@pytest.mark.slow
def test_undo_takes_revisions_and_fixes_along_and_leaves_a_later_test(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.write("tests.txt", "old\n")
    work = """
        n=$TUI_LOOP_TASK_LABEL
        if grep -q 'Add a note' "$PROMPT"; then echo note > note.txt; exit; fi
        echo "rate = 91" > m$n.py; echo "test $n" >> tests.txt
    """
    bugs = [finding("Wrong rate", f"m{n}.py", 1) for n in (1, 2)]
    fix = 'n=${TUI_LOOP_TASK_LABEL#B}; echo "rate = 19" > m$n.py; echo "fix $n" >> tests.txt'
    find = f"if grep -q 91 m1.py; then {say(bugs=bugs)}; else {say(bugs=[])}; fi"
    verify = say(real=True, reason="Line 1.")
    cast(project, {"audit": True}, worker=work, find=find, verify=verify, fix=fix, review=APPROVE)
    project.commit()
    project.run()
    assert "Say what is to change" in project.run("revise", "1", code=2).err
    assert "Task 1 is revised" in project.run("revise", "1", "-m", "Add a note").out
    assert marks(project) == "xx" and project.files_in() == ["note.txt"]
    project.git("rebase", "-q", "--root", "--force-rebase", "--committer-date-is-author-date")
    sessions = len(project.sessions)

    first = project.git("rev-parse", ":/^Complete: One")
    assert "2 follow-up commits" in project.run("undo", first[:9]).out
    assert marks(project) == " x" and not project.has("m1.py") and not project.has("note.txt")
    assert project.read("tests.txt") == "old\ntest 2\nfix 2\n"
    assert "undone already" in project.run("undo", "B1", code=2).err
    project.run("undo", "B2")
    assert project.read("m2.py") == "rate = 91\n" and marks(project) == " x"
    assert "git revert" in project.run("undo", project.git("rev-parse", ":/^start"), code=2).err
    assert len(project.sessions) == sessions and not project.dirty


@pytest.mark.slow
def test_a_true_conflict_gets_a_session_and_the_judge(project):
    project.plan("- [ ] One\n- [ ] Two\n")
    project.write("names.txt", "zero\n")
    blocked = f"""{say(status="blocked", reason="Two needs it")} > "$TUI_LOOP_REPORT" """
    cast(
        project,
        worker=f'{HONEST}; echo "$(cat names.txt) $TUI_LOOP_TASK" > names.txt',
        resolve=f'if [ -e "$OUT/able" ]; then echo zero Two > names.txt; else {blocked}; fi',
        judge=APPROVE,
    )
    project.commit()
    project.run()
    said = project.run("undo", "1", code=1).text
    assert "Later work depends on task 1" in said and "Two needs it" in said
    assert marks(project) == "xx" and project.has("task-1.txt")
    (project.outside / "able").touch()
    project.run("undo", "1")
    assert marks(project) == " x" and project.read("names.txt") == "zero Two\n"
    assert not project.has("task-1.txt") and roles(project)[-2:] == ["resolve", "judge"]
    assert "- names.txt" in prompts_of(project, "resolve")[-1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("template", "subject"), [(None, "Revise: One"), ("feat: {title}", "feat: Revise: One")]
)
def test_only_the_persons_own_prefix_goes_before_that_of_a_revision(project, template, subject):
    project.plan("- [ ] One\n")
    project.agent("echo x >> notes.txt", commit_subject=template)
    project.commit()
    project.run()
    project.run("revise", "1", "-m", "Again")
    assert project.subjects[-1] == subject


@pytest.mark.slow
def test_a_revision_that_the_judge_refuses_leaves_the_task_done(project):
    project.plan("- [ ] One\n")
    refuse = say(approved=False, problems=["It still rounds up."])
    judge = f"""if grep -q 'Round down' "$PROMPT"; then {refuse}; else {APPROVE}; fi"""
    cast(project, {"judge": "auto", "max_retries": 1}, worker="echo x >> calc.py", judge=judge)
    project.commit()
    assert "is not done" in project.run("revise", "1", "-m", "Round down", code=2).err
    project.run()
    said = project.run("revise", "1", "-m", "Round down", code=1).text
    assert "The judge refused" in said and "It still rounds up" in said
    assert marks(project) == "x" and project.read("calc.py") == "x\n" and project.kept


@pytest.mark.slow
def test_an_audits_fix_is_undone_in_a_project_with_no_plan(project):
    project.write("calc.py", "x = 1\n")
    project.write("BUGS.md", "# Bugs\n\n## calc.py:1 -- x is wrong\n")
    cast(project, fix="echo 'x = 2' > calc.py", review=APPROVE, find=say(bugs=[]))
    project.write(".gitignore", "BUGS.md\n")
    project.commit()
    project.run("audit")
    assert project.read("calc.py") == "x = 2\n"
    assert "is undone" in project.run("undo", "B1").out and project.read("calc.py") == "x = 1\n"
