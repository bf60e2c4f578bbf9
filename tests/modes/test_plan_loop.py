"""The main job, through the real command with a bash script for an agent."""

import json

import pytest

from tests.support.project import HONEST, exit_code, start

NO_BAD = "! grep -r BAD --include=*.txt ."


@pytest.mark.slow
def test_one_commit_for_each_leaf_holds_its_work_and_its_tick(project):
    start(
        project,
        """
        The description.

        ## Storage
        Section prose.
        - [ ] Parent
          [RULEDOUT] globals
          - [ ] T1 first
            Its body.
          - [ ] second
        ## Bugs
        - [ ] bug
        """,
        HONEST + '; echo "said $TUI_LOOP_TASK_LABEL"; echo note >> NOTES.md',
        checks=["test -f PLAN.md"],
        build=f"touch {project.outside}/built",
        run="./app",
    )
    result = project.run()
    assert project.subjects[1:] == ["Complete: bug", "Complete: T1 first", "Complete: second"]
    assert project.files_in() == ["NOTES.md", "PLAN.md", "task-1.2.txt"]
    assert project.git("show", "HEAD~:PLAN.md").count("[x]") == 2
    assert project.read("PLAN.md").count("[x]") == 4 and not project.dirty
    assert project.read("task-1.1.txt") == "T1 first\n"
    for part in ("The description.", "Section prose.", "Parent", "globals", "Its body.", "said 2"):
        assert part in project.prompts[1]
    assert "`test -f PLAN.md`" in project.prompts[1] and "CLAUDE.md" in project.prompts[1]
    assert (project.outside / "built").exists()
    assert "./app" in result.out and "NOTES.md" in result.out

    assert project.run("status", "--json").json()["run"]["code"] == 0
    assert "said 1.2" in project.run("logs", "1.2").out
    assert len(project.run("--json", "logs").json()) == 3


@pytest.mark.slow
def test_a_failure_is_fed_back_then_the_fallback_starts_afresh(project):
    start(
        project,
        "- [ ] one",
        """
        ls *.txt > "$OUT/saw-$TUI_LOOP_ATTEMPT"
        if [ "$1" = big ]; then echo good > good.txt; else echo "BAD $RANDOM" > "$TUI_LOOP_ATTEMPT.txt"; fi
        """,  # noqa: E501
        checks=[f"seq 20000; {NO_BAD}"],
    )
    project.run("--max-retries", "2", "--model", "small", "--fallback-model", "big")
    assert project.sessions == ["1/1", "1/2", "1/3"]
    assert "1.txt:BAD" in project.prompts[1] and len(project.prompts[1]) < 14_000
    assert [(project.outside / f"saw-{n}").read_text() for n in (2, 3)] == ["1.txt\n", ""]
    assert project.files_in() == ["PLAN.md", "good.txt"]
    assert project.git("show", f"{project.kept[0]}:2.txt").startswith("BAD")


@pytest.mark.slow
def test_a_task_that_fails_is_kept_reverted_marked_and_later_skipped(project):
    project.write("code.txt", "original\n")
    project.write("gone.txt", "here\n")
    start(
        project,
        "- [ ] one\n- [ ] two\n",
        f"""
        [ "$TUI_LOOP_TASK" = two ] && {{ {HONEST}; exit; }}
        echo "BAD $RANDOM" > code.txt; rm -f gone.txt; mkdir -p deep; echo x > deep/new.txt
        echo edited >> mine.md; echo SECRET > .env
        """,
        checks=[NO_BAD],
    )
    project.write("mine.md", "mine\n")
    result = project.run(code=1)
    assert project.sessions == ["1/1", "1/2", "1/3"] and project.subjects == ["start"]
    assert project.dirty == [" M PLAN.md", "?? mine.md"] and not project.has("deep")
    assert (project.read("PLAN.md"), project.read("mine.md")) == (
        "- [!] one\n- [ ] two\n",
        "mine\n",
    )
    _, kept = project.events("work_kept")  # the last attempt began from a clean tree
    assert kept["paths"] == ["code.txt", "deep/new.txt", "gone.txt", "mine.md"]
    assert all(text in result.out for text in (*kept["paths"], kept["cure"], kept["aside"][".env"]))
    assert ".env" not in project.git("ls-tree", "-r", kept["ref"])

    result = project.run(code=1)
    assert "1 one" in result.out and project.subjects[-1] == "Complete: two"
    (project.root / "mine.md").unlink()
    project.git(*kept["cure"].split()[1:])
    assert project.has("deep/new.txt") and not project.has("gone.txt")
    assert project.read("PLAN.md") == "- [!] one\n- [x] two\n"


def test_an_untracked_plan_is_committed_with_the_first_task(project):
    project.agent()
    project.commit()
    project.plan("- [ ] one")
    project.run()
    assert project.subjects[1:] == ["Complete: one"] and not project.dirty
    assert project.files_in() == ["PLAN.md", "task-1.txt"]


def test_with_no_repository_the_first_commit_has_no_secret_or_build_output(project):
    for name in ("app.py", ".env", ".env.example", "id_rsa", "dist/app.js", "node_modules/x/i.js"):
        project.write(name, "x")
    project.plan("- [ ] one")
    project.agent()
    project.run()
    assert project.files_in("HEAD~") == [".env.example", "PLAN.md", "app.py", "tui-loop.toml"]
    assert project.has(".env") and project.has("dist/app.js")


@pytest.mark.parametrize("has_history", [True, False])
def test_a_secret_that_the_person_staged_is_not_committed_for_them(project, has_history):
    project.git("init", "-q")
    if has_history:
        project.commit()
    project.write(".env", "KEY=1")
    project.plan("- [ ] one")
    project.agent()
    project.git("add", "-A")
    assert ".env" in project.run().out
    assert ".env" not in project.git("log", "--name-only") and project.read(".env") == "KEY=1"


def test_changing_nothing_fails_and_shows_the_last_message(project):
    start(
        project,
        "- [ ] one",
        "echo x >> NOTES.md; mkdir -p __pycache__; date > __pycache__/a; echo Cannot.",
    )
    result = project.run(code=1)
    assert "changed nothing" in result.out and "Cannot." in result.out
    assert project.subjects == ["start"]


@pytest.mark.slow
def test_the_person_can_answer_the_agents_question_and_do_their_own_task(project):
    start(
        project,
        "- [ ] [USER] Look at it\n- [ ] one",
        f'if grep -q "use blue" "$PROMPT"; then {HONEST}; else echo "Which colour?"; fi',
    )
    assert "Look at it" in project.run(code=4).text and project.sessions == []
    child = project.at_terminal("--no-tui")
    child.expect("It failed")
    child.sendline("o")
    child.expect("What did you observe")
    child.sendline("the icon is missing")
    child.expect("No answer")
    child.sendline("use blue")
    assert exit_code(child) == 0
    assert "the icon is missing" in project.prompts[0]
    assert project.subjects[1:] == ["Complete: Look at it", "Complete: one"]


@pytest.mark.slow
def test_a_stage_ends_the_run_unless_told_otherwise(project):
    plan = "- [ ] above\n## Stage 1\n- [ ] a\n## Stage 2\n- [ ] b\n## Stage 2\n- [ ] c"
    start(project, plan, checks=[f"echo >> {project.outside}/checked"])
    result = project.run()
    assert project.sessions == ["1/1", "2/1"] and "All tasks" not in result.out
    assert "All tasks are done" in project.run("--all-stages").out
    assert (project.outside / "checked").read_text() == "\n" * (1 + 4)  # none at a stage's end


@pytest.mark.slow
def test_a_batch_is_one_commit_and_on_failure_runs_singly(project):
    plan = "- [ ] [BATCH] good\n  - [ ] a\n  - [ ] b\n- [ ] [BATCH] bad\n  - [ ] c\n  - [ ] d"
    start(
        project,
        plan,
        HONEST + '; [ "$TUI_LOOP_TASK_LABEL" != 2.1-2.2 ] || echo BAD > x.txt',
        checks=[NO_BAD],
    )
    project.run()
    assert project.sessions == ["1.1-1.2/1", "2.1-2.2/1", "2.1/1", "2.2/1"]
    assert project.subjects[1:] == ["Complete: good", "Complete: c", "Complete: d"]
    assert "1. a\n2. b" in project.prompts[0] and "[ ]" not in project.read("PLAN.md")


def test_batching_can_be_turned_off(project):
    start(project, "- [ ] [BATCH] p\n  - [ ] a\n  - [ ] b", batch=False)
    project.run()
    assert project.sessions == ["1.1/1", "1.2/1"]


@pytest.mark.slow
def test_an_unknown_marker_is_asked_about_once(project):
    start(project, "- [-] one\n- [ ] two")
    assert "[plan] markers" in project.run(code=2).err and project.sessions == []
    child = project.at_terminal("--no-tui", "--max-tasks", "1")
    child.expect("Skip them")
    child.sendline("o")
    assert exit_code(child) == 4
    project.plan(project.read("PLAN.md") + "\n- [-] three")
    project.run()
    assert project.read("PLAN.md").count("[x]") == 3


@pytest.mark.slow
def test_targeted_tests_answer_first_and_the_full_suite_runs_once_before_the_commit(project):
    project.write("a.py", "X = 1\n")
    project.write("test_a.py", "import a\ndef test(): assert a.X\n")
    project.write("test_b.py", "def test(): assert open('a.' + 'py').read().count('X') == 1\n")
    project.write(".gitignore", "__pycache__\n")
    agent = (
        'if [ "$TUI_LOOP_ATTEMPT" = 1 ]; then echo "X = 2" >> a.py; else echo "X = 2" > a.py; fi'
    )
    start(project, "- [ ] one", agent, checks=["python -m pytest -q -p no:cacheprovider"])
    project.run()
    ran = [(e["command"].split()[-1], e["status"]) for e in project.events("check_ended")]
    assert ran == [
        ("no:cacheprovider", "passed"),
        ("test_a.py", "passed"),
        ("no:cacheprovider", "failed"),
        ("no:cacheprovider", "failed"),  # the failing test alone
        ("test_a.py", "passed"),
        ("no:cacheprovider", "passed"),
    ]
    assert project.subjects == ["start", "Complete: one"]


def test_a_ticked_plan_over_a_failing_suite_is_not_done(project):
    start(project, "- [x] one", "true", checks=["false | cat"], max_retries=1)
    result = project.run(code=1)
    assert "All tasks" not in result.out and project.sessions == ["repair/1"]


def test_a_newer_unittest_that_finds_no_tests_is_only_a_warning(project):
    project.tool("python3.12", "echo NO TESTS RAN; exit 5")
    start(project, "- [ ] one", checks=["python3.12 -B -m unittest -q"])
    said = project.run().text
    assert "found no tests to run yet" in said and "fail before any work" not in said


def test_no_checks_is_loud_and_no_tests_yet_is_a_warning(project):
    project.tool("pytest", "exit 5")
    start(
        project,
        "- [ ] one\n- [ ] two",
        HONEST + "; [ $TUI_LOOP_TASK = one ] || touch pytest.ini",
        checks=None,
    )
    result = project.run()
    assert "UNCHECKED: 1 commit" in result.out and "no tests" in result.out
    assert "Unchecked: true" in project.git("show", "-s", "HEAD~")
    assert "Checked-with: pytest" in project.git("show", "-s")


@pytest.mark.slow
def test_a_missing_check_program_is_a_fault_at_the_start_and_feedback_later(project):
    start(project, "- [ ] one", checks=["nonesuch --all"])
    assert "'nonesuch'" in project.run(code=3).err and project.sessions == []
    rules = [{"marker": "new.cfg", "commands": ["nonesuch"]}]
    agent = f"if [ $TUI_LOOP_ATTEMPT = 1 ]; then touch new.cfg; else rm new.cfg; {HONEST}; fi"
    project.agent(agent, checks=None, detect=rules)
    project.commit()
    project.run()
    assert "nonesuch: command not found" in project.prompts[1]


def test_setup_gives_a_project_built_from_nothing_its_tools(project):
    setup = f"pwd >> {project.outside}/setups; mkdir -p .venv/bin; cp requirements.txt .venv/bin/lint; chmod +x .venv/bin/lint"  # noqa: E501
    agent = HONEST + "; [ -f requirements.txt ] || echo true > requirements.txt"
    start(project, "- [ ] one\n- [ ] two", agent, checks=["lint"], setup=setup)
    project.run()
    folders = (project.outside / "setups").read_text().splitlines()
    assert folders[-1] == str(project.root) and max(map(folders.count, folders)) <= 2
    assert ".venv" not in project.git("ls-files")


def test_what_checks_write_is_not_committed(project):
    agent = "[ $TUI_LOOP_ATTEMPT = 1 ] && echo BAD > a.txt || echo ok > a.txt"
    start(project, "- [ ] one", agent, checks=[f"date +%N > report.xml; {NO_BAD}"])
    project.run()
    assert project.files_in() == ["PLAN.md", "a.txt"]


def test_a_failed_build_fails_the_run(project):
    start(project, "- [ ] one", build="echo no linker; false")
    assert "no linker" in project.run(code=1).out


def test_a_session_gets_no_key_that_it_was_not_given(project):
    start(
        project,
        "- [ ] one",
        HONEST + '; env > "$OUT/env"',
        env={"keep": ["MY_*"], "set": {"A": "b"}},
    )
    passed = {"HTTPS_PROXY": "http://127.0.0.1:9", "SSL_CERT_FILE": "/c", "MY_FLAG": "1"}
    hidden = ("ANTHROPIC_API_KEY", "AWS_SECRET_ACCESS_KEY", "GITHUB_TOKEN", "OPENROUTER_API_KEY")
    project.env |= passed | dict.fromkeys(hidden, "hidden")
    project.run()
    seen = (project.outside / "env").read_text()
    assert "hidden" not in seen
    assert all(f"{name}={value}\n" in seen for name, value in (passed | {"A": "b"}).items())


def test_a_project_can_replace_a_prompt(project):
    project.write(".tui-loop/prompts/task.md", "Ours: {{task}}{{#ruled_out}} never{{/ruled_out}}")
    start(project, "- [ ] keep {{label}} as text")
    project.run()
    assert project.prompts == ["Ours: keep {{label}} as text"]
    project.write(".tui-loop/prompts/task.md", "{{tsak}}")
    assert "Did you mean 'task'" in project.run(code=2).err


def test_json_is_events_and_nothing_else(project):
    start(project, "- [ ] [/bold] \x1b[31m one")
    events = [json.loads(line) for line in project.run("--json").out.splitlines()]
    assert events == project.events()
    assert (events[0]["type"], events[-1]["type"], events[-1]["code"]) == (
        "run_started",
        "run_ended",
        0,
    )


@pytest.mark.parametrize(
    "task",
    [
        "### [ ] Search\n\n- [ ] [USER] Try it",
        "- [ ] 1. Search\n  - a\n  - b\n- [ ] 1.1 [USER] Try it",
    ],
)
def test_a_task_whose_only_part_is_the_persons_gets_one_session(project, task):
    start(project, task, HONEST)

    ended = project.run("--max-tasks=2", code=4)

    assert len(project.sessions) == 1 and "This needs a person" in ended.out
    assert project.read("PLAN.md").strip() == task.replace("[ ]", "[x]", 1)


def test_text_between_boxes_says_which_box_it_follows(project):
    start(project, "## Work\n- [ ] Build\n\nRun: make\n\n- [ ] Look\n\nExpected: a table\n", HONEST)

    project.run("--max-tasks=1", code=4)

    told = "After the box 'Build':\nRun: make\n\nAfter the box 'Look':\nExpected: a table"
    assert told in project.prompts[0]


@pytest.mark.slow
def test_an_acceptance_command_from_a_session_that_the_gate_denies_ticks_nothing(project):
    ran = project.outside / "ran"
    project.plan("- [x] Old\n")
    project.agent(permissions={"deny": ["Bash(touch:*)"]})
    project.commit()
    project.plan(f"- [x] Old\n- [ ] One [accept: command-exit: touch {ran}]\n")
    project.commit("Complete: Old\n\nTask: 1\nChecked-with: true")
    project.refuses("The task's acceptance command was refused")
    assert not ran.exists() and "[x] One" not in project.read("PLAN.md")
