"""Plans from other tools, run to their end."""

import json

import pytest

from tests.support.project import HONEST, start
from tests.support.verdicts import APPROVED


def test_failing_tests_share_a_commit_with_the_work_that_turns_them_green(project):
    plan = "- [ ] [RED] Write failing tests for fines\n- [ ] Work out the fine\n- [ ] Docs\n"
    script = """
        grep -q '1\\. .RED. Write failing' "$PROMPT" && touch test_fines
        grep -q '2\\. Work out' "$PROMPT" && touch fines
        touch "task-$TUI_LOOP_TASK_LABEL"
    """
    start(project, plan, script, checks=["[ ! -e test_fines ] || [ -e fines ]"], batch=False)
    shown = project.run("--dry-run").out
    assert shown.startswith("A run takes 2 sessions for 3 tasks") and "judge" not in shown
    assert "The judge takes 2 sessions more" in project.run("--dry-run", "--judge", "auto").out
    assert "1-2 share one session and commit: tests first" in shown

    project.run()

    assert project.sessions == ["1-2/1", "3/1"]
    assert {"test_fines", "fines"} <= set(project.files_in("HEAD~"))


def test_criteria_reach_the_sessions_and_are_ticked_with_the_last_task(project):
    start(project, "## Phase 1\n- [ ] One\n- [ ] Two\n### Done when\n- [ ] It hums\n", APPROVED)

    project.run()

    assert project.sessions == ["1/1", "2/1", "2/1"]  # the last is the judge
    assert all("It hums" in prompt for prompt in project.prompts)
    assert "[ ] It hums" in project.git("show", "HEAD~:PLAN.md")
    assert "[ ]" not in project.git("show", "HEAD:PLAN.md")


def test_a_failed_task_is_marked_and_its_criteria_stay_open(project):
    start(project, "- [ ] One\n  **Done when:**\n  - [ ] It hums\n", "exit 1", max_retries=1)
    project.refuses("code 1")
    assert project.read("PLAN.md") == "- [!] One\n  **Done when:**\n  - [ ] It hums\n"


@pytest.mark.slow
def test_kiros_checkpoint_costs_a_session_only_if_the_checks_fail(project):
    plan = "- [x] 1. Loans\n  - _Requirements: 1.1_\n- [ ] 2. Checkpoint - Ensure all tests pass\n"
    start(project, plan, "touch fixed", checks=["test -e fixed"])
    project.run()
    assert project.sessions == ["2/2"]

    project.plan(project.read("PLAN.md") + "- [ ] 3. Final checkpoint - Ensure all tests pass\n")
    project.run()
    assert project.sessions == ["2/2"]
    assert "Checked-with: test -e fixed" in project.git("log", "-1", "--format=%B")


def test_a_feature_that_sounds_like_a_chore_gets_a_session(project):
    start(project, "- [ ] Commit: show the author\n- [ ] Re-run checks\n- [ ] Manual check-in\n")
    project.run()
    assert project.sessions == ["1/1", "2/1", "3/1"]


@pytest.mark.slow
def test_dropped_boxes_do_not_run_and_are_named(project):
    start(project, "- [ ] Search\n- [ ] ~~Drop tables~~\n## Out of scope\n- [ ] Billing\n")
    note = "Not run, since struck out or out of scope: 2 ~~Drop tables~~, 3 Billing."
    assert note in project.run("--dry-run").out

    out = project.run().out

    assert project.sessions == ["1/1"] and project.read("PLAN.md").count("[ ]") == 2
    assert note in out.partition("Summary")[2] and "All tasks are done" not in out

    project.plan(project.read("PLAN.md").replace("Billing", "[TASK] Billing"))
    project.run()
    assert project.sessions == ["1/1", "3/1"]


@pytest.mark.parametrize(("optional", "box"), [("run", "[x]*"), ("skip", "[ ]*")])
def test_a_kiro_task_whose_subtasks_are_extras_is_itself_done(project, optional, box):
    project.plan("- [ ] 1. Set up\n  - Add tsconfig\n- [ ]* 1.1 Write a property test\n")
    project.agent(HONEST)
    settings = project.read("tui-loop.toml")
    project.write("tui-loop.toml", f'{settings}\n[plan]\noptional = "{optional}"\n')
    project.commit()

    project.run()

    [prompt] = project.prompts
    assert "Add tsconfig" in prompt.rpartition("# Your task")[2]
    assert "Complete: 1. Set up" in project.subjects
    assert project.read("PLAN.md").startswith(f"- [x] 1. Set up\n  - Add tsconfig\n- {box}")


def test_a_late_phase_gets_its_own_text_and_a_cut_is_told(project):
    phases = (
        f"## Phase {n}\n### Design\nmodule_{n}\n{'detail ' * 1300}\nend_{n}\n"
        f"### Work\n- [{'x' if n < 5 else ' '}] Build {n}\n"
        for n in range(1, 6)
    )
    start(project, "".join(phases))

    result = project.run()

    [prompt] = project.prompts
    assert prompt.index("end_5") < prompt.index("module_4")
    assert "Read them in PLAN.md" in prompt and "so it is cut" in result.text


@pytest.mark.slow
def test_a_bug_list_of_boxes_runs_first_and_an_audit_report_never_does(project):
    project.write("BUGS.md", "## Bugs\n- [!] T-000007: Old <!-- created_at: 2026 -->\n- [ ] New\n")
    start(project, "- [ ] Feature\n", 'echo "$TUI_LOOP_TASK" >> work')

    project.run("--retry-task", "T-000007")

    assert project.read("work") == "T-000007: Old\nNew\nFeature\n"
    assert "[ ]" not in project.git("show", "HEAD:BUGS.md")

    project.write("BUGS.md", "# Bugs\n\n## a.py:3 -- Leak\n**Severity**: high\n\n- [ ] quoted\n")
    project.run()
    assert len(project.sessions) == 3


@pytest.mark.slow
def test_a_run_on_a_branch_reads_and_ticks_the_bug_list_in_the_checkout(project):
    project.write("BUGS.md", "- [x] Old\n")
    start(project, "- [ ] Feature\n", 'echo "$TUI_LOOP_TASK" >> work')
    project.write("BUGS.md", "- [x] Old\n- [ ] Not committed\n")

    project.run("--branch", "--finish", "merge", "--yes")

    assert project.read("work") == "Not committed\nFeature\n"
    assert project.read("BUGS.md") == "- [x] Old\n- [x] Not committed\n"
    assert project.git("show", "HEAD:BUGS.md") == "- [x] Old"


def test_a_bug_lists_warnings_and_older_failures_are_told(project):
    project.write("BUGS.md", '- [!] Old\n- [ ] New [fix: "race"] [accept: coverage]\n')
    start(project, "- [x] Feature\n")
    shown = project.run("--dry-run").out
    assert "warning: BUGS.md:2:" in shown and "Next: BUGS.md 2  New" in shown

    result = project.run(code=1)

    assert "BUGS.md, line 2" in result.text and "marked [!] (1 Old)" in result.text
    assert "Complete: New" in project.subjects


@pytest.mark.slow
def test_a_bug_list_with_only_unknown_markers_is_told_of_and_runs_once_they_are_known(project):
    project.write("BUGS.md", "- [?] Crash\n")
    start(project, "- [ ] Feature\n", 'echo "$TUI_LOOP_TASK" >> work')
    shown = project.run("--dry-run").out
    assert "warning: BUGS.md:1: say what [?] means" in shown and "Next: 1  Feature" in shown
    assert "BUGS.md, line 1: the boxes marked [?] are not run" in project.run().text

    project.git("config", "tui-loop.markers", '{"?": "open"}')
    project.run()
    assert project.read("work") == "Feature\nCrash\n"


def test_status_shows_the_bug_list_that_runs_first(project):
    project.write("BUGS.md", "- [!] Old\n- [ ] Crash\n")
    start(project, "- [x] Feature\n")
    shown = project.run("status").out
    assert "BUGS.md (runs first): 1 open, 1 failed\nNext: BUGS.md 2 Crash" in shown
    assert project.run("status", "--json").json()["plan"]["bugs"]["next_title"] == "Crash"


def test_the_last_subtask_is_asked_for_what_its_kiro_parent_still_lacks(project):
    parent = "- [ ] 1. Loans\n  - Charge late fees\n  - _Requirements: 2.1_\n"
    start(project, f"{parent}  - [ ] 1.1 Lend\n  - [ ] 1.2 Return\n")
    project.run()
    asks = "Do what it lacks:\n- 1. Loans\n  - Charge late fees"
    assert [asks in prompt for prompt in project.prompts] == [False, True]


def test_a_dry_run_shows_what_retry_reopens_and_writes_nothing(project):
    plan = "- [ ] Parent\n  - [x] Child\n- [!] One\n- [ ] [USER] Look\n"
    start(project, plan)
    shown = project.run("--retry", "--dry-run").out
    assert "Next: 2  One" in shown and "Waiting for you: task 3." in shown
    assert "all below is done: task 1." in shown and project.read("PLAN.md") == plan


def test_a_plan_with_no_tasks_names_the_bug_list(project):
    project.write("BUGS.md", "- [ ] Crash\n")
    start(project, "# Nothing yet\n")
    assert "--file BUGS.md" in project.run(code=2).err


def test_a_dry_run_reads_markers_as_the_person_answered(project):
    start(project, "- [-] One\n- [~] Task: Two\n")
    assert project.run("--dry-run").out.startswith("A run first asks you the meaning of [-];")
    project.git("config", "tui-loop.markers", '{"-": "open", "~": "skip"}')
    assert project.run("--dry-run").out.startswith("A run takes 1 session for 1 task")
    project.run()
    assert project.sessions == ["1/1"]


def test_a_bug_session_cannot_tick_the_plan_and_its_failure_is_the_runs(project):
    project.write("BUGS.md", "- [ ] Bug\n- [ ] Hard\n")
    script = f"""
        echo "$TUI_LOOP_TASK" >> work; {HONEST}
        case $TUI_LOOP_TASK in Bug) echo "- [x] Feature" > PLAN.md ;; Hard) exit 1 ;; esac
    """
    start(project, "- [ ] Feature\n", script, max_retries=1)

    result = project.run("--keep-going", code=1)

    assert "In BUGS.md" in result.text and project.read("BUGS.md") == "- [x] Bug\n- [!] Hard\n"
    assert "Complete: Feature" in project.subjects


def test_an_acceptance_command_must_pass_and_one_that_a_session_wrote_is_gated(project):
    script = f"""
        {HONEST}
        [ $TUI_LOOP_ATTEMPT = 2 ] && touch made
        grep -q Two PLAN.md || echo '- [ ] Two [accept: command-exit: touch $HOME/ran]' >> PLAN.md
    """
    start(project, "- [ ] One [accept: command-exit: test -e made]\n", script)

    result = project.run(code=4)

    assert project.sessions[:2] == ["1/1", "1/2"] and "Complete: One" in project.subjects
    assert "a session wrote" in result.text and not (project.home / "ran").exists()


def test_mcloops_flags_and_keys_work_or_get_a_warning(project):
    project.write("mcloop.json", json.dumps({"check_timeout": 600, "ledger": {"on": True}}))
    start(project, "## Phase 1\n- [ ] One\n- [ ] Two\n## Phase 2\n- [ ] Three\n")

    one = project.run("--stop-after-one", "--no-plan-ledger", "--timeout", "1800")
    assert "does not support ledger.on" in one.text and "--no-plan-ledger does nothing" in one.err
    assert project.sessions == ["1/1"]
    assert "Run again for Phase 2" in project.run("--stop-after-stage").out
    assert project.sessions == ["1/1", "2/1"]
    assert "not supported" in project.run("--file", "PLAN.md", "maintain", code=1).err
