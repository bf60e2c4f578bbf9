import pytest

from tui_loop.plan import parallel, select
from tui_loop.plan.match import carry_over
from tui_loop.plan.parse import parse


def boxes(*lines):
    return "\n".join(line if line[0] in "#-" else line.replace("*", "- [ ] ", 1) for line in lines)


def waves(*lines, lanes=4):
    plan = parse(boxes(*lines))
    assert plan.faults == []
    found = parallel.waves(plan, lanes, lambda task: select.with_batch(plan, task))
    return " | ".join(" ".join(wave) for wave in found)


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["*a", "*b"], "1 | 2"),
        (["*[P] a", "*[P] b", "*c", "*[P] d"], "1 2 | 3 | 4"),
        (["*[P] a", "## Next", "*[P] b"], "1 | 2"),
        (
            ["*[PARALLEL] p", "  *a", "  *b", "  *[USER] c", "  *d", "  *e"],
            "1.1 1.2 | 1.3 | 1.4 1.5",
        ),
        (["*[P] p", "  *a", "  *b", "*[P] q", "  *c", "  *d"], "1.1 2.1 | 1.2 2.2"),
        (["*[P] [BATCH] p", "  *a", "  *b", "*[P] q"], "1.1-1.2 2"),
        (["*T1 [P] a", "*T2 [P] b (depends on T1)", "*T3 [P] c"], "1 3 | 2"),
        (["*T-001: [P] a\n  @deps T-003", "*T-002: [P] b", "*T-003: [P] c"], "3 2 | 1"),
        (["*a (depends on 2)", "*b", "  *c", "  *d"], "2.1 | 2.2 | 1"),
        (["*T1 [P] a", "*T2 [P] b", "*T3 [P] c", "*[P] d (depends on T1-T3)"], "1 2 3 | 4"),
        (["- [!] T1 a", "*b (depends on T1)", "*c"], "3"),
        (["*a (depends on the schema)", "*`(depends on T9)` b (depends on SHA256)"], "1 | 2"),
    ],
)
def test_what_runs_together(lines, expected):
    assert waves(*lines) == expected


def test_no_more_than_there_are_lanes():
    assert waves("*[P] a", "*[P] b", "*[P] c", lanes=2) == "1 2 | 3"


@pytest.mark.parametrize(
    ("lines", "line", "said"),
    [
        (["*T1 a", "*b (depends on T1, T7)"], 2, "'T7'"),
        (["*a @deps nonesuch"], 1, "no task"),
        (["*T1 a (depends on T2)", "*T2 b (depends on T1)"], 1, "(line 2)"),
        (["*p", "  *a (depends on 1)"], 2, "wait for each other"),
        (["## Stage 1", "*a (depends on 2)", "## Stage 2", "*b"], 2, "later stage"),
    ],
)
def test_an_impossible_order_is_named_with_its_line(lines, line, said):
    [fault] = parse(boxes(*lines)).faults
    assert fault.line == line and said in fault.message


def test_edits_carry_over_a_tick_but_not_over_another_edit():
    base, edited = "- [ ] a\n- [ ] b\n", "- [ ] a\n- [ ] new\n- [ ] b!\n"
    assert carry_over(base, edited, "- [x] a\n- [ ] b\n") == "- [x] a\n- [ ] new\n- [ ] b!\n"
    assert carry_over(base, edited, "- [ ] a\n- [ ] other\n") is None
