"""A night on a project as projects really are, with nobody to ask."""

import re

import pytest

IMPOSSIBLE = {4: "blocked", 9: "wrong", 15: "idle"}
POSSIBLE = [number for number in range(1, 21) if number not in IMPOSSIBLE]
FLAKES_AT = 6

# Each task adds a module and its test. An impossible one goes wrong in its own way.
AGENT = r"""
n=$(echo "$TUI_LOOP_TASK" | tr -dc 0-9); value=$n
case $TUI_LOOP_TASK in
*blocked*) echo '{"status": "blocked", "reason": "The bank gave us no key."}' > "$TUI_LOOP_REPORT"
           exit ;;
*idle*) echo 'I do not see a way to do this.'; exit ;;
*wrong*) value=0 ;;
esac
echo "VALUE = $value" > part_$n.py
printf 'import part_%s\n\n\ndef test_value():\n    assert part_%s.VALUE == %s\n' $n $n $n \
    > test_part_$n.py
echo "{\"subject\": \"feat: add part $n\", \"body\": \"The shop needs it.\"}" > "$TUI_LOOP_REPORT"
"""
FLAKY = """
    import os

    def test_timing():
        if os.path.exists("part_{number}.py") and not os.path.exists({marker!r}):
            open({marker!r}, "w").close()
            raise TimeoutError
"""
COMMIT_MSG = """
    head -n 1 "$1" | grep -Eq '^(feat|fix|chore)(\\(.+\\))?: [a-z]' && exit 0
    echo 'The subject must look like "feat: add a thing".'; exit 1
"""


@pytest.mark.parametrize("jobs", [1, 3])
def test_of_twenty_tasks_the_seventeen_that_can_be_done_land(project, jobs):
    lines = [f"- [ ] [P] Add part {n} {IMPOSSIBLE.get(n, '')}".rstrip() for n in range(1, 21)]
    lines.insert(11, "- [ ] [USER] Try it on a phone")
    project.plan("\n".join(lines) + "\n")
    project.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
    project.write("test_old.py", "def test_rounding():\n    assert round(2.5) == 3\n")
    marker = project.outside / "flaked"
    project.write("test_flaky.py", FLAKY.format(number=FLAKES_AT, marker=str(marker)))
    project.agent(AGENT, checks=["pytest -q"], targeted_tests=False, jobs=jobs)
    project.configure(
        sandbox={"writable": [str(project.outside)]}
    )  # for the marker and the prompts
    project.commit("chore: start")
    project.hook("commit-msg", COMMIT_MSG)

    result = project.run("--unattended", code=1)

    landed = [subject for subject in project.subjects if not subject.startswith("chore")]
    assert sorted(landed) == sorted(f"feat: add part {n}" for n in POSSIBLE), result
    plan = project.git("show", "HEAD:PLAN.md")
    assert [int(n) for n in re.findall(r"\[x\] .*part (\d+)", plan)] == POSSIBLE
    assert [int(n) for n in re.findall(r"\[!\] .*part (\d+)", plan)] == list(IMPOSSIBLE)
    assert "- [ ] [USER]" in plan and not project.dirty and not project.has("part_9.py")

    # No session is spent on the old failure, on the flaky test, or on a commit message.
    tasks = [re.search(r"# Your task .*\n\n.*part (\d+)", text)[1] for text in project.prompts]
    assert all(tasks.count(str(n)) == 1 for n in (*POSSIBLE, 4))
    log = project.git("log", "--format=%B")
    assert len(re.findall(r"^Known-failing: .*test_rounding", log, re.MULTILINE)) == 17
    assert marker.exists() and re.search(r"^Flaky: .*test_timing", log, re.MULTILINE)

    summary = result.out.partition("\nSummary\n")[2]
    for told in ("3 tasks marked [!]", "The bank gave us no key", "Try it on a phone"):
        assert told in summary
