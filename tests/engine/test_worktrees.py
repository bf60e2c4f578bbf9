import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from tests.support.live import open_run
from tui_loop.engine.folders.rounds import check_all
from tui_loop.engine.workspace import merging
from tui_loop.engine.workspace.worktrees import remove_worktree, workspace_in
from tui_loop.errors import SetupFault, Stop


@asynccontextmanager
async def in_worktree(project, **settings):
    async with open_run(project, **settings) as run:
        yield await workspace_in(run, project.outside / "tree", "side")


async def commit_in(space, name, text):
    (space.project / name).write_text(text)
    await space.git.raw("add", "-A")
    await space.git.raw("commit", "-qm", f"Add {name}")


def editable_project(project, link, text):
    project.write("libs/code/greeter/__init__.py", "WHERE = 'main'\n")
    project.write(".gitignore", ".venv\n__pycache__\n")
    project.configure(checks=["python -c \"import greeter; assert greeter.WHERE == 'side'\""])
    project.commit()
    venv = project.root / ".venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    return project.write(next(venv.glob("lib/*/site-packages")) / link, text)


@pytest.mark.parametrize(
    ("link", "text"),
    [
        ("_greeter.pth", "ROOT/libs/code\n"),
        ("__editable___greeter_finder.py", "MAPPING = {'greeter': 'ROOT/libs/code/greeter'}\n"),
    ],
)
async def test_checks_import_the_worktrees_code_and_not_an_editable_install(project, link, text):
    editable_project(project, link, text.replace("ROOT", str(project.root)))
    async with in_worktree(project) as space:
        assert "AssertionError" in (await check_all(space)).detail
        (space.project / "libs/code/greeter/__init__.py").write_text("WHERE = 'side'  # new\n")
        assert await check_all(space) is None


async def test_a_setup_that_repoints_the_borrowed_environment_is_undone(project):
    link = editable_project(project, "_greeter.pth", f"{project.root}/libs/code\n")
    async with in_worktree(project, worktree={"setup": f'echo "$PWD/libs/code" > {link}'}):
        assert link.read_text() == f"{project.root}/libs/code\n"


async def test_files_are_copied_and_the_setup_runs_until_it_has_passed_once(project):
    project.commit()
    project.write(".env", "KEY=1\n")
    setup = f"cat .env >> {project.outside}/ran; test -e {project.outside}/ready"
    settings = {"copy": [".env"], "setup": setup}
    with pytest.raises(SetupFault, match="setup command"):
        async with in_worktree(project, worktree=settings):
            pass
    (project.outside / "ready").touch()
    for _ in range(2):
        async with in_worktree(project, worktree=settings):
            assert (project.outside / "ran").read_text() == "KEY=1\n" * 2


@pytest.mark.parametrize(
    ("theirs", "said"), [("a.txt", r"conflicts in a\.txt"), ("b.txt", "your newer commits")]
)
async def test_a_merge_that_conflicts_or_fails_the_checks_changes_nothing(project, theirs, said):
    project.configure(checks=["! test -e a.txt -a -e b.txt"])
    project.commit()
    async with in_worktree(project) as space:
        await commit_in(space, "a.txt", "side\n")
        project.write(theirs, "main\n")
        project.commit("theirs")
        before = project.git("rev-parse", "main", "side")
        with pytest.raises(Stop, match=said):
            await merging.merge(space, "side")
        assert project.git("rev-parse", "main", "side") == before
        assert not project.dirty and not await space.git.out("status", "--porcelain")


async def test_a_merge_takes_newer_commits_and_spares_uncommitted_files(project):
    project.commit()
    async with in_worktree(project) as space:
        await commit_in(space, "a.txt", "side\n")
        project.write("b.txt", "main\n")
        project.commit("theirs")
        project.write("a.txt", "mine\n")
        with pytest.raises(Stop, match="would not merge"):
            await merging.merge(space, "side")
        assert project.read("a.txt") == "mine\n"
        (project.root / "a.txt").unlink()
        await merging.merge(space, "side")
        assert project.read("a.txt") == "side\n" and project.has("b.txt")
        assert await merging.offer_merge(space, "side", "Title") == "empty"


async def test_a_pull_request_pushes_the_branch_and_calls_gh(project):
    project.commit()
    project.git("init", "-q", "--bare", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    project.tool("gh", f'{{ echo "$@"; cat; }} > {project.outside}/gh; echo pull/1')
    async with in_worktree(project) as space:
        await commit_in(space, "a.txt", "side\n")
        assert await merging.offer_merge(space, "side", "Title") == "keep"
        assert await merging.carry_out(space, "side", "pr", "Title", "The report") == "pr"
    assert "refs/heads/side" in project.git("ls-remote", "origin")
    assert (project.outside / "gh").read_text() == (
        "pr create --head=side --title=Title --body-file=- --base=main\nThe report"
    )


async def test_a_merge_goes_into_the_branch_that_the_work_began_on(project):
    project.commit()
    async with in_worktree(project) as space:
        await commit_in(space, "a.txt", "side\n")
        project.git("switch", "-qc", "other")
        project.write("other.txt", "")
        project.commit("other")
        assert await merging.carry_out(space, "side", "merge", "Title", "") == "merge"
    assert project.git("log", "--format=%s", "main").splitlines() == ["Add a.txt", "start"]
    assert project.subjects == ["start", "other"] and not project.dirty


@pytest.mark.parametrize(
    ("command", "said"),
    [("branch -D main", "main, which is gone"), ("worktree add ../second main", "into main")],
)
async def test_nothing_is_merged_when_the_base_cannot_take_it(project, command, said):
    project.commit()
    async with in_worktree(project) as space:
        await commit_in(space, "a.txt", "side\n")
        project.git("switch", "-qc", "other")
        project.git(*command.split())
        with pytest.raises(Stop, match=said):
            await merging.merge(space, "side")
    assert project.git("branch", "--format=%(refname:short)", "--contains", "side") == "side"


async def test_node_packages_are_lent_and_removing_them_spares_the_checkout(project):
    project.commit()
    packages = [project.write(f"node_modules/{name}/index.js", "") for name in ("a", "@scope/b")]
    async with in_worktree(project) as space:
        line = "cat node_modules/a/index.js node_modules/@scope/b/index.js && rm -r node_modules/*"
        assert await space.checks.run_line("", line, scope="step") is None
        assert await remove_worktree(space.run, space.git.root)
    assert all(path.exists() for path in packages) and not space.git.root.exists()
