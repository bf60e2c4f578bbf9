"""A forge that is missing, fails or refuses. The work stays safe, and the message says why."""

import os
import shutil
from dataclasses import replace

import pytest

from tests.support.forge.server import HOSTS
from tests.support.forge.stories import before_each_session, matrix, roles, team_of
from tests.support.forge.world import PROJECT, Job
from tests.support.live import open_run
from tests.support.modes import Supervise
from tests.support.team import Team
from tui_loop.errors import SetupFault
from tui_loop.forges import discovery
from tui_loop.forges.api import ForgeFault

BRANCH = "tui-loop/plan"
GET_USER = f"api --hostname {HOSTS['github']} --method GET user"


@pytest.fixture
def team(project):
    return team_of(project, poll=0.05)


def refuse_pushes(team, pattern):
    """Make the remote refuse each ref that fits this pattern of the shell's."""
    script = f'#!/bin/sh\ncase "$1" in {pattern}) echo "Rule 7 forbids it" >&2; exit 1 ;; esac\n'
    return team.project.write(team.remote / "hooks/update", script, executable=True)


async def test_a_forge_of_no_known_kind_or_without_its_cli_names_the_fix(project):
    project.agent()
    project.commit()
    project.git("remote", "add", "origin", "https://code.invalid/team/project.git")
    project.git("config", "tui-loop.forge", "gitea")
    async with open_run(project) as run:
        with pytest.raises(SetupFault, match=r"code\.invalid .* git config tui-loop\.forge github"):
            await discovery.find(run.git)
    project.git("config", "tui-loop.forge", "gitlab")
    async with open_run(project) as run:
        (project.outside / "git").symlink_to(shutil.which("git"))
        os.environ["PATH"] = str(project.outside)
        with pytest.raises(SetupFault, match=r"Install it, and sign in: glab auth login"):
            await discovery.find(run.git)


@pytest.mark.parametrize(("kind", "path"), [("github", "/permission"), ("gitlab", "/members/")])
async def test_an_outage_is_not_taken_for_an_answer_about_who_may_write(project, kind, path):
    team = team_of(project, kind)
    async with open_run(project) as run:
        forge = await discovery.connect(run.git, run.notice)
        team.forge.failing = [path]
        with pytest.raises(ForgeFault, match="status 502"):
            await forge.can_write("maintainer")
        team.forge.failing = []
        assert await forge.can_write("maintainer")


async def test_jobs_are_read_without_the_right_to_checks_and_a_missing_log_is_said(project, team):
    team.forge.ci = lambda commit: [Job("test", "failed", "assert 1 == 2")]
    team.forge.may_read_checks = False
    commit = team.forge.tip("main")
    async with open_run(project) as run:
        forge = await discovery.connect(run.git, run.notice)
        (job,) = await forge.jobs_at(commit)
        assert job.state == "failed" and "1 == 2" in await forge.log(job)
        expired = replace(job, log_path=f"{job.log_path}-that-have-expired")
        assert "does not give out this job's log (status 404)" in await forge.log(expired)
        team.forge.failing = ["/logs", "/check-runs"]
        for request in (forge.log(job), forge.jobs_at(commit)):
            with pytest.raises(ForgeFault, match="status 502"):
                await request


@pytest.mark.slow
def test_gitlab_is_not_asked_for_an_auto_merge_that_would_merge_at_once(project):
    team = team_of(project, "gitlab")
    team.forge.ci = lambda commit: matrix("passed")
    project.plan("- [ ] one\n")

    def approve(pull):
        pull.is_approved = True

    team.forge.team = approve
    said = project.run("--pr", "--auto-merge").out
    assert "Auto-merge could not be turned on" in said and "waits for no pipeline" in said
    assert team.pulls[0].state == "open" and not team.pulls[0].auto_merge


@pytest.mark.slow
def test_following_gives_up_on_a_long_outage_and_says_that_the_report_is_missing(project, team):
    project.plan("- [ ] one\n")

    def fail_once_ci_is_asked_for(commit):
        team.forge.failing = ["."]
        return matrix("running")

    team.forge.ci = fail_once_ci_is_asked_for
    result = project.run("--follow", code=3)
    assert "status 502" in result.err and "The forge is asked again later" in result.out
    assert "The pull request lacks the final report" in result.text
    assert team.subjects(BRANCH)[-1] == "Complete: one"


@pytest.mark.slow
def test_a_pull_request_that_is_merged_during_a_fix_is_no_success(project, team):
    project.plan("- [ ] one\n")
    base = team.forge.tip("main")
    team.forge.ci = lambda commit: matrix("passed" if commit == base else "failed")
    # The session looks at the forge only to give it its turn.
    before_each_session(
        project, f'[ "$TUI_LOOP_ROLE" != fix ] || {project.home}/bin/gh {GET_USER} >/dev/null'
    )
    team.forge.team = lambda pull: "fix" in roles(project) and team.forge.merge(pull)
    said = project.run("--follow", code=1).text
    assert f"merged without the last commits of {BRANCH}" in said and "Open another" in said
    assert project.git("show", f"{BRANCH}:ci.txt") == "fixed"


@pytest.mark.slow
def test_an_issue_that_cannot_be_begun_says_why_and_publishes_no_work(project, team):
    team.forge.add_issue(1, "greeting", labels=["agent"])
    backlog = ("backlog", "--label", "agent")
    rule = refuse_pushes(team, "refs/tui-loop/*")
    said = project.run(*backlog, code=3).err
    assert "Issue 1: git push failed" in said and "Rule 7" in said and roles(project) == []
    rule.unlink()

    before_each_session(project, "echo I would rather not; exit")
    said = project.run(*backlog, code=1).text
    assert "Issue 1 could not be read into tasks" in said and "Failed: #1." in said

    team.git("branch", "tui-loop/issue-1", "main")
    pull = team.forge.open_pull(PROJECT, "tui-loop/issue-1", "main", "greeting", "", False)
    pull.state = "closed"
    assert "was closed. Reopen it: https://" in project.run("--issue", "1", code=1).text
    assert set(roles(project)) == {"triage"} and team.pulls == [pull]
    assert team.git("for-each-ref", "refs/tui-loop") == "", "no claim is left"


def test_a_backlog_asks_again_after_an_outage_but_not_for_ever(project, team):
    team.forge.failing = ["GET .*/issues$"]
    result = project.run("backlog", "--label", "agent", code=3)
    assert "The forge is asked again later" in result.out and "status 502" in result.err
    assert sum(line.endswith("/issues") for line in team.forge.requests) == 10


def test_an_issue_of_a_repository_with_no_commit_asks_for_one(project, team):
    team.forge.add_issue(1, "greeting")
    team.git("update-ref", "-d", "refs/heads/main")
    assert "no commit to start from. Push one." in project.run("--issue", "1", code=3).err


@pytest.mark.slow
def test_a_supervised_tasks_pull_request_survives_a_refused_push_and_an_outage(project):
    trial, team = Supervise(project, tries=2), Team(project)
    rule = refuse_pushes(team, "*")
    said = project.run(*trial.command(), "--finish", "pr", code=3).err
    assert "git push failed" in said and "Rule 7" in said
    rule.unlink()
    team.forge.failing = ["POST .*/pulls"]
    said = project.run(*trial.command(), "--finish", "pr", code=3).err
    assert f"{trial.branch} is pushed, but has no pull request" in said and "502" in said
    assert team.git("show", f"{trial.branch}:work.txt") == "whole" and len(trial.folders) == 1


@pytest.mark.slow
def test_work_for_which_no_check_is_found_gets_no_pull_request(project, team):
    project.configure(checks=None)
    project.plan("- [ ] one\n")
    assert "has commits that are not pushed" in project.run("--pr", code=3).err
    said = project.run("--branch", "--finish", "pr", code=3).err
    assert "Name yours under 'checks'" in said and f"The work is on {BRANCH}." in said
    assert team.pulls == [] and not team.forge.tip(BRANCH)
