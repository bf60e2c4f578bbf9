"""`--issue` and `backlog`, with the stand-in's own client. tests/forges has the real CLIs."""

import asyncio

import pytest

from tests.support.forge.stories import before_each_session, clone, roles, team_of
from tests.support.forge.world import Note, now
from tests.support.live import open_run, until
from tests.support.pilot import watching
from tests.support.project import COMMAND
from tui_loop.engine.run.own_branch import OwnBranch
from tui_loop.forges import discovery
from tui_loop.modes.backlog.issue import IssueRun
from tui_loop.modes.backlog.main import Backlog
from tui_loop.modes.backlog.survey import Survey
from tui_loop.repo import claims


@pytest.fixture
def team(project):
    return team_of(project)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_only_the_author_and_the_team_are_heard_and_only_before_the_label(project, kind):
    team = team_of(project, kind)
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
    assert team.subjects(pull.branch) == ["start", "one", "greeting"]
    assert not pull.is_draft and pull.body.count("| checked ") == 2


@pytest.mark.slow
def test_a_backlog_stops_at_max_open_and_says_what_is_left(project, team):
    for number, title in enumerate(("one", "two"), 1):
        team.forge.add_issue(number, title, labels=["agent"])
    said = project.run("backlog", "--label", "agent", "--max-open", "1", code=4).text
    assert "Not finished here: #2." in said
    assert [(pull.branch, pull.is_draft) for pull in team.pulls] == [("tui-loop/issue-1", False)]


@pytest.mark.slow
def test_a_backlog_lists_issues_in_order_and_a_busy_lane_hides_no_reason(project, team):
    team.forge.add_issue(1, "by a form").label("agent", by="reporter")
    for number, title in ((2, "two"), (3, "three")):
        team.forge.add_issue(number, title, labels=["agent"])
    said = project.run("backlog", "--label", "agent", "--max-open", "2", code=4).text
    assert said.index("#1 by a form") < said.index("#2 two") < said.index("#3 three")
    assert "three: waits for a lane" in said and "by a form: waits for a lane" not in said


@pytest.mark.slow
async def test_a_watched_backlog_takes_a_new_issue_and_its_screen_shows_each(project, team):
    forge = team.forge
    forge.add_issue(1, "[/bold] by a form").label("agent", by="reporter")

    async def backlog(run):
        survey = Survey(run.git, await discovery.connect(run.git), "agent", 5, follows=False)
        command = [*COMMAND, "--json", "--label=agent", "--issue"]
        return await Backlog(run, survey, command, watch=True).work()

    async with watching(project, backlog, size=(160, 40)) as person:
        await person.sees("#1 was labelled by somebody who", "#1 [/bold] by a form: was labelled")
        forge.add_issue(2, "greeting", labels=["agent"])
        await person.sees("#2 has a pull request")
        forge.issues[1].is_open = False
        await person.sees("✓ #1", "✓ #2")
        assert person.run.ended is None and roles(project).count("worker") == 1


@pytest.mark.slow
async def test_a_claim_is_renewed_and_its_run_stops_if_it_is_lost(project, team, monkeypatch):
    monkeypatch.setattr(claims, "LASTS", 1)
    team.forge.add_issue(1, "greeting")
    ref = "refs/tui-loop/claims/1"

    def holders():
        return team.forge.git("log", "--format=%s", ref).stdout.split()

    async with open_run(project) as run:
        own = OwnBranch("tui-loop/issue-1", run.checkout, project.root, str(project.outside / "p"))
        project.git("branch", own.name)
        before_each_session(project, "sleep 100")
        issue_run = IssueRun(run, own, 1, None, str)
        running = asyncio.ensure_future(run.execute(lambda _: issue_run.around(None, bool)))
        await until(lambda: len(holders()) >= 3)
        project.env["GIT_COMMITTER_DATE"] = "2099-01-01T00:00:00Z"
        theirs = team.git("commit-tree", f"{ref}^{{tree}}", "-m", "another-clone")
        await until(lambda: team.forge.git("update-ref", ref, theirs).returncode == 0)
        ended = await running
    assert ended.code == 4 and "Another clone has taken issue 1 over" in ended.message
    assert holders() == ["another-clone"]
