"""Each key that changes a run, pressed on a real repository."""

import pytest

from tests.support.attaching import release
from tests.support.live import until
from tests.support.pilot import watching
from tests.support.project import HONEST

# The first session hangs with work in the tree; every later one finishes.
HANGS_ONCE = f"""
if [ ! -e "$OUT/hung" ]; then
    touch "$OUT/hung"; echo half-done > draft.txt; echo thinking hard
    until [ -e "$OUT/go" ]; do sleep 0.05; done
fi
{HONEST}
"""


@pytest.fixture
def hanging(project):
    project.plan("- [ ] First\n- [ ] Second\n")
    project.agent(HANGS_ONCE)
    project.commit()
    return project


@pytest.fixture
def failing(project):
    project.plan("- [ ] First\n- [ ] Second\n")
    passes = f"test ! -e task-1.txt || test -e {project.outside}/fixed"
    check = f"{passes} || {{ echo the reason is [/bold] this; exit 1; }}"
    project.agent(checks=[check], max_retries=1)
    project.commit()
    return project


@pytest.mark.slow
async def test_retry_stops_a_live_session_only_after_y(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("r")
        await person.sees("Stop 1?")
        await person.press("n")
        drafts = list(hanging.home.glob(".local/state/tui-loop/**/work-1/project/draft.txt"))
        assert drafts and hanging.sessions == ["1/1"]
        await person.press("r", "y")
        assert (await person.ending()).code == 0
    assert hanging.sessions == ["1/1", "1/1", "2/1"]
    assert hanging.git("show", f"{hanging.kept[0]}:draft.txt") == "half-done"
    assert not hanging.has("draft.txt")


@pytest.mark.slow
async def test_skip_keeps_the_work_and_goes_on(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("s", "y")
        await person.sees("Summary", "Remaining: 1 of 2")
    assert hanging.read("PLAN.md") == "- [!] First\n- [x] Second\n"
    assert hanging.git("show", f"{hanging.kept[0]}:draft.txt") == "half-done"


@pytest.mark.slow
async def test_describe_rules_the_approach_out(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("d", *"no sq", "escape", "d", "l", "enter")  # the text is kept
        await person.sees("Stop 1?")
        await person.press("y")
        await person.ending()
    assert "[RULEDOUT] no sql" in hanging.read("PLAN.md")
    assert "no sql" in hanging.prompts[1]


@pytest.mark.slow
async def test_a_failure_waits_and_is_retried_without_a_restart(failing):
    async with watching(failing) as person:
        await person.sees("failed · needs you", "r Retry")
        assert failing.read("PLAN.md").startswith("- [!] First")
        await person.press("o")
        await person.sees("esc close", "the reason is [/bold] this")
        await person.press("escape", "v")
        await person.sees("kept on refs/tui-loop/", "+First")
        (failing.outside / "fixed").touch()
        await person.press("escape", "r")
        await person.sees("Summary", "All tasks are done")
        await person.press("q")
        assert person.app.return_code == 0
    assert failing.read("PLAN.md") == "- [x] First\n- [x] Second\n"


async def test_quitting_at_a_failure_is_exit_1(failing):
    async with watching(failing) as person:
        await person.sees("failed · needs you")
        await person.press("q")
        assert (await person.ending()).code == 1


async def test_quit_is_confirmed_while_work_runs(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("q")
        await person.sees("Quit while work is running?")
        await person.press("escape")
        assert not person.run.stopping
        await person.press("q", "y")
        assert (await person.ending()).code == 4
        await until(lambda: person.app.return_code == 0)
    assert hanging.kept and not hanging.has("draft.txt")


@pytest.mark.slow
async def test_pause_message_and_add(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("p", "m", *"be terse", "enter")
        await person.press("+", *"Third", "enter")
        await person.sees("then pause", "3 Third")
        release(hanging)
        await person.sees(" paused ", "p go on")
        assert hanging.sessions == ["1/1"]
        await person.press("p")
        await person.ending()
    assert "be terse" in hanging.prompts[1] and "be terse" not in hanging.prompts[2]
    assert hanging.git("show", "HEAD:PLAN.md").endswith("- [x] Third")


async def test_keys_act_on_the_selected_task(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("x")
        await person.sees("1 is running")
        for key, box in (("s", "!"), ("r", " "), ("x", "x")):
            await person.press("down", key)
            assert hanging.read("PLAN.md") == f"- [ ] First\n- [{box}] Second\n"
        release(hanging)
        assert (await person.ending()).code == 0
    assert hanging.sessions == ["1/1"]


@pytest.mark.slow
async def test_diff_prompt_and_log_live_then_from_an_earlier_run(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        for key, words in (("v", "+half-done"), ("i", "First"), ("l", "thinking hard")):
            await person.press(key)
            await person.sees("esc close", words)
            await person.press("escape")
        hanging.plan("- [ ] First\n- [ ] Second\n- [ ] From an editor\n")
        await person.sees("3 From an editor")
        release(hanging)
        await person.ending()
    commit = hanging.git("log", "-1", "--format=%h", "--abbrev=7", "--", "draft.txt")
    async with watching(hanging) as person:
        await person.sees("Summary")
        await person.press("escape", "home")
        await person.sees("Run of", "attempt 1  passed", commit, "thinking hard", "✓ true")
        await person.press("v")
        await person.sees(f"commit {commit}", "+half-done")


@pytest.mark.parametrize(("key", "tags"), [("y", "one"), ("a", "one"), ("n", "")])
async def test_approval_keys(project, key, tags):
    project.plan("- [ ] Tag\n")
    steps = [{"shell": "git tag one"}, {"write": "a.txt", "content": "a"}]
    project.scripted_claude([{"match": "Tag", "steps": steps}], max_retries=1)
    project.commit()
    async with watching(project) as person:
        await person.sees("needs you", "1 waiting", "git tag one", "Why:", "deny in")
        assert person.app.title.startswith("needs you")
        await person.answers(key)
        await until(lambda: project.events("job_ended"))
    assert project.git("tag") == tags
    option = {"y": "approve", "a": "allow", "n": "deny"}[key]
    assert project.events("answered")[0]["answer"]["option"] == option


@pytest.mark.slow
async def test_a_user_task_can_be_put_off_and_answered_with_text(project):
    project.plan("- [ ] [USER] Look at it\n")
    project.agent()
    project.commit()
    async with watching(project) as person:
        await person.sees("Your task · 1")
        await person.answers("escape")
        await person.sees("w Answer")
        await person.press("w", "o", *"blue", "enter")
        assert (await person.ending()).code == 0
    assert "blue" in project.git("log", "-1", "--format=%b")


@pytest.mark.slow
async def test_ctrl_c_stops_and_the_next_run_offers_to_resume(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        await person.press("ctrl+c")
        assert (await person.ending()).code == 130
    async with watching(hanging) as person:
        await person.sees("Resume · 1", "r Retry", "thinking hard")
        await person.answers("s")
        await person.ending()
    assert hanging.read("PLAN.md") == "- [!] First\n- [x] Second\n"


@pytest.mark.slow
async def test_a_rebound_key_the_palette_and_the_mouse(hanging):
    async with watching(hanging, screen={"keys": {"pause": "s"}}) as person:
        await person.sees("thinking hard", "s pause")
        await person.press("s")
        assert person.run.paused
        await person.clicks("s go on")
        await until(lambda: not person.run.paused)
        await person.clicks("2 Second")
        await person.press("ctrl+p", *"skip")
        await until(lambda: "Retry the" not in person.text and "Skip the" in person.text)
        await person.press("enter")
        await until(lambda: "[!] Second" in hanging.read("PLAN.md"))


async def test_a_fault_in_the_screen_is_reported(hanging):
    with pytest.raises(ZeroDivisionError):
        async with watching(hanging) as person:
            await person.sees("thinking hard")
            person.app.call_later(lambda: 1 / 0)
            await until(lambda: person.app.fault)
    assert "ZeroDivisionError" in (person.run.record.folder / "crash.txt").read_text()
    assert str(person.run.record.folder / "crash.txt") in person.app.fault


@pytest.mark.slow
async def test_a_key_whose_file_is_gone_says_so_and_the_run_goes_on(hanging):
    async with watching(hanging) as person:
        await person.sees("thinking hard")
        (prompt,) = hanging.root.glob(".git/tui-loop/runs/**/*.prompt.md")
        prompt.unlink()
        await person.press("i")
        await person.sees("The prompt cannot be read: No such file")
        (draft,) = hanging.home.glob(".local/state/tui-loop/**/work-1/project/draft.txt")
        moved = draft.parent.rename(hanging.outside / "moved")
        await person.press("v")
        await person.sees("The diff cannot be read")
        moved.rename(draft.parent)
        release(hanging)
        assert (await person.ending()).code == 0
