"""Which boxes share a session, which are criteria, and which are a person's or the checks'."""

import textwrap

import pytest

from tui_loop.config.model import Config, PlanSettings
from tui_loop.plan import select
from tui_loop.plan.outlook import outlook
from tui_loop.plan.parse import parse


def read(text, **settings):
    """`*` at a line's start is an open box, and `*x` a ticked one."""
    lines = textwrap.dedent(text).strip("\n").split("\n")
    boxes = (
        line.replace("*x ", "- [x] ", 1).replace("* ", "- [ ] ", 1)
        if line.lstrip().startswith(("* ", "*x "))
        else line
        for line in lines
    )
    return parse("\n".join(boxes), PlanSettings(**settings))


def sessions(plan):
    """Each session's labels: a criterion in brackets, `!` for a person's, `=` for the checks'."""

    def shown(boxes):
        mark = "!" * boxes[0].is_for_the_person + "=" * select.needs_only_checks(boxes, ["pytest"])
        return mark + " ".join(f"({b.label})" if b.criterion_of else b.label for b in boxes)

    return " | ".join(map(shown, select.sessions(plan)))


CASES = {
    "a numbered task with steps of its own": (
        "* 1. Loans\n  - Add a table\n  - Add fees\n* 1.1 Routes\n* 2. Shelf\n  Books\n* 2.1 List",
        "1.1 | 2.1",
    ),
    "numbered steps under a task's heading of any level": (
        "## Task 1: A\n* **Step 1: Write**\n* **Step 2: Commit**\n## Task 2: B\n* Write\n* Ship",
        "1 2 | 3 | 4",
    ),
    "a numbered task that sums up its parts": (
        "* 1. Ship\n  - Test\n  - Document\n* 1.1 Test\n* 1.2 Document\n* 2. Rest",
        "1.1 1.2 | 2",
    ),
    "a numbered task with steps, whose parts are done": (
        "* 1. Loans\n  - Add a table\n  - Add fees\n*x 1.1 Routes",
        "1",
    ),
    "a numbered task with steps, whose part is a person's": (
        "* 1. Loans\n  - Add a table\n  - Add fees\n* 1.1 [USER] Try it",
        "1 | !1.1",
    ),
    "a parent that names a manual list": ("* 4 Manual validation checklist\n  * Keys work", "1.1"),
    "a bug fix of several phases": (
        """
        ## Find it
        * Write bug condition tests
          - Each one fails on unfixed code
        ## Fix it
        * Server
        ## And
        * Client
        * Verify the exploration tests now pass
        * Docs
        """,
        "1 2 3 4 | 5",
    ),
    "criteria in other languages": (
        "## A\n* a\n### 验收标准\n* b\n## B\n* c\n**Criterios de aceptación:**\n* d",
        "1 (2) | 3 (4)",
    ),
    "a legend": ("* T1 [P] a\n## Notes\n- [P] tasks = different files", "1"),
    "spec-kit": (
        """
        ## Phase 3: User Story 1
        ### Tests for User Story 1 (OPTIONAL) ⚠️
        * T010 [P] Contract test
        * T011 [P] Integration test
        ### Implementation for User Story 1
        * T012 [P] Model
        * T013 Service (depends on T012)
        ## Phase 4: Polish
        * T014 Docs
        """,
        "1 2 3 4 | 5",
    ),
    "Conductor": (
        """
        ## Phase 1
        * Task: Write failing tests for the door
            * Add a case
            * Run the tests and ensure they fail.
        * Task: Implement the door
        * Task: Implement its hinge
        * Task: Tidy up
        * Task: Conductor - User Manual Verification 'Phase 1' (Protocol in workflow.md)
        """,
        "1.1 1.2 2 3 | 4 | !5",
    ),
    "Conductor's plain tests": (
        "* Task: Write unit tests for a\n* Task: Implement a\n* Task: Write tests for b\n"
        "* Task: Implement b",
        "1 2 | 3 4",
    ),
    "tests after the code": (
        "* Task: Implement a\n* Task: Write tests for a\n* Task: Implement b",
        "1 | 2 | 3",
    ),
    "free words group nothing": (
        "* Write failing tests\n* Implement it\n* Create `jobs/` directory\n* Commit",
        "1 | 2 | 3 | 4",
    ),
    "the tag": ("* [RED] Pin the format\n* [RED] Pin more\n* Change it\n* Docs", "1 2 3 | 4"),
    "a person between red and green": ("* [RED] a\n* [USER] Approve\n* b", "1 3 | !2"),
    "what the group needs comes first": ("* [RED] a\n* b (depends on 3)\n* c", "3 | 1 2"),
    "criteria under a task": (
        "* a\n  **Acceptance criteria:**\n  * x\n  * y\n* b\n  - **Done when**\n    * z",
        "1 (1.1) (1.2) | 2 (2.1)",
    ),
    "a label that is not indented": (
        "* a\n\n**Done when:**\n* x\n* y\n\n* b\n\n**Done when:**\n* z",
        "1 (2) (3) | 4 (5)",
    ),
    "a phase's criteria go with its last task": (
        "## Phase 1\n* a\n* b\n### Done when\n* x\n## Phase 2\n* c",
        "1 | 2 (3) | 4",
    ),
    "criteria whose tasks are ticked": ("## Phase 1\n*x a\n### Done when\n* x\n* y", "(2) (3)"),
    "criteria of a failed task": ("- [!] a\n## Acceptance criteria\n* x", ""),
    "phases with only criteria": (
        "### Phase 1\n**Success Criteria:**\n* x\n* y\n### Phase 2\n**Success Criteria:**\n* z",
        "(1) (2) | (3)",
    ),
    "criteria beside their headings": (
        "## Story 1\n## Acceptance criteria\n* x\n## Story 2\n## Acceptance criteria\n* y",
        "(1) | (2)",
    ),
    "one ticket": (
        "## Description\nA theme.\n## Acceptance Criteria\n* x\n## Definition of Done\n* y",
        "(1) (2)",
    ),
    "automated and manual criteria": (
        "## Phase 1\n### Success Criteria:\n#### Automated Verification:\n* x\n"
        "#### Manual Verification:\n* y",
        "(1) (2)",
    ),
    "a heading does not make a box the person's": ("* a\n## Manual testing\n* b", "1 | 2"),
    "tasks that are headings": (
        """
        ## Phase 1
        ### [x] Step: Design
        * left open
        ### [ ] Step: Build
        Text.
        #### Acceptance criteria
        * x
        #### Out of scope
        * y
        ### [ ] Task 3: Ship
        * a
        * b
        ### Notes
        * c
        ## [ ] Phase 2
        ### - [ ] d
        ### [A] e
        """,
        "2 (2.1) | 3.1 3.2 | 4 | 5.1",
    ),
    "Conductor's steps under a ticked task": (
        "*x Task: a\n  * b\n  * [TASK] c\n*x d\n  * e",
        "1.2 | 2.1",
    ),
    "criteria above the tasks": ("## Success criteria\n* x\n## Tasks\n* a\n* b", "2 | 3 (1)"),
    "work under Verification": ("* a\n## Verification\n* Send a code\n* It starts", "1 | 2 | 3"),
    "a numbered group of tasks": ("* a\n## 5. Verification\n* 5.1 It starts", "1 | 2"),
    "the tag for a task": ("* a\n## Done when\n* [TASK] x\n* [TASK] Manually test", "1 | 2 | 3"),
    "Kiro's checkpoints": (
        """
        * 1. Loans
          - _Requirements: 1.1_
        * 2. Checkpoint - Ensure all tests pass
          - Ensure all tests pass, ask the user if questions arise.
        * 3. Checkpoint - Ensure all tests pass
          - Then fix the README.
        * 4. Checkpoint - Ensure all e2e tests pass
        * 5. [TASK] Checkpoint - Ensure all tests pass
        * 6. Final checkpoint - Make sure all tests are passing
        * 7. Run the tests
        """,
        "1 | =2 | 3 | 4 | 5 | =6 | 7",
    ),
    "flat numbers": (
        "* 1. a\n  - note\n* 1.1 b\n* 1.2 c\n* 1.2.1 d\n* 2. e\n* 3.1 f",
        "1.1 | 1.2.1 | 2 | 3",
    ),
    "headings with ids, and only criteria": (
        "## Phase 0\n*x a\n## Phase 1\n### T001: Shelf\n**Acceptance**:\n* x\n* y\n"
        "### T002: Door\n**Acceptance**:\n* z",
        "(2) (3) | (4)",
    ),
    "a parent with work of its own": (
        "* 1. Set up\n  - Add tsconfig\n* 1.1 Write a test\n* 1.2 Write unit tests\n"
        "* 2. Tests\n  - For all\n* 2.1 Write a test\n* 2.2 Write more tests",
        "1.1 1.2 | 2.1 | 2.2",
    ),
    "Kiro's bug fix": (
        """
        * 1. Write bug condition exploration test
          - This test **MUST FAIL** on unfixed code
        * 2. Write preservation tests
        * 3. Fix the total
          * 3.1 Round once
          * 3.2 Verify the exploration test now passes
        * 4. Write login tests
          - Login should fail on a wrong password
        * 5. Docs
        """,
        "1 2 3.1 3.2 | 4 | 5",
    ),
    "other languages": (
        "### Aufgabe 1: a\n* a\n* b\n### 任务 2：b\n* c\n* d\n### Fase 3: c\n* e\n* f",
        "1 2 | 3 4 | 5 | 6",
    ),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_sessions(text, expected):
    plan = read(text)
    assert plan.faults == []
    assert sessions(plan) == expected


@pytest.mark.parametrize(
    ("text", "line", "said"),
    [
        ("* a\n* [RED] b", 2, "no later task makes them pass"),
        ("## Success criteria\n* x\n## Tasks\n* a", 2, "[TASK]"),
        ("* a\n**Done when:**\n* x\n\n* b", 5, "remove the blank line"),
        ("<task><name>a</name></task>\n<verification>\n* x", 3, "tui-loop import"),
        ("## Step 1\n## Step 2\n## Done when\n* x", 4, "tui-loop import"),
        ("* T168 Add logging (SKIPPED - not for the MVP)", 1, "tag it [TASK]"),
        ("* ~~Add logging~~", 1, "tag it [TASK]"),
        ("* a\n\x1b[32m- [ ] pasted\x1b[0m", 2, "not a task"),
        ("* **Reload.** (Deferred - no longer needed)", 1, "tag it [TASK]"),
        ("*x Task: a\n  * b", 2, "a step of the ticked task 1"),
        ("* [ALLOW:config] a\n  * b", 1, "does not cover subtasks"),
        ("* Add dark mode\n  * [USER] Look at it", 1, "no agent gets this task"),
        ("## Deferred loading\n* a", 2, "it will run"),
        ("* a\n## Notes\n**Done when:**\n* x", 4, "go to the whole plan"),
        ("* a [accept: coverage]", 1, "measures no coverage"),
    ],
)
def test_what_is_in_doubt_gets_a_warning_with_its_hint(text, line, said):
    [warning] = read(text).warnings
    assert warning.line == line and said in warning.message


def test_a_box_that_is_tagged_as_a_task_gets_no_warning_that_it_will_run():
    assert read("## Deferred loading\n* [TASK] a\n  * b").warnings == []


def test_tests_that_end_their_phase_are_not_joined_to_the_next_phase():
    text = "## Phase 6\n### Tests for User Story 4\n* T016 Run them\n## Phase 7\n* T017 Polish"
    assert [task.group for task in read(text).tasks] == [None, None]


@pytest.mark.parametrize("name", ["a legend", "spec-kit", "one ticket", "criteria under a task"])
def test_a_clear_plan_gets_no_warning(name):
    assert read(CASES[name][0]).warnings == []


@pytest.mark.parametrize(
    "title",
    ["Add a state (SKIPPED, DONE)", "Load (deferred) scripts", "Render ~~text~~ as struck out"],
)
def test_titles_that_only_sound_doubtful(title):
    assert read(f"* {title}").warnings == []


@pytest.mark.parametrize(
    ("text", "name", "state"),
    [
        ("- [-] 1. a", "/p/.kiro/specs/loans/tasks.md", "open"),
        ("- [~] Task: a", "plan.md", "open"),
        ("- [-] Task: a", "plan.md", "unknown"),
        ("- [~] a", "plan.md", "unknown"),
    ],
)
def test_a_started_task_is_open_where_its_tool_is_known(text, name, state):
    plan = parse(text, name=name)
    assert plan.tasks[0].state == state and len(plan.warnings) == 1
    said = PlanSettings(markers={"-": "done", "~": "done"})
    assert parse(text, said, name).tasks[0].state == "done"


def test_on_request_a_phase_of_any_level_is_a_stage():
    text = "## Work\n### 1. Phase 1\n* a\n#### Phase 1 tests\n* b\n### Phase 2\n* c"
    stages = [task.stage.title for task in read(text, phases_are_stages=True).tasks]
    assert stages == ["1. Phase 1", "1. Phase 1", "Phase 2"]


def test_a_long_list_of_later_work_gets_few_warnings():
    assert len(read("* a\n## Post-MVP\n" + "* b\n" * 9).warnings) == 3


@pytest.mark.parametrize(
    "title",
    ["Commit: show the author", "Commit, push and pull buttons", "Re-run checks", "`pytest`",
     "Manual check-in for guests", "Manually verify the page", "检查点 - 确保所有测试通过",
     "2. Checkpoint - Ensure all tests pass", "Task: Conductor - User Manual Verification 'A'"],
)  # fmt: skip
def test_no_title_ticks_a_box_or_hands_it_to_the_person(title):
    assert sessions(read(f"* First\n* {title}")) == "1 | 2"


@pytest.mark.parametrize(
    ("name", "expected"),
    [(".kiro/specs/a/tasks.md", "=1 | 2"), ("conductor/tracks/a/plan.md", "1 | !2")],
)
def test_a_fixed_form_counts_only_in_its_tools_file(name, expected):
    text = (
        "- [ ] 1. Checkpoint - Ensure all tests pass\n"
        "- [ ] Task: Conductor - User Manual Verification 'Phase 1' (Protocol in workflow.md)"
    )
    assert sessions(parse(text, name=name)) == expected


@pytest.mark.parametrize(
    "text",
    ["* ~~b~~", "* T002 [P] **~~b~~** not any more", "* ~~b~~\n  * c", "* <del>b</del>",
     "* ~Drop it~", "* b (out of scope)", "* b (Deferred to v2)", "* [AUTO:run_cli] ~~rm a~~",
     "## Out of scope\n* b\n### Billing\n* c", "# Non-goals\n* b", "## 7. Won't do\n* [USER] b",
     "## Phase 4: Sync (deferred)\n* b", "## 🔮 Future ideas\n* b", "## Backlog\n* b",
     "## Not in scope for v1\n* b", "## ~~Phase 2~~\n* b", "### Task 2: ~~Sync~~\n* b",
     "## Out\xa0of\xa0scope\n* b", "\n**Out of scope:**\n* b\n* c"],
)  # fmt: skip
def test_what_the_plan_rules_out_does_not_run(text):
    plan = read(f"# Shop\n* a\n{text}")
    assert sessions(plan) == "1"
    assert select.dropped(plan)[0].label == "2"


@pytest.mark.parametrize(
    "text",
    ["# Backlog\n* a", "## Backlog view\n* a", "## Deferred loading\n* a", "* Render ~~a~~",
     "* ~5 more tests", "* ~/.config is read", "* Print `(skipped)`", "* [TASK] ~~a~~",
     "## Out of scope\n* [TASK] a", "* a\n  * ~~b~~", "* a\n  **Done when:**\n  * ~~b~~"],
)  # fmt: skip
def test_what_is_wanted_runs(text):
    assert sessions(read(text)) == "1"


def test_the_person_can_have_a_whole_section_or_parent_run():
    text = "## Backlog\n* [TASK] a\n  * b\n  * ~~c~~\n* d"
    assert sessions(read(text)) == "1.1"
    assert sessions(read(text, run_sections=["Backlog"])) == "1.1 | 2"


def test_a_story_is_named_after_its_phase():
    plan = read(CASES["spec-kit"][0])
    assert select.title_of(plan, next(select.sessions(plan))) == "Phase 3: User Story 1"


def test_a_batch_may_split_but_never_inside_a_group():
    plan = read("### Task 1: x\n* [RED] Write a test\n* Build it\n* Docs")
    whole = select.with_batch(plan, plan.tasks[0])
    alone = select.with_batch(plan, plan.tasks[0], most=1)
    assert (len(whole), select.can_run_apart(whole)) == (3, True)
    assert (len(alone), select.can_run_apart(alone)) == (2, False)


def test_mcloop_comments_are_no_part_of_a_title_and_its_ids_set_the_order():
    stamp = "<!-- created_at: 2026-05-18T19:27:07Z -->"
    plan = read(f"* T-AB-000001: a {stamp} {stamp}\n  @deps T-AB-000002\n* T-AB-000002: b")
    assert [task.title for task in select.pending(plan)] == ["T-AB-000002: b", "T-AB-000001: a"]


def test_phases_stop_a_run_only_on_request():
    text = "## Phase 1\n* a\n* [USER] b\n* c\n## Phase 2\n* d"
    whole = outlook(read(text), Config(), [])
    assert (len(whole.sessions), whole.stops_after, whole.sessions_before_the_person) == (
        3,
        None,
        1,
    )
    first = outlook(read(text, phases_are_stages=True), Config(), [])
    assert (len(first.sessions), first.stops_after.title, first.later) == (2, "Phase 1", 1)
