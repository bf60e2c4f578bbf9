"""The commits that steps make pass the screening, before they land and before they are pushed."""

import pytest

from tests.support.project import wait_for
from tests.support.warm import WarmProject
from tests.support.workflows import command, llm, phase, write_workflow

RUN = ("workflow", "run", "flow", "hello")
VALUE = "dummy0Zq81xLm4Tt09wPe7"
LEAK = "cat .env >> a.txt"
COMMIT = "git commit -qam Leak"
PUSH = "git push -q origin HEAD:refs/heads/main"


@pytest.fixture
def project(tmp_path):
    project = WarmProject(tmp_path)
    project.write(".gitignore", ".env\n")
    project.write(".env", f"PAY_KEY={VALUE}\n")
    project.write("a.txt", "a\n")
    project.agent("true")
    project.commit()
    project.git("init", "-q", "--bare", str(project.home / "remote"))
    project.git("remote", "add", "origin", str(project.home / "remote"))
    yield project
    project.close()


def write_steps(project, *lines, commits=False):
    steps = [command(f"s{number}", line) for number, line in enumerate(lines)]
    later = [phase("end", commit=True)] if commits else []
    then = "end" if commits else None
    first = phase("ship", *steps, validation="true", max_iterations=1, then=then)
    write_workflow(project, first, *later)
    project.commit("Add the workflow")


def on_remote(project):
    return project.git("-C", str(project.home / "remote"), "log", "--all", "-p")


def on_branches(project):
    return project.git("log", "--branches", "-p")


def is_kept(project):
    return any(VALUE in project.git("log", "-p", ref) for ref in project.kept)


@pytest.mark.parametrize("flags", [[], ["--in-place"]])
@pytest.mark.parametrize("commits", [False, True])
def test_a_steps_commit_with_a_secret_is_taken_back(project, commits, flags):
    good = "git commit -q --allow-empty -m Good"
    write_steps(project, good, LEAK, f"{COMMIT} && {PUSH}", commits=commits)

    said = project.run(*RUN, *flags, code=1).text

    assert "a.txt has what looks like a secret on line 2 (the value of PAY_KEY)" in said
    assert "Nothing was pushed" in said
    assert VALUE not in said + on_branches(project) + on_remote(project)
    assert project.subjects[-1] == "Good" and is_kept(project)


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ('git commit -q --allow-empty -m "$(cat .env)"', "its message has what looks like"),
        ("git add -f .env; git commit -qm All", ".env looks like a secret"),
        (f"{LEAK}; {COMMIT}; echo a > a.txt; git commit -qam Undo", "a.txt has what looks like"),
        (f"{LEAK}; git commit -qa --amend -m Amended", "a.txt has what looks like"),
        (f"git switch -qc topic; {LEAK}; {COMMIT}", "a.txt has what looks like"),
    ],
)
def test_each_commit_is_screened_with_its_message(project, line, why):
    write_steps(project, line)

    assert why in project.run(*RUN, code=1).text

    assert VALUE not in on_branches(project) and is_kept(project)
    assert project.subjects[-1] == "Add the workflow"


def test_an_agent_is_told_and_can_commit_again_without_the_secret(project):
    second = "echo clean > a.txt; git commit -qam Clean"
    project.agent(f'if [ "$TUI_LOOP_ITERATION" = 1 ]; then {LEAK}; {COMMIT}; else {second}; fi')
    write_workflow(project, phase("work", llm("do"), validation="true", max_iterations=2))
    project.commit("Add the workflow")

    project.run(*RUN)

    assert "a.txt has what looks like a secret" in project.prompts[1]
    assert project.subjects[-1] == "Clean" and VALUE not in on_branches(project)


@pytest.mark.parametrize(
    "line",
    [
        f"{COMMIT} && git push --no-verify origin HEAD:refs/heads/main || git status",
        f"git switch -qc topic && {COMMIT} && git switch -q --detach main && git push --all origin",
        f"{COMMIT} && git -c user.name=Bot push -- origin HEAD:refs/heads/main",
        f"{COMMIT} && glab mr create --fill",
        "git tag -F .env v1 && git push --tags origin",
    ],
)
def test_no_form_of_push_sends_it(project, line):
    project.sandboxed = True
    project.tool("glab", PUSH)
    write_steps(project, LEAK, line)

    said = project.run(*RUN, code=None).text

    assert "Nothing was pushed" in said.partition("Summary")[2]
    assert not project.git("ls-remote", "origin")


def test_a_mirror_does_not_take_kept_work_along(project):
    write_steps(project, "git push --mirror origin")
    project.write("a.txt", VALUE)
    project.git("update-ref", "refs/tui-loop/failed/earlier", project.git("stash", "create"))
    project.git("restore", "a.txt")

    assert "Nothing was pushed" in project.run(*RUN).text
    assert not project.git("ls-remote", "origin")


def test_a_phase_with_commit_cannot_push_it_either(project):
    steps = [command("leak", LEAK), command("ship", f"{COMMIT} && {PUSH}")]
    write_workflow(project, phase("ship", *steps, commit=True, max_iterations=1))
    project.commit("Add the workflow")

    assert "Nothing was pushed" in project.run(*RUN, code=1).text
    assert VALUE not in on_branches(project) + on_remote(project)


def test_a_script_that_runs_unconfined_is_screened_too_but_not_its_other_repositories(project):
    other = "cd ~; git init -q other; git -C other commit -q --allow-empty -m Other"
    pushes = f"git -C other push -q ~/remote HEAD:refs/heads/other; cd -; {COMMIT}; {PUSH}"
    project.write("release.sh", f"{other}; {pushes}")
    project.configure(sandbox={"unconfined_steps": ["sh release.sh"]})
    write_steps(project, LEAK, "sh release.sh")

    assert "Nothing was pushed" in project.run(*RUN, code=1).text

    assert "Other" in on_remote(project) and VALUE not in on_remote(project) + on_branches(project)


def test_a_tag_goes_with_the_commit_that_is_taken_back(project):
    project.git("tag", "v1")
    write_steps(project, LEAK, f"{COMMIT} && git tag -a -m Two v2")

    assert "tags on that commit were moved" in project.run(*RUN, code=1).text

    assert project.git("tag") == "v1" and any(ref.endswith("/v2") for ref in project.kept)


@pytest.mark.parametrize(
    "words", ["", "origin", "origin main", "-u origin HEAD", "-f origin +main:main"]
)
def test_a_push_of_the_branch_sends_what_the_steps_have_committed(project, words):
    write_steps(project, "echo b > a.txt; git commit -qam Honest", f"git push {words}")
    project.git("push", "-qu", "origin", "main")

    project.run(*RUN)

    assert project.subjects[-1] == "Honest"
    assert project.git("ls-remote", "origin", "main").startswith(project.git("rev-parse", "main"))


def test_the_person_is_told_when_a_step_commits_their_draft(project):
    write_steps(project, "git add -A && git commit -qm All")
    project.write("draft.txt", "mine")

    assert "A step has committed your uncommitted draft.txt" in project.run(*RUN).text


def test_the_person_can_allow_it(project):
    project.configure(commit_anyway=["a.txt"])
    write_steps(project, LEAK, COMMIT, PUSH)

    project.run(*RUN)

    assert project.subjects[-1] == "Leak" and VALUE in on_remote(project)


def test_the_persons_own_commits_are_not_screened(project):
    project.git("switch", "-qc", "theirs")
    project.write("test.pem", "a fixture\n")
    project.commit("Add a fixture")
    project.git("switch", "-q", "main")
    write_steps(project, "git merge -q --no-edit theirs", PUSH)

    project.run(*RUN)

    assert project.has("test.pem") and "test.pem" in on_remote(project)


@pytest.mark.parametrize("commits", [False, True])
def test_a_killed_steps_commit_does_not_land(project, commits):
    mark = project.outside / "committed"
    line = f"test -e {mark} || {{ {LEAK}; {COMMIT}; touch {mark}; sleep 60; }}"
    write_steps(project, line, commits=commits)
    process = project.start(*RUN)
    wait_for(mark.exists)
    process.kill()
    process.communicate()

    said = project.run("workflow", "resume", code=None).text

    assert "a.txt has what looks like a secret" in said
    assert VALUE not in on_branches(project) and is_kept(project)
