import json
import signal

import pytest

from tests.support.project import HONEST, is_alive, wait_for

# Neither of the first two sessions goes on until the other has begun, which proves the overlap.
MEET = """
echo $$ > "$OUT/began-$TUI_LOOP_TASK_LABEL"
until [ -f "$OUT/began-1" ] && [ -f "$OUT/began-2" ]; do sleep 0.02; done
"""
TWO = "- [ ] T1 [P] one\n- [ ] T2 [P] two\n"


def start(project, agent, plan=TWO, **settings):
    project.plan(plan)
    project.agent(MEET + agent, jobs=3, **settings)
    project.commit()


def is_tidy(project):
    return not project.git("log", "--merges") and project.git("branch") == "* main"


@pytest.mark.slow
def test_tasks_overlap_land_one_by_one_and_share_the_notes(project):
    project.write("CLAUDE.md", "manifest\n")
    agent = f"""
        ls task-* > "$OUT/saw-$TUI_LOOP_TASK_LABEL"; {HONEST}
        echo "on $TUI_LOOP_TASK_LABEL" | tee -a NOTES.md >> CLAUDE.md
        [ $TUI_LOOP_TASK_LABEL = 3 ] || echo "Note from $TUI_LOOP_TASK_LABEL" >> PLAN.md
    """
    start(project, agent, TWO + "- [ ] [P] three (depends on T1, T2)\n")
    project.hook("pre-commit", "pwd >> $HOME/hooked")
    assert "Together: 1, 2\n" in project.run("--dry-run").out
    project.run()
    assert sorted(project.sessions) == ["1/1", "2/1", "3/1"]
    assert (project.outside / "saw-3").read_text() == "task-1.txt\ntask-2.txt\n"
    assert sorted(project.read("NOTES.md").splitlines()) == ["on 1", "on 2", "on 3"]
    assert len(project.read("CLAUDE.md").splitlines()) == 4
    assert len(project.subjects) == 4 and project.read("PLAN.md").count("[x]") == 3
    assert project.read("PLAN.md").count("Note from") == 2
    assert all("PLAN.md" in project.files_in(f"HEAD~{n}") for n in range(3))
    hooked = (project.home / "hooked").read_text().splitlines()
    assert len(hooked) == 3 and str(project.root) not in hooked
    assert is_tidy(project) and not project.dirty and not project.kept


@pytest.mark.slow
def test_a_conflict_goes_back_to_the_task_on_the_new_tip_and_costs_no_attempt(project):
    project.write("shared.txt", "start\n")
    start(project, 'echo "$TUI_LOOP_TASK_LABEL" >> shared.txt', max_retries=1)
    project.run()
    assert sorted(project.read("shared.txt").split()) == ["1", "2", "start"]
    assert "conflicts" in project.prompts[2] and is_tidy(project)


@pytest.mark.slow
def test_a_file_that_meets_a_folder_of_its_name_deletes_nothing(project):
    agent = f"""
        if grep -q conflicts "$PROMPT"; then {HONEST}
        elif [ $TUI_LOOP_TASK_LABEL = 1 ]; then echo file > name
        else mkdir name; echo inner > name/inner; fi
    """
    start(project, agent)
    project.run()
    assert len(project.sessions) == 3 and not project.git("log", "--diff-filter=D")


@pytest.mark.slow
def test_work_that_fails_only_when_combined_does_not_land(project):
    start(project, HONEST, checks=["[ $(ls task-* | wc -l) -lt 2 ]"], max_retries=2)
    project.run(code=1)
    assert len(project.git("ls-files", "task-*").split()) == 1
    assert "passed alone" in project.prompts[2] and project.read("PLAN.md").count("[!]") == 1
    assert project.kept and is_tidy(project)


def test_a_failure_stops_new_starts_and_running_lanes_land(project):
    agent = f"""
        [ $TUI_LOOP_TASK_LABEL = 1 ] && exit 1
        until grep -q '!' {project.root}/PLAN.md; do sleep 0.02; done; {HONEST}
    """
    start(project, agent, TWO + "- [ ] [P] three\n", max_retries=1)
    project.run("--jobs", "2", code=1)
    assert project.read("PLAN.md") == "- [!] T1 [P] one\n- [x] T2 [P] two\n- [ ] [P] three\n"


@pytest.mark.slow
def test_a_limit_holds_every_lane_and_a_budget_counts_them_all(project):
    limit = json.dumps({"type": "result", "is_error": True, "api_error_status": 429})
    done = json.dumps({"type": "result", "result": "Done."})
    agent = f"""
        [ $TUI_LOOP_TASK_LABEL = 1 ] && {{ echo '{limit}'; exit 1; }}
        until [ -f {project.root}/.git/tui-loop/limits.json ]; do sleep 0.02; done
        {HONEST}; echo '{done}'
    """
    start(project, agent, TWO + "- [ ] [P] three\n- [ ] [P] four\n", output="claude")
    process = project.start("--jobs", "2", "--max-tasks", "3")
    wait_for(lambda: [e["state"] for e in project.events("state_changed")].count("limited") == 2)
    process.terminate()
    project.finish(process)
    assert sorted(project.sessions) == ["1/1", "2/1"] and len(project.events("job_started")) == 3


@pytest.mark.slow
def test_an_interrupt_keeps_each_lanes_work_and_leaves_nothing_behind(project):
    start(project, HONEST + '; touch "$OUT/wrote-$TUI_LOOP_TASK_LABEL"; sleep 300')
    process = project.start()
    wait_for(lambda: len(list(project.outside.glob("wrote-*"))) == 2)
    process.send_signal(signal.SIGINT)
    assert project.finish(process).code == 130
    assert sorted(map(project.files_in, project.kept)) == [["task-1.txt"], ["task-2.txt"]]
    assert not any(is_alive(path.read_text()) for path in project.outside.glob("began-*"))
    assert is_tidy(project) and project.has(".git/tui-loop/interrupted.json")


def test_lanes_land_on_their_branch_while_the_person_is_on_another(project):
    switch = f"git -C {project.root} switch -qc other"
    start(project, f"{HONEST}; [ $TUI_LOOP_TASK_LABEL = 2 ] || {switch}")
    project.run()
    assert project.git("show", "main:PLAN.md").count("[x]") == 2 and not project.dirty
    assert not project.has("task-1.txt") and sorted(project.sessions) == ["1/1", "2/1"]


def test_each_lane_has_a_copy_of_node_modules(project):
    start(
        project, f"rm node_modules/left-pad && {HONEST}", checks=["test -f node_modules/left-pad"]
    )
    project.write("node_modules/left-pad", "")
    project.run()
    assert sorted(project.sessions) == ["1/1", "2/1"] and project.has("node_modules/left-pad")


def test_a_bad_dependency_is_exit_2_with_its_line(project):
    start(project, HONEST, TWO + "- [ ] three (depends on T9)")
    assert "line 3" in project.run(code=2).err and project.sessions == []


@pytest.mark.slow
def test_a_task_can_name_its_model_and_its_agent(project):
    project.plan(
        "- [ ] [MODEL:big] p\n  - [ ] a\n  - [ ] [MODEL:tiny] b\n- [ ] [CLI:other] c\n- [ ] d"
    )
    project.agent(model="usual")
    project.agent(name="other")
    project.commit()
    project.run()
    chosen = [(event["agent"], event["model"]) for event in project.events("session_started")]
    assert chosen == [("mine", "big"), ("mine", "tiny"), ("other", None), ("mine", "usual")]


@pytest.mark.slow
def test_watch_runs_tasks_as_they_are_added(project):
    project.plan("- [x] old\n")
    project.agent()
    project.commit()
    process = project.start("--watch")

    def times_idle():
        return [event["state"] for event in project.events("state_changed")].count("idle")

    wait_for(times_idle)
    project.plan("- [x] old\n- [ ] new\n")
    wait_for(lambda: times_idle() == 2)
    assert project.subjects[-1] == "Complete: new" and process.poll() is None


@pytest.mark.slow
def test_watch_outlives_a_failed_task_and_slips_in_the_plan(project):
    project.plan("- [ ] bad\n")
    project.agent('touch "$TUI_LOOP_TASK"', checks=["test ! -e bad"], max_retries=1)
    project.commit()
    process = project.start("--watch", "--keep-going")

    def has_said(text):
        return any(text in event["text"] for event in project.events("notice"))

    wait_for(lambda: has_said("Watching PLAN.md"))
    for line, warning in (("good @deps T9", "Fix the dependencies"), ("[CLI:typo] good", "typo")):
        project.plan(f"- [!] bad\n- [ ] {line}\n")
        wait_for(lambda text=warning: has_said(text) or process.poll() is not None)
    project.plan("- [!] bad\n- [ ] good\n")
    wait_for(lambda: project.has("good") or process.poll() is not None)
    assert process.poll() is None, project.finish(process)
    process.terminate()
    project.finish(process)
    assert project.sessions == ["1/1", "2/1"]


@pytest.mark.slow
def test_watch_ends_with_a_stage_that_has_failed(project):
    project.plan("## Stage 1\n\n- [ ] one\n\n## Stage 2\n\n- [ ] two\n")
    project.agent(build="echo No linker; false")
    project.commit()
    assert "No linker" in project.run("--watch", code=1).text
    assert project.sessions == ["1/1"]


@pytest.mark.slow
def test_a_plan_that_breaks_while_a_lane_works_lets_it_finish(project):
    project.plan("- [ ] [P] one\n- [ ] [P] two\n- [ ] [P] three\n")
    break_it = f"echo '- [ ] four @deps T9' >> {project.root}/PLAN.md"
    wait = f"until [ -e {project.root}/task-1.txt ]; do sleep 0.05; done"
    project.agent(f'case "$TUI_LOOP_TASK" in *one) {break_it} ;; *) {wait} ;; esac; {HONEST}')
    project.commit()
    assert "Fix the dependencies" in project.run("--jobs", "2", code=2).err
    assert project.has("task-1.txt") and project.has("task-2.txt")
    assert project.read("PLAN.md").endswith("- [ ] [P] three\n- [ ] four @deps T9\n")
