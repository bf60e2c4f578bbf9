import json
import shutil
import signal

import pytest

from tests.support.kills import kill_at, leftovers, wait_for_the_watchdog
from tests.support.macos import DETACHED
from tests.support.project import HONEST, exit_code, is_alive, start, wait_for

# The first session leaves half of its work and four kinds of stray process, then hangs.
HANGS_ONCE = f"""
if [ ! -f "$OUT/pids" ]; then
    echo half > half.txt; echo half >> code.txt; sed -i.bak 's/\\[ \\]/[x]/' PLAN.md; rm PLAN.md.bak
    seq 1 30
    (trap '' TERM HUP; {DETACHED} & echo $! >> "$OUT/new")
    (trap '' TERM HUP; sleep 300 & echo $! >> "$OUT/new")
    nohup sleep 300 >/dev/null 2>&1 & echo $! $$ >> "$OUT/new"
    mv "$OUT/new" "$OUT/pids"; sleep 300; exit 1
fi
{HONEST}
"""


def hanging(project):
    project.plan("- [ ] one\n- [ ] two\n")
    project.write("code.txt", "code\n")
    project.write("other.txt", "other\n")
    project.agent(HANGS_ONCE)
    project.commit()
    process = project.start()
    wait_for((project.outside / "pids").exists)
    wait_for(lambda: len(project.events("output")) >= 30)
    return process, (project.outside / "pids").read_text().split()


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTSTP, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_the_state_and_ends_the_whole_tree(project, number):
    process, pids = hanging(project)
    process.send_signal(number)
    result = project.finish(process)
    assert result.code == 128 + number and number.name in result.out
    assert not any(map(is_alive, pids)) and not project.dirty
    assert project.git("show", f"{project.kept[0]}:half.txt") == "half"
    saved = json.loads(project.read(".git/tui-loop/interrupted.json"))
    assert (saved["label"], saved["phase"]) == ("1", "session")
    assert (
        saved["last_lines"][0] in ("11", "12") and len(saved["last_lines"]) == 20
    )  # bash may add a line


@pytest.mark.slow
def test_after_kill_nine_half_done_work_is_kept_apart_from_the_persons_later_edits(project):
    process, pids = hanging(project)
    second = project.run(code=3)
    assert str(process.pid) in second.err
    process.kill()
    project.finish(process)
    wait_for_the_watchdog(project)
    assert not any(map(is_alive, pids))
    project.write("other.txt", "edited by the person\n")
    project.write("idea.txt", "theirs\n")

    assert "interrupted in 1" in project.run().out
    assert project.subjects[1:] == ["Complete: one", "Complete: two"]
    assert project.dirty == [" M other.txt", "?? idea.txt"] and not leftovers(project)
    assert "half" not in project.git("log", "-p", "--", "*.txt")
    assert project.files_in(project.kept[0]) == ["code.txt", "half.txt"]
    assert project.kept[0] in project.prompts[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("keys", "code", "plan"),
    [
        (["r"], 0, "- [x] one\n- [x] two\n"),
        (["d", "it loops"], 0, "- [x] one\n  [RULEDOUT] it loops\n- [x] two\n"),
        (["s"], 1, "- [!] one\n- [x] two\n"),
        (["q"], 4, "- [ ] one\n- [ ] two\n"),
    ],
)
def test_the_next_run_offers_four_choices_after_mcloop_too(project, keys, code, plan):
    project.plan("- [ ] one\n- [ ] two\n")
    project.agent()
    project.commit()
    saved = {"task_label": "1", "task_text": "one", "phase": "checks", "elapsed_seconds": 192}
    saved |= {"timestamp": "2026-03-13T11:02:44", "last_output": ["8 tests failed"]}
    project.write(".mcloop/interrupted.json", json.dumps(saved))
    child = project.at_terminal("--no-tui")
    child.expect("8 tests failed.*3m 12s.*Quit")
    for typed in keys:
        child.sendline(typed)
    assert exit_code(child) == code and project.read("PLAN.md") == plan
    assert project.has(".mcloop/interrupted.json") == (code == 4)


@pytest.mark.slow
def test_skipping_an_interrupted_batch_skips_all_of_it(project):
    project.plan("- [ ] [BATCH] both\n  - [ ] one\n  - [ ] two\n")
    project.agent('touch "$OUT/began"; sleep 300')
    project.commit()
    process = project.start()
    wait_for((project.outside / "began").exists)
    process.terminate()
    project.finish(process)
    child = project.at_terminal("--no-tui")
    child.expect("1.1-1.2.*both.*Quit")
    child.sendline("s")
    assert exit_code(child) == 1 and project.read("PLAN.md").count("[!]") == 2


def test_an_interrupted_wait_for_the_person_offers_nothing(project):
    project.plan("- [ ] [USER] Look")
    project.agent()
    project.commit()
    child = project.at_terminal("--no-tui")
    child.expect("It failed")
    child.sendintr()
    assert exit_code(child) == 130
    assert "last run" not in project.run(code=4).text


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["pre-commit", "post-commit", "post-merge"])
def test_a_kill_on_either_side_of_the_commit_costs_no_session(project, hook):
    start(project, "- [ ] one\n")
    project.hook(hook, f"rm $0; touch {project.outside}/hooked; sleep 300")
    kill_at(project, "hooked")
    project.run()
    assert project.subjects == ["start", "Complete: one"] and not project.dirty
    assert len(project.sessions) == 1 and not leftovers(project) and not project.kept


def test_a_kill_at_the_landing_of_moved_work_repeats_no_commit_under_it(project):
    git = shutil.which("git")
    mine = f"cd {project.root}; echo 1 > mine.txt; git add mine.txt; git commit -qm 'Mine 1'"
    start(project, "- [ ] one\n", f"({mine}); {HONEST}")
    hangs = f"mkdir {project.outside}/landing && sleep 300"
    project.tool("git", f'case "$*" in *--ff-only*) {hangs};; esac; exec {git} "$@"')
    kill_at(project, "landing")
    project.git("commit", "--allow-empty", "--only", "-m", "Mine 2")
    project.run()
    assert project.subjects == ["start", "Mine 1", "Mine 2", "Complete: one"]
    assert len(project.sessions) == 1 and not leftovers(project)


def after_the_first_fast_forward(project, script):
    git, once = shutil.which("git"), f"mkdir {project.outside}/landed 2>/dev/null"
    project.tool(
        "git", f'{git} "$@" || exit; case "$*" in *--ff-only*) {once} && {script};; esac; exit 0'
    )


def test_a_commit_straight_after_a_landing_does_not_make_that_wait(project):
    start(project, "- [ ] one\n")
    after_the_first_fast_forward(project, "git commit -q --allow-empty --only -m Mine")
    assert "waits on" not in project.run().out
    assert project.subjects == ["start", "Complete: one", "Mine"]


@pytest.mark.parametrize("how", ["a killed run", "the person"])
def test_waiting_work_that_has_reached_the_branch_is_not_made_again(project, how):
    start(project, "- [ ] one\n- [ ] two\n")
    project.write("task-1.txt", "in the way")
    project.run(code=4)
    (project.root / "task-1.txt").unlink()
    if how == "the person":
        project.git("restore", "PLAN.md")
        project.git("merge", "--ff-only", "tui-loop/waiting/main~")
    else:
        project.git("commit", "--allow-empty", "--only", "-m", "Mine")
        after_the_first_fast_forward(project, "sleep 300")
        kill_at(project, "landed")
    project.git("commit", "--allow-empty", "--only", "-m", "Mine")
    project.run()
    ours = [subject for subject in project.subjects if subject != "Mine"]
    assert ours == ["start", "Complete: one", "Complete: two"] and not leftovers(project)


def killed_in_the_checks(project, agent=HONEST):
    hangs = f"[ -f task-1.txt ] && mkdir {project.outside}/checking && sleep 300; true"
    start(project, "- [ ] one\n", agent, checks=[hangs])
    kill_at(project, "checking")


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["git gc", "the workspaces are deleted", "a stale lock"])
def test_finished_work_outlasts_what_happens_after_the_kill(project, mishap):
    killed_in_the_checks(project)
    if mishap == "git gc":
        project.git("gc", "-q", "--prune=now")
    elif mishap == "a stale lock":
        for folder in project.root.glob(".git/worktrees/*"):
            (folder / "index.lock").touch()
    else:
        shutil.rmtree(project.home / ".local/state/tui-loop/worktrees")
    project.run()
    assert project.subjects == ["start", "Complete: one"] and len(project.sessions) == 1
    assert not leftovers(project) and not project.dirty


@pytest.mark.slow
def test_a_file_that_no_commit_may_hold_is_set_aside_after_a_kill(project):
    killed_in_the_checks(project, f"{HONEST}; echo TOKEN=made-up > .env")
    said = project.run().out
    (aside,) = (project.root / ".git/tui-loop").rglob(".env")
    assert aside.read_text() == "TOKEN=made-up\n" and str(aside) in said


@pytest.mark.slow
def test_a_commit_for_another_branch_ticks_nothing_on_this_one(project):
    start(project, "- [ ] one\n")
    project.hook("post-merge", f"rm $0; touch {project.outside}/hooked; sleep 300")
    kill_at(project, "hooked")
    project.git("switch", "-qc", "other", "HEAD~")
    project.run()
    assert len(project.sessions) == 2 and project.has("task-1.txt")


@pytest.mark.slow
def test_a_killed_session_that_committed_and_deleted_the_plan(project):
    project.plan("- [ ] one\n")
    wreck = 'echo x > bad.txt; rm PLAN.md; git add -A; git commit -qm bad; touch "$OUT/done"'
    project.agent(f'[ -f "$OUT/done" ] || {{ {wreck}; sleep 300; }}; {HONEST}')
    project.commit()
    process = project.start()
    wait_for((project.outside / "done").exists)
    process.kill()
    project.finish(process)
    project.run()
    assert project.subjects == ["start", "Complete: one"] and not project.has("bad.txt")


@pytest.mark.parametrize("flags", [(), ("--in-place",)])
def test_status_does_not_count_a_killed_sessions_ticks(project, flags):
    project.plan("- [x] Old\n- [ ] One\n- [ ] Two\n")
    project.agent(
        """printf -- '- [x] %s\\n' Old One Two > PLAN.md; touch "$OUT/ticked"; sleep 300"""
    )
    project.commit()
    process = project.start(*flags)
    wait_for((project.outside / "ticked").exists)
    process.kill()
    process.wait()
    plan = project.run("status", "--json").json()["plan"]
    assert (plan["done"], plan["open"], plan["next"]) == (1, 2, "2")


@pytest.mark.slow
def test_an_interrupted_batch_is_named_whole(project):
    start(project, "- [ ] [BATCH] Both\n  - [ ] one\n  - [ ] two\n", HANGS_ONCE)
    process = project.start()
    wait_for((project.outside / "pids").exists)
    process.terminate()
    project.finish(process)
    assert "interrupted in 1.1-1.2: [BATCH] Both" in project.run().out
