"""Checks and hooks get the sessions' variables, and the start finds out which more they need."""

import pytest

from tests.support.project import exit_code

MINE = {"SHOP_URL": "dummy-url", "SHOP_REGION": "north", "OTHER": "dummy-other", "ZONE": "z"}


@pytest.fixture
def project(project):
    project.env |= MINE
    project.plan("- [ ] one\n- [ ] two\n")
    return project


def test_checks_and_hooks_get_only_the_list(project):
    record = f"env >> {project.outside}/"
    project.agent(checks=[f"{record}check"], env={"keep": ["ZONE"]})
    project.commit()
    project.hook("pre-commit", f"{record}hook")
    project.run("--max-tasks", "1", code=4)
    for name in ("check", "hook"):
        seen = (project.outside / name).read_text()
        assert "ZONE=z" in seen and "dummy" not in seen


@pytest.mark.slow
@pytest.mark.parametrize("key", ["checks", "setup"])
def test_the_start_finds_the_fewest_and_asks_once(project, key):
    script = project.write(project.outside / "needs", '[ -n "$SHOP_URL" -a -n "$SHOP_REGION" ]')
    project.write("package.json", "{}")
    project.agent(**{key: [f"sh {script}"] if key == "checks" else f"sh {script}"})
    project.commit()
    said = project.run("--accept-failures", code=3).text
    assert 'env.keep = ["SHOP_REGION", "SHOP_URL"]' in said and not project.sessions
    child = project.at_terminal("--no-tui", "--max-tasks", "1")
    child.expect("Pass on SHOP_REGION, SHOP_URL")
    child.sendline("y")
    assert exit_code(child) == 4
    project.run()
    assert project.sessions == ["1/1", "2/1"]


def test_an_agents_code_is_not_tried_with_the_variables(project):
    project.agent(checks=[f"env >> {project.outside}/seen; echo needs SHOP_URL; false"])
    project.commit("work\n\nChecked-with: true")
    assert 'env.keep = ["SHOP_URL"]' in project.run(code=3).text
    assert "dummy" not in (project.outside / "seen").read_text()
