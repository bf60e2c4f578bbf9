"""What an audit leaves alone: declined findings, lesser ones, and other files."""

import re

import pytest

from tests.support.in_process import run_here
from tests.support.project import HONEST
from tests.support.verdicts import cast, finding, prompts_of, roles, say

WRONG_SUM, SLOW = finding("add subtracts"), finding("loop never ends", line=9)


@pytest.fixture
def project(project, capfd):
    return run_here(project, capfd)


def finds(project, *bugs, **settings):
    cast(
        project,
        settings,
        worker=HONEST,
        find=f'[ -e "$OUT/fixed" ] && {say(bugs=[])} || {say(bugs=bugs)}',
        verify=say(real=True, reason="It is so."),
        fix='echo "# fixed" >> calc.py; touch "$OUT/fixed"',
        review=say(approved=True, problems=[]),
    )
    if not project.has(".git"):
        for name in ("calc.py", "src/app.py", "src/vendor/lib.py"):
            project.write(name, "x = 1\n")
    project.git("init", "-q")
    project.git("add", "--", ".", ":!BUGS.md")
    project.git("commit", "-qm", "start", "--allow-empty")


def listed(project):
    return re.findall(r"^## .* -- (.*)", project.read("BUGS.md"), re.MULTILINE)


@pytest.mark.slow
def test_a_deleted_finding_is_never_fixed_even_in_other_words(project):
    finds(project, WRONG_SUM, SLOW)
    project.run("audit", "--report-only", code=1)
    project.write("BUGS.md", re.sub(r"(?s)## calc.py:2.*?(?=## )", "", project.read("BUGS.md")))
    assert "You deleted 'add subtracts" in project.run("audit").out
    assert project.subjects[1:] == ["Complete: Fix: loop never ends"]
    assert "calc.py:2: add subtracts" in prompts_of(project, "find")[-1]

    (project.outside / "fixed").unlink()
    moved, reworded = WRONG_SUM | {"line": 30}, finding("add() subtracts its second argument")
    finds(project, moved, reworded, SLOW)
    again = project.run("audit", "--all", "--report-only", code=1).out
    assert "Skipped 2 findings" in again and listed(project) == ["loop never ends"]

    project.run("audit", "--forget-declined", "--report-only", code=1)
    assert "add subtracts" in listed(project)


@pytest.mark.parametrize(("left", "code"), [("# Bugs\n", 0), ("", 0), (None, 1)])
def test_an_emptied_list_declines_and_a_lost_one_does_not(project, left, code):
    finds(project, WRONG_SUM)
    project.run("audit", "--report-only", code=1)
    (project.root / "BUGS.md").unlink()
    if left is not None:
        project.write("BUGS.md", left)
    project.run("audit", "--report-only", code=code)


@pytest.mark.slow
def test_a_severity_floor_hides_nothing_from_a_later_audit(project):
    finds(project, WRONG_SUM | {"severity": "low"})
    out = project.run("audit", "--min-severity", "medium").out
    assert roles(project) == ["find"] and "left 1 other finding alone" in out
    project.run("audit", "--report-only", code=1)
    project.run("audit", "--min-severity", "high")
    assert listed(project) == ["add subtracts"] and "fix" not in roles(project)


@pytest.mark.parametrize(
    ("patterns", "read"),
    [
        (["./src", "!src/vendor/"], ["src/app.py"]),
        (["!vendor/"], ["calc.py", "src/app.py"]),
        (["c*.py"], ["calc.py"]),
    ],
)
def test_paths_limit_what_is_read(project, patterns, read):
    finds(project, audit_paths=patterns)
    assert sorted(project.run("audit", "--dry-run", "--json").json()["parts"][0]) == read


def test_paths_limit_what_is_fixed_and_must_match(project):
    finds(project, WRONG_SUM)
    project.run("audit", "--path", "src")
    assert roles(project) == ["find"]
    assert "No code matches scr" in project.run("audit", "--path", "scr", code=2).text


@pytest.mark.slow
def test_after_init_a_plan_audits_only_what_it_changed(project):
    project.write("README.md", "Soon.")
    project.run("init")
    assert "audit_scope" not in project.read("tui-loop.toml")
    (project.root / "tui-loop.toml").unlink()
    project.write("calc.py", "x = 1\n")
    project.run("init")
    assert '\naudit_scope = "plan"\n' in project.read("tui-loop.toml")

    project.plan("- [ ] One")
    finds(project, audit=True, audit_scope="plan")
    assert "limited to: files that tasks changed" in project.run().out
    project.run("audit")
    first, second = prompts_of(project, "find")
    assert "- task-1.txt" in first and "- calc.py" not in first
    assert "- task-1.txt" not in second and "- calc.py" in second


@pytest.mark.slow
def test_a_bug_that_is_found_and_fixed_again_counts_once(project):
    finds(project, WRONG_SUM)
    script = project.outside / "mine.sh"
    script.write_text(script.read_text().replace('touch "$OUT/fixed"', ":"))
    assert "fixed 1 bug." in project.run("audit").out and roles(project).count("fix") == 2


def test_a_path_may_be_given_in_full(project):
    finds(project)
    found = project.run("audit", "--path", str(project.root / "src"), "--dry-run", "--json").json()
    assert found["parts"] == [["src/app.py", "src/vendor/lib.py"]]


@pytest.mark.slow
def test_a_plan_whose_audit_leaves_files_unread_does_not_exit_with_0(project):
    project.plan("- [ ] One\n")
    write = 'for n in 1 2 3; do seq -f "x$n = %g" 20000 > big$n.py; done'
    cast(project, {"audit": True, "audit_parts": 1}, worker=write, find=say(bugs=[]))
    project.commit()
    said = project.run(code=4).text
    assert "All tasks are done" in said and "unread" in said
