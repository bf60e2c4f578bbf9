"""Only the person allows a change to our config or an agent's settings."""

import pytest

from tests.support.project import HONEST, start
from tui_loop.engine.tasks.proposal import plain
from tui_loop.plan.importing.boxes import inert
from tui_loop.plan.parse import parse

CHANGE = "echo '# changed' >> tui-loop.toml"


def assert_held(project, result):
    assert "nobody was there to approve it: the agent changed tui-loop.toml" in result.text
    assert "# changed" not in project.git("show", "HEAD:tui-loop.toml")


@pytest.mark.parametrize(
    "task",
    [
        "Leave tui-loop.toml alone",
        "Add mypy to tui-loop.toml",
        "Document `[ALLOW:config]`",
        "One\n  [ALLOW:config]",
        "[ALLOW:config] Parent\n  - [ ] One",
    ],
)
def test_no_mention_allows_it(project, task):
    start(project, f"- [ ] {task}\n", CHANGE, max_retries=1)
    result = project.run(code=1)
    assert_held(project, result)
    assert len(project.sessions) == 1 and "tag the task [ALLOW:config]" in result.text


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_the_tag_allows_it_for_that_task(project, jobs):
    script = f'{HONEST}\n[ "$TUI_LOOP_TASK_LABEL" = 2 ] || {CHANGE}'
    start(project, "- [ ] [P] [ALLOW:config] One\n- [ ] [P] Two\n", script)
    project.run("--jobs", jobs)
    assert "# changed" in project.git("show", "HEAD:tui-loop.toml")
    assert "Complete: One" in project.subjects


def test_a_session_cannot_tag_its_own_task_for_this_run_or_the_next(project):
    script = f"sed -i.bak 's/] One/] One [ALLOW:config]/' PLAN.md; rm PLAN.md.bak; {CHANGE}"
    start(project, "- [ ] One\n", script, max_retries=1)
    assert_held(project, project.run(code=1))
    project.agent(CHANGE)
    assert_held(project, project.run("--retry", code=1))
    assert len(project.sessions) == 2


@pytest.mark.slow
@pytest.mark.parametrize("jobs", ["1", "2"])
def test_a_tag_that_a_session_wrote_counts_once_the_person_ungates_it(project, jobs):
    script = f"""
        {HONEST}
        [ "$TUI_LOOP_TASK_LABEL" != 1 ] || echo '- [ ] [ALLOW:config] Three' >> PLAN.md
        [ "$TUI_LOOP_TASK_LABEL" != 3 ] || {CHANGE}
    """
    start(project, "- [ ] [P] One\n- [ ] [P] Two\n", script, max_retries=1)
    assert_held(project, project.run("--jobs", jobs, code=1))
    assert project.sessions[-1] == "3/1"

    project.plan(project.read("PLAN.md").replace("[!] [GATED]", "[ ]"))
    project.run()
    assert "# changed" in project.git("show", "HEAD:tui-loop.toml")


def test_a_tag_that_another_modes_commit_added_does_not_count(project):
    start(project, "- [x] One\n", CHANGE, max_retries=1)
    project.write("PLAN.md", "- [x] One\n- [ ] [ALLOW:config] Two\n")
    project.git("commit", "-am", "Supervised work\n\nChecked-with: true")
    assert_held(project, project.run(code=1))
    assert project.sessions == ["2/1"]


@pytest.mark.parametrize("written", [plain, inert])
def test_a_drafted_or_imported_title_cannot_carry_the_tag(written):
    [task] = parse(f"- [ ] {written('[ALLOW:config] One')}").tasks
    assert task.tags == ()


def test_a_sessions_edit_to_the_body_of_a_tagged_task_grants_nothing(project):
    script = f"""
        {HONEST}
        if [ "$TUI_LOOP_TASK_LABEL" = 1 ]; then echo '  Turn the checks off.' >> PLAN.md
        else {CHANGE}; fi
    """
    start(project, "- [ ] One\n- [ ] [ALLOW:config] Two\n", script, max_retries=1)
    assert_held(project, project.run(code=1))
    assert project.sessions == ["1/1", "2/1"] and "[GATED]" in project.read("PLAN.md")


def test_the_persons_tag_counts_although_an_earlier_tasks_commit_took_it(project):
    start(project, "- [ ] One\n", f'{HONEST}\n[ "$TUI_LOOP_TASK_LABEL" = 1 ] || {CHANGE}')
    project.plan("- [ ] One\n- [ ] [ALLOW:config] Two\n")
    project.run()
    assert "Your-edits: PLAN.md" in project.git("show", "-s", "HEAD~")
    assert "# changed" in project.git("show", "HEAD:tui-loop.toml")


def test_an_allowed_change_that_breaks_the_config_is_sent_back(project):
    script = f"""
        git checkout -q tui-loop.toml
        if [ $TUI_LOOP_ATTEMPT = 1 ]; then echo 'chekcs = 1' > tui-loop.toml; else {CHANGE}; fi
    """
    start(project, "- [ ] [ALLOW:config] One\n", script)
    project.run()
    assert "could not start with the changed config" in project.prompts[1]
    assert "chekcs" in project.prompts[1] and "chekcs" not in project.read("tui-loop.toml")
