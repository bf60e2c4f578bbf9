"""Pull requests, with the stand-in's own client. tests/forges has the real CLIs."""

import pytest

from tests.support.forge.stories import before_each_session, matrix, ours, roles, team_of
from tests.support.forge.world import FORK
from tests.support.project import exit_code
from tests.support.team import checkout_state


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


@pytest.mark.slow
def test_a_pull_request_at_the_end_asks_for_that_yes_at_the_start(project, team):
    project.git("commit", "--allow-empty", "-m", "My secret draft")
    child = project.at_terminal("--no-tui", "--branch", "--finish", "pr")
    for question, answer in (("Publish your unpushed commits", "y"), ("Push each commit", "n")):
        child.expect(question)
        assert roles(project) == []
        child.sendline(answer)
    assert exit_code(child) == 0 and len(team.pulls) == 1


@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_an_account_that_may_not_push_is_told_before_any_session(project, kind):
    team = team_of(project, kind)
    project.plan("- [ ] one\n")
    team.forge.writers.remove("me")
    assert "me may not push to team/project" in project.run("--pr", code=3).err
    assert roles(project) == []


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_from_a_fork_only_the_projects_writers_are_heard(project, kind):
    team = team_of(project, kind)
    team.work_from_a_fork()
    project.git("remote", "rename", "origin", "mine")
    project.git("remote", "rename", "upstream", "origin")
    project.git("config", "remote.pushDefault", "mine")
    project.git("branch", "--unset-upstream")
    project.plan("- [ ] one\n")

    def people(pull):
        if not pull.threads:
            for login in ("stranger", "reader", "maintainer"):
                pull.say(login, f"A question of the {login}", path="one.txt")
            if kind == "gitlab":
                pull.say("maintainer", "A question of the staff").notes[0].is_internal = True
        elif ours(pull):
            pull.state = "closed"

    team.forge.team = people
    project.run("--follow", code=1)
    assert roles(project) == ["worker", "describe", "reply"]
    assert "A question of the maintainer" in project.prompts[-1]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["github", "gitlab"])
def test_a_clone_of_ones_own_fork_works_for_the_parent(project, kind):
    team = team_of(project, kind)
    team.work_from_a_fork()
    project.git("remote", "remove", "upstream")
    team.push_as_a_teammate("main", "newer.txt", "The fork lacks this")
    team.forge.add_issue(1, "greeting")
    assert "its pull request to team/project" in project.run("--issue", "1").out
    (pull,) = team.pulls
    assert pull.source == FORK and project.git("remote") == "origin"
    assert team.git("diff", "--name-only", "main", pull.head) == "greeting.txt"


@pytest.mark.slow
def test_a_resolved_conflict_is_one_merge_commit_and_a_task_can_still_be_undone(project, team):
    project.plan("- [ ] one\n- [ ] two\n")
    project.commit("The plan")
    project.git("push")
    before_each_session(project, '[ "$TUI_LOOP_TASK" != one ] || echo ours >> app.txt')
    project.run("--pr")
    team.push_as_a_teammate("main", "app.txt", "theirs")
    base = team.forge.tip("main")

    def merge_once_the_report_has_every_commit(pull):
        if not pull.has_conflict and pull.head[:7] in pull.body:
            team.forge.merge(pull)

    team.forge.team = merge_once_the_report_has_every_commit
    said = project.run("--follow").out
    (pull,) = team.pulls
    work = team.git("log", "--no-merges", "--format=%s", f"{base}..{pull.head}").splitlines()
    assert work == ["Complete: two", "Complete: one"] and pull.head[:7] in said
    project.git("pull")
    project.run("undo", "2", "--no-push")
    assert project.has("one.txt") and not project.has("two.txt")


@pytest.mark.slow
@pytest.mark.parametrize("is_following", [True, False])
def test_git_pull_works_though_the_plan_is_edited_after_the_last_commit(
    project, team, is_following
):
    project.commit("The plan")
    project.git("push")

    def edit_and_merge(pull):
        if not pull.is_draft:
            project.plan("- [ ] one\n- [ ] two\n")
            team.forge.merge(pull)

    if is_following:
        team.forge.team = edit_and_merge
        project.run("--follow")
        team.forge.team = lambda pull: None
    else:
        project.run("--pr")
        edit_and_merge(team.pulls[0])
        assert "is merged" in project.run("--pr", code=3).err
    project.git("pull")
    assert project.read("PLAN.md") == "- [x] one\n- [ ] two\n" and project.has("one.txt")
    assert project.git("diff", "--cached") == ""
    project.run("--pr")
    assert len(team.pulls) == 2 and roles(project).count("worker") == 2


@pytest.mark.slow
def test_gitlab_merges_by_itself_after_an_approval_that_comes_after_the_pipeline(project):
    team = team_of(project, "gitlab")
    team.forge.ci = lambda commit: matrix("passed")
    project.plan("- [ ] one\n")
    project.run("--pr", "--auto-merge")
    assert team.pulls[0].auto_merge and team.forge.commands == []


@pytest.mark.slow
@pytest.mark.parametrize("is_edited_late", [False, True])
def test_git_pull_works_after_a_merge_though_the_tracked_plan_is_edited(
    project, team, is_edited_late
):
    project.plan("- [ ] by hand\n- [ ] one\n")
    project.commit("The plan")
    project.git("push")
    if is_edited_late:
        project.run("--pr", "--task", "2", code=None)
        assert team.git("show", "tui-loop/plan:PLAN.md") == "- [ ] by hand\n- [x] one"
    project.plan("- [x] by hand\n- [ ] one\n- [ ] two\n")
    before = checkout_state(project)
    project.run("--pr")
    assert checkout_state(project) == before
    assert team.git("diff", "--name-only", "main", "tui-loop/plan").split() == [
        "one.txt",
        "two.txt",
    ]
    team.forge.merge(team.pulls[0])
    project.git("pull")
    project.plan(project.read("PLAN.md") + "- [ ] three\n")
    if is_edited_late:
        project.commit("More to do")
        project.git("push")
    project.run("--pr")
    assert project.read("PLAN.md") == "- [x] by hand\n- [x] one\n- [x] two\n- [ ] three\n"
    assert team.git("diff", "--name-only", "main", team.pulls[0].branch) == "three.txt"
    assert len(team.pulls) == 2 and roles(project).count("worker") == 3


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
