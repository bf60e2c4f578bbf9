"""Shell lines are only judged here. None is run."""

import subprocess

import pytest


def lines(text):
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines()]


EVERYDAY = r"""
    cd sub && pytest -q 2>&1 | tail -20
    git diff
    grep -rn x .
    git status --short && git log --oneline -5 && git diff HEAD~1 -- src/a.py
    git --no-pager -C sub show HEAD:src/a.py | head -n 40
    git branch --show-current; git stash list; git log --format='%h %s' main..HEAD
    cd sub && ls && cd .. && cat README.md
    cd "$PWD/src" && wc -l *.py
    (cd src; ls -la) || echo "failed: $?"
    ls -la⏎# what is here?⏎cat README.md
    python -m pytest tests/test_a.py::test_one -x -k 'a and not b' -p no:cacheprovider
    PYTHONPATH=src CI=1 timeout 60 uv run pytest --tb=short --co -q
    source .venv/bin/activate && ruff check --fix . && ruff format . && .venv/bin/mypy src
    npm test -- --watch=false; npm run lint; npx vitest run src
    cargo clippy --all-targets -- -D warnings && go test -run TestA ./... && make -j4 test
    python3 --version; which pytest; command -v ruff; pip list 2>/dev/null | grep -i pytest
    find . -name '*.py' -not -path './.venv/*' | xargs grep -n TODO
    find src -type f -name '*.py' -exec wc -l {} +
    find . -name '*.pyc' -delete
    find . -type d -name __pycache__ -exec rm -rf {} \;
    rm -rf .pytest_cache src/__pycache__
    sed -n '10,20p' src/a.py; sed -n '/^def a/,/^$/p' src/a.py
    sed -i 's/[a-z]\+ = 1/y = 2/g' src/*.py
    sed -i '' -e 's|a|b|' src/a.py
    awk -F: 'NR>=2 && NR<=9 {print $1}' src/a.py | sort -rn | uniq -c
    mkdir -p pkg/{a,b} && touch pkg/__init__.py && cp src/a.py pkg/ && mv src/b.py src/c.py
    cat > notes.txt <<'EOF'⏎$(anything) `at all`⏎EOF⏎cat notes.txt
    cat <<EOF | tee out.txt⏎in $(pwd)⏎EOF
    for f in src/*.py; do echo "== $f"; head -3 "$f"; done
    if [ -f README.md ]; then cat README.md; else echo none; fi
    diff <(sort src/a.py) <(sort src/b.py)
    echo "files: $(ls | wc -l)" >> count.txt
    bash -c 'cd src && ls'
    env NO_COLOR=1 rtk proxy ruff check .
    rtk git status
    rg -n --type py 'def \w+' src; jq -r .name README.md
    cat .env.example; ls -la .env; test -f .env && echo yes
    set -euo pipefail; export CI=1; time pytest; printf '%s\n' done
    pytest \⏎  -q
    [[ -f README.md ]] && grep -c $'\t' README.md |& tail
    "$PWD/.venv/bin/python" -m pytest && git grep -n /api/
    wc -l $(find src -name '*.py')
    cat /usr/include/stdio.h
"""

HIDDEN = r"""
    ruff check . && other
    ruff check . || other; ls
    ruff check .⏎other
    ruff check . | other
    ruff check . & other
    ruff check $(other)
    ruff check "`other`"
    ruff check <(other)
    ruff check > >(other)
    (other)
    { other; }
    ! other
    x=$(other)
    X=$(other) ruff check .
    echo ${x:-`other`}
    echo ${x#$(other)}
    echo $((x[$(other)]))
    cat <<EOF⏎`other`⏎EOF
    cat <<-EOF⏎	$(other)⏎	EOF
    cat <<'EOF'⏎text⏎EOF⏎other
    cat <<< "$(other)"
    echo a#b; other
    bash -c 'ls; other'
    sh -ec "env A=1 other"
    env other
    timeout 5 nice -n 1 other
    ls | xargs other
    find . -exec other {} \;
    find . -exec ls {} \; -exec other \;
    rtk proxy other
    o\ther
    "oth"'er'
    /usr/bin/other
    if ls; then other; fi
    for x in a; do other; done
    while ls; do other; done
    ls() { other; }; ls
    case a in a) other;; esac
"""

ASKED = r"""
    $x
    eval ls
    env -S 'ls'
    env
    rtk test other
    xargs cat < README.md
    cat README.md | xargs cat
    echo ls | bash
    python -c 'print(1)'
    npx cowsay
    npm install
    npm run deploy
    make
    make test SHELL=other
    PATH=. ls
    PATH=.; ls
    for PATH in .; do ls; done
    export LD_PRELOAD=a.so
    GIT_EXTERNAL_DIFF=other git diff
    BASH_ENV=a bash -c ls
    printf -v PATH .
    echo {PATH}>a
    test -v 'a[$(other)]'
    echo $ANTHROPIC_API_KEY
    jq -n env
    sort -o PLAN.md README.md
    sort --compress-program=other README.md
    uniq README.md PLAN.md
    uniq *.md
    tree -o PLAN.md
    rg --pre other x
    sed 'w PLAN.md' README.md
    sed -n 's/a/b/e' README.md
    sed -e p -e '1e other' README.md
    sed 'r .env' README.md
    sed -i s/a/b/ PLAN.md
    awk 'BEGIN{system("other")}'
    awk '{print > "PLAN.md"}' README.md
    awk '{print | "other"}' README.md
    find . -fprint PLAN.md
    find . -name '*.md' -delete
    find . -type f -exec cat {} +
    find . -type f | xargs grep x
    git -c core.pager=other log
    git diff --output=PLAN.md
    git diff --outp PLAN.md
    git grep -Oother x
    git show HEAD:.env
    git diff README.md ../outside/notes.txt
    git -C ../outside status
    git branch new
    git tag v1
    ../outside/.venv/bin/pytest
    cat $(find . -name '*.key')
    git commit -m x
    git push
    pytest --basetemp=src
    pytest --junitxml=../outside/report.xml
    pytest --junitxml PLAN.md
    pytest ../outside
    go test -exec other ./...
    cargo test --config 'target.x.runner="other"'
    cat .env
    cat .e*
    cat .[e]nv
    cat .{e,x}nv
    cat .e""nv
    cat < .env
    cat links/env
    cat */*.key
    cat $(echo .env)
    cat ~/.ssh/config
    cat "$HOME/.ssh/config"
    cat /proc/self/environ
    cat .git/tui-loop/spares/0123
    cat links/out/../outside/notes.txt
    cd sub; cat ../README.md
    cd sub || cat ../README.md
    cd links/out && ls
    cd && ls
    for f in .e*; do cat $f; done
    touch v; for f in [v]; do cat .en$f; done
    grep x .env
    grep -f .env README.md
    grep -r x ..
    grep -R x links
    bash -c 'grep -r x .'
    echo a b c `grep -r x .`
    grep -r {x,--} .
    cp .env copy.txt
    cp -r certs copy
    mv links sub/
    cp sub/PLAN.md .
    mv .git old
    rm PLAN.md
    rm -rf src
    touch -- --pre=other
    echo x > PLAN.md
    echo x > plan.md
    echo x >> links/plan
    echo x >& tui-loop.toml
    echo x > .git/hooks/pre-commit
    echo x > .venv/bin/ls
    echo x | tee .claude/settings.json
    echo x > ../outside/a
    echo x > links/out/a
    cd sub && echo x 2>&1 > ../PLAN.md | cat
    echo x > /dev/tcp/localhost/1
    echo 'unfinished
"""


def test_everyday_lines_pass_unasked(scene):
    verdicts = {line: scene.shell(line) for line in lines(EVERYDAY)}
    assert {line: v.why for line, v in verdicts.items() if v.action != "allow"} == {}


def test_a_rule_for_one_command_lets_no_other_through(scene):
    allow = [f"Bash({name}:*)" for name in ("ruff", "bash", "sh", "env", "xargs", "find", "rtk")]
    assert [x for x in lines(HIDDEN) if scene.shell(x, allow=allow).action != "ask"] == []


def test_a_deny_rule_finds_its_command_wherever_it_is(scene):
    rules = {"allow": ["Bash"], "deny": ["Bash(other:*)"]}
    verdicts = {line: scene.shell(line, **rules).action for line in lines(HIDDEN)}
    assert {line: action for line, action in verdicts.items() if action != "deny"} == {
        "echo ${x:-`other`}": "ask",
        "echo ${x#$(other)}": "ask",
    }


def test_what_writes_runs_leaves_or_reaches_a_secret_is_asked(scene):
    assert [line for line in lines(ASKED) if scene.shell(line).action != "ask"] == []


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
                *("rm -rf src", "sudo ls", "/bin/kill 1", "curl localhost", "git push", "node"),
                *("python -c 1", "python3.12 -", "bash a.sh", "uv run python", "npm exec a"),
                *("git reset --hard", "sed 1e README.md", "mkfs.ext4 a", "git -c a=b log"),
            )
        ),
    ],
)
def test_suggested_rules_work_and_are_never_dangerous(scene, line, rules):
    assert list(scene.shell(line).rules) == rules
    assert scene.shell(line, allow=rules).action == ("allow" if rules else "ask")


@pytest.mark.parametrize(
    "line",
    ["ls \0", "ls \r", "(" * 5000, "ls;" * 5000, "echo " + "a" * 300_000, "$(" * 5000],
    ids=lambda line: repr(line[:6]),
)
def test_absurd_lines_do_not_pass(scene, line):
    assert scene.shell(line).action != "allow"
