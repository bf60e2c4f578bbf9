"""Pull requests, with the stand-in's own client. tests/forges has the real CLIs."""

import pytest

from tests.support.forge.stories import matrix, ours, roles, team_of


@pytest.fixture
def team(project):
    team = team_of(project)
    project.plan("- [ ] one\n")
    return team


@pytest.mark.slow
def test_the_persons_unpushed_commits_need_a_yes(project, team):
    project.git("commit", "--allow-empty", "-m", "My secret draft")
    assert "My secret draft. Push them first" in project.run("--pr", code=4).text
    assert team.git("branch", "--format=%(refname:short)") == "main" and roles(project) == []
    project.run("--pr", "--yes")
    assert "My secret draft" in team.pulls[0].body


def test_an_account_that_may_not_push_is_told_before_any_session(project, team):
    team.forge.writers.remove("me")
    assert "me may not push to team/project" in project.run("--pr", code=3).err
    assert roles(project) == []


@pytest.mark.slow
def test_it_ends_with_ci_that_stays_red_and_a_bot_that_never_stops(project, team):
    project.configure(forge={"poll": 0.1, "bots": ["critic[bot]"], "bot_rounds": 2})
    base = team.forge.tip("main")
    team.forge.ci = lambda commit: matrix("passed" if commit == base else "failed")

    def people(pull):
        asked = sum(note.author == "critic[bot]" for note in pull.notes)
        if asked == sum("Because" in text for text in ours(pull)):
            pull.say("critic[bot]", "Why?")
            pull.say("other[bot]", "Why?")
        if sum("left to a person" in text for text in ours(pull)) == 2:
            pull.state = "closed"

    team.forge.team = people
    said = project.run("--follow", code=1).text
    assert "still fails after 2 rounds" in said and "more comments after 2 rounds" in said
    assert sorted(roles(project)) == ["describe", "fix", "fix", "reply", "reply", "worker"]

    team.forge.team, team.pulls[0].state = lambda pull: None, "open"
    before = ours(team.pulls[0])
    assert "--max-time" in project.run("--follow", "--max-time", "6s", code=4).text
    assert ours(team.pulls[0]) == before and "fix" not in roles(project)[6:]
