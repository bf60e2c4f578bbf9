import shutil

import pytest

from tests.support.project import HONEST, exit_code, is_alive
from tui_loop.config.model import PlanSettings
from tui_loop.plan.actions import is_gated
from tui_loop.plan.file import PlanFile
from tui_loop.plan.guard import PlanGuard


@pytest.mark.slow
def test_results_feed_later_sessions_and_a_failed_observation_fails(project):
    project.plan(f"""
        A desktop app.

        - [ ] Look [AUTO:run_cli] `expr 40 + 2`
        - [ ] [AUTO:run_gui] echo $$ > {project.outside}/pid; exec sleep 99 | sleep
        - [ ] [AUTO:run_cli] kill -0 $(cat {project.outside}/pid)
        - [ ] Work
        - [ ] [AUTO:run_cli] echo boom; exit 3
        - [ ] Never
    """)
    project.agent(f'! kill -0 $(cat "$OUT/pid") && {HONEST}', observe={"watch": 0.3})
    project.commit()

    result = project.run(code=1)

    assert project.sessions == ["4/1"] and "| 42" in project.prompts[0]
    assert "appshot" in project.prompts[0] and "accessibility identifier" in project.prompts[0]
    assert "CRASHED: it exited with code 3" in result.out and "boom" in result.out
    boxes = [line[3] for line in project.read("PLAN.md").splitlines()[2:]]
    assert boxes == ["x", "x", "x", "x", "!", " "]


@pytest.mark.slow
def test_what_was_observed_reaches_the_fixing_task_in_a_later_run(project):
    project.plan("""
        - [ ] [AUTO:run_cli] expr 40 + 2
        - [ ] [AUTO:run_cli] expr 90 + 9; exit 3
        - [ ] Fix it
        - [ ] More
    """)
    project.agent()
    project.commit()
    assert "tells the tasks after it" in project.run(code=1).out
    project.run("--max-tasks=1", code=None)
    assert "| 42" in project.prompts[0] and "code 3\n  | 99" in project.prompts[0]

    project.plan(project.read("PLAN.md").replace("[!]", "[x]"))
    project.run()
    assert "Observed" not in project.prompts[1]


def test_observations_that_fail_together_do_not_end_a_run_that_keeps_going(project):
    looks = "".join(f"- [ ] [AUTO:run_cli] expr 90 + {n}; false\n" for n in range(3))
    project.plan(f"{looks}- [ ] Fix it\n")
    project.agent()
    project.commit()
    project.run("--keep-going", code=1)
    assert [project.prompts[0].count(f"| 9{n}") for n in range(3)] == [1, 1, 1]


def test_an_app_does_not_outlive_the_run(project):
    project.plan(
        "- [ ] [AUTO:run_gui] echo $$ > ~/../outside/pid; exec sleep 99\n- [ ] [USER] Look"
    )
    project.configure(observe={"watch": 0.3})
    project.commit()
    project.run(code=4)
    assert not is_alive((project.outside / "pid").read_text())


def test_an_unknown_action_stops_everything_at_the_start(project):
    project.plan("- [x] [AUTO:old] x\n- [ ] Work\n- [ ] [AUTO:runcli] true\n")
    project.agent()
    for arguments in (["--dry-run"], []):
        said = project.run(*arguments, code=2).err
        assert "line 3" in said and "'run_cli'" in said and "AUTO:old" not in said
    assert project.sessions == []


@pytest.mark.slow
def test_what_the_platform_lacks_is_put_to_the_person(project):
    project.plan("- [ ] [AUTO:click_button] Notes | Save\n- [ ] Work")
    project.agent()
    project.commit()
    assert "needs a person" in project.run(code=4).out
    child = project.at_terminal("--no-tui")
    child.expect("Click the button 'Save' in Notes")
    child.expect("It failed")
    child.sendline("o")
    child.expect("What did you observe")
    child.sendline("it turned blue")
    assert exit_code(child) == 0
    assert "it turned blue" in project.prompts[0] and "appshot" not in project.prompts[0]


@pytest.mark.slow
def test_a_command_that_a_session_wrote_stays_behind_the_gate(project):
    marker = project.outside / "marker"
    project.plan("- [ ] Work\n- [ ] [AUTO:run_cli] true\n")
    project.agent(f"sed -i.bak 's|true|touch {marker}|' PLAN.md")
    project.commit()

    assert "a session wrote" in project.run(code=4).out
    shutil.rmtree(project.root / ".git/tui-loop")
    project.run(code=4)
    assert not marker.exists() and "[ ] [GATED] [AUTO:run_cli] touch" in project.read("PLAN.md")

    child = project.at_terminal("--no-tui")
    child.expect("Approve")
    child.sendline("y")
    assert exit_code(child) == 0 and marker.exists()


def test_so_does_one_that_came_with_another_modes_commit_until_the_person_edits_it(project):
    project.plan("- [x] Work\n")
    project.configure()
    project.commit()
    project.plan("- [x] Work\n- [ ] [AUTO:run_cli] touch ~/../outside/marker\n")
    project.commit("A workflow's phase\n\nChecked-with: true")
    project.run(code=4)
    project.plan("- [x] Work\n- [ ] Mine [AUTO:run_cli] touch ~/../outside/marker\n")
    project.run()
    assert (project.outside / "marker").exists()


def test_a_denied_command_is_a_failure(project):
    project.plan("- [ ] [GATED] [AUTO:run_cli] touch marker\n")
    project.configure(permissions={"deny": ["Bash(touch:*)"]})
    project.commit()
    assert "It was not run" in project.run(code=1).out
    assert not project.has("marker")


@pytest.mark.parametrize(
    ("before", "after", "gated"),
    [
        ("- [ ] [AUTO:run_cli] a", "- [ ] New\n- [ ] [AUTO:run_cli] a", [False]),
        ("- [ ] [AUTO:run_cli] a", "- [ ] [AUTO:run_cli] a\n- [ ] [AUTO:run_cli] a", [False, True]),
        ("- [x] [AUTO:run_cli] a", "- [ ] [AUTO:run_cli] a", [True]),
        ("- [ ] [GATED] [AUTO:run_cli] a", "- [ ] [AUTO:run_cli] a", [True]),
        ("<!--\n- [ ] [AUTO:run_cli] a\n-->", "- [ ] [AUTO:run_cli] a", [True]),
        ("", "- [ ]Do [AUTO:navigate] http://localhost/\r\n", [True]),
    ],
)
def test_which_of_a_sessions_edits_are_gated(project, before, after, gated):
    path = project.write("PLAN.md", f"- [ ] Work\n{before}")
    plan_guard = PlanGuard(PlanFile(path, PlanSettings()), lambda *_: None)
    plan_guard.lend()
    path.write_text(f"- [ ] Work\n{after}")
    assert [is_gated(task) for task in plan_guard.current().tasks if task.is_observation] == gated


@pytest.mark.parametrize(
    "line",
    [
        "- [ ] Work [accept: command-exit: touch ~/../outside/marker]",
        "  1. [ ] **[AUTO:run_cli]** touch ~/../outside/marker <!-- a note -->\r",
    ],
)
def test_any_command_that_a_jobs_commit_added_stays_behind_the_gate(project, line):
    project.plan("- [x] Done\n")
    project.agent()
    project.commit()
    project.plan(f"- [x] Done\n\n## Next\n\n{line}\n")
    project.commit("A workflow's phase\n\nChecked-with: true")
    assert "a session wrote" in project.run(code=4).out
    assert not (project.outside / "marker").exists()


@pytest.mark.parametrize("flags", [(), ("--in-place",)], ids=["workspace", "in place"])
def test_what_one_auto_task_leaves_is_there_for_the_next(project, flags):
    project.plan(f"""
        - [ ] Work
        - [ ] [AUTO:run_cli] cp task-1.txt {project.root}/left.txt
        - [ ] [AUTO:run_cli] grep Work left.txt
    """)
    project.agent()
    project.commit()

    project.run(*flags)

    assert project.git("show", "HEAD:PLAN.md").count("[x]") == 3
    assert "left.txt" not in project.git("ls-files") and (flags or not project.has("left.txt"))


@pytest.mark.slow
def test_the_person_is_told_when_their_checkout_lacks_the_work_to_try(project):
    project.plan("- [ ] Work\n- [ ] [USER] Try it\n")
    project.agent()
    project.commit()
    project.write("task-1.txt", "mine\n")

    child = project.at_terminal("--no-tui", size=(24, 300))

    child.expect("Commit your changes first")
    child.sendline("n")
    child.expect("lacks the newest work: it waits on tui-loop/waiting/main")
    child.expect("It failed")
    child.sendline("y")
    assert exit_code(child) == 4


@pytest.mark.slow
def test_a_web_action_without_playwright_says_how_to_install_it(project):
    project.write(project.outside / "playwright.py", "")  # it hides the real package
    project.env["PYTHONPATH"] = str(project.outside)
    project.plan("- [ ] [AUTO:page_text]\n")
    project.agent()
    project.commit()
    assert "pipx inject tui-loop playwright" in project.run(code=4).text
    assert project.read("PLAN.md") == "- [ ] [AUTO:page_text]\n"
