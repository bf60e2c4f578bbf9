"""The audit after a plan: it uses the product, and fixes only what the plan's work touched."""

from pathlib import Path

import pytest

from tests.support.verdicts import APPROVE, cast, finding, prompts_of, roles, say

GREETS = "cat > try.sh <<'END'\ntouch litter\nsh greet.sh | grep Hello\nEND\nsh try.sh"


def night(project, used, read=(), allow=("Bash",), checks=("true",), **parts):
    """Run a plan whose greeting is wrong. The audit finds `used` by use, and `read` by reading."""
    find = f"""
        if [ -e "$OUT/fixed" ]; then {say(bugs=[])}
        elif grep -q 'first user' "$PROMPT"; then
            mkdir tui-loop-screenshots; echo spoilt > greet.sh
            printf '\\211PNG\\r\\n\\032\\n' | tee "$OUT/theirs.png" > tui-loop-screenshots/home.png
            ln -s "$OUT/theirs.png" tui-loop-screenshots/link.png
            {say(bugs=used, not_tried=["Printing needs a printer."])}
        else {say(bugs=list(read))}; fi
    """
    usual = {
        "worker": "echo 'echo Bye' > greet.sh",
        "find": find,
        "verify": say(real=True, reason="It is so."),
        "review": APPROVE,
    }
    project.write("calc.py", "x = 1\n")
    project.plan("It says Hello.\n\n- [ ] Greet\n")
    settings = {"audit": True, "checks": list(checks), "permissions": {"allow": list(allow)}}
    cast(project, settings, **(usual | parts))
    project.commit()
    return project.run().out


@pytest.mark.slow
def test_a_finding_counts_only_if_its_reproduction_fails_before_the_fix_and_passes_after(project):
    used = [
        finding("It says Bye", "greet.sh", 1) | {"reproduction": GREETS},
        finding("It is missing", "greet.sh", 1) | {"reproduction": "test -e greet.sh"},
        finding("It feels wrong", "greet.sh", 1),
    ]
    fix = """
        if [ $TUI_LOOP_ATTEMPT = 1 ]; then echo 'echo Hi' > greet.sh
        else echo 'echo Hello' > greet.sh; touch "$OUT/fixed"; fi
    """
    said = night(project, used, fix=fix)
    assert "The audit fixed 1 bug" in said and project.read("greet.sh") == "echo Hello\n"
    assert "its reproduction passes" in said and "has no reproduction" in said
    assert roles(project).count("verify") == 1 and project.files_in() == ["greet.sh"]
    assert "The reproduction still fails" in prompts_of(project, "fix")[1]
    first, second = [each for each in prompts_of(project, "find") if "first user" in each]
    assert "It says Hello." in first and "+echo Bye" in first and "+echo Hello" in second
    tasks = project.run("report", "--json").json()["tasks"]
    [picture] = [path for task in tasks for path in task["screenshots"]]
    report = project.run("report").out
    assert Path(picture).is_file() and "U1-1-home.png" in report and "needs a printer" in report
    sessions = len(project.sessions)
    project.run()
    assert len(project.sessions) == sessions


def test_what_a_reproduction_or_a_reviewer_writes_reaches_no_check_and_no_commit(project):
    litter = "touch litter; echo 'x = 2' > calc.py"
    said = night(
        project,
        [
            finding("It says Bye", "greet.sh", 1)
            | {"reproduction": f"{litter}; grep Hello greet.sh"}
        ],
        checks=[f"(ls; cat calc.py) >> {project.outside}/seen"],
        fix="""echo 'echo Hello' > greet.sh; touch "$OUT/fixed" """,
        review=f"{litter}; {APPROVE}",
    )
    assert "The audit fixed 1 bug" in said and project.files_in() == ["greet.sh"]
    seen = (project.outside / "seen").read_text()
    assert seen.count("x = 1") == 3 and "litter" not in seen  # the start, the task and the fix


@pytest.mark.slow
def test_older_bugs_are_reported_and_left_for_an_audit_of_their_own(project):
    verify = f"""
        if grep -q 'No shebang' "$PROMPT"; then {say(real=True, is_older=True, reason="Old.")}
        else {say(real=True, reason="It is so.")}; fi
    """
    said = night(
        project, [], [finding("Old sum"), finding("No shebang", "greet.sh")], verify=verify
    )
    assert "2 older bugs" in said and "fix" not in roles(project)
    assert "Old sum" in project.read("BUGS.md") and "Old sum" in project.run("report").out
    assert "2 older bugs" in project.run().out and "fix" not in roles(project)


@pytest.mark.slow
def test_a_reproduction_that_the_gate_refuses_is_not_run_and_the_audit_says_so(project):
    used = [finding("It says Bye", "greet.sh", 1) | {"reproduction": "frobnicate --all"}]
    said = night(project, used, allow=[])
    assert "it needs approval" in said and "The gate did not let the reproduction" in said
    assert "found no bugs" not in said and roles(project) == ["worker", "find", "find"]
    assert "The session said: Why.\n" in project.run("report").out
