"""A tick means verified: the judge on every task, its criteria, and the person's last word."""

import pytest

from tests.reliability.test_starting_checks import trailers
from tests.support.project import HONEST, exit_code, wait_for
from tests.support.verdicts import APPROVE, cast, prompts_of, roles, say
from tui_loop.repo.git import Git
from tui_loop.repo.rebase import replay

REFUSE = say(approved=False, problems=["Half is missing."])
SILENT = "echo Looks fine."
CRITERIA = "- [ ] one\n  **Acceptance criteria:**\n  - [ ] It adds\n  - [ ] It feels right\n"


def begin(project, plan, judge, worker=HONEST, **settings):
    project.plan(plan)
    cast(project, {"judge": None, "max_retries": 1} | settings, worker=worker, judge=judge)
    project.commit()


def marks(project):
    lines = project.read("PLAN.md").splitlines()
    return "".join(line.partition("- [")[2][:1] for line in lines)


def test_by_default_the_judge_gets_what_the_worker_got_and_says_one_sentence(project):
    plan = "# Shop\n\nNever change the API.\n\n## Money\n\nUse whole cents.\n\n- [ ] one\n"
    worker = f'{HONEST}; {say(doubts=["Is it VAT?"])} > "$TUI_LOOP_REPORT"; echo No YAML yet.'
    begin(project, plan, say(approved=True, reason="It adds. It is also neat."), worker)
    project.run("redo", "1", "-m", "Round down")
    (prompt,) = prompts_of(project, "judge")
    given = ("Never change", "whole cents", "Round down", "`true` passed", "No YAML", "Is it VAT?")
    assert [text for text in given if text not in prompt] == []
    message = project.git("log", "-1", "--format=%B")
    assert "The judge approved this: It adds.\n" in message and "neat" not in message
    assert trailers(project, "Judged") == ["approved"]
    assert [check["scope"] for check in project.events("check_ended")] == ["start", "full"]


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_a_retry_gets_its_own_work_back_and_the_next_verdict_the_earlier_problems(project, flags):
    project.write(".gitignore", "cache\n")
    worker = 'echo "$TUI_LOOP_ATTEMPT" >> work.txt; ls > "$OUT/seen"'
    judge = f"""
        echo judge >> work.txt; touch litter cache; sed -i 's/\\[ \\]/[x]/' PLAN.md
        if [ $TUI_LOOP_ATTEMPT = 1 ]; then {REFUSE}; else {APPROVE}; fi
    """
    begin(project, "- [ ] one\n- [ ] two\n", judge, worker, max_retries=2)
    project.run("--task", "1", *flags)
    assert project.read("work.txt") == "1\n2\n" and marks(project) == "x " and not project.dirty
    seen = (project.outside / "seen").read_text()
    assert "litter" not in seen and (flags or "cache" not in seen)
    first, second = prompts_of(project, "judge")
    assert "Review must end" not in first and "- Half is missing.\n\nReview must end" in second


@pytest.mark.slow
def test_a_new_fault_in_a_later_verdict_goes_to_the_person_and_refuses_nothing(project):
    judge = f"""
        if [ $TUI_LOOP_ATTEMPT = 1 ]; then {REFUSE}
        else {say(approved=True, noticed=["It is slow."])}; fi
    """
    begin(project, "- [ ] one\n", judge, max_retries=2)
    project.run()
    assert "The judge also noticed: It is slow." in project.run("report").out


@pytest.mark.slow
def test_work_that_is_redone_from_its_kept_state_is_held_to_the_earlier_verdict(project):
    begin(project, "- [ ] one\n", REFUSE)
    project.run(code=1)
    project.run("redo", "1", "--from-kept", code=1)
    project.run("redo", "1", "--from-kept", "-m", "Add a total too", code=1)
    is_limited = ["Review must end" in prompt for prompt in prompts_of(project, "judge")]
    assert is_limited == [False, True, False]


@pytest.mark.slow
def test_an_attempt_from_a_clean_tree_is_judged_afresh(project):
    begin(project, "- [ ] one\n", REFUSE, fallback_model="other")
    project.run(code=1)
    assert ["Half is missing" in prompt for prompt in prompts_of(project, "judge")] == [False] * 2


@pytest.mark.slow
def test_a_silent_judge_cannot_undo_its_refusal(project):
    judge = f"if [ $TUI_LOOP_ATTEMPT = 1 ]; then {REFUSE}; else {SILENT}; fi"
    begin(project, "- [ ] one\n", judge, max_retries=2)
    assert "nobody was there" in project.run(code=1).out and project.subjects == ["start"]


@pytest.mark.parametrize("approved", [True, "no"])
def test_a_complaint_in_the_wrong_form_still_refuses(project, approved):
    begin(project, "- [ ] one\n", say(approved=approved, problems=["It is a stub."]))
    assert "- It is a stub." in project.run(code=1).out and project.subjects == ["start"]


@pytest.mark.slow
def test_with_no_verdict_work_lands_unjudged_and_after_three_the_judge_is_left_out(project):
    begin(project, f"{CRITERIA}- [ ] two\n- [ ] three\n- [ ] four\n", "exit 1")
    result = project.run(code=4)
    assert marks(project) == "x  xxx" and roles(project) == ["worker", "judge"] * 3 + ["worker"]
    assert "so the run goes on without it" in result.out and "yours to verify" in result.out
    tasks = project.run("report", "--json").json()["tasks"]
    assert [task["judged"] for task in tasks[:4]] == ["no"] * 4
    assert "4 of them not judged" in project.run("report").out
    project.run(code=4)
    assert len(roles(project)) == 7


@pytest.mark.parametrize(
    ("verdict", "code", "ticks", "said"),
    [
        ({"commands": [{"criterion": 1, "line": "test -f task-1.txt"}]}, 0, "xxx", "are done"),
        ({"commands": [{"criterion": 1, "line": "test -f proof"}]}, 1, "!  ", "adds' is not met"),
        ({"commands": [{"criterion": 1, "line": "git tag v1"}]}, 4, "x x", "needs approval"),
        ({"for_person": [2]}, 4, "xx ", "yours to verify"),
    ],
)
def test_a_criterion_is_ticked_by_a_verdict_or_by_its_command(project, verdict, code, ticks, said):
    begin(project, CRITERIA, f"touch proof; {say(approved=True, **verdict)}")
    project.configure(judge="needed")
    project.commit()
    assert said in project.run(code=code).out and marks(project) == ticks
    assert "1. It adds\n2. It feels right" in prompts_of(project, "judge")[0]
    assert not project.git("tag")


@pytest.mark.slow
@pytest.mark.parametrize(("key", "code", "ticks"), [("y", 0, "xxx"), ("n", 4, "x  ")])
def test_with_no_judge_the_person_decides_on_the_criteria(project, key, code, ticks):
    begin(project, CRITERIA, APPROVE)
    child = project.at_terminal("--no-tui", "--judge", "never")
    child.expect_exact("* It feels right")
    child.sendline(key)
    assert exit_code(child) == code and roles(project) == ["worker"] and marks(project) == ticks


@pytest.mark.slow
def test_refused_work_can_be_accepted_once_the_checks_pass(project):
    begin(project, CRITERIA, REFUSE, checks=["test ! -e task-1.txt -o ! -e veto"])
    assert "has not refused" in project.run("accept", "1", code=2).err
    assert "tui-loop accept 1" in project.run(code=1).out
    project.write("veto", "")
    project.commit("veto")
    assert "The check" in project.run("accept", "1", code=1).out and not project.has("task-1.txt")
    assert exit_code(project.at_terminal("accept", "1", "--no-tui")) == 1  # it offers no retry
    project.git("rm", "-q", "veto")
    project.commit("no veto")
    project.run("accept", "1")
    assert marks(project) == "x  " and roles(project) == ["worker", "judge"]
    assert "Judged: overruled" in project.git("log", "--format=%b", "--", "task-1.txt")
    assert "nothing to accept" in project.run("accept", "1", code=2).err


def test_accept_takes_the_refused_work_beside_later_lines_and_not_a_later_sessions(project):
    worker = """
        if [ -e "$OUT/later" ]; then echo half >> list.txt; touch "$OUT/hanging"; sleep 60; fi
        echo refused >> list.txt
    """
    project.write("list.txt", "old\n")
    begin(project, CRITERIA, REFUSE, worker)
    assert "Remaining: 2 of 2, 1 failed" in project.run(code=1).out
    (project.outside / "later").touch()
    redo = project.start("redo", "1")
    wait_for((project.outside / "hanging").exists)
    redo.terminate()
    project.finish(redo)
    assert any("half" in project.git("show", f"{ref}:list.txt") for ref in project.kept)
    project.write("list.txt", "old\nnewer\n")
    project.commit("newer")
    assert "Nobody has verified this criterion" in project.run("accept", "1").out
    assert project.read("list.txt") == "old\nnewer\nrefused\n"


@pytest.mark.parametrize(
    ("later", "kept", "joined"),
    [
        ("\ndef b():\n    go()\n", "\ndef c():\n    go()\n", True),
        ("b\r\n=======\r\n", "c\r\n=======\r\n", True),
        ("\ndef b():\n    go()\n", "    more_of_a()\n", False),
        ("\0b\n", "c\n", False),
        (None, "c\n", False),
    ],
)
async def test_only_lines_that_both_sides_added_are_joined(project, later, kept, joined):
    old, file = "def a():\n    pass\n", project.root / "a.py"
    changed = old + later if later else "def a():\n    changed()\n"
    file.write_bytes(old.encode())
    project.commit()
    file.write_bytes((old + kept).encode())
    project.commit("kept")
    work = project.git("rev-parse", "HEAD").strip()
    project.git("reset", "--hard", "HEAD~")
    file.write_bytes(changed.encode())
    project.commit("later")
    conflicts = await replay(Git(project.root), work, join_additions=True)
    expected = ([], changed + kept) if joined else (["a.py"], changed)
    assert (conflicts, file.read_bytes().decode()) == expected


@pytest.mark.slow
def test_an_accepted_part_lands_as_a_part(project):
    part = f'{HONEST}; {say(status="partial", remaining=["the rest"])} > "$TUI_LOOP_REPORT"'
    begin(project, "- [ ] one\n", REFUSE, part)
    project.run(code=1)
    result = project.run("accept", "1", code=4)
    assert project.has("task-1.txt") and marks(project) == "  ", result
    assert "the rest" in project.read("PLAN.md") and roles(project) == ["worker", "judge"]


@pytest.mark.slow
def test_the_judge_works_while_the_full_suite_runs(project):
    """Each waits for the other, so neither could end if they took turns."""
    out = project.outside
    project.write(".gitignore", "__pycache__\n")
    project.write("a.py", "X = 1\n")
    project.write("test_a.py", "import a\ndef test(): assert a.X\n")
    meeting = f"""
        import pathlib, time
        def test():
            if "2" in open("a." + "py").read():
                pathlib.Path("{out}/suite").touch()
                while not pathlib.Path("{out}/judge").exists():
                    time.sleep(0.02)
    """
    project.write("test_b.py", meeting)
    judge = f'until [ -e "$OUT/suite" ]; do sleep 0.02; done; touch "$OUT/judge"; {APPROVE}'
    checks = ["python -m pytest -q -p no:cacheprovider"]
    begin(project, "- [ ] one\n", judge, "echo 'X = 2' > a.py", checks=checks)
    project.run()
    scopes = [check["scope"] for check in project.events("check_ended")]
    assert scopes == ["start", "targeted", "full"] and trailers(project, "Checked-with") == checks


@pytest.mark.slow
def test_the_judge_works_beside_a_slow_check_that_cannot_be_narrowed(project):
    """After its slow start, the check waits for each verdict. It fails once, and then formats."""
    out = project.outside
    check = f"""
        [ -e work.txt ] || exec sleep 5
        until [ -e {out}/judged ]; do sleep 0.02; done
        ! grep -q BAD work.txt && echo tidy > work.txt
    """
    project.tool("suite", check)
    worker = """
        rm -f "$OUT/judged"
        if [ $TUI_LOOP_ATTEMPT = 1 ]; then echo BAD; else echo untidy; fi > work.txt
    """
    judge = f'cat work.txt >> "$OUT/seen"; touch "$OUT/judged"; {APPROVE}'
    begin(project, "- [ ] one\n", judge, worker, checks=["true", "suite"], max_retries=2)
    project.run()
    assert (out / "seen").read_text().split() == ["BAD", "untidy", "tidy"]
    assert project.read("work.txt") == "tidy\n" and trailers(project, "Judged") == ["approved"]
    assert "`true` passed.\n- Some checks are still running" in prompts_of(project, "judge")[0]


@pytest.mark.slow
def test_lanes_are_judged_at_once_and_no_check_is_repeated(project):
    judge = f"""
        touch "$OUT/judging-$TUI_LOOP_TASK_LABEL"
        until [ -e "$OUT/judging-1" -a -e "$OUT/judging-2" ]; do sleep 0.02; done; {APPROVE}
    """
    begin(project, "- [ ] [P] one\n- [ ] [P] two\n", judge, jobs=2)
    project.run()
    assert [check["scope"] for check in project.events("check_ended")] == ["start", "full", "full"]


@pytest.mark.parametrize(("checks", "is_pushed"), [(None, False), ([], True)])
def test_with_no_check_found_nothing_is_pushed_until_the_person_says_so(project, checks, is_pushed):
    remote = project.outside / "remote.git"
    begin(project, "- [ ] one\n", APPROVE, checks=checks, push=True)
    project.git("init", "-q", "--bare", str(remote))
    project.git("remote", "add", "origin", str(remote))
    project.git("push", "-q", "-u", "origin", "main")
    result = project.run()
    assert (
        project.git("rev-parse", "origin/main") == project.git("rev-parse", "HEAD")
    ) is is_pushed
    assert ("write checks = []" in result.out) is not is_pushed
    assert ("Nothing is pushed" in project.run("report").out) is not is_pushed
