"""A project that starts from nothing gets its dependencies when its manifest appears."""

import pytest

from tests.support.project import exit_code

AGENT = """echo '{"scripts": {"test": "t"}, "v": '$TUI_LOOP_TASK_LABEL'}' > package.json"""


@pytest.fixture
def project(project):
    project.tool(
        "npm",
        """
        [ "$1" = test ] && exec cmp package.json node_modules/installed
        mkdir -p node_modules; cp package.json node_modules/installed; cp package.json package-lock.json
        """,  # noqa: E501
    )
    project.plan("- [ ] one\n- [ ] two")
    project.agent(AGENT, checks=None, max_retries=1, sandbox={"enabled": False})
    project.commit()
    return project


@pytest.mark.slow
def test_unattended_installs_for_each_change_and_in_later_runs(project):
    project.run("--unattended", "--max-tasks", "1", code=4)
    assert project.files_in() == ["PLAN.md", "package-lock.json", "package.json"]
    project.run("--unattended")
    assert project.read("node_modules/installed") == project.read("package.json")
    assert not project.git("status", "--porcelain")


@pytest.mark.parametrize("ignored", ["", ".venv\n*.egg-info/\n"])
def test_git_ignores_the_folders_that_setup_installs_into(project, ignored):
    project.write(".gitignore", ignored)
    project.plan("- [ ] one")
    setup = "mkdir -p .venv api/app.egg-info && touch .venv/tool api/app.egg-info/PKG-INFO"
    project.configure(setup=setup, checks=["true"])
    project.commit()
    project.run()
    assert project.has(".venv/tool") and not project.git("status", "--porcelain")
    assert (".venv" in project.read(".git/info/exclude")) == (not ignored)


@pytest.mark.slow
def test_one_question_is_enough(project):
    child = project.at_terminal("--no-tui")
    child.expect("Install its dependencies")
    assert project.sessions == []
    child.sendline("y")
    assert exit_code(child) == 0 and "Install its" not in child.before


def test_with_nobody_to_ask_nothing_is_installed(project):
    assert "Pass --unattended" in project.run(code=1).text
    assert not project.has("node_modules")


@pytest.mark.slow
def test_a_project_that_had_a_manifest_is_left_alone(project):
    project.write("package.json", "{}")
    project.refuses("`npm test`", "--unattended")
    assert not project.has("node_modules")


def test_a_check_that_watches_is_refused_before_any_session(project):
    project.write("package.json", '{"scripts": {"test": "jest --watchAll"}}')
    project.configure(checks=["npm test"])
    project.commit()
    assert "would never end" in project.run(code=3).text and project.sessions == []
