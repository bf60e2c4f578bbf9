"""What happens when a library or a hook behaves badly."""

import pytest

from tui_loop.process.run import SHELL_OUTPUT_KEPT
from tui_loop.repo.git import Git
from tui_loop.repo.history import History


@pytest.mark.slow
def test_a_run_goes_on_when_pygit2_cannot_be_imported(project):
    project.write(project.outside / "pygit2.py", "raise RuntimeError('no certificate store')")
    project.env["PYTHONPATH"] = str(project.outside)
    project.plan("- [ ] One\n")
    project.write("a.py", "x = 1\n")
    project.agent("echo 'y = 2' >> a.py")
    project.commit()

    assert project.finish(project.start()).code == 0
    assert project.subjects == ["start", "Complete: One"]


async def test_pygit2_reads_files_and_patches_without_git(project):
    project.write("a.txt", "one\n")
    project.commit()
    project.write("a.txt", "two\n")
    project.commit()
    git = Git(project.root)
    git.program = "false"

    assert await History(git).file("HEAD~", "a.txt") == b"one\n"
    assert "-one\n+two\n" in await History(git).patch("HEAD")
    assert await History(git).ref("refs/heads/main") == project.git("rev-parse", "HEAD")
    project.git("branch", "packed", "HEAD~")
    project.git("pack-refs", "--all")
    assert await History(git).ref("refs/heads/packed") == project.git("rev-parse", "HEAD~")
    project.git("branch", "-D", "packed")
    assert await History(git).ref("refs/heads/packed") is None


async def test_only_the_ends_of_a_hooks_flood_are_kept(project):
    project.commit()
    project.hook("pre-commit", "echo first; yes | head -c 5000000; echo last; exit 1")
    git = Git(project.root)
    git.env = project.env

    refused = await git.run("commit", "--allow-empty", "-m", "x")

    assert len(refused.out + refused.err) <= SHELL_OUTPUT_KEPT
    assert refused.text.startswith("first") and refused.text.endswith("last")
