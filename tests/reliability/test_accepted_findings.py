"""With failures accepted, an old failure excuses only itself."""

import tomllib

import pytest

from tests.reliability.test_starting_checks import trailers
from tests.support.verdicts import cast, prompts_of, roles, say

LINT = "! grep -Hn TODO a.txt b.txt"
MAKEFILE = f"build:\n\ttrue\nlint:\n\t{LINT}\nall:\n\ttest ! -f broken\n\t{LINT}\n"


def start(project, work, checks, **settings):
    project.write("a.txt", "TODO old\n")
    project.write("b.txt", "fine\n")
    project.write("Makefile", MAKEFILE)
    project.plan("- [ ] One\n")
    project.agent(work, **{"checks": checks, "max_retries": 1} | settings)
    project.commit()


@pytest.mark.parametrize("check", [LINT, "make lint", "make all"])
def test_a_finding_that_moves_is_still_excused(project, check):
    start(project, "printf 'new\\nTODO old\\n' > a.txt", [check])
    project.run("--accept-failures")
    assert trailers(project, "Known-failing") == [check]


@pytest.mark.parametrize(
    ("work", "told"),
    [
        ("echo TODO new > b.txt", "before this work:\nb.txt:1:TODO new\n"),
        ("echo TODO old >> a.txt", "a.txt:2:TODO old"),
        ("touch broken", "test ! -f broken"),
    ],
)
def test_a_new_finding_fails_the_attempt(project, work, told):
    start(project, work, ["make all"], max_retries=2)
    project.run("--accept-failures", code=1)
    assert project.subjects == ["start"] and "[!]" in project.read("PLAN.md")
    assert told in project.prompts[1]


@pytest.mark.slow
def test_a_check_that_stops_before_its_last_step_ends_the_run_with_the_lines_that_split_it(project):
    start(project, "touch one", ["true", 'make lint && test ! -f "broken"'])
    result = project.run("--accept-failures", code=3)
    assert not project.sessions and "cannot be accepted" in result.text
    advice = result.text[result.text.index("checks = [") :].partition("\n]")[0]
    checks = tomllib.loads(f"{advice}]")["checks"]
    assert checks == ["true", "make lint", 'test ! -f "broken"']
    project.agent("touch one", checks=checks)
    project.commit()
    project.run("--accept-failures")
    assert trailers(project, "Known-failing") == ["make lint"]


def test_a_check_that_prints_nothing_is_not_excused_and_no_task_is_blamed(project):
    start(project, "touch one", ["false"])
    result = project.run("--accept-failures", code=1)
    assert "`false` stops early or names no single failure" in result.text and project.sessions
    assert project.subjects == ["start"] and project.read("PLAN.md") == "- [ ] One\n"


def test_a_new_finding_cannot_be_hidden_by_changing_the_check(project):
    work = "echo TODO new > b.txt; sed -i.bak 's/ b.txt//' Makefile; rm Makefile.bak"
    start(project, work, ["make lint"], judge="never")
    result = project.run("--accept-failures", code=1)
    assert project.subjects == ["start"] and "fails with the old Makefile" in result.text


TESTS = """
    import os, unittest
    class Shop(unittest.TestCase):
        def test_old(self): self.fail()
        def test_good(self): self.assertFalse(os.path.exists("broken"))
"""


@pytest.mark.slow
@pytest.mark.parametrize("check", ["python3 -B -m unittest", "sh test.sh"])
def test_one_old_unittest_failure_excuses_no_other(project, check):
    project.write("test_shop.py", TESTS)
    project.write("test.sh", "python3 -B -m unittest")
    project.plan("- [ ] fine\n- [ ] broken\n")
    project.agent("touch $TUI_LOOP_TASK", checks=[check], max_retries=1)
    project.commit()
    project.refuses(check, "--accept-failures")
    assert project.read("PLAN.md") == "- [x] fine\n- [!] broken\n"
    assert "Known-failing: test_shop.Shop.test_old" in project.git("log")


@pytest.mark.slow
@pytest.mark.parametrize("judge", ["needed", "never"])
def test_an_old_failure_with_a_new_cause_goes_to_the_judge_or_is_reported(project, judge):
    project.write("shop.py", "def total(): return 1\n")
    project.write("test_shop.py", "import shop\ndef test_total(): assert shop.total() == 2\n")
    project.plan("- [ ] fine\n- [ ] broken\n")
    worker = "if [ $TUI_LOOP_TASK = fine ]; then touch fine; else echo > shop.py; fi"
    settings = {"checks": ["pytest -q -p no:cacheprovider"], "max_retries": 1, "judge": judge}
    cast(project, settings, worker=worker, judge=say(approved=False, problems=["It is gone."]))
    project.env |= {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    project.commit()
    if judge == "never":
        project.run("--accept-failures")
        assert project.run("report").out.count("not failing as before") == 1
        return
    project.run("--accept-failures", code=1)
    assert project.read("PLAN.md") == "- [x] fine\n- [!] broken\n"
    assert roles(project) == ["worker", "worker", "judge"]
    assert "has no attribute 'total'" in prompts_of(project, "judge")[0]
