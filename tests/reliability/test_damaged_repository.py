"""A repository, a worktree or an old version of a file that is not as git or tui-loop left it."""

import pytest

from tests.support.live import open_run
from tests.support.project import HONEST, start
from tui_loop.engine.tasks.markers import remembered_markers
from tui_loop.repo import merges, rebase, worktrees
from tui_loop.repo.git import GitFault
from tui_loop.repo.history import History

ONE = "- [ ] One\n"


def test_a_repository_that_git_cannot_read_is_named_and_left_alone(project):
    start(project, ONE)
    config = project.read(".git/config")
    project.write(".git/config", f"{config}[broken\n")
    said = project.run(code=3).err
    assert "git cannot work in" in said and "bad config line" in said
    project.write(".git/config", config)
    project.write(".git/index", "damaged")
    assert "index" in project.run(code=3).err
    assert not project.sessions and project.subjects == ["start"]


async def test_a_folder_in_a_worktrees_place_is_never_taken(project):
    start(project, ONE)
    async with open_run(project) as run:
        place, moved = (worktrees.home_for(run.git) / name for name in ("place", "moved"))
        await worktrees.add(run.git, moved, "topic")
        mine = project.write(place / "mine.txt", "mine")
        for branch in (None, "topic"):
            with pytest.raises(GitFault, match=r"place is in the way of a worktree\. Move it"):
                await worktrees.add(run.git, place, branch)
        (moved / ".git").write_text("gitdir: /gone\n")
        with pytest.raises(GitFault, match=r"moved is no longer a worktree\. Remove it"):
            await worktrees.add(run.git, moved, None)
    assert list(place.iterdir()) == [mine] and (moved / "PLAN.md").exists()


async def test_a_failure_of_git_is_not_taken_for_work_without_conflicts(project):
    start(project, ONE)
    project.git("switch", "-qc", "topic")
    project.write("new.txt", "theirs\n")
    project.commit("New")
    project.git("switch", "-q", "main")
    project.write("new.txt", "in the way\n")
    async with open_run(project) as run:
        with pytest.raises(GitFault, match=r"(?s)git cherry-pick failed.*new\.txt"):
            await rebase.replay(run.git, "topic")
        with pytest.raises(GitFault, match=r"(?s)git merge failed.*new\.txt"):
            await merges.merge_into_files(run.git, "topic")
        with pytest.raises(GitFault, match="git show failed"):
            await History(run.git).patch("1" * 40)
        project.write(".git/refs/heads/topic", "damaged\n")
        assert await History(run.git).ref("refs/heads/topic") is None
    assert project.read("new.txt") == "in the way\n"


async def test_notes_that_git_takes_for_binary_are_a_conflict(project):
    project.write("NOTES.md", "first\n")
    start(project, ONE)
    project.git("switch", "-qc", "topic")
    project.write("NOTES.md", "theirs\n".encode("utf-16"))
    project.commit("Theirs")
    project.git("switch", "-q", "main")
    project.write("NOTES.md", "ours\n")
    project.commit("Ours")
    async with open_run(project) as run:
        assert await rebase.replay(run.git, "topic", union=["NOTES.md"]) == ["NOTES.md"]
    assert project.read("NOTES.md") == "ours\n"


def test_a_version_in_another_encoding_is_not_merged_as_text():
    latin = "- [ ] Café\n".encode("latin-1")
    assert merges.merge_text(lambda *texts: texts[1], b"- [ ] A\n", latin, b"- [x] A\n") is None


async def test_damaged_answers_about_markers_are_asked_again(project):
    start(project, ONE)
    project.git("config", "tui-loop.markers", "{")
    async with open_run(project) as run:
        assert await remembered_markers(run.git) == {}


@pytest.mark.slow
def test_a_plan_that_was_committed_damaged_and_then_fixed_runs(project):
    project.agent(HONEST)
    project.write("PLAN.md", "- [ ] Café\n".encode("latin-1"))
    project.commit()
    project.plan("- [x] Café\n- [ ] Two\n")
    project.run()
    assert project.read("PLAN.md") == "- [x] Café\n- [x] Two\n" and project.sessions == ["2/1"]
    project.run("undo", "2")
    assert project.read("PLAN.md") == "- [x] Café\n- [ ] Two\n" and not project.has("task-2.txt")


@pytest.mark.slow
def test_a_hook_that_refuses_a_commit_of_the_plan_alone_stops_no_task(project):
    start(project, "- [!] One\n")
    project.hook("pre-commit", '[ "$(git diff --cached --name-only)" != PLAN.md ]')
    project.plan("- [!] One\n- [x] By hand\n")
    project.run("redo", "1")
    assert project.subjects == ["start", "Complete: One"] and not project.dirty
    assert project.read("PLAN.md") == "- [x] One\n- [x] By hand\n"


@pytest.mark.slow
def test_a_plan_that_is_damaged_during_a_session_is_not_overwritten(project):
    damage = rf"printf '\351' >> {project.root}/PLAN.md"
    start(project, ONE, f"{HONEST}; echo '- [ ] More' >> PLAN.md; {damage}")
    assert "line 2: the byte 0xE9 is not UTF-8" in project.run(code=2).err
    assert (project.root / "PLAN.md").read_bytes() == b"- [ ] One\n\xe9"
    assert project.git("show", f"{project.kept[0]}:task-1.txt") == "One"
