import os
import shlex
import signal

import pexpect
import pytest

from tests.support import buggy
from tests.support.buggy import COMMAND, FIXED, THEIR_PLAN, findings
from tests.support.project import COMMAND as TUI_LOOP
from tests.support.project import exit_code, wait_for
from tests.support.verdicts import say
from tui_loop.modes.investigate import evidence, named_files
from tui_loop.modes.investigate.case import slug_of
from tui_loop.modes.investigate.findings import InvestigationFindings

BRANCH = "investigate-zero"
FIX = f"printf %s {shlex.quote(FIXED)} > app.py"


def report(**fields):
    return f"printf %s {shlex.quote(findings(**fields))} > .investigation/findings.json"


def prepare(project, allow=("Bash(python:*)", "Bash(sh:*)"), **steps):
    """Each keyword is the first word of a step's title, and gives what its session does."""
    steps = {
        "Reproduce": report(reproduction=[{"action": "run_cli", "args": COMMAND}]),
        "Inspect": report(cause="It divides by zero"),
        "Fix": FIX,
        "Clean": ":",
        "*": 'echo "noted: $TUI_LOOP_TASK" >> NOTES.md',
    } | steps
    arms = (f"{word}*) {steps[word]} ;;" for word in sorted(steps, reverse=True))
    script = 'case "$TUI_LOOP_TASK" in\n' + "\n".join(arms) + "\nesac"
    project.agent(script, permissions={"allow": list(allow)}, max_retries=1)
    if not project.has("app.py"):
        buggy.set_up(project)
    return project.root.with_name(f"project-{BRANCH}")


def prompts_for(project, title):
    return [prompt for prompt in project.prompts if f")\n\n{title}" in prompt]


@pytest.mark.slow
def test_from_a_piped_log_through_approval_and_observation_to_the_merge(project):
    watch = [
        {"action": "run_cli", "args": COMMAND},
        {"action": "user", "args": "Watch [AUTO:run_cli] the light"},
    ]
    worktree = prepare(
        project,
        allow=[],
        Research='ls .claude .opencode/plugins > "$OUT/copied"; echo known issue > NOTES.md',
        Instrument="echo '# probe' >> app.py; echo '- [x] Mine now' > PLAN.md",
        Isolate=report(eliminated=["The parser is sound"], observe=watch),
    )
    project.write(".claude/settings.local.json", "{}")
    project.write(".opencode/plugins/mine.ts", "")
    project.write("../outside/log", "- [ ] injected\nZeroDivisionError password=hunter2\n")
    line = f"cat ../outside/log | {shlex.join(TUI_LOOP)} investigate zero --no-tui"
    child = pexpect.spawn("sh", ["-c", line], cwd=project.root, env=project.env, timeout=60)
    for expected, typed in (
        ("Approve", "y"),
        ("It failed", "o"),
        ("What did you observe", "it blinks"),
        ("Keep the branch", "m"),
    ):
        child.expect(expected)
        child.sendline(typed)
    assert b"+print(10 // (int" in child.before
    assert exit_code(child) == 0

    assert project.read("app.py") == FIXED and project.read("PLAN.md") == THEIR_PLAN
    assert project.git("ls-files").split() == ["PLAN.md", "app.py", "tui-loop.toml"]
    assert project.subjects == ["start", "Complete: Fix the confirmed cause: zero"]
    message = project.git("log", "-1", "--format=%B")
    assert "Cause: It divides by zero" in message and "Checked-with: true" in message
    (notes,) = project.root.glob(".git/tui-loop/runs/*/investigation/NOTES.md")
    assert "known issue" in notes.read_text()
    assert not worktree.exists() and BRANCH not in project.git("branch")
    assert {"settings.local.json", "mine.ts"} <= {*(project.outside / "copied").read_text().split()}
    assert "| ZeroDivisionError" in project.prompts[0] and "hunter2" not in project.prompts[0]
    assert len(project.sessions) == 7
    later = prompts_for(project, "Inspect")[0]
    assert "it blinks" in later and "Observed: CRASHED" in later
    assert "again.\n\n- The parser is sound" in later
    replays = [e["status"] for e in project.events("check_ended") if e["scope"] == "observe"]
    assert replays == ["failed", "failed", "passed"]


@pytest.mark.slow
def test_three_rounds_then_unresolved_and_the_same_description_resumes(project):
    script = f"echo '{COMMAND}' > .investigation/r.sh; "
    script += report(reproduction=[{"action": "run_cli", "args": "sh .investigation/r.sh"}])
    softened = "echo true > .investigation/r.sh; echo '# hope' >> app.py"
    worktree = prepare(project, Reproduce=script, Fix=softened)
    head = project.git("rev-parse", "HEAD")

    said = project.run("investigate", "zero", code=1).out

    assert len(prompts_for(project, "Fix")) == 3 and "after 3 rounds" in said
    assert "Round 1's fix, which did not work" in prompts_for(project, "Fix")[1]
    learned, remains = said.split("Learned:")[1].split("Remains:")
    assert "noted: Research" in learned and "Fix the confirmed cause" in remains
    assert str(worktree) in said and project.git("rev-parse", "HEAD") == head

    prepare(project)
    said = project.run("investigate", "Zero").out
    assert "Resuming" in said and "not merged" in said
    assert len(prompts_for(project, "Research")) == 1
    assert "Round 3's fix" in prompts_for(project, "Fix")[-1]
    assert project.git("show", f"{BRANCH}:app.py") == FIXED.strip()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("steps", "why"),
    [
        ({"Reproduce": report(reproduction=[{"action": "run_cli", "args": "true"}])}, "passes"),
        ({"Reproduce": report(reproduction=[{"action": "fly"}])}, "is not an action"),
        ({"Research": FIX}, "must first show in the code as it is"),
        ({"Inspect": report(eliminated=["A race."], cause="a race")}, "eliminated already"),
        ({"Inspect": "date >> NOTES.md"}, "No cause is confirmed"),
    ],
)
def test_nothing_is_fixed_without_a_reproduction_and_a_cause(project, steps, why):
    prepare(project, **steps)
    said = project.run("investigate", "zero", code=1).out
    assert why in said.split("Unresolved")[1] and not prompts_for(project, "Fix")


@pytest.mark.slow
def test_with_no_description_another_log_does_not_pass_for_the_same_bug(project):
    prepare(project, Research="exit 1")
    for name in ("one", "two"):
        project.write(f"../outside/{name}", f"error {name}")
    project.run("investigate", "--log", "../outside/one", code=1)
    assert "another bug" in project.run("investigate", "--log", "../outside/two", code=2).err
    assert "Resuming" in project.run("investigate", "--log", "../outside/one", code=1).out


@pytest.mark.slow
def test_a_sessions_reproduction_is_not_run_unapproved(project):
    marker = project.outside / "marker"
    steps = [{"action": "run_cli", "args": f"touch {marker}; false"}]
    prepare(project, Reproduce=report(reproduction=steps))
    for _ in range(2):
        assert "a session wrote" in project.run("investigate", "zero", code=4).out
    assert not marker.exists()


@pytest.mark.slow
def test_what_a_replay_writes_cannot_make_the_next_one_pass(project):
    once = "test -e ran || { touch ran; echo x >> app.py; exit 1; }"
    prepare(project, allow=[])
    assert "--repro passes" in project.run("investigate", "zero", "--repro=true", code=2).err
    said = project.run("investigate", "zero", "--repro", once, "--max-tasks=6", code=4).out
    assert "Reproduced" in said and not prompts_for(project, "Reproduce")
    assert (
        "Attempt 1 failed: run_cli test"
        in project.run("investigate", "zero", "--max-tasks=1", code=4).out
    )


@pytest.mark.slow
def test_a_slip_in_the_reproduction_gets_no_tick_and_leaves_nothing_to_resume(project):
    prepare(project)
    project.run("investigate", "zero", "--max-tasks=1", code=4)
    said = project.run("investigate", "other", "--repro", "python nope.py", code=2).text
    assert "✗ R0" in said and "other" not in project.git("branch") + project.git("worktree", "list")
    left = project.run("investigate", "--resume", "--dry-run", "--json").json()
    assert left["description"] == "zero" and left["steps_left"][0] == "Reproduce the bug"


@pytest.mark.slow
def test_a_kill_is_resumed_and_a_conflict_loses_nothing(project):
    worktree = prepare(project, Fix='echo half > app.py; touch "$OUT/fixing"; sleep 99')
    process = project.start("investigate", "zero")
    wait_for((project.outside / "fixing").exists)
    assert "Another tui-loop" in project.run("investigate", "zero", code=3).err
    process.send_signal(signal.SIGKILL)
    process.wait()
    prepare(project)
    project.write("app.py", "print('mine')\n")
    project.commit()

    child = project.at_terminal("investigate", "zero", "--no-tui")
    child.expect("Keep the branch")
    child.sendline("m")
    child.expect("conflicts in app.py")
    child.expect("Start a session")
    child.sendline("k")
    assert exit_code(child) == 1
    assert project.read("app.py") == "print('mine')\n" and not project.dirty
    assert (worktree / "app.py").read_text() == FIXED
    assert [ref.split("/")[2] for ref in project.kept] == ["interrupted", "steps"]


@pytest.mark.slow
def test_the_evidence_that_is_gathered(project):
    project.agent("echo I was working; exit 1", max_retries=1)
    assert "nothing to investigate" in project.run("investigate", stdin=" \n", code=2).err
    assert "Commit the project" in project.run("investigate", "x", code=3).err
    assert "absent.log" in project.run("investigate", "--log", "absent.log", code=2).err
    buggy.set_up(project)
    project.run(code=1)
    project.write(".tui-loop/errors.json", '[{"exception_type": "KeyError"}]')
    project.write("big.log", (("é" * 99 + "\r\n") * 9000 + "END").encode("utf-16"))
    reports = project.home / "Library/Logs/DiagnosticReports"
    project.write(reports / "Project-2020-01-02.ips", "EXC_BAD_ACCESS")
    project.write(reports / "Other-2020-01-02.ips", "unrelated")
    os.utime(project.write(reports / "Project-2019-01-01.ips", "stale"), (0, 0))

    arguments = ("investigate", "--log", "big.log", "it hangs", "--dry-run", "--json")
    data = project.run(*arguments, stdin="piped").json()

    text = "\n".join(data["evidence"].values())
    assert all(each in text for each in ("END", "piped", "KeyError", "EXC_BAD", "was working"))
    assert "unrelated" not in text and "stale" not in text and len(text) < 15_000
    assert data["branch"] == "investigate-it-hangs" and not os.path.exists(data["worktree"])


@pytest.mark.parametrize("size", [0, 10, 40_001, 300_001])
def test_both_ends_of_a_log_are_read(tmp_path, size):
    (path := tmp_path / "log").write_text(f"début {'語' * size} fin")
    (text,) = evidence.from_logs([str(path)]).values()
    assert text.startswith("début") and text.endswith(" fin") and len(text) < 100_000


def test_descriptions_that_differ_get_worktrees_that_differ():
    assert slug_of("It hangs, on SAVE!") == "it-hangs-on-save" and slug_of("") == "investigation"
    names = {slug_of(each) for each in ("落ちる", "固まる", "?", "a" * 70 + "b", "a" * 70 + "c")}
    assert len(names) == 5 and all(0 < len(name) <= 60 for name in names)


REPRO = "import shop\nassert shop.total() == 42, 'the total is wrong'\n"
FIX_SHOP = "echo 'def total(): return 42' > shop.py"


def shop(project, script, *, tracked=True, **steps):
    project.write("shop.py", "def total(): return 41\n")
    if tracked:
        project.write(script, REPRO)
    prepare(project, **steps)
    project.write(script, REPRO)
    return ("investigate", "zero", "--repro", f"python -S {script}")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "fix", "why"),
    [
        ("repro.py", "echo pass > repro.py", "Only the reproduction's own files changed"),
        ("show.py", "echo pass > show.py; echo '#' >> shop.py", "still fails after 3 rounds"),
    ],
)
def test_a_fix_cannot_rewrite_a_file_that_the_reproduction_names(project, script, fix, why):
    said = project.run(*shop(project, script, Fix=fix), code=1).out
    assert why in said and "passes after it" not in said
    assert f"counts toward the fix: {script}" in prompts_for(project, "Fix")[0]


@pytest.mark.slow
@pytest.mark.parametrize(("approved", "code"), [(True, 0), (False, 1)])
def test_a_change_to_a_script_that_only_looks_like_the_program_is_judged(project, approved, code):
    verdict = say(approved=approved, problems=[] if approved else ["It removes the assertion."])
    fix = f"if [ $TUI_LOOP_ROLE = judge ]; then {verdict}; else echo pass > index.py; fi"
    said = project.run(*shop(project, "index.py", Fix=fix), code=code).out
    assert "Asking the judge, since the bug's reproduction runs index.py" in said
    assert ("The judge refused" in said) is not approved


@pytest.mark.slow
def test_an_untracked_script_comes_along_and_stays_out_of_the_merge(project):
    command = shop(project, "repro.py", tracked=False, Fix=f"{FIX_SHOP}; echo '#' >> repro.py")
    said = project.run(*command, "--finish", "merge").out
    assert "| AssertionError: the total is wrong" in said and "The fix is merged" in said
    assert project.files_in() == ["shop.py"] and project.dirty == ["?? repro.py"]
    assert len(project.subjects) == 2 and BRANCH not in project.git("branch")


@pytest.mark.slow
def test_an_untracked_script_in_a_new_folder_lasts_from_run_to_run(project):
    project.write("shop.py", "def total(): return 41\n")
    prepare(project, Fix=FIX_SHOP)
    project.write("tools/repro.py", REPRO)
    repro = ("--repro", "python -S -m tools.repro")
    project.run("investigate", "zero", *repro, "--max-tasks=1", code=4)
    assert "The fix is merged" in project.run("investigate", "zero", "--finish", "merge").out
    assert project.files_in() == ["shop.py"]


@pytest.mark.slow
def test_a_replay_has_copies_of_ignored_files_and_never_runs_in_the_checkout(project):
    project.write(".gitignore", "data.db\n")
    project.write("data.db", "mine\n")
    prepare(project)
    line = f"cd {project.root} && grep -q mine data.db && echo spoilt > data.db && {COMMAND}"
    said = project.run("investigate", "zero", "--repro", line).out
    assert "ZeroDivisionError" in said and "passes after it" in said
    assert project.read("data.db") == "mine\n" and not project.dirty


@pytest.mark.slow
def test_a_fix_that_is_only_in_an_ignored_file_does_not_pass_the_replay(project):
    project.write(".gitignore", "local.cfg\n")
    prepare(project, Fix="touch local.cfg; echo '# hope' >> app.py")
    said = project.run("investigate", "zero", "--repro", "test -f local.cfg", code=1).out
    assert "still fails after 3 rounds" in said


@pytest.mark.slow
def test_a_replay_runs_a_new_build_and_not_the_persons(project):
    project.write(".gitignore", "built.py\n")
    project.write("built.py", buggy.BUGGY)
    project.configure(build="cp app.py built.py")
    prepare(project)
    said = project.run("investigate", "zero", "--repro", COMMAND.replace("app", "built")).out
    assert "passes after it" in said and project.read("built.py") == buggy.BUGGY


@pytest.mark.slow
def test_what_the_person_left_in_the_worktree_is_kept_on_a_ref(project):
    worktree = prepare(project)
    project.run("investigate", "zero", "--max-tasks=1", code=4)
    (worktree / "app.py").write_text("mine\n")
    said = project.run("investigate", "zero", "--max-tasks=1", code=4).out
    (ref,) = project.kept
    assert ref in said and project.git("show", f"{ref}:app.py") == "mine"


def test_in_place_is_refused(project):
    prepare(project)
    said = project.run("investigate", "zero", "--in-place", code=2).err
    assert "--in-place does not apply to investigate" in said and not project.sessions


@pytest.mark.parametrize(
    "command",
    [
        "python -S absent.py",
        "python -S -c 'import helper' 2>&1 | tail -1",
        "echo \"Error: Cannot find module '/a/absent.js'\"; false",
    ],
)
def test_a_missing_file_is_not_taken_for_the_bug(project, command):
    prepare(project)
    said = project.run("investigate", "zero", "--repro", command, code=2).err
    assert "--repro cannot start" in said and not project.sessions


@pytest.mark.slow
def test_a_missing_module_is_the_bug_if_the_person_says_so(project):
    prepare(project)
    command = ("investigate", "helper is gone", "--repro", "python -S -c 'import helper'")
    assert "Reproduced" in project.run(*command, "--max-tasks=1", code=4).out


@pytest.mark.slow
def test_a_slow_and_silent_reproduction_can_pass(project):
    project.configure(observe={"silence": 0.1})
    prepare(project)
    said = project.run("investigate", "zero", "--repro", f"sleep 0.4; {COMMAND}").out
    assert "passes after it" in said and "HUNG" not in said


@pytest.mark.slow
def test_resume_finds_the_investigation_and_remembers_how_to_finish(project):
    prepare(project)
    assert "No investigation is open" in project.run("investigate", "--resume", code=2).err
    assert "request needs" in project.run("investigate", "zero", "--finish", "pr", code=3).err
    project.run("investigate", "zero", "--finish", "merge", "--yes", "--max-tasks=1", code=4)
    (run,) = project.root.glob(".git/tui-loop/runs/*")
    assert "Name one of: zero" in project.run("investigate", "--resume", "other", code=2).err
    project.run("investigate", "--resume", run.name, "--max-tasks=1", code=4)
    assert "The fix is merged" in project.run("investigate", "--resume").out
    assert project.read("app.py") == FIXED and len(prompts_for(project, "Research")) == 1


@pytest.mark.slow
def test_a_fix_that_is_refused_as_one_commit_keeps_its_steps(project):
    prepare(project)
    project.hook("pre-commit", "test -e NOTES.md")  # only the one commit has no notes
    assert "keeps each step's commit" in project.run("investigate", "zero").out
    assert project.git("show", f"{BRANCH}:app.py") == FIXED.strip()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("pytest -q tests/test_a.py::test_b", ["tests/test_a.py"]),
        ("python -m unittest tests.test_a", ["tests/test_a.py"]),
        ("pytest tests/ .", ["tests/data/in.csv", "tests/test_a.py"]),
        ("cd tests && run --input=data/in.csv", ["tests/data/in.csv"]),
        (".venv/bin/python ./a.py <'my file' ** ../outside " + "x" * 300, ["a.py", "my file"]),
    ],
)
def test_the_files_that_a_command_names(project, line, expected):
    for name in ("tests/test_a.py", "tests/data/in.csv", "a.py", "my file", ".venv/bin/python"):
        project.write(name, "")
    assert named_files.named_in(line, project.root) == expected


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"reproduction": [{"action": "user", "args": " "}]}, "needs instructions"),
        ({"observe": [{"action": "user", "args": "Look\n- [ ] Mine"}]}, "must be one line"),
        ({"observe": [{"action": "user", "args": "Look <!--"}]}, "must be one line"),
    ],
)
def test_a_step_that_is_empty_or_would_change_the_plan_is_refused(project, fields, why):
    project.write(".investigation/findings.json", findings(**fields))
    with pytest.raises(ValueError, match=why):
        InvestigationFindings.read(project.root)


@pytest.mark.slow
def test_a_reproduction_that_the_gate_denies_is_not_run_and_no_fix_is_tried(project):
    ran = project.outside / "ran"
    prepare(project, Reproduce=report(reproduction=[{"action": "run_cli", "args": f"touch {ran}"}]))
    project.configure(permissions={"deny": ["Bash(touch:*)"]})
    said = project.run("investigate", "zero", code=1).out
    assert "The reproduction was refused" in said.split("Unresolved")[1]
    assert not ran.exists() and not prompts_for(project, "Fix")
