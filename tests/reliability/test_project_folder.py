"""Which folder is the project, and repositories inside it."""

from pathlib import Path

import pytest

from tests.support.project import HONEST
from tui_loop.cli.project_folder import project_of


def repository(project, name):
    project.write(f"{name}/a.txt", "a\n")
    project.write(f"{name}/b.txt", "b\n")
    for args in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "first"]):
        project.git("-C", name, *args)


@pytest.mark.parametrize("names", [["client", "apps/server"], ["server"]])
def test_a_folder_of_repositories_is_refused_before_any_session(project, names):
    for name in names:
        repository(project, name)
    project.plan("- [ ] one\n")
    project.agent()
    said = project.run(code=3).err
    assert all(f"{name}/" in said for name in names) and "git init" in said
    assert not project.has(".git") and not project.sessions


def working_in_a_clone(project, ignored, also):
    project.plan("- [ ] one\n")
    project.write(".gitignore", ignored)
    project.agent(f"mkdir -p server; echo more >> server/a.txt; {also}")
    project.commit()
    repository(project, "server")
    project.write("server/b.txt", "mine\n")


@pytest.mark.parametrize(("ignored", "also"), [("", HONEST), ("server/", "true")])
def test_work_inside_a_nested_clone_is_a_setup_fault_and_is_kept(project, ignored, also):
    working_in_a_clone(project, ignored, also)
    assert "inside server/" in project.run(code=3).err
    assert project.sessions == ["1/1"] and project.read("PLAN.md") == "- [ ] one\n"
    assert project.subjects == ["start"] and not project.has("task-1.txt")
    assert (project.read("server/a.txt"), project.read("server/b.txt")) == ("a\n", "mine\n")
    [kept] = project.events("work_kept")
    if ignored:
        assert Path(kept["aside"]["server/a.txt"]).read_text() == "a\nmore\n"
    else:
        assert project.git("show", f"{kept['ref']}:server/a.txt") == "more"


def test_a_side_edit_in_an_ignored_clone_is_set_aside_and_named(project):
    builds = "echo built > server/.git/info/exclude; touch server/built"
    working_in_a_clone(project, "server/", f"{HONEST}; {builds}")
    summary = project.run().out.partition("Summary")[2]
    assert "server/a.txt was left out" in summary and "server/built" not in summary
    [kept] = project.root.glob(".git/tui-loop/aside/*/server/a.txt")
    assert kept.read_text() == "a\nmore\n" and project.read("server/a.txt") == "a\n"


def test_a_nested_clone_that_no_session_touches_does_not_matter(project):
    project.plan("- [ ] one\n")
    project.write("main.py", "")
    passes_second_time = "mkdir -p vendor; echo x >> vendor/built; test $(wc -l < tries) = 2"
    project.agent(HONEST + "; echo x >> tries", checks=[passes_second_time])
    repository(project, "vendor")
    project.run()
    assert project.files_in() == ["PLAN.md", "task-1.txt", "tries"]


def test_a_plan_from_elsewhere_works_on_the_current_repository(project):
    project.agent()
    project.commit()
    plan = project.write(project.home / "plans/night.md", "- [ ] one\n")
    project.run("--file", "~/plans/night.md")
    assert project.files_in() == ["task-1.txt"] and plan.read_text() == "- [x] one\n"
    assert list(plan.parent.iterdir()) == [plan]


def test_a_tick_that_the_person_makes_in_a_plan_from_elsewhere_during_a_session_stands(project):
    plan = project.write(project.home / "plans/night.md", "- [ ] one\n- [ ] two\n")
    project.agent(f"{HONEST}; printf -- '- [ ] one\\n- [x] two\\n' > {plan}")
    project.commit()
    project.run("--file", str(plan))
    assert project.sessions == ["1/1"] and plan.read_text() == "- [x] one\n- [x] two\n"


@pytest.mark.parametrize(
    ("files", "here", "plan", "expected"),
    [
        (["app/.git"], "app/src", "plans/p.md", "app"),
        (["app/.git", "package.json"], "app", "plans/p.md", "app"),
        (["app/.git", "package.json"], "app", "p.md", "app"),
        (["app/.git", "other/.git"], "app", "other/docs/p.md", "other"),
        (["app/.git", "other/go.mod"], "app", "other/p.md", "other"),
        (["app/.git", "other/tui-loop.toml"], "app", "other/docs/p.md", "other"),
        ([], "app", "plans/p.md", "plans"),
    ],
)
def test_which_folder_is_the_project(tmp_path, monkeypatch, files, here, plan, expected):
    home = tmp_path.resolve()
    for path in (home / name for name in (*files, f"{here}/file")):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("gitdir: elsewhere" * (path.name == ".git"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.chdir(home / here)
    assert project_of(home / plan) == home / expected


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch])
def test_an_empty_dot_git_above_the_plan_is_no_repository(project, monkeypatch, make):
    make(project.root.parent / ".git")
    monkeypatch.chdir(project.root)
    assert project_of(project.root / "PLAN.md") == project.root
