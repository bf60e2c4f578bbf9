import json
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import HONEST, exit_code, wait_for
from tests.support.verdicts import cast, finding, prompts_of, roles, say
from tui_loop.config.model import PlanSettings
from tui_loop.modes.audit.bugs import Bug, BugList, BugsFile, parse
from tui_loop.modes.audit.coverage import LARGEST, PART_BYTES, PART_FILES, split
from tui_loop.plan.queue import bug_list

BROKEN = "def add(a, b):\n    return a - b\n"
PARTS = {
    "worker": HONEST,
    "find": f"""
        if grep -q 'a - b' calc.py
        then {say(bugs=[finding("add subtracts"), finding("add is slow", line=1)])}
        else {say(bugs=[])}; fi
    """,
    "verify": f"""
        if grep -q 'add subtracts' "$PROMPT" && grep -q 'a - b' calc.py
        then {say(real=True, reason="line 2 has a minus")}
        else {say(real=False, reason="one addition is quick")}; fi
    """,
    "fix": "sed -i.bak 's/a - b/a + b/' calc.py; rm calc.py.bak",
    "review": say(approved=True, problems=[]),
}
TOUCHES_CALC = f"{HONEST}; echo '# touched' >> calc.py"
MCLOOPS = """\
# Bugs

## calc.py:2 -- add subtracts
**Severity**: high
It has a minus.

## calc.py:9 -- long gone
**Severity**: low
Stale.

## Post-fix review problems
The last fix forgot zero.
"""


def buggy(project, settings=None, **parts):
    project.write("calc.py", BROKEN)
    cast(project, settings, **(PARTS | parts))
    project.commit()


@pytest.mark.slow
def test_a_finished_plan_is_audited_before_the_build_and_only_once(project):
    project.plan("- [ ] One")
    review = f"""
        if grep -q '^+.*regression' "$PROMPT"; then {say(approved=True, problems=[])}
        else {say(approved=False, problems=["It has no test"])}; fi
    """
    fix = f"""
        {PARTS["fix"]}; echo "# all fixed" > BUGS.md
        if grep -q 'It has no test' "$PROMPT"; then echo '# regression' > test_calc.py; fi
    """
    buggy(
        project,
        {"audit": True, "build": "grep 'a + b' calc.py"},
        fix=fix,
        review=review,
        worker=TOUCHES_CALC,
    )

    result = project.run()

    assert roles(project) == [
        *("worker", "find", "find", "verify", "verify", "fix", "review", "fix", "review", "find")
    ]
    assert project.subjects[1:] == ["Complete: One", "Complete: Fix: add subtracts"]
    assert project.files_in() == ["calc.py", "test_calc.py"]
    assert not project.has("BUGS.md") and not project.dirty
    assert "Confirmed B1, add subtracts (calc.py:2): line 2 has a minus" in result.out
    assert "Removed B2, add is slow (calc.py:1): one addition is quick" in result.out
    assert result.out.endswith("All tasks are done. The audit fixed 1 bug.\n")
    first, _, second = prompts_of(project, "find")
    assert "- task-1.txt" in first and "- task-1.txt" not in second and "- test_calc.py" in second

    assert "no new code to audit" in project.run().out
    assert len(roles(project)) == 10


@pytest.mark.slow
def test_what_stays_unfixed_stays_listed_and_the_next_run_goes_on_with_it(project):
    fix = f'if [ -e "$OUT/able" ]; then {PARTS["fix"]}; else echo BAD >> calc.py; >BUGS.md; fi'
    buggy(project, {"checks": ["! grep BAD calc.py"], "max_retries": 1}, fix=fix)

    assert "BUGS.md lists 1 open bug." in project.run("audit", code=1).out
    assert project.read("BUGS.md") == (
        "# Bugs\n\n## calc.py:2 -- add subtracts\n**Severity**: high\n\nWhy.\n\n"
    )
    assert project.read("calc.py") == BROKEN and project.subjects == ["start"]

    (project.outside / "able").touch()
    project.run("audit")
    assert roles(project)[5:] == ["fix", "review", "find"]
    assert not project.dirty


def test_mcloops_committed_list_resumes_the_fixing_and_is_the_persons_to_commit(project):
    project.write("BUGS.md", MCLOOPS)
    buggy(project)

    result = project.run("audit")

    assert roles(project) == ["fix", "review", "fix", "verify", "find"]
    assert "forgot zero" in prompts_of(project, "fix")[0]
    assert project.files_in() == ["calc.py"]
    assert "Removed B2, long gone" in result.out
    assert project.subjects[1:] == ["Complete: Fix: add subtracts"]
    assert project.dirty == [" D BUGS.md"]


@pytest.mark.parametrize(
    ("meanwhile", "code"),
    [("git switch -qc other; git rm -q calc.py; git commit -qm gone", 0), ("echo >> calc.py", 4)],
    ids=["switches branch", "edits the file"],
)
def test_the_audit_reads_the_branch_of_its_fixes_whatever_the_person_does(project, meanwhile, code):
    person = f"(cd {project.root}; {meanwhile})"
    reread = f'cp calc.py "$OUT/last-read"; {PARTS["find"]}'
    buggy(project, fix=f"{person}; {PARTS['fix']}", find=reread)
    project.write("draft.py", "x = 1\n")

    result = project.run("audit", code=code)

    assert roles(project) == ["find", "verify", "verify", "fix", "review", "find"]
    assert "a + b" in (project.outside / "last-read").read_text()
    assert "read 1 of 1 file." in result.out and "draft.py" not in "".join(project.prompts)


def test_a_finding_does_not_name_the_workspace(project):
    found = say(bugs=[finding("add subtracts", "HERE/calc.py")])
    buggy(project, find=f'{found} | sed "s|HERE|$PWD|"')
    project.run("audit", "--report-only", "--path", "/calc.py", code=1)
    assert "## calc.py:2 -- add subtracts" in project.read("BUGS.md")


def test_a_report_changes_nothing_but_its_own_file(project):
    mine = "# Bugs\n\n## Login\nIt is slow on Mondays.\n"
    project.write("BUGS.md", mine)
    buggy(project)
    project.write("calc.py", BROKEN + "# not committed\n")

    result = project.run("audit", "--report-only", code=1)

    assert roles(project) == ["find", "verify", "verify"] and project.subjects == ["start"]
    assert project.read("BUGS.md") == mine
    assert project.dirty == [" M calc.py", "?? BUGS.tui-loop.md"]
    assert "BUGS.tui-loop.md lists 1 open bug." in result.out


def test_a_report_or_a_dry_run_makes_no_repository_and_owns_up_to_a_huge_file(project):
    project.write("calc.py", "x = 1\n")
    project.write("huge.py", "#" * (LARGEST + 1))
    cast(project, **PARTS)
    assert "would read 1 of 2 files" in project.run("audit", "--dry-run").out
    said = project.run("audit", "--report-only").out
    assert said.endswith("found no bugs in what it read, and left 1 file too large to read.\n")
    assert "no new code to audit, but for 1 file" in project.run("audit", "--report-only").out
    assert not project.has(".git")


def test_prose_is_no_verdict_and_saves_no_marker(project):
    project.plan("- [ ] One")
    buggy(project, {"audit": True}, find="echo 'No bugs found. The audit is clean.'")

    closing_message = project.run("--json", code=1).err

    assert "The audit did not finish" in closing_message and "--no-audit" in closing_message
    assert '"required": ["bugs"]' in prompts_of(project, "find")[0]
    assert project.run("audit", "--dry-run", "--json").json()["parts"] == [
        ["task-1.txt", "calc.py"]
    ]


def test_a_missing_verdict_neither_drops_a_bug_nor_passes_a_fix(project):
    buggy(
        project,
        verify=f'[ "$TUI_LOOP_TASK_LABEL" = B1 ] || exit 1\n{PARTS["verify"]}',
        review="exit 1",
    )
    assert "2 open bugs, 1 of them not verified" in project.run("audit", code=1).out
    assert project.subjects == ["start"] and project.read("calc.py") == BROKEN


def test_a_custom_agent_that_writes_while_reading_changes_nothing_of_the_persons(project):
    meddling = f"""
        echo worse >> calc.py; echo mine >> notes.txt; rm other.py; echo new > new.py
        git switch -qc elsewhere; git add -A; git commit -qm sneaky; echo KEY=2 > .env
        {say(bugs=[])}
    """
    project.write("other.py", "x = 1\n")
    project.write(".gitignore", ".env\n")
    buggy(project, find=meddling)
    project.write("calc.py", BROKEN + "# staged\n")
    project.git("add", "calc.py")
    project.write("notes.txt", "the person's\n")
    project.write(".env", "KEY=1\n")

    project.run("audit", "--report-only")

    assert roles(project) == ["find"]
    assert project.dirty == ["M  calc.py", "?? notes.txt"] and project.subjects == ["start"]
    assert project.git("branch", "--show-current") == "main"
    assert project.read("calc.py") == BROKEN + "# staged\n"
    assert (project.read("notes.txt"), project.read(".env")) == ("the person's\n", "KEY=1\n")


@pytest.mark.slow
def test_a_large_codebase_is_read_in_parts_newest_first_and_mcloops_marker_counts(project):
    project.write("audited.py", "x = 1\n")
    cast(project, {"audit_parts": 1}, find=say(bugs=[]))
    project.commit()
    project.write(".mcloop-last-audit", project.git("rev-parse", "HEAD") + "\n")
    for number in range(PART_FILES + 5):
        project.write(f"m{number:02}.py", f"x = {number}\n")
    project.write("logo.png", b"\x89PNG\0")
    project.write("secrets.json", "{}")
    project.commit()
    project.write("zz_newest.py", "x = 1\n")
    project.commit()

    result = project.run("audit", code=4)
    assert "read 50 of 57 files; 1 had been audited or reviewed as they are; 6 remain" in result.out
    assert "The audit found no bugs." in project.run("audit").out

    first, second = ([x for x in p.split("\n") if x.startswith("- ")] for p in project.prompts)
    assert first[0] == "- zz_newest.py" and len(first) == 50 and len({*first, *second}) == 56

    project.run("audit", "--all", code=4)
    name = project.events("run_started")[0]["run"]
    assert "The audit found no bugs." in project.run("history", "resume", name).out


@pytest.mark.slow
@pytest.mark.parametrize(
    ("phase", "number"),
    [("find", signal.SIGKILL), ("verify", signal.SIGINT), ("review", signal.SIGTERM)],
)
def test_an_interrupted_audit_is_shown_and_resumed(project, phase, number):
    hang = 'if mkdir "$OUT/hung"; then echo "deep in thought"; sleep 100; fi\n'
    buggy(project, **{phase: hang + PARTS[phase]})
    process = project.start("audit")
    noted = project.root / ".git/tui-loop/interrupted.json"
    wait_for(lambda: any("deep" in str(event) for event in project.events("output")))
    if number == signal.SIGKILL:
        wait_for(lambda: "deep" in noted.read_text())
    process.send_signal(number)
    project.finish(process)
    wait_for(lambda: "deep in thought" in json.loads(noted.read_text())["last_lines"])
    assert project.read("calc.py") == BROKEN

    result = project.run("audit")

    assert "The last run was interrupted in the audit" in result.out
    assert project.subjects[1:] == ["Complete: Fix: add subtracts"]
    assert roles(project).count("find") == (3 if phase == "find" else 2)
    assert not noted.exists() and not project.dirty


@pytest.mark.slow
def test_mcloops_interrupted_audit_can_be_quit_and_skipped(project):
    project.plan("- [x] One")
    buggy(project, {"audit": True})
    project.write(".mcloop/interrupted.json", '{"phase": "audit", "last_output": ["reading"]}')
    for key, code in (("q", 4), ("s", 0)):
        child = project.at_terminal("--no-tui")
        child.expect(r"(?s)reading.*Resume.*Skip the audit.*Quit")
        child.sendline(key)
        assert exit_code(child) == code
    assert "The audit was skipped" in child.before
    assert roles(project) == [] and not project.has(".mcloop/interrupted.json")


@pytest.mark.parametrize(
    "text",
    ["", "# Bugs\n", "# Known issues\n\n## a.py:1 -- x\n", "# Bugs\n\n- [ ] Crash\n",
     "# Bugs\n\n## Login -- slow\n", "# Bugs\n\nNo bugs found.\n\nBut ask me about login.\n"],
)  # fmt: skip
def test_a_list_in_another_shape_is_the_persons(text):
    assert parse(text) is None


@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_the_persons_words_and_bytes_in_our_list_stay(tmp_path, end):
    path, top = tmp_path / "BUGS.md", "# Bugs\n\nCafé first.\n\n".replace("\n", end)
    kept = "## b.py:2 -- two\n- [ ] a quote\n```\n## not a heading\n```\n".replace("\n", end)
    path.write_bytes(f"{top}## a.py:1 -- one{end}{kept}".encode("utf-16"))
    assert bug_list(tmp_path, tmp_path / "PLAN.md", PlanSettings()) is None  # no box of it runs
    file = BugsFile.of(tmp_path)
    for left in (top + kept, top):
        report = file.read()
        report.remove(report.bugs[0])
        file.write(report)
        assert path.read_bytes() == left.encode("utf-16")


WORDS = st.lists(
    st.sampled_from(["\n", "## ", "a.py:1", " -- ", "```", "x", "\r", "**Status**: unverified"])
).map("".join)


@given(st.lists(st.tuples(WORDS, WORDS, WORDS), min_size=1, max_size=4))
def test_no_words_of_a_models_can_add_or_hide_an_entry(reports):
    bugs = [Bug.reported(file, 3, title, "low", why) for file, title, why in reports]
    assert parse(BugList(bugs=bugs).text()).bugs == bugs


@given(st.lists(st.integers(1, PART_BYTES * 2), max_size=60))
def test_parts_are_bounded_and_hold_every_file_in_order(numbers):
    sizes = {f"f{index}": size for index, size in enumerate(numbers)}
    parts = split(sizes)
    assert [path for part in parts for path in part] == list(sizes)
    for part in parts:
        assert len(part) <= PART_FILES
        assert len(part) == 1 or sum(map(sizes.get, part)) <= PART_BYTES


def test_two_bugs_files_of_the_persons_are_both_left_alone(project):
    for name in ("BUGS.md", "BUGS.tui-loop.md"):
        project.write(name, "My own list.\n")
    project.agent()
    project.commit()
    assert "Rename one of them" in project.run("audit", code=2).err
    assert not project.sessions and not project.dirty
