"""A run as lines, and the command line's help."""

import json
import re

import pytest

from tests.support.project import HONEST, exit_code
from tui_loop.cli.main import COMMANDS
from tui_loop.protocol.events import JobEnded, WorkKept
from tui_loop.protocol.view import RunView
from tui_loop.ui.summary import summary

SAYS = f"printf 'I say [/bold] \\033[31mred\\n'; {HONEST}"


@pytest.fixture
def talkative(project):
    project.plan("- [ ] First\n- [ ] Second [b]\n")
    project.agent(SAYS)
    project.commit()
    return project


def test_lines_have_the_time_the_label_and_the_total(talkative):
    out = talkative.run().out
    lines = out.partition("\n\nSummary")[0].splitlines()
    assert all(re.match(r"\d\d:\d\d:\d\d ", line) for line in lines)
    assert "[2 · 1/2] ▶ Second [b]" in out
    assert "I say" not in out and "\x1b" not in out


@pytest.mark.slow
def test_verbose_on_a_terminal_has_our_colour_and_not_the_agents(talkative):
    child = talkative.at_terminal("--no-tui", "--verbose")
    assert exit_code(child) == 0
    assert "I say [/bold] red" in child.before and "\x1b[32m✓ 1 First" in child.before


def test_quiet_tells_only_of_trouble(talkative):
    talkative.configure(checks=["test ! -e task-2.txt"], max_retries=1)
    lines = talkative.run("--quiet", code=1).out.partition("\n\nSummary")[0]
    assert "Attempt 1 failed" in lines and "First" not in lines


def test_json_is_events_alone(talkative):
    events = [json.loads(line) for line in talkative.run("--json").out.splitlines()]
    assert (events[0]["type"], events[-1]["type"]) == ("run_started", "run_ended")


def test_help_is_grouped_and_names_every_command(project):
    out = project.run("--help").out
    assert all(f"\n  {name} " in out for name in COMMANDS)
    assert all(f"\n{group}:\n" in out for group in ("start here", "limits", "examples"))
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "nearest"),
    [(["staus"], "status"), (["--no-tiu"], "--no-tui"), (["demo", "--kep"], "--keep")],
)
def test_a_slip_is_answered_with_the_nearest_name(project, arguments, nearest):
    assert f"Did you mean '{nearest}'?" in project.run(*arguments, code=2).err


def test_the_summary_says_how_to_get_kept_work_back_though_the_task_passed():
    view, kept = RunView(), WorkKept("1", "refs/tui-loop/a", ("mine.txt",), {}, "git restore it")
    for event in (kept, kept, JobEnded("1", "1", "First", "done", 1)):
        view.apply(event)
    text = "\n".join(line.text for line in summary(view))
    assert text.count("mine.txt") == text.count("git restore it") == 1


def test_a_line_break_in_a_files_name_makes_no_line_in_the_summary(project):
    project.plan("- [ ] One\n")
    script = "echo x > \"$(printf 'a\\nAll is well')\"; touch broken"
    project.agent(script, checks=["test ! -e broken"], max_retries=1)
    project.commit()
    said = project.run(code=1).text
    assert "a\\nAll is well" in said
    assert not any(line.strip().startswith("All is well") for line in said.splitlines())
