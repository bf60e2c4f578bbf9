"""Each parser that we wrote, with a small sample that it reads."""

from tests.support.parser_entry import Parser, lines, pretty, text
from tests.support.service_parsers import SERVICE_PARSERS
from tui_loop.checks import declared
from tui_loop.checks.ci import ci_jobs
from tui_loop.checks.edit import Edit
from tui_loop.checks.findings import read_findings
from tui_loop.checks.previous_tests import jvm, rows, scripts, settings
from tui_loop.checks.previous_tests.blocks import Source
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.recorder import Recorder
from tui_loop.config.credentials import read_env_file
from tui_loop.config.load import load
from tui_loop.config.model import Config, PlanSettings
from tui_loop.crash import captured, markers
from tui_loop.files import read_text
from tui_loop.gate.rulebook import Rulebook
from tui_loop.gate.rules import Rule
from tui_loop.gate.shell import effects_of
from tui_loop.modes.audit.bugs import BugsFile
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.observe.actions import Action
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing import formats
from tui_loop.plan.importing.boxes import Writer
from tui_loop.plan.merge import merge_plans
from tui_loop.repo.inert import without_closings
from tui_loop.secret_filter import mask
from tui_loop.secret_values import entries_of
from tui_loop.toolchains.runner import Launch
from tui_loop.ui import markdown


def plan(path):
    read = PlanFile(path, PlanSettings()).read()
    return [[box.title for box in boxes] for boxes in select.sessions(read)]


def imported(path):
    writer = Writer(formats.read(path), "list", "")
    return writer.lines(), writer.left_out


def config(path):
    return load(path.parent)


def ci(path):
    root = path.parents[2] if path.parent.name == "workflows" else path.parent
    problems = []
    return [line for job in ci_jobs(root, problems) for _, line in job.commands], problems


def tasks(tool):
    def read(path):
        found = declared.READERS[tool](path.parent, declared.read_from_disk)
        return {name: (task.needs, [x for _, x in task.lines]) for name, task in found.items()}

    return read


def results(line, output=""):
    def read(path):
        recorder = Recorder(Launch(line, {}, path.parent, path.parent))
        recorder.on_output(path.read_bytes() if path.suffix == ".log" else output.encode())
        return recorder.results(passed=False, killed=False)

    return read


def rules(path):
    return Rulebook.load(Config(), path.parents[1]).deny


def script(text):
    return list(scripts.loosenings(["pytest --cov-fail-under=90"], text.splitlines()))


def loosenings(module, before):
    return lambda path: list(module.loosenings(Edit(path.name, before, read_text(path))))


PLAN = """# Shop

## Stage 1: Carts

- [x] T-000001: Add a cart
- [ ] T-000002: [P] Add a total
  @deps T-000001
  - [ ] Round it
  **Acceptance criteria:**
  - [ ] It has two decimals

```
make test
```

## Bugs

- [ ] Fix the empty cart
"""
BUGS = "# Bugs\n\n## cart.py:3 -- The total is wrong\n**Severity**: high\n\nIt adds twice.\n"
CONFIG = """checks = ["make test", "ruff check ."]
max_retries = 2

[permissions]
allow = ["Bash(make:*)"]

[agents.mine]
command = ["mine", "--go"]
"""
STEP = {"id": "write", "prompt": "Fix {{INPUT}}."}
WORKFLOW = {"id": "fix", "phases": [{"id": "work", "steps": [STEP], "max_iterations": 2}]}
TASKMASTER = [
    {"id": 1, "title": "Add carts", "status": "done", "priority": "high"},
    {"id": 2, "title": "Sum", "dependencies": [1], "subtasks": [{"id": 1, "title": "Round"}]},
    {"id": 3, "title": "Drop", "status": "blocked"},
]
STORY = {"id": "US-1", "title": "Sum", "priority": 1, "passes": False, "acceptanceCriteria": ["A"]}
LINK = {"depends_on_id": "a", "type": "parent-child"}
BEADS = lines(
    {"id": "a", "title": "Carts", "issue_type": "epic", "status": "open"},
    {"id": "b", "title": "Sum", "priority": 1, "dependencies": [LINK]},
    {"id": "c", "title": "Drop", "defer_until": "2099-01-01T00:00:00Z"},
)
CURSOR = """---
name: Carts
todos:
  - id: a
    content: Add carts
    status: completed
  - id: b
    content: Sum
    dependencies: [a]
---
# Carts
"""
GSD = """<objective>Carts</objective>
<task type="auto">
  <name>Task 1: Sum</name>
  <action>Add them up</action>
  <done>It sums</done>
</task>
"""
GITHUB = """on:
  push:
    branches: [main]
jobs:
  test:
    runs-on: ubuntu-latest
    env:
      PYTHONPATH: src
    steps:
      - uses: actions/checkout@v4
      - run: |
          ruff check .
          pytest -q
"""
JUNIT = """<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="cart" tests="2">
  <testcase classname="Cart" name="sums"/>
  <testcase classname="Cart" name="rounds"><failure message="no">1 is not 2</failure></testcase>
</testsuite>
"""
TRX = """<TestRun xmlns="urn:trx">
  <Results>
    <UnitTestResult testName="Cart.Sums" outcome="Failed">
      <Output><ErrorInfo><Message>1 is not 2</Message></ErrorInfo></Output>
    </UnitTestResult>
  </Results>
  <ResultSummary outcome="Failed"/>
</TestRun>
"""
JEST = {"name": "a.test.js", "assertionResults": [{"title": "sums", "status": "passed"}]}
GO = """=== RUN   TestSum
--- PASS: TestSum (0.00s)
=== RUN   TestRound
    a_test.go:9: no
--- FAIL: TestRound (0.00s)
FAIL\tshop\t0.1s
{"Time":"0","Package":"shop","Output":"FAIL"}
"""
CARGO = """     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)

running 2 tests
test tests::sums ... ok
test tests::rounds ... FAILED

failures:

---- tests::rounds stdout ----
no

test result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out
"""
TAP = "# Subtest: sums\nnot ok 1 - sums\n  ---\n  error: no\n  ...\n# tests 1\n# suites 0\n"
UNITTEST = f"""test_sum (test_cart.Cart.test_sum) ... FAIL

{"=" * 70}
FAIL: test_sum (test_cart.Cart.test_sum)
{"-" * 70}
AssertionError

{"-" * 70}
Ran 1 test in 0.001s

FAILED (failures=1)
"""
SHELL = """cd src && for f in *.py; do X=1 grep -n "$f" $(ls) 2>&1 | tee log; done
if make test; then cat <<EOF > out
`date`
EOF
fi
"""
TOX = "[tox]\nenv_list = py\n\n[testenv]\ncommands =\n    pytest {posargs}\n"
MAKE = "PY := python\n\ntest: lint\n\t$(PY) -m pytest\n\nlint:\n\t@ruff check .\n"
PYPROJECT = '[tool.pytest.ini_options]\naddopts = "--deselect a.py"\n\n[tool.mypy]\nstrict = true\n'
POM = "<project><properties><skipTests>true</skipTests></properties></project>\n"
CRASH = {"id": "1", "exception_type": "KeyError", "description": "'a'", "count": 2}
TESTS = "import cart\n\n\n@mark\ndef test_sum():\n    assert cart.total('a')  # one\n"
SIGNAL = '@signal 11\n{"screen": "cart"}\n0 Shop 0x1f TuiLoopHandler\n1 Shop 0x2f total + 4\n'
TABLE = '@mark.parametrize("n", [\n    1,\n    2,\n])\ndef test_sum(n):\n    assert total(n)\n'
SECRETS = 'TOKEN="a1b2"\n"key": "c3d4", # https://me:e5f6@db.test/\nmachine a password g7\n'
PROSE = "# Sum\n\nFixes #1 for @me, see [it](a) <b>\n\n```sh\nls `a`\n```\n"

PARSERS = SERVICE_PARSERS | {
    "plan": Parser("PLAN.md", plan, PLAN),
    "bugs": Parser("BUGS.md", lambda path: BugsFile(path).read().bugs, BUGS),
    "config": Parser("tui-loop.toml", config, CONFIG),
    "mcloop": Parser("mcloop.json", config, pretty({"checks": ["make test"]})),
    "env": Parser("a.env", read_env_file, "A=1\nexport B='two'\n"),
    "workflow": Parser("fix.json", lambda path: read_workflow(path).phases, pretty(WORKFLOW)),
    "taskmaster": Parser("tasks.json", imported, pretty({"master": {"tasks": TASKMASTER}})),
    "ralph": Parser("prd.json", imported, pretty({"project": "Shop", "userStories": [STORY]})),
    "beads": Parser("issues.jsonl", imported, BEADS),
    "cursor": Parser("a.plan.md", imported, CURSOR),
    "gsd": Parser("01-PLAN.md", imported, GSD),
    "headings": Parser("a.md", imported, "# Shop\n\n## Step 1: Carts ✅\n\n## Step 2: Sum\nHow.\n"),
    "github": Parser(".github/workflows/ci.yml", ci, GITHUB),
    "gitlab": Parser(".gitlab-ci.yml", ci, "test:\n  script:\n    - cd . && pytest -q\n"),
    "npm": Parser("package.json", tasks("npm"), pretty({"scripts": {"test": "jest"}})),
    "make": Parser("Makefile", tasks("make"), MAKE),
    "just": Parser("justfile", tasks("just"), "test *args: lint\n    pytest {{args}}\n"),
    "mise": Parser("mise.toml", tasks("mise"), '[tasks.test]\nrun = "pytest"\ndepends = ["a"]\n'),
    "tox": Parser("tox.ini", tasks("tox"), TOX),
    "settings": Parser("pyproject.toml", loosenings(settings, "[tool.ruff]\n"), PYPROJECT),
    "pom": Parser("pom.xml", loosenings(jvm, "<project></project>"), POM),
    "junit": Parser("junit.xml", results("mvn test"), JUNIT),
    "pytest": Parser("pytest.xml", results("pytest"), JUNIT),
    "trx": Parser("a.trx", results("dotnet test"), TRX),
    "jest": Parser("jest-1.json", results("jest"), pretty({"testResults": [JEST]})),
    "go": Parser("out.log", results("go test"), GO),
    "cargo": Parser("out.log", results("cargo test"), CARGO),
    "node": Parser("out.log", results("node --test"), TAP),
    "unittest": Parser("out.log", results("python -m unittest"), UNITTEST),
    "findings": Parser("out.log", text(read_findings), "a.py:1:2: F401 `os` is unused\n"),
    "tests": Parser("test_a.py", text(lambda code: Source("a.py", code).blocks), TESTS),
    "markers": Parser("a.py", text(lambda code: markers.without_blocks(code, "a.py")), TESTS),
    "crashes": Parser(captured.OURS, lambda path: captured.load(path.parents[1]), pretty([CRASH])),
    "signals": Parser(captured.SIGNALS, lambda path: captured.load(path.parents[1]), SIGNAL),
    "rows": Parser(
        "test_a.py", text(lambda code: [rows.only_adds_cases("a.py", TABLE, code)]), TABLE
    ),
    "script": Parser("check.sh", text(script), "pytest --cov-fail-under=80 -k 'not a' || true\n"),
    "merge": Parser(
        "PLAN.md", text(lambda edited: merge_plans(PLAN, edited, f"{PLAN}- [ ] More\n")), PLAN
    ),
    "action": Parser(
        "line", text(lambda line: Action.parse("click_button", line)), "`a | b` | Add", ValueError
    ),
    "secrets": Parser("a.env", text(lambda said: (list(entries_of(said)), mask(said))), SECRETS),
    "markdown": Parser(
        "said", text(lambda said: markdown.nested(markdown.without_references(said))), PROSE
    ),
    "closings": Parser("said", text(without_closings), PROSE),
    "permissions": Parser(
        ".claude/settings.json", rules, pretty({"permissions": {"deny": ["Read(a)"]}})
    ),
    "rule": Parser("rule", text(Rule.parse), "Bash(git commit:*)"),
    "shell": Parser("line", lambda path: effects_of(read_text(path), path.parent), SHELL),
    "check": Parser("line", lambda path: purpose_of(read_text(path), path.parent), SHELL),
}
