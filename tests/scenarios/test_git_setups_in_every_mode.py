"""Repositories as people really have them. What all modes share runs as a plan."""

import shutil

import pytest

from tests.support.modes import CHECK, WORK, Plan, every_loop, in_hook, outside
from tests.support.project import is_alive


@every_loop
def test_what_a_refusing_hook_says_reaches_a_later_session(project, mode):
    trial = mode(project, "echo $TRY > work.txt", tries=2)
    project.hook("pre-commit", in_hook("grep -q 2 work.txt || { echo wants two; exit 1; }"))
    trial.succeeds()
    assert trial.committed("work.txt") == "2" and len(trial.work_commits) == 1
    assert any("wants two" in prompt for prompt in project.prompts)


def test_a_hanging_hook_is_ended(project):
    trial = Plan(project, timeouts={"git": 5})
    project.hook("pre-commit", in_hook(f"echo $$ > {outside(project, 'pid')}; sleep 300"))
    assert "hung" in trial.fails("hook refused").out
    assert not is_alive((project.outside / "pid").read_text())
    assert trial.is_kept("work.txt", "whole") and not any(project.root.glob(".git/**/index.lock"))


@pytest.mark.parametrize("then", ["git add work.txt", "exit 1", "true"])
def test_a_hook_that_reformats_works(project, then):
    trial = Plan(project)
    reformat = f"grep -q WHOLE work.txt || {{ echo WHOLE > work.txt; {then}; }}"
    project.hook("pre-commit", in_hook(reformat))
    trial.succeeds()
    assert trial.committed("work.txt") == "WHOLE" and len(trial.work_commits) == 1
    assert len(trial.folders) == 1 and not project.dirty


@pytest.mark.parametrize("name", ["work.txt", "other.txt"])
def test_what_a_hook_writes_is_checked_too(project, name):
    trial = Plan(project)
    project.hook("pre-commit", in_hook(f"echo BAD > {name}; git add {name}"))
    trial.fails(CHECK)
    assert not trial.ever_committed("BAD")


def test_signing_is_used_and_its_failure_is_a_set_up_fault(project):
    trial = Plan(project, tries=2)
    project.git("config", "commit.gpgsign", "true")
    project.git("config", "gpg.program", "signer")
    project.tool("signer", "exit 2")
    assert "sign" in trial.run(code=3).err
    assert not project.has("PLAN.md") or "[!]" not in project.read("PLAN.md")
    project.tool("signer", 'cat >/dev/null; printf "\\n[GNUPG:] SIG_CREATED \\n" >&2; echo signed')
    trial.succeeds()
    assert "gpgsig signed" in project.git("cat-file", "commit", trial.work_commits[0])


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_a_huge_file_goes_in_through_lfs(project):
    project.write(".gitattributes", "*.bin filter=lfs -text\n")
    trial = Plan(project, f"{WORK}; head -c 1100000 /dev/zero > big.bin", max_file_mb=1)
    project.git("lfs", "install", "--local")
    trial.succeeds()
    assert "size 1100000" in trial.committed("big.bin")


def test_a_sparse_checkout_keeps_its_hidden_files(project):
    project.write("hidden/a.txt", "a")
    trial = Plan(project)
    project.git("sparse-checkout", "set", ".macrocycle")
    trial.succeeds()
    assert not project.has("hidden") and trial.committed("hidden/a.txt") == "a"


def test_a_sha256_repository_which_pygit2_cannot_open(project):
    project.git("init", "-q", "--object-format=sha256")
    project.write("test_a.py", "def test_a():\n    assert f()\n")
    work = f"{WORK}; if [ $TRY = 1 ]; then rm test_a.py; else git checkout -q HEAD test_a.py; fi"
    trial = Plan(project, work, tries=2)
    assert "the tests lose 1 assertion" in trial.succeeds().out
    assert trial.committed("test_a.py")


def test_a_file_that_becomes_a_folder_is_restored(project):
    project.write("a", "file")
    project.write("b/inner", "inner")
    trial = Plan(project, "rm -r a b; mkdir a; echo 1 > a/x; echo 2 > b; echo BAD > work.txt")
    trial.fails(CHECK)
    assert (project.read("a"), project.read("b/inner")) == ("file", "inner")
    assert trial.is_kept("a/x", "1")


def test_with_no_git_identity_it_commits_as_itself_and_says_so(project):
    trial = Plan(project)
    project.write(project.home / ".gitconfig", "[user]\nuseConfigOnly = true\n")
    assert "user.email" in trial.succeeds().out
    assert project.git("show", "-s", "--format=%an", trial.work_commits[0]) == "tui-loop"
