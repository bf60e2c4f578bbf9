"""What `init --ci` writes."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.forge.stories import INSTALLED, REAL_CLIS, team_of
from tests.support.forge.world import TOKEN

TOOLS = INSTALLED / "conda/bin"
NO_TOKEN = f"! env | grep -q {TOKEN}"


def with_an_issue(project, cli):
    team = team_of(project, *REAL_CLIS[cli])
    team.forge.add_issue(1, "greeting", labels=["tui-loop"])
    team.forge.team = lambda pull: pull.is_draft or team.forge.merge(pull)
    project.configure(checks=[NO_TOKEN], sandbox={"writable": [str(project.outside)]})
    project.run("init", "--ci", team.kind)
    project.commit()
    project.git("push")
    return team


def run(project, *words, **variables):
    env = project.env | variables
    done = subprocess.run(words, cwd=project.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.timeout(600)
def test_the_workflow_passes_actionlint_and_runs_under_act(project):
    team = with_an_issue(project, "newest-gh")
    shipped = Path(__file__).parents[2] / "action.yml"
    assert project.read(".github/actions/tui-loop/action.yml") == shipped.read_text()
    run(project, TOOLS / "actionlint")
    on_this_machine = "-P ubuntu-latest=-self-hosted --container-daemon-socket - --no-cache-server"
    words = ["schedule", *shlex.split(on_this_machine), "--secret", f"TUI_LOOP_TOKEN={TOKEN}"]
    run(project, TOOLS / "act", *words, ACT_DISABLE_VERSION_CHECK="1")
    assert [pull.state for pull in team.pulls] == ["merged"] and not team.forge.issues[1].is_open


def test_the_steps_of_the_pipeline_run_as_a_script(project):
    team = with_an_issue(project, "glab")
    jobs = yaml.safe_load(project.read(".gitlab/tui-loop.yml"))
    address = project.git("config", "remote.origin.url").removesuffix(".git")
    variables = {"CI_PROJECT_URL": address, "GITLAB_TOKEN": TOKEN, "CI_JOB_TOKEN": TOKEN}
    variables |= jobs[".tui-loop"]["variables"]

    def run_job(name, **more):
        script = "\n".join([*jobs[".tui-loop"]["before_script"], *jobs[name]["script"]])
        run(project, "sh", "-ec", script, **variables, **more)

    run_job("tui-loop-list")
    job = json.loads(project.read("tui-loop-issues.yml"))["issue"]
    assert job["parallel"] == {"matrix": [{"ISSUE": ["1"]}]}
    run_job(job["extends"], ISSUE="1")
    assert [pull.state for pull in team.pulls] == ["merged"]
