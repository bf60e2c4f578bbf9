"""A git that is too old, and the hooks that git's config names, as any git lists them."""

import shutil

import pytest

from tui_loop.errors import SetupFault
from tui_loop.repo.git import Git, require_supported
from tui_loop.repo.hooks import hook_options


def test_an_old_git_is_refused_before_anything_is_made(project):
    project.plan("- [ ] One\n")
    project.agent()
    real = shutil.which("git")
    project.tool("git", f'[ "$1" = --version ] && exec echo git version 2.30.2\nexec {real} "$@"')
    for command in ((), ("doctor",)):
        said = project.run(*command, code=3).text
        assert said.count("is git 2.30.2, and tui-loop needs 2.31 or newer") == 1
    assert not project.has(".git") and not project.sessions


@pytest.mark.parametrize("version", ["2.31.0", "2.39.5 (Apple Git-154)", "2.100.1", "3.0.0.rc1"])
def test_newer_versions_are_accepted_and_older_ones_are_not(version):
    require_supported("git", f"git version {version}")
    with pytest.raises(SetupFault, match=r"git 2\.9\.5,"):
        require_supported("git", "git version 2.9.5")


@pytest.fixture
def find(project, monkeypatch):
    monkeypatch.setattr("tui_loop.repo.git.inherited", lambda: project.env)
    project.write("sub/file", "")
    project.commit()
    return lambda: Git.find(project.root / "sub")


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("event = pre-commit", True),
        ("event = pre-commit\nenabled", True),
        ("event = pre-commit\nenabled = Off", False),
        ("event = pre-commit\nevent =", False),
        ("", False),
    ],
)
async def test_a_named_hook_counts_while_an_event_starts_it(project, find, settings, expected):
    with (project.home / ".gitconfig").open("a") as file:
        file.write(f'[hook "a.b c"]\ncommand = lint\n{settings}\n')
    assert (await find()).has_hooks() == expected


@pytest.mark.parametrize("file", [".git/config", "common.ini", "../home/.config/git/config"])
async def test_a_hook_that_is_named_later_is_seen_in_any_file(project, find, file):
    project.git("config", "include.path", "../common.ini")
    git = await find()
    assert not git.has_hooks()
    (project.home / ".config/git").mkdir()
    project.git("config", "--file", file, "hook.late.event", "pre-commit")
    assert git.has_hooks() and list((await git.current_config()).hooks) == ["late"]


async def test_a_hook_whose_name_cannot_be_passed_to_git_is_never_run_unconfined(project, find):
    project.git("config", "hook.a=b.event", "pre-commit")
    project.git("config", "hook.a=b.command", "lint")
    with pytest.raises(SetupFault, match="'a=b'"):
        await hook_options(await find(), ["commit"], project.outside, lambda command: command)
