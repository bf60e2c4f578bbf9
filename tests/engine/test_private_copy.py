"""A private folder has what the checkout has, and leads back to none of it."""

import os
import shutil
import sqlite3
import subprocess
import threading
from contextlib import asynccontextmanager, closing

import pytest

from tests.support.live import open_run
from tests.support.project import HONEST, start
from tui_loop.engine.folders.local_files import LocalFiles
from tui_loop.engine.folders.originals import scan_originals
from tui_loop.engine.folders.relocation import Relocation
from tui_loop.engine.workspace.startup import open_workspace

ONE = "- [ ] one\n"


@asynccontextmanager
async def workspace(project, ignored, **settings):
    project.write(".gitignore", ignored)
    project.configure()
    project.commit()
    async with open_run(project, **settings) as run:
        yield await open_workspace(run)


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


async def test_ignored_files_are_real_copies_with_the_path_rewritten(project):
    text = f"HERE={project.root}/db\nOTHER={project.root}-v2\n"
    original = project.write("web/deep/.env", text)
    async with workspace(project, ".env\n") as space:
        root = space.clean.git.root
        copy = root / "web/deep/.env"
        assert copy.read_text() == f"HERE={root}/db\nOTHER={project.root}-v2\n"
        assert copy.stat().st_nlink == 1 and root.stat().st_mode & 0o777 == 0o700
    assert original.read_text() == text


async def test_links_lead_where_they_did_or_into_the_copy(project):
    project.write("lib/a.js", "")
    (project.root / "node_modules").mkdir()
    targets = {
        "relative": "../lib",
        "absolute": project.root / "lib",
        "round": "../../project/lib",
        "leaving": "../../outside",
    }
    for name, target in targets.items():
        (project.root / "node_modules" / name).symlink_to(target)
    async with workspace(project, "node_modules\n") as space:
        root = space.clean.git.root
        found = [(root / "node_modules" / name).resolve() for name in targets]
    assert found == [root / "lib"] * 3 + [project.outside]


async def test_a_reset_undoes_every_change_and_takes_the_persons(project):
    for name in ("edited", "deleted", "theirs", "dropped"):
        project.write(f"data/{name}", "one")
    async with workspace(project, "data\n") as space:
        data = space.clean.git.root / "data"
        before = (data / "edited").stat()
        (data / "edited").write_text("two")
        os.utime(data / "edited", ns=(before.st_atime_ns, before.st_mtime_ns))
        (data / "deleted").unlink()
        (data / "added").write_text("two")
        project.write("data/theirs", "newer")
        (project.root / "data/dropped").unlink()
        await space.clean.reset(await space.target.tip())
        found = {path.name: path.read_text() for path in data.iterdir()}
    assert found == {"edited": "one", "deleted": "one", "theirs": "newer"}


async def test_builds_and_files_of_running_programs_are_not_copied(project):
    for name in ("java/pom.xml", "rust/Cargo.toml", ".dmypy.json", "server.pid"):
        project.write(name, "")
    for name in ("java", "rust", "other"):
        project.write(f"{name}/target/built", "")
    async with workspace(project, "target\n.dmypy.json\n*.pid\n") as space:
        root = space.clean.git.root
        assert [path.parts[-3] for path in root.glob("*/target/built")] == ["other"]
        assert not (root / ".dmypy.json").exists() and not (root / "server.pid").exists()
        for name in ("java", "rust"):
            project.write(root / name / "target/own", "")
        await space.clean.reset(await space.target.tip())
        assert [path.parts[-3] for path in root.glob("*/target/own")] == ["rust"]


@pytest.mark.parametrize("how", ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "home", "project"])
async def test_each_folder_has_its_own_cargo_target(project, how):
    project.write("Cargo.toml", "")
    if how.isupper():
        project.env[how] = str(project.outside)
    else:
        folder = project.home if how == "home" else project.root
        project.write(folder / ".cargo/config.toml", f"[build]\ntarget-dir = '{project.outside}'")
    async with workspace(project, "") as space:
        for folder in (space.folder, space.clean):
            assert folder.env["CARGO_TARGET_DIR"].startswith(f"{folder.git.root.parent}/")


@pytest.mark.parametrize("is_written_meanwhile", [False, True])
def test_a_live_database_is_copied_with_all_that_was_committed(tmp_path, is_written_meanwhile):
    source, folder = tmp_path / "source", tmp_path / "copy"
    source.mkdir()
    folder.mkdir()
    live = sqlite3.connect(source / "dev.db", isolation_level=None, check_same_thread=False)
    one_writer = threading.Lock()  # files are copied on several threads
    with closing(live):
        live.executescript("PRAGMA journal_mode=wal; CREATE TABLE t(n); INSERT INTO t VALUES (0)")

        class WhileWriting(Relocation):
            def copy(self, source, copy):
                super().copy(source, copy)
                if is_written_meanwhile:
                    with one_writer:
                        live.execute("INSERT INTO t VALUES (randomblob(5000))")
                        live.execute("PRAGMA wal_checkpoint(TRUNCATE)")

        relocation = WhileWriting({str(source): str(folder)})
        files = LocalFiles(source, folder, tmp_path / "record", relocation)
        originals, _ = scan_originals(source, os.listdir(source))
        files.refresh(originals, [], on_progress=lambda *_: True)
        rows = live.execute("SELECT * FROM t").fetchall()
    with closing(sqlite3.connect(folder / "dev.db")) as copy:
        assert copy.execute("SELECT * FROM t").fetchall() == rows


@pytest.mark.parametrize(
    ("answer", "kind"), [("copy", "folder"), ("share", "link"), ("omit", "none"), ("", "none")]
)
def test_a_folder_that_is_too_large_follows_the_answer(project, answer, kind):
    project.write(".gitignore", "data/\n")
    project.write("data/big", b"\0" * 2_000_000)
    agent = "k=none; [ -d data ] && k=folder; [ -L data ] && k=link; echo $k > kind"
    start(project, ONE, agent, worktree={"max_copy_mb": 1})
    if answer:
        project.git("config", "tui-loop.largeFolders", answer)
    said = project.run().text
    assert project.read("kind").strip() == kind and project.files_in() == ["PLAN.md", "kind"]
    assert ("too large to copy" in said) == (kind == "none")


def test_a_worktree_setup_gets_the_named_files_and_runs_once_for_each_folder(project):
    settings = {"copy": ["local.ini"], "setup": f"cat local.ini >> {project.outside}/ran"}
    start(project, "- [ ] one\n- [ ] two\n", worktree=settings)
    project.write("local.ini", "mine\n")
    project.run()
    assert (project.outside / "ran").read_text() == "mine\n" * 2
    assert project.dirty == ["?? local.ini"]


@pytest.mark.slow
@pytest.mark.parametrize("spoil", ["echo check > built/info", "rm -r built"])
def test_what_each_check_rewrites_of_the_setup_is_put_back_with_no_new_setup(project, spoil):
    ran = project.outside / "ran"
    project.write(".gitignore", "built/\n")
    setup = f"pwd >> {ran}; mkdir built; echo setup | tee built/info > built/other"
    check = f"grep -x setup built/info && grep -x setup built/other && {spoil}"
    start(project, "- [ ] one\n- [ ] two\n- [ ] three\n", setup=setup, checks=[check])
    project.run("doctor", "--rehearse")
    project.run()
    folders = [line.split("/")[-2] for line in ran.read_text().splitlines()]
    assert sorted(folders) == ["clean-1", "clean-1", "work-1"]


def test_huskys_hooks_run_in_the_workspace(project):
    project.write(".husky/pre-commit", f"pwd >> {project.outside}/ran\n")
    project.write(".husky/_/.gitignore", "*\n")
    hook = '#!/bin/sh\nsh "$(dirname "$0")/../pre-commit"\n'
    project.write(".husky/_/pre-commit", hook, executable=True)
    start(project, ONE)
    project.git("config", "core.hooksPath", ".husky/_")
    project.run()
    assert (project.outside / "ran").read_text().endswith("/clean-1/project\n")


@needs("git-crypt")
def test_git_crypt_files_are_plain_in_the_workspace_and_encrypted_in_the_commit(project):
    project.commit()
    subprocess.run(["git-crypt", "init"], cwd=project.root, env=project.env, check=True)
    project.write(".gitattributes", "*.enc filter=git-crypt diff=git-crypt\n")
    project.write("a.enc", "plain\n")
    start(project, ONE, "echo more >> a.enc", checks=["grep plain a.enc"])
    project.run()
    assert project.read("a.enc") == "plain\nmore\n" and not project.dirty
    blob = subprocess.check_output(["git", "cat-file", "blob", "HEAD:a.enc"], cwd=project.root)
    assert blob.startswith(b"\0GITCRYPT")


@pytest.mark.slow
@needs("git-lfs")
def test_lfs_files_are_whole_in_the_workspace_and_pointers_in_the_commit(project):
    project.commit()
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "*.dat")
    project.write("a.dat", "whole\n")
    start(project, ONE, f"echo more >> a.dat; {HONEST}", checks=["grep whole a.dat"])
    project.run()
    assert project.read("a.dat") == "whole\nmore\n" and not project.dirty
    assert "oid sha256:" in project.git("cat-file", "blob", "HEAD:a.dat")
