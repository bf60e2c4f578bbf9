import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.project import exit_code
from tests.support.verdicts import cast, prompts_of, roles, say
from tui_loop.modes.draft import _wrapped
from tui_loop.plan.parse import parse

PLAN = (
    "# Café\r\n\r\n* [ ] Parent  \r\n\t* [X] Old\r\n\t* [ ] Built\r\n"
    "* [ ] Open\r\n* [ ] [USER] Look"
)
TICKED = PLAN.replace("[ ] Parent", "[x] Parent").replace("[ ] Built", "[x] Built")
BUILT = [{"label": label, "evidence": "app.py"} for label in ("1.2", "3")]
FLAG = {"label": "1.1", "problem": "missing", "note": "no such function"}


def to_sync(project, part):
    project.write("PLAN.md", PLAN.encode("utf-16"))
    cast(project, sync=part)
    project.commit("Add the exporter")
    return project.root / "PLAN.md"


def test_sync_shows_its_ticks_and_writes_only_them_once_confirmed(project):
    plan = to_sync(project, say(built=BUILT, unrecorded=[], flags=[FLAG]))

    for args, code in ((["--dry-run"], 0), ([], 4)):
        result = project.run("sync", *args, code=code)
        assert "+\t* [x] Built" in result.out and not project.dirty
    assert "--yes" in result.out and "Add the exporter" in project.prompts[0]

    result = project.run("sync", "--yes")

    assert plan.read_bytes() == TICKED.encode("utf-16")
    assert "1.1 'Old' is ticked, but has no code: no such function" in result.out
    assert "no agent may tick it" in result.out and "ticked 2 tasks and added 0" in result.out


def test_sync_appends_work_and_keeps_an_edit_made_while_it_asks(project):
    extra = {"title": "Export <!-- to\n- [ ] CSV", "evidence": "export.py"}
    plan = to_sync(project, say(built=BUILT, unrecorded=[extra], flags=[]))
    child = project.at_terminal("sync", "--no-tui")
    child.expect(r"\[n\] No")
    plan.write_bytes(f"- [ ] First\r\n{PLAN}".encode("utf-16"))
    for pattern in (r"(?s)changed meanwhile.*\[n\] No", "added 1"):
        child.sendline("y")
        child.expect(pattern)
    assert exit_code(child) == 0
    added = "\r\n\r\n## Also built\r\n\r\n- [x] Export <! -- to - [ ] CSV\r\n"
    assert plan.read_bytes() == f"- [ ] First\r\n{TICKED}{added}".encode("utf-16")


def test_sync_does_not_call_a_parent_built_over_an_open_task(project):
    to_sync(project, say(built=[{"label": "1", "evidence": "app.py"}], unrecorded=[], flags=[]))
    said = project.run("sync", "--yes").out
    assert "Task 1 'Parent' looks built, but has open tasks under it" in said
    assert "Built:" not in said and "1 task flagged" in said and not project.dirty


@pytest.mark.slow
def test_sync_and_draft_need_no_repository_and_make_none(project):
    project.plan("- [ ] Save\n")
    project.write("app.py", "mine")
    built = say(built=[{"label": "1", "evidence": "app.py"}], unrecorded=[], flags=[])
    meddling = 'if [ -e "$OUT/meddle" ]; then echo theirs > app.py; touch new.py; fi'
    cast(project, sync=built, draft=f"{meddling}\n{staged('Core', 'Search')}")

    assert "+- [x] Save" in project.run("sync", "--dry-run").out
    assert "app.py" in project.prompts[0]
    assert "+- [ ] Search" in project.run("draft", "notes", "--dry-run").out
    (project.outside / "meddle").touch()
    project.run("draft", "notes", "--yes")

    assert project.read("app.py") == "mine" and "- [ ] Search" in project.read("PLAN.md")
    assert not project.has(".git") and not project.has("new.py")


@pytest.mark.parametrize("has_commit", [True, False])
def test_a_reader_sees_the_work_tree_as_it_stands_and_git_stores_none_of_it(project, has_commit):
    project.plan("- [ ] Save\n")
    looks = 'cat app.py new.py staged.py .env lib/a > "$OUT/seen"; ls gone.py >> "$OUT/seen"'
    cast(project, sync=f"{looks}\n{say(built=[], unrecorded=[], flags=[])}")
    project.write(".gitignore", ".env\n")
    for name in ("app.py", "gone.py", "lib"):
        project.write(name, "old\n")
    project.commit() if has_commit else project.git("init", "-q")
    for name in ("gone.py", "lib"):
        (project.root / name).unlink()
    project.write("staged.py", "staged\n")
    project.git("add", "staged.py")
    for name in ("app.py", "new.py", ".env", "lib/a"):
        project.write(name, f"private {name}\n")
    before = project.dirty

    project.run("sync", "--yes")

    seen = (project.outside / "seen").read_text().splitlines()
    assert seen == ["private app.py", "private new.py", "staged", "private .env", "private lib/a"]
    assert project.dirty == before
    stored = project.git("cat-file", "--batch-all-objects", "--batch-check=%(objectname)").split()
    assert not set(project.git("hash-object", "app.py", "new.py", ".env").split()) & set(stored)


def test_sync_with_no_usable_verdict_fails(project):
    to_sync(project, say(built=[{"label": "9", "evidence": ""}], unrecorded=[], flags=[]))
    assert "no task has the label 9" in project.run("sync", "--yes", code=1).out
    assert not project.dirty


def staged(title, *tasks):
    stage = {"title": title, "tasks": [{"title": task} for task in tasks]}
    return say(title="Notes", description="A note taker.", stages=[stage])


def test_draft_asks_revises_and_lets_the_person_edit(project):
    part = f"""
        if grep -q 'Change the draft: add search' "$PROMPT"; then {staged("Core", "Save", "Search")}
        elif grep -q 'The answer: Rust' "$PROMPT"; then {staged("Stage 1: Core", "Save")}
        else {say(questions=[{"question": "Which language?", "suggestion": "Python"}])}; fi
    """
    cast(project, draft=part)
    project.env["EDITOR"] = "perl -pi -e s/Search/Find/"
    child = project.at_terminal("draft", "a note taker", "--no-tui")
    for shown, typed in (
        (r"(?s)Which language.*suggestion", "Rust"),
        (r"(?s)Save.*Discard", "c"),
        ("What should change", "add search"),
        (r"(?s)Search.*Discard", "e"),
        (r"(?s)Find.*Discard", "a"),
    ):
        child.expect(shown)
        assert not project.has("PLAN.md")
        child.sendline(typed)
    assert exit_code(child) == 0
    assert project.read("PLAN.md") == (
        "# Notes\n\nA note taker.\n\n## Part 1: Core\n\n- [ ] Save\n- [ ] Find\n"
    )


@pytest.mark.slow
def test_draft_appends_only_what_the_parser_reads_without_a_warning(project):
    old = "# Old\n\n## Stage 2: Start\n\n- [x] Begin\n"
    project.plan(old)
    part = f"""
        if grep -q 'the parser warns' "$PROMPT"; then {staged("Sharing", "Share")}
        else {staged("Backlog", "Share")}; fi
    """
    cast(project, draft=part)
    project.write("goal.md", "Let people share notes")
    project.commit()

    assert "+- [ ] Share" in project.run("draft", "goal.md", "--dry-run").out
    assert not project.dirty
    project.run("draft", "--yes", stdin="Let people share notes")

    new = "\n## Part 3: Sharing\n\nA note taker.\n\n- [ ] Share\n"
    assert project.read("PLAN.md") == old + new
    assert all("share notes" in p and "- [x] Begin" in p for p in prompts_of(project, "draft"))


def test_draft_writes_criteria_and_dependencies_and_stops_only_for_a_look(project):
    save = {"title": "Save", "subtasks": ["Write"], "criteria": ["A note survives a restart"]}
    stages = [
        {"title": "Core", "tasks": [save]},
        {"title": "Screen", "tasks": [{"title": "Show"}], "person_must_look": True},
        {"title": "Search", "tasks": [{"title": "Find", "depends_on": ["Save"]}]},
    ]
    cast(project, draft=say(title="Notes", stages=stages))
    assert "Added 4 tasks" in project.run("draft", "notes", "--yes").out
    plan = parse(project.read("PLAN.md"))
    save, _, criterion, show, find = plan.tasks
    assert criterion.criterion_of.parent is save and find.needs == [save]
    assert save.stage is show.stage and show.stage.title == "Stage 1: Core; Screen"
    assert find.stage.title == "Stage 2: Search"
    assert "- `true`" in project.prompts[0]


def test_draft_writes_no_plan_that_would_refuse_to_run(project):
    cast(project, draft=staged("Core", "Save @deps T9"))
    assert "the parser warns" in project.run("draft", "notes", "--yes", code=1).out
    assert not project.has("PLAN.md")


@pytest.mark.parametrize(("args", "said"), [([], "no goal"), (["gaol.md"], "no file gaol.md")])
def test_draft_without_a_goal_does_nothing(project, args, said):
    cast(project, draft="true")
    assert said in project.run("draft", *args, code=2).err
    assert roles(project) == [] and not project.has(".git")


@given(
    st.lists(st.sampled_from(["# ", "```", "<!--", "\n", "word ", "x" * 90, " ", "~~~", "--- "]))
)
def test_no_prose_of_a_models_hides_a_task_or_starts_a_section(pieces):
    prose = "".join(pieces)
    plan = parse(f"{_wrapped(prose)}\n\n- [ ] One\n{_wrapped(prose, '  ')}\n- [ ] Two\n")
    assert [task.title for task in plan.tasks] == ["One", "Two"]
    assert not plan.warnings and len(plan.sections) == 1


@pytest.mark.slow
def test_a_draft_with_no_goal_or_no_yes_writes_nothing(project):
    cast(project, draft=staged("Core", "Save"))
    child = project.at_terminal("draft", "--no-tui")
    child.expect("Quit")
    child.sendline("q")
    assert (
        exit_code(child) == 2
        and "Say what the plan is for" in child.before
        and roles(project) == []
    )
    child = project.at_terminal("draft", "notes", "--no-tui")
    child.expect("Discard")
    child.sendeof()
    assert exit_code(child) == 4 and "--yes" in child.before and not project.has("PLAN.md")
