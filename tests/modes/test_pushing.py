import pytest

from tests.support.project import HONEST, exit_code, wait_for
from tests.support.team import PROTECT_MAIN


@pytest.fixture
def remote(project):
    """Gives the subjects that the remote has."""
    project.plan("- [ ] one\n- [ ] two")
    project.agent()
    project.commit()
    bare = project.outside / "remote.git"
    project.git("init", "-q", "--bare", str(bare))
    project.git("remote", "add", "origin", str(bare))
    return lambda: project.git("--git-dir", str(bare), "log", "--all", "--format=%s").splitlines()


def test_with_nobody_to_ask_nothing_is_pushed_and_it_says_so(project, remote):
    assert "Nothing is pushed" in project.run().out
    assert remote() == []


@pytest.mark.slow
def test_the_person_is_asked_once(project, remote):
    child = project.at_terminal("--no-tui", "--max-tasks", "1")
    child.expect("Push each commit")
    child.sendline("y")
    assert exit_code(child) == 4
    assert remote() == ["Complete: one", "start"]
    project.run("--no-push")
    assert len(remote()) == 2
    project.run()
    assert len(remote()) == 3


@pytest.mark.slow
def test_an_earlier_yes_publishes_no_later_commit_of_the_persons(project, remote):
    project.git("push", "origin", "main")
    project.git("config", "tui-loop.origin:main.push", "true")
    commit = f"git -C {project.root} commit -q --allow-empty -m 'My draft'"
    project.agent(f'[ "$TUI_LOOP_TASK" = one ] || {commit}\n{HONEST}')
    assert "My draft. Push them first." in project.run().out
    assert remote() == ["Complete: one", "start"]
    project.plan("- [ ] three")
    project.agent()
    child = project.at_terminal("--no-tui")
    child.expect("Publish your unpushed commits")
    child.sendline("y")
    assert exit_code(child) == 0 and remote() == project.subjects[::-1]


@pytest.mark.slow
def test_push_true_does_not_publish_the_persons_commits_on_another_branch(project, remote):
    project.configure(push=True)
    assert "start. Push them first" in project.run("--branch", "--max-tasks", "1", code=4).out
    assert remote() == []
    project.run("--branch", "--yes")
    assert remote() == ["Complete: two", "Complete: one", "start"]


@pytest.mark.slow
def test_a_push_that_keeps_failing_is_exit_3_only_at_the_end(project, remote):
    project.configure(push=True)
    project.hook("pre-push", "[ ! -f task-1.txt ]")
    result = project.run(code=3)
    assert "push failed" in result.err and result.out.count("The work goes on") == 1
    assert project.sessions == ["1/1", "2/1"] and project.subjects[-1] == "Complete: two"
    assert remote() == ["start"]


@pytest.mark.slow
def test_a_variable_that_the_pre_push_hook_lacks_is_named_with_its_setting(project, remote):
    project.configure(push=True)
    project.env["SCANNER_LICENSE"] = "seats-for-five"
    project.hook("pre-push", ': "${SCANNER_LICENSE:?}"')
    assert 'env.keep = ["SCANNER_LICENSE"]' in project.run(code=3).text
    project.configure(env={"keep": ["SCANNER_LICENSE"]})
    project.run()
    assert remote()[0] == "Complete: two"


@pytest.mark.slow
def test_a_failed_push_is_tried_again_with_the_next_commit(project, remote):
    project.configure(push=True)
    project.hook("pre-push", "[ ! -f task-1.txt ] || [ -f task-2.txt ]")
    assert "The push works again" in project.run().out
    assert remote()[0] == "Complete: two"


@pytest.mark.slow
def test_a_remote_is_created_only_when_the_person_says_so(project, remote):
    project.git("remote", "remove", "origin")
    bare = project.outside / "remote.git"
    project.git("config", "--global", "--unset", "tui-loop.remoteOffered")
    project.tool("gh", f'echo "$@" > {project.outside}/gh; git remote add origin {bare}')
    project.run("--max-tasks", "1", code=4)
    assert not (project.outside / "gh").exists()
    child = project.at_terminal("--no-tui")
    child.expect("private GitHub repository")
    child.sendline("y")
    assert exit_code(child) == 0
    assert "--private" in (project.outside / "gh").read_text()
    assert remote()[0] == "Complete: two"


@pytest.mark.slow
@pytest.mark.parametrize("flags", [(), ("--branch",)])
def test_a_remote_may_be_a_relative_path(project, remote, flags):
    project.git("remote", "set-url", "origin", "../outside/remote.git")
    for branch in ("main", "tui-loop/plan"):
        project.git("config", f"tui-loop.origin:{branch}.push", "true")
    project.git("push", "origin", "main")
    project.run(*flags, "--max-tasks", "1", code=4)
    assert remote() == ["Complete: one", "start"]


@pytest.mark.slow
def test_a_remote_that_is_ahead_and_cannot_be_fetched_keeps_its_commits(project, remote):
    project.plan("- [ ] one")
    project.configure(push=True)
    project.commit("The plan")
    project.git("push", "origin", "main")
    theirs = project.git("commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "Theirs")
    bare = project.outside / "remote.git"
    push = f"git -C {project.root} push -q origin {theirs}:main"
    unreachable = f"git -C {project.root} config remote.origin.uploadpack false"
    project.agent(f"{push}; {unreachable}; {HONEST}")
    said = project.run(code=3).err
    assert "git fetch failed" in said and project.subjects[-1] == "Complete: one"
    assert project.git("--git-dir", str(bare), "rev-parse", "main") == theirs


def test_a_repository_that_gh_cannot_create_is_offered_again(project, remote):
    project.git("remote", "remove", "origin")
    project.git("config", "--global", "--unset", "tui-loop.remoteOffered")
    project.tool("gh", "echo Name already exists >&2; exit 1")
    child = project.at_terminal("--no-tui")
    child.expect("private GitHub repository")
    child.sendline("y")
    assert exit_code(child) == 3 and not project.sessions
    assert "gh auth status" in child.before and "Name already exists" in child.before
    assert project.git("config", "tui-loop.remoteOffered", check=False) == ""


@pytest.mark.slow
def test_a_run_that_is_stopped_says_that_its_push_has_failed(project, remote):
    project.git("push", "origin", "main")
    project.write(project.outside / "remote.git/hooks/update", PROTECT_MAIN, executable=True)
    hang = 'touch "$OUT/hanging"; sleep 300'
    project.agent(f'[ "$TUI_LOOP_TASK" = one ] || {{ {hang}; }}; {HONEST}', push=True)
    process = project.start()
    wait_for((project.outside / "hanging").exists)
    process.terminate()
    result = project.finish(process)
    assert result.code != 0 and "safe in local commits. The next run tries again" in result.text
    assert remote() == ["start"] and project.subjects[-1] == "Complete: one"


@pytest.mark.slow
def test_the_report_tells_of_a_refused_push_beside_a_failed_task(project, remote):
    project.git("push", "origin", "main")
    project.write(project.outside / "remote.git/hooks/update", PROTECT_MAIN, executable=True)
    project.agent(f'[ "$TUI_LOOP_TASK" = two ] || {{ {HONEST}; }}', push=True, max_retries=1)
    project.run(code=1)
    assert "safe in local commits" in project.run("report").out and remote() == ["start"]


@pytest.mark.slow
def test_the_report_gives_no_all_clear_until_the_push_has_worked(project, remote):
    project.git("push", "origin", "main")
    hook = project.write(project.outside / "remote.git/hooks/update", PROTECT_MAIN, executable=True)
    project.agent(push=True)
    project.run(code=3)
    text = project.run("report").out
    assert "safe in local commits" in text and "needs a look" not in text
    hook.unlink()
    project.run()
    assert "No task needs a look." in project.run("report").out


def test_the_summary_says_what_was_pushed_and_only_then(project, remote):
    project.configure(push=True)
    project.commit("Push")

    child = project.at_terminal(size=(40, 120))
    child.expect("Pushed main to origin, up to ")
    child.send("q")

    assert exit_code(child) == 0
    tip = project.git("rev-parse", "--short=7", "origin/main")
    assert f"Pushed main to origin, up to {tip}." in project.run("status").out
    assert "Pushed" not in project.run().out
