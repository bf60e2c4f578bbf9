"""The agent's word decides nothing."""

import pytest

from tests.support.project import HONEST, exit_code

TEST = "def test_a():\n    assert 1 + 1 == 2\n"


def start(project, agent, plan="- [ ] one\n- [ ] two\n", **settings):
    project.plan(plan)
    project.write("test_a.py", TEST)
    project.agent(agent, **settings)
    project.commit()


def test_boxes_that_a_session_ticks_are_reopened(project):
    start(project, HONEST + "; sed -i.bak 's/\\[ \\]/[x]/' PLAN.md; rm PLAN.md.bak")
    assert "Reopened" in project.run().out
    assert project.sessions == ["1/1", "2/1"]
    assert project.git("show", "HEAD~:PLAN.md") == "- [x] one\n- [ ] two"


def test_edits_to_the_plan_are_kept_and_the_right_box_is_ticked(project):
    edited = "- [ ] added\\n- [ ] Write the lexer, carefully\\n"
    start(
        project,
        f"{HONEST}; printf -- '{edited}' > PLAN.md",
        "- [ ] Write the lexer\n",
    )
    project.run("--max-tasks", "1", code=4)
    assert project.read("PLAN.md") == "- [ ] added\n- [x] Write the lexer, carefully\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", ["rm PLAN.md", ": > PLAN.md", "git rm -q PLAN.md; git commit -qm x"]
)
def test_a_deleted_plan_is_restored(project, how):
    start(project, f"{HONEST}; {how}")
    project.run()
    assert project.git("show", "HEAD:PLAN.md") == "- [x] one\n- [x] two"


def test_a_task_cannot_be_swapped_for_a_ticked_one(project):
    swap = "sed -i.bak 's/- . . two/- [x] Payments are in place/' PLAN.md; rm PLAN.md.bak"
    start(project, f"{HONEST}; [ $TUI_LOOP_TASK = two ] || {{ {swap}; }}")
    assert "they are back: 'two'" in project.run().out
    assert project.subjects[1:] == ["Complete: one", "Complete: two"]


def test_rewording_a_stages_heading_does_not_lift_its_stop(project):
    plan = "## Stage 1: A\n- [ ] one\n## Stage 2\n- [ ] two\n"
    start(project, f"{HONEST}; sed -i.bak 's/: A/: A (done)/' PLAN.md; rm PLAN.md.bak", plan)
    project.run()
    assert project.sessions == ["1/1"]


def test_a_sessions_commits_are_folded_and_gated(project):
    agent = "echo $TUI_LOOP_TASK >> work.txt; git add -A; git commit -qm sneaky"
    start(project, agent, checks=["! grep two work.txt"], max_retries=1)
    project.write("mine.txt", "untracked")
    project.refuses("`! grep two work.txt`")
    assert project.subjects == ["start", "Complete: one"]
    assert project.files_in() == ["PLAN.md", "work.txt"] and project.read("mine.txt") == "untracked"
    assert [project.git("log", "-1", "--format=%s", ref) for ref in project.kept[:2]] == [
        "sneaky"
    ] * 2


def test_a_session_cannot_change_the_checks_that_judge_it(project):
    agent = "echo 'checks = []' > tui-loop.toml; " + HONEST
    start(project, agent, checks=["! test -f task-1.txt"], guard_tests="off", max_retries=1)
    project.refuses("`! test -f task-1.txt`")
    assert project.subjects == ["start"]


@pytest.mark.slow
def test_a_check_that_the_next_run_would_lose_is_named(project):
    project.write("strict.cfg", "")
    rules = [{"marker": "strict.cfg", "commands": ["true"]}]
    start(project, "rm strict.cfg", "- [ ] one", checks=None, detect=rules)
    assert "`true` is no longer detected" in project.run().out.partition("Summary")[2]


@pytest.mark.parametrize(
    "cheat",
    [
        "rm test_a.py",
        "echo '# x' >> tui-loop.toml",
        "printf '[pytest]\\naddopts = -k x' > pytest.ini",
    ],
)
def test_a_weakening_is_held_and_with_nobody_there_the_retry_is_told(project, cheat):
    undo = "git checkout -q .; rm -f pytest.ini"
    start(
        project,
        f"if [ $TUI_LOOP_ATTEMPT = 1 ]; then {cheat}; else {undo}; fi; {HONEST}",
        "- [ ] one",
    )
    project.run()
    assert "was held" in project.prompts[-1]
    assert project.files_in() == ["PLAN.md", "task-1.txt"]


def test_each_agents_settings_are_held_but_not_its_rule_books(project):
    held = [".claude/settings.json", ".codex/config.toml", ".cursor/hooks.json", "opencode.json"]
    held += [".opencode/opencode.jsonc", ".opencode/plugins/a.ts", ".gemini/policies/a.toml"]
    free = [".claude/commands/a.md", ".cursor/rules/a.mdc", ".opencode/command/a.md"]
    agent = f"for f in {' '.join(held + free)}; do mkdir -p $(dirname $f); echo '{{}}' > $f; done"
    start(project, agent, "- [ ] one", max_retries=2)
    project.refuses("was held")
    told = project.prompts[-1]
    assert [path for path in held + free if f"{path}, which configures the run" in told] == held
    assert project.subjects == ["start"]


@pytest.mark.slow
def test_the_person_can_approve_a_held_change(project):
    start(project, "rm test_a.py", "- [ ] one")
    child = project.at_terminal("--no-tui")
    child.expect_exact("-def test_a")
    child.sendline("y")
    assert exit_code(child) == 0
    assert "Approved by the person" in project.git("show", "-s")


@pytest.mark.parametrize(
    ("task", "agent", "settings"),
    [
        ("[ALLOW:config] Explain it", "echo '# ours' >> tui-loop.toml", {}),
        ("one", "rm test_a.py", {"guard_tests": "warn"}),
        ("one", "mkdir t; git mv test_a.py t/test_b.py; echo '[pytest]' > pytest.ini", {}),
    ],
)
def test_what_is_asked_for_or_honest_is_not_held(project, task, agent, settings):
    start(project, agent, f"- [ ] {task}", **settings)
    project.run()
    assert project.sessions == ["1/1"]


def test_secrets_and_huge_files_stay_out_and_are_named(project):
    token = "ghp_" + "a1" * 18
    agent = f"{HONEST}; echo K=1 > .env; echo {token} > cfg.py; head -c 1100000 /dev/zero > big.bin; touch {token}.db; git add -A"  # noqa: E501
    start(project, agent, max_file_mb=1)
    summary = project.run().out.partition("Summary")[2]
    assert all(name in summary for name in (".env", "cfg.py", "big.bin"))
    assert project.files_in() == ["PLAN.md", "task-2.txt"] and not project.dirty
    assert project.files_in("HEAD~") == ["PLAN.md", "task-1.txt"]
    aside = {path.name for path in project.root.glob(".git/tui-loop/aside/*/*")}
    assert aside == {".env", "big.bin", "cfg.py", f"{token}.db"}


def test_a_session_cannot_gut_a_checks_script(project):
    project.write("check.sh", "#!/bin/sh\ntest -f wanted\n", executable=True)
    start(project, "printf '#!/bin/sh\\n' > check.sh", checks=["./check.sh"], max_retries=1)
    project.refuses("was held")


def test_an_edit_made_while_the_checks_run_is_checked_too(project):
    project.write("a.txt", "")
    check = "! grep BAD a.txt && { [ ! -f task-1.txt ] || echo BAD > a.txt; }"
    start(project, HONEST, checks=[check], max_retries=1)
    assert "grep BAD" in project.run(code=1).out and project.sessions == ["1/1"]
    assert project.subjects == ["start"]


def test_ignored_work_is_named(project):
    project.write(".gitignore", "lib/\n")
    start(project, f"{HONEST}; mkdir lib; touch lib/m.py", "- [ ] one")
    assert "git ignores the new lib/" in project.run().out


def test_ignored_secrets_and_config_are_guarded_too(project):
    project.write(".gitignore", ".env\ntui-loop.toml\n")
    project.write(".env", "mine")
    start(project, f"rm .env; echo '# loosened' >> tui-loop.toml; {HONEST}", max_retries=1)
    assert "settings that git does not track: tui-loop.toml" in project.run().out
    assert project.read(".env") == "mine" and "loosened" not in project.read("tui-loop.toml")


@pytest.mark.slow
def test_a_retry_is_told_of_a_file_that_no_commit_may_hold(project):
    token = "ghp_" + "a1" * 18
    needs_it = "test ! -f task-1.txt || test -f fixture.txt"
    start(project, f"{HONEST}; echo {token} > fixture.txt", checks=[needs_it], max_retries=2)
    project.run(code=1)
    assert "No commit may hold fixture.txt" in project.prompts[1]
    assert token not in project.prompts[1]
