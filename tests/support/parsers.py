"""Each parser that we wrote, with a small sample that it reads."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tui_loop.agents.claude.events import ClaudeDecoder
from tui_loop.agents.codex.events import CodexDecoder
from tui_loop.agents.limits import reset_time
from tui_loop.checks import declared
from tui_loop.checks.ci import ci_jobs
from tui_loop.checks.edit import Edit
from tui_loop.checks.findings import read_findings
from tui_loop.checks.previous_tests import jvm, settings
from tui_loop.checks.previous_tests.blocks import Source
from tui_loop.checks.purpose import purpose_of
from tui_loop.checks.recorder import Recorder
from tui_loop.config.credentials import read_env_file
from tui_loop.config.load import load
from tui_loop.config.model import PlanSettings
from tui_loop.crash import captured, markers
from tui_loop.engine.turn.report import read_report
from tui_loop.files import read_text
from tui_loop.gate.rules import Rule
from tui_loop.gate.shell import effects_of
from tui_loop.modes.audit.bugs import BugsFile
from tui_loop.modes.workflow.parse import read_workflow
from tui_loop.plan import select
from tui_loop.plan.file import PlanFile
from tui_loop.plan.importing import formats
from tui_loop.plan.importing.boxes import Writer
from tui_loop.toolchains.runner import Launch


class Parser(NamedTuple):
    file: str  # where the input goes, in an empty project
    read: Callable[[Path], object]
    sample: str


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


def stream(decoder):
    def read(path):
        state = decoder(path.parent, wrapped=True)
        said = [each for line in path.read_bytes().splitlines() for each in state.feed(line)]
        return said, state.fault(0), state.usage

    return read


def loosenings(module, before):
    return lambda path: list(module.loosenings(Edit(path.name, before, read_text(path))))


def text(function):
    return lambda path: function(read_text(path))


def pretty(value):
    return json.dumps(value, indent=2) + "\n"


def lines(*values):
    return "".join(json.dumps(value) + "\n" for value in values)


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
CALL = {"type": "tool_use", "id": "1", "name": "Bash", "input": {"command": "ls"}}
CLAUDE = lines(
    {"type": "system", "subtype": "init", "session_id": "s"},
    {"type": "assistant", "message": {"content": [CALL], "usage": {"input_tokens": 3}}},
    {"type": "result", "result": "Done", "total_cost_usd": 0.5, "usage": {"output_tokens": 2}},
)
CODEX = lines(
    {"type": "thread.started", "thread_id": "s"},
    {"type": "item.completed", "item": {"type": "agent_message", "text": "Done"}},
    {"type": "turn.completed", "usage": {"input_tokens": 3, "output_tokens": 2}},
)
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
REPORT = {"status": "blocked", "reason": "No key", "doubts": ["Rounding"], "subject": "Sum"}

PARSERS = {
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
    "report": Parser("report.json", read_report, pretty(REPORT)),
    "claude": Parser("events.jsonl", stream(ClaudeDecoder), CLAUDE),
    "codex": Parser("events.jsonl", stream(CodexDecoder), CODEX),
    "reset": Parser("said", text(lambda said: reset_time(said, 0)), "resets 3:30pm (Asia/Tokyo)"),
    "wait": Parser("said", text(lambda said: reset_time(said, 0)), "try again in 2 days 3.5 hours"),
    "rule": Parser("rule", text(Rule.parse), "Bash(git commit:*)"),
    "shell": Parser("line", lambda path: effects_of(read_text(path), path.parent), SHELL),
    "check": Parser("line", lambda path: purpose_of(read_text(path), path.parent), SHELL),
}
