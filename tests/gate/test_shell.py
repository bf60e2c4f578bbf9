"""Shell lines are only judged here. None is run."""

import subprocess

import pytest

from tests.gate.lines import ASKED, EVERYDAY, HIDDEN


def test_everyday_lines_pass_unasked(scene):
    verdicts = scene.verdicts(EVERYDAY)
    assert {line: v.why for line, v in verdicts.items() if v.action != "allow"} == {}


def test_a_rule_for_one_command_lets_no_other_through(scene):
    allow = [f"Bash({name}:*)" for name in ("ruff", "bash", "sh", "env", "xargs", "find", "rtk")]
    assert [x for x, v in scene.verdicts(HIDDEN, allow=allow).items() if v.action != "ask"] == []


def test_a_deny_rule_finds_its_command_wherever_it_is(scene):
    rules = {"allow": ["Bash"], "deny": ["Bash(other:*)"]}
    verdicts = {line: v.action for line, v in scene.verdicts(HIDDEN, **rules).items()}
    assert {line: action for line, action in verdicts.items() if action != "deny"} == {
        "echo ${x:-`other`}": "ask",
        "echo ${x#$(other)}": "ask",
    }


def test_what_writes_runs_leaves_or_reaches_a_secret_is_asked(scene):
    assert [line for line, v in scene.verdicts(ASKED).items() if v.action != "ask"] == []


@pytest.mark.parametrize(
    ("rule", "line", "action"),
    [
        ("Bash(tool:*)", "tool", "allow"),
        ("Bash(tool *)", "tool a ../outside", "allow"),
        ("Bash(tool *)", "tools", "ask"),
        ("Bash(tool*)", "tools", "allow"),
        ("Bash(tool a)", "tool  'a' | head", "allow"),
        ("Bash(tool a)", "tool a b", "ask"),
        ("Bash(tool a:*)", "'tool a' b", "ask"),
        ("Bash(tool * --dry)", "tool a b --dry", "allow"),
        ("Bash(tool * --dry)", "tool a b", "ask"),
        ("Bash(tool:*)", "rtk proxy tool a", "allow"),
        ("Bash(tool:*)", "LD_PRELOAD=a tool", "ask"),
        ("Bash(A=1 tool:*)", "A=1 tool", "allow"),
        ("Bash(tool:*)", "tool > ../outside/a", "ask"),
        ("Bash(tool:*)", "tool --from=.env", "ask"),
        ("Bash(tool a && other)", "tool a && other", "allow"),
        ("Bash(cat:*)", "cat ../outside/notes.txt", "allow"),
        ("Bash(cat:*)", "cat .env", "ask"),
        ("Bash(cat:*)", "cat $(echo .env)", "ask"),
        ("Bash(cat .env)", "cat .env", "allow"),
        ("Bash(rm:*)", "rm -rf src", "allow"),
        ("Bash(rm:*)", "rm -rf .", "ask"),
        ("Bash(rm:*)", "rm -i PLAN.md", "ask"),
        ("Bash", "while true; do tool; done", "allow"),
        ("Read(.env)", "cat .env", "allow"),
    ],
)
def test_allow_rules(scene, rule, line, action):
    assert scene.shell(line, allow=[rule]).action == action


@pytest.mark.parametrize(
    ("rule", "line", "action"),
    [
        ("Bash(git push:*)", "git -C . push origin", "deny"),
        ("Bash(git push:*)", "sudo git push", "deny"),
        ("Bash(git push:*)", "git $(echo push)", "ask"),
        ("Bash(git push:*)", "git pull", "allow"),
        ("Bash(pytest:*)", "python -m pytest", "deny"),
        ("Bash(pytest:*)", "pytest -q", "deny"),
        ("Read(src/**)", "cat s*/a.py", "deny"),
        ("Edit(src/**)", "echo x > src/new.py", "deny"),
        ("Edit(tests/**)", "pytest -q tests/test_a.py", "allow"),
        ("Edit(tests/**)", "ruff format tests/test_a.py", "deny"),
        ("Edit(tests/**)", "pytest --junitxml tests/test_a.py", "deny"),
        ("Edit(src/a.py)", "mv src lib", "deny"),
    ],
)
def test_deny_wins(scene, rule, line, action):
    verdict = scene.shell(line, allow=["Bash(git:*)"], deny=[rule], checks=["pytest -q"])
    assert verdict.action == action


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("sed --in-place=.bak s/a/b/ a.txt", "--in-place with a suffix"),
        ("cp a.txt b.txt -t ..", "an option after its files"),
        ("date 010100002030", "may set the clock"),
        ("set -a", "changes how the shell works"),
        ("source a.txt", "runs a script in the shell itself"),
        ("head -n", "gives -n no value"),
        ("for n in 1 2; do cd src; done", "a loop that changes folder"),
        ("echo {a,{b,c}}", "the braces in"),
        ("sh -c 'ls &> a.txt'", "in another way than bash"),
    ],
)
def test_a_doubt_is_asked_about_with_its_reason(scene, line, why):
    verdict = scene.verdicts([line])[line]
    assert verdict.action == "ask" and why in verdict.why


def test_a_question_blames_the_use_and_not_an_everyday_program(scene):
    assert (
        scene.shell("npm install a").why == "`npm` may do more than test or build with `install a`"
    )
    assert "runs code that is no check" in scene.shell("python -c 1").why


def test_the_files_that_git_lists_are_judged_one_by_one(scene):
    for arguments in (["init", "-q"], ["add", "src", ".env"]):
        subprocess.run(["git", *arguments], cwd=scene.root, check=True)
    for line in ("git ls-files {} | xargs cat", "git ls-files -z {} | xargs -0 cat"):
        assert scene.shell(line.format("'*.py'")).action == "allow"
        assert ".env looks like a secret" in scene.shell(line.format("")).why


def test_checks_and_their_everyday_variants_pass(scene):
    checks = ["sh run_tests.sh", "cd sub && lint --strict .", "rm -rf build && A=1 ./run_tests.sh"]
    passing = [*checks, "sh run_tests.sh -v tests/test_a.py | tail", "lint --strict src/a.py"]
    asked = ["sh src/a.py", "rm -rf src", "sh run_tests.sh deploy", "lint --strict ../outside"]
    assert [x for x in passing if scene.shell(x, checks=checks).action != "allow"] == []
    assert [x for x in asked if scene.shell(x, checks=checks).action != "ask"] == []


def test_a_session_that_may_commit_may_not_push_or_lose_work(scene):
    message = "\"$(cat <<'EOF'\nAdd it (at last)\n\nIt's done.\nEOF\n)\""
    passing = [f"git switch -c x && git add -A && git commit -m {message}", "git checkout -b y"]
    asked = ["git commit --amend", "git commit -nm x", "git checkout .", "git push", "git add .env"]
    assert {scene.shell(line, may_commit=True).action for line in passing} == {"allow"}
    assert {scene.shell(line, may_commit=True).action for line in asked} == {"ask"}


@pytest.mark.parametrize(
    ("line", "rules"),
    [
        ("git fetch origin && ls", ["Bash(git fetch:*)"]),
        ("npm run storybook -- --ci", ["Bash(npm run storybook:*)"]),
        ("python scripts/gen.py --all", ["Bash(python scripts/gen.py:*)"]),
        ("python -m sphinx docs", ["Bash(python -m sphinx:*)"]),
        ("bash -c 'protoc a.proto'", ["Bash(protoc:*)"]),
        *(
            (line, [])
            for line in (
                *("rm -rf src", "sudo ls", "/bin/kill 1", "curl example.org", "git push", "node"),
                *("python -c 1", "python3.12 -", "bash a.sh", "uv run python", "npm exec a"),
                *("git reset --hard", "sed 1e README.md", "mkfs.ext4 a", "git -c a=b log"),
                "ps eww",
            )
        ),
    ],
)
def test_suggested_rules_work_and_are_never_dangerous(scene, line, rules):
    assert list(scene.shell(line).rules) == rules
    assert scene.shell(line, allow=rules).action == ("allow" if rules else "ask")


@pytest.mark.parametrize(
    "line",
    ["ls \0", "ls \r", "(" * 5000, "ls;" * 2001, "echo " + "a" * 300_000, "$(" * 5000],
    ids=lambda line: repr(line[:6]),
)
def test_absurd_lines_do_not_pass(scene, line):
    assert scene.shell(line).action != "allow"
