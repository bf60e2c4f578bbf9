import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_dry_run_lists_every_box_and_touches_nothing(project):
    project.plan("Intro\n## Stage 1: A\n- [ ] [BATCH] p\n  - [x] a\n  - [ ] b\n    more\n- [-] c")
    data = project.run("--dry-run", "--json").json()
    assert data["tasks"][2] == {
        "label": "1.2",
        "line": 5,
        "state": "open",
        "title": "b",
        "body": "more",
        "tags": [],
        "stage": "Stage 1: A",
        "depth": 1,
    }
    assert [task["state"] for task in data["tasks"]] == ["open", "done", "open", "unknown"]
    assert (data["next"], [w["line"] for w in data["warnings"]]) == ("1.2", [7])
    assert "UNCHECKED" in project.run("--dry-run").out
    assert [path.name for path in project.root.iterdir()] == ["PLAN.md"]


@pytest.mark.parametrize(
    ("plan", "arguments", "code", "said"),
    [
        (None, [], 2, "tui-loop init"),
        ("Only prose.\n- [] almost", [], 2, "has no tasks"),
        ("- [ ] a", ["--file", "."], 2, "cannot be read"),
        ("- [ ] a", ["--cli", "claud"], 2, "Did you mean 'claude'"),
        ("- [ ] a\n- [ ] [CLI:nope] b", ["--dry-run"], 2, "line 2: There is no agent 'nope'"),
        ("- [ ] a", ["audit", "--watch"], 2, "does not apply to audit"),
        ("- [ ] a", ["--max-retries", "0"], 2, "at least 1"),
        ("- [ ] a", ["--max-time", "soon"], 2, "max_time"),
        ("- [ ] a", ["--cli", "absent"], 3, "'no-such-agent' was not found"),
    ],
)
def test_bad_input_names_the_cause(project, plan, arguments, code, said):
    project.configure(agents={"absent": {"command": ["no-such-agent"]}})
    if plan:
        project.plan(plan)
    assert said in project.run(*arguments, code=code).err
    assert code == 3 or not project.has(".git")


def test_a_home_folder_is_not_made_a_repository(project):
    project.write(project.home / "PLAN.md", "- [ ] a")
    assert "project's own folder" in project.run(cwd=project.home, code=3).err
    assert not (project.home / ".git").exists()


def test_init_writes_what_runs_and_overwrites_nothing(project):
    project.write("go.mod", "")
    project.run("init")
    assert "go test ./..." in project.read("tui-loop.toml")
    assert project.run("--dry-run", "--json").json()["warnings"] == []
    project.plan("- [ ] mine")
    assert "Kept" in project.run("init").out and project.read("PLAN.md") == "- [ ] mine"


@pytest.mark.slow
def test_the_demo_runs_from_a_wheel_outside_the_checkout(project, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("tui_loop", "hooks"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(source.glob("dist/*.whl")), site, "zip")
    shipped = {path.relative_to(site) for path in site.glob("tui_loop/**/*")}
    assert shipped == {path.relative_to(source) for path in source.glob("tui_loop/**/*")}

    # With -S the editable install is out of sight, and only its dependencies are on the path.
    env = project.env | {"PYTHONPATH": f"{site}:{sysconfig.get_path('purelib')}"}
    command = [sys.executable, "-S", "-m", "tui_loop", "demo"]
    done = subprocess.run(
        command, cwd=project.root, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    for shown in ("scripted", "1.2", "Attempt 1 failed", "git tag", "All tasks are done"):
        assert shown in done.stdout
    hyphens = done.stdout.partition("▶ Keep hyphenated")[2].partition("▶")[0]
    assert "The judge refused" in hyphens and ", proven)" in hyphens
    half_done = done.stdout.partition("▶ Read a file")[2].partition("▶")[0]
    assert "It is half done" in half_done and "The judge approved" in half_done
