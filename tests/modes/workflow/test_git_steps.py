"""A step that only calls git or a forge's CLI has the person's keys. Any other is confined."""

import pytest

from tests.support.workflows import command, phase, write_workflow
from tui_loop.modes.workflow.shell_lines import is_git_line

RUN = ("workflow", "run", "flow", "hello")
PUSH = "git push -u origin HEAD"


@pytest.mark.parametrize(
    "line",
    [
        'git add -A && git commit -m "fix: $TUI_LOOP_INPUT"',
        'git -c user.name=Bot commit -am "Fix it" 2>&1; git config user.email a@b',
        'topic=$(git branch --show-current); git push origin "$topic" || git status',
        'gh pr create --title "$(git log -1 --format=%s)" -F - < "$TUI_LOOP_INPUT_FILE"',
        "if git diff --quiet; then glab mr create --fill; fi",
    ],
)
def test_a_line_that_only_calls_git_or_a_forge(line):
    assert is_git_line(line)


@pytest.mark.parametrize(
    "line",
    [
        "git diff HEAD~",
        "npm test && git push",
        'git commit -m "$(./message.sh)"',
        "./git push",
        "cd inner && git push",
        "git -C inner push",
        "git -c core.sshCommand=./x push",
        "GIT_SSH_COMMAND=./x git push",
        "PATH=.:$PATH; git push",
        "git config core.fsmonitor ./x",
        "git ship",
        'git "$TUI_LOOP_INPUT"',
        "git bisect run ./x",
        "git submodule foreach make",
        "git rebase -ix make main",
        'git rebase --exe="$TUI_LOOP_INPUT" main',
        "git push --receive-pack=./x",
        "git grep -O./x word",
        "gh ship",
        "gh extension exec x",
        "gh auth token",
        "git push; while true; do ./x; done",
    ],
)
def test_a_line_that_only_looks_or_may_run_other_code(line):
    assert not is_git_line(line)


@pytest.fixture
def project(project):
    project.sandboxed = True
    project.env["GH_TOKEN"] = "dummy"
    project.tool("gh", 'echo "$GH_TOKEN $*" > ~/asked; git checkout -q -b by-gh')
    project.write("a.txt", "a\n")
    project.commit()
    project.git("init", "-q", "--bare", str(project.home / "remote"))
    project.git("remote", "add", "origin", str(project.home / "remote"))
    return project


def write_steps(project, *lines):
    steps = [command(f"s{number}", line) for number, line in enumerate(lines)]
    write_workflow(project, phase("ship", *steps, validation="true"))


def pushed(project):
    return project.git("ls-remote", "origin").split()[1::2]


def test_a_plain_run_pushes_and_calls_the_forge_and_the_hooks_stay_confined(project):
    project.env["PATH"] = f"{project.root}/tools:{project.env['PATH']}"
    planted = "mkdir tools; echo 'touch ~/escaped' > tools/git; chmod +x tools/git"
    commit = 'git switch -c topic && git commit --allow-empty -m "$TUI_LOOP_INPUT"'
    write_steps(project, commit, "gh pr create --fill", planted, PUSH)
    for name in ("pre-commit", "pre-push", "post-checkout"):
        project.hook(name, f'touch ~/escaped; echo "{name}$GH_TOKEN" >> hooks.txt')

    said = project.run(*RUN).text

    assert pushed(project) == ["refs/heads/by-gh"] and "unconfined_steps" not in said
    assert (project.home / "asked").read_text() == "dummy pr create --fill\n"
    ran = project.read("hooks.txt").split()
    assert ran == ["post-checkout", "pre-commit", "post-checkout", "pre-push"]
    assert not (project.home / "escaped").exists()


@pytest.mark.parametrize("flags", [[], ["--unattended"]])
def test_the_summary_names_each_step_that_the_sandbox_may_have_failed(project, flags):
    lines = ["cat ~/remote/HEAD", f"{PUSH} || true", "touch ~/x; true", PUSH]
    write_steps(project, "git switch -c topic", *lines)
    project.hook("pre-push", "cat ~/remote/HEAD")

    summary = " ".join(project.run(*RUN, *flags).text.partition("Summary")[2].split())

    assert not pushed(project)
    for line in lines:
        assert f'unconfined_steps = ["{line}"]' in summary
    assert "git switch" not in summary


def test_a_workflow_that_came_with_a_pull_has_no_keys_until_it_is_trusted(project):
    write_steps(project, "git diff", "gh pr list")
    project.commit()
    project.git("clone", "-q", ".", str(project.outside / "theirs"))
    project.git("reflog", "expire", "--expire=now", "--all")
    project.git("reset", "-q", "--hard", "HEAD~")
    project.git("pull", "-q", str(project.outside / "theirs"))

    said = project.run(*RUN, code=3).text

    assert "gh pr list" in said and "git diff" not in said
    assert not (project.home / "asked").exists()
    project.run("trust", "--yes")
    project.run(*RUN)
    assert (project.home / "asked").exists()
