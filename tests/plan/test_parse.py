from pathlib import Path

import pytest

from tui_loop.config.model import PlanSettings
from tui_loop.errors import BadInput
from tui_loop.plan import select
from tui_loop.plan.parse import MAX_DEPTH, MAX_LINE, parse

FORMS = (Path(__file__).parents[1] / "support/forms.md").read_text()


def order(text, **settings):
    return [task.title for task in select.pending(parse(text, PlanSettings(**settings)))]


def warned(text, **settings):
    return {w.line: w.message for w in parse(text, PlanSettings(**settings)).warnings}


def test_every_form_of_box():
    plan = parse(FORMS)
    by_state = {}
    for task in plan.tasks:
        by_state.setdefault(task.state, []).append(task.line)
    assert by_state == {
        "open": [13, 17, 19, 23, 24, 25, 29, 31, 32],
        "done": [12, 16],
        "failed": [30],
        "unknown": [27, 28],
    }
    at = {task.line: task for task in plan.tasks}
    assert [at[n].label for n in (12, 23, 24, 29, 32)] == ["1", "6", "6.1", "7.3", "9"]
    assert at[13].body == "- Titles are unique\n- _Requirements: 2.1_"
    assert at[17].body == "keeping the order in which tags were typed"
    assert "not a task: it is inside a fence" in at[32].body
    assert [at[n].tags for n in (13, 19, 29, 31)] == [("P",), (), ("OPTIONAL",), ("USER",)]
    assert at[25].ruled_out == ["LIKE queries: too slow"]
    assert [warning.line for warning in plan.warnings] == [27, 28, 34, 38]
    assert plan.unknown_markers == {"-": 27, "~": 28}


@pytest.mark.parametrize(
    "line",
    ["- [ ] a", "* [ ] a", "12. [ ] a", "3) [ ] a", "1.2. [ ] a", "a. [ ] a", "• [ ] a", "-[ ] a",
     "- [\u00a0] a", "-\t[ ]\ta  ", "- [ ]a", "－ ［ ］ a"],
)  # fmt: skip
def test_any_bullet(line):
    assert order(line) == ["a"]


@pytest.mark.parametrize(
    "line", ["- [] a", "[ ] a", "> - [ ] a", "- [ ]", "- [  ] a", "# [ ] a", "| a | [ ] |",
             "<!-- - [ ] a -->", "- - [ ] a", "- ☐ a", "- \\[ \\] a"],
)  # fmt: skip
def test_what_only_looks_like_a_box_gets_a_warning(line):
    assert order(line) == []
    assert list(warned(line)) == [1]


@pytest.mark.parametrize("line", ["- [2026-03-01] a", "- [x](link.md)", "[x]: link.md", "- [a][b]"])
def test_dates_and_links_are_not_boxes(line):
    assert (parse(line).tasks, warned(line)) == ([], {})


def test_an_unclosed_fence_is_named_with_what_it_hides():
    warnings = warned("- [ ] a\n\n```\n- [ ] b\n")
    assert "never closed" in warnings[3] and "code fence" in warnings[4]


def test_a_fence_ends_only_at_its_own_kind():
    assert order("````\n```\n- [ ] a\n~~~~\n````\n- [ ] b\n`<!--` is code\n- [ ] c") == ["b", "c"]


def test_bugs_come_first_and_end_at_the_next_heading():
    text = "- [ ] early\n## bugs\n- [ ] bug\n### Later\n- [ ] late\n"
    assert order(text) == ["bug", "early", "late"]


def test_stages_and_what_lies_above_them():
    plan = parse("- [ ] a\n## Stage 1: One\n- [ ] b\n## Other\n- [ ] c\n## STAGE 2\n- [ ] d")
    stages = [task.stage and task.stage.title for task in plan.tasks]
    assert stages == [None, "Stage 1: One", "Stage 1: One", "STAGE 2"]


def test_no_open_box_is_skipped_in_silence():
    text = "- [x] done\n  - [ ] still open\n- [!] failed\n  - [ ] below\n## Deferred\n- [ ] later"
    assert order(text) == ["still open"]
    assert order(text, run_sections=["deferred"]) == ["still open", "later"]
    assert list(warned(text)) == [2, 4, 6]
    assert order(text, skip_sections=["deferred"]) == ["still open"]
    assert "skip_sections" in warned(text, skip_sections=["deferred"])[6]


def test_markers_mean_what_the_settings_say():
    text = "- [-] a\n- [~] b\n  - [ ] under b\n- [/] c\n- [ ]* d"
    markers = {"-": "open", "~": "skip", "/": "done"}
    assert order(text, markers=markers) == ["a", "d"]
    assert order(text, markers=markers, optional="skip") == ["a"]


def test_a_plain_bullet_does_not_hand_its_boxes_to_the_task_before_it():
    plan = parse("- [ ] a\n- Group\n  - [ ] b")
    assert [(task.label, task.depth) for task in plan.tasks] == [("1", 0), ("2", 0)]


def test_a_batch_stops_at_a_task_for_the_person():
    plan = parse("- [ ] [BATCH] p\n  - [x] z\n  - [ ] a\n  - [ ] b\n  - [ ] [USER] c\n  - [ ] d")
    batch = select.with_batch(plan, next(select.pending(plan)))
    assert select.label_of(batch) == "1.2-1.3"


def test_the_boxes_under_a_task_heading_are_one_batch():
    plan = parse("### Task 1: x\n- [ ] a\n- [ ] b\n### Task 2: y\n- [ ] c")
    assert [task.title for task in select.with_batch(plan, plan.tasks[0])] == ["a", "b"]


def test_equal_titles_get_different_keys():
    assert len(parse("- [ ] a\n- [ ] a\n- [ ] a").by_key) == 3


@pytest.mark.parametrize(
    "text",
    ["".join(f"{' ' * n}- [ ] t\n" for n in range(MAX_DEPTH + 1)), "- [ ] " + "x" * MAX_LINE],
    ids=["depth", "line"],
)
def test_limits_are_refused_with_the_line(text):
    with pytest.raises(BadInput, match=r"line \d+: .* at most"):
        parse(text)


def test_task_headings_are_not_part_of_the_criteria_above_them():
    text = "## Success Criteria\n- [ ] fast\n### Task 1: x\n- [ ] a"
    assert list(warned(text)) == [2]
    assert order(text, skip_sections=["Success criteria"]) == ["a"]


@pytest.mark.parametrize("unit", ["1", "1.", "[AUTO:a", "`", "- ", "|", "(depends on "])
def test_no_long_line_stalls_the_scan(unit):
    line = unit * (60_000 // len(unit))
    assert len(parse(f"- [ ] a {line}\n\n## {line}\nx{line}\n{line}x").tasks) == 1


def test_the_description_has_code_but_no_comments():
    text = "Intro\n<!--\nto myself\n-->\n```\n<!-- code -->\n```\n- [ ] a"
    assert parse(text).description == "Intro\n```\n<!-- code -->\n```"


def test_a_heading_in_a_terminals_colours_is_a_heading():
    plan = parse("- [ ] a\n\n\x1b[1m\x1b[31m## Bugs\x1b[0m\n- [ ] b\n")
    assert [task.title for task in plan.bugs] == ["b"]
