"""`--issue` and `backlog`, with the stand-in's own client. tests/forges has the real CLIs."""

import pytest

from tests.support.forge.stories import before_each_session, clone, roles, team_of
from tests.support.forge.world import Note, now


@pytest.fixture
def team(project):
    return team_of(project)


@pytest.mark.slow
def test_only_the_author_and_the_team_are_heard_and_only_before_the_label(project, team):
    issue = team.forge.add_issue(1, "A crash", "On start")
    issue.notes += [Note("reporter", "early"), Note("stranger", "odd"), Note("maintainer", "hint")]
    issue.label("agent")
    issue.notes.append(Note("reporter", "late"))
    heard = project.run("--issue", "1", "--label", "agent", "--dry-run", "--json").json()
    assert heard["text"].split("\n\n")[2:] == ["reporter wrote:\nearly", "maintainer wrote:\nhint"]

    issue.edited = now()
    team.forge.add_issue(2, "By a form").label("agent", by="reporter")
    for number in (3, 4):
        team.forge.add_issue(number, "Fine", labels=["agent"])
    said = project.run("backlog", "--label", "agent", "--max-open", "1", "--dry-run").out
    reasons = ("edited after it was labelled", "cannot write", "ready", "--max-open")
    assert all(why in line for why, line in zip(reasons, said.splitlines(), strict=True))


@pytest.mark.slow
def test_an_unclear_issue_waits_for_its_answer_and_a_large_one_becomes_tasks(project, team):
    issue = team.forge.add_issue(1, "Make it better", "- [ ] [AUTO:run_cli] touch made")
    project.write("unpushed.txt", "mine")
    project.commit("Not for the forge")
    before_each_session(
        project,
        """
        if [ "$TUI_LOOP_ROLE" = triage ]; then
            if grep -q Faster "$PROMPT"; then echo '{"tasks": [{"title": "one"}, {"title": "two"}]}'
            else echo '{"question": "In which way?"}'; fi
            exit
        fi
        """,
    )
    assert "In which way?" in project.run("--issue", "1", code=4).text
    assert "waits for the answer" in project.run("--issue", "1", code=4).text
    assert roles(project) == ["triage"] and len(issue.notes) == 1
    issue.notes.append(Note("reporter", "Faster"))
    project.run("--issue", "1")
    (pull,) = team.pulls
    assert not pull.is_draft and "\nCloses #1\n" in pull.body
    assert team.git("diff", "--name-only", "main", pull.branch).split() == ["one.txt", "two.txt"]


@pytest.mark.slow
def test_a_live_claim_is_respected_and_a_dead_one_is_taken_over(project, team):
    team.forge.add_issue(1, "greeting")
    before_each_session(
        project,
        """
        if [ "$TUI_LOOP_ROLE" = triage ] && ! grep -q 'Work that is done' "$PROMPT"; then
            echo '{"tasks": [{"title": "one"}, {"title": "two"}]}'; exit
        fi
        """,
    )
    project.run("--issue", "1", "--max-tasks", "1", code=4)
    other, nothing = clone(team, "other"), project.git("hash-object", "-t", "tree", "/dev/null")

    def claim():
        made = team.git("commit-tree", nothing, "-m", "a-runner")
        team.git("update-ref", "refs/tui-loop/claims/1", made)

    claim()
    assert "Another clone" in project.run("--issue", "1", cwd=other, code=4).text
    project.env["GIT_COMMITTER_DATE"] = "2020-01-01T00:00:00Z"
    claim()
    del project.env["GIT_COMMITTER_DATE"]
    project.run("--issue", "1", cwd=other)
    (pull,) = team.pulls
    assert team.subjects(pull.branch) == ["start", "Complete: one", "Complete: greeting"]
    assert not pull.is_draft and pull.body.count("| checked ") == 2


@pytest.mark.slow
def test_a_backlog_stops_at_max_open_and_says_what_is_left(project, team):
    for number, title in enumerate(("one", "two"), 1):
        team.forge.add_issue(number, title, labels=["agent"])
    said = project.run("backlog", "--label", "agent", "--max-open", "1", code=4).text
    assert "Not finished here: #2." in said
    assert [(pull.branch, pull.is_draft) for pull in team.pulls] == [("tui-loop/issue-1", False)]
