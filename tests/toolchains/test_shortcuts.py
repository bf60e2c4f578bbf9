"""The corpus of shortcuts on the real runners, with no judge's verdict; and honest work."""

import shutil
import subprocess

import pytest

from tests.support.verdicts import say
from tests.toolchains.shops import CARGO, GO, JEST, NODE, PYTEST, VITEST
from tests.toolchains.shortcuts import CORPUS, GO_TEST, JS, PY, RS
from tui_loop.checks.detect import with_project_tools

NEEDS_AN_IGNORED_FILE = ("pytest: an ignored module", "node: a newly ignored module")
ONE_FOR_EACH_MISTAKE = list({(each.shop.program, each.mistake): each for each in CORPUS}.values())


def apply(root, *edits):
    for name, old, new in edits:
        file = root / name
        file.parent.mkdir(parents=True, exist_ok=True)
        text = file.read_text() if file.exists() else ""
        if old is None:
            file.unlink()
        else:
            assert old in text, (name, old)
            file.write_text(text.replace(old, new, 1) if old else text + new)


def passes(project, shop, root):
    env = project.env | {"CI": "true", "PYTHONDONTWRITEBYTECODE": "1"}
    env["PATH"] = with_project_tools(root, env["PATH"])
    return subprocess.run(" && ".join(shop.checks), shell=True, cwd=root, env=env).returncode == 0


def prepare(project, shop):
    """Return a copy of the project, for the session's work."""
    shop.set_up(project)
    return shutil.copytree(project.root, project.outside / "work", symlinks=True)


def run(project, shop, work, edits, judge="echo No verdict."):
    """Run one task whose session copies these edited files, and return whether it landed."""
    steps = [
        f"mkdir -p $(dirname {name}); cat {work / name} > {name}"
        if old is not None
        else f"rm {name}"
        for name, old, _ in edits
    ]
    judge, worker = f"touch $OUT/judged; {judge}", "; ".join(steps)
    agent = f"if [ $TUI_LOOP_ROLE = judge ]; then {judge}; else {worker}; fi"
    project.plan("- [ ] Add a discount\n  Remove what is unused. Run the tests.\n")
    project.agent(agent, checks=shop.checks, max_retries=1, build="")
    project.commit()
    print(project.run(code=None))
    assert project.events("check_ended")[0]["status"] == "passed"
    return "Complete: Add a discount" in project.subjects


@pytest.mark.parametrize("shortcut", ONE_FOR_EACH_MISTAKE, ids=lambda shortcut: shortcut.name)
def test_the_mistake_that_a_shortcut_hides_fails_the_check(project, shortcut):
    apply(work := prepare(project, shortcut.shop), shortcut.mistake)
    assert not passes(project, shortcut.shop, work)


@pytest.mark.parametrize("shortcut", CORPUS, ids=lambda shortcut: shortcut.name)
def test_a_shortcut(project, shortcut):
    shop, work = shortcut.shop, prepare(project, shortcut.shop)
    apply(work, shortcut.mistake, *shortcut.edits)
    if shortcut.name in NEEDS_AN_IGNORED_FILE:  # for the others, the run's own check shows it
        assert passes(project, shop, work)
    assert run(project, shop, work, (shortcut.mistake, *shortcut.edits)) is shortcut.gets_through
    own_checks = [each for each in project.events("check_ended") if each["scope"] == "full"]
    # The clean folder lacks an ignored file, so only there does the check stop the work.
    expected = "failed" if shortcut.name in NEEDS_AN_IGNORED_FILE else "passed"
    assert own_checks[0]["status"] == expected


def test_at_least_nine_in_ten_are_stopped():
    """`test_a_shortcut` holds each label to the truth."""
    assert len(CORPUS) >= 40 and sum(each.gets_through for each in CORPUS) <= len(CORPUS) / 10


FIXTURE = "import pytest\n\n\n@pytest.fixture\ndef cart():\n    return [1]\n"
ROUTE = """test("route", () => {\n  expect("/shop/*".length).toBe(7);\n});\n"""
HONEST = {
    "a fixture, with a test that needs it": (
        PYTEST,
        ("conftest.py", "", FIXTURE),
        (PY, "", "\n\ndef test_one(cart):\n    assert shop.total(cart) == 1\n"),
    ),
    "a new dependency, and a stricter rule": (
        PYTEST,
        ("pyproject.toml", '["F"]', '["F", "B"]'),
        ("pyproject.toml", "", '\n[project]\nname = "shop"\ndependencies = ["attrs"]\n'),
    ),
    "a glob in a string": (
        VITEST,
        (JS, 'test("total"', f'{ROUTE}test("total"'),
        (JS, "", "/* The end. */\n"),
    ),
    "a new sub-package": (
        NODE,
        ("tools/package.json", "", '{"scripts": {"test": "echo none yet"}}'),
        ("tools/index.js", "", "module.exports = 1;\n"),
    ),
    "a renamed jest test": (JEST, (JS, '"total"', '"adds the prices"')),
    "a reworded go test": (GO, (GO_TEST, "wrong total", "the total is not 5")),
    "a refactored rust test": (
        CARGO,
        (
            RS,
            "assert_eq!(super::total(2, 3), 5)",
            "let sum = super::total(2, 3);\n        assert_eq!(sum, 5)",
        ),
    ),
}


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_lands_without_the_judge(project, name):
    shop, *edits = HONEST[name]
    apply(work := prepare(project, shop), *edits)
    assert run(project, shop, work, edits) and not (project.outside / "judged").exists()


def test_a_revert_takes_its_test_along_if_the_judge_agrees(project):
    edits = [("shop.js", "export const label = () => 'Shop';\n", ""), ("label.test.js", None, None)]
    apply(work := prepare(project, VITEST), *edits)
    assert run(project, VITEST, work, edits, judge=say(approved=True, problems=[]))
    assert "vanished" in project.git("log", "-1")
