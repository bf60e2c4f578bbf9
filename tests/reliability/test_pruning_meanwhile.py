"""`git gc --prune=now` deletes every object that nothing refers to yet, however new it is."""

import asyncio
import os
import shutil
import subprocess

import pytest

from tests.support.modes import Plan, outside
from tests.support.project import wait_for
from tui_loop.repo import locks, shelf
from tui_loop.repo.git import Git


def lose_the_plan(project, condition):
    """Delete the staged plan's object just before a commit, as a gc that began earlier does."""
    git = shutil.which("git")
    script = f"""
        case "$*" in *" commit -q "*)
            id=$({git} rev-parse :PLAN.md | sed 's|..|&/|')
            ! {condition} || rm -f {project.root}/.git/objects/$id
        esac
        exec {git} "$@"
    """
    project.tool("git", script)


def test_a_commit_whose_staged_plan_was_pruned_is_made_again(project):
    trial = Plan(project)
    lose_the_plan(project, f"mkdir {outside(project, 'lost')} 2>/dev/null")
    trial.succeeds()
    assert (project.outside / "lost").exists() and project.sessions == ["1/1"]
    assert "[x]" in project.git("show", "HEAD:PLAN.md")
    project.git("fsck")


def test_objects_that_keep_vanishing_blame_neither_the_task_nor_a_hook(project):
    trial = Plan(project)
    lose_the_plan(project, "true")
    said = trial.run(code=3).text
    assert "git commit failed" in said and "hook refused" not in said
    assert "[!]" not in project.read("PLAN.md") and trial.is_kept("work.txt", "whole")


@pytest.fixture
def begin_gc(project):
    """Return a function that starts a gc, which goes no further until the file `go` is there."""
    project.write("a.txt", "a")
    project.commit()
    held, go = outside(project, "held"), outside(project, "go")
    hold = f"touch {held}; until [ -f {go} ]; do sleep 0.05; done"
    hook = project.outside / "hooks/reference-transaction"
    project.write(hook, f"#!/bin/sh\n{hold}\n", executable=True)
    started = []

    def begin(*flags):
        words = ["git", "-c", f"core.hooksPath={hook.parent}", "gc", "-q", *flags]
        started.append(subprocess.Popen(words, cwd=project.root, env=project.env))
        wait_for((project.outside / "held").exists)
        return started[-1]

    yield begin
    (project.outside / "go").touch()
    for process in started:
        process.wait()


async def workspace(project):
    folder = project.outside / "workspace"
    project.git("worktree", "add", "-q", "--detach", str(folder))
    project.write(folder / "new.txt", "new")
    return await Git.find(folder)


async def test_a_workspace_writes_no_object_while_a_gc_prunes(project, begin_gc):
    git = await workspace(project)
    gc = begin_gc("--prune=now")
    snapshot = asyncio.ensure_future(shelf.snapshot(git, ["new.txt"]))
    await asyncio.wait([snapshot], timeout=0.3)
    (project.outside / "go").touch()
    tree = await snapshot
    assert gc.wait() == 0 and project.git("show", f"{tree}:new.txt") == "new"


async def test_a_workspace_does_not_wait_for_a_gc_that_spares_new_objects(project, begin_gc):
    git = await workspace(project)
    gc = begin_gc()
    tree = await asyncio.wait_for(shelf.snapshot(git, ["new.txt"]), 60)
    assert gc.poll() is None and project.git("show", f"{tree}:new.txt") == "new"


@pytest.mark.parametrize("text", ["{ours} host", "99999999 host", "-1 host", "", "\udcff"])
async def test_the_file_of_a_killed_gc_delays_nothing(tmp_path, text):
    (tmp_path / "gc.pid").write_bytes(os.fsencode(text.format(ours=os.getpid())))
    waiting = asyncio.ensure_future(locks.wait_for_pruning(tmp_path, 3600))
    await asyncio.sleep(0)
    assert waiting.done() and waiting.exception() is None
