import json
import signal

import pytest

from tests.support.project import exit_code, wait_for
from tests.support.workflows import (
    command,
    llm,
    manifest,
    phase,
    run_folder,
    visits,
    write_example,
    write_workflow,
)

RUN = ("workflow", "run", "flow")
SAYS = 'echo "$TUI_LOOP_PHASE said $TUI_LOOP_ITERATION"'


def test_the_example_converges_and_leaves_git_alone(project):
    write_example(project, implement={"model": "small"}, workflow={"model": "large"})
    project.agent("""
        case $TUI_LOOP_PHASE in
          analyze) echo "Use {{INPUT}}, says $1" ;;
          implement) grep -q "got 41" "$PROMPT" && echo 42 > answer.txt || echo 41 > answer.txt ;;
        esac
    """)
    project.write("mine.txt", "old\n")
    project.commit()
    project.write("mine.txt", "new\n")
    project.git("add", "mine.txt")

    result = project.run("workflow", "run", "fix", "--no-push", "it is {{ITERATION}}")

    assert visits(project) == ["analyze converged 1", "implement converged 2", "review converged 1"]
    first, second, third, _ = project.prompts
    assert first == "Study this report: it is {{ITERATION}}"
    assert second == "Carry out this advice: Use {{INPUT}}, says large"
    assert third.startswith(second) and "iteration 2 of at most 5" in third
    assert project.subjects == ["start"] and not project.kept
    assert project.dirty == ["M  mine.txt", "?? answer.txt"]
    folder, kept = run_folder(project), manifest(project)
    assert str(folder) in result.out and kept["artifacts_dir"] == str(folder)
    assert (folder / "input.txt").read_text() == "it is {{ITERATION}}"
    assert (folder / "analyze/output.md").read_text() == "Use {{INPUT}}, says large"
    assert (kept["workflow_id"], kept["status"]) == ("fix", "completed") and kept["finished_at"]
    steps = kept["phase_runs"][1]["step_runs"]
    assert [step["exit_code"] for step in steps] == [0, 1, 0, 0]
    assert steps[0]["agent_config"] == {"engine": "mine", "model": "small"}
    assert "Remaining" not in result.out
    (info,) = project.root.glob(".git/tui-loop/runs/*/run.json")
    assert json.loads(info.read_text())["resume"] == ["workflow", "resume", kept["id"]]


def test_every_variable_and_what_commands_get_in_a_folder_that_is_no_repository(project):
    project.agent(SAYS)
    told = (
        'echo "$TUI_LOOP_INPUT|$(cat "$TUI_LOOP_VALIDATION_FILE" "$TUI_LOOP_RUN_DIR/a/output.md")"'
    )
    asks = "{{PHASE_OUTPUT:a}}/{{PHASE_OUTPUT:b}}/{{STEP_OUTPUT:c}}"
    asks += "/{{VALIDATION_OUTPUT}}/{{ITERATION}}"
    write_workflow(
        project,
        phase("a", llm("s"), then="b"),
        phase("b", llm("s"), then="../c"),
        phase("../c", command("c", f"{told}; exit 3"), llm("s", asks), context=["a"],
              validation="echo no; test $TUI_LOOP_ITERATION = 2", max_iterations=2),
    )  # fmt: skip
    (project.root / "sub").mkdir()

    project.run(*RUN, stdin=" $(touch hit) \n", cwd=project.root / "sub")

    assert [prompt.split("\n")[0] for prompt in project.prompts[2:]] == [
        "a said 1/{{PHASE_OUTPUT:b}}/$(touch hit)|a said 1/{{VALIDATION_OUTPUT}}/1",
        "a said 1/{{PHASE_OUTPUT:b}}/$(touch hit)|noa said 1/no/2",
    ]
    assert not project.has("hit") and not project.has(".git")
    assert project.run("workflow", "status", "--json").json()["status"] == "completed"


def test_an_exhausted_phase_fails_the_run_and_resume_tries_only_it_again(project):
    project.agent(SAYS)
    write_workflow(
        project,
        phase("a", llm("s"), then="b"),
        phase("b", llm("s", "{{PHASE_OUTPUT:a}}"), validation="ls ok | tail", max_iterations=2),
    )
    result = project.run(*RUN, code=1)
    assert "'b' is exhausted after 2 iterations" in result.out and "workflow resume" in result.out
    assert manifest(project)["status"] == "failed"
    project.write("ok", "")
    project.run("workflow", "resume")
    assert visits(project) == ["a converged 1", "b exhausted 2", "b converged 1"]
    assert project.prompts[-1] == "a said 1"
    outputs = {path.name: path.read_text() for path in run_folder(project).glob("b/output*")}
    assert outputs == {
        "output.1.md": "b said 2",
        "output.2.md": "b said 1",
        "output.md": "b said 1",
    }


def test_a_cycle_ends_at_max_phase_visits(project):
    write_workflow(
        project,
        phase("a", validation="false", on_exhausted="b"),
        phase("b", then="a"),
        max_phase_visits=3,
    )
    assert "max_phase_visits is 3" in project.run(*RUN, code=1).out
    assert visits(project) == ["a exhausted 1", "b converged 1", "a exhausted 1"]


def test_failed_steps(project):
    project.agent("exit 1", timeouts={"check": 0.5})
    write_workflow(
        project,
        phase("agent", llm("s"), command("no", "touch ran"), validation="true", max_iterations=2,
              on_exhausted="slow"),
        phase("slow", command("s", "sleep 60"), then="last", on_exhausted="told"),
        phase("told", command("s", "exit 3"), then="last"),
        phase("last", command("s", "exit 4")),
    )  # fmt: skip
    result = project.run(*RUN, code=1)
    assert visits(project) == [
        *("agent exhausted 2", "slow exhausted 1", "told converged 1", "last exhausted 1")
    ]
    assert manifest(project)["phase_runs"][1]["step_runs"][0]["exit_code"] == 124
    assert not project.has("ran") and "code 3; the phase has no validation" in result.out


@pytest.mark.slow
def test_resume_after_until_and_after_a_kill_repeats_no_finished_phase(project):
    project.agent(
        'echo "$1" >> models; if [ $TUI_LOOP_PHASE = c ] && mkdir $OUT/hung; then sleep 60; fi'
    )
    write_workflow(
        project,
        phase("a", llm("s"), then="b"),
        phase("b", llm("s"), then="c"),
        phase("c", llm("s", "{{INPUT}}")),
    )
    project.write("bug.txt", "Café".encode("utf-16"))
    project.run("--model", "m", *RUN, "-i", "bug.txt", "--until", "a")
    (row,) = project.run("history", "--json").json()["runs"]
    assert project.sessions == ["1/1"] and (row["title"], row["status"]) == ("flow: Café", "paused")
    assert "as --until asked" in project.run("workflow", "status", row["id"][-4:]).out
    process = project.start("workflow", "resume")
    wait_for((project.outside / "hung").exists)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert ": killed\n  ✓ a" in project.run("workflow", "status").out
    project.run("workflow", "resume", manifest(project)["id"])
    assert project.sessions == ["1/1", "2/1", "3/1", "3/1"]
    assert project.prompts[-1] == "Café" and project.read("models") == "m\n" * 4
    assert "nothing to resume" in project.run("workflow", "resume").out
    assert project.run("history", "--json").json()["runs"][0]["status"] == "done"
    name = manifest(project)["id"]
    project.run_apart("history", "delete", row["id"])
    assert (project.home / ".local/share/Trash/files" / name / "a/output.md").exists()


def test_approval_waits_for_a_person_who_may_ask_for_changes(project):
    project.agent(SAYS)
    write_workflow(project, phase("a", llm("s"), approve=True, then="b"), phase("b", llm("s")))
    assert "needs your approval" in project.run(*RUN, code=4).out
    child = project.at_terminal("workflow", "resume", "--no-tui")
    for expected, typed in (("Stop here", "r"), ("change", "shorter"), ("Stop here", "y")):
        child.expect(expected)
        child.sendline(typed)
    assert exit_code(child) == 0
    assert project.sessions == ["1/1", "1/1", "2/1"]
    assert ["shorter" in prompt for prompt in project.prompts] == [False, True, False]


def test_bad_input_and_a_dry_run_start_nothing(project):
    project.agent()
    write_workflow(project, phase("a", llm("s", "{{INPUT}}")), agent={"engine": "cursor"})
    assert "needs input" in project.run(*RUN, code=2).err
    assert "no phase 'b'" in project.run(*RUN, "x", "--until", "b", code=2).err
    assert "--jobs does not apply" in project.run(*RUN, "x", "--jobs", "2", code=2).err
    shown = project.run(*RUN, "--dry-run", "--json", "--cli", "mine").json()
    assert shown["phases"][0]["steps"][0]["agent"] == {"engine": "mine", "model": None}
    assert not project.sessions and not (project.home / ".local").exists()


def test_init_hides_no_workflow_and_a_built_in_is_validated_by_the_projects_checks(project):
    write_workflow(project, phase("a"), name="fix")
    project.agent('grep -q "attempt failed" "$PROMPT" && touch ok; true', checks=["test -f ok"])
    project.run("workflow", "init")
    listed = project.run("workflow", "list", "--json").json()
    assert [row["source"] for row in listed] == [
        ".tui-loop/workflows/feature.toml",
        ".macrocycle/workflows/fix.json",
        ".tui-loop/workflows/review.toml",
    ]
    project.run("workflow", "run", "review")
    assert visits(project) == ["find converged 1", "mend converged 2"]


def test_cursor_gets_its_prompt_as_an_argument_and_its_key(project):
    project.tool("agent", 'printf "%s|" "$CURSOR_API_KEY" "$@"')
    project.env["CURSOR_API_KEY"] = "key"
    write_workflow(
        project,
        phase("a", llm("s", "Say {model}"), llm("t", "--help", agent={"model": "m"}),
              llm("long", "x " * 70_000)),
        agent={"engine": "cursor"},
    )  # fmt: skip
    project.run(*RUN)
    plain, dashed, long = (s["output"] for s in manifest(project)["phase_runs"][0]["step_runs"])
    assert plain == "key|--print|--force|--trust|--output-format|text|Say {model}|"
    assert dashed.endswith("|--model|m|Request:\n--help|")
    assert "-a-try1.prompt.md" in long


def test_a_phase_that_is_not_approved_stays_so_and_a_damaged_run_is_named(project):
    project.configure()
    first = phase("a", command("s", "true"), approve=True, then="b")
    write_workflow(project, first, phase("b", command("s", "touch b")))
    child = project.at_terminal(*RUN, "--no-tui")
    child.expect("Stop here")
    child.sendline("n")
    assert exit_code(child) == 4 and "'a' is not approved" in child.before
    assert manifest(project)["awaits_approval"] and not project.has("b")

    folder = run_folder(project)
    (folder / "manifest.json").write_text("{")
    said = project.run("workflow", "resume", folder.name, code=2).err
    assert "manifest.json" in said and "Start a new run" in said


def test_an_unknown_agent_in_the_config_is_not_blamed_on_the_workflow(project):
    project.configure(cli="typo")
    write_workflow(project, phase("a", llm("s")))
    said = project.run(*RUN, code=2).err
    assert "typo" in said and "flow.json" not in said
