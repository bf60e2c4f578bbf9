"""Each command of the guides, as it is printed there. test_team.py runs the team's guide."""

import subprocess

import pytest

from tests.support.attaching import asked, ending
from tests.support.bubblewrap import skip_without_bubblewrap
from tests.support.manual import pages
from tests.support.project import HONEST

# Task 2 fails until its session is given the guide's hint.
AGENT = f"""
prompt=$(cat)
{HONEST}
rm -f broken
[ "$TUI_LOOP_TASK_LABEL" != 2 ] || echo "$prompt" | grep -q UTC || touch broken
"""
CONFIG = 'cli = "mine"\naudit = false\njudge = "needed"\n[agents.mine]\ncommand = ["my-agent"]\n'


@pytest.fixture(autouse=True)
def shop(project):
    skip_without_bubblewrap()  # the guides use --unattended
    project.tool("my-agent", AGENT)
    project.write(project.home / ".config/tui-loop/config.toml", CONFIG)
    project.write("Makefile", "test:\n\ttest ! -e broken\n")
    project.commit()


def commands(guide):
    return "".join(pages()[f"docs/{guide}.md"].blocks("sh")).splitlines()


def run(project, line, code=0):
    done = subprocess.run(
        line, shell=True, cwd=project.root, env=project.env, capture_output=True, input=b""
    )
    assert done.returncode == code, (line, done.stdout, done.stderr)


def test_the_first_night(project):
    init, *others = commands("first-night")
    run(project, init)
    project.plan(pages()["docs/first-night.md"].blocks("markdown")[0])
    for line in others:
        is_the_night = "--max-time" in line
        run(project, line, code=1 if is_the_night else 0)
        if is_the_night:
            assert "[!] Refuse" in project.read("PLAN.md")
            for advice in commands("stopped"):
                run(project, advice)
    assert project.read("PLAN.md").count("[x]") == 2
    assert project.has("task-2.txt") and not project.has("task-3.txt")


def test_a_remote_machine(project):
    (project.home / "shop").symlink_to(project.root)
    project.tool("ssh", '[ "$1" != -t ] || shift\nshift\ncd && exec sh -c "$*"')
    project.plan("- [ ] One\n- [ ] [USER] Try it\n- [ ] [USER] Try again (depends on 2)\n")
    for line in commands("remote"):
        if "tui-loop attach" in line:  # it shows a screen until the person leaves
            screen = project.at_terminal("attach")
            screen.expect("Try it")
            screen.close(force=True)
            continue
        run(project, line)
        if "--detach" in line:
            asked(project)
        if "answer" in line:
            asked(project, 2)
    assert ending(project) == 4 and "[x] [USER] Try it" in project.read("PLAN.md")
