"""The kinds of command that pass unasked, with and without a sandbox. None is run."""

import os
import subprocess

import pytest

from tests.gate.lines import IN_A_SANDBOX, NOT_EVEN_IN_A_SANDBOX, NOT_OWN_TASKS, OWN_TASKS
from tui_loop.config.model import Config, Permissions, Sandbox
from tui_loop.gate.call import Call
from tui_loop.gate.policy import Policy

SCRIPTS = {
    "verify": "tsc && vitest run",
    "graphql": "prettier --write schema.graphql",
    "check:all": "npm run upload",
    "upload": "scp a b:",
    "dev": "node server.js",
    "ci": "vitest",
}
MAKEFILE = "all:\n\tcc a.c\ngraphql:\n\tgofmt -w .\ntest-live: up\nup:\n\tkubectl apply\n"


@pytest.fixture
def scene(scene):
    files = {
        "package.json": {"scripts": SCRIPTS, "workspaces": ["web"]},
        "web/package.json": {"scripts": SCRIPTS},
        "Makefile": MAKEFILE,
        ".gitignore": "*.sqlite\n*.log\ndist\ntmp\n",
        **dict.fromkeys(
            ("dev.sqlite", "data/a.sqlite", "debug.log", "dist/a.js", "build/a.sh"), ""
        ),
        **dict.fromkeys(
            ("node_modules/.bin/vercel", "node_modules/.bin/rimraf", "tmp/clone/a"), ""
        ),
    }
    for name, text in files.items():
        scene.write(scene.root / name, text)
    for arguments in (["init", "-q"], ["add", "src", "build"]):
        subprocess.run(["git", *arguments], cwd=scene.root, check=True)
    return scene


def judged(scene, lines, **settings):
    policy = Policy(Config(**settings), scene.root, scene.root, scene.root / "PLAN.md", ())
    return {line: policy.judge(Call("Bash", {"command": line}, scene.root)) for line in lines}


def other_than(action, verdicts):
    return {line: verdict.why for line, verdict in verdicts.items() if verdict.action != action}


NIGHT = {"unattended": True, "sandbox": Sandbox(enabled=True)}


def test_the_projects_own_tasks_pass_and_their_dangerous_kin_do_not(scene):
    assert other_than("allow", judged(scene, OWN_TASKS)) == {}
    assert other_than("ask", judged(scene, NOT_OWN_TASKS)) == {}


def test_a_sandbox_stands_in_for_most_questions(scene):
    assert other_than("allow", judged(scene, IN_A_SANDBOX, **NIGHT)) == {}
    assert other_than("ask", judged(scene, NOT_EVEN_IN_A_SANDBOX, **NIGHT)) == {}


@pytest.mark.parametrize(
    "settings",
    [{"unattended": True, "sandbox": Sandbox(enabled=False)}, {"sandbox": Sandbox(enabled=True)}],
)
def test_it_takes_both_the_flag_and_the_sandbox(scene, settings):
    assert other_than("ask", judged(scene, IN_A_SANDBOX, **settings)) == {}


def test_rules_and_claudes_excluded_commands_hold_in_a_sandbox(scene):
    settings = {
        "permissions": {"ask": ["Bash(tool:*)"]},
        "sandbox": {"excludedCommands": ["free1"]},
    }
    scene.write(scene.home / ".claude/settings.json", settings)
    lines = ["until a; do other; done", "eval other", "until a; do tool; done", "free1 a"]
    verdicts = judged(scene, lines, permissions=Permissions(deny=["Bash(other:*)"]), **NIGHT)
    assert [each.action for each in verdicts.values()] == ["deny", "deny", "ask", "ask"]


def test_only_what_the_session_made_under_tmp_is_its_own(scene):
    ours, theirs = (f"/tmp/gate-test-{os.urandom(8).hex()}" for _ in range(2))
    policy = scene.policy()

    def action(line):
        return policy.judge(Call("Bash", {"command": line}, scene.root)).action

    assert action(f"mkdir {ours} && pytest > {ours}/out") == "allow"
    assert action(f"other > {theirs}") == "ask"
    try:
        os.mkdir(ours), os.mkdir(theirs)
        assert action(f"cat {ours}/out; rm -r {ours}") == "allow"
        assert action(f"ls {theirs}") == action(f"touch {theirs}/a") == action("ls /tmp") == "ask"
    finally:
        os.rmdir(ours), os.rmdir(theirs)
