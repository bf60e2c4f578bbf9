"""Repositories as people really have them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.project import HONEST


def start(project, agent=HONEST, **settings):
    project.plan("- [ ] one\n")
    project.agent(agent, **settings)
    project.commit()


def test_a_refusing_hook_leaves_the_box_open_and_is_fed_back(project):
    start(project, 'cp PLAN.md "$OUT/plan"; echo $TUI_LOOP_ATTEMPT > n.txt')
    project.hook("pre-commit", "grep -q 2 n.txt || { echo wants two; exit 1; }")
    project.run()
    assert "wants two" in project.prompts[1]
    assert (project.outside / "plan").read_text() == "- [ ] one\n"
    assert project.subjects[1:] == ["Complete: one"]


def test_work_inside_a_submodule_gets_a_clear_message_and_is_kept(project):
    library = project.outside / "library"
    project.git("init", "-q", str(library))
    project.git("-C", str(library), "commit", "-q", "--allow-empty", "-m", "x")
    start(project, HONEST + "; [ $TUI_LOOP_TASK = one ] || echo x > lib/new.txt", max_retries=1)
    project.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library), "lib")
    project.plan("- [ ] one\n- [ ] two\n")
    project.commit("Add the library")
    assert "inside the submodule lib" in project.run(code=1).out
    assert project.subjects[-1] == "Complete: one" and not project.has("lib/new.txt")
    [kept] = project.events("work_kept")
    assert "new.txt" in Path(kept["aside"]["lib"]).read_text()


def test_odd_file_names_are_committed_and_restored(project):
    names = ["日本 語.txt", "-dash", ":(glob)*", "line\nbreak"]
    make = "; ".join(f"echo $TUI_LOOP_TASK > './{name}'" for name in names)
    if os.uname().sysname == "Linux":
        make += "; echo $TUI_LOOP_TASK > $'bad\\xff'"
    start(project, make, checks=["! grep two ./-dash"], max_retries=1)
    project.plan("- [ ] one\n- [ ] two\n")
    project.refuses("grep two")
    assert project.dirty == [" M PLAN.md"]
    assert [project.read(name) for name in names] == ["one\n"] * 4
    cure = project.events("work_kept")[0]["cure"]
    subprocess.run(cure, shell=True, check=True, cwd=project.root, env=project.env)
    assert [project.read(name) for name in names] == ["two\n"] * 4


@pytest.mark.parametrize(("manifest", "folder"), [("go.mod", ""), ("sub/tui-loop.toml", "sub/")])
def test_a_plan_in_a_subfolder(project, manifest, folder):
    start(project)
    project.write(manifest, project.read("tui-loop.toml"))
    project.write("sub/tasks.md", "- [ ] deep")
    project.configure(build="", run="")
    project.commit()
    project.run("--file", "sub/tasks.md")
    assert project.files_in() == sorted([f"{folder}task-1.txt", "sub/tasks.md"])


def test_an_ignored_plan_is_ticked_and_stays_out_of_git(project):
    project.write(".gitignore", "PLAN.md\n")
    start(project)
    project.run()
    assert project.read("PLAN.md") == "- [x] one\n" and project.files_in() == ["task-1.txt"]


@pytest.mark.slow
def test_a_full_disk_stops_the_run_with_the_plan_intact(project):
    small = project.root.with_name("small")
    small.mkdir()
    mount = f"mount -t tmpfs -o size=2m tmpfs {small}"
    if not shutil.which("unshare") or subprocess.call(["unshare", "-rm", "sh", "-c", mount]):
        pytest.skip("no mount namespace can be made here")
    start(project, f"{HONEST}; head -c 4000000 /dev/zero > {small}/filler; echo full")
    script = f"""
        {mount} && cp -a . {small}/p && cd {small}/p || exit
        python -m tui_loop; echo "exit $?"; cat PLAN.md
        rm ../filler; sed -i 's/; head -c .*//' {project.outside}/mine.sh
        python -m tui_loop >/dev/null; git log --format=%s
    """
    done = subprocess.run(
        ["unshare", "-rm", "sh", "-c", script],
        cwd=project.root,
        env=project.env,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert "disk is full" in done.stderr and "Traceback" not in done.stderr
    assert done.stdout.endswith("exit 3\n- [ ] one\nComplete: one\nstart\n")
