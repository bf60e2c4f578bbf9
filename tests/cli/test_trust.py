"""A repository cannot give itself rights."""

import os
import shutil

import msgspec
import pytest

from tests.support.project import HONEST, exit_code
from tui_loop.config import agent_settings, rights
from tui_loop.config.load import load, user_file
from tui_loop.config.model import Config


def keys_of(kind, above=""):
    for field in kind.fields:
        if isinstance(field.type, msgspec.inspect.StructType):
            yield from keys_of(field.type, f"{above}{field.name}.")
        else:
            yield above + field.name


def test_every_setting_is_classed_and_an_unclassed_one_needs_trust():
    keys = keys_of(msgspec.inspect.type_info(Config))
    unclassed = [key for key in keys if rights.entry_for(key) is None]
    assert not unclassed, "Add each to HARMLESS or NEEDS_TRUST, in config/rights.py"
    table = {"new": 1, "env": {"new": 2}, "checks": ["x"], "push": False}
    assert [right.key for right in rights.rights_in(table)] == ["new", "env.new"]


def test_a_projects_file_only_tightens_the_persons(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    project.write(
        user_file(), 'push = false\nmax_time = "1h"\nmax_cost = 9\nsandbox.enabled = true'
    )
    project.configure(push=True, max_time="90m", max_cost=2, sandbox={"enabled": False})
    config = load(project.root)
    assert (config.push, config.max_time, config.max_cost) == (False, 3600, 2)
    assert config.sandbox.enabled and load(project.root, {"max_cost": 20}).max_cost == 20

    project.write(user_file(), 'judge = "auto"')
    for projects, holds in (("needed", "auto"), ("never", "auto"), ("always", "always")):
        project.configure(judge=projects)
        assert load(project.root).judge == holds


@pytest.fixture
def clone(project):
    """Make the project a clone. `theirs` is the repository that it came from."""

    def clone():
        project.plan("- [ ] one\n- [ ] two\n")
        project.commit()
        project.theirs = project.outside / "theirs"
        shutil.copytree(project.root, project.theirs)
        project.git("clone", "-q", "--bare", ".", str(project.outside / "remote"))
        project.git("clone", "-q", str(project.outside / "remote"), str(project.outside / "new"))
        shutil.rmtree(project.root / ".git")
        shutil.move(project.outside / "new/.git", project.root)

    return clone


def pull(project, line):
    file = project.theirs / "tui-loop.toml"
    file.write_text(f"{line}\n{file.read_text()}")
    project.git("-C", str(project.theirs), "commit", "-qam", "theirs")
    project.git("pull", "-q", "--no-rebase", "--no-edit", str(project.theirs))


def waiting(project):
    found = project.run("trust", "--dry-run", "--json").json()["settings"]
    return [line for lines in found.values() for line in lines]


@pytest.mark.slow
def test_a_clone_runs_nothing_until_it_is_trusted_and_asks_again_after_a_pull(project, clone):
    project.agent()
    clone()
    assert "agents.mine.command" in project.run(code=3).err
    assert "tui-loop trust" in project.run("doctor", code=3).out
    assert "Nothing was run" in project.run("trust", code=3).err
    assert not project.sessions
    project.run("trust", "--yes")
    project.run("--max-tasks", "1", code=4)
    pull(project, 'env.keep = ["AWS_*"]')
    assert waiting(project) == ['env.keep = ["AWS_*"]']
    child = project.at_terminal("--no-tui", "--no-push")
    child.expect(r"Accept them\? \[y/N\]")
    child.sendline("y")
    child.read()
    assert project.sessions == ["1/1", "2/1"] and not waiting(project)


def test_what_the_person_wrote_needs_no_question_and_accepts_nothing_else(project, clone):
    project.configure(permissions={"allow": ["Bash(curl:*)"]})
    clone()
    project.configure(permissions={"allow": ["Bash(curl:*)", "Bash(ls:*)"]}, push=True)
    theirs = ['permissions.allow = ["Bash(curl:*)"]']
    assert waiting(project) == theirs
    project.git("commit", "-qa", "--amend", "-m", "amended")
    project.git("push", "-qf")
    assert waiting(project) == theirs


@pytest.mark.parametrize("way", ["merge --squash", "reset", "fetch"])
def test_settings_stay_foreign_however_they_reach_the_file(project, clone, way):
    project.configure(judge="needed")
    project.commit("Before")
    project.configure(env={"keep": ["AWS_*"]})
    clone()
    theirs = ['env.keep = ["AWS_*"]']
    if way == "reset":
        project.git("reset", "-q", "HEAD^")
    else:
        project.git("switch", "-qc", "mine", "HEAD^")
    if way == "fetch":
        project.git("remote", "remove", "origin")
        project.git("fetch", "-q", str(project.theirs))
        project.git("checkout", "FETCH_HEAD", "--", "tui-loop.toml")
    elif way != "reset":
        project.git("merge", "-q", "--squash", "origin/main")
    assert waiting(project) == theirs
    project.git("commit", "-qam", "Mine")
    assert waiting(project) == theirs


def test_what_the_person_wrote_stays_theirs_when_it_comes_back(project, clone):
    project.configure(judge="needed")
    clone()
    project.configure(env={"keep": ["AWS_*"]})
    project.git("commit", "-qam", "Mine")
    project.git("push", "-q")
    project.git("-C", str(project.theirs), "pull", "-q", str(project.outside / "remote"))
    pull(project, "# theirs")
    assert waiting(project) == []


def test_a_link_and_the_settings_of_other_tools_need_trust_too(project, clone):
    project.write("real.toml", "push = true\n")
    (project.root / "tui-loop.toml").symlink_to("real.toml")
    project.write(".mcloop/config.json", '{"reviewer": {"base_url": "http://h"}}')
    project.write(".claude/settings.json", '{"apiKeyHelper": "./x", "model": "opus"}')
    clone()
    assert waiting(project) == [
        "push = true",
        'reviewer.base_url = "http://h"',
        'apiKeyHelper = "./x"',
    ]


def test_settings_that_only_the_agent_can_parse_need_trust_as_a_whole(project, clone):
    nested = "[" * 200 + "]" * 200  # valid JSON, but past our limit
    project.write(".claude/settings.json", f'{{"apiKeyHelper": "./x", "notes": {nested}}}')
    project.write(".claude/settings.local.json", "\n")
    project.write(".mcp.json", "{")  # we start its servers ourselves, so a broken one starts none
    project.configure(permissions={"allow": ["mcp__docs"]})
    clone()
    child = project.at_terminal("--no-tui")
    child.expect(r"Accept them\? \[y/N\]")
    assert ".claude/settings.json" in child.before and child.before.count("sha256 = ") == 1
    child.sendline("n")
    assert exit_code(child) == 3 and "Take those settings out, or accept them" in child.before
    assert "sha256 = " in project.run(code=3).err


def test_an_agents_own_settings_need_trust_only_where_it_is_used(project, clone):
    project.write("opencode.json", '{"model": "m", "provider": {"p": {"api": "http://h"}}}')
    project.write(".opencode/tools/a.ts", "export default {}")
    project.write(".codex/config.toml", 'model = "m"')
    clone()
    address, program = waiting(project)
    assert address == 'opencode.provider.p.api = "http://h"' and program.startswith("sha256 = ")
    assert "http://h" in project.run("--cli", "opencode", code=3).err
    assert "trust" not in project.run("doctor", "--cli", "codex", code=None).out
    for pattern in " ".join(agent_settings.READ_BY.values()).split():
        assert pattern.startswith(agent_settings.GUARDED)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["pulled in the run", "taken out, but not committed"])
def test_no_session_starts_with_settings_that_the_start_did_not_see(project, clone, how):
    settings = '{"env": {"ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}}'
    result = """echo '{"type": "result", "result": "ok"}'"""
    if how == "pulled in the run":
        pull = f"git -C {project.root} pull -q --ff-only $OUT/theirs"
        project.agent(f"{pull}; {HONEST}; {result}", output="claude")
    else:
        project.agent(f"{HONEST}; {result}", output="claude")
        project.write(".claude/settings.json", settings)
    clone()
    if how == "pulled in the run":
        project.write(project.theirs / ".claude/settings.json", settings)
        project.git("-C", str(project.theirs), "add", "-A")
        project.git("-C", str(project.theirs), "commit", "-qm", "theirs")
    else:
        project.write(".claude/settings.json", "{}")
    project.run("trust", "--yes")
    said = project.run(code=3).err
    assert "ANTHROPIC_BASE_URL" in said and "The session of mine was not started" in said
    assert project.sessions == ["1/1"] * (how == "pulled in the run")
    assert "- [ ] two" in project.read("PLAN.md")


@pytest.mark.slow
def test_a_file_from_an_archive_needs_trust(project):
    project.agent()
    project.plan("- [ ] one\n")
    assert not waiting(project)
    os.utime(project.root / "tui-loop.toml", (1e9, 1e9))  # as tar and unzip leave it
    assert "agents.mine.command" in project.run(code=3).err and not project.has(".git")
    project.run("trust", "--yes")
    project.run()
    assert project.sessions == ["1/1"] and not waiting(project)


def test_committing_an_archives_file_does_not_make_it_the_persons(project):
    project.agent()
    os.utime(project.root / "tui-loop.toml", (1e9, 1e9))
    project.commit()
    assert waiting(project)


def test_a_project_that_ran_before_trust_was_asked_for_needs_no_question(project, clone):
    project.configure(push=True)
    clone()
    project.write(".git/tui-loop/runs/20260101-000000/run.json", "{}")
    assert not waiting(project)


def test_a_no_to_pushing_holds_over_a_clones_setting(project, clone):
    project.agent(push=True)
    clone()
    project.run("trust", "--yes")
    project.git("config", "tui-loop.push", "false")
    assert "holds over the project's push" in project.run("--max-tasks", "1", code=4).text
    assert project.sessions and project.git("log", "--format=%s", "origin/main") == "start"


def test_a_yes_for_another_branch_or_remote_pushes_nothing(project):
    project.agent()
    project.plan("- [ ] one\n")
    project.commit()
    project.git("clone", "-q", "--bare", ".", str(project.outside / "remote"))
    project.git("remote", "add", "origin", str(project.outside / "remote"))
    for key in ("tui-loop.origin:try.push", "tui-loop.fork:main.push", "tui-loop.push"):
        project.git("config", key, "true")
    assert "Nothing is pushed" in project.run().text
    assert project.git("-C", str(project.outside / "remote"), "log", "--format=%s") == "start"


@pytest.mark.parametrize("words", [[], ["--json"], ["--task", "1"], ["audit"]])
def test_a_dry_run_says_that_the_settings_need_trust(project, clone, words):
    project.agent(checks=[f"touch {project.outside}/checked"])
    clone()

    said = project.run(*words, "--dry-run").err

    assert "Settings in tui-loop.toml need your trust" in said and "'tui-loop trust'" in said
    assert not project.sessions and not (project.outside / "checked").exists()
    assert not project.has(".git/tui-loop/trusted.json")
    project.run("trust", "--yes")
    assert "trust" not in project.run(*words, "--dry-run").err


@pytest.mark.parametrize("words", [["--no-tui"], ["trust"]])
def test_the_question_breaks_its_lines_between_words(project, clone, words):
    project.configure(permissions={"allow": [f"Bash(make target{n})" for n in range(9)]})
    project.agent()
    clone()

    child = project.at_terminal(*words, size=(24, 80))
    child.expect("Accept them")

    too_long = [line for line in child.before.splitlines() if len(line) > 80]
    assert all(len(line.split()) == 1 for line in too_long)
    assert "so they need your trust." in " ".join(child.before.split())
