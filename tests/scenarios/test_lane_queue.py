"""The lanes' queue checks stacked results at the same time, and lands only what was checked."""

import random
import signal
import sys

import pytest

from tests.support.evidence import evidence
from tests.support.project import HONEST, wait_for
from tests.support.verdicts import say

# A task finishes only when the one before it is being checked, so the queue's order is the plan's.
IN_ORDER = """
N=$TUI_LOOP_TASK_LABEL
until [ $N = 1 ] || [ -f "$OUT/checking-$((N - 1))" ]; do sleep 0.02; done
"""
# No task's check ends before the last task's has begun, which proves that they overlap.
OVERLAPPING = """
files=$(echo task-*.txt | tr -cd 0-9); echo "[$files]" >> {out}/checked
for n in $(echo $files | sed 's/./& /g'); do touch {out}/checking-$n; done
until [ -z "$files" ] || [ -f {out}/checking-{last} ]; do sleep 0.02; done
"""


def plan_of(count):
    return "".join(f"- [ ] [P] Part {number}\n" for number in range(1, count + 1))


def start(project, agent="", check="true", count=3, **settings):
    lines = OVERLAPPING.format(out=project.outside, last=count) + check
    script = project.write(project.outside / "check.sh", lines)
    project.plan(plan_of(count))
    usual = {"jobs": count, "max_retries": 1, "checks": [f"bash {script}"]}
    project.agent(f"{IN_ORDER}{HONEST}\n{agent}", **usual | settings)
    project.commit()


def checked(project):
    """Return, for each run of the check but the first, the tasks that it saw."""
    return [each.strip("[]") for each in (project.outside / "checked").read_text().split()[1:]]


def landed(project):
    subjects = project.git("log", "--reverse", "--format=%s").splitlines()
    return [subject[-1] for subject in subjects if subject.startswith("Complete")]


def test_stacks_are_checked_at_the_same_time_and_each_only_once(project):
    start(project, 'echo "note $N" >> NOTES.md')
    project.run()
    assert checked(project) == ["1", "12", "123"] and landed(project) == ["1", "2", "3"]
    assert project.read("NOTES.md") == "note 1\nnote 2\nnote 3\n"
    assert project.files_in("HEAD") == ["NOTES.md", "PLAN.md", "task-3.txt"]
    assert not project.dirty and not project.kept


def test_a_failure_drops_out_and_only_those_behind_it_are_checked_again(project):
    start(project, 'echo "note $N" >> NOTES.md', "[ ! -f task-2.txt ]")
    project.run(code=1)
    assert sorted(project.sessions) == ["1/1", "2/1", "3/1"] and landed(project) == ["1", "3"]
    *earlier, last = (project.outside / "checked").read_text().split()
    assert set(earlier) == {"[]", "[1]", "[12]", "[123]"} and last == "[13]"
    assert project.read("PLAN.md").splitlines()[1] == "- [!] [P] Part 2"
    assert project.read("NOTES.md") == "note 1\nnote 3\n"
    [ref] = project.kept
    assert project.files_in(ref) == ["NOTES.md", "task-2.txt"]
    assert project.git("rev-parse", f"{ref}^") in project.git("rev-list", "HEAD")


def notices(project, label):
    [item] = {job["item"] for job in project.events("job_started") if job["label"] == label}
    return [each["text"] for each in project.events("notice") if each.get("item") == item]


def until_said(project, text):
    """Return shell lines that wait until the run's record has this text."""
    return (
        f"until grep -rqs '{text}' {project.root}/.git/tui-loop/runs/*/*.jsonl; do sleep 0.05; done"
    )


def test_a_task_that_waits_in_the_queue_says_for_whom(project):
    start(project, check=f'[ "$files" != 1 ] || {until_said(project, "for 1, 2 to [l]and")}')
    project.run()
    assert notices(project, "1") == []
    assert notices(project, "3") == ["Task 3 passed its checks, and waits for 1, 2 to land."]


def test_a_failure_on_top_of_other_work_is_explained(project):
    wait = until_said(project, "failed [b]eside")
    start(project, check=f'[ "$files" != 1 ] || {wait}; [ ! -f task-1.txt ]', count=2)
    project.run(code=1)
    assert [text for text in notices(project, "2") if "`" not in text] == [
        "Task 2 failed on top of the work of 1. That costs an attempt only if that work lands.",
        "The work under task 2 has changed. Its checks so far do not count, and run again.",
    ]


def test_no_check_starts_on_top_of_work_that_has_dropped_out(project):
    """Task 1 fails as the start does, so no control run has to wait for the other lane."""
    wait = until_said(project, "job_[e]nded")
    first = f'if [ "$files" = 12 ]; then {wait}; else [ "$files" = 2 ]; fi'
    second = f"echo task-*.txt >> {project.outside}/second"
    start(project, check=first, count=2, checks=[f"bash {project.outside}/check.sh", second])
    project.run("--keep-going", code=1)
    assert landed(project) == ["2"]
    assert "task-1.txt task-2.txt" not in (project.outside / "second").read_text()


def test_evidence_is_found_again_when_the_work_under_it_changes(project):
    """The task is proven. While it is judged, the person commits what makes its test pass too."""
    project.write(".gitignore", "__pycache__\n")
    project.write("test_old.py", "def test_old():\n    assert 1")
    new = project.write(
        project.outside / "new.py", "import glob\ndef test_it():\n    assert glob.glob('fix*')"
    )
    agent = f"""
        if [ $TUI_LOOP_ROLE = judge ]; then
            (cd {project.root}; echo 'A = 2' > fix2.py; git add fix2.py; git commit -qm mine)
            {say(approved=True, problems=[])}
        else
            cp {new} test_new.py; printf '# ruff: noqa\\nA = 1\\n' > fix1.py
        fi
    """
    project.plan(plan_of(1))
    project.agent(agent, jobs=2, checks=[f"{sys.executable} -m pytest -q -p no:cacheprovider"])
    project.commit()
    project.run()
    assert project.subjects[1] == "mine" and evidence(project) == ["tested"]
    assert [event["role"] for event in project.events("session_started")] == ["worker", "judge"]


def test_setup_runs_again_for_a_manifest_that_the_work_ahead_changed(project):
    project.write("web/package.json", "{}")
    project.write(".gitignore", "installed\n")
    agent = """[ $N != 1 ] || echo '{"new": 1}' > web/package.json"""
    settings = {"setup": "cp web/package.json installed", "count": 2}
    start(project, agent, "cmp web/package.json installed", **settings)
    project.run()
    assert landed(project) == ["1", "2"]


def test_a_conflict_does_not_count_among_the_attempts_that_are_shown(project):
    start(
        project,
        "echo $N > shared.txt",
        count=2,
        max_retries=3,
        checks=[f"touch {project.outside}/checking-1"],
    )
    assert "Attempt 2 of 4" in project.run().text


@pytest.mark.parametrize(("tag", "is_told"), [("", True), ("[P] ", False)])
def test_the_run_says_when_the_plan_lets_nothing_run_together(project, tag, is_told):
    project.plan(f"- [ ] {tag}One\n- [ ] {tag}Two\n")
    project.agent(jobs=2)
    project.commit()
    assert ("Tasks run one at a time" in project.run().text) == is_told


def test_nobody_is_blamed_for_the_work_under_theirs(project):
    start(project, check="[ ! -f task-1.txt ]")
    project.refuses("check.sh")
    assert sorted(landed(project)) == ["2", "3"] and project.read("PLAN.md").count("[!]") == 1


def test_work_that_passed_only_on_top_of_a_failure_does_not_land(project):
    start(project, check='[ "$files" = 12 ] || [ -z "$files" ]', count=2)
    project.refuses("check.sh")
    assert landed(project) == [] and project.read("PLAN.md").count("[!]") == 2


def test_a_conflict_with_work_that_drops_out_costs_no_session(project):
    project.write("shared.txt", "start\n")
    script = f"""
        touch {project.outside}/checking-1
        ! grep -q 1 shared.txt || {{
            until [ -f {project.outside}/done-2 ]; do sleep 0.02; done; sleep 0.5; false; }}
    """
    agent = 'echo $N >> shared.txt; touch "$OUT/done-$N"'
    start(project, agent, count=2, checks=[f"[ ! -f task-1.txt ] || {{ {script} }}"])
    project.run(code=1)
    assert sorted(project.sessions) == ["1/1", "2/1"] and project.read("shared.txt") == "start\n2\n"


def test_what_a_formatter_rewrites_is_checked_under_those_behind(project):
    tidy = "for f in task-*.txt; do [ ! -f $f ] || echo tidy > $f; done"
    start(project, check=tidy)
    project.run()
    assert landed(project) == ["1", "2", "3"] and not project.dirty
    for back in range(3):
        name = f"task-{3 - back}.txt"
        assert project.files_in(f"HEAD~{back}") == ["PLAN.md", name]
        assert project.git("show", f"HEAD~{back}:{name}") == "tidy"


def test_work_that_waits_for_the_judge_keeps_its_place(project):
    project.write("test_price.sh", "true\n")
    judge = f"""
        if [ $TUI_LOOP_ROLE = judge ]; then
            {until_said(project, "and [w]aits for 1")}
            {say(approved=True, problems=[])}; exit
        fi
    """
    script = project.write(
        project.outside / "check.sh", OVERLAPPING.format(out=project.outside, last=2)
    )
    work = "echo note $N >> NOTES.md; [ $N = 2 ] || echo '# ruff: noqa' > quiet.py"
    project.plan(plan_of(2))
    project.agent(f"{judge}{IN_ORDER}{HONEST}\n{work}", jobs=2, checks=[f"bash {script}"])
    project.commit()
    project.run()
    assert landed(project) == ["1", "2"] and checked(project) == ["1", "12"]
    assert [event["role"] for event in project.events("session_started")].count("judge") == 1


@pytest.mark.parametrize("breaks_it_again", [False, True])
def test_a_test_fixed_by_the_work_ahead_is_neither_proof_nor_excused(project, breaks_it_again):
    test = "from os.path import exists\n\ndef test_it():\n    assert exists('fix') > exists('bad')"
    project.write("test_it.py", test)
    project.write(".gitignore", "__pycache__\n")
    wait = project.write(
        project.outside / "wait.sh", OVERLAPPING.format(out=project.outside, last=2)
    )
    agent = f"if [ $N = 1 ]; then touch fix; else touch {'bad' if breaks_it_again else 'other'}; fi"
    checks = [f"bash {wait}", f"{sys.executable} -m pytest -q -p no:cacheprovider"]
    start(project, agent, count=2, checks=checks, accept_failures=True)
    project.run(code=int(breaks_it_again))
    assert evidence(project) == (["proven"] if breaks_it_again else ["proven", "checked"])


def test_an_interrupt_keeps_each_work_on_a_commit_that_has_landed(project):
    start(project, check='[ -z "$files" ] || sleep 300')
    process = project.start()
    wait_for((project.outside / "checking-3").exists)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    assert sorted(map(project.files_in, project.kept)) == [[f"task-{n}.txt"] for n in (1, 2, 3)]
    assert {project.git("rev-parse", f"{ref}^") for ref in project.kept} == {
        project.git("rev-parse", "HEAD")
    }


def test_check_jobs_bounds_the_checks_that_run_at_once(project):
    busy = project.outside / "busy"
    project.plan(plan_of(4))
    check = f"mkdir {busy} && sleep 0.2 && rmdir {busy}"
    project.agent(jobs=4, check_jobs=1, max_retries=1, checks=[check])
    project.commit()
    project.run()
    assert {event["status"] for event in project.events("check_ended")} == {"passed"}


@pytest.mark.parametrize("jobs", [3, 8])
def test_tasks_that_share_a_file_need_two_sessions_at_most(project, jobs):
    project.write("shared.txt", "start\n")
    project.plan(plan_of(8))
    project.agent("sleep 0.3; echo $TUI_LOOP_TASK_LABEL >> shared.txt", jobs=jobs, max_retries=1)
    project.commit()
    project.run()
    assert sorted(project.read("shared.txt").split()) == [*"12345678", "start"]
    assert {session[-1] for session in project.sessions} == {"1", "2"}


@pytest.mark.parametrize("seed", range(3))
def test_whatever_the_timing_each_commit_was_checked_as_it_landed(project, seed):
    chance = random.Random(seed)
    bad = chance.sample(range(1, 10), 3)
    for number in range(1, 10):
        lines = [f"sleep 0.{chance.randrange(6)}", f"echo {number} >> NOTES.md", "rm -f bad"]
        lines += ["[ $TUI_LOOP_ATTEMPT != 1 ] || touch bad"] * (number in bad)
        lines += [f"echo {number} >> shared.txt"] * (chance.random() < 0.4)
        project.write(project.outside / f"work-{number}.sh", "\n".join(lines))
    content = "for f in *.txt NOTES.md; do echo $f; cat $f; done 2>/dev/null | cksum"
    check = f"sleep 0.$((RANDOM % 3)); [ ! -f bad ] && {{ {content} >> {project.outside}/passed; }}"
    project.plan(plan_of(9))
    project.agent(f'{HONEST}; bash "$OUT/work-$TUI_LOOP_TASK_LABEL.sh"', jobs=5, checks=[check])
    project.commit()
    project.run()
    passed = (project.outside / "passed").read_text().splitlines()
    assert sorted(landed(project)) == [*"123456789"]
    for commit in project.git("rev-list", "HEAD").split():
        project.git("checkout", "-q", commit)
        assert project.git("-c", f"alias.sum=!bash -c '{content}'", "sum") in passed
        assert not project.has("bad")
