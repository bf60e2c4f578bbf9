"""On a disk that ignores case, as a Mac's does, a run gives what it gives on any other."""

import os
import shutil
import subprocess

import pytest

from tests.reliability.test_limits_and_hangs import limited, result
from tests.support.caseless import caseless_folder
from tests.support.modes import WORK, Lanes, Plan, Supervise, in_modes
from tests.support.project import HONEST, wait_for
from tests.support.verdicts import say
from tests.support.warm import WarmProject
from tui_loop.config.model import Config
from tui_loop.gate.call import Call
from tui_loop.gate.policy import Policy


def mv(old, new):
    return f"mv {old} moving && mv moving {new}"  # GNU mv takes the two names for one file


BEFORE = ["button.sh", "src/a.txt", "src/deep/b.txt"]
# The ignored file keeps git from removing the folder, and so from making it again in another case.
RENAME_ALL = f"git mv button.sh Button.sh; touch src/x.cache; {mv('src', 'Src')}"
AFTER = ["Button.sh", "Src/a.txt", "Src/deep/b.txt"]


@pytest.fixture
def project(tmp_path):
    with caseless_folder(tmp_path) as folder:
        made = WarmProject(folder)
        made.write(".gitignore", "*.cache\n")
        for name in BEFORE:
            made.write(name, f"{name}\n")
        made.write("src/theirs.cache", "ignored\n")
        made.git("init", "-q", "--template=")
        try:
            yield made
        finally:
            made.close()


def start(project, script, plan="- [ ] Rename it\n", **settings):
    project.plan(plan)
    project.agent(script, **{"max_retries": 1} | settings)
    project.commit()


def ours(paths):
    return sorted(p for p in paths if p.lower().startswith(("button", "src/")) and "cache" not in p)


def committed(project, commit="HEAD"):
    return ours(project.git("ls-tree", "-r", "--name-only", commit).splitlines())


def on_disk(project):
    found = (os.path.join(top, name) for top, _, names in os.walk(project.root) for name in names)
    return ours(os.path.relpath(path, project.root) for path in found)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("git mv button.sh Button.sh", ["Button.sh", *BEFORE[1:]]),
        (mv("button.sh", "Button.sh"), ["Button.sh", *BEFORE[1:]]),
        (
            f"{mv('src', 'Src')}; rm Src/a.txt; echo new > Src/new.txt",
            ["Src/deep/b.txt", "Src/new.txt", "button.sh"],
        ),
        (f"{RENAME_ALL}; git commit -qm mine", AFTER),
    ],
    ids=["git mv", "mv", "folder", "committed"],
)
def test_a_rename_alone_is_work_and_is_committed(project, script, expected):
    start(project, script)
    project.run()
    assert committed(project) == on_disk(project) == expected and not project.dirty


@in_modes(Plan, Supervise)
def test_a_rename_with_an_edit_is_committed(project, mode):
    trial = mode(project, f"{RENAME_ALL}; echo edited >> Button.sh; {WORK}")
    trial.succeeds()
    assert committed(project, trial.branch) == AFTER
    assert trial.committed("Button.sh") == "button.sh\nedited"
    assert on_disk(project) == committed(project)


def test_a_lane_that_lands_second_keeps_its_rename(project):
    wait = f"until [ -e {project.root}/beside.md ]; do sleep 0.1; done"
    Lanes(project, f"{wait}; {RENAME_ALL}; {WORK}").succeeds()
    assert committed(project) == on_disk(project) == AFTER and not project.dirty


@pytest.mark.parametrize("caseless", ["checkout", "lanes"])
def test_the_lanes_may_be_on_another_kind_of_disk(project, tmp_path, caseless):
    if caseless == "checkout":
        project.env["XDG_STATE_HOME"] = str(tmp_path / "state")
    else:
        project.root = shutil.copytree(project.root, tmp_path / "project")
        project.git("config", "core.ignoreCase", str(project.has(".GIT")))
    wait = f"until [ -e {project.root}/beside.md ]; do sleep 0.1; done"
    renames = f"{mv('button.sh', 'Button.sh')}; {mv('src', 'Src')}"
    Lanes(project, f"{wait}; {renames}; {WORK}").succeeds()
    assert committed(project) == on_disk(project) == AFTER and not project.dirty


def test_a_rename_of_a_letter_that_git_does_not_fold_is_committed(project):
    project.write("src/ärger.txt", "x\n")
    start(project, mv("src/ärger.txt", "src/Ärger.txt"))
    project.run()
    assert project.files_in() == ["PLAN.md", "src/Ärger.txt"] and not project.dirty


def test_the_persons_rename_during_a_wait_stays_out_of_the_task(project):
    first = f'touch "$OUT/once"; {mv("button.sh", "Button.sh")}; {limited()}'
    start(project, f'[ -f "$OUT/once" ] || {{ {first}; }}; {result()}', output="claude")
    process = project.start()
    wait_for(lambda: "limited" in [event["state"] for event in project.events("state_changed")])
    (project.root / "src").rename(project.root / "SRC")
    (project.root / ".git/tui-loop/limits.json").unlink()
    assert project.finish(process).code == 0
    assert committed(project) == ["Button.sh", *BEFORE[1:]] and "SRC" in os.listdir(project.root)


def test_the_gate_does_not_take_a_tracked_folder_for_build_output(project):
    project.write("Build/rules.txt", "x\n")
    project.write("dist/made.cache", "x\n")
    project.commit()
    judge = Policy(Config(), project.root, project.root, project.root / "PLAN.md", ()).judge
    calls = (Call("Bash", {"command": f"rm -r {name}"}, project.root) for name in ("build", "dist"))
    assert [judge(call).action for call in calls] == ["ask", "allow"]


def test_a_failed_rename_is_taken_back_and_the_advice_restores_it(project):
    start(project, f"{RENAME_ALL}; echo edited >> Button.sh", checks=["! grep edited button.sh"])
    project.refuses("grep edited")
    assert on_disk(project) == committed(project) == BEFORE
    assert project.read("button.sh") == "button.sh\n" and project.has("src/theirs.cache")
    assert committed(project, project.kept[0]) == AFTER
    [kept] = project.events("work_kept")
    (project.root / "src/theirs.cache").unlink()
    subprocess.run(["sh", "-c", kept["cure"]], cwd=project.root, env=project.env, check=True)
    assert on_disk(project) == AFTER and project.read("Button.sh") == "button.sh\nedited\n"


@pytest.mark.parametrize("mode", [Plan, Lanes], ids=lambda mode: mode.name)
def test_a_rename_that_a_hook_refuses_is_taken_back(project, mode):
    trial = mode(project, f"{RENAME_ALL}; {WORK}")
    project.hook("pre-commit", "! git diff --cached --name-only | grep -x work.txt")
    trial.fails("hook refused")
    assert on_disk(project) == committed(project) == BEFORE


def test_a_killed_sessions_rename_is_taken_back_and_the_persons_later_one_stays(project):
    hangs = f'{mv("src", "Src")}; touch "$OUT/began"; sleep 300'
    start(project, f'[ -e "$OUT/began" ] || {{ {hangs}; }}; {HONEST}')
    process = project.start()
    wait_for((project.outside / "began").exists)
    process.kill()
    process.wait()
    (project.root / "button.sh").rename(project.root / "BUTTON.sh")
    project.run()
    assert committed(project) == BEFORE and on_disk(project) == ["BUTTON.sh", *BEFORE[1:]]
    assert committed(project, project.kept[0]) == [*AFTER[1:], "button.sh"]


def test_a_rename_is_undone_and_redone(project):
    start(project, RENAME_ALL)
    project.run()
    project.run("undo", "1")
    assert committed(project) == on_disk(project) == BEFORE
    project.run("redo", "1")
    assert committed(project) == on_disk(project) == AFTER


def test_a_rename_is_committed_while_our_output_goes_into_the_project(project):
    start(project, RENAME_ALL)
    subprocess.run(
        ["sh", "-c", "tui-loop > log.txt"], cwd=project.root, env=project.env, check=True
    )
    assert committed(project) == AFTER and project.dirty == ["?? log.txt"]


def test_a_folder_whose_case_differed_before_the_run_is_no_rename(project):
    start(project, "echo new > src/new.txt; echo edited >> src/a.txt")
    (project.root / "src").rename(project.root / "SRC")
    project.run()
    assert project.files_in() == ["PLAN.md", "src/a.txt", "src/new.txt"]
    assert "SRC" in os.listdir(project.root)


def test_a_task_can_bring_git_in_line_with_the_disk(project):
    start(project, "git mv button.sh Button.sh")
    (project.root / "button.sh").rename(project.root / "Button.sh")
    project.run()
    assert committed(project) == ["Button.sh", *BEFORE[1:]]


def test_the_persons_staged_rename_stays_staged(project):
    start(project, HONEST)
    project.git("mv", "button.sh", "Button.sh")
    project.run()
    assert committed(project) == BEFORE and project.dirty == ["R  button.sh -> Button.sh"]


def test_a_read_only_sessions_rename_is_undone(project):
    start(project, f"{mv('src', 'Src')}; {say(bugs=[])}")
    project.run("audit", code=None)
    assert project.sessions and on_disk(project) == BEFORE


@pytest.mark.parametrize("flags", [(), ("--file", "Plan.MD")])
def test_a_tick_in_a_plan_of_another_case_is_no_work(project, flags):
    project.write("plan.md", "- [ ] One\n")
    project.agent("echo 'Some notes.' >> PLAN.md", max_retries=1)
    project.commit()
    assert "changed nothing" in project.run(*flags, code=1).text
    assert project.read("plan.md").startswith("- [!] One")


def test_a_plan_of_another_case_is_ticked_in_the_commit(project):
    project.write("docs/plan.md", "- [ ] [P] One\n- [ ] [P] Two\n")
    project.agent()
    project.commit()
    project.run("--file", "DOCS/PLAN.md", "--jobs", "2")
    assert "docs/plan.md" in project.files_in() and not project.dirty
    assert project.git("show", "HEAD:docs/plan.md").count("[x]") == 2


def test_notes_of_another_case_are_no_work(project):
    project.write("notes.md", "# Notes\n")
    start(project, "echo 'I looked.' >> NOTES.md")
    assert "changed nothing" in project.run(code=1).text


def test_a_change_to_a_config_of_another_case_is_held(project):
    start(project, f"{HONEST}; echo '# mine' >> tui-loop.toml")
    project.git("mv", "tui-loop.toml", "TUI-Loop.toml")
    project.commit()
    assert "TUI-Loop.toml, which configures the run" in project.run(code=1).text
    assert "# mine" not in project.read("tui-loop.toml")


def test_a_bug_list_of_another_case_loses_the_entry_that_was_fixed(project):
    project.write("bugs.md", "# Bugs\n\n## button.sh:1 -- It is wrong\n**Severity**: high\n\nSo.\n")
    start(
        project,
        f"""case $TUI_LOOP_ROLE in
        find) {say(bugs=[])} ;;
        verify) {say(real=True, reason="It is.")} ;;
        review) {say(approved=True, problems=[])} ;;
        fix) echo fixed >> button.sh ;;
        esac""",
    )
    project.run("audit")
    assert project.files_in() == ["button.sh"] and not project.has("bugs.md")
