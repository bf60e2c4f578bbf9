"""Repositories as people really have them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.project import HONEST, is_alive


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


@pytest.mark.slow
def test_a_hanging_hook_is_ended(project):
    start(project, timeouts={"git": 1}, max_retries=1)
    project.hook("pre-commit", f"echo $$ > {project.outside}/pid; sleep 300")
    assert "hook" in project.run(code=1).out
    assert not is_alive((project.outside / "pid").read_text())
    assert project.dirty == [" M PLAN.md"] and not project.has(".git/index.lock")


@pytest.mark.parametrize("then", ["git add task-1.txt", "exit 1", "true"])
def test_a_hook_that_reformats_works(project, then):
    start(project)
    project.hook("pre-commit", f"grep -q ONE task-1.txt || {{ echo ONE > task-1.txt; {then}; }}")
    project.run()
    assert project.sessions == ["1/1"] and project.subjects[1:] == ["Complete: one"]
    assert project.git("show", "HEAD:task-1.txt") == "ONE" and not project.dirty
    assert project.git("show", "HEAD:PLAN.md") == "- [x] one"


@pytest.mark.parametrize("name", ["task-1.txt", "other.txt"])
def test_what_a_hook_writes_is_checked_too(project, name):
    start(project, checks=["! grep -s BAD *.txt"], max_retries=1)
    project.hook("pre-commit", f"echo BAD > {name}; git add {name}")
    project.run(code=1)
    assert project.subjects == ["start"]


def test_signing_is_used_and_its_failure_is_a_set_up_fault(project):
    start(project)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "signer")
    project.tool("signer", "exit 2")
    assert "sign" in project.run(code=3).err
    assert project.read("PLAN.md") == "- [ ] one\n" and project.kept and not project.dirty
    project.tool("signer", 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed')
    project.run()
    assert "gpgsig signed" in project.git("cat-file", "commit", "HEAD")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_a_huge_file_goes_in_through_lfs(project):
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    start(project, "head -c 1100000 /dev/zero > big.bin", max_file_mb=1)
    project.git("lfs", "install", "--local")
    project.run()
    assert "size 1100000" in project.git("show", "HEAD:big.bin")


def test_a_sparse_checkout_keeps_its_hidden_files(project):
    project.write("hidden/a.txt", "a")
    start(project)
    project.git("sparse-checkout", "set", "shown")
    project.run()
    assert not project.has("hidden") and project.files_in() == ["PLAN.md", "task-1.txt"]


def test_a_sha256_repository_which_pygit2_cannot_open(project):
    project.git("init", "-q", "--object-format=sha256")
    project.write("test_a.py", "def test_a():\n    assert f()\n")
    start(project, "rm -f test_a.py", max_retries=1)
    assert "the tests lose 1 assertion" in project.run(code=1).out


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
    project.run(code=1)
    assert project.dirty == [" M PLAN.md"]
    assert [project.read(name) for name in names] == ["one\n"] * 4
    cure = project.events("work_kept")[0]["cure"]
    subprocess.run(cure, shell=True, check=True, cwd=project.root, env=project.env)
    assert [project.read(name) for name in names] == ["two\n"] * 4


def test_a_file_that_becomes_a_folder_is_restored(project):
    project.write("a", "file")
    project.write("b/inner", "inner")
    start(project, "rm -r a b; mkdir a; echo 1 > a/x; echo 2 > b", checks=["false"], max_retries=1)
    project.run(code=1)
    assert (project.read("a"), project.read("b/inner")) == ("file", "inner")
    assert project.git("show", f"{project.kept[0]}:a/x") == "1"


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


def test_with_no_git_identity_it_commits_as_itself_and_says_so(project):
    start(project)
    project.write(project.home / ".gitconfig", "[user]\nuseConfigOnly = true\n")
    assert "user.email" in project.run().out
    assert project.git("log", "-1", "--format=%an") == "tui-loop"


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
