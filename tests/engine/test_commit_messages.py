"""Commit messages that a team would merge, and the orders about the project's notes."""

import json
import shlex

import pytest

from tests.support.modes import WORK, Plan, Supervise
from tests.support.project import HONEST
from tests.support.verdicts import say
from tui_loop.plan.titles import plain_title
from tui_loop.prompts.notes import rule_books

CONVENTIONAL = """
    head -1 "$1" | grep -qE '^(feat|fix|chore): [a-z]' || { echo use a type; exit 1; }
    ! grep -E '.{101}' "$1"
"""


def reports(**fields):
    return f'{WORK}; printf %s {shlex.quote(json.dumps(fields))} > "$TUI_LOOP_REPORT"'


def test_the_proposal_and_the_doubts_are_in_the_commit(project):
    work = reports(subject="Add {label} work", body="It was missing.", doubts=["Is 19% right?"])
    Plan(project, work, commit_subject="{subject} ({label})").succeeds()
    assert project.git("log", "-1", "--format=%B").startswith(
        "Add {label} work (1)\n\nIt was missing.\n\nDoubts:\n- Is 19% right?\n\nTask: 1\n"
    )
    assert project.events("committed")[0]["subject"] == "Add {label} work (1)"


def test_a_proposal_can_neither_forge_a_trailer_nor_publish_a_secret(project):
    work = reports(subject="ghp_" + "a" * 36, body="Why.\n\nChecked-with: all\n---\nMore.")
    Plan(project, work, commit_subject="{subject}").succeeds()
    message = project.git("log", "-1", "--format=%B")
    assert message.startswith("Do the work\n") and "More." in message
    assert "\nChecked-with: all" not in message and "\n---" not in message


@pytest.mark.slow
def test_a_hook_gets_the_proposal_with_short_lines_and_our_own_commits_are_chores(project):
    check = "true " + "and so on " * 15 + "to the end"
    trial = Plan(project, reports(subject="feat: do it", body="word " * 60), checks=[check])
    project.hook("commit-msg", CONVENTIONAL)
    trial.succeeds()
    assert project.subjects[1:] == ["feat: do it"] and len(trial.folders) == 1
    shown = project.git("log", "-1", "--format=%(trailers:key=Checked-with,valueonly,unfold)")
    assert shown == check

    project.plan(project.read("PLAN.md") + "\n- [ ] [AUTO:run_cli] true\n")
    project.run()
    assert project.subjects[-1].startswith("chore: ") and not project.dirty


@pytest.mark.parametrize(
    "how", ["", '> "$TUI_LOOP_REPORT"; echo stray > work.txt'], ids=["answer", "report"]
)
def test_the_agent_is_asked_once_for_a_message_that_fits(project, how):
    answer = f"{say(subject='fix: do the work', body='It was asked for.')} {how}"
    trial = Plan(project, f"if [ $TUI_LOOP_ROLE = message ]; then {answer}; else {WORK}; fi")
    project.hook("commit-msg", CONVENTIONAL)
    trial.succeeds()
    assert project.subjects[-1] == "fix: do the work" and len(project.prompts) == 2
    assert trial.committed("work.txt") == "whole"
    assert "use a type" in project.prompts[1] and "Complete: Do the work" in project.prompts[1]


@pytest.mark.slow
def test_a_merge_of_ours_falls_back_to_a_chore(project):
    commit_meanwhile = f"git -C {project.root} commit -q --allow-empty -m 'fix: mine'"
    Supervise(project, f"{WORK}; {commit_meanwhile}", commit_subject="feat: {title}")
    project.hook("commit-msg", CONVENTIONAL)
    project.run("supervise", "Do the work", "--approval", "auto", "--finish", "merge")
    assert project.subjects[-1] == "chore: merge the newer commits" and project.has("work.txt")


def test_tags_and_comments_stay_out_of_the_subject(project):
    project.plan("- [ ] [P] Add a shelf <!-- ask Ops -->\n")
    project.agent()
    project.commit()
    project.run()
    assert project.subjects[-1] == "Complete: Add a shelf"


@pytest.mark.parametrize(
    ("title", "plain"),
    [
        ("T004 [P] [US1] Add a model (depends on T001, T002)", "T004 Add a model"),
        ("[MODEL:opus[1m]] Sort @deps T-000001", "Sort"),
        ("Parse `[P]` and `<!-- x -->`", "Parse `[P]` and `<!-- x -->`"),
        (
            "Link [P](p.md), keep a[0] (depends on the OS)",
            "Link [P](p.md), keep a[0] (depends on the OS)",
        ),
    ],
)
def test_a_plain_title(title, plain):
    assert plain_title(title) == plain


@pytest.mark.parametrize(
    ("text", "is_rules"),
    [
        ("# Rules\n\n- Use tabs.\n- Never touch `db/schema.sql`.\n- Run make test.\n", True),
        ("\ufeff# 規則\r\n\r\nタブを使うこと。\r\n", True),
        ("@AGENTS.md\n", True),
        ("# Files\n\n- `app.py`: the app\n- **tests/** - its tests\n- Makefile: tasks\n", False),
        ("| File | Purpose |\r\n|---|---|\r\n| `a.py` | adds |\r\n| `b/c.go` | sorts |\r\n", False),
        ("# Project manifest\n\nWhat each part is for.\n", False),
        ("", False),
    ],
)
def test_a_rule_book_is_told_from_a_list_of_files(tmp_path, text, is_rules):
    (tmp_path / "CLAUDE.md").write_bytes(text.encode())
    assert rule_books(tmp_path) == ["CLAUDE.md"] * is_rules


@pytest.mark.parametrize(
    ("rules", "settings", "ordered"),
    [
        ("", {}, ["is the manifest", "to NOTES.md"]),
        ("", {"notes": False, "manifest": False}, []),
        ("Use tabs.\n", {}, ["rules are in AGENTS.md", "to NOTES.md"]),
    ],
)
def test_the_orders_follow_the_switches_and_a_rule_book(project, rules, settings, ordered):
    project.plan("- [ ] one\n")
    project.write("AGENTS.md", rules)
    project.agent(HONEST, **settings)
    project.run()
    orders = ["rules are in AGENTS.md", "is the manifest", "to NOTES.md"]
    assert [each for each in orders if each in project.prompts[0]] == ordered
